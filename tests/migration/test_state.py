"""The State between windows, and the watchers that read and write it."""

import numpy as np
import pytest

from migrata.migration.engine import Engine, Steering, Watcher, forcing
from migrata.migration.world import World
from tests.migration import seas


def busy_world():
    scenario = seas.scenario(
        [[1, 0], [2, 1]],
        days=3,
        step=None,
        release__rate="100 per day",
        transport__diffusivity="200 m2/s",
        fish__mortality="0.4 per day",
        ground__polygon=seas.box(1.3, 1.6, -0.2, 0.2),
    )
    return World.of(scenario, seas.sea(east=0.3, north=lambda x, y, t: 0.1 * np.sin(3 * x)))


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("in_part", [False, True])
def test_a_watcher_sees_each_fish_from_its_release_to_its_fate_and_changes_nothing(
    every, in_part, monkeypatch
):
    world = busy_world()
    fish = world.releases.draw(1).fish
    plain = Engine(world).swim(fish, Steering())
    if in_part:
        monkeypatch.setattr(forcing, "SMALL_SEA", 0)
    first = (fish["release"] // 3600).astype(int)
    steps = []

    def look(state):
        steps.append(state.step)
        ended = (first + plain["steps"] <= state.step) & (plain["fate"] > 0)
        assert sorted(state["number"]) == np.flatnonzero((first <= state.step) & ~ended).tolist()
        if state.step == 72:
            np.testing.assert_allclose(state["age"], plain["age"][state["number"]], rtol=1e-6)
            np.testing.assert_array_equal(state.positions()[0], plain["x"][state["number"]])

    watched = Engine(world, keep=False).swim(fish, Steering(), watchers=[Watcher(look, every)])
    assert (watched == plain).all()
    assert steps == [*range(0, 72, every), 72]
    assert len(set(plain["fate"])) == 3


def test_what_a_watcher_writes_is_what_the_fish_go_on_with():
    world = World.of(seas.scenario(days=1, release__count=300), seas.sea())
    fish = world.releases.draw(1).fish

    def push(state):
        if state.step == 6:
            state["cell_x"] += state["number"] % 5

    outcomes = Engine(world).swim(fish, Steering(), watchers=[Watcher(push, 6)])
    np.testing.assert_allclose(outcomes["x"], fish["x"] + np.arange(300) % 5)

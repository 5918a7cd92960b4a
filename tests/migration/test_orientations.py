"""The noisy compass and the ready-made orientations, against closed forms."""

import numpy as np
import pytest

from migrata import InputError, migration
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE

SPEED = 0.2
SWIMS = {"fish__speed": f"{SPEED} m/s"}
KINESIS = {"kind": "kinesis", "sense": "temperature", "preferred": 7, "tolerance": 0.3}


def moved(result):
    """Metres east and north, near the equator."""
    final = result.final
    return (final[["lon", "lat"]].to_numpy() - final[["start_lon", "start_lat"]].to_numpy()).T * DEGREE


def test_a_noisy_compass_slows_and_spreads_as_the_wrapped_normal_does():
    compass = {"error": 50, "interval": "2 h"}
    keys = {"release__count": 20_000, "compass": compass, **seas.heading(90, f"{SPEED} m/s")}
    along, across = moved(seas.swim(seas.sea(), days=2, **keys))

    variance = np.radians(50) ** 2
    stride = SPEED * 7200
    assert along.mean() == pytest.approx(24 * stride * np.exp(-variance / 2), rel=0.002)
    assert along.var() == pytest.approx(24 * stride**2 * (1 - np.exp(-variance)) ** 2 / 2, rel=0.03)
    assert across.var() == pytest.approx(24 * stride**2 * (1 - np.exp(-2 * variance)) / 2, rel=0.03)


@pytest.mark.parametrize("behaviour", [{"kind": "heading", "bearing": 60}, KINESIS | {"preferred": 30}])
def test_no_step_or_substep_changes_a_noisy_track(behaviour):
    fine = seas.sea(lon=(0.5, 1.5), lat=(-0.5, 0.5), spacing=0.005, days=1, temperature=lambda x, y, t: 9 * x)
    keys = {"days": 1, "release__count": 200, "behaviour": behaviour, "fish__speed": "0.4 m/s"}
    keys |= {"compass": {"error": 60, "interval": "40 min"}}
    steps = [{"step": None}, {"step": "6 h", "time__substeps": True}, {"step": "10 min"}]
    if behaviour["kind"] == "heading":
        steps += [{"step": "7 min"}, {"step": "6 h"}]

    first, *others = (moved(seas.swim(fine, **step, **keys)) for step in steps)

    assert first.std(axis=1).min() > 2000
    for other in others:
        assert np.quantile(np.abs(other - first), 0.97) < 5


def test_a_crooked_way_costs_as_much_as_a_straight_one():
    keys = {"fish__length": "10 cm", "step": "6 h", **seas.heading(90, "0.2 m/s")}
    crooked, straight = (seas.swim(seas.sea(), compass__error=error, **keys) for error in (90, 0))
    assert crooked.fish["energy_j"][0] == pytest.approx(straight.fish["energy_j"][0])


def _counting(senses, parameters, memory):
    memory.steps += 1
    return 90.0


def test_an_aim_that_is_held_through_substeps_is_not_turned_twice():
    ocean = seas.sea(lon=(0.5, 1.5), lat=(-0.5, 0.5), spacing=0.005, days=1)
    keys = {"days": 1, "step": "3 h", "time__substeps": True, "compass__error": 40, **SWIMS}
    held = seas.swim(ocean, rule=_counting, behaviour={"kind": "custom", "memory": {"steps": 0}}, **keys)
    plain = seas.swim(ocean, behaviour={"kind": "heading", "bearing": 90}, **keys)
    np.testing.assert_allclose(moved(held), moved(plain), atol=1)


@pytest.mark.parametrize(("kind", "sign"), [("upstream", -1), ("downstream", 1)])
def test_rheotaxis_adds_its_speed_along_the_current(kind, sign):
    result = seas.swim(seas.sea(east=0.03, north=0.04), [(2, 0)], days=2, behaviour__kind=kind, **SWIMS)
    expected = (0.05 + sign * SPEED) * 2 * DAY * np.array([0.6, 0.8])
    np.testing.assert_allclose(moved(result)[:, 0], expected, rtol=1e-3)


def test_a_current_too_weak_to_feel_leaves_a_random_walk():
    behaviour = {"kind": "upstream", "least_current": "6 cm/s"}
    east, north = moved(seas.swim(seas.sea(east=0.05), behaviour=behaviour, release__count=10_000, **SWIMS))
    assert east.mean() == pytest.approx(0.05 * 5 * DAY, rel=0.01)
    assert [east.var(), north.var()] == pytest.approx([120 * (SPEED * 3600) ** 2 / 2] * 2, rel=0.04)


def test_only_those_within_the_sensing_distance_make_for_the_ground():
    keys = {"ground__polygon": seas.box(2, 3, -1.5, 1.5), "release__count": 300, **SWIMS}
    behaviour = {"kind": "homing", "sensing_distance": "40 km"}
    result = seas.swim(seas.sea(), [(1.7, 0), (1.2, 0)], days=3, behaviour=behaviour, **keys)
    np.testing.assert_allclose(result.final["days"][:300], 0.3 * DEGREE / SPEED / DAY, rtol=1e-3)
    assert abs(moved(result)[0, 300:].mean()) < 800
    assert "Within 40 km of a ground" in result.report().html()


def test_kinesis_climbs_a_gradient_at_two_over_pi_of_its_speed():
    """It turns until it heads anywhere up the gradient, which takes two tries on average."""
    ocean = Ocean.from_dataset(seas.dataset(food=lambda x, y, t: x), extra={"food": "food"})
    behaviour = KINESIS | {"sense": "food", "preferred": 100}
    east, _ = moved(seas.swim(ocean, behaviour=behaviour, release__count=10_000, **SWIMS))
    assert east.mean() == pytest.approx(2 / np.pi * SPEED * (120 - 2) * 3600, rel=0.015)


def test_kinesis_gathers_fish_at_the_preferred_value_from_both_sides():
    ocean = seas.sea(temperature=lambda x, y, t: 7 + 5 * (x - 2))
    points = [(1.8, 0), (2.2, 0)]
    final = seas.swim(ocean, points, days=10, behaviour=KINESIS, release__count=200, **SWIMS).final
    assert np.quantile(np.abs(final["lon"] - 2) * 5, 0.8) < KINESIS["tolerance"] / 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"behaviour": {"kind": "homing"}}, "needs sensing_distance"),
        ({"behaviour": {"kind": "homing", "sensing_distance": 5}}, "a number and a unit"),
        ({"behaviour": {"kind": "homing", "sensing_distance": "5 km"}}, r"Add a \[ground\]"),
        ({"behaviour": {"kind": "straight", "sensing_distance": "5 km"}}, 'set kind = "homing"'),
        ({"behaviour": KINESIS | {"sense": "temprature"}}, "Did you mean 'temperature'"),
        ({"behaviour": KINESIS, "step": "3 h"}, "Lengthen the interval"),
        ({"behaviour__kind": "upstream", "compass__error": [0, 40]}, "compass.error is a range"),
        ({"compass__error": "40 degrees"}, "plain number"),
        ({"compass__error": -1}, "less than 0"),
        ({"compass__interval": ["2 h", "1 h"]}, r"\[low, high\]"),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(), **keys, **SWIMS)


def test_parameters_are_written_back_as_they_are_read():
    behaviour = {"kind": "homing", "sensing_distance": ["500 m", "20 km"]}
    scenario = seas.scenario(behaviour=behaviour, compass={"error": 30, "interval": "90 min"})
    again = migration.Scenario.from_dict(scenario.to_dict())
    assert again.behaviour.sensing_distance == (0.5, 20)
    assert again.compass.interval == 1.5

"""Schools, against the classic results. All seas are synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from migrata import InputError, migration
from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine
from migrata.migration.simulation.following import follow
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.migration.test_continuing import assert_same, day, eddying
from tests.migration.test_orientations import moved

EAST = seas.heading(90, "0.2 m/s")
ALIGNING = {"attraction": 0, "repulsion": 0}
SCHOOL = {"radius": "2 km", "heed": 0.7}
NOISY = {"compass__error": 60, "transport__diffusivity": "5 m2/s", "step": None, **EAST}


def test_a_school_that_pools_its_compass_errs_as_one_over_the_root_of_its_size():
    """Simons (2004). Each fish keeps one error for the whole run."""
    starts = [(lon, lat) for lon in np.arange(0.1, 3.9, 0.1) for lat in np.arange(-1.9, 2, 0.1)]
    school = {"radius": "5 km", "heed": 0.8, **ALIGNING}
    keys = {"school": school, "compass": {"error": 20, "interval": "9 d"}, "days": 0.25, **EAST}
    for size in (1, 5, 25):
        east, north = moved(seas.swim(seas.sea(), starts, step="10 min", release__count=size, **keys))
        errors = np.degrees(np.arctan2(north, east)).reshape(-1, size)
        assert errors.mean(axis=1).std() == pytest.approx(20 / np.sqrt(size), rel=0.06)
        # Each fish keeps close to its school's way, rather than its own.
        assert size == 1 or errors.std(axis=1).mean() < 20 / 3


def order_of(result):
    """The length of the mean heading, in the second half of the run."""
    tracks = result.trajectories
    moves = np.diff(tracks["lon"] + 1j * tracks["lat"].values, axis=1)
    return np.abs((moves / np.abs(moves)).mean(axis=0))[moves.shape[1] // 2 :].mean()


def _vicsek(senses, parameters, memory):
    return senses.school_bearing + (senses.random - 0.5) * parameters.noise


@pytest.mark.parametrize("noise", [30, 150, 270, 360])
def test_order_falls_with_noise_as_in_vicseks_model(noise):
    """Vicsek et al. (1995), with all in sight of all: the order is the mean cosine of the noise."""
    keys = {"behaviour": {"kind": "custom", "parameters": {"noise": noise}}, "fish__speed": "1 cm/s"}
    keys |= {"school__radius": "20 km", "release__count": 1000, "output__every": "1 h"}
    order = order_of(seas.swim(seas.sea(), days=2, rule=_vicsek, **keys))
    assert order == pytest.approx(max(np.sinc(noise / 360), np.sqrt(np.pi / 4000)), abs=0.012)


@pytest.mark.parametrize("heed", [0.5, 0.7, 0.8])
def test_fish_that_know_no_way_fall_into_order_where_the_mean_field_says(heed):
    turns = np.exp(2j * np.pi * np.linspace(0, 1, 999, endpoint=False))

    def next_order(order):
        return np.cos(np.angle(heed * order + (1 - heed) * turns)).mean()

    school = {"radius": "20 km", "heed": heed, "informed": 0, **ALIGNING}
    keys = {"school": school, "release__count": 1000, "output__every": "1 h", **seas.heading(0, "1 cm/s")}
    order = order_of(seas.swim(seas.sea(), days=10, **keys))
    assert order == pytest.approx(optimize.fixed_point(next_order, 1.0, method="iteration"), abs=0.04)


def test_a_few_that_know_the_way_lead_the_rest():
    keys = {"release__count": 300, "days": 3, "step": None, **EAST}
    led, alone = (
        seas.swim(seas.sea(), school={"radius": "2 km", "heed": heed, "informed": 0.1}, **keys)
        for heed in (0.8, 0)
    )
    follows = led.fish["informed"] == 0
    assert follows.mean() == pytest.approx(0.9, abs=0.04)
    assert np.median(moved(led)[0, follows]) > 0.6 * 0.2 * 3 * DAY
    assert abs(moved(alone)[0, follows].mean()) < 1000


def _slows_in_the_dark(senses, parameters, memory):
    return 360 * senses.random, senses.temperature / 10


def test_a_school_follows_a_gradient_that_no_fish_senses():
    """As in Berdahl et al. (2013), fish only slow down in the dark. Here the south is dark."""
    ocean = seas.sea(
        lat=(-0.1, 0.1), spacing=0.01, days=3, temperature=lambda x, y, t: 5 + 150 * y.clip(-0.03)
    )
    starts = [(lon, 0) for lon in np.arange(0.3, 3.8, 0.1)]
    keys = {"fish__speed": "0.1 m/s", "release__count": 40, "transport__diffusivity": "5 m2/s"}
    keys |= {"days": 3, "step": None, "rule": _slows_in_the_dark}
    together, alone = (
        moved(
            seas.swim(
                ocean,
                starts,
                school={"radius": "4 km", "heed": heed, "attraction": 4, "alignment": 0},
                **keys,
            )
        )[1]
        for heed in (0.5, 0)
    )
    by_school = together.reshape(-1, 40).mean(axis=1)
    assert by_school.mean() < -4 * by_school.std() / np.sqrt(len(starts))
    assert abs(alone.mean()) < 3 * alone.std() / np.sqrt(len(alone))


def test_attraction_holds_a_school_together_and_repulsion_keeps_it_apart():
    def width(**school):
        result = seas.swim(seas.sea(), days=3, release__count=100, school=SCHOOL | school, **NOISY)
        return np.median(np.abs(moved(result)[1] - np.median(moved(result)[1])))

    assert width(**ALIGNING) > 3 * width(repulsion=0)
    assert width(spacing="1 km", repulsion=3) > 2 * width(repulsion=0)


def test_a_pair_settles_at_its_spacing():
    school = SCHOOL | {"spacing": "500 m"}
    for apart in (100, 1500):
        final = seas.swim(seas.sea(), [(1, 0), (1, apart / DEGREE)], 2, "1 min", school=school, **EAST).final
        assert np.ptp(final["lat"]) * DEGREE == pytest.approx(500, abs=20)


def test_the_default_step_suits_the_school_and_a_finer_one_changes_little():
    starts = [(0.5, lat) for lat in np.arange(-1.8, 1.9, 0.3)]
    keys = NOISY | {"days": 2, "release__count": 50, "school": SCHOOL}
    default, fine = (seas.swim(seas.sea(), starts, **keys | {"step": step}) for step in (None, "2 min"))
    assert default.world.clock.step == 900  # a quarter of the lag
    for changes, step in [({"school.radius": "250 m"}, 300), ({"transport.diffusivity": "1000 m2/s"}, 240)]:
        scenario = seas.scenario(**keys).changed(changes)
        assert World.of(scenario, seas.sea()).clock.step == step
    (east, north), (fine_east, fine_north) = moved(default), moved(fine)
    assert east.mean() == pytest.approx(fine_east.mean(), rel=0.02)
    widths = [each.reshape(-1, 50).std(axis=1).mean() for each in (north, fine_north)]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)
    assert "too long for this school" in seas.swim(seas.sea(), **keys | {"step": "1 h"}).notes[0]


def test_threads_change_no_track_though_fish_join_and_leave():
    release = {"polygon": seas.box(1, 1.2, 0, 0.2), "rate": "4000 per day"}
    keys = {"release": release, "ground__polygon": seas.box(1.22, 1.5, 0, 0.1), "days": 1, **NOISY}
    one, three = (seas.swim(seas.sea(), school=SCHOOL, threads=threads, **keys) for threads in (1, 3))
    assert 0.05 < one.summary()["status"]["arrived"] < 0.5
    assert one.final.equals(three.final)


def test_the_fish_of_rival_genomes_swim_as_if_the_others_were_not_there():
    scenario = seas.scenario(days=1, release__count=60, school=SCHOOL | {"heed": [0, 1]}, **NOISY)
    world = World.of(scenario, seas.sea())
    engine, steering = Engine(world, threads=1), behaviours.parametric(world)[0]
    genomes = np.array([[90, 0.8], [80, 0.5], [90, 0.0]], np.float32)
    fish = world.releases.draw(1).fish
    everyone = np.tile(fish, 3)
    everyone["genome"] = np.arange(3).repeat(60)

    rivals = engine.swim(everyone, steering, genomes)

    by_itself = np.concatenate([engine.swim(fish, steering, genome[None]) for genome in genomes])
    np.testing.assert_array_equal(rivals, by_itself)
    assert (engine.swim(everyone, replace(steering, mingles=True), genomes)["y"] != rivals["y"])[:120].all()


def test_a_school_goes_on_from_day_to_day_as_in_one_run():
    ocean = Ocean.from_dataset(eddying())
    release = {"points": [[1, 0], [1.2, 0.1]], "rate": "90 per day"}
    keys = NOISY | {"school": SCHOOL | {"informed": 0.7}, "fish__mortality": "0.2 per day"}
    scenario = seas.scenario(days=3, release=release, output__every="4 h", **keys)
    unbroken = migration.simulate(scenario, ocean=ocean)
    result = None
    for end in (0.5, 1.5, 3):
        result = migration.simulate(
            scenario.changed({"time.end": day(end)}), ocean=ocean, continue_from=result
        )
    assert_same(result, unbroken)
    pd.testing.assert_frame_equal(
        result.schools, unbroken.schools[-len(result.schools) :].reset_index(drop=True)
    )


def test_a_run_counts_its_schools_and_reports_them(tmp_path):
    chain = [(1 + 1500 * link / DEGREE, 0) for link in range(12)]
    keys = {"school__radius": "2 km", "days": 1, "step": None, **EAST}
    result = seas.swim(seas.sea(), [*chain, (2, 1), (2, 1), (2, -1)], **keys)

    last = result.schools.iloc[-1]
    assert last[["fish", "schools", "largest"]].tolist() == [15, 2, 12]
    assert last[["alone", "in_2_to_9", "in_10_to_99"]].tolist() == pytest.approx([1 / 15, 2 / 15, 12 / 15])
    assert last["mean_size"] == pytest.approx((144 + 4 + 1) / 15)
    assert last["order"] == pytest.approx(1, abs=1e-4)
    assert len(set(result.trajectories["school"][:, -1].values)) == 3
    assert "company" not in result.fish  # they pay each other no heed
    result.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "schools.csv")) == 5
    assert "Fish spent 93% of their time in schools" in (tmp_path / "report.html").read_text("utf-8")


def test_fish_that_have_only_now_been_released_do_not_lower_the_order():
    waves = [{"time": day(when), "share": 0.5} for when in (0, 1)]
    keys = {"school__radius": "2 km", "release__count": 20, "release__waves": waves, "step": None, **EAST}
    order = seas.swim(seas.sea(), days=4, **keys).schools["order"]
    np.testing.assert_allclose(order, [np.nan, 1, 1, 1, 1], atol=1e-4)


def test_order_by_chance_is_that_of_random_headings():
    keys = {"school": {"radius": "20 km", "informed": 0}, "release__count": 30, "output__every": "1 h"}
    schools = seas.swim(seas.sea(), days=10, **keys, **seas.heading(0, "1 cm/s")).schools
    assert schools["order"].mean() == pytest.approx(schools["order_by_chance"].mean(), rel=0.1)


def test_the_interval_of_a_share_counts_schools_and_not_fish():
    """Each school passes north or south of the ground's corner as one, and by symmetry half do each."""
    starts = [(lon, 0) for lon in np.arange(0.2, 3.5, 0.3)]
    keys = {"school": SCHOOL, "release__count": 40, "ground__polygon": seas.box(0, 4, 0, 0.5), "days": 1}
    keys |= NOISY | {"ground__window": "23.7-24 h"}
    results = [seas.swim(seas.sea(), starts, seed=seed, **keys | {"days": 1.25}) for seed in range(20)]
    shares = np.array([result.summary()["arrived"] for result in results])
    low, high = np.transpose([result.fates.interval() for result in results])

    assert results[0].fish["company"].nunique() == len(starts)
    assert shares.std() > 2 * np.sqrt(0.25 / len(results[0].fish))
    assert ((low < shares.mean()) & (shares.mean() < high)).sum() >= 19
    assert "11 such trials" in " ".join(results[0].answer())


def test_senses_of_neighbours_are_recorded_in_their_units():
    senses = ["neighbours", "school_bearing", "neighbour_order", "centre_bearing", "centre_distance"]
    keys = {"school__radius": "2 km", "output__senses": senses, "days": 1, **seas.heading(30)}
    points = [(1, 0), (1 + 1500 / DEGREE, 0), (1 + 3000 / DEGREE, 0), (2, 0)]
    last = seas.swim(seas.sea(), points, step=None, **keys).trajectories.isel(obs=-1)
    assert last["neighbours"].values.tolist() == [1, 2, 1, 0]
    np.testing.assert_allclose(last["school_bearing"][:3], 30, atol=0.05)
    np.testing.assert_allclose(last["neighbour_order"], [1, 1, 1, 0], atol=1e-4)
    np.testing.assert_allclose(last["centre_bearing"][[0, 2]], [90, 270], atol=0.1)
    np.testing.assert_allclose(last["centre_distance"], [1.5, 0, 1.5, 0], atol=0.003)


def test_a_network_can_sense_its_neighbours():
    senses = ["neighbours", "school_bearing", "centre_bearing", "centre_distance", "neighbour_order"]
    keys = {"behaviour__kind": "network", "network__senses": senses, "fish__speed": "0.2 m/s", "days": 1}
    near, far = (
        seas.swim(seas.sea(), release__count=20, school__radius=radius, **keys) for radius in ("9 km", "1 m")
    )
    assert np.abs(moved(near) - moved(far)).max(axis=0).min() > 10


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"output__senses": ["neighbours"]}, r"Add a \[school\]"),
        ({"school": {"heed": 0.5}}, "'school.radius' is missing"),
        ({"school": {"radius": "0 m"}}, "from 1 m to 100 km"),
        ({"school": SCHOOL}, "Passive fish do not swim"),
        ({"school": SCHOOL | {"heed": 50}}, "more than 1"),
        ({"school": SCHOOL | {"spacing": "3 km"}}, "no more than radius"),
        ({"school": {"radius": "2 km", "alignment": 2}}, "no effect without heed"),
        ({"school": SCHOOL | {"heed": [0, 1]}, **EAST}, "school.heed is a range"),
        ({"school": SCHOOL, "time__backward": True, "time__end": "2019-12-01T00:00:00Z"}, "backward"),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(), **keys)


def test_a_few_that_are_followed_swim_with_their_whole_school():
    scenario = seas.scenario(days=1, release__count=40, school=SCHOOL, **NOISY)
    whole = migration.simulate(scenario, ocean=seas.sea())
    lon = follow(Engine(whole.world), behaviours.from_scenario(whole.world), scenario.seed, 2)[0]
    np.testing.assert_allclose(lon[:, -1], whole.final["lon"][[0, 39]], atol=1e-6)

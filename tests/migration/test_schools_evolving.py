"""Evolution of the heed paid to neighbours, and schools set beside lone fish. All seas are synthetic."""

import numpy as np
import pytest

from migrata import InputError, migration
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE

SPEED = 0.5
SURE_DAYS = 0.3 * DEGREE / SPEED / DAY  # with a perfect compass
SCHOOL = {"radius": "10 km", "lag": "2 h"}


def scenario(points=((1, 0),), **keys):
    usual = {
        "release__count": 24,
        "fish__speed": f"{SPEED} m/s",
        "ground__polygon": seas.box(0, 4, -1, -0.3),
        "behaviour__kind": "straight",
        "compass__error": 70,
        "evolution": {"generations": 8, "candidates": 8, "train_on": "own"},
    }
    return seas.scenario(points, 2, "1 h", **(usual | keys))


def evolve(settings, **options):
    return migration.evolve(settings, ocean=seas.sea(spacing=0.2, days=2), threads=1, **options)


def test_fish_with_a_poor_compass_evolve_to_heed_their_neighbours():
    evolved = evolve(scenario(school=SCHOOL | {"heed": [0, 1]}))

    assert evolved.parameters["school.heed"][0] > 0.5
    assert evolved.summary()["median_days"] < 1.45 * SURE_DAYS
    # The rivals swim alone, at the share of their speed that a wrapped normal error leaves.
    lone_days = SURE_DAYS / np.exp(-(np.radians(70) ** 2) / 2)
    assert evolved.baselines["straight"]["median_days"] == pytest.approx(lone_days, rel=0.1)
    assert "0 to 1" in evolved.report().html()


def _away_from_the_middle(senses, parameters, memory):
    return 0.0 if senses.latitude > 0 else 180.0


def test_fish_whose_neighbours_go_another_way_evolve_to_pay_them_no_heed():
    grounds = {"polygons": {"north": seas.box(0, 4, 0.3, 1), "south": seas.box(0, 4, -1, -0.3)}}
    points = [(1, 0.02)] * 3 + [(1, -0.02)]
    school = {"radius": "100 km", "heed": [0, 1], "attraction": 9}
    settings = scenario(points, release__count=4, school=school, compass={}).changed({"ground": grounds})
    assert evolve(settings, rule=_away_from_the_middle).parameters["school.heed"][0] < 0.3


def test_heed_evolves_beside_a_saved_network(tmp_path):
    lone = scenario(behaviour__kind="network", compass={}, network__hidden=2)
    evolve(lone.changed({"evolution.populations": "shared"})).save(tmp_path)
    changes = {"school": SCHOOL | {"heed": [0, 1]}, "compass.error": 70}

    evolved = evolve(lone.changed(changes | {"behaviour.networks": str(tmp_path)}))

    assert list(evolved.parameters) == ["population", "school.heed"]
    assert evolved.summary()["median_days"] < 1.5 * SURE_DAYS
    assert "evolved in an earlier run" in evolved.report().html()
    with pytest.raises(InputError, match="only beside one saved network"):
        evolve(lone.changed(changes))


def test_a_network_that_senses_its_neighbours_evolves_and_is_explained():
    network = {"senses": ["ground_bearing", "school_bearing", "neighbours"], "hidden": 4}
    settings = scenario(behaviour__kind="network", network=network, school__radius="10 km", compass={})
    evolved = evolve(settings)
    assert evolved.summary()["median_days"] == pytest.approx(SURE_DAYS, rel=0.1)
    explained = migration.explain(settings, networks=evolved.networks, ocean=seas.sea(spacing=0.2, days=2))
    assert np.nanmedian(explained.headings["bearing"].sel(population="all")[-3:]) == pytest.approx(
        180, abs=45
    )


def test_an_orientations_parameter_evolves():
    behaviour = {"kind": "homing", "sensing_distance": ["0 km", "60 km"]}
    evolved = evolve(scenario(compass={}).changed({"behaviour": behaviour}))
    assert evolved.parameters["behaviour.sensing_distance"][0] > 0.3 * DEGREE / 1000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"compass__error": [0, 90]}, "no choice of the fish"),
        ({"school": SCHOOL | {"heed": [0, 1]}, "evolution__preset": "paper"}, "rival genomes never school"),
        ({"school": SCHOOL | {"heed": 0.5}}, "nothing to evolve"),
    ],
)
def test_what_cannot_evolve_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        evolve(scenario(**keys))


@pytest.mark.parametrize("days", [2, 30])
def test_compare_sets_schools_beside_the_same_fish_alone(days):
    """With 30 days of fields, they are scored on held-out dates."""
    evolution = {"generations": 2, "candidates": 4, "trials": 4}
    settings = scenario(school=SCHOOL | {"heed": 0.7}, evolution=evolution)
    ocean = seas.sea(spacing=0.2, days=days, east=lambda x, y, t: 0.05 * np.sin(t / 1e5))

    compared = migration.compare(settings, ocean=ocean, seeds=3, objectives=[], optimal=False, threads=1)

    figures = compared.summary()["behaviours"]
    assert compared.held_out == (days == 30)
    assert figures["alone"]["median_days"] == pytest.approx(figures["straight"]["median_days"], rel=1e-3)
    gain = compared.summary()["schooling"]["median_days"]
    assert gain["gain"] == pytest.approx(figures["school"]["median_days"] - figures["alone"]["median_days"])
    assert gain["interval"][0] < gain["gain"] < gain["interval"][1] < 0
    assert "schooling changed the share arrived by" in compared.report().html()

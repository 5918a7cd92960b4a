"""When a solved route may be called the optimum, and how comparisons are worded."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.engine import Engine
from migrata.migration.evolution.verdict import strongest
from migrata.migration.experiments.compare_measures import measure
from migrata.migration.optimal.ceiling import beaten
from migrata.migration.optimal.solve import Passage, solve
from migrata.migration.seasons import seasons
from migrata.migration.simulation.fates import STATUSES, Fates
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from tests.migration import seas


def fates(days, sites=4):
    """NaN days are those of fish that never arrive."""
    status = pd.Categorical(np.where(np.isnan(days), "at_sea", "arrived"), STATUSES)
    labels = {"site": np.arange(len(days)) * sites // len(days), "released": pd.Timestamp("2020-01-01")}
    return Fates(pd.DataFrame({"days": days, "status": status}), pd.DataFrame(labels), np.zeros(1))


def test_luck_alone_does_not_beat_the_optimum():
    rng = np.random.default_rng(0)
    for sites in (1, 4, 100, 400) * 10:
        ours, theirs = np.where(rng.random((2, 400)) < 0.1, np.nan, rng.normal(30, 5, (2, 400)))
        assert not beaten(fates(ours, sites), {"twin": fates(theirs, sites)}, noisy=True)


def test_a_lead_from_one_site_does_even_if_the_rival_is_slower_overall():
    ours, luck = np.random.default_rng(0).normal(30, 1, (2, 400))
    sooner, lost = luck * np.repeat([1.2, 1.2, 0.9, 1.2], 100), np.where(np.arange(400) < 30, np.nan, ours)
    assert "sooner from 2 on 2020-01-01" in beaten(fates(ours), {"rival": fates(sooner)}, noisy=True)
    assert "more often" in beaten(fates(lost), {"rival": fates(1.5 * luck)}, noisy=True)
    # Arrival comes first: to be quicker by losing fish is no lead.
    assert not beaten(fates(ours), {"rival": fates(lost * np.repeat([0.5, 1, 1, 1], 100))}, noisy=True)


def coarsely(engine, **options):
    return solve(engine, nodes_per_cell=0.5)


def doubtfully(engine, **options):
    return replace(solve(engine), promised=Passage(1.0, 1.0))


@pytest.mark.parametrize(("solver", "why"), [(coarsely, "since"), (doubtfully, "the solver expected")])
def test_a_route_that_fails_its_check_is_not_called_the_optimum(monkeypatch, solver, why):
    monkeypatch.setattr(seasons, "solve", solver)
    # A lattice of every second node misses this wall.
    ocean = seas.sea(land=lambda lon, lat: (abs(lon - 2.1) < 0.01) & (lat < 1))
    keys = {
        "fish__speed": "0.6 m/s",
        "ground__polygon": seas.box(2.6, 3, -0.2, 0.2),
        "behaviour__kind": "network",
    }
    scenario = seas.scenario([(1.5, 0)], 10, "3 h", evolution={"generations": 1, "trials": 1}, **keys)
    evolved = migration.evolve(scenario, ocean=ocean)
    compared = migration.compare(scenario, ocean=ocean, seeds=1, objectives=[])
    assert evolved.summary()["arrived"] == 1
    for result, swimmers in ((evolved, evolved.baselines), (compared, compared.summary()["behaviours"])):
        assert "solved_route" in swimmers and "optimal" not in swimmers
        assert why in result.summary()["optimum"]["refused"]
        assert "times the optimum" not in str(result) and "On the optimal route" not in result.report().html()


def test_the_lattice_is_refined_until_its_check_holds(shared):
    engine = Engine(World.of(migration.Scenario.from_file(shared("scenarios/hard/lofoten.toml"))), threads=1)
    optimum = solve(engine)
    assert optimum.doubt is None and abs(optimum.error) < 0.03
    assert swim_all(engine, optimum.behaviour, 1).arrival()["arrived"] > 0.99


def test_few_arrivals_give_no_ratio_to_the_optimum():
    days = np.where(np.arange(100) < 1, 21.0, np.nan)
    fish = pd.DataFrame({"optimal_days": 20.0, "over_optimum": days / 20})
    assert np.isnan(measure(fates(days), fish)["over_optimum"])
    most = fish.assign(over_optimum=np.where(np.arange(100) < 60, np.linspace(1, 1.99, 100), np.nan))
    assert measure(fates(days), most)["over_optimum"] == pytest.approx(1.495)


def test_the_strongest_rival_arrives_most_and_then_soonest():
    def rivals(**figures):
        return {name: {"arrived": share, "median_days": days} for name, (share, days) in figures.items()}

    assert (
        strongest(rivals(heading=(0.1, 5), straight=(1, 20), optimal=(1, 4), passive=(0, None))) == "straight"
    )
    assert strongest(rivals(heading=(0.999, 18), straight=(1, 20))) == "heading"


def test_seeds_that_disagree_are_shown_one_by_one():
    runs = pd.DataFrame({"behaviour": "network", "seed": range(3), "fish": 100, "arrived": [0, 1, 1.0]})
    unused = dict.fromkeys(("scenario", "world", "latitude", "landed", "fish", "routes", "solver"))
    compared = migration.Comparison(runs=runs, held_out=False, training_dates=[], over_dates={}, **unused)
    assert compared.spread_of("network") == "by seed: 0.0%, 100.0%, 100.0%"


def test_the_paper_says_what_it_needs_of_another_sea():
    elsewhere = seas.scenario(days=60, fish__speed="1 m/s", ground__polygon=seas.box(3, 4, -1, 1))
    with pytest.raises(InputError, match=r"set in the Barents Sea, and need .*68-82 N"):
        migration.paper(elsewhere, ocean=seas.sea())

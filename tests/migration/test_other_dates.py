"""Which dates train the fish, and that those which score them have no part in it. All seas are synthetic."""

import datetime as dt
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.engine import Engine, following
from migrata.migration.evolution.breed import breed
from migrata.migration.seasons import Seasons, moved, other_dates
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, START

STORED = Path(__file__).parent / "stored"
QUICK = {"generations": 3, "candidates": 8, "trials": 4}


def calm(days, dates=None):
    """A small sea, on these days from the start of 2020."""
    data = seas.dataset(spacing=0.5, days=days, temperature=None, salinity=None)
    return Ocean.from_dataset(data if dates is None else data.isel(time=list(dates)))


def eddies(days=30):
    def phase(lon, t):
        return 3 * lon + t / (2 * DAY)

    return seas.dataset(
        days=days,
        temperature=lambda lon, lat, t: 5 + lon + t / (9 * DAY),
        east=lambda lon, lat, t: -0.3 * np.sin(phase(lon, t)) * np.cos(3 * lat),
        north=lambda lon, lat, t: 0.3 * np.cos(phase(lon, t)) * np.sin(3 * lat),
    )


def crossing(first_day=0, days=8, step="6 h", **keys):
    usual = {
        "behaviour__kind": "network",
        "fish__speed": "0.4 m/s",
        "transport__diffusivity": "20 m2/s",
        "release__count": 20,
        "ground__polygon": seas.box(2.4, 2.8, -0.3, 0.3),
        "evolution": QUICK,
    }
    scenario = seas.scenario([(1, 0.2), (1, -0.5)], days, step, **(usual | keys))
    return moved(scenario, START + dt.timedelta(days=first_day))


def days_of(seasons):
    return [tuple((time - START).days for time in period) for period in seasons.training_dates]


def test_the_default_trains_on_both_sides_of_its_own_dates(tmp_path, open_report):
    evolved = migration.evolve(crossing(10), ocean=Ocean.from_dataset(eddies()))
    evolved.save(tmp_path)

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert days_of(evolved) == [(0, 9), (19, 30)]
    assert summary["held_out"] and summary["training_dates"][0][0] == "2020-01-01T00:00:00Z"
    assert evolved.fish["released"].unique().tolist() == [pd.Timestamp("2020-01-11")]
    assert evolved.seasons.query("role == 'held out'")["fields_seen"].eq(0).all()
    assert {"mean_current", "straight", "optimal"} < summary["baselines"].keys()
    assert "11 Jan to 19 Jan 2020, held out" in str(evolved) and "bound optimal" in str(evolved)
    page = open_report(tmp_path / "report.html", width=390).inner_text("body")
    assert "on dates that they never saw" in page and "The corridor across dates" in page
    assert evolved.plot("corridor").axes


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"step": None, "evolution__objective": "blend"},
        {"network__senses": ["temperature", "vorticity", "date"]},
        {"behaviour__kind": "heading"},
    ],
)
def test_nothing_in_training_reads_the_dates_that_score(keys):
    poisoned = eddies()
    for name in ("uo", "vo", "thetao"):
        poisoned[name][10:19] = 1 - 3 * poisoned[name][10:19]

    first, second = (
        migration.evolve(crossing(10, **keys), ocean=Ocean.from_dataset(data))
        for data in (eddies(), poisoned)
    )

    assert not first.final.equals(second.final)
    pd.testing.assert_frame_equal(first.history, second.history)
    assert first.baselines["heading"]["bearings"] == second.baselines["heading"]["bearings"]
    if first.networks:
        xr.testing.assert_identical(first.networks.to_dataset(), second.networks.to_dataset())


def test_the_same_season_of_other_years_is_preferred():
    seasons = Seasons.of(crossing(400, days=60), calm(3 * 365))

    assert list(seasons.training) == ["2020", "2022"]
    assert [f"{world.clock.start:%m-%d}" for world in seasons.worlds[:3]] == ["02-04"] * 3
    assert days_of(seasons) == [(0, 140), (720, 870)]  # 45 days to each side, where the files have them


def test_a_long_archive_is_read_only_in_part(monkeypatch):
    ocean = calm(30 * 365)
    scenario = crossing(15 * 365, days=20)
    read = set()
    for plain in (Ocean.read, Ocean.read_at):

        def noting(self, name, record, *rest, plain=plain, **options):
            read.add(record)
            return plain(self, name, record, *rest, **options)

        monkeypatch.setattr(Ocean, plain.__name__, noting)

    seasons = Seasons.of(scenario, ocean)
    assert len(read) <= 3  # to check the time step
    read.clear()
    breed(seasons)

    assert list(seasons.training) == [str(year) for year in range(2030, 2039) if year != 2034]
    assert 7 * 21 < len(read) <= 8 * 22 and not read & set(seasons.first_scored.world.records)
    monkeypatch.setattr(other_dates, "MOST_BYTES", 1)
    assert list(Seasons.of(scenario, ocean).training) == ["2033", "2035"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 760), st.integers(2, 120), st.integers(0, 880), st.integers(2, 200), st.booleans())
def test_training_dates_are_in_the_files_and_apart_from_the_rest(first_day, days, gap, length, backward):
    own = set(range(first_day, first_day + days + 1))
    held = sorted(set(range(881)) - (set(range(gap, gap + length)) - own))
    scenario = crossing(first_day, days)
    if backward:
        scenario = scenario.changed(
            {"time": {"start": scenario.time.end, "end": scenario.time.start, "backward": True}}
        )

    seasons = Seasons.of(scenario, calm(880, held))

    def days_in(world):
        return {held[record] for record in world.records}

    allowed = {day for first, last in days_of(seasons) for day in range(first, last + 1)}
    earlier, later = (days_in(half.engine.world) for half in seasons.halves)
    assert allowed <= set(held) - own and days / 2 <= len(allowed) <= 8 * (days + 3)
    assert earlier | later == allowed and max(earlier) < min(later)
    assert all(days_in(engine.world) <= allowed for engine in seasons.training.values())


@pytest.mark.parametrize("backward", [False, True])
def test_a_late_run_in_a_ring_is_the_run_of_that_date(backward):
    ocean = Ocean.from_dataset(eddies(40))
    scenario = crossing(34, days=6, transport__diffusivity="0 m2/s", fish__speed="0.1 m/s")
    if backward:
        time = scenario.time
        scenario = scenario.changed({"time.start": time.end, "time.end": time.start, "time.backward": True})
    half = Seasons.of(scenario, ocean).halves[0]
    start = half.starts[2]
    fish = half.world.releases.draw(1).fish

    in_ring = half.swim(fish, np.full(len(fish), start.delay), following("ground_bearing"))
    plain = Engine(World.of(moved(scenario, start.time), ocean)).swim(fish, following("ground_bearing"))

    assert start.delay > 0 and np.ptp(plain["x"]) > 1
    for name in ("x", "y", "age", "fate"):
        assert in_ring[name] == pytest.approx(plain[name], abs=1e-3)


@pytest.mark.parametrize(
    ("days", "keys", "cure"),
    [
        (11, {}, "add files that hold at least half as many"),
        (30, {"evolution__train_on": "Own"}, "Remove evolution.train_on"),
        (30, {"evolution__train_on": "2020-01-15"}, "Name other seasons in evolution.score_on"),
        (30, {"evolution__preset": "paper"}, "Name other seasons in evolution.score_on"),
    ],
)
def test_a_score_on_the_training_dates_says_so(days, keys, cure):
    evolved = migration.evolve(crossing(**keys), ocean=Ocean.from_dataset(eddies(days)))

    assert (evolved.summary()["held_out"], evolved.summary()["scored_on"]) == (False, "training dates")
    assert "on the training dates, not held out" in str(evolved) and cure in str(evolved)
    assert "on the dates that trained them" in evolved.report().html()
    assert "mean_current" not in evolved.baselines


def test_half_a_run_of_other_dates_is_enough():
    evolved = migration.evolve(crossing(), ocean=Ocean.from_dataset(eddies(13)))

    assert evolved.held_out and days_of(evolved) == [(9, 13)]


def test_own_dates_cannot_be_mixed_with_others():
    with pytest.raises(InputError, match="neither a year"):
        crossing(evolution__train_on=["own", 2021])


def test_comparisons_and_sweeps_are_held_out_as_evolve_is():
    ocean = Ocean.from_dataset(eddies())
    scenario = crossing(10)
    evolved = migration.evolve(scenario, ocean=ocean)

    compared = migration.compare(scenario, ocean=ocean, seeds=1, objectives=[])
    swept = migration.sweep(
        scenario, {"cases": {"held out": {}, "own": {"evolution.train_on": "own"}}, "seeds": 1}, ocean=ocean
    )

    figures = compared.summary()["behaviours"]
    assert compared.summary()["held_out"] and "held-out dates" in str(compared)
    assert figures["network"]["median_days"] == evolved.arrival["median_days"] == swept.runs["median_days"][0]
    assert figures["network"]["median_days_interval"] == pytest.approx(
        evolved.arrival["median_days_interval"]
    )
    assert figures["mean_current"]["median_days"] == evolved.baselines["mean_current"]["median_days"]
    assert "on the dates that trained the fish" in str(swept)


def test_an_interrupted_evolution_ends_as_a_whole_one_does(tmp_path):
    ocean = Ocean.from_dataset(eddies())
    scenario = crossing(10, evolution__generations=12)

    def interrupt(task, done, total):
        if task == "Evolving" and done == 5:
            raise KeyboardInterrupt

    whole = migration.evolve(scenario, ocean=ocean)
    with pytest.raises(KeyboardInterrupt):
        migration.evolve(scenario, ocean=ocean, checkpoint=tmp_path / "state.npz", progress=interrupt)
    with pytest.raises(InputError, match=r"evolution\.populations"):
        by_site = scenario.changed({"evolution.populations": "per-point"})
        migration.evolve(by_site, ocean=ocean, checkpoint=tmp_path / "state.npz")
    resumed = migration.evolve(scenario, ocean=ocean, checkpoint=tmp_path / "state.npz")

    pd.testing.assert_frame_equal(resumed.history, whole.history)
    pd.testing.assert_frame_equal(resumed.final, whole.final)
    assert resumed.meter.fish_steps == whole.meter.fish_steps


@pytest.mark.parametrize(
    ("name", "keys"),
    [("own", {}), ("named", {"evolution__score_on": "2020-01-15", "evolution__populations": "per-point"})],
)
def test_a_checkpoint_of_version_2_is_carried_on_in_the_dates_that_it_began_in(tmp_path, name, keys):
    checkpoint = Path(shutil.copy(STORED / f"checkpoint_v2_{name}.npz", tmp_path))
    with np.load(checkpoint) as stored:
        history = stored["0/history"]
    scenario = crossing(network__hidden=2, evolution__generations=6, **keys)

    evolved = migration.evolve(scenario, ocean=seas.sea(days=30, north=0.125), checkpoint=checkpoint)

    assert days_of(evolved) == [(0, 8)] and evolved.held_out == bool(keys)
    np.testing.assert_array_equal(evolved.history.iloc[: len(history), 1:], history)
    assert evolved.populations["generations"].tolist() == [6, 6] and evolved.summary()["arrived"] == 1


def test_a_checkpoint_of_version_2_is_carried_on_in_the_step_that_was_chosen_for_it(tmp_path):
    checkpoint = Path(shutil.copy(STORED / "checkpoint_v2_chosen_step.npz", tmp_path))
    with np.load(checkpoint) as stored:
        history = stored["0/history"]
    ocean = seas.sea(east=6.0, lon=(0, 4), lat=(-1, 1), spacing=0.25)  # 0.2.0 chose half an hour here
    scenario = seas.scenario(
        days=3,
        step=None,
        ground={"polygon": seas.box(2, 4, -2, 2)},
        behaviour={"kind": "network"},
        network__hidden=2,
        fish__speed="0.5 m/s",
        evolution={"generations": 6, "start": "unaided"},
    )
    with pytest.raises(InputError, match="other settings"):
        migration.evolve(scenario.changed({"seed": 2}), ocean=ocean, checkpoint=checkpoint)

    for _ in ("from the old file", "from the one that replaced it"):
        evolved = migration.evolve(scenario, ocean=ocean, checkpoint=checkpoint)

        assert evolved.summary()["step_seconds"] == 1800 and not evolved.settings["time"]["substeps"]
        np.testing.assert_array_equal(evolved.history.iloc[: len(history), 1:], history)
        assert len(history) < evolved.history["generation"].iloc[-1] == 6


@pytest.mark.parametrize(
    "keys",
    [
        {"release__weight": 1000.0, "fish__mortality": "0.05 per day", "ground__window": "0-7 d"},
        {"release__count": 1, "release__rate": "4 per day", "ground__window": "1-6 d"},
        {"fish__stages": [{"name": "young", "until_age": "1 d"}, {"name": "old"}]},
        {"network__chooses_speed": True, "fish__length": "20 cm", "evolution__energy_cost": 0.5},
        {"evolution__objective": "temperature", "ground": None},
        {"evolution__populations": "per-point", "evolution__target": 0.5},
    ],
)
def test_any_fish_can_be_held_out(keys):
    evolved = migration.evolve(crossing(10, **keys), ocean=Ocean.from_dataset(eddies()))

    low, high = evolved.arrival["arrived_interval"]
    assert evolved.held_out and low <= evolved.summary()["arrived"] <= high
    assert "The corridor across dates" in evolved.report().html()

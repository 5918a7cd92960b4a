import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.seasons import moved
from migrata.ocean import Ocean
from tests.migration import seas

NORTHWARD = {2020: 0.25, 2021: -0.25, 2022: -0.1, 2023: 0.0}  # m/s of current in each year
SPEED = 0.5


def winters():
    years = [seas.dataset(north=north, days=7) for north in NORTHWARD.values()]
    for year, data in zip(NORTHWARD, years, strict=True):
        data["time"] = data["time"] + (np.datetime64(f"{year}-01-01") - np.datetime64("2020-01-01"))
    return Ocean.from_dataset(xr.concat(years, "time"))


@pytest.fixture(scope="module")
def ocean():
    return winters()


def crossing(**keys):
    """A heading to evolve, across the current, toward a ground that is easily missed."""
    return seas.scenario(
        step="6 h",
        **{
            "behaviour__kind": "heading",
            "fish__speed": f"{SPEED} m/s",
            "transport__diffusivity": "100 m2/s",
            "release__count": 100,
            "ground__polygon": seas.box(2, 2.3, -0.55, 0.55),
            "evolution__generations": 25,
            "evolution__objective": "time",
            **keys,
        },
    )


def test_the_headline_comes_from_the_held_out_year(ocean):
    evolved = migration.evolve(crossing(evolution__train_on=2020, evolution__score_on=2021), ocean=ocean)

    own = evolved.seasons.query("swimmer == 'evolved'").set_index("season")
    assert own["role"].to_dict() == {"2020": "training", "2021": "held out"}
    assert own.loc["2020", "arrived"] > 0.9 > 0.5 > own.loc["2021", "arrived"] == evolved.summary()["arrived"]
    assert evolved.fish["released"].dt.year.unique().tolist() == [2021]
    assert "in 2021, held out" in str(evolved)


def test_the_held_out_year_has_no_part_in_training(ocean):
    first, second = (
        migration.evolve(crossing(evolution__score_on=year), ocean=ocean) for year in (2021, 2022)
    )

    pd.testing.assert_frame_equal(first.history, second.history)
    assert first.baselines["heading"]["bearings"] == second.baselines["heading"]["bearings"]


def test_several_years_beat_one_in_a_year_that_neither_saw(ocean):
    cases = {"one": {"evolution.train_on": [2020]}, "several": {"evolution.train_on": [2020, 2021]}}
    # One year's current is the same everywhere, so only a second year can teach a fish to answer it.
    scenario = crossing(
        behaviour__kind="network",
        network={"senses": ["current_north"], "hidden": 4, "ranges": {"current_north": [-0.3, 0.3]}},
        ground__polygon=seas.box(2, 2.1, -0.2, 0.2),
        evolution__score_on=2022,
    )

    runs = migration.sweep(scenario, {"cases": cases, "seeds": 3}, ocean=ocean).runs

    arrived = runs.groupby("case")["arrived"]
    assert arrived.min()["several"] > 0.9 > arrived.mean()["one"]


def test_held_out_years_are_pooled_and_saved(ocean, tmp_path, open_report):
    scenario = crossing(evolution__score_on=[2021, 2023])
    evolved = migration.evolve(scenario, ocean=ocean)

    evolved.save(tmp_path)

    summary, final = json.loads((tmp_path / "summary.json").read_text()), pd.read_csv(tmp_path / "final.csv")
    held_out = pd.read_csv(tmp_path / "seasons.csv").query("swimmer == 'evolved' and role == 'held out'")
    assert summary["held_out"]
    assert summary["fish"] == len(final) == final["id"].nunique() == 200
    assert summary["arrived"] == pytest.approx(held_out["arrived"].mean())
    assert json.loads((tmp_path / "run.json").read_text())["settings"] == scenario.to_dict()
    assert "held-out seasons (2021, 2023" in open_report(tmp_path / "report.html").inner_text("body")


def test_held_out_dates_say_how_much_of_their_ocean_was_seen(ocean):
    evolved = migration.evolve(
        crossing(evolution__score_on="2020-01-03", evolution__generations=1), ocean=ocean
    )

    # Days 3 to 8 are scored, and days 1 to 6 trained on.
    assert evolved.seasons.set_index("season").loc["2020-01-03", "fields_seen"].unique() == pytest.approx(
        [4 / 6]
    )


def test_times_in_a_release_file_move_with_the_season(ocean, tmp_path):
    (tmp_path / "starts.csv").write_text("lon,lat,time\n1,0,2020-01-02T06:00\n")
    scenario = crossing(release={"file": str(tmp_path / "starts.csv")}, evolution__score_on=2022)

    evolved = migration.evolve(scenario.changed({"evolution.generations": 1}), ocean=ocean)

    assert evolved.fish["released"].unique().tolist() == [pd.Timestamp("2022-01-02T06:00")]


@given(st.dates(dt.date(1990, 1, 1), dt.date(2030, 1, 1)), st.integers(2, 300), st.integers(1950, 2100))
def test_a_moved_scenario_keeps_its_days_of_the_year(start, days, year):
    start = dt.datetime.combine(start, dt.time(12), dt.UTC)
    scenario = seas.scenario(time={"start": start, "end": start + dt.timedelta(days=days)})

    there = moved(scenario, year).time

    assert there.start.year == year
    for old, new in ((scenario.time.start, there.start), (scenario.time.end, there.end)):
        assert f"{new:%m-%d %H}" == f"{old:%m-%d %H}" or (f"{old:%m-%d}", f"{new:%m-%d}") == (
            "02-29",
            "03-01",
        )
    assert moved(scenario, dt.date(year, 2, 1)).time.end == dt.datetime(
        year, 2, 1, 12, tzinfo=dt.UTC
    ) + dt.timedelta(days)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"evolution__score_on": 2020}, "score_on, 2020: this season is already in use"),
        ({"evolution__train_on": [2021, "2021-01-01"]}, "already in use"),
        ({"evolution__score_on": 2030}, "score_on, 2030: .* covers"),
        ({"evolution__score_on": "next winter"}, "neither a year"),
        ({"evolution__score_on": 20210101}, "neither a year"),
    ],
)
def test_bad_seasons_are_refused(ocean, keys, message):
    with pytest.raises(InputError, match=message):
        migration.evolve(crossing(**keys), ocean=ocean)


def test_a_repeating_ocean_has_no_year_to_hold_out():
    ocean = Ocean.from_dataset(seas.dataset(days=4), time="cyclic")

    with pytest.raises(InputError, match="the very fields that train"):
        migration.evolve(crossing(evolution__score_on=2021), ocean=ocean)


def test_a_continuous_release_ends_as_late_in_every_season(ocean):
    release = {"release__count": 1, "release__rate": "10 per day", "release__until": "2020-01-03T00:00Z"}
    scenario = crossing(evolution__score_on=[2021, "2022-01-02"], evolution__generations=1, **release)

    released = migration.evolve(scenario, ocean=ocean).fish.groupby("season", observed=True)["released"]

    assert released.size().tolist() == [20, 20]
    assert released.max().tolist() == [pd.Timestamp("2021-01-02T21:36"), pd.Timestamp("2022-01-03T21:36")]


def test_a_leap_day_gives_its_season_more_of_a_continuous_release():
    ocean = seas.sea(days=430, spacing=0.5)
    time = {"start": "2020-02-27T00:00Z", "end": "2020-03-04T00:00Z", "step": "6 h"}
    release = {"release__count": 1, "release__rate": "10 per day", "release__until": "2020-03-02T00:00Z"}
    seasons = {"train_on": "2020-06-01", "score_on": [2020, 2021], "generations": 1}

    evolved = migration.evolve(crossing(time=time, **release).changed({"evolution": seasons}), ocean=ocean)

    assert evolved.fish["season"].value_counts().to_dict() == {"2020": 40, "2021": 30}

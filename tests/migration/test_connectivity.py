"""Connectivity over dates and years, backtracking by age, and their figures."""

import datetime as dt
import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib import pyplot

from migrata import InputError, migration
from tests.manual import DOCS, follow
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, START, box
from tests.migration.test_report import words

SPEED = DEGREE / DAY  # a degree a day
RESERVES = {
    "release": {"points": [[1, 0], [2, 0], [3, 0]], "names": ["A", "B", "third site"], "count": 10},
    "ground": {
        "polygons": {name: box(lon - 0.2, lon + 0.2, -0.5, 0.5) for lon, name in enumerate("ABC", start=1)},
        "window": "24-30 h",
    },
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """In 2020 the water is still. In 2021 it carries each site's animals to the next, but only in January."""
    ocean = seas.sea(days=410, spacing=0.5, east=lambda lon, lat, t: SPEED * (abs(t / DAY - 375) < 15))
    plan = {"vary": {"year": [2020, 2021], "start_date": [dt.date(2020, 1, 2), "2020-02-02"]}}
    options = {"ocean": ocean, "finished": tmp_path_factory.mktemp("finished")}
    migration.sweep(seas.scenario(days=2, **RESERVES), plan, **options)
    return migration.sweep(seas.scenario(days=2, **RESERVES), plan, **options)


def test_the_mean_matrix_and_its_spread_between_years(swept):
    assert swept.reused == 4 and len(swept.connectivity.runs) == 3 * 3 + 2
    mean = swept.connectivity.mean.set_index(["site", "ground"])
    assert mean["share"].unstack().to_numpy().tolist() == [[0.75, 0.25, 0], [0, 0.75, 0.25], [0, 0, 0.75]]
    link = mean.loc["A", "B"]
    assert (link["lowest_year"], link["highest_year"], link["connected_in"]) == (0, 0.5, 0.25)
    assert (link["sd_years"], link["sd_runs"]) == pytest.approx([np.std([0, 0.5], ddof=1), 0.5])
    assert swept.connectivity.mean_by("year").iloc[0].tolist() == ["A", "A", 1, 0.5]


def test_retention_self_recruitment_sources_and_sinks(swept):
    sites = swept.connectivity.sites
    assert sites["home"].tolist() == ["A", "B", "C"]
    assert sites["retention"].tolist() == [0.75] * 3
    assert sites["self_recruitment"].tolist() == [1, 0.75, 0.75]
    assert sites[["exported", "imported"]].to_numpy().tolist() == [[2.5, 0], [2.5, 2.5], [0, 2.5]]
    assert sites["role"].tolist() == ["source", "", "sink"]
    assert sites["median_km"].tolist() == pytest.approx([0, 0, 0], abs=0.01)
    assert sites["km_90"].tolist() == pytest.approx([DEGREE / 1000] * 2 + [0], abs=0.1)
    assert swept.connectivity.dispersal.groupby("site")["share"].sum().tolist() == [1, 1, 0.75]


def test_a_sweep_writes_and_draws_its_connectivity(swept, tmp_path, open_report):
    swept.save("out")
    by_key = pd.read_csv("out/connectivity_by.csv").set_index(["key", "setting", "site", "ground"])
    assert by_key.loc[("year", "2021", "A", "B"), "share"] == 0.5
    assert "The spread between years" in open_report(tmp_path / "out/report.html").inner_text("body")
    cells = swept.plot("mean share", "year = 2021").axes[0].texts
    assert [cell.get_text() for cell in cells][:3] == ["50.0%", "50.0%", ""]


def test_a_run_that_was_too_short_is_in_no_mean():
    plan = {"vary": {"time.end": [START + dt.timedelta(hours=hours) for hours in (12, 48)]}}
    found = migration.sweep(seas.scenario(**RESERVES), plan, ocean=seas.sea()).connectivity
    assert found.sites["retention"].tolist() == [1, 1, 1] and found.mean["runs"].max() == 1


def test_a_run_in_which_nobody_settles():
    swept = migration.sweep(seas.scenario(days=2, **RESERVES), {"seeds": 2}, ocean=seas.sea(north=SPEED))
    swept.save("out")
    assert not pd.read_csv("out/sites.csv")["settled"].any()


def test_reserves_in_the_agulhas_current(cli, shared, tmp_path):
    shutil.copy(shared("data/real_seas/long/globcurrent_agulhas_2002.nc"), ".")
    shutil.copy(DOCS.parent / "examples/reserves.geojson", ".")
    follow("connectivity.md", "Reserves over a year of spawning", cli)
    mean = pd.read_csv("runs/reserves/connectivity.csv")
    matrix = mean["share"].to_numpy().reshape(7, 7)
    # The reserves are listed from west to east, and the current runs to the west.
    assert np.tril(matrix, -1).sum() > 2 * np.triu(matrix, 1).sum() and (mean["runs"] == 12).all()
    assert pd.read_csv("runs/reserves/sites.csv")["role"].tolist()[-3:] == ["source"] * 3
    assert (tmp_path / "reserves.pdf").read_bytes().startswith(b"%PDF")


def traced(table, days=5, ocean=None, changes=None, **keys):
    pd.DataFrame(table).to_csv("stations.csv", index=False)
    time = {"start": START + dt.timedelta(days=days), "end": START, "backward": True, "step": "1 h"}
    scenario = migration.Scenario.from_dict({"time": time, "release": {"file": "stations.csv", **keys}})
    return migration.simulate(scenario.changed(changes or {}), ocean=ocean or seas.sea(east=SPEED / 2))


STATIONS = {"station": ["a", "b"], "lon": [3, 3.5], "lat": 0, "time": ["2020-01-06", "2020-01-05"]}


@pytest.mark.parametrize("ages", [{"age_days": [1, 4]}, {"Age (h)": [24, 96]}])
def test_each_station_is_traced_back_for_its_own_age(ages):
    result = traced(STATIONS | ages | {"weight": [100, 7]})
    assert result.spawning["lon"].tolist() == pytest.approx([2.5, 1.5], abs=1e-3)
    assert result.spawning["spawned_50"].dt.day.tolist() == [5, 1]
    animals = (result.density["spawned"] * result.density["cell_area"]).sum(result.density["spawned"].dims[0])
    assert animals.to_numpy()[[25, 15]] == pytest.approx([100, 7], rel=1e-5)
    assert "100.0% were traced back" in str(result) and "fish" not in words(result).replace("fish.csv", "")


def test_a_stage_spreads_its_animals_over_its_ages_and_an_empty_station_needs_none():
    result = traced(STATIONS | {"stage": ["ia", ""], "count": [400, 0]}, stage_ages={"IA": "1-3 d"})
    assert np.quantile(result.final["lon"], [0, 0.5, 1]) == pytest.approx([1.5, 2, 2.5], abs=0.08)


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"degree_days": [20, 0]}, {}),
        ({"Degree days": [20, 0], "age_days": 1}, {"columns": {"degree_days": "Degree days"}}),
        ({"stage": ["II", "I"]}, {"stage_ages": {"I": "0 degree-days", "II": "20 degree days"}}),
    ],
)
def test_an_age_in_degree_days_is_traced_back_through_the_water_that_it_met(columns, keys):
    """From 3 E, at half a degree a day, the excess over the base is 10 - 2 t. Its sum is 10 t - t^2."""
    ocean = seas.sea(east=SPEED / 2, temperature=lambda x, y, t: 4 * x)
    changes = {"fish.degree_day_base": 2, "time.substeps": True}
    result = traced(STATIONS | columns, 5, ocean, changes, **keys)
    days = 5 - np.sqrt(5)
    assert result.final["days"].tolist() == pytest.approx([days, 0], abs=0.03)
    assert result.spawning["lon"].tolist() == pytest.approx([3 - days / 2, 3.5], abs=0.015)
    assert "own age in degree-days" in words(result)


def test_those_that_the_run_is_too_short_to_trace_are_counted():
    result = traced(STATIONS, age="22 degree-days")  # 4.4 days, where the second station has 4
    assert "50.0% were spawned before time.end" in str(result)
    assert result.spawning["traced"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"age": [1, 2]}, {}, "has no unit"),
        ({"age_days": [1, None]}, {}, "line 3"),
        ({"age_days": [1, 4.5]}, {}, "Set it to 2019-12-31T12:00:00Z"),
        ({"age_days": [1, 2]}, {"age": "1 d"}, "so does release.age"),
        ({"stage": ["IA", "IB"]}, {}, "release.stage_ages"),
        ({"stage": ["IA", "IB"]}, {"stage_ages": {"IA": "1 d"}}, "no stage 'IB'"),
        ({"stage": "IA"}, {"stage_ages": {"IA": "1 d", "IB": "9 degree-days"}}, "mixes times"),
        ({"DD": [5, 9]}, {}, "may be the animals' age in degree-days"),
        ({"mean age": [1, 2]}, {}, "may be the animals' age"),
    ],
)
def test_ages_that_are_unclear_are_refused(columns, keys, message):
    with pytest.raises(InputError, match=message):
        traced(STATIONS | columns, **keys)


def test_eggs_traced_back_from_stations(cli):
    """Eggs that are spawned where the map says do drift to their station."""
    follow("connectivity.md", "Eggs traced back from stations", cli)
    grid = xr.load_dataset("runs/spawning/density.nc")
    assert float((grid["spawned"] * grid["cell_area"]).sum()) == pytest.approx(277_500, rel=1e-4)
    starts = pd.read_csv("runs/spawning/final.csv")[pd.read_csv("runs/spawning/fish.csv")["site"] == "S3"]
    caught = pd.Timestamp("2020-04-14T18:00Z")
    starts.assign(time=caught - pd.to_timedelta(starts["days"], "D").dt.round("s"))[
        ["lon", "lat", "time"]
    ].to_csv("forward.csv", index=False)
    backward = migration.Scenario.from_file("spawning.toml")
    changes = {"time": {"start": "2020-04-04", "end": caught}, "release": {"file": "forward.csv"}}
    ends = migration.simulate(backward.changed(changes)).final
    assert ends[["lon", "lat"]].mean().tolist() == pytest.approx([1.8, 58.8], abs=0.03)
    axes = migration.simulate(backward).plot().axes[0]
    assert {"S1", "S8", "20 km"} <= {text.get_text() for text in axes.texts}


def overprinted(texts):
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    return [pair for pair in itertools.combinations(boxes, 2) if pair[0].overlaps(pair[1])]


def test_fifty_named_sites_can_be_read_on_the_map_and_the_matrix():
    places = np.random.default_rng(0).uniform([1, -0.6], [1.7, 0.6], (50, 2))
    names = [f"Farm {number}" for number in range(50)]
    grounds = {
        name: box(x - 0.02, x + 0.02, y - 0.02, y + 0.02) for name, (x, y) in zip(names, places, strict=True)
    }
    keys = {"release__names": names, "release__count": 20, "transport__diffusivity": "100 m2/s"}
    result = seas.swim(
        seas.sea(north=0.1), places, 2, ground={"polygons": grounds, "window": "1-2 d"}, **keys
    )
    for chart in (0, "Sources and sinks"):
        figure = result.plot(chart)
        figure.draw_without_rendering()
        texts = figure.axes[0].texts
        assert set(names) <= {text.get_text() for text in texts} and not overprinted(texts)
    figure = result.plot("each site's animals that settled")
    figure.draw_without_rendering()
    for labels in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        assert len(labels) == 50 and not overprinted(labels)
    assert "The busiest ground was Farm" in words(result)


def test_a_map_shows_its_date_its_stage_and_a_true_scale():
    stages = [{"name": "egg", "until_age": "2 d"}, {"name": "larva"}]
    result = seas.swim(seas.sea(east=0.3), days=4, fish__stages=stages, release__count=5)
    axes = result.plot("(larva)", "4 Jan 2020").axes[0]
    scale, stamp = (text.get_text() for text in axes.texts)
    assert stamp == "Mean of 4 Jan 2020, larva"
    assert np.ptp(axes.lines[-1].get_xdata()) == pytest.approx(float(scale.removesuffix(" km")))

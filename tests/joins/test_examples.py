"""The worked examples of docs/joins.md and docs/otoliths.md, run as they stand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from migrata.core import geometry
from tests.manual import follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary_of(name):
    return json.loads(Path("runs", name, "summary.json").read_text())


def test_virtual_otoliths(cli, open_report):
    located = follow("otoliths.md", "An example", cli)["located"]
    follow("otoliths.md", "Transects", cli)
    assert pd.read_csv("runs/transect/bands.csv")["to_day"].tolist() == pytest.approx(
        [22 / 3, 22, 110 / 3, 154 / 3]
    )

    assert located.maps["probability"].sum(("lat", "lon")).to_numpy() == pytest.approx(1, abs=1e-5)
    summary = summary_of("located")
    own, routes, isoscape = summary["synthetic_check"].values()
    assert summary["synthetic"] and summary["mapped"] >= 11
    assert own["coverage"] == pytest.approx(0.9, abs=0.06)  # 3 standard errors
    assert own["median_km2"] < 0.6 * min(routes["median_km2"], isoscape["median_km2"])
    assert summary["held_out_bands"]["rmse"] < 0.6 * summary["held_out_bands"]["routes_alone_rmse"]
    for name in ("caught", "located"):
        assert "ynthetic" in open_report(f"runs/{name}/report.html", 380).inner_text("body")
    assert cli("tracks", "describe", "runs/caught/trajectories.nc", "--out", "runs/tracks").status == 0


def test_releasing_from_a_posterior(cli):
    follow("joins.md", "Releasing fish from a map of birthplaces", cli)

    fish = pd.read_csv("runs/born/final.csv").join(pd.read_csv("runs/born/fish.csv")["site"])
    maps = xr.load_dataset("runs/maps/posteriors.nc")["probability"]
    for name, own in fish.groupby("site"):
        for axis in ("lon", "lat"):
            start = own[f"start_{axis}"]
            expected = float((maps.sel(animal=name) * maps[axis]).sum())
            assert start.mean() == pytest.approx(expected, abs=4 * start.sem())
    assert fish.groupby("site")["start_lat"].mean().idxmax() == "cold"


def test_the_optimal_depth_curve_steers_the_swimmers(cli):
    follow("joins.md", "Swimming at the best depth", cli)

    curve, end = pd.read_csv("runs/best/depth_curve.csv"), pd.read_csv("runs/diving/final.csv").iloc[0]
    east = np.interp(curve["depth_m"], [55, 65], [0.1, -0.1]).mean() * 4 * 86400
    assert 0 < abs(east) < 0.9 * 0.1 * 4 * 86400  # so it has been in both layers
    assert end["lon"] == pytest.approx(np.degrees(east / geometry.EARTH_RADIUS) * 2, rel=0.02)
    depth = xr.load_dataset("runs/diving/trajectories.nc")["depth"][0]
    assert [depth[0], depth[12]] == pytest.approx(
        np.interp([0, 12], curve["hour"], curve["depth_m"]), abs=0.2
    )


def test_a_learned_fitness_is_the_objective(cli, open_report):
    follow("joins.md", "Evolving under a learned fitness", cli)

    summary, weights = summary_of("warm"), summary_of("learned")["weights"]
    evolved, straight = summary["learned"]["evolved"], summary["learned"]["straight"]
    assert summary["arrived"] > 0.97
    assert evolved["fitness"] > straight["fitness"]
    assert evolved["fitness"] == pytest.approx(
        sum(weight * evolved[name] for name, weight in weights.items())
    )
    assert "The learned fitness" in open_report("runs/warm/report.html").inner_text("body")


def test_a_rule_is_recovered_from_its_own_tracks(cli, open_report):
    follow("joins.md", "Fitting a behaviour to tracks", cli)

    assert summary_of("described")["animals"] == 40
    fitted = summary_of("fitted")
    estimates = [row["estimate"] for row in fitted["parameters"].values()]
    assert estimates == pytest.approx([40, 0.15, 300], rel=0.25)
    assert all(row["excess_low"] > 0 for name, row in fitted["scores"].items() if name != "fitted")
    assert "ynthetic" in open_report("runs/fitted/report.html", 380).inner_text("body")

"""An isoscape from samples at points."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from migrata import InputError, origin
from migrata.origin.interpolation import kriging
from tests.cures import asked
from tests.origin import cases

QUICK = {"tracer": "v", "folds": 3, "cell": 0.5, "synthetic": True}


def truth(lon, lat):
    return 10 * np.sin(lon / 3) + 3 * lat


def samples(sites=80, each=2, seed=0, west=0):
    rng = np.random.default_rng(seed)
    lon, lat = rng.uniform(0.5, 9.5, (2, sites)).repeat(each, axis=1)
    return pd.DataFrame(
        {"lon": (lon + west + 180) % 360 - 180, "lat": lat, "v": rng.normal(truth(lon, lat), 1)}
    )


@pytest.mark.parametrize("west", [0, 175])
def test_the_map_and_its_error_hold_for_new_samples(west):
    found = origin.interpolate(samples(west=west), **QUICK)
    new = samples(2000, 1, seed=1, west=west)
    there = found.dataset.interp(lon=xr.DataArray(new["lon"] % 360), lat=xr.DataArray(new["lat"]))
    errors = new["v"] - there["mean"].values
    assert errors.std() < 1.6 and 0.92 < np.mean(np.abs(errors) < 1.96 * there["sd"].values) < 0.995
    assert found.held_out.groupby("site")["fold"].nunique().max() == 1


def test_the_error_is_larger_where_samples_scatter_more():
    table = samples(150, 2)
    table["v"] += np.random.default_rng(2).normal(0, 5, 300) * (table["lon"] > 5)
    sd = origin.interpolate(table, **QUICK).dataset["sd"].sel(lat=slice(2, 8))
    assert sd.sel(lon=slice(7, 9)).mean() > 2.5 * sd.sel(lon=slice(1, 3)).mean()


def test_one_noisy_inlet_is_not_averaged_away_among_its_quiet_neighbours(monkeypatch):
    rng = np.random.default_rng(4)
    inlet = pd.DataFrame(rng.normal(5.25, 0.02, (8, 2)).repeat(5, axis=0), columns=["lon", "lat"])
    inlet["v"] = rng.normal(truth(inlet["lon"], inlet["lat"]), 4)
    mapped = partial(origin.interpolate, pd.concat([samples(100), inlet]), keep_outliers=True, **QUICK)
    chosen = mapped().dataset["sd"].sel(lon=5.25, lat=5.25)
    monkeypatch.setattr(kriging, "_NEIGHBOURS", [40])
    assert 1.15 * mapped().dataset["sd"].sel(lon=5.25, lat=5.25) < chosen < 4.5


def test_covariates_from_a_geotiff_a_netcdf_file_and_a_column(tmp_path):
    rng = np.random.default_rng(3)
    centres = np.arange(0.25, 10, 0.5)
    hills = xr.DataArray(rng.normal(size=(20, 20)), {"lat": centres, "lon": centres}, name="hills")
    hills.to_netcdf(tmp_path / "hills.nc")
    cases.geotiff(tmp_path / "hills.tif", hills.values[::-1], step=0.5)
    table = samples().assign(age=rng.integers(3, size=160))
    table["v"] += (
        8 * hills.interp(lon=xr.DataArray(table["lon"]), lat=xr.DataArray(table["lat"])).values
        + 5 * table["age"]
    )
    grid, raster = (
        origin.interpolate(table, covariates={"hills": tmp_path / f"hills.{kind}", "age": 0}, **QUICK)
        for kind in ("nc", "tif")
    )
    assert grid.slopes == pytest.approx({"hills": 8, "age": 5}, abs=0.7) and raster.slopes == pytest.approx(
        grid.slopes, abs=1e-4
    )
    expected = (truth(hills["lon"], hills["lat"]) + 8 * hills)[2:-2, 2:-2]
    assert np.sqrt(((grid.dataset["mean"] - expected) ** 2).mean()) < 1.5


def test_assign_takes_it_as_it_is(tmp_path, cli, open_report):
    table = samples()
    table.to_csv(tmp_path / "s.csv", index=False)
    ran = cli(
        "origin",
        "interpolate",
        tmp_path / "s.csv",
        "--tracer",
        "v",
        "--range",
        "0,0,10,10",
        "--folds",
        3,
        "--out",
        tmp_path / "iso",
    )
    assert ran.status == 0 and "never saw" in open_report(tmp_path / "iso/report.html").inner_text("body")
    new = samples(100, 1, seed=1)
    folder, tif = (
        origin.validate(new, {"v": tmp_path / name}).coverage for name in ("iso", "iso/isoscape.tif")
    )
    pd.testing.assert_frame_equal(folder, tif, atol=0.011)
    assert folder.set_index("probability")["coverage"][0.75] == pytest.approx(0.8, abs=0.13)
    assert len(origin.assign(new[["v"]][:5], {"v": tmp_path / "iso"}).mapped) == 5
    with pytest.raises(InputError, match="made from these animals"):
        origin.validate(table, {"v": tmp_path / "iso"})


def test_a_lost_minus_sign_is_named():
    table = samples().assign(v=lambda table: table["v"] - 80)
    table.loc[11, "v"] *= -1
    assert asked(partial(origin.interpolate, table, **QUICK), "line 12: ")[0].scores["rmse"].min() > 5


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("seawater_d18o_north_atlantic.csv", {"tracer": "d18o"}),
        ("d2h_known_origin.csv", {"tracer": "d2H", "where": {"Taxon": "Lanius ludovicianus"}}),
    ],
)
def test_on_real_samples_it_beats_both_nulls_and_its_intervals_are_right(shared, file, options):
    found = origin.interpolate(shared(f"data/origin/{file}"), cell=2, **options)
    assert (found.scores["excess_low"][["mean", "nearest"]] > 0).all()
    assert 0.92 <= found.coverage["share"] <= 0.98


def test_they_are_right_too_where_a_few_restless_inshore_sites_have_many_of_the_samples(shared):
    salinity = {"salinity": shared("data/origin/ocean_nw_atlantic.nc")}
    seawater = shared("data/origin/seawater_d18o_north_atlantic.csv")
    found = origin.interpolate(seawater, tracer="d18o", covariates=salinity, cell=2)
    assert 0.92 <= found.coverage["share"] <= 0.98

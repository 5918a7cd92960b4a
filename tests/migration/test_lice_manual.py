"""The example of 30 farms in a synthetic fjord, from its files to its figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from migrata import InputError, migration
from migrata.migration.synthetic import fjord
from tests.manual import follow
from tests.migration import seas


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fjord, "_PARTICLES", 2)


def test_a_first_map(cli):
    follow("lice.md", "A first map", cli)
    hatching = pd.read_csv("hatching.csv")
    summary = json.loads(Path("runs/lice/summary.json").read_text())
    assert summary["animals"] == hatching["count"] @ hatching["weight"] and summary["synthetic"]
    pairs = pd.read_csv("runs/lice/exposure.csv").set_index(["site", "ground"])["animal_days"].unstack()
    assert pairs.shape == (30, 30) and (pairs.sum() > 0).all()
    # The surface water leaves the fjord, and takes the lice with it.
    inland = pd.read_csv("farms.csv").sort_values("lon")["farm"]
    ordered = pairs.loc[inland, inland].to_numpy()
    assert np.tril(ordered, -1).sum() > 2 * np.triu(ordered, 1).sum()
    page = Path("runs/lice/report.html").read_text(encoding="utf-8")
    assert "Lice under way from 0 to 2 m deep (copepodid)" in page and "The matrix of exposure" in page


def test_day_by_day_equals_one_run(cli):
    follow("lice.md", "Day by day", cli)
    whole = migration.simulate(migration.Scenario.from_file("scenario.toml", {"time.end": "2020-05-07"}))
    whole.save("whole")
    assert whole.exposure.matrix.any(axis=0).sum() > 20  # 23 to 29 of the 30 farms, by seed
    for name in ("final.csv", *whole.exposure.tables()):
        pd.testing.assert_frame_equal(
            pd.read_csv(f"runs/may06/{name}"), pd.read_csv(f"whole/{name}"), rtol=1e-9
        )
    days = [xr.load_dataset(f"runs/may0{day}/concentration.nc")["concentration"] for day in (4, 5, 6)]
    xr.testing.assert_allclose(xr.concat(days, "time"), whole.concentration["concentration"])

    first, *_ = whole.charts()
    assert first.startswith("Concentration: Lice") and not any(
        "fish" in name.lower() for name in whole.charts()
    )
    for chart, title in {0: "Lice per km² from 0 to 2 m deep", "matrix": "Exposure (animal-days)"}.items():
        figure = whole.plot(chart)
        figure.savefig("figure.pdf")
        assert title in [axes.get_ylabel() for axes in figure.axes]


@pytest.mark.parametrize("depths", [None, [0, 10, 50]])
@pytest.mark.parametrize("temperature", [None, 12])
def test_lice_in_a_sea_of_ones_own(depths, temperature):
    seas.dataset(east=0.01, depths=depths, temperature=temperature, days=6).to_netcdf("own.nc")
    result = migration.simulate(migration.init(ocean="own.nc", kind="lice"))
    assert np.diag(result.exposure.matrix).all() and result.noun == "lice"
    assert result.world.has_depth == bool(depths)


@pytest.mark.parametrize("floor", [0.6, 3.4])
def test_lice_are_shed_above_a_shallow_floor(floor):
    seas.dataset(east=0.01, depths=[0, 0.5, 3], floor=floor, days=1).to_netcdf("own.nc")
    result = migration.simulate(migration.init(ocean="own.nc", kind="lice"))
    assert result.fish["start_depth"].max() == pytest.approx(int(floor), abs=0.05)


def test_the_example_replaces_no_file_unasked():
    Path("farms.csv").write_text("mine")
    with pytest.raises(InputError, match=r"farms\.csv already exists"):
        migration.init(kind="lice")
    assert [path.name for path in Path().iterdir()] == ["farms.csv"]

import numpy as np
import pytest
import rasterio
import xarray as xr

from migrata import InputError, origin
from tests.ocean import analytic
from tests.origin import cases
from tests.origin.cases import isoscape_settings

BOX = {"box": [-10, 40, 10, 50]}  # across EN4's seam


@pytest.fixture(scope="module")
def en4(tmp_path_factory):
    months = [
        (2000, 5),
        (2000, 6),
        (2000, 7),
        (2000, 12),
        (2001, 1),
        (2001, 5),
        (2001, 6),
        (2001, 7),
        (2002, 5),
    ]
    return cases.en4(tmp_path_factory.mktemp("en4"), months)


def test_en4_by_group_and_year(en4, tmp_path):
    groups = {
        "early": {"months": [5, 6], "range": BOX},
        "late": {"months": [6, 7], "range": {"box": [-8, 44, 0, 60]}},
    }
    result = origin.isoscape(isoscape_settings(en4, groups=groups))
    d18o = result.dataset["d18o"]
    assert d18o["cohort"].values.tolist() == ["2000", "2001"] and "No isoscape for 2002" in str(result)
    expected = 4.46 - (30 - 45 / 2 + np.array([[5.5], [6.5]]) + [0, 0.1]) / 4
    np.testing.assert_allclose(d18o.sel(lon=-3, lat=45), expected, atol=1e-4)
    assert d18o.sel(group="early", cohort="2000").count() == 21 * 11
    assert np.nanmax(result.dataset["d18o_sd"]) == pytest.approx(0.2)
    result.save(tmp_path)
    with rasterio.open(tmp_path / "isoscapes/2_late_2001.tif") as file:
        assert next(file.sample([(-3, 45)])) == pytest.approx([expected[1, 1], 0.2], abs=1e-4)


def test_a_season_runs_on_past_new_year_and_the_date_line(en4):
    groups = {"all": {"months": [12, 1], "range": {"box": [170, -45, 190, -40]}}}
    found = origin.isoscape(isoscape_settings(en4, groups=groups, years=[2000])).dataset
    assert found["temperature"].sel(lon=185, lat=-40).item() == pytest.approx(10 + (12 + 1.1) / 2, abs=1e-3)
    assert found.sizes["lon"] < 30


def test_each_cell_takes_the_first_line_that_holds_it(en4):
    lines = [
        {"region": {"box": [-5, 0, 0, 90]}, "slope": 0, "intercept": -2, "sd": 0.9},
        {"slope": 0, "intercept": 0},
    ]
    found = origin.isoscape(isoscape_settings(en4, mixing=lines, years=[2000])).dataset.sel(lat=45).squeeze()
    assert found.sizes["lon"] == 360
    assert (found["d18o"].sel(lon=-2) - found["d18o"].sel(lon=2)).item() == pytest.approx(-2)
    assert found["d18o_sd"].sel(lon=[-2, 2]).values == pytest.approx([0.9, 0.3])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"years": [2002]}, "no temperature for 2002-06"),
        ({"groups": {"x": {"months": [5, 7]}}}, "every month of the season"),
        ({"groups": {"x": {"months": [6], "range": {"box": [0, 89.6, 9, 90]}}}}, "Group 'x' has no cell"),
        ({"mixing": [{"region": BOX, "slope": 0, "intercept": 0}]}, "have no mixing line"),
        ({"mixing": [{"slope": 0.5}]}, "both slope and intercept"),
    ],
)
def test_refusals_name_the_cause(en4, changes, message):
    with pytest.raises(InputError, match=message):
        origin.isoscape(isoscape_settings(en4, **changes))


@pytest.mark.parametrize("layout", analytic.BUILDERS)
def test_any_grid_gives_the_same_isoscape(layout, tmp_path):
    path = analytic.BUILDERS[layout](
        tmp_path / "sea.nc", km=20, temperature=lambda lon, lat, seconds: lat - 66
    )
    groups = {"all": {"months": [1], "range": {"box": [12, 71, 28, 75]}}}
    result = origin.isoscape(isoscape_settings(str(path), groups=groups))
    d18o = result.dataset["d18o"]
    assert abs(d18o - (4.46 - (d18o["lat"] - 66) / 4)).max() < 0.035  # half a cell's diagonal
    sphere = 6371**2 * np.radians(16) * (np.sin(np.radians(75)) - np.sin(np.radians(71)))
    assert result.ranges["area_km2"].item() == pytest.approx(sphere, rel=0.07)
    assert result.synthetic and "covers only about 3 days" in str(result)


def test_real_shelf_and_climatology(shared):
    folder = shared("data/ocean/nwatlantic")
    peer = xr.load_dataset(shared("data/origin/ocean_nw_atlantic.nc"))
    groups = {"all": {"months": [6, 7, 8], "range": {"box": [-76, 35, -48, 52]}}}
    settings = isoscape_settings(str(folder / "woa13_monthly_surface.nc"), groups=groups)
    found = origin.isoscape(settings | {"shelf": {"bathymetry": str(folder / "etopo5.nc")}}).dataset.squeeze()
    found, peer = xr.align(found, peer)
    summer = peer.sel(month=[6, 7, 8]).mean("month")
    assert abs(found["d18o"] - (summer.salinity / 2 - 17.5 + 4.46 - summer.temperature / 4)).max() < 1e-4
    shelf = found["area"] / (111.195**2 * np.cos(np.radians(found["lat"])))
    assert abs(shelf - peer["shelf_fraction"]).mean() < 0.025  # ETOPO5 against GEBCO
    with pytest.raises(InputError, match="beyond the bathymetry"):
        origin.isoscape(settings | {"shelf": {"bathymetry": str(folder / "glorys_bathymetry.nc")}})


def test_yearly_temperature_with_salinity_from_a_climatology(shared):
    folder = shared("data/ocean/nwatlantic")
    sst = folder / "cobe_sst_monthly_1970_1999.nc"
    settings = isoscape_settings(str(sst), years=[1973, 1999])
    with pytest.raises(InputError, match="no salinity"):
        origin.isoscape(settings)
    found = origin.isoscape(
        settings | {"salinity": {"files": str(folder / "woa13_monthly_surface.nc")}}
    ).dataset
    expected = xr.load_dataset(sst)["sst"].sel(time=["1973-06-01", "1999-06-01"], lat=40.5, lon=-60.5)
    np.testing.assert_allclose(found["temperature"].sel(lat=40.5, lon=-60.5)[0], expected, atol=1e-4)

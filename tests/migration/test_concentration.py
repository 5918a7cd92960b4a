"""Maps of concentration against closed forms. The seas are synthetic."""

import numpy as np
import pyproj
import pytest
import xarray as xr
from scipy import special

from migrata import InputError
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box
from tests.migration.test_continuing import day
from tests.migration.test_exposure import SEAS


def mapped(ocean, *args, maps, **keys):
    return seas.swim(
        ocean, *args, **{"step": None, "output": {"every": "never", "concentration": maps}} | keys
    )


def animals(maps):
    return (maps["concentration"] * maps["cell_area"]).sum(maps["cell_area"].dims)


@pytest.mark.parametrize("hour", [0, 12])
def test_a_band_holds_the_mean_of_the_day_whatever_the_hour(hour):
    """They are at the surface for 8 hours round noon, so a snapshot would find none or all."""
    diving = {"sense": "hour", "at": [7.99, 8, 16, 16.01], "values": ["10 m", "1 m", "1 m", "10 m"]}
    time = {"start": day(hour / 24), "end": day(3 + hour / 24), "step": "5 min"}
    keys = {"release__depth": "10 m", "release__weight": 300, "fish__preferred_depth": diving, "time": time}
    maps = mapped(seas.sea(depths=[0, 50]), maps={"depth": "0-2 m"}, **keys).concentration
    assert animals(maps).to_numpy().ravel() == pytest.approx([100] * 3, rel=0.015)
    assert (maps["time_bounds"].diff("ends") == np.timedelta64(1, "D")).all()
    assert maps["concentration"].attrs["cell_methods"] == "time: mean"


def test_stages_through_time():
    stages = [{"name": "nauplius", "until_age": "1.5 d"}, {"name": "copepodid", "mortality": "1 per day"}]
    maps = mapped(
        seas.sea(east=0.2), days=3, maps="1 d", fish__stages=stages, release__weight=10
    ).concentration
    older = [0, 1 - np.exp(-0.5), np.exp(-0.5) - np.exp(-1.5)]
    np.testing.assert_allclose(animals(maps).T, 10 * np.array([[1, 0.5, 0], older]), rtol=1e-3)
    assert maps["stage"].to_numpy().tolist() == ["nauplius", "copepodid"]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("sea", SEAS)
def test_a_stream_fills_a_fine_grid_evenly_by_source(sea, backward, tmp_path):
    """A step covers about two of the map's cells, and the ocean's are 20 times as wide."""
    maps = {
        "every": "2 d",
        "cell": [0.01, 0.01],
        "box": {"lon": [1, 1.7], "lat": [0, 0.1]},
        "by_source": True,
    }
    time = (
        {"start": day(2), "end": day(0), "backward": True} if backward else {"start": day(0), "end": day(2)}
    )
    release = {"points": [[1, 0.015], [1, 0.075]], "names": ["south", "north"], "count": 4000}
    result = mapped(SEAS[sea](east=-0.5 if backward else 0.5), maps=maps, time=time, release=release)
    result.save(tmp_path)
    found = xr.load_dataset(tmp_path / "concentration.nc").squeeze()
    counts = (found["concentration"] * found["cell_area"]).to_numpy()
    assert counts.shape == (2, 10, 70) and found["site"].to_numpy().tolist() == ["south", "north"]
    each = 4000 * 0.01 * DEGREE / 0.5 / (2 * DAY)
    assert counts[[0, 1], [1, 7]] == pytest.approx(np.full((2, 70), each), rel=0.07)
    assert counts.sum() == pytest.approx(140 * each, rel=1e-3)


@pytest.mark.parametrize("sea", SEAS)
def test_the_oceans_own_cells_lose_nobody(sea):
    keys = {"release__count": 500, "transport__diffusivity": "100 m2/s"}
    maps = mapped(SEAS[sea](east=0.3), [[1.1, 0]], 4, maps="1 d", **keys).concentration
    assert animals(maps).to_numpy().ravel() == pytest.approx([500] * 4, rel=1e-4)
    middle = (maps["concentration"] * maps["cell_area"] * maps["lon"]).sum(maps["cell_area"].dims) / 500
    assert middle.to_numpy().ravel() == pytest.approx(1.1 + 0.3 * DAY / DEGREE * np.arange(0.5, 4), abs=0.05)


def test_a_plume_on_a_projected_grid():
    ocean = seas.sea(lon=(14, 16), lat=(69, 70), east=0.1)
    maps = {"every": "3 d", "cell": "500 m", "projection": "EPSG:32633"}
    keys = {"release__count": 30_000, "transport__diffusivity": "10 m2/s"}
    found = mapped(ocean, [[15, 69.5]], 3, maps=maps, **keys).concentration.squeeze()
    east, north = pyproj.Transformer.from_crs(4326, 32633, always_xy=True).transform(15, 69.5)
    assert (found["x"] % 500 == 250).all()
    near = found.sel(x=slice(east + 4000, east + 12_000), y=slice(north - 1500, north + 1500))
    x, y = np.meshgrid(near["x"] - east, near["y"] - north)
    decay = 0.1 / 20 * np.hypot(x, y)
    expected = 30_000 / (3 * DAY) * np.exp(0.1 * x / 20 - decay) * special.k0e(decay) / (2 * np.pi * 10) * 1e6
    assert near["concentration"].to_numpy() == pytest.approx(expected, rel=0.1)
    assert near["concentration"].sum() == pytest.approx(expected.sum(), rel=0.01)


def test_an_even_cloud_is_even_up_to_the_shore():
    basin = seas.sea(land=lambda x, y: (abs(x - 1) > 0.1) | (abs(y) > 0.1), spacing=0.04, lon=(0.6, 1.4))
    release = {"polygon": box(0.90001, 1.09999, -0.09999, 0.09999), "count": 30_000}
    maps = mapped(basin, days=3, maps="3 d", release=release, transport__diffusivity="300 m2/s").concentration
    values = maps["concentration"].to_numpy()
    assert values[np.isfinite(values)] == pytest.approx([30_000 / (0.2 * DEGREE / 1000) ** 2] * 25, rel=0.03)


@pytest.mark.parametrize(
    ("maps", "problem"),
    [
        ({"box": {"lon": [0, 1], "lat": [0, 1]}}, "Add its cell"),
        ({"cell": "1 km", "projection": "EPSG:4326"}, "no map projection"),
        ({"cell": "1 mm"}, "Use a larger"),
        ({"cell": [0.1]}, "neither a length"),
        ({"depth": "0-2 m"}, "needs a depth of its own"),
    ],
)
def test_what_cannot_be_mapped_is_refused(maps, problem):
    with pytest.raises(InputError, match=problem):
        mapped(seas.sea(), maps=maps)

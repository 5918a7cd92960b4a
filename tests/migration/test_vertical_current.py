"""Each model's vertical current is taken for what it is, and the surface and the floor hold the animals."""

import numpy as np
import pytest
import xarray as xr

from migrata import migration
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DEGREE
from tests.ocean import meshes

TIDE = 2 * np.pi / 44712
TIMES = np.arange(101) * 900.0
DOWN = {"units": "m", "positive": "down"}


def basin(w, levels, name="wo", dim="depth", **more):
    """Twenty metres deep, with a tide of two. `w` is a function of seconds and depth."""
    data = seas.dataset(
        lon=(0, 1), lat=(-0.5, 0.5), days=2, depths=[2.5, 7.5, 12.5, 17.5], floor=20, north=0.01, **more
    )
    data = data.interp(time=np.datetime64("2020-01-01", "ns") + TIMES.astype("m8[s]"))
    plane = ("time", "latitude", "longitude")
    data["zos"] = (
        plane,
        np.broadcast_to(2 * np.sin(TIDE * TIMES)[:, None, None], (101, 11, 11)),
        {"units": "m"},
    )
    values = w(TIMES[:, None, None, None], np.array(levels, float)[:, None, None]) + np.zeros((11, 11))
    data[name] = ("time", dim, *plane[1:]), values, {"units": "m/s"}
    return Ocean.from_dataset(data.assign_coords({dim: (dim, np.array(levels, float), DOWN)}))


def rising(seconds, depth):
    """The true velocity of water that stretches evenly with the tide."""
    return 2 * TIDE * np.cos(TIDE * seconds) * (1 - depth / (20 + 2 * np.sin(TIDE * seconds)))


LEVELS = [0, 5, 10, 15]


@pytest.mark.parametrize(
    "ocean",
    [
        pytest.param(lambda: basin(rising, LEVELS, dim="z"), id="true velocity"),
        pytest.param(
            lambda: basin(lambda t, z: 0 * t * z, LEVELS, "vovecrtz", "depthw"), id="NEMO, moving levels"
        ),
        pytest.param(
            lambda: basin(
                lambda t, z: 2 * TIDE * np.cos(TIDE * t) * (1 - z / 20), LEVELS, "vovecrtz", "depthw"
            ),
            id="NEMO, linear surface",
        ),
    ],
)
@pytest.mark.parametrize("depth", [0.5, 8])
def test_the_tide_stretches_the_column_evenly(ocean, depth):
    final = seas.swim(ocean(), [[0.5, 0]], days=0.125, step=None, release__depth=f"{depth} m").final
    assert final["depth"][0] == pytest.approx(depth * (1 + np.sin(TIDE * 10800) / 10), rel=0.004)


def test_a_drifter_stays_on_a_tidal_surface_and_keeps_its_windage():
    ocean = basin(rising, LEVELS, dim="z", wind_east=10, wind_north=0)
    result = seas.swim(
        ocean,
        [[0.2, 0]],
        days=1,
        step=None,
        release__depth="0 m",
        transport__windage=0.02,
        output__every="1 h",
    )
    assert (result.trajectories["depth"] == 0).all()
    assert result.final["lon"][0] == pytest.approx(0.2 + 0.2 * 86400 / DEGREE, abs=1e-5)


def test_upwelling_dies_away_above_its_first_level():
    """It is 1e-4 m/s at 10 m, so the depth decays as exp(-t / 1e5 s)."""
    ocean = seas.sea(depths=[10, 20, 30], floor=35, up=lambda x, y, t, z: 1e-5 * z)
    final = seas.swim(ocean, days=1, release__depth="5 m").final
    assert final["depth"][0] == pytest.approx(5 * np.exp(-0.864), rel=1e-4)


def sloping_mesh(on):
    """The floor falls from 20 to 100 m, and the water keeps its share of the column."""
    lon, lat, faces = meshes.lattice(lon=(0, 0.4), lat=(0, 0.1))
    data = meshes.ugrid(lon, lat, faces, h=lambda lon, lat, t: 20 + 200 * lon)
    flow = {
        "u": lambda lon, t, down: 0.1,
        "v": lambda lon, t, down: 0,
        "w": lambda lon, t, down: -0.1 * down * 200 / DEGREE,
    }
    data = meshes.on_sigma(data, **flow)
    for name in "uvw" if on == "face" else ():
        means = data[name].isel(node=xr.DataArray(faces, dims=("face", "corner"))).mean("corner")
        data[name] = means.assign_attrs(data[name].attrs | {"mesh": "mesh", "location": "face"})
    return Ocean.from_dataset(data)


@pytest.mark.parametrize("on", ["node", "face"])
@pytest.mark.parametrize("share", [0, 0.37, 1])
def test_an_animal_keeps_its_share_down_a_mesh_s_slope(on, share):
    final = seas.swim(
        sloping_mesh(on), [[0.05, 0.05]], days=2, step=None, release__depth=f"{29.999 * share} m"
    ).final.iloc[0]
    assert final["lon"] == pytest.approx(0.05 + 0.1 * 2 * 86400 / DEGREE, abs=1e-4)
    assert final["depth"] == pytest.approx(share * (20 + 200 * final["lon"]), abs=0.02)


@pytest.mark.parametrize(
    ("case", "files", "column", "right"),
    [
        ("nemo-vvl-w", "grid_*.nc", "depth", 0.54),
        ("dflowfm-ww1-slope", "map.nc", "depth", 53.7),
        ("dflowfm-ww1-slope", "map_without_ww1.nc", "depth", 53.7),
        ("w-above-first-level", "mom5.nc", "depth", 2.11),
    ],
)
def test_files_in_the_models_own_layouts(shared, case, files, column, right):
    folder = shared(f"cases/coast/{case}")
    scenario = migration.Scenario.from_file(folder / "s.toml").changed({"ocean.files": str(folder / files)})
    assert migration.simulate(scenario).final[column][0] == pytest.approx(right, rel=0.005)

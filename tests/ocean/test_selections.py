"""A value that is read at some points is the one that reading them all gives, whichever others are chosen."""

import numpy as np
import pytest
import xarray as xr

from migrata.ocean import Ocean, Selection, open_ocean
from migrata.ocean.readers.files import Variable, from_xarray
from migrata.ocean.readers.picks import Picks
from tests.ocean import analytic, meshes

WATER = {
    "east": lambda lon, lat, seconds, depth: np.sin(lon) * np.exp(-depth / 50) + seconds / 1e6,
    "north": lambda lon, lat, seconds, depth: 0.2 * np.cos(3 * lat) + depth / 1000,
    "temperature": lambda lon, lat, seconds, depth: lon / 3 - depth / 40,
    "land": lambda lon, lat: (np.sin(lon) > 0.8) & (lat < 74),
    "km": 25,
}


def drying_roms():
    data = analytic.roms(floor=lambda lon, lat: 20 + 8 * lon, **WATER)
    data["zeta"] += np.sin(data["lon_rho"])
    data["wetdry_mask_rho"] = 0 * data["zeta"] + (np.abs(data["lon_rho"] - 20) > 3)
    return Ocean.from_dataset(data)


def drying_mesh():
    tide = {"zeta": lambda lon, lat, t: 0 * lon + np.sin(t), "h": lambda lon, lat, t: 200 * (lon - 5.1)}
    data = meshes.ugrid(*meshes.lattice(), **tide)
    fields = {"u": lambda lon, t, down: lon - 5 + down, "v": lambda lon, t, down: 0.1 * down}
    return Ocean.from_dataset(meshes.on_sigma(data, temp=lambda lon, t, down: 9 * lon - 40 - down, **fields))


SEAS = {
    "z levels": lambda: Ocean.from_dataset(analytic.regular(depths=[0, 10, 30, 80], **WATER)),
    "projected": lambda: Ocean.from_dataset(analytic.polar_stereographic(depths=[0, 10, 30, 80], **WATER)),
    "drying ROMS": drying_roms,
    "drying mesh": drying_mesh,
}
REAL = {
    "ocean/layouts/roms_nordic4km_lofoten.nc": {},
    "ocean/layouts/nemo_orca12": {},
    "real_seas/mesh/schism_new_zealand.nc": {"projection": "EPSG:2193"},
    "real_seas/mesh/fvcom_san_francisco.nc": {},
    "real_seas/mesh/dflowfm_box_idealised.nc": {"projection": "EPSG:32631"},
}


def assert_parts_match_the_whole(ocean):
    random, record = np.random.default_rng(1), ocean.records - 1
    sea = np.flatnonzero(ocean.sea)
    for name in {"east", "north", "temperature", "up"} & set(ocean.fields):
        wholes = {None: ocean.read(name, record)[None]}
        if ocean.levels(name):
            wholes |= {
                3: ocean.read_columns(name, record, 3),
                ((0, 5),): ocean.read(name, record, (0, 5))[None],
            }
        for layers, whole in wholes.items():
            for count in (1, 30, len(sea) // 2):
                at = Selection(np.sort(random.choice(sea, count, replace=False)), ocean.sea.shape)
                np.testing.assert_allclose(ocean.read_at(name, record, at, layers), at.cut(whole), 1e-5, 1e-7)


@pytest.mark.parametrize("sea", SEAS)
def test_synthetic_seas(sea):
    assert_parts_match_the_whole(SEAS[sea]())


@pytest.mark.parametrize("name", REAL)
def test_real_files(shared, name):
    assert_parts_match_the_whole(open_ocean(shared(f"data/{name}"), **REAL[name]))


@pytest.mark.parametrize("dims", [("node", "level"), ("level", "node")])
def test_points_all_over_a_large_mesh_keep_their_order(dims):
    stored = xr.DataArray(np.arange(600_000.0).reshape(-1, 3), dims=("node", "level")).transpose(*dims)
    nodes = np.random.default_rng(1).integers(200_000, size=5000)
    variable = from_xarray(xr.Dataset({"u": stored})).variables["u"]

    values = Picks(["node"], [nodes]).read(variable, {"level": slice(1, 3)}, "level")

    assert (values == 3 * nodes + np.array([[1], [2]])).all()


@pytest.mark.parametrize(("chunks", "reads"), [(None, 2), ((1, 20, 20), 2), ((1, 300, 300), 1)])
def test_far_points_are_read_apart_unless_they_share_a_compressed_chunk(tmp_path, monkeypatch, chunks, reads):
    data = analytic.regular(lon=(0, 3), lat=(0, 3), km=1.116, temperature=lambda lon, lat, t: lon + lat)
    data.to_netcdf(
        tmp_path / "sea.nc", encoding={"thetao": {"zlib": True, "chunksizes": chunks}} if chunks else {}
    )
    ocean, sizes, raw = open_ocean(tmp_path / "sea.nc"), [], Variable.raw
    monkeypatch.setattr(Variable, "raw", lambda *asked: sizes.append((found := raw(*asked)).size) or found)

    corners = ocean.read_at(
        "temperature", 1, Selection(np.array([0, 1, ocean.sea.size - 1]), ocean.sea.shape)
    )

    assert corners[0] == pytest.approx([0, 3 / 299, 6])
    assert len(sizes) == reads and (reads == 1 or sum(sizes) == 3)

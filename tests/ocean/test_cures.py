"""Each refusal of the ocean readers, with each cure that it offers followed to the right current.

`OFFERED` stands for the setting that the message spells out, which is taken from the message itself.
"""

import re
import tomllib

import numpy as np
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean, OceanSettings
from tests.ocean import analytic
from tests.ocean.meshes import lattice, on_sigma, ugrid
from tests.ocean.seas import day, sea

OFFERED = "the setting in the message"
LON, LAT, FACES = lattice(nx=7, ny=5, lon=(0, 2), lat=(60, 62))
BOX = {"lon": (0, 2), "lat": (60, 62), "km": 40, "east": 0.1}
SEA = sea()
DEEP = sea(depths=[0, 10, 50])
MESH = ugrid(LON, LAT, FACES, u=0.1, v=0.0)
SIGMA = on_sigma(ugrid(LON, LAT, FACES, h=50.0), u=lambda *_: 0.1, v=lambda *_: 0)
ROMS = analytic.roms(**BOX)
POLAR = analytic.polar_stereographic(**BOX)
POLAR_GRID = Ocean.from_dataset(POLAR).grid
PLACED = POLAR.assign(lon=(("Y", "X"), POLAR_GRID.lon), lat=(("Y", "X"), POLAR_GRID.lat))
PROJ = "+proj=stere +R=6371000 +lat_0=90 +lon_0=58 +units=km"
CORNER = (SEA.lon > 2.5) & (SEA.lat > 61.5)
DAYS = {"units": "days since 2020-01-01"}


def said(data, names, **attrs):
    """A copy in which some variables have these attributes; None removes one."""
    data = data.copy(deep=True)
    for name in names.split():
        data[name].attrs = {
            key: value for key, value in (data[name].attrs | attrs).items() if value is not None
        }
    return data


def holding(data, name, values):
    return data.assign({name: (data[name].dims, np.broadcast_to(values, data[name].shape), data[name].attrs)})


def axis(data, name, values, **attrs):
    return data.assign_coords({name: (name, values, data[name].attrs | attrs)})


def case(says, files, *cures, **settings):
    """A cure is OFFERED, settings (None removes one), other files, or a pair of files and settings."""
    return pytest.param(says, files, settings, cures, id=says[:40])


def current(folder, files, settings):
    """Eastward at 1 E, 61 N, in a run of the first day."""
    folder.mkdir()
    for number, data in enumerate(files if isinstance(files, list) else [files]):
        path = folder / f"{number}.nc"
        path.write_bytes(data) if isinstance(data, bytes) else data.to_netcdf(path)
    table = {key: value for key, value in settings.items() if value is not None}
    ocean = Ocean.open(OceanSettings.from_dict({"files": "*.nc"}, folder).changed(_placed(table, folder)))
    ocean.require("east", "north")
    for record in ocean.timeline(day(0), day(1)).records:
        ocean.read("east", record)
    return ocean.feel(1, 61, day(0.5))["east"]


def _placed(table, folder):
    return {key: str(folder / value) if key.endswith("files") else value for key, value in table.items()}


def offered(message):
    key, value = re.search(r'ocean\.([\w.]+) = ("[^"]*"|\{.*?\}|\[.*?\]|[\w:-]+)', message).groups()
    return {key: tomllib.loads(f"value = {value}")["value"]}


CLASSIC = bytes(sea(lon=range(40)).to_netcdf(format="NETCDF3_CLASSIC", engine="netcdf4"))
MEANS = said(said(SEA, "uo vo", cell_methods="time: mean"), "time", bounds="lost")
CLIMATE = sea(days=np.arange(12) + 1).rename(time="month").assign_coords(month=np.arange(12) + 1)
NOMINAL = sea(lat=(60, 61, 62, 70)).rename(lon="xh", lat="yh")
U_AND_V = ROMS[["u", "v", "lon_u", "lat_u", "lon_v", "lat_v"]].isel(s_rho=-1, drop=True)
NO_TABLE = MESH.drop_vars("mesh")
IN_METRES = said(MESH, "node_lon node_lat", standard_name=None, units=None).rename(node_lon="x", node_lat="y")
IN_METRES["mesh"].attrs["node_coordinates"] = "x y"
SPARE_NODES = ugrid(np.r_[9, LON, 8], np.r_[9, LAT, 8], FACES + 1, u=0.1, v=0.0)
WIND = said(sea(thetao=None, so=None, uo=None, vo=None, u10=1, v10=1), "u10 v10", units="m/s")
WINDS = {f"extra.wind_{way}.{key}": value for way, name in (("east", "u10"), ("north", "v10"))
         for key, value in (("files", "1.nc"), ("variable", name))}  # fmt: skip

FILES = [
    case("cannot be read as NetCDF", b"text", SEA),
    case("is cut short", CLASSIC[:-2000], CLASSIC),
    case(
        "differs in its grid",
        [sea(days=[0]), sea(days=[1, 2], lon=range(6))],
        [sea(days=[0]), sea(days=[1, 2])],
    ),
    case("different values for", [sea(days=[-1, 0], uo=0.3), SEA], OFFERED, SEA),
    case(
        "different values with no date",
        [sea(days=None), sea(days=None, uo=0.3)],
        sea(days=None),
        time="steady",
    ),
    case("is empty along", [SEA, SEA.isel(time=slice(0))], SEA),
    case(
        "no time in common",
        [SEA.drop_vars("vo"), sea(days=[5, 6])[["vo"]]],
        [SEA.drop_vars("vo"), SEA[["vo"]]],
    ),
    case(
        "before .* begins",
        [SEA.drop_vars("so"), sea(days=[5, 6])[["so"]]],
        [SEA.drop_vars("so"), SEA[["so"]]],
    ),
]
VARIABLES = [
    case("has no variable 'ou'", SEA, {"variables.east": "uo"}, variables={"east": "ou"}),
    case("east could be any of", SEA.assign(u2=SEA.uo), OFFERED),
    case(
        "does not hold numbers",
        SEA.assign(u2=SEA.uo.astype(str)),
        {"variables.east": "uo"},
        variables={"east": "u2"},
    ),
    case(
        "is described as", said(SEA, "uo vo", standard_name=None, long_name="current and wind drift"), OFFERED
    ),
    case(
        "no variable known as",
        said(SEA[["uo", "vo"]], "uo vo", standard_name=None).rename(uo="a", vo="b"),
        {"variables": {"east": "a", "north": "b"}},
    ),
    case(
        "no north component",
        said(SEA, "vo", standard_name=None).rename(vo="b"),
        {"variables.north": "b"},
        SEA,
    ),
    case("has no unit", said(SEA, "uo", units=None), OFFERED),
    case("'furlongs', which is not", said(SEA, "so", units="furlongs"), OFFERED),
    case("reads as 500 C", sea(thetao=500), sea(thetao=5), {"variables.temperature": False}),
    case("reads as 278 C", sea(thetao=278), {"units.temperature": "K"}),
    case(
        "reads as -999",
        SEA.where(~CORNER, -999),
        said(SEA.where(~CORNER, -999), "uo vo so thetao", _FillValue=-999),
    ),
    case(
        "could be depth or height",
        SEA.assign(z=(100 - 200 * CORNER).assign_attrs(units="m")),
        OFFERED,
        variables={"floor": "z"},
    ),
    case("covers none of the sea", [SEA, axis(WIND, "lon", WIND.lon.values + 90)], [SEA, WIND], **WINDS),
    case(
        "needs both wind_east and wind_north",
        [SEA, WIND],
        WINDS,
        **{key: value for key, value in WINDS.items() if "east" in key},
    ),
    case(
        "extra.ice.units.time",
        [SEA, said(WIND.rename(u10="ice", v10="snow"), "time", units="days")],
        {"extra.ice.units.time": DAYS["units"]},
        **{"extra.ice.files": "1.nc", "extra.ice.variable": "ice"},
    ),
    case(
        "could point east and north",
        said(POLAR, "u v", standard_name=None, long_name="eastward"),
        {"vectors": "grid"},
    ),
]
TIMES = [
    case(
        "could be dated by any",
        SEA.rename(time="t").drop_vars("t").assign(a=("t", [0, 1, 2], DAYS), b=("t", [5, 6, 7], DAYS)),
        {"axes.time": "a"},
    ),
    case("has no 'tim'", SEA, {"axes.time": "time"}, axes={"time": "tim"}),
    case("count the months", CLIMATE.assign_coords(month=np.arange(12)), CLIMATE, time="cyclic"),
    case(
        "holds text or objects",
        SEA.assign_coords(time=["2020-01-01", "2020-01-02", "2020-01-03"]),
        xr.decode_cf(SEA),
    ),
    case("has a missing value", axis(SEA, "time", [0, 1, np.nan]), SEA.isel(time=[0, 1])),
    case("the calendar 'lunar'", said(SEA, "time", calendar="lunar"), OFFERED),
    case(
        "cannot be read as dates",
        said(SEA, "time", units="moons since 2020-01-01"),
        {"units.time": DAYS["units"]},
    ),
    case("names no origin", said(SEA, "time", units="days"), {"units.time": DAYS["units"]}),
    case("reaches the year", said(SEA, "time", units="days since 9999-06-01"), {"units.time": DAYS["units"]}),
    case("starts or ends its period", MEANS, OFFERED, {"stamps": "end"}),
    case("covers 2020-01-06", sea(days=[5, 6]), OFFERED, [sea(days=[5, 6]), sea(days=range(5))]),
    case("has a gap in time", sea(days=[-2, -1, 3, 4]), OFFERED, sea(days=range(-2, 5))),
    case("has a single record", sea(days=[0]), OFFERED),
    case("has no time axis", sea(days=None), OFFERED),
    case("is a climatology", CLIMATE, OFFERED),
    case("a steady field needs one", SEA, OFFERED, time="steady"),
]
GRIDS = [
    case(
        "could take its lon from",
        SEA.rename(lon="i")
        .drop_vars("i")
        .assign(lon_a=("i", SEA.lon.values), lon_b=("i", SEA.lon.values + 90)),
        {"axes.lon": "lon_a"},
    ),
    case("has no 'lng'", SEA, {"axes.lon": "lon"}, axes={"lon": "lng"}),
    case(
        "no usable longitude",
        POLAR.drop_vars("projection"),
        {"projection": PROJ},
        PLACED.drop_vars("projection"),
    ),
    case(
        "no usable longitude and latitude",
        said(SEA, "lon lat", units=None).rename(lon="a", lat="b"),
        {"axes": {"lon": "a", "lat": "b"}},
    ),
    case(
        "no usable longitude and",
        ROMS[["u", "v"]].isel(s_rho=-1, drop=True),
        [ROMS[["u", "v"]].isel(s_rho=-1, drop=True), ROMS[["lon_rho", "lat_rho"]]],
    ),
    case(
        "are not all degrees",
        axis(SEA, "lon", SEA.lon.values * 1e3).assign(a=("lon", SEA.lon.values)),
        {"axes.lon": "a"},
    ),
    case(
        "km from the file's own",
        said(PLACED, "projection", straight_vertical_longitude_from_pole=0.0),
        {"projection": PROJ},
        {"projection": False},
    ),
    case(
        "projection is not understood",
        said(PLACED, "projection", proj4="+proj=no"),
        {"projection": PROJ},
        {"projection": False},
    ),
    case("repeated coordinate", sea(lat=(60, 61, 61, 62)), sea(lat=(60, 61, 62))),
    case(
        "nominal axes",
        NOMINAL,
        {"axes": {"lon": "xh", "lat": "yh"}},
        [
            NOMINAL,
            xr.Dataset(dict(zip(("geolat", "geolon"), xr.broadcast(NOMINAL.yh, NOMINAL.xh), strict=True))),
        ],
    ),
    case("centres are not in the files", U_AND_V, [U_AND_V, ROMS[["lon_rho", "lat_rho"]]]),
    case(
        "has no land mask 'lsn'",
        SEA.assign(lsm=1 * CORNER),
        {"mask.variable": "lsm"},
        mask={"variable": "lsn", "land": 1},
    ),
    case("does not say which is land", SEA.assign(mask=1 - CORNER), OFFERED),
    case(
        "is not on the grid of the fields",
        [SEA, sea(lon=(7.3, 9.9))[[]].assign(m=(("lat", "lon"), np.ones((4, 2))))],
        SEA.assign(m=1 - CORNER),
        mask={"variable": "m", "land": 0},
    ),
    case("has no sea node", SEA.assign(m=0 * CORNER), {"mask.land": 1}, mask={"variable": "m", "land": 0}),
    case(
        "could be land or water",
        sea(uo=None, vo=None, so=None, thetao=10 * ~CORNER.T.values),
        (SEA, {"zeros": "land"}),
    ),
    case("is on no mesh, so ocean.open_rim", SEA, {"open_rim": None}, open_rim=True),
]
LEVELS = [
    case("has no 'z'", DEEP, {"axes.depth": "depth"}, axes={"depth": "z"}),
    case(
        "not known as time or depth",
        said(DEEP, "depth", positive=None).rename(depth="k"),
        {"axes.depth": "k"},
        DEEP.isel(depth=0, drop=True),
    ),
    case("does not run steadily", sea(depths=[0, 50, 10]), DEEP),
    case("counts upward", said(DEEP, "depth", positive="up"), OFFERED),
    case("'depth' has no unit", said(DEEP, "depth", units=None), OFFERED),
    case("has one level, at the surface", SEA, {"depth": None}, DEEP, depth="40 m"),
    case("do not reach 500 m", DEEP, {"depth": "0-70 m"}, sea(depths=[0, 10, 900]), depth="500 m"),
    case(
        "whose depths need 'hc'",
        ROMS.drop_vars("hc"),
        {"depth": None},
        [ROMS.drop_vars("hc"), ROMS[["hc"]]],
        depth="20 m",
    ),
    case("only some of the model's", ROMS.isel(s_rho=slice(5, None)), {"depth": None}, ROMS, depth="150 m"),
    case(
        "could be heights or depths",
        said(sea(depths=[-30, -10, -1, 1]), "depth", positive=None, axis="Z").rename(depth="z"),
        OFFERED,
    ),
    case("which is not read here", said(DEEP, "depth", standard_name="ocean_double_sigma_coordinate"), DEEP),
    case("which reach only", SIGMA.isel(sigma=slice(3)), {"depth": "10 m"}, SIGMA, depth="40 m"),
    case("no values at 50 m", DEEP.where((DEEP.depth < 50) | (DEEP.time > 0)), OFFERED, DEEP, depth="30 m"),
    case("'s_rho' must run between", ROMS.drop_vars(["s_rho", "Cs_r"]), ROMS),
    case("'sigma' must run between", axis(SIGMA, "sigma", SIGMA.sigma.values * 7), SIGMA),
]
MESHES = [
    case("may be on a mesh", NO_TABLE, OFFERED),
    case(
        "scattered points",
        NO_TABLE.drop_vars("face_nodes"),
        [NO_TABLE.drop_vars("face_nodes"), MESH.drop_vars(["u", "v"])],
    ),
    case("has no 'face_node'", NO_TABLE, {"faces": "face_nodes"}, faces="face_node"),
    case(
        "files lack its face_nodes",
        MESH.drop_vars("face_nodes"),
        [MESH.drop_vars("face_nodes"), MESH[["face_nodes"]]],
    ),
    case(
        "files lack its node_lon", MESH.rename(node_lon="a", node_lat="b"), {"axes": {"lon": "a", "lat": "b"}}
    ),
    case("is not a table of faces", MESH, {"faces": "face_nodes"}, faces="node_lon"),
    case("missing at a corner", holding(MESH, "node_lon", np.r_[np.nan, LON[1:]]), MESH),
    case("from 0 or from 1", said(SPARE_NODES, "face_nodes", start_index=None), OFFERED),
    case("do not fit 35 nodes", said(MESH, "face_nodes", start_index=1), OFFERED),
    case("states no projection", IN_METRES, OFFERED),
    case("faces has an area", holding(MESH, "node_lon", 1.0).pipe(holding, "node_lat", 61.0), MESH),
    case("overlap", said(SPARE_NODES, "face_nodes", start_index=1), {"start_index": 0}),
    case(
        "holds no side of the mesh's rim",
        MESH,
        {"open_rim": [[-1, 59], [0.1, 59], [0.1, 63]]},
        open_rim=[[9, 9], [8, 9], [8, 8]],
    ),
    case(
        "lies on neither the nodes nor",
        [MESH, SEA[["thetao"]]],
        {"extra.temperature.files": "1.nc", "extra.temperature.variable": "thetao"},
        MESH,
    ),
    case("lie on different points", MESH.assign(v=ugrid(LON, LAT, FACES, on="face", v=0.0).v), MESH),
    case(
        "no node with data for all",
        ugrid(LON, LAT, FACES, u=0.1, v=0.0, temp=np.nan),
        {"variables.temperature": False},
    ),
    case("is on a mesh, so ocean.mask", MESH, {"mask": None}, mask={"variable": "u", "land": 0}),
]


@pytest.mark.parametrize(
    ("says", "files", "settings", "cures"), [*FILES, *VARIABLES, *TIMES, *GRIDS, *LEVELS, *MESHES]
)
def test_every_cure_works(tmp_path, says, files, settings, cures):
    with pytest.raises(InputError, match=says) as refusal:
        current(tmp_path / "refused", files, settings)
    for number, cure in enumerate(cures):
        cure = offered(str(refusal.value)) if cure is OFFERED else cure
        mended, changes = (
            cure if isinstance(cure, tuple) else (files, cure) if isinstance(cure, dict) else (cure, {})
        )
        assert current(tmp_path / str(number), mended, settings | changes) == pytest.approx(0.1, abs=2e-3)

"""Synthetic files, laid out as the sources of NEMO, MOM and MITgcm write theirs, and as MARS's real ones."""

import gsw
import numpy as np
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean, open_ocean
from tests.ocean.analytic import START
from tests.ocean.seas import day, write

EAST, NORTH, SPEED = {"units": "degrees_east"}, {"units": "degrees_north"}, {"units": "m/s"}
DOWN = {"units": "m", "positive": "down"}
X, Y = np.arange(6.0), np.arange(50, 55.0)
LON, LAT = np.meshgrid(X, Y)
EDGES = np.array([0.0, 10, 30, 70])
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2


def column(values):
    return np.reshape(values, (-1, 1, 1)) + 0 * LON


def nemo(folder, thickness, count="bottom_level", **attrs):
    positions = {"nav_lon": (("y", "x"), LON), "nav_lat": (("y", "x"), LAT)}
    labels = {"standard_name": "sea_water_potential_temperature", "online_operation": "average"}
    fields = {
        "thetao": (("deptht", "y", "x"), column([9, 8, 2]), {"units": "degC"} | labels),
        "wo": (("grid_W_3D_inner", "y", "x"), column([0, 1e-4, 0]), SPEED),
        "deptht": ("deptht", CENTRES, DOWN | {"bounds": "deptht_bounds"}),
        "deptht_bounds": (("deptht", "axis_nbounds"), np.c_[EDGES[:-1], EDGES[1:]]),
        "grid_W_3D_inner": ("grid_W_3D_inner", EDGES[:-1], DOWN),
    }
    mesh = {"e3t_0": (("t", "z", "y", "x"), thickness[None]), count: (("t", "y", "x"), column(3))}
    write(xr.Dataset(fields | positions), folder / "grid_T.nc")
    write(xr.Dataset(mesh | positions, attrs=attrs), folder / "domain_cfg.nc")
    return folder


@pytest.mark.parametrize("count", ["bottom_level", "mbathy"])
def test_nemos_partial_cells_end_at_the_floor(tmp_path, count):
    thickness = column(np.diff(EDGES))
    thickness[2] = 5 * (1 + LON)
    ocean = open_ocean(nemo(tmp_path, thickness, count))
    felt = ocean.feel(1, 52, depth="10-70 m")
    assert (felt["floor"], felt["temperature"]) == pytest.approx((40, (20 * 8 + 10 * 2) / 30))
    assert ocean.up_is_across_levels
    assert any("ocean.teos10" in note for note in ocean.notes)
    assert not any("teos10" in note for note in open_ocean(tmp_path, teos10=False).notes)


@pytest.mark.parametrize(("stretch", "attrs"), [(0.2, {}), (0, {"VertCoord": "sco"})])
def test_nemos_levels_over_terrain_without_the_switch_of_version_4(tmp_path, stretch, attrs):
    thickness = column(np.diff(EDGES)) * (1 + stretch * LON)
    thickness[0] = 10  # as the stretching of Siddorn and Furner (2013) keeps it
    assert open_ocean(nemo(tmp_path, thickness, **attrs)).feel(1, 52)["temperature"] == 9
    with pytest.raises(InputError, match="only nominal"):
        open_ocean(tmp_path, depth="20 m")


@pytest.mark.parametrize("floor", [None, 10.0, 500.0])
@pytest.mark.parametrize("follows_terrain", [False, True])
def test_nemos_levels_over_terrain_without_a_mesh_file(follows_terrain, floor):
    lon, lat = np.meshgrid(np.linspace(0, 1, 8), np.linspace(50, 55, 60))
    levels = np.array([3, 3, 3, 3, 3, 3 if follows_terrain else 1, 0, 0])
    wet = np.arange(4)[:, None, None] < levels + 0 * lon
    data = {"votemper": (("deptht", "y", "x"), 8.0 * wet, {"units": "degC"})}
    if floor:
        data["bathy_meter"] = (
            ("y", "x"),
            np.array([500] * 5 + [floor if follows_terrain else 10, 0, 0]) + 0 * lon,
        )
    axes = {
        "nav_lon": (("y", "x"), lon),
        "nav_lat": (("y", "x"), lat),
        "deptht": ("deptht", [5, 100, 400, 800], DOWN),
    }
    dataset = xr.Dataset(data, axes)
    assert Ocean.from_dataset(dataset).feel(0.2, 52)["temperature"] == 8
    if follows_terrain and floor != 500:
        with pytest.raises(InputError, match="only nominal"):
            Ocean.from_dataset(dataset, depth="50 m")
    else:
        assert Ocean.from_dataset(dataset, depth="50 m").feel(0.2, 52)["temperature"] == 8


def mom6(long_name="Layer pseudo-depth, -z*", **fields):
    axes = {
        "xh": ("xh", X, EAST),
        "yh": ("yh", Y, NORTH),
        "zl": ("zl", CENTRES, DOWN | {"long_name": long_name}),
    }
    data = {
        name: (("zl", "yh", "xh"), column(values), {"units": unit}) for name, (values, unit) in fields.items()
    }
    return xr.Dataset(data, axes)


def test_mom6s_hybrid_layers_are_no_depths():
    temp = [9, 8, 2], "degC"
    assert Ocean.from_dataset(mom6(temp=temp), depth="20 m").feel(1, 52)["temperature"] == 8
    assert Ocean.from_dataset(mom6("Layer z-rho", temp=temp)).feel(1, 52)["temperature"] == 9
    with pytest.raises(InputError, match="only nominal"):
        Ocean.from_dataset(mom6("Layer z-rho", temp=temp), depth="20 m")


def test_mom6_with_teos10():
    absolute = np.full(3, gsw.SR_from_SP(7))
    data = mom6(contemp=(gsw.CT_from_pt(absolute, 20), "Celsius"), abssalt=(absolute, "g kg-1"))
    felt = Ocean.from_dataset(data).feel(1, 52)
    assert (felt["temperature"], felt["salinity"]) == pytest.approx((20, 7))


@pytest.mark.parametrize(("x_faces", "y_faces", "first"), [("Iq", "Jq", 0), ("iq", "jq", -1)])
def test_mom6_with_numbered_axes(x_faces, y_faces, first):
    faces = np.arange(first, 6) + 0.5
    data = {
        "geolon": (("jh", "ih"), LON, EAST),
        "geolat": (("jh", "ih"), LAT, NORTH),
        "ssu": (("jh", x_faces), np.tile(0.1 * faces, (5, 1)), SPEED),
        "ssv": ((y_faces, "ih"), np.full((5 - first, 6), 0.1), SPEED),
    }
    assert Ocean.from_dataset(xr.Dataset(data)).feel(2, 52)["east"] == pytest.approx(0.2)


def test_mom5s_corners_and_the_feet_of_its_cells():
    axes = {
        "xt_ocean": ("xt_ocean", X, EAST),
        "yt_ocean": ("yt_ocean", Y, NORTH),
        "xu_ocean": ("xu_ocean", X + 0.5, EAST),
        "yu_ocean": ("yu_ocean", Y + 0.5, NORTH),
        "st_ocean": ("st_ocean", CENTRES, DOWN | {"edges": "st_edges_ocean"}),
        "st_edges_ocean": ("st_edges_ocean", EDGES, DOWN),
        "sw_ocean": ("sw_ocean", EDGES[1:], DOWN | {"edges": "sw_edges_ocean"}),
        "sw_edges_ocean": ("sw_edges_ocean", np.r_[CENTRES, 90], DOWN),
    }
    centres, corners = ("st_ocean", "yt_ocean", "xt_ocean"), ("st_ocean", "yu_ocean", "xu_ocean")
    mixing = {"units": "m^2/s", "standard_name": "ocean_vertical_heat_diffusivity"}
    data = {
        "temp": (centres, column([280, 279, 278]), {"units": "degrees K"}),
        "u": (corners, column([0.1] * 3) * (LON + 0.5), {"units": "m/sec"}),
        "v": (corners, column([0.1] * 3) * (LAT - 49.5), {"units": "m/sec"}),
        "wt": (("sw_ocean", *centres[1:]), column([1e-4, 2e-4, 0]), {"units": "m/sec"}),
        "diff_cbt_t": (centres, column([0.1, 0.01, 0]), mixing),
    }
    ocean = Ocean.from_dataset(xr.Dataset(data, axes))
    felt = ocean.feel(2, 53, depth=30)
    assert [felt[name] for name in ("east", "north", "up", "diffusivity")] == pytest.approx(
        [0.2, 0.3, 2e-4, 0.01]
    )
    assert ocean.up_is_across_levels


def mitgcm(folder, title="Potential Temperature"):
    """Its diagnostics through pkg/mnc, which have no depths of their own, and its grid file."""
    axes = {"X": ("X", X, EAST), "Y": ("Y", Y, NORTH)}
    up = {"units": "meters", "positive": "up"}
    grid = {"Z": ("Z", -CENTRES, up), "Zp1": ("Zp1", -EDGES, up), "Zl": ("Zl", -EDGES[:-1], up)}
    grid["Depth"] = ("Y", "X"), 65 + 0 * LON

    def records(dim, values, **attrs):
        return ("T", dim, "Y", "X"), np.stack([column(values)] * 2), attrs

    diagnostics = {
        "T": ("T", [4 * 86400.0, 8 * 86400], {"units": "seconds since 2020-01-01 00:00:00"}),
        "iter": ("T", [96, 192]),
        "THETA": records("Zmd000003", [9, 8, 2], units="degC", description=title),
        "SALT": records("Zmd000003", [7, 7, 7], units="g/kg", description="Salinity"),
        "WVEL": records("Zld000003", [0, 1e-4, 3e-4], units="m/s"),
    }
    write(xr.Dataset(axes | grid, attrs={"MITgcm_version": "checkpoint69"}), folder / "grid.nc")
    write(xr.Dataset(axes | diagnostics, attrs={"MITgcm_URL": "mitgcm.org"}), folder / "diags.nc")
    return folder


def test_mitgcms_diagnostics_take_their_levels_from_the_grid_file(tmp_path):
    ocean = open_ocean(mitgcm(tmp_path), stamps="end")
    felt = ocean.feel(1, 52, day(3), depth=10)
    assert (felt["up"], felt["floor"]) == pytest.approx((1e-4, 65))
    assert ocean.feel(1, 52, day(3), depth="0-30 m")["temperature"] == pytest.approx((10 * 9 + 20 * 8) / 30)


def test_mitgcms_means_cannot_be_told_from_its_snapshots(tmp_path):
    with pytest.raises(InputError, match=r'ocean\.stamps = "end".*"middle"'):
        open_ocean(mitgcm(tmp_path))
    assert open_ocean(tmp_path, stamps="end").times == [day(2), day(6)]
    assert open_ocean(tmp_path, stamps="middle").times == [day(4), day(8)]


def test_mitgcm_with_teos10(tmp_path):
    ocean = open_ocean(mitgcm(tmp_path, "Conservative Temperature"), stamps="end")
    expected = gsw.pt_from_CT(gsw.SR_from_SP(7), 9)
    assert ocean.feel(1, 52, day(3))["temperature"] == pytest.approx(expected)


@pytest.mark.parametrize("is_regridded", [False, True])
def test_older_mars_files_give_their_faces_the_nodes_coordinates(is_regridded):
    shift = 0 if is_regridded else 0.5
    data = {
        "xe": (0 * LON, LON > 4, "m"),
        "h0": (30 + 0 * LON, LON > 4, "m"),
        "u": (0.1 * (LON + shift), LON + shift > 4, "m.s-1"),
        "v": (0.1 * (LAT - 50 + shift), LON > 4, "m.s-1"),
    }
    data = {
        name: (("lat", "lon"), np.where(land, np.nan, values), {"units": unit})
        for name, (values, land, unit) in data.items()
    }
    ocean = Ocean.from_dataset(xr.Dataset(data, {"lon": ("lon", X, EAST), "lat": ("lat", Y, NORTH)}))
    felt = ocean.feel(2, 53, START)
    assert (felt["east"], felt["north"], felt["floor"]) == pytest.approx((0.2, 0.3, 30), abs=1e-3)
    assert ocean.sea[:, :5].all() and bool(ocean.c_grid) != is_regridded


def test_a_face_that_mars_leaves_out_between_two_wet_cells_is_closed():
    u = np.full((3, *LON.shape), 0.1)
    u[1, 2, 2] = u[2] = np.nan
    data = {"xe": (np.zeros_like(u), "m"), "u": (u, "m.s-1"), "v": (np.full_like(u, 0.1), "m.s-1")}
    data = {name: (("time", "lat", "lon"), values, {"units": unit}) for name, (values, unit) in data.items()}
    axes = {"lon": ("lon", X, EAST), "lat": ("lat", Y, NORTH)}
    axes["time"] = "time", [0, 1, 2], {"units": "days since 2020-01-01"}
    ocean = Ocean.from_dataset(
        xr.Dataset(data | {"h0": (("lat", "lon"), 30 + 0 * LON, {"units": "m"})}, axes)
    )
    assert [ocean.feel(2, 52, day(number))["east"] for number in range(3)] == pytest.approx([0.1, 0.05, None])


def test_a_thinned_grid_whose_coordinates_are_packed():
    """As in PREVIMER's MENOR, where rounding moves the faces' rows and columns by a sixteenth of a cell."""
    noise = 0.06 * (-1) ** X
    data = {"TEMP": (("nj", "ni"), LON, {"units": "degC"})}
    for end, east, north in (("", 0, 0), ("_u", 1 / 6, 0), ("_v", noise, 1 / 6)):
        dims = (f"nj{end}", f"ni{end}")
        data |= {f"longitude{end}": (dims, LON + east, EAST), f"latitude{end}": (dims, LAT + north, NORTH)}
        data |= {f"{end[1].upper()}Z": (dims, 0.1 * (LON + np.mean(east)), SPEED)} if end else {}
    felt = Ocean.from_dataset(xr.Dataset(data)).feel(2, 53)
    assert (felt["temperature"], felt["east"], felt["north"]) == pytest.approx((2, 0.2, 0.2), abs=1e-3)

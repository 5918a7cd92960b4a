"""Meshes as each model writes them. The synthetic files hold fields that are linear, so read exactly."""

import json

import numpy as np
import pyproj
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean, Selection, open_ocean
from migrata.ocean.domains.mesh import COAST, OPEN
from tests.ocean.analytic import regular
from tests.ocean.meshes import hours, lattice, ugrid

LON, LAT, FACES = lattice(land=lambda lon, lat: (abs(lon - 5.2) < 0.04) & (abs(lat - 60.05) < 0.02))
NODES = len(LON)
UTM = pyproj.Proj("EPSG:32633")
X, Y = UTM(LON, LAT)
NOON = "2020-01-01T12:00"


def warmth(lon, lat, hours=0):
    return 5 + 10 * (lon - 5) + 20 * (lat - 60) + hours / 24


def plain(**changes):
    return ugrid(LON, LAT, FACES, **{"u": 0.3, "v": 0.0, "temp": warmth} | changes)


def open_sides(ocean):
    """Longitudes and latitudes of the open sides' middles."""
    mesh = ocean.domain
    start, end = mesh.sides(mesh.neighbours == OPEN)
    return (mesh.lon[start] + mesh.lon[end]) / 2, (mesh.lat[start] + mesh.lat[end]) / 2


def written(tmp_path, **datasets):
    for name, dataset in datasets.items():
        dataset.to_netcdf(tmp_path / f"{name}.nc")
    return tmp_path


FVCOM, SCHISM = ("fvcom_san_francisco", -122.465, 37.858, 5), ("schism_new_zealand", 1595000, 5490000, 5)
ADCIRC, DFLOW = ("adcirc_guanabara", -43.15, -22.9, None), ("dflowfm_box_idealised", 610.48, 1655.58, None)


@pytest.mark.parametrize(
    "place, time, east, north, other",
    [
        (FVCOM, "2024-05-23T00:00", -0.324, -0.216, {"temperature": 12.670, "surface": 0.054}),
        (FVCOM, "2024-05-23T06:00", 0.075, 0.082, {"temperature": 11.573, "surface": 1.021}),
        (SCHISM, "2017-01-01T06:30", 0.014, 0.157, {"temperature": 15.953, "surface": -1.717, "up": 8.1e-5}),
        (SCHISM, "2017-01-01T12:30", -0.176, 0.054, {"temperature": 15.474, "surface": 1.482, "up": -9e-5}),
        (ADCIRC, "2019-09-10T00:00", -0.056, 0.236, {"surface": 0.728, "floor": 35.753}),
        (ADCIRC, "2019-09-10T00:30", -0.064, 0.275, {"surface": 0.800}),
        (DFLOW, "2001-05-05T00:02", 1.776, 0.015, {"water": 5.087}),
    ],
)
def test_real_meshes_give_their_reference_values(shared, cli, place, time, east, north, other):
    name, lon, lat, depth = place
    if code := {SCHISM: 2193, DFLOW: 28992}.get(place):
        lon, lat = pyproj.Proj(code)(lon, lat, inverse=True)
    options = ["--depth", depth] * bool(depth) + ["--set", "projection=EPSG:2193"] * (place == SCHISM)
    options += ["--set", "extra.water=mesh2d_waterdepth"] * (place == DFLOW)
    path = shared(f"data/real_seas/mesh/{name}.nc")
    done = cli("ocean", "sample", path, "--lon", lon, "--lat", lat, "--time", time, "--json", *options)
    felt = json.loads(done.out)
    for field, value in {"east": east, "north": north, **other}.items():
        assert felt[field] == pytest.approx(value, abs=1e-6 if field == "up" else 7e-4)


def test_the_cut_in_a_real_mesh_is_open_and_its_shore_is_not(shared, cli):
    path = shared("data/real_seas/mesh/fvcom_san_francisco.nc")
    ocean = open_ocean(path)
    lon, lat = open_sides(ocean)
    assert len(lon) == 42 and ((lon > -122.46) | (lat < 37.856) | (lat > 37.901)).all()
    assert [time.minute + time.second for time in ocean.times] == [0] * 10
    assert "in 2 pieces" in cli("ocean", "info", path).out


def test_the_real_tide_dries_the_faces_that_the_file_flags(shared):
    path = shared("data/real_seas/mesh/schism_new_zealand.nc")
    with pytest.raises(InputError, match=r"states no projection.*ocean.projection"):
        open_ocean(path)
    ocean = open_ocean(path, projection="EPSG:2193")
    dry = [ocean.on_faces.dry(record).sum() for record in range(24)]
    assert (min(dry), max(dry)) == (191, 381)
    flat = (ocean.on_faces.dry(6) & ~ocean.on_faces.dry(0)).argmax()
    place = ocean.on_faces.domain.lon[flat], ocean.on_faces.domain.lat[flat]
    assert ocean.feel(*place, ocean.times[0])["temperature"] > 10
    with pytest.raises(InputError, match="dry at that time"):
        ocean.feel(*place, ocean.times[6])
    assert ocean.levels("east") is ocean.levels("diffusivity")
    assert np.isfinite(ocean.read_columns("temperature", 6)).all()


def test_plain_ugrid_is_linear_within_triangles_and_has_land_beyond_its_coast():
    ocean = Ocean.from_dataset(plain())
    assert ocean.feel(5.31, 60.021, NOON)["temperature"] == pytest.approx(warmth(5.31, 60.021, 12), abs=1e-3)
    with pytest.raises(InputError, match="on land"):
        ocean.feel(5.2, 60.05, NOON)
    with pytest.raises(InputError, match="outside the mesh"):
        ocean.feel(5.45, 60.05, NOON)


def test_a_face_has_one_value_and_the_nodes_their_faces_mean():
    ocean = Ocean.from_dataset(plain(on="face"))
    lon, lat = LON[FACES[7]], LAT[FACES[7]]
    felt = ocean.feel(lon @ [0.8, 0.1, 0.1], lat @ [0.8, 0.1, 0.1], "2020-01-01")
    assert felt["temperature"] == pytest.approx(warmth(lon.mean(), lat.mean()))
    assert ocean.read("temperature", 0) == pytest.approx(warmth(LON, LAT), abs=0.25)


def test_a_lattice_has_the_meshs_fields_coast_and_open_edge():
    ocean = Ocean.from_dataset(plain()).gridded(200)
    assert ocean.gridded() is ocean and ocean.grid.spacing == pytest.approx(200, rel=1e-3)
    assert ocean.feel(5.31, 60.021, NOON)["temperature"] == pytest.approx(warmth(5.31, 60.021, 12), abs=1e-3)
    at_sea, on_land = ocean.sea_and_land([5.2, 5.1, 5.403], [60.05, 60.102, 60.05])
    assert not at_sea.any() and on_land.tolist() == [True, True, False]


@pytest.mark.parametrize("first, stated", [(0, None), (1, None), (1, 1), (1, "1")])
@pytest.mark.parametrize("transposed", [False, True])
def test_nodes_count_from_0_or_1(first, stated, transposed):
    dataset = plain()
    table = (
        (dataset["face_nodes"] + first).drop_attrs().assign_attrs({"start_index": stated} if stated else {})
    )
    dataset["face_nodes"] = table.T if transposed else table
    assert (
        Ocean.from_dataset(dataset).domain.triangles == Ocean.from_dataset(plain()).domain.triangles
    ).all()


def test_a_wrong_or_unclear_first_number_names_its_cure():
    dataset = plain()
    dataset["face_nodes"].attrs["start_index"] = 1
    with pytest.raises(InputError, match=r"ocean.start_index = 0"):
        Ocean.from_dataset(dataset)
    assert Ocean.from_dataset(dataset, start_index=0).sea.all()
    unclear = ugrid(np.r_[4, LON, 6], np.r_[60, LAT, 60], FACES + 1, u=0.3, v=0.0).drop_attrs(deep=False)
    del unclear["face_nodes"].attrs["start_index"]
    with pytest.raises(InputError, match="from 0 or from 1"):
        Ocean.from_dataset(unclear)


def test_an_impossible_value_is_refused():
    with pytest.raises(InputError, match="which no sea has"):
        Ocean.from_dataset(plain(u=-999.0))


def test_the_settings_open_and_close_the_rim():
    west = [[4.9, 59.9], [5.001, 59.9], [5.001, 60.2], [4.9, 60.2]]
    assert set(open_sides(Ocean.from_dataset(plain()))[0].round(3)) == {5.0, 5.4}
    assert set(open_sides(Ocean.from_dataset(plain(), closed_rim=west))[0].round(3)) == {5.4}
    assert set(open_sides(Ocean.from_dataset(plain(u=0.0), open_rim=[west]))[0].round(3)) == {5.0}
    assert not len(open_sides(Ocean.from_dataset(plain(), open_rim=False))[0])
    assert len(open_sides(Ocean.from_dataset(plain(), open_rim=True))[0]) == 60
    with pytest.raises(InputError, match="holds no side"):
        Ocean.from_dataset(plain(), open_rim=np.flip(west, axis=1).tolist())


def test_fixed_depths_on_a_mesh():
    dataset = plain()
    depth = xr.DataArray([0.0, 10, 20], dims="depth", attrs={"units": "m", "positive": "down"})
    dataset["temp"] = (dataset["temp"] - depth / 10).assign_attrs(dataset["temp"].attrs)
    dataset = dataset.drop_vars(["u", "v"]).assign_coords(depth=depth)
    felt = Ocean.from_dataset(dataset).feel(5.1, 60.05, "2020-01-01", depth=15)
    assert felt["temperature"] == pytest.approx(warmth(5.1, 60.05) - 1.5, abs=1e-3)
    with pytest.raises(InputError, match="has one level"):
        Ocean.from_dataset(plain(), depth="100 m")


def turn(lon, lat):
    """Radians anticlockwise from east to the projection's x."""
    return -np.radians(UTM.get_factors(lon, lat).meridian_convergence)


def schism_files():
    """Split files. Levels crowd toward the surface, and the western half has one fewer."""
    node, both = "nSCHISM_hgrid_node", ("time", "nSCHISM_hgrid_node", "nSCHISM_vgrid_layers")
    time = {"time": ("time", [0.0, 86400], {"base_date": " 2020  1  1       0.00       0.00"})}
    shares = np.where(LON[:, None] < 5.2, [np.nan, 1, 0.4, 0], [1, 0.5, 0.2, 0])
    surface = np.array([[-1.0], [1.0]]) + 0 * LON
    depths = shares * (20 + surface[..., None])
    table = np.c_[FACES + 1, np.full(len(FACES), -1)]
    flags = np.outer([1, 0], LON[FACES].mean(axis=1) < 5.04)
    out2d = {
        "SCHISM_hgrid_node_x": (node, X),
        "SCHISM_hgrid_node_y": (node, Y),
        "SCHISM_hgrid_face_nodes": (("nSCHISM_hgrid_face", "four"), table),
        "depth": (node, np.full(NODES, 20.0)),
        "elevation": (both[:2], surface),
        "dryFlagElement": (("time", "nSCHISM_hgrid_face"), flags.astype("f4")),
        "depthAverageVelX": (both[:2], 0 * surface),
        "depthAverageVelY": (both[:2], 0 * surface),
    }
    deep = {
        "zCoordinates": surface[..., None] - depths,
        "horizontalVelX": 0.5 - depths / 100,
        "horizontalVelY": 0 * depths,
        "temperature": 15 - depths / 2,
    }
    return {"out2d_1": xr.Dataset(out2d, time)} | {
        f"{name}_1": xr.Dataset({name: (both, values)}, time) for name, values in deep.items()
    }


def test_schism_in_split_files_with_currents_along_the_projection(tmp_path):
    ocean = open_ocean(written(tmp_path, **schism_files()), projection="EPSG:32633")
    for lon in (5.1, 5.3):
        felt = ocean.feel(lon, 60.05, NOON, depth=6)
        assert felt["temperature"] == pytest.approx(12, abs=1e-3)
        current = 0.44 * np.exp(1j * turn(lon, 60.05))
        assert felt["east"] + 1j * felt["north"] == pytest.approx(current, abs=1e-3)
    assert ocean.read("temperature", 1, "0-30 m") == pytest.approx(15 - 21 / 4, abs=1e-3)
    assert ocean.read_columns("temperature", 1) == pytest.approx(15 - 10.5 * ocean.levels("east").depths)
    assert (ocean.dry(0) == (LON < 5.03)).all() and not ocean.dry(1).any() and not ocean.unused


@pytest.mark.parametrize("holes", [0, 0.2])
def test_the_top_levels_alone_give_what_whole_columns_do_however_far_they_move(tmp_path, holes):
    random = np.random.default_rng(1)
    files = schism_files()
    dims = files["temperature_1"]["temperature"].dims
    steps = np.exp(random.normal(size=(2, NODES, 11)) * random.uniform(0, 1.5, (NODES, 1)))
    shares = np.cumsum(np.insert(steps, 0, 0, axis=-1), axis=-1) / steps.sum(axis=-1, keepdims=True)
    depths = shares * np.array([19, 21])[:, None, None]
    warmth = random.uniform(5, 15, depths.shape)
    warmth[..., 1:][random.random(steps.shape) < holes] = np.nan
    deep = {"zCoordinates": np.array([-1, 1])[:, None, None] - depths, "temperature": warmth}
    time = files["out2d_1"].coords
    files = {"out2d_1": files["out2d_1"].drop_vars(["depthAverageVelX", "depthAverageVelY"])} | {
        f"{name}_1": xr.Dataset({name: (dims, values[..., ::-1])}, time) for name, values in deep.items()
    }
    ocean = open_ocean(written(tmp_path, **files), projection="EPSG:32633", holes="floor")

    wanted = ocean.levels("temperature").depths
    known = np.isfinite(warmth[1])
    right = np.transpose(
        [np.interp(wanted[:, n], shares[1, n, known[n]], warmth[1, n, known[n]]) for n in range(NODES)]
    )
    for count in (2, 5, 12):
        assert ocean.read_columns("temperature", 1, count) == pytest.approx(right[:count], abs=0.02)
    for node in range(0, NODES, 9):
        alone = ocean.read_at("temperature", 1, Selection(np.array([node]), (NODES,)), 3)
        assert (alone[:, 0] == ocean.read_columns("temperature", 1)[:3, node]).all()


def test_schism_without_the_heights_of_its_levels_has_only_a_surface(tmp_path):
    files = schism_files()
    del files["zCoordinates_1"]
    ocean = open_ocean(written(tmp_path, **files), projection="EPSG:32633")
    assert ocean.feel(5.3, 60.05, NOON)["temperature"] == pytest.approx(15)
    with pytest.raises(InputError, match="zCoordinates"):
        ocean.feel(5.3, 60.05, NOON, depth=5)


def adcirc(**fields):
    mesh = {
        "x": ("node", LON, {"standard_name": "longitude", "units": "degrees_east"}),
        "y": ("node", LAT, {"standard_name": "latitude", "units": "degrees_north"}),
        "element": (("nele", "nvertex"), FACES + 1, {"start_index": 1}),
        "depth": ("node", np.full(NODES, 10.0), {"standard_name": "depth below geoid", "units": "m"}),
        "nbdv": ("neta", np.flatnonzero(LAT == 60) + 1),
    }
    time = ("time", [0.0, 86400], {"units": "seconds since 2020-01-01 00:00:00        ! NCDASE - BASE_DAT"})
    return xr.Dataset(mesh | fields, {"time": time}, {"model": "ADCIRC"})


def test_adcirc_with_its_own_names_dry_nodes_and_open_boundary(tmp_path):
    def record(values, unit):
        return ("time", "node"), np.where([[True], [False]] & (LON > 5.35), -99999.0, values), {"units": unit}

    currents = adcirc(**{"u-vel": record(0.0, "m s-1"), "v-vel": record(0.002, "m s-1")})
    ocean = open_ocean(written(tmp_path, **{"fort.64": currents, "fort.63": adcirc(zeta=record(0.5, "m"))}))
    felt = ocean.feel(5.1, 60.05, NOON, depth=50)
    assert (felt["north"], felt["surface"], felt["floor"]) == pytest.approx((0.002, 0.5, 10))
    assert (ocean.on_faces.dry(0) == (LON[FACES] > 5.35).any(axis=1)).all() and not ocean.dry(1).any()
    assert np.isfinite(ocean.read("north", 0)).all() and ocean.sea.all()
    assert set(open_sides(Ocean.from_dataset(currents.assign({"v-vel": record(0.0, "m/s")})))[1]) == {60}


def test_adcirc_in_three_dimensions():
    sigma = np.array([-1.0, 0, 1])
    shear = ("time", "num_v_nodes", "node"), np.ones((2, 1, NODES)) * sigma[:, None] / 10, {"units": "m s-1"}
    dataset = adcirc(**{"u-vel3D": shear, "v-vel3D": shear, "sigma": ("num_v_nodes", sigma)})
    assert Ocean.from_dataset(dataset).feel(5.1, 60.05, NOON, depth=2.5)["east"] == pytest.approx(0.05)


@pytest.mark.parametrize("with_degrees", [False, True])
def test_fvcom_that_ran_in_metres(with_degrees):
    speed = ("time", "siglay", "nele"), np.ones((2, 1, len(FACES))) * [[0.4], [0.2]], {"units": "meters s-1"}
    dataset = xr.Dataset(
        {
            "x": ("node", X, {"units": "meters"}),
            "y": ("node", Y, {"units": "meters"}),
            "lon": ("node", LON * with_degrees, {"units": "degrees_east"}),
            "lat": ("node", LAT * with_degrees, {"units": "degrees_north"}),
            "nv": (("three", "nele"), FACES.T[::-1] + 1),
            "h": ("node", np.full(NODES, 40.0), {"units": "m"}),
            "sigma": (("siglay", "node"), np.ones(NODES) * [[-0.25], [-0.75]]),
            "Itime": ("time", [58849, 58850], {"units": "days since 1858-11-17 00:00:00"}),
            "Itime2": ("time", [60_000, 60_000]),
            "u": speed,
            "v": (speed[0], 0 * speed[1], speed[2]),
        },
        {"time": ("time", np.float32([58849, 58850]), {"units": "days since 1858-11-17 00:00:00"})},
        {
            "CoordinateSystem": "Cartesian",
            "CoordinateProjection": "none" if with_degrees else "proj=utm +zone=33",
        },
    ).rename_vars(sigma="siglay")
    ocean = Ocean.from_dataset(dataset)
    felt = ocean.feel(5.1, 60.05, NOON, depth=20)
    assert felt["east"] + 1j * felt["north"] == pytest.approx(0.3 * np.exp(1j * turn(5.1, 60.05)), abs=1e-3)
    assert ocean.times[0].minute == 1


def dflow(layers, values):
    dataset = plain(on="face", zeta=lambda lon, lat, hours: 1.5 - hours / 8).drop_vars(["u", "v", "temp"])
    for axis in "xy":
        attrs = {"standard_name": f"sea_water_{axis}_velocity", "units": "m s-1"}
        deep = np.repeat(values[:, None] * (axis == "x"), len(FACES), axis=1)
        dataset[f"mesh2d_uc{axis}"] = ("time", "face", "layer"), deep, attrs
        dataset[f"mesh2d_uc{axis}a"] = ("time", "face"), 0 * deep[..., 0], attrs
    bed = "face", np.full(len(FACES), -8.0), {"standard_name": "altitude", "units": "m"}
    return dataset.assign(mesh2d_flowelem_bl=bed, mesh2d_layers=layers).assign_coords(time=hours(3, 24))


def test_dflow_on_sigma_layers():
    sigma = "layer", [-0.75, -0.25], {"standard_name": "ocean_sigma_coordinate"}
    ocean = Ocean.from_dataset(dflow(sigma, np.array([[0.1, 0.3]] * 3)))
    assert ocean.feel(5.1, 60.05, "2020-01-01", depth=9.5 / 2)["east"] == pytest.approx(0.2)


def test_dflow_on_fixed_layers_that_the_tide_leaves_in_the_air():
    z = np.array([-9.0, -7, -5, -3, -1, 1])
    values = np.where((z > -8) & (z < np.array([[1.5], [-1.5], [-4.5]])), z / 10, np.nan)
    ocean = Ocean.from_dataset(dflow(("layer", z, {"standard_name": "altitude", "units": "m"}), values))
    assert [ocean.read("east", record)[0] for record in range(3)] == pytest.approx([0.1, -0.3, -0.5])
    assert ocean.read("east", 1, 2.5) == pytest.approx(-0.4)


def test_a_thin_dam_and_a_closed_boundary_are_coast():
    dataset = plain()
    inner, west = FACES[30, :2], np.flatnonzero(LON == 5)
    edges = np.r_[[inner], np.c_[west[:-1], west[1:]]]
    flags = {
        "flag_values": [0, 1, 2, 3],
        "flag_meanings": "internal_closed internal boundary boundary_closed",
    }
    dataset = dataset.assign(edge_nodes=(("edge", "two"), edges), edge_type=("edge", [0] + [3] * 10, flags))
    dataset["mesh"].attrs["edge_node_connectivity"] = "edge_nodes"
    ocean = Ocean.from_dataset(dataset)
    assert set(open_sides(ocean)[0].round(3)) == {5.4}
    walls = np.sort(np.column_stack(ocean.domain.sides(ocean.domain.neighbours == COAST)), axis=1)
    assert (walls == np.sort(inner)).all(axis=1).sum() == 2


def test_wind_from_a_grid_reaches_the_nodes(tmp_path):
    axes = {
        "lon": ("lon", [4.0, 6], {"units": "degrees_east"}),
        "lat": ("lat", [59.0, 61], {"units": "degrees_north"}),
    }
    blowing = ("time", "lat", "lon"), np.ones((3, 2, 1)) * [4.0, 6], {"units": "m/s"}
    wind = xr.Dataset({"u10": blowing, "v10": blowing}, axes | {"time": hours(3, 24)})
    assert open_ocean(written(tmp_path, sea=plain(), wind=wind)).read("wind_east", 0) == pytest.approx(LON)


def test_an_extra_field_may_come_from_a_mesh_of_its_own(tmp_path):
    other = ugrid(*lattice(9, 7, (5.0, 5.2), (59.99, 60.11)), temp=warmth).rename(temp="food")
    folder = written(tmp_path, sea=plain(), food=other)
    extra = {"food": {"files": folder / "food.nc", "variable": "food"}}
    food = open_ocean(folder / "sea.nc", extra=extra).read("food", 0)
    assert food[LON < 5.2] == pytest.approx(warmth(LON, LAT)[LON < 5.2], abs=2e-3)
    assert np.isfinite(food[LON < 5.22]).all() and np.isnan(food[LON > 5.3]).all()


def test_plain_names_of_the_floor_and_of_dry_flags():
    flags = ("time", "face"), np.outer([1, 0, 0], np.arange(len(FACES)) < 9).astype("i1")
    ocean = Ocean.from_dataset(plain().assign(dry=flags, depth=("node", 7 + 0 * LON, {"units": "m"})))
    assert (ocean.water_depth() == 7).all() and ocean.on_faces.dry(0).sum() == 9


def test_a_setting_for_the_other_kind_of_domain_is_refused():
    with pytest.raises(InputError, match=r"ocean\.staggering does not apply"):
        Ocean.from_dataset(plain(), staggering="roms")
    with pytest.raises(InputError, match=r"ocean\.open_rim does not apply"):
        Ocean.from_dataset(regular(), open_rim=True)

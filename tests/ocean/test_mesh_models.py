"""What the models on meshes write and leave unsaid, by their own sources. The files are synthetic."""

import numpy as np
import pyproj
import pytest
import xarray as xr
from scipy.spatial.transform import Rotation

from migrata.core.errors import InputError
from migrata.core.geometry import lon_lat, unit_vectors
from migrata.ocean import Ocean, open_ocean
from migrata.ocean.domains.mesh import OPEN
from tests.ocean.meshes import hours, lattice, ugrid
from tests.ocean.seas import utc

LON, LAT, FACES = lattice(nx=9, ny=5)
PLACE = 5.21, 60.051, "2020-01-01T12:00"
SPEED = {"units": "m/s"}


def fesom(turned_back=1, time=None, **attrs):
    """Water down to 300 m, and 0 beneath it."""
    water = np.array([1.0, 1, 1, 0, 0])[:, None] * np.ones((3, 1, 1))
    return xr.Dataset(
        {
            "nodes": (("n2", "nod2"), [LON, LAT]),
            "elements": (("n3", "elem"), FACES.T + 1),
            "nod_part": ("nod2", 0 * LON),
            "zbar_n_bottom": ("nod2", 0 * LON - 300),
            "temp": (("time", "nz1", "nod2"), 4 * water + 0 * LON, {"units": "C"}),
            "u": (("time", "nz1", "elem"), 0.1 * water + 0 * FACES[:, 0], SPEED),
            "v": (("time", "nz1", "elem"), 0 * water + 0 * FACES[:, 0], SPEED),
        },
        {"time": time or hours(3, 24), "nz1": -np.array([5.0, 50, 200, 400, 700])},
        {"FESOM_autorotate_back_to_geo": turned_back} | attrs,
    )


def test_fesoms_currents_are_turned_back_by_its_angles():
    assert Ocean.from_dataset(fesom()).feel(*PLACE)["east"] == pytest.approx(0.1)
    with pytest.raises(InputError, match=r"ocean\.euler_angles"):
        Ocean.from_dataset(fesom(0))
    for unturned in ({"euler_angles": [0, 0, 0]}, {"vectors": "east-north"}):
        assert Ocean.from_dataset(fesom(0), **unturned).feel(*PLACE)["east"] == pytest.approx(0.1)
    # A small step along the model's own parallel, by the rotation that its source defines.
    to_earth = Rotation.from_euler("ZXZ", [50, 15, -90], degrees=True)
    there = to_earth.apply(
        Rotation.from_euler("z", 1e-5).apply(to_earth.inv().apply(unit_vectors(*PLACE[:2])))
    )
    bearing = pyproj.Geod(a=1, f=0).inv(*PLACE[:2], *lon_lat(there))[0]
    felt = Ocean.from_dataset(fesom(0), euler_angles=[50, 15, -90]).feel(*PLACE)
    assert np.degrees(np.arctan2(felt["east"], felt["north"])) == pytest.approx(bearing, abs=0.1)


def test_fesom_has_no_open_boundary_and_stamps_a_mean_with_its_last_step():
    ocean = Ocean.from_dataset(fesom(time=("time", [23.75, 47.75, 71.75], hours(1)[2])))
    assert not (ocean.domain.neighbours == OPEN).any()
    assert ocean.times[0] == utc(2020, 1, 1, 11, 45)


def bare(**attrs):
    """A mesh that nothing describes."""
    values = np.ones((3, len(LON)))
    return xr.Dataset(
        {
            "ele": (("three", "nele"), FACES.T + 1),
            "lon": ("node", LON),
            "lat": ("node", LAT),
            "u": (("time", "node"), 0.1 * values, SPEED),
            "v": (("time", "node"), 0 * values, SPEED),
        },
        {"time": hours(3, 24)},
        attrs,
    )


def test_a_table_of_faces_is_asked_about_unless_a_convention_or_the_model_names_it():
    with pytest.raises(InputError, match=r'ocean.faces = "ele"'):
        Ocean.from_dataset(bare())
    marked = bare()
    marked["ele"].attrs["cf_role"] = "face_node_connectivity"
    cells = bare().assign(u=lambda data: data.u[:, FACES[:, 0]].rename(node="cell"))
    cells = cells.assign(v=cells.u * 0).assign(v=lambda data: data.v.assign_attrs(SPEED))
    for data, keys in (
        (bare(), {"faces": "ele"}),
        (cells, {"faces": "ele"}),
        (bare(source="SELFE"), {}),
        (marked, {}),
    ):
        assert Ocean.from_dataset(data, **keys).feel(*PLACE)["east"] == pytest.approx(0.1)


def dflow(**more):
    data = ugrid(LON, LAT, FACES, on="face", u=0.1, v=0.0).rename(
        mesh="mesh2d", u="mesh2d_ucx", v="mesh2d_ucy"
    )
    return data.assign({f"mesh2d_{name}": values for name, values in more.items()})


def on_faces(values, standard_name, units="m"):
    values = np.broadcast_to(values, (3, len(FACES)))
    return ("time", "face"), values, {"standard_name": standard_name, "units": units}


def test_dflow_adds_the_stokes_drift_unless_it_says_eulerian():
    drift = [on_faces(0.1, f"sea_surface_wave_stokes_drift_{axis}_velocity", "m/s") for axis in "xy"]
    data = dflow(ust_cc=drift[0], vst_cc=drift[1])
    assert Ocean.from_dataset(data).holds_stokes_drift is True
    for axis in "xy":
        data[f"mesh2d_uc{axis}"].attrs["standard_name"] = f"sea_water_{axis}_eulerian_velocity"
    ocean = Ocean.from_dataset(data)
    assert ocean.holds_stokes_drift is False and ocean.feel(*PLACE)["east"] == pytest.approx(0.1)


def test_the_channels_of_a_one_dimensional_network_are_not_the_currents():
    data = dflow().assign(mesh1d=((), 0, {"cf_role": "mesh_topology", "topology_dimension": 1}))
    data["mesh1d_ucx"] = ("time", "link"), np.ones((3, 4)), data["mesh2d_ucx"].attrs | {"mesh": "mesh1d"}
    assert Ocean.from_dataset(data).feel(*PLACE)["east"] == pytest.approx(0.1)


def test_a_partition_is_refused_alone_or_with_others_but_a_merged_mesh_is_not(tmp_path):
    numbers = np.arange(len(FACES)) + 1
    halves = "face", numbers % 2
    whole = dflow(flowelem_domain=halves, flowelem_globalnr=("face", numbers))
    assert Ocean.from_dataset(whole).sea.all() and Ocean.from_dataset(dflow(flowelem_domain=halves)).sea.all()
    part = dflow(flowelem_domain=halves, flowelem_globalnr=("face", 2 * numbers))
    for number, data in enumerate((part, dflow(flowelem_domain=("face", 1 * (numbers > 60))))):
        data.to_netcdf(tmp_path / f"{number}.nc")
        with pytest.raises(InputError, match=r"one partition.*mapmerge"):
            Ocean.from_dataset(data)
        assert Ocean.from_dataset(data, open_rim=True).sea.all()
    with pytest.raises(InputError, match="one partition"):
        open_ocean(tmp_path, open_rim=True)


@pytest.mark.parametrize("has_surface", [True, False])
def test_the_depth_of_the_water_is_not_the_floor(has_surface):
    bed = np.where(LON[FACES].mean(axis=1) > 5.3, 11.0, -4)
    level = np.maximum(np.c_[[1.0, 0, -1]], bed)
    data = dflow(h1=on_faces(level - bed, "sea_floor_depth_below_sea_surface"))
    if has_surface:
        data["zw"] = on_faces(level, "sea_surface_elevation")
    ocean = Ocean.from_dataset(data)
    assert ocean.feel(*PLACE)["floor"] == pytest.approx(4)
    with pytest.raises(InputError, match="is dry"):
        ocean.feel(5.38, *PLACE[1:])


def test_sigma_levels_above_fixed_ones_ride_on_the_tide():
    sigma = np.array([np.nan, np.nan, -0.875, -0.625, -0.375, -0.125])
    fixed = np.array([-70, -50, *[np.nan] * 4])
    depths = np.where(np.isnan(sigma), 2 - fixed, -42 * sigma)  # under a surface 2 m up
    terms = "sigma: mesh2d_sigma eta: mesh2d_s1 depth: mesh2d_bldepth depth_c: mesh2d_change zlev: mesh2d_z"
    data = dflow(
        s1=on_faces(2.0, "sea_surface_height"),
        bldepth=("face", np.full(len(FACES), 80.0)),
        sigma=("layer", sigma, {"standard_name": "ocean_sigma_coordinate"}),
        z=("layer", fixed, {"standard_name": "altitude", "units": "m"}),
        change=40.0,
        both=("layer", -depths, {"standard_name": "ocean_sigma_z_coordinate", "formula_terms": terms}),
        tem1=(
            ("time", "face", "layer"),
            np.broadcast_to(20 - depths / 10, (3, len(FACES), 6)),
            {"standard_name": "sea_water_temperature", "units": "degC"},
        ),
    )
    ocean = Ocean.from_dataset(data)
    assert [ocean.feel(*PLACE, depth)["temperature"] for depth in (10, 60)] == pytest.approx([19, 14])


@pytest.mark.parametrize(
    ("base", "unit", "first"),
    [
        ("0.00 5.00", "", (2020, 1, 1, 5)),
        ("0.00 5.00", "seconds since 2020-01-01T00:00:00+05", (2020, 1, 1, 5)),
        ("0.00 -8.00", "seconds since 2020-01-01T00:00:00-08", (2019, 12, 31, 16)),
        ("0.50 0.00", "seconds since 2020-01-01T00:00:00+00", (2020, 1, 1, 0, 30)),
        ("0.00 -5.50", "seconds since 2020-01-01 00:00:00 +0550", (2019, 12, 31, 18, 30)),
        ("0.00 5.00", "seconds since 2019-12-31T19:00:00+00:00", (2020, 1, 1, 5)),  # as xarray saves it again
        ("0.00 0.00", "hours since 2021-06-01", (2021, 6, 1)),
    ],
)
def test_schisms_clock_goes_by_its_base_date(base, unit, first):
    data = ugrid(LON, LAT, FACES, u=0.1, v=0.0).rename(node="nSCHISM_hgrid_node")
    data["time"].attrs = {"base_date": f" 2020 1 1 {base}", "units": unit}
    assert Ocean.from_dataset(data).times[0] == utc(*first)
    assert Ocean.from_dataset(data, units={"time": "hours since 2020-03-01"}).times[0] == utc(2020, 3, 1)


def test_fvcoms_dates_are_in_the_zone_that_they_state():
    data = bare(source="FVCOM").rename(ele="nv")
    data["Times"] = "time", [f"2020-01-0{day}T00:00:00.000000" for day in "123"], {"time_zone": "EST"}
    assert Ocean.from_dataset(data).times[0] == utc(2020, 1, 1, 5)


def test_fvcoms_horizontal_mixing_lacks_its_coefficient_and_is_used_only_if_named():
    data = bare(source="FVCOM").rename(ele="nv")
    data["viscofh"] = ("time", "node"), np.full((3, len(LON)), 30.0), {"units": "m 2 s-1"}
    with pytest.raises(InputError, match="without the model's coefficient"):
        Ocean.from_dataset(data).require("horizontal_diffusivity")
    named = Ocean.from_dataset(data, variables={"horizontal_diffusivity": "viscofh"})
    assert (named.read("horizontal_diffusivity", 0) == 30).all()


def test_adcirc_in_feet_and_with_the_winds_stress():
    x, y = pyproj.Proj("EPSG:32631")(LON, LAT)
    data = bare(model="ADCIRC").drop_vars(["lon", "lat"]).rename(ele="element", u="u-vel", v="v-vel")
    data = data.assign(x=("node", x / 0.3048, {"units": "ft"}), y=("node", y / 0.3048, {"units": "ft"}))
    for axis, name in zip("xy", ("u-vel", "v-vel"), strict=True):
        data[name].attrs["units"] = "ft s-1"
        data[f"wind{axis}"] = data[name].assign_attrs(standard_name=f"{axis}_surface_wind_stress")
    felt = Ocean.from_dataset(data, projection="EPSG:32631").feel(*PLACE)
    assert np.hypot(felt["east"], felt["north"]) == pytest.approx(0.03048) and "wind_east" not in felt

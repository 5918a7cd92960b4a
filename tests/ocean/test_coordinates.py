import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata.core.errors import InputError
from migrata.ocean import Ocean, open_ocean
from tests.ocean import analytic
from tests.ocean.analytic import START
from tests.ocean.seas import day, sea


def pattern(lon, lat):
    return 10 + 5 * np.sin(np.radians(np.array(lon, float))) + 0.1 * np.array(lat, float)[:, None]


@pytest.mark.parametrize(
    "lon",
    [
        (358, 359, 0, 1, 2),
        (0, 1, 2, 358, 359),
        (-2, -1, 0, 1, 2),
        (2, 1, 0, -1, -2),
        (358, 359, 360, 361, 362),
    ],
)
def test_the_greenwich_seam_is_inside(lon):
    ocean = Ocean.from_dataset(sea(lon=lon, thetao=(np.array(lon) + 2) % 360))
    assert not ocean.grid.periodic
    assert ocean.sample([-0.5, 359.5, 1.25], 61, START)["temperature"] == pytest.approx([1.5, 1.5, 3.25])
    assert np.isnan(ocean.sample(100, 61, START)["temperature"])


@pytest.mark.parametrize("lon", [(178, 179, 180, 181), (178, 179, -180, -179), (-180, -179, 178, 179)])
def test_the_date_line_is_inside(lon):
    ocean = Ocean.from_dataset(sea(lon=lon, thetao=np.array(lon) % 360 - 178))
    assert ocean.sample([179.5, -179.5], 61, START)["temperature"] == pytest.approx([1.5, 2.5])
    assert ocean.summary()["grid"]["lon"] == [178, -179]


@given(
    first=st.sampled_from([-180, 0, 1, 20.5]),
    repeated=st.integers(0, 2),
    southward=st.booleans(),
    westward=st.booleans(),
    transposed=st.booleans(),
    lon=st.floats(-180, 180),
)
def test_a_global_field_reads_alike_however_it_is_stored(
    first, repeated, southward, westward, transposed, lon
):
    lons, lats = first + np.arange(360 + repeated), np.array([60, 61, 63])
    lons, lats = lons[:: -1 if westward else 1], lats[:: -1 if southward else 1]
    data = sea(lon=lons, lat=lats, days=[0], thetao=pattern(lons, lats))
    ocean = Ocean.from_dataset(data.transpose("lon", "time", "lat") if transposed else data)
    assert (ocean.grid.periodic, ocean.grid.shape) == (True, (3, 360))
    felt = ocean.feel(lon, 61.5)
    assert felt["temperature"] == pytest.approx(pattern([lon], [61.5]).item(), abs=1e-3)
    assert felt["north"] == pytest.approx(0.2)


FLOW = {
    "east": lambda lon, lat, seconds: 0.3 + 0.02 * (lat - 73) + 0.1 * seconds / 86400,
    "north": lambda lon, lat, seconds: 0.1 * np.sin(np.radians(10 * lon)),
    "temperature": lambda lon, lat, seconds: 80 - lat + 0.1 * lon,
}


@pytest.mark.parametrize("layout", analytic.BUILDERS)
def test_one_flow_reads_the_same_in_every_layout(layout, tmp_path):
    ocean = open_ocean(analytic.BUILDERS[layout](tmp_path / "flow.nc", **FLOW), depth="0-30 m")
    lon, lat = np.random.default_rng(1).uniform([11, 70.5], [29, 75.5], (200, 2)).T
    if ocean.c_grid:
        lon, lat = analytic.centre_near(ocean, lon, lat)
    felt = ocean.sample(lon, lat, day(0.25))
    for name, field in FLOW.items():
        assert felt[name] == pytest.approx(field(lon, lat, 21600), abs=3e-4)


def test_due_east_on_a_grid_turned_45_degrees():
    data = analytic.roms(east=1.0, lon_0=65, km=40).drop_vars("angle")
    j, i = Ocean.from_dataset(data).grid.nearest(20, 73)
    assert [data.u[0, 0, j, i], data.v[0, 0, j, i]] == pytest.approx([0.707, -0.707], abs=0.03)
    ocean = Ocean.from_dataset(data)
    felt = ocean.feel(*analytic.centre_near(ocean, 20, 73), START)
    assert [felt["east"], felt["north"]] == pytest.approx([1, 0], abs=1e-3)


def test_an_angle_left_at_zero_is_not_believed():
    data = analytic.roms(east=1.0, km=40)
    data["angle"] *= 0
    ocean = Ocean.from_dataset(data)
    assert ocean.feel(*analytic.centre_near(ocean, 20, 73), START)["east"] == pytest.approx(1, abs=1e-3)
    assert "'angle' disagrees" in repr(ocean)


def test_a_projection_with_descending_y_keeps_its_currents():
    data = analytic.polar_stereographic(km=40, east=0.3, north=-0.1).isel(Y=slice(None, None, -1))
    felt = Ocean.from_dataset(data).feel(20, 73, START)
    assert [felt["east"], felt["north"]] == pytest.approx([0.3, -0.1], abs=1e-4)


def test_currents_of_unknown_direction_on_a_turned_grid_are_asked_about():
    data = analytic.polar_stereographic(km=40, east=0.3)
    del data.u.attrs["standard_name"], data.v.attrs["standard_name"]
    with pytest.raises(InputError, match=r"ocean\.vectors"):
        Ocean.from_dataset(data)
    along, true = (
        Ocean.from_dataset(data, vectors=way).feel(20, 73, START) for way in ("grid", "east-north")
    )
    assert along["east"] == pytest.approx(0.3, abs=1e-4)
    assert true["east"] == pytest.approx(0.3 * np.cos(np.radians(38)), abs=1e-3)


def test_a_projection_far_from_the_stated_positions_is_asked_about():
    data = analytic.polar_stereographic(km=40, temperature=lambda lon, lat, seconds: lon)
    grid = Ocean.from_dataset(data).grid
    data = data.assign(lon=(("Y", "X"), grid.lon), lat=(("Y", "X"), grid.lat))
    data.projection.attrs["straight_vertical_longitude_from_pole"] = -58.0
    with pytest.raises(InputError, match="km from the file's own positions"):
        Ocean.from_dataset(data)
    for projection in (False, "+proj=stere +R=6371000 +lat_0=90 +lon_0=58 +units=km"):
        felt = Ocean.from_dataset(data, projection=projection).feel(20, 73, START)
        assert felt["temperature"] == pytest.approx(20, abs=0.01)


def test_a_rotated_pole():
    data = sea(lon=(-1, 0, 1), lat=(-1, 0, 1), thetao=[[1], [2], [3]]).rename(lon="rlon", lat="rlat")
    data.rlon.attrs = {"standard_name": "grid_longitude", "units": "degrees"}
    data.rlat.attrs = {"standard_name": "grid_latitude", "units": "degrees"}
    pole = {"grid_north_pole_latitude": 40.0, "grid_north_pole_longitude": -170.0}
    data["crs"] = ((), 0, {"grid_mapping_name": "rotated_latitude_longitude", **pole})
    assert Ocean.from_dataset(data).feel(10, 50.5, START)["temperature"] == pytest.approx(2.5)


def test_axes_can_be_named():
    data = sea(thetao=np.arange(5)).rename(lon="a", lat="b")
    data.a.attrs = data.b.attrs = {}
    with pytest.raises(InputError, match=r"ocean\.axes\.lon"):
        Ocean.from_dataset(data)
    assert Ocean.from_dataset(data, axes={"lon": "a", "lat": "b"}).feel(1.5, 61, START)["temperature"] == 1.5


def test_a_single_point_cut_from_a_grid():
    ocean = Ocean.from_dataset(sea(thetao=np.arange(5)).isel(lon=2, lat=1))
    assert ocean.feel(2, 61, START) == pytest.approx(
        {"temperature": 2, "salinity": 35, "east": 0.1, "north": 0.2}
    )


def test_scattered_points_are_refused():
    data = sea().stack(node=["lat", "lon"]).reset_index("node")
    with pytest.raises(InputError, match="scattered points"):
        Ocean.from_dataset(data)

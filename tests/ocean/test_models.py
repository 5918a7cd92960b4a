"""The quirks of each model's files, and of observations."""

import numpy as np
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean, open_ocean
from tests.ocean import analytic
from tests.ocean.analytic import START
from tests.ocean.seas import day, sea, write

EAST, NORTH, SPEED = {"units": "degrees_east"}, {"units": "degrees_north"}, {"units": "m s-1"}
SHEAR = {"east": lambda lon, lat, seconds: 0.02 * lon, "north": lambda lon, lat, seconds: 0.1 * (lat - 73)}


def turned(i, j):
    """A grid turned 30 degrees anticlockwise, with cells of about 11 km at 70 N."""
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    return 20 + 0.1 * (i * cos - j * sin) / np.cos(np.radians(70.6)), 70 + 0.1 * (i * sin + j * cos)


def mom(folder, faces=(0, 14), names=("xh", "yh", "xq", "yq", "geolon", "geolat"), tracer=True):
    """A current that grows along x, in files whose axes are nominal. `faces` are the first and the count."""
    xh, yh, xq, yq, geolon, geolat = names
    i, j, iq = np.arange(14.0), np.arange(12.0), faces[0] + 0.5 + np.arange(faces[1])
    lon, lat = turned(i, j[:, None])
    axes = {xh: (i, EAST), yh: (j, NORTH), xq: (iq, EAST), yq: (j + 0.5, NORTH)}
    axes = {name: (name, 66 + 0.1 * values, attrs) for name, (values, attrs) in axes.items()}
    data = {
        "uo": ((yh, xq), np.broadcast_to(0.1 * iq, (12, len(iq))), SPEED),
        "vo": ((yq, xh), np.zeros((12, 14)), SPEED),
    } | ({"thetao": ((yh, xh), lat - 70, {"units": "degC"})} if tracer else {})
    write(xr.Dataset(data, axes), folder / "ocean_daily.nc")
    write(
        xr.Dataset({geolon: ((yh, xh), lon, EAST), geolat: ((yh, xh), lat, NORTH)}, axes),
        folder / "static.nc",
    )


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"faces": (-1, 15)},
        {"faces": (-1, 14)},
        {"tracer": False},
        {"names": ("xt_ocean", "yt_ocean", "xu_ocean", "yu_ocean", "geolon_t", "geolat_t")},
    ],
)
def test_mom_takes_its_positions_from_the_static_file(tmp_path, how):
    mom(tmp_path, **how)
    lon, lat = turned(5, 4)
    ocean = open_ocean(tmp_path)
    felt = ocean.feel(lon, lat)
    assert [felt["east"], felt["north"]] == pytest.approx([0.433, 0.25], abs=2e-3)
    assert felt["temperature"] in (None, pytest.approx(lat - 70, abs=1e-4))
    assert ocean.unused == []
    with pytest.raises(InputError, match=r"nominal axes.*static file"):
        open_ocean(tmp_path / "ocean_daily.nc")


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("dims", [("lat", "lon"), ("lon", "lat")])
def test_true_positions_outrank_nominal_axes(listed, dims):
    lon, lat = turned(np.arange(5.0), np.arange(4.0)[:, None])
    data = sea(thetao=lat, uo=None, vo=None)
    data = data.assign(longitude=(("lat", "lon"), lon, EAST), latitude=(("lat", "lon"), lat, NORTH))
    data.thetao.attrs |= {"coordinates": "latitude longitude"} if listed else {}
    place = turned(2.2, 1.3)
    felt = Ocean.from_dataset(data.transpose("time", *dims)).feel(*place, START)
    assert felt["temperature"] == pytest.approx(place[1], abs=1e-3)


def test_positions_that_repeat_the_axes_leave_the_grid_regular():
    data = sea(lat=[63, 62, 61, 60])
    lon, lat = np.meshgrid(data.lon, data.lat)
    data = data.assign(longitude=(("lat", "lon"), lon, EAST), latitude=(("lat", "lon"), lat, NORTH))
    assert Ocean.from_dataset(data).grid.kind == "regular"


@pytest.mark.parametrize("blank", [np.nan, 0, -1, 1e20])
@pytest.mark.parametrize("hole", [np.s_[3:7, 4:9], np.s_[:4, :5], np.s_[:, 11:], np.s_[5, 5:7]])
def test_land_without_coordinates(blank, hole):
    lon, lat = turned(np.arange(14.0), np.arange(12.0)[:, None])
    land = np.zeros(lon.shape, bool)
    land[hole] = True
    planes = {"lon": (lon, EAST), "lat": (lat, NORTH)}
    data = xr.Dataset(
        {name: (("j", "i"), np.where(land, blank, v), attrs) for name, (v, attrs) in planes.items()}
    )
    data["tos"] = (("j", "i"), np.where(land, np.nan, lat), {"units": "degC"})
    ocean = Ocean.from_dataset(data)
    assert np.array_equal(ocean.land, land)
    assert ocean.sample(lon[~land], lat[~land])["temperature"] == pytest.approx(lat[~land], abs=1e-3)
    assert ocean.grid.lon == pytest.approx(lon, abs=1e-6)


@pytest.mark.parametrize("every", [2, 3, 4])
def test_a_thinned_c_grid(every):
    data = analytic.roms(km=15, **SHEAR)
    data = data.isel({dim: slice(None, None, every) for dim in data.dims if dim[:2] in ("xi", "et")})
    felt = Ocean.from_dataset(data).feel(20.3, 73.4, START)
    assert [felt["east"], felt["north"]] == pytest.approx([0.406, 0.04], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "like", "unit"),
    [("diff3d", "temp", "meter2 second-1"), ("KHTR_h", "h", "m2 s-1"), ("ahtu_3d", "u", "m2/s")],
)
def test_a_horizontal_diffusivity_at_nodes_or_faces_but_never_a_biharmonic_one(name, like, unit):
    data = analytic.roms(km=50, land=lambda lon, lat: lon > 25)
    data[name] = data[like].dims, np.full(data[like].shape, 7.0), {"units": unit}
    ocean = Ocean.from_dataset(data)
    np.testing.assert_allclose(ocean.read("horizontal_diffusivity", 0)[ocean.sea], 7, rtol=1e-6)
    data[name].attrs["units"] = "meter4 second-1"
    with pytest.raises(InputError, match="meter4"):
        Ocean.from_dataset(data).require("horizontal_diffusivity")


def test_roms_quicksave_names():
    data = analytic.roms(km=40, **SHEAR).isel(s_rho=-1, drop=True)
    ocean = Ocean.from_dataset(data.rename(u="u_sur", v="v_sur", temp="temp_sur", salt="salt_sur"))
    lon, lat = analytic.centre_near(ocean, 20.3, 73.4)
    felt = ocean.feel(lon, lat, START)
    expected = [0.02 * lon, 0.1 * (lat - 73), 5]
    assert [felt[name] for name in ("east", "north", "temperature")] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("level", [[-1], -1])
def test_one_s_level_serves_only_the_top(level):
    data = analytic.roms(km=90).isel(s_rho=level)
    data.temp.attrs["coordinates"] = "s_rho"
    ocean = Ocean.from_dataset(data, depth="0-30 m")
    assert ocean.read("temperature", 0) == pytest.approx(5)
    assert any("one level" in note and "0-30 m" in note for note in ocean.notes)
    with pytest.raises(InputError, match="far from the depth"):
        Ocean.from_dataset(data, depth="100 m")
    with pytest.raises(InputError, match="far from the depth"):
        Ocean.from_dataset(analytic.roms(km=90).isel(s_rho=[0]), depth="0-30 m")


def test_a_file_without_depth_has_no_deep_layer():
    with pytest.raises(InputError, match="one level, at the surface"):
        Ocean.from_dataset(sea(), depth="50-100 m")
    data = sea(thetao=None, so=None)
    for name, axis in (("uo", "x"), ("vo", "y")):
        data[name].attrs["standard_name"] = f"barotropic_sea_water_{axis}_velocity"
    ocean = Ocean.from_dataset(data, depth="50-100 m")
    assert ocean.feel(1, 61, START)["east"] == pytest.approx(0.1)
    assert any("means over the whole depth" in note for note in ocean.notes)


def test_croco_bottom_levels_say_how_deep_they_lie():
    data = analytic.roms(km=90, floor=4000.0, levels=32).isel(s_rho=slice(3))
    data["hraw"] = (data.h * np.nan).assign_attrs(long_name="Working bathymetry at RHO-points", units="meter")
    ocean = Ocean.from_dataset(data)
    assert "lies near 3,400 m" in repr(ocean)  # 4000 m times (29.5 / 32) squared
    assert ocean.read("floor", 0) == pytest.approx(4000)


@pytest.mark.parametrize("own_curve", [True, False])
def test_mars_levels_and_currents(own_curve):
    s, a, hc, h, eta = np.linspace(-0.95, -0.05, 10), 6.0, 9.0, 50.0, 3.0
    curve = -(s**2) if own_curve else np.sinh(a * s) / np.sinh(a)
    depth = eta - (eta * (1 + s) + hc * s + (h - hc) * curve)
    lon, lat = np.meshgrid(np.arange(5.0), np.arange(60, 64.0))
    terms = "s: sig eta: xe depth: h0 a: theta b: b depth_c: hc"
    data = {
        "level": ("level", s, {"standard_name": "ocean_s_coordinate", "formula_terms": terms}),
        "theta": a,
        "b": 0.0,
        "hc": (("nj", "ni"), hc + 0 * lon),
        "H0": (("nj", "ni"), h + 0 * lon, {"units": "m"}),
        "XE": (("nj", "ni"), eta + 0 * lon, {"units": "m"}),
        "TEMP": (("level", "nj", "ni"), depth[:, None, None] + 0 * lon, {"units": "degrees_Celsius"}),
    } | ({"Csu_sig": ("level", curve)} if own_curve else {})
    for end, east, north in (("", 0, 0), ("_u", 0.5, 0), ("_v", 0, 0.5)):
        dims = (f"nj{end}", f"ni{end}")
        data |= {f"longitude{end}": (dims, lon + east, EAST), f"latitude{end}": (dims, lat + north, NORTH)}
        if end:
            data[f"{end[1].upper()}Z"] = (("level", *dims), np.ones((10, 1, 1)) * 0.1 * (lon + east), SPEED)
            data[end[1].upper()] = (dims, 0 * lon, SPEED | {"long_name": "barotropic velocity"})
    felt = Ocean.from_dataset(xr.Dataset(data)).feel(2, 61, depth=20)
    assert [felt[name] for name in ("temperature", "east", "floor")] == pytest.approx([20, 0.2, 50], abs=1e-4)


def test_altimetry_gives_its_currents_and_not_their_anomalies():
    data = sea(thetao=None, so=None, ugosa=0, vgosa=0).rename(uo="ugos", vo="vgos")
    for name in data.data_vars:
        ward, more = (
            "eastward" if name[0] == "u" else "northward",
            "_assuming_sea_level_for_geoid" * (len(name) > 4),
        )
        data[name].attrs = SPEED | {"standard_name": f"surface_geostrophic_{ward}_sea_water_velocity{more}"}
    ocean = Ocean.from_dataset(data.assign_attrs(copernicusmarine_version="2.5.2"))
    assert ocean.feel(1, 61, START)["north"] == pytest.approx(0.2)
    assert ocean.times[0] == START


def test_a_radar_has_holes_and_an_edge_but_no_coast():
    data = sea(thetao=None, so=None).where(lambda data: data.lon < 4)
    flags = np.ones(data.uo.shape, np.int8)
    flags[1, 1, 1], flags[:, 3, 0], flags[2, 2, 2] = 4, 3, 2
    meanings = {"flag_values": [1, 2, 3, 4], "flag_meanings": "pass not_evaluated suspect fail"}
    data["qc"] = (data.uo.dims, flags, meanings)
    data.uo.attrs["ancillary_variables"] = data.vo.attrs["ancillary_variables"] = "qc"
    ocean = Ocean.from_dataset(data)
    assert not ocean.land.any() and not ocean.sea[:, 4].any() and not ocean.sea[3, 0]
    assert [ocean.feel(1, 61, day(number))["east"] for number in (0, 1)] == [pytest.approx(0.1), None]
    assert ocean.feel(2, 62, day(2))["east"] == pytest.approx(0.1)
    unflagged = data.drop_vars("qc").assign_attrs(title="Near-real-time HF radar currents")
    assert not Ocean.from_dataset(unflagged).land.any()


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("thetao", "temperature", -999),
        ("thetao", "temperature", 99.99),
        ("uo", "east", 32.767),
        ("so", "salinity", -99),
    ],
)
def test_an_impossible_value_is_refused_in_any_record_and_level(name, field, value):
    data = sea(days=range(30), depths=[0, 1, 2, 100])
    data[name][17, 1, 2, 2] = value
    ocean = Ocean.from_dataset(data, depth="0-100 m")
    assert np.isfinite(ocean.read(field, 16)).all()
    with pytest.raises(InputError, match=rf"reads as {value}.*which no sea has.*_FillValue"):
        ocean.read(field, 17)


@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "f4"])
def test_a_value_never_written_is_land(tmp_path, kind):
    import netCDF4

    path = write(sea(days=None, thetao=None, so=None, uo=None, vo=None), tmp_path / "o.nc")
    with netCDF4.Dataset(path, "a") as file:
        variable = file.createVariable("thetao", kind, ("lat", "lon"))
        variable.setncatts({"units": "degC", "scale_factor": 0.1})
        variable[1:] = 10
    assert open_ocean(path).land.all(axis=1).tolist() == [True, False, False, False]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("attrs", [{"standard_name": "sea_binary_mask"}, {}])
def test_a_mask_with_levels_in_either_order(order, attrs):
    wet = np.arange(3)[:, None, None] < np.array([3, 3, 2, 1, 0]) + np.zeros((4, 1))
    rock = 99 if attrs else np.nan
    data = sea(depths=[5, 15, 25], thetao=np.where(wet, 8, rock), so=None, uo=None, vo=None)
    data["mask"] = (("depth", "lat", "lon"), wet * 1, attrs)
    ocean = Ocean.from_dataset(data.isel(depth=slice(None, None, order)), depth="0-30 m")
    assert ocean.land[0].tolist() == [False] * 4 + [True]
    assert ocean.read("temperature", 0)[ocean.sea] == pytest.approx(8)


def test_pop_on_its_corners_in_centimetres():
    flat, deep = ("nlat", "nlon"), ("z_t", "nlat", "nlon")
    i, j = np.meshgrid(np.arange(14.0), np.arange(12.0))
    data = {"z_t": ("z_t", [500.0, 1500], {"units": "centimeters", "positive": "down"})}
    for point, (lon, lat) in {"T": turned(i, j), "U": turned(i + 0.5, j + 0.5)}.items():
        data |= {f"{point}LONG": (flat, lon, EAST), f"{point}LAT": (flat, lat, NORTH)}
    data["TEMP"] = (deep, [10 + 0 * i] * 2, {"units": "degC", "coordinates": "TLONG TLAT z_t"})
    for name, axis, values in (("UVEL", "x", 10 * (i + 0.5)), ("VVEL", "y", 0 * i)):
        said = {"long_name": f"Velocity in grid-{axis} direction", "coordinates": "ULONG ULAT z_t"}
        data[name] = (deep, [values] * 2, said | {"units": "centimeter/s"})
    felt = Ocean.from_dataset(xr.Dataset(data)).feel(*turned(5, 4), depth=10)
    assert [felt["east"], felt["north"]] == pytest.approx([0.433, 0.25], abs=2e-3)


def test_mitgcm_as_its_own_netcdf_package_writes_it():
    x, y, wet = np.arange(6.0), np.arange(60, 65.0), np.arange(6) < 4
    data = {
        "X": ("X", x, EAST),
        "Y": ("Y", y, NORTH),
        "Xp1": ("Xp1", np.arange(7) - 0.5, EAST),
        "Yp1": ("Yp1", np.arange(60, 66) - 0.5, NORTH),
        "Temp": (("Y", "X"), 10.0 * wet + 0 * y[:, None], {"units": "degC"}),
        "S": (("Y", "X"), 35.0 * wet + 0 * y[:, None]),
        "U": (("Y", "Xp1"), np.tile([0, 0.1, 0.2, 0.3, 0, 0, 0], (5, 1)), {"units": "m/s"}),
        "V": (("Yp1", "X"), np.zeros((6, 6)), {"units": "m/s"}),
    }
    for kept in (data, {name: data[name] for name in data.keys() - {"Temp", "S"}}):
        ocean = Ocean.from_dataset(xr.Dataset(kept))
        assert np.array_equal(ocean.land[0], ~wet)
        assert ocean.feel(2, 62)["east"] == pytest.approx(0.25)


def test_a_lone_deep_level_is_noted():
    assert Ocean.from_dataset(sea(depths=[500])).notes == ["The files' only level lies at 500 m."]


@pytest.mark.parametrize(("meanings", "dry"), [("dry wet", 0), ("wet dry", 1)])
def test_a_mask_of_the_wet_says_which_value_is_dry(meanings, dry):
    data = sea()
    values = np.full(data.thetao.shape, 1 - dry)
    values[1, :, 4] = dry
    data["wet_mask"] = (data.thetao.dims, values, {"flag_values": [0, 1], "flag_meanings": meanings})
    ocean = Ocean.from_dataset(data)
    assert [ocean.dry(record).sum() for record in range(3)] == [0, 4, 0]

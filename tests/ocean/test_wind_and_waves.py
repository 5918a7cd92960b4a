"""Files on grids and times of their own, and the account of which files are used."""

import numpy as np
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean, open_ocean
from tests.migration import seas
from tests.ocean import analytic
from tests.ocean.seas import by_time, day, sea, write

WIND = ("wind_east", "wind_north")
LON, LAT = np.arange(-2.0, 8, 2.5), np.arange(66.0, 57, -2)


def weather(days=(0, 0.5, 1, 1.5), lon=LON, **fields):
    data = sea(lon, LAT, days, thetao=None, so=None, uo=None, vo=None, **fields)
    for name in fields:
        data[name].attrs = {"units": "s" if name in ("mwp", "pp1d") else "m s**-1"}
    return data


@pytest.fixture
def folder(tmp_path):
    write(sea(days=range(5)), tmp_path / "sea.nc")
    write(weather(u10=LON + by_time(0, 1, 0, 1), v10=-3), tmp_path / "wind.nc")
    write(weather(days=(1, 2, 3), ust=0.1, vst=0, mwp=5, pp1d=7), tmp_path / "waves.nc")
    return tmp_path


def test_wind_keeps_its_own_grid_and_times(folder):
    ocean = open_ocean(folder).using(*WIND)
    seconds, records = ocean.timeline(day(0), day(1.5))
    assert (seconds / 86400).tolist() == [0, 0.5, 1, 1.5]
    assert [ocean.read("wind_east", record)[1, 3] for record in records] == pytest.approx([3, 4, 3, 4])
    assert ocean.read("east", records[1]) == pytest.approx(0.1)
    with pytest.raises(InputError, match="'u10' covers 2020-01-01 00:00 to 2020-01-02 12:00"):
        ocean.timeline(day(0), day(4))


def test_files_that_a_run_does_not_use_restrict_nothing_and_are_reported(folder):
    whole = open_ocean(folder)
    calm = whole.using()
    assert whole.times == calm.times == [day(number) for number in range(5)]
    assert calm.timeline(day(0), day(4)).records.tolist() == [0, 1, 2, 3, 4]
    assert calm.fields == ("temperature", "salinity", "east", "north") and "wind_east" in calm.available
    assert whole.unused == [] and calm.unused == [str(folder / "waves.nc"), str(folder / "wind.nc")]
    assert any("not used" in note and "wind.nc" in note for note in calm.notes)
    assert calm.using(*WIND) is whole.using(*WIND)
    assert calm.using(*WIND).sources["wind_north"] == [str(folder / "wind.nc")]
    felt = whole.feel(1, 61, day(3))
    assert (felt["wind_east"], felt["stokes_east"], felt["wave_period"]) == (
        None,
        pytest.approx(0.1),
        pytest.approx(7),
    )


@pytest.mark.parametrize(
    ("wind", "problem"),
    [
        (weather(lon=LON + 100, u10=1, v10=1), "covers none of the sea"),
        (weather(u10=1), "no north component"),
        (weather(u10=-9999, v10=1), "no sea has"),
    ],
)
def test_wind_that_cannot_be_read_stops_only_a_run_that_needs_it(tmp_path, wind, problem):
    ocean = open_ocean([write(sea(), tmp_path / "sea.nc"), write(wind, tmp_path / "wind.nc")])
    assert ocean.sea.all() and any(problem in note for note in ocean.notes)
    with pytest.raises(InputError, match=f"has no wind.*{problem}"):
        ocean.using(*WIND)


def test_waves_over_part_of_the_sea_leave_the_domain_whole(tmp_path):
    waves = weather(lon=[-1, 0.5, 2], ust=0.1, vst=0)
    ocean = open_ocean([write(sea(), tmp_path / "sea.nc"), write(waves, tmp_path / "waves.nc")])
    assert ocean.sea.all() and "The Stokes drift is missing at 8 of 20 sea nodes." in ocean.notes


def drifted(data, **keys):
    """Metres a second at which a particle goes east."""
    final = seas.swim(Ocean.from_dataset(data), [[1, 61]], days=1, **keys).final
    return (final["lon"][0] - 1) * seas.DEGREE * np.cos(np.radians(61)) / seas.DAY


@pytest.mark.parametrize(
    ("name", "described", "speed"),
    [
        ("uo", "Eastward Eulerian velocity (Navier-Stokes current)", 0.15),
        ("uo", "Current without Stokes drift", 0.15),
        ("utotal", "Eastward total velocity (Eulerian + Waves + Tide)", 0.1),
        ("uo", "Current with waves, and no tide", None),
    ],
)
def test_stokes_drift_is_counted_once_and_a_description_only_raises_the_question(name, described, speed):
    data = sea(vo=0, VSDX=0.05, VSDY=0)
    data.VSDX.attrs = data.VSDY.attrs = {"units": "m s-1"}
    data.uo.attrs["long_name"] = described
    data = data.rename(uo=name)
    if speed is None:
        with pytest.raises(InputError, match=r"transport\.stokes"):
            drifted(data)
    else:
        assert drifted(data) == pytest.approx(speed, rel=1e-3)
    assert drifted(data, transport__stokes=True) == pytest.approx(0.15, rel=1e-3)
    assert drifted(data, transport__stokes=False) == pytest.approx(0.1, rel=1e-3)


def with_wind(wind, tmp_path, **keys):
    ocean = open_ocean([write(sea(), tmp_path / "sea.nc"), write(wind, tmp_path / "wind.nc")], **keys)
    felt = ocean.using(*WIND).feel(1, 61, day(0.25))
    ocean.close()
    return [felt[name] for name in WIND]


def named_wind(described=""):
    wind = weather(wx=10, wy=0)
    wind.wx.attrs |= {"standard_name": "eastward_wind", "long_name": described}
    wind.wy.attrs |= {"standard_name": "northward_wind", "long_name": described}
    return wind


@pytest.mark.parametrize("described", ["wind, 10m up", "10-metre wind in 1 m/s", "from 10 m, not 100 m"])
def test_wind_at_ten_metres_is_used_however_that_is_spelt(tmp_path, described):
    assert with_wind(named_wind(described), tmp_path) == pytest.approx([10, 0])


def test_wind_at_another_height_is_used_only_on_request(tmp_path):
    high = named_wind().assign_coords(height=((), 80.0, {"units": "m"}))
    for wind in (named_wind("100 metre wind"), named_wind("at 850 hPa"), high):
        with pytest.raises(InputError, match=r'ocean.variables.wind_east = "wx"'):
            with_wind(wind, tmp_path)
        assert with_wind(wind, tmp_path, variables={"wind_east": "wx"}) == pytest.approx([10, 0])


def test_of_wind_at_several_heights_that_at_ten_metres_is_used(tmp_path):
    height = xr.DataArray([100.0, 10, 50], dims="height", attrs={"units": "m", "positive": "up"})
    with xr.set_options(keep_attrs=True):
        wind = named_wind().map(lambda one: one * (height / 10).drop_attrs()).assign_coords(height=height)
    assert with_wind(wind, tmp_path) == pytest.approx([10, 0])


@pytest.mark.parametrize(
    ("kind", "unit", "angle"), [("from", "degree", 240), ("to", "degrees", 60), ("to", "radian", np.pi / 3)]
)
def test_wind_as_a_speed_and_a_direction(tmp_path, kind, unit, angle):
    wind = weather(ws=36, wd=angle)
    wind.ws.attrs = {"standard_name": "wind_speed", "units": "km/h"}
    wind.wd.attrs = {"standard_name": f"wind_{kind}_direction", "units": unit}
    assert with_wind(wind, tmp_path) == pytest.approx([5 * np.sqrt(3), 5])


def turned_wind(**attrs):
    """Ten metres a second along a grid whose x points 30 degrees north of east at 1 E, 61 N."""
    row, column = np.indices((21, 21)) - 10
    offsets = 0.3 * (column + 1j * row) * np.exp(1j * np.pi / 6)
    place = {
        "lon": (("y", "x"), 1 + offsets.real / np.cos(np.radians(61))),
        "lat": (("y", "x"), 61 + offsets.imag),
    }
    parts = {
        name: (
            ("time", "y", "x"),
            np.full((2, 21, 21), value),
            {"units": "m/s", "standard_name": meaning} | attrs,
        )
        for name, value, meaning in (("u10", 10.0, "eastward_wind"), ("v10", 0.0, "northward_wind"))
    }
    return xr.Dataset(parts, place | {"time": sea(days=(0, 2)).time})


def test_wind_along_its_grid_is_turned_when_grib_or_the_user_says_so(tmp_path):
    turned = pytest.approx([5 * np.sqrt(3), 5], abs=0.1)
    assert with_wind(turned_wind(), tmp_path) == pytest.approx([10, 0])
    assert with_wind(turned_wind(GRIB_uvRelativeToGrid=1), tmp_path) == turned
    for given in ("grid", {"wind": "grid"}):
        assert with_wind(turned_wind(), tmp_path, vectors=given) == turned
    flagged = turned_wind(GRIB_uvRelativeToGrid=1)
    assert with_wind(flagged, tmp_path, vectors={"wind": "east-north"}) == pytest.approx([10, 0])
    with pytest.raises(InputError, match=r"ocean\.vectors\.wind"):
        with_wind(turned_wind(GRIB_gridType="lambert"), tmp_path)
    path = write(flagged, tmp_path / "apart.nc")
    extra = {name: {"files": path, "variable": part} for name, part in zip(WIND, ("u10", "v10"), strict=True)}
    felt = Ocean.from_dataset(sea(), extra=extra).feel(1, 61, day(0))
    assert [felt[name] for name in WIND] == turned


def test_a_unit_of_time_for_the_sea_leaves_the_weather_its_own(tmp_path):
    wind = weather(u10=by_time(0, 4, 8, 12), v10=0)
    assert with_wind(wind, tmp_path, units={"time": "days since 2019-12-31 12:00"}) == pytest.approx([2, 0])


def test_the_wind_of_roms_is_turned_like_its_currents():
    data = analytic.roms(km=90)
    data["Uwind"] = (10 * np.cos(data.angle) + 0 * data.zeta).assign_attrs(units="meter second-1")
    data["Vwind"] = (-10 * np.sin(data.angle) + 0 * data.zeta).assign_attrs(units="meter second-1")
    felt = Ocean.from_dataset(data).feel(20, 73, day(0))
    assert [felt[name] for name in WIND] == pytest.approx([10, 0], abs=1e-3)


def test_a_file_that_serves_nothing_is_reported(tmp_path):
    ocean = open_ocean([write(sea(), tmp_path / "sea.nc"), write(weather(chl=1), tmp_path / "chl.nc")])
    assert ocean.notes == [f"The file {tmp_path / 'chl.nc'} is not used; it holds chl."]


def test_the_currents_in_a_wave_file_do_not_replace_the_oceans(tmp_path):
    waves = weather(ucur=1, vcur=1, uuss=0.1, vuss=0)
    waves.ucur.attrs["standard_name"] = "eastward_sea_water_velocity"
    waves.vcur.attrs["standard_name"] = "northward_sea_water_velocity"
    waves.uuss.attrs["standard_name"] = "sea_surface_wave_stokes_drift_x_velocity"
    data = sea()
    del data.uo.attrs["standard_name"], data.vo.attrs["standard_name"]
    felt = open_ocean([write(data, tmp_path / "sea.nc"), write(waves, tmp_path / "waves.nc")]).feel(
        1, 61, day(0)
    )
    assert [felt["east"], felt["stokes_east"]] == pytest.approx([0.1, 0.1])

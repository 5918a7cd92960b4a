import gsw
import numpy as np
import pytest

from migrata.core.errors import InputError
from migrata.ocean import Ocean, OceanSettings
from tests.ocean.analytic import START
from tests.ocean.seas import sea

FELT = {"temperature": 5, "salinity": 35, "east": 0.1, "north": 0.2}


@pytest.mark.parametrize(
    ("name", "unit", "value"),
    [
        *[("thetao", unit, 5) for unit in ("degC", "DEG C", "°C", "degree_Celsius", "Celsius", "deg. C")],
        *[("thetao", unit, 278.15) for unit in ("K", "kelvin", "degK", "degrees_K")],
        ("thetao", "degF", 41),
        *[("so", unit, 35) for unit in ("", "1", "1e-3", "0.001", "PSU", "PPT", "g/kg", "g kg-1", "PSS-78")],
        ("so", "kg/kg", 0.035),
        *[
            ("uo", unit, 0.1)
            for unit in ("m/s", "m s-1", "m.s-1", "m s**-1", "meter second-1", "meters per second")
        ],
        *[("uo", unit, 10) for unit in ("cm/s", "centimeter/s", "cm s^-1", "CM/SEC")],
        ("uo", "knots", 0.1 * 3600 / 1852),
    ],
)
def test_units_as_files_spell_them(name, unit, value):
    data = sea(**{name: value})
    data[name].attrs["units"] = unit
    assert Ocean.from_dataset(data).feel(1, 61, START) == pytest.approx(FELT, abs=1e-4)


@pytest.mark.parametrize(("name", "field", "unit"), [("thetao", "temperature", "C"), ("uo", "east", "m/s")])
@pytest.mark.parametrize("stated", ["", "furlongs"])
def test_a_missing_unit_is_asked_for(name, field, unit, stated):
    data = sea()
    data[name].attrs["units"] = stated
    with pytest.raises(InputError, match=rf"'{name}' has .*ocean\.units\.{field}"):
        Ocean.from_dataset(data)
    assert Ocean.from_dataset(data, units={field: unit}).feel(1, 61, START) == pytest.approx(FELT)


@pytest.mark.parametrize("fields", [{"thetao": 278}, {"so": [35, 35, -999, 35, 35]}, {"uo": 80}])
def test_impossible_values_are_refused(fields):
    with pytest.raises(InputError, match="which no sea has"):
        Ocean.from_dataset(sea(**fields))


def test_variables_are_found_by_standard_name_and_not_by_decoys():
    data = sea(temp=-20, u=9, v=9, sst=7).rename(thetao="a", so="b", uo="c", vo="d")
    data.sst.attrs = {"standard_name": "sea_surface_temperature", "units": "degC"}
    assert Ocean.from_dataset(data).feel(1, 61, START) == pytest.approx(FELT)


def test_absolute_salinity_becomes_practical():
    data = sea(so=gsw.SR_from_SP(35))
    data.so.attrs = {"standard_name": "sea_water_absolute_salinity", "units": "g kg-1"}
    assert Ocean.from_dataset(data).feel(1, 61, START) == pytest.approx(FELT)


@pytest.mark.parametrize("labelled", [True, False])
def test_conservative_temperature_becomes_potential(labelled):
    absolute = gsw.SR_from_SP(np.reshape([7, 12], (2, 1, 1)))
    data = sea(depths=[0, 40], thetao=gsw.CT_from_pt(absolute, 20), so=absolute)
    if labelled:
        data.thetao.attrs["standard_name"] = "sea_water_conservative_temperature"
        data.so.attrs["standard_name"] = "sea_water_absolute_salinity"
    ocean = Ocean.from_dataset(data, **{} if labelled else {"teos10": True})
    assert data.thetao.max() > 20.8
    np.testing.assert_allclose(ocean.read_columns("temperature", 0), 20, atol=1e-4)
    felt = ocean.feel(1, 61, START, depth=20)
    assert (felt["temperature"], felt["salinity"]) == pytest.approx((20, 9.5), abs=2e-3)


def test_conservative_temperature_without_a_salinity():
    data = sea(so=None)
    data.thetao.attrs["standard_name"] = "sea_water_conservative_temperature"
    with pytest.raises(InputError, match=r"ocean\.teos10 = false"):
        Ocean.from_dataset(data)
    assert Ocean.from_dataset(data, teos10=False).feel(1, 61, START)["temperature"] == 5


def test_the_weather_is_not_the_sea():
    data = sea(thetao=None, so=None, uo=None, vo=None, temp=-20, u=9, v=9)
    data.temp.attrs = {"standard_name": "air_temperature", "units": "degC"}
    data.u.attrs = data.v.attrs = {"long_name": "10 metre wind", "units": "m/s"}
    with pytest.raises(InputError, match=r"'u' is described as '10 metre wind'"):
        Ocean.from_dataset(data)


def test_two_equal_candidates_are_asked_about():
    data = sea().assign(t_mn=lambda data: data.thetao.copy(data=data.thetao + 1))
    with pytest.raises(InputError, match="temperature could be any of thetao, t_mn"):
        Ocean.from_dataset(data)
    assert Ocean.from_dataset(data, variables={"temperature": "t_mn"}).feel(1, 61, START)["temperature"] == 6
    with pytest.raises(InputError, match="Did you mean 't_mn'"):
        Ocean.from_dataset(data, variables={"temperature": "tmn"})


def test_require_names_what_is_missing():
    ocean = Ocean.from_dataset(sea(vo=None))
    assert ocean.fields == ("temperature", "salinity")
    assert "'uo' has no north component" in repr(ocean)
    with pytest.raises(InputError, match=r"no eastward current and no northward.*ocean\.variables\.east"):
        ocean.require("temperature", "east", "north")
    with pytest.raises(InputError, match=r"ocean\.extra\.ice"):
        ocean.read("ice", 0)


@pytest.mark.parametrize(
    ("attrs", "synthetic"),
    [
        ({}, False),
        ({"synthetic": "true"}, True),
        ({"synthetic": np.int8(0)}, False),
        ({"title": "An idealised channel"}, True),
        ({"title": "Currents from synthetic aperture radar"}, False),
    ],
)
def test_synthetic_files_say_so(attrs, synthetic):
    assert Ocean.from_dataset(sea().assign_attrs(attrs)).synthetic is synthetic


def test_settings_round_trip(tmp_path):
    table = {
        "files": ["a/*.nc", "mesh.nc"],
        "depth": "0-30 m",
        "max_gap": "2 d",
        "projection": False,
        "mask": {"variable": "m", "land": 0},
        "extra": {
            "ice": "aice",
            "chl": {"variable": "CHL", "files": "chl.nc", "time": "cyclic", "depth": "5 m"},
        },
        "download": {"lon": [6, 53], "lat": [69, 80], "max_depth": "200 m"},
    }
    settings = OceanSettings.from_dict(table, folder=tmp_path)
    assert (settings.files[0], settings.depth) == (tmp_path / "a/*.nc", (0, 30))
    assert OceanSettings.from_dict(settings.to_dict()) == settings
    assert settings.changed({"depth": "10 m"}).depth == (10, 10)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"depth": 10}, "needs a unit"),
        ({"depth": "-10 m"}, "not a depth"),
        ({"variables": {"temprature": "t"}}, "Did you mean 'temperature'"),
        ({"extra": {"ice": {"variable": "a", "fles": "x"}}}, "Did you mean 'files'"),
        ({"extra": {"ice": {"variable": "a", "time": "cyclic"}}}, "own files"),
        ({"at": "2020-01-01"}, "steady"),
        ({"download": {"lon": [170, -170], "lat": [0, 1]}}, "date line"),
    ],
)
def test_bad_settings(table, message):
    with pytest.raises(InputError, match=message):
        OceanSettings.from_dict(table)

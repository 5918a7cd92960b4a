import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata import InputError
from migrata.core import units
from migrata.core.settings import RelativePath, Seconds, Settings, UtcTime, parse_overrides


class Time(Settings):
    start: UtcTime
    step: Seconds = 60.0


class Plan(Settings):
    time: Time
    field: RelativePath | None = None
    seed: int = 1


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [("6 h", "s", 21600), ("2 Days", "h", 48), ("1e2cm s-1", "m/s", 1), ("1 knot", "m/s", 1852 / 3600)],
)
def test_quantities(text, unit, value):
    assert units.quantity(text, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    ("spellings", "target", "ten"),
    [
        ("m s-1|ms-1|m.s-1|m s**-1|m s^{-1}|meter second-1|Meters per second|m_s-1|m/sec|m*s^-1", "m/s", 10),
        ("cm s-1|cms-1|centimeters/second", "m/s", 0.1),
        ("m2 s-1|m2s-1|m^2/s|meter2 second-1|m2.s-1|m**2 s**-1|m²/s", "m2/s", 10),
        ("degC|°C|deg. C|degrees_Celsius|Celsius degree|degrees C|celcius", "degC", 10),
        ("K|degK|kelvins", "degC", -263.15),
        ("°F|degree_Fahrenheit", "degC", -12.2222222),
        ("in|inches", "cm", 25.4),
        ("fathoms|fm", "m", 18.288),
        ("μm|µm|microns", "mm", 0.01),
        ("ms", "s", 0.01),
    ],
)
def test_units_as_files_and_tables_spell_them(spellings, target, ten):
    for unit in spellings.split("|"):
        scale, offset = units.conversion(unit, target)
        assert 10 * scale + offset == pytest.approx(ten), unit


@pytest.mark.parametrize("text", [6, "6", "1,5 h", "1 h 30", "1 h 3", "6 m", "2-3 h", "1e999 h", "1 s^9^9^9"])
def test_what_is_not_one_duration_is_refused(text):
    with pytest.raises(InputError):
        units.quantity(text, "s")


@given(st.floats(-1e9, 1e9), st.floats(0, 1e9), st.sampled_from(["-", " - ", " to ", "–"]))
def test_a_range_comes_back_in_another_unit(low, width, dash):
    high = low + width
    assert units.span(f"{low!r}{dash}{high!r} cm", "mm") == pytest.approx((10 * low, 10 * high))


@given(st.text("0123.e-+ hms/*^()", max_size=12))
def test_any_text_is_a_quantity_or_an_input_error(text):
    try:
        assert isinstance(units.quantity(text, "s"), float)
    except InputError as error:
        assert str(error)


def test_a_file_gives_utc_times_and_paths_beside_it(tmp_path):
    (tmp_path / "a.toml").write_text('field = "sea.nc"\n[time]\nstart = 2016-01-10T12:00:00+01:00\n')
    plan = Plan.from_file(tmp_path / "a.toml", parse_overrides(["time.step=3 h", "seed=2"]))
    assert plan.time.start == dt.datetime(2016, 1, 10, 11, tzinfo=dt.UTC)
    assert (plan.field, plan.time.step, plan.seed) == (tmp_path.resolve() / "sea.nc", 10800, 2)


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ({"strat": "2016-01-10"}, "unknown key 'time.strat'. Did you mean 'start'"),
        ({}, "'time.start' is missing"),
        ({"start": 2016}, "not a date"),
        ({"start": "2016.5"}, "not a date"),
        ({"start": "2016-01-10", "step": 6}, "time.step: 6 needs a number and a unit"),
    ],
)
def test_messages_name_the_key(time, message):
    with pytest.raises(InputError, match=message):
        Plan.from_dict({"time": time})


@given(st.floats(1e-6, 1e9), st.integers(0, 2**40))
def test_settings_survive_being_written_out(step, seed):
    plan = Plan.from_dict({"time": {"start": "2016-01-10", "step": f"{step} h"}}).changed({"seed": seed})
    assert Plan.from_dict(plan.to_dict()) == plan

"""The origin of a time axis is read to its last character, or refused."""

import datetime as dt

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from migrata.core.errors import InputError
from migrata.ocean import Ocean
from migrata.ocean.readers.time_units import parse_time_unit
from tests.ocean.seas import sea, utc


def first_time(unit, settings=None, **attrs):
    data = sea()
    data.time.attrs = {"units": unit, **attrs}
    return Ocean.from_dataset(data, **settings or {}).times[0]


@pytest.mark.parametrize(
    ("origin", "hour"),
    [
        *[(origin, 0) for origin in ("2020-1-1", "2020-01", "20200101", "2020/01/01 0:0:0", "2020-01-01Z")],
        *[(f"2020-01-01{rest}", 0) for rest in ("T00:00:00Z", " 00:00:0.0 0:00", " 00:00:00 UTC", " (UTC)")],
        *[(f"2020-01-01{rest}", 12) for rest in (" 12", "T12", "_12:00:00", "T1200", "  12:00 +00:00")],
        *[(origin, 12) for origin in ("01-01-2020 12:00:00", "1-JAN-2020 12:00", "20200101120000")],
        ("2020-01-01 00:00:00 UTC+8", -8),
        ("2020-01-01 00:00:00 JST", -9),
        ("2020-01-01  6:00:00 +1:00", 5),
        ("2020-01-01 00:00:00 -0330", 3.5),
        ("2020-01-01 +10", -10),
        ("2020-01-01 -6:00", 6),
        ("31.12.2019 24:00", 0),
    ],
)
def test_origins_as_files_spell_them(origin, hour):
    assert first_time(f"hours since {origin}") == utc(2020, 1, 1) + dt.timedelta(hours=hour)


@pytest.mark.parametrize(
    "origin",
    [
        "2020-01-01 00:00 CST",
        "01-02-2020",
        "2020-01-01 6:00 PM",
        "2020-01-01 local",
        "2014-01-01 2014-01-01",
        "0",
    ],
)
def test_what_is_left_over_is_asked_about_and_the_answer_wins(origin):
    with pytest.raises(InputError, match=r'ocean.units.time = "hours since'):
        first_time(f"hours since {origin}")
    given = {"units": {"time": "hours since 2020-01-01 06:00 +01:00"}}
    assert first_time(f"hours since {origin}", given, time_zone="EST") == utc(2020, 1, 1, 5)


def test_a_zone_beside_the_unit():
    assert first_time("days since 2020-01-01", time_zone="EST") == utc(2020, 1, 1, 5)
    assert first_time("days since 2020-01-01", time_zone="none") == utc(2020, 1, 1)
    with pytest.raises(InputError, match="time_zone is 'EST', which is another"):
        first_time("days since 2020-01-01 00:00 UTC", time_zone="EST")


@given(
    st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1)),
    st.integers(-48, 56),
    st.sampled_from("T "),
)
def test_any_iso_origin_agrees_with_xarray(local, quarters, between):
    origin = local.replace(microsecond=0, tzinfo=dt.timezone(dt.timedelta(minutes=15 * quarters)))
    unit = f"seconds since {origin.isoformat(between)}"
    said = parse_time_unit(unit)
    theirs = xr.decode_cf(xr.Dataset({"t": ((), 0, {"units": unit})})).t.values
    assert np.datetime64(dt.datetime(*said.date) + dt.timedelta(seconds=said.seconds - said.zone)) == theirs

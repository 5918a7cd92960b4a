"""Whose each fix is, and which fixes are kept."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrata import InputError, tracks

GPX = '<gpx version="1.1" creator="x"><trk><name>{}</name><trkseg>{}</trkseg></trk></gpx>'
POINT = '<trkpt lat="{}" lon="{}"><time>2020-05-0{}T10:0{}:00Z</time>{}</trkpt>'
DEGREE = 111_320  # metres along the equator


def losses(read):
    return {reason: count for reason, count in read.dropped.items() if count}


def walk(fixes=200, speed=0.3, interval=3600, seed=0, **columns):
    """A synthetic correlated random walk near the equator."""
    rng = np.random.default_rng(seed)
    steps = speed * interval * rng.gamma(4, 0.25, fixes) * np.exp(1j * rng.normal(0, 0.8, fixes).cumsum())
    places = 20 + steps.cumsum() / DEGREE
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(fixes) * interval, unit="s")
    return pd.DataFrame({"timestamp": times, "lon": places.real, "lat": places.imag, **columns})


def read_text(tmp_path, text, **layout):
    (tmp_path / "t.csv").write_text(text)
    return tracks.read(tmp_path / "t.csv", **layout)


def test_hemispheres_in_columns_of_their_own(tmp_path):
    fixes = read_text(tmp_path, "animal,date,time,lat,N/S,lon,E/W\nA,2016-01-02,06:00,33.9,S,70.1,W").fixes
    assert (fixes["lon"][0], fixes["lat"][0]) == (-70.1, -33.9)


@pytest.mark.parametrize(
    "text",
    [
        "\n\n; SN X\n\nName,Day,Time,Latitude,Longitude,Id,Range,Id,Range\n"
        "X,01-Jun-2020,00:00:00,40,5,1,100,2,200\nX,01-Jun-2020,12:00:00,40.1,5.1,3,100,4,200",
        "DeployID,Ptt,Date,Most Likely Latitude,Most Likely Longitude\n"
        "X,1,01-Jun-2020 00:00:00,40,5\nX,1,01-Jun-2020 12:00:00,40.1,5.1",
    ],
)
def test_wildlife_computers_files_need_no_options(tmp_path, text):
    last = read_text(tmp_path, text).fixes.iloc[-1]
    assert list(last[["animal", "time", "lon"]]) == ["X", pd.Timestamp("2020-06-01 12:00Z"), 5.1]


def test_the_order_of_rows_settles_the_hour_when_clocks_go_back():
    frame = pd.concat([walk(12, interval=1800, animal=name) for name in "ab"])
    utc = frame["timestamp"] + (pd.Timestamp("2018-10-27 22:00") - pd.Timestamp("2020-01-01"))
    frame["timestamp"] = utc.dt.tz_localize("UTC").dt.tz_convert("Europe/Vienna").dt.tz_localize(None)
    assert list(tracks.read(frame, zone="Europe/Vienna").fixes["time"].dt.tz_localize(None)) == list(utc)


@pytest.mark.parametrize("bad", ["25:00:01,10,50", "7:00:01,ten,50", "7:00:01,10,95", "7:00:01,-999,-999"])
def test_a_bad_row_is_named_and_can_be_dropped(tmp_path, bad):
    text = f"date,time,lon,lat\n2020-01-01,7:00:00,10,50\n2020-01-01,{bad}\n2020-01-01,7:00:02,10.00002,50"
    with pytest.raises(InputError, match=r"line 3.*skip_bad_rows=True"):
        read_text(tmp_path, text)
    read = read_text(tmp_path, text, skip_bad_rows=True)
    assert (len(read.fixes), losses(read)) == (2, {"unreadable": 1})


def detections(**columns):
    hours = np.arange(60)
    times = pd.Timestamp("2019-08-01") + pd.to_timedelta(2 * hours, unit="h")
    frame = pd.DataFrame({name: [f"{start}{hour % 3}" for hour in hours] for name, start in columns.items()})
    return frame.assign(dateCollectedUTC=times, decimalLongitude=-60 + 0.1 * (hours % 3), decimalLatitude=45)


def test_detections_of_three_fish_stay_put():
    found = tracks.describe(detections(catalogNumber="P-", tagName="A69-", station="S"))
    assert list(found.animals["path_km"]) == [0, 0, 0]


@pytest.mark.parametrize("column", ["Sender", "codespace_id", "Tier"])
def test_rows_that_fall_into_tracks_by_an_unknown_column_are_not_one_animal(column):
    with pytest.raises(InputError, match=f'animal="{column}"'):
        tracks.read(detections(**{column: "x"}))
    assert tracks.read(detections(**{column: "x"}), animal=column).summary()["animals"] == 3


@pytest.mark.parametrize("in_time_order", [False, True])
def test_mixed_animals_without_any_column_are_refused(in_time_order):
    one, other = walk(interval=60), walk(interval=60, seed=1)
    both = pd.concat(
        [one, other.assign(lon=other["lon"] + 0.1, timestamp=other["timestamp"] + pd.Timedelta("30s"))]
    )
    with pytest.raises(InputError, match="cannot be one animal"):
        tracks.read(both.sort_values("timestamp") if in_time_order else both)


def test_one_animal_is_not_split_by_its_other_columns():
    frame = walk(satellites=np.arange(200) % 5, mode=np.where(np.arange(200) % 7, "3D", "2D"), id=range(200))
    read = tracks.read(pd.concat([frame[100:], frame[:100]]))
    assert (read.summary()["animals"], len(read.fixes)) == (1, 200)
    assert "satellites, mode" in read.notes[0]


@pytest.mark.parametrize("blank", ["", "NA"])
def test_rows_of_a_tag_that_is_on_no_animal_are_counted(tmp_path, blank):
    rows = [f"2020-05-01 0{hour}:00,9,47.7,t1,{'Ada' if hour > 3 else blank}\n" for hour in range(8)]
    read = read_text(
        tmp_path, "timestamp,lon,lat,tag-local-identifier,individual-local-identifier\n" + "".join(rows)
    )
    assert (set(read.fixes["animal"]), losses(read)) == ({"Ada"}, {"missing_animal": 4})
    with pytest.raises(InputError, match="line 2: 'animal' is empty"):
        read_text(tmp_path, "timestamp,lon,lat,place,animal\n" + "".join(rows))


def test_names_that_differ_by_case_are_one_animal_unless_their_tracks_say_not():
    assert tracks.read(walk(animal=["Ada", "ada"] * 100)).summary()["animals"] == 1
    assert tracks.read(pd.concat([walk(animal="Rb"), walk(seed=1, animal="rB")])).summary()["animals"] == 2


@pytest.mark.parametrize(("name", "day", "animals"), [("ACTIVE LOG", 2, 2), ("Dog", 1, 2), ("Rex", 2, 1)])
def test_gpx_tracks_of_one_name_in_two_files(tmp_path, name, day, animals):
    for file, (lat, date) in {"rex": (47.7, 1), "fido": (47.73, day)}.items():
        points = "".join(POINT.format(lat, 9 + minute * 1e-4, date, minute, "") for minute in range(5))
        (tmp_path / f"{file}.gpx").write_text(GPX.format(name, points))
    pattern = "{animal}" if name == "Dog" else None
    found = tracks.describe([tmp_path / "rex.gpx", tmp_path / "fido.gpx"], file_names=pattern).summary()
    assert (found["animals"], found["median_speed_m_s"]) == (animals, pytest.approx(0.125, abs=0.001))


def test_two_downloads_of_one_collar_are_one_animal():
    read = tracks.read([walk(animal="a")[:150], walk(animal="a")[100:]])
    assert (read.summary()["animals"], losses(read)) == (1, {"duplicate": 50})


@pytest.mark.parametrize("failed", [(0, 0, 1, 1, ""), (47.7, 9, 1, 1, "<fix>none</fix>")])
def test_a_gpx_point_without_a_fix_is_dropped(tmp_path, failed):
    points = POINT.format(47.7, 9, 1, 0, "") + POINT.format(*failed) + POINT.format(47.7, 9.001, 1, 2, "")
    (tmp_path / "a.gpx").write_text(GPX.format("a", points))
    assert losses(tracks.read(tmp_path / "a.gpx")) == {"missing_position": 1}


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (["00,3,10,60", "06,B,10.6,60.2", "06,3,10.02,60", "12,3,10.04,60"], "duplicate"),
        (["00,3,10,60", "01,3,10.01,60", "02,B,13,60", "03,3,10.03,60", "04,3,10.04,60"], "too_fast"),
        (["00,A,10.5,60", "01,3,10,60", "02,2,10.01,60", "03,1,10.03,60", "04,3,10.04,60"], "too_fast"),
    ],
)
def test_a_poor_argos_fix_adds_nothing_to_the_path(tmp_path, rows, reason):
    text = "id,date,lc,lon,lat\n" + "".join(f"s,2020-01-01 {row[:2]}:00{row[2:]}\n" for row in rows)
    read = read_text(tmp_path, text)
    assert losses(read) == {reason: 1}
    assert tracks.describe(read).animals["path_km"][0] == pytest.approx(2.23, abs=0.01)


def test_each_fix_keeps_its_class_and_error():
    frame = walk(3, lc=["3", "B", "1"], smaj=[np.nan, np.nan, 400], smin=[np.nan, np.nan, 400])
    read = tracks.read(frame)
    # 68% of a circular normal lies within 1.51 standard deviations.
    np.testing.assert_allclose(read.fixes["error_m"], [490 / 1.51, 10_280 / 1.51, 400 / 2**0.5], rtol=1e-3)
    pd.testing.assert_frame_equal(tracks.read(read.to_frame()).fixes, read.fixes)


@settings(max_examples=25)
@given(st.sampled_from([(0.05, 14_400), (0.5, 1), (1, 600), (17, 1)]), st.integers(0, 197), st.integers(1, 3))
def test_wild_fixes_are_dropped_and_no_others(pace, first, count):
    frame = walk(200, *pace, seed=first)
    assert not losses(tracks.read(frame))
    wild = range(first, first + count)
    frame.loc[wild, "lat"] += 300 * (count + 1) * pace[1] / DEGREE / (1 if pace[1] < 1000 else 4)
    assert list(tracks.read(frame).fixes["lon"]) == list(frame.drop(wild)["lon"])
    assert not losses(tracks.read(frame, keep_outliers=True))


def test_a_lone_leap_that_a_bird_could_make_is_not_a_deers():
    frame = walk(500, speed=0.05)
    frame.loc[250, "lat"] += 0.3
    assert losses(tracks.read(frame)) == {"too_fast": 1}


@pytest.mark.parametrize(
    "away", [np.arange(500) % 24 == 12, np.clip(np.arange(500) - 200, 0, 6), np.arange(500) == 499]
)
def test_the_real_flights_of_a_resting_bird_stay(away):
    """Daily trips of one fix, a migration, and a departure as the track ends."""
    frame = walk(500, speed=0.003)
    assert not losses(tracks.read(frame.assign(lat=frame["lat"] + 0.4 * away)))


def test_an_unknown_flag_or_a_second_utm_zone_is_asked_about():
    with pytest.raises(InputError, match="'QC' may be a flag"):
        tracks.read(walk(4, QC=[1, 1, 4, 1]))
    projected = walk(2, x=[7e5, 3e5], y=5e6, utm_zone=[32, 33])
    with pytest.raises(InputError, match="'utm_zone' may be a UTM zone"):
        tracks.read(projected, crs="EPSG:32632")


def test_tracks_at_sea_give_the_values_of_their_manifest(shared):
    def animals(name):
        return tracks.describe(shared(f"data/real_seas/tracks/{name}")).animals

    barents, mediterranean = animals("drifters_barents_2022.nc"), animals("drifters_med_2005.csv")
    assert list(barents["fixes"]) == [1027, 2287]
    assert list(barents["path_km"]) == pytest.approx([394, 1991], abs=0.6)
    assert list(mediterranean["fixes"]) == [82, 146]
    assert list(mediterranean["path_km"]) == pytest.approx([235, 523], abs=0.6)
    assert animals("turtle_argos.csv")["beeline_km"][0] == pytest.approx(1150, abs=5)

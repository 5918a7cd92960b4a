import numpy as np
import openpyxl
import pandas as pd
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from migrata import InputError
from migrata.cli.tables import reads_tables
from migrata.io import tables
from migrata.io.tables import roles
from migrata.io.tables.names import label_keys


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tables.read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "lat,lon\n-33.9,-70.1",
        "lat,N/S,lon,E/W\n33.9,S,70.1,W",
        "lat,,lon,\n33.9,S,70.1,W",
        "lat_hem,lon_hem,lat,lon\nsouth,west,33.9,70.1",
        "lat,lon,hemisphere\n33.9,70.1,SW",
        "lat,lon,h1,h2\n33.9,70.1,S,W",
        "lat,NS,lon,EW\n-33.9,S,-70.1,W",
        "Latitude (°S),Longitude (°W)\n33.9,70.1",
        "lat_S,lon_W\n33.9,70.1",
        "lat,lon\ndegrees_south,degrees_west\n33.9,70.1",
        "lat,lon\n33.9 S,W70.1",
        "lat,lon\n33°54'S,70° 6.0' W",
        "lat,lon\n-33 54 00,-70:06:00",
        "lat_deg,lat_min,lon_deg,lon_min\n-33,54,-70,6",
        "lat_deg,lat_min,NS,lon_deg,lon_min,EW\n33,54,S,70,6,W",
    ],
)
def test_a_position_is_the_same_however_its_hemispheres_are_written(read, text):
    table = read(text)
    np.testing.assert_allclose(tables.read_positions(table), [[-70.1], [-33.9]])
    assert table.account() == []


def test_sites_called_north_and_south_are_no_hemispheres(read):
    assert list(tables.read_positions(read("lon,lat,site\n2,60,north\n2,59,south"))[1]) == [60, 59]


@pytest.mark.parametrize(
    "text", ["lat,NS,lon\n-33.9,N,1", "lat,NS,lon\n33.9,S,1\n33.9,,1", "lat,lon\n3 E,4 N"]
)
def test_hemispheres_that_disagree_are_refused(read, text):
    with pytest.raises(InputError, match="line"):
        tables.read_positions(read(text))


@pytest.mark.parametrize(
    "text",
    [
        "time,x\n2016-01-31 11:00,1",
        "time (CET),x\n2016-01-31 12:00,1",
        "time_cet,x\n2016-01-31 12:00,1",
        "time,x\nCET,m\n2016-01-31 12:00,1",
        "time,x\n2016-01-31 13:00 CEST,1",
        "date,time (UTC-3)\n31/01/16,08:00",
        "date,time\n2016-01-31,1100",
        "time,timezone\n2016-01-31 06:00,America/New_York",
        "time,utc_offset\n2016-01-31 16:30,5.5",
        "time (local),time (UTC)\n2016-01-31 18:00,2016-01-31 11:00",
        "time,zone\n2016-01-31 12:00,Europe/Oslo",
        "date,hour\n2016-01-31,11",
        "year,month,day,time\n2016,1,31,11:00",
        "year,month,day,hour\n2016,1,31,11",
        "last_updated,Day,Time\n2020-01-01,31-Jan-16,11:00:00",
    ],
)
def test_a_time_is_the_same_however_its_zone_is_stated(read, text):
    assert list(tables.read_times(read(text))) == [pd.Timestamp("2016-01-31 11:00Z")]


@pytest.mark.parametrize("name", ["time (CET)", "time (IST)", "local time"])
def test_a_zone_that_could_be_two_is_asked_about(read, name):
    table = read(f"{name},x\n2016-07-01 12:00,1")
    with pytest.raises(InputError, match=r"line 2.*zone="):
        tables.read_times(table, keys=("zone",))
    assert tables.read_times(table, zone="Europe/Rome").iloc[0] == pd.Timestamp("2016-07-01 10:00Z")


def test_a_year_of_two_digits_is_in_the_past_unless_a_near_year_is_known(read):
    table = read("date,x\n25/03/65,1\n25-Mar-65,1\n25/03/05,1")
    assert list(table.times("date").dt.year) == [1965, 1965, 2005]
    assert list(table.times("date", near=2050).dt.year) == [2065, 2065, 2005]
    assert "'25/03/65' is read as 1965-03-25" in table.account()[0]


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_each_series_settles_a_change_of_clocks(step):
    utc = pd.date_range("2018-10-27 23:00Z", periods=8, freq="30min").repeat(2)[::step]
    table = tables.as_table(pd.DataFrame({"time": utc.tz_convert("Europe/Vienna").tz_localize(None)}))
    assert list(table.times("time", zone="Europe/Vienna", series=np.arange(16) % 2)) == list(utc)


@pytest.mark.parametrize(
    "text",
    [
        "hour,depth\n0,5\n12,15",
        "hour,depth\n,cm\n0,500\n12,1500",
        "hour,depth\n(h),[km]\n0,0.005\n12,0.015",
        "hour,Depth (cm)\n0,500\n12,1500",
        "hour,depth_ft\n0,16.4042\n12,49.2126",
        "hour,depth in cm\n0,500\n12,1500",
        "hour,depth\nsolar time,cm\n0,500\n12,1500",
        "hour,depth,unit\n0,500,cm\n12,15,m",
        "hour,depth,depth_units\n0,5000,mm\n12,1500,cm",
    ],
)
def test_units_are_converted_wherever_they_are_stated(read, text):
    table = read(text)
    np.testing.assert_allclose(table.numbers(table.needed(roles.DEPTH), unit="m"), [5, 15], rtol=1e-6)


def test_temperatures_convert_and_a_wrong_unit_is_refused(read):
    assert list(read("id,temp (°F)\na,50\nb,212").numbers("temp (°F)", unit="degC")) == pytest.approx(
        [10, 100]
    )
    with pytest.raises(InputError, match="'kg', which does not convert to m"):
        read("id,depth\n,kg\na,5").numbers("depth", unit="m")


@pytest.mark.parametrize("code", ["-999", "-9999.0", "-99", "9999", "-999.9", "9.96921e36"])
def test_a_missing_code_is_named_and_can_be_declared(read, code):
    text = f"id,size\na,4\nb,{code}\nc,2\nd,1"
    with pytest.raises(InputError, match=r"line 3.*code for a missing value"):
        read(text).numbers("size")
    np.testing.assert_array_equal(read(text, missing=[code]).numbers("size"), [4, np.nan, 2, 1])


def test_a_value_among_its_like_is_no_code(read):
    table = read("d2h,x,n\n-99,-999,999\n-60,-1200,1\n-45,40,2\n-50,3,3")
    assert [table.numbers("d2h")[0], table.numbers("x")[0], tables.read_counts(table)[0]] == [-99, -999, 999]


def test_labels_that_look_alike_are_one(read):
    spellings = [
        "north bank",
        "North Bank",
        "North\u00a0Bank",
        "North Bank",
        "N\u043erth_Bank\u200b",
        "7.0",
        "",
    ]
    table = read("site,x\n" + "".join(f"{site},1\n" for site in spellings))
    assert list(table.labels("site")) == ["North Bank"] * 5 + ["7", ""]
    assert "'north bank' is 'North Bank'" in table.account()[0]


def test_each_column_is_used_reported_or_asked_about(read):
    def release(text, **options):
        table = read(text, **options)
        tables.read_positions(table), tables.read_times(table)
        return tables.read_counts(table), table.account(roles.FLAG)

    counts, notes = release("lon,lat,n_fish,last_updated,ship\n2,62,900,2020-01-01,Sars")
    assert (list(counts), notes) == ([900], ["t.csv: 2 columns not used (last_updated, ship)."])
    for column, cells in {
        "set_out": ["2016-01-05"] * 2,
        "total eggs": [5, 9],
        "QC": [1, 4],
        "doy": [5, 9],
    }.items():
        text = f"lon,lat,{column}\n2,62,{cells[0]}\n3,62,{cells[1]}"
        with pytest.raises(InputError, match=f"column '{column}' may be.*ignore="):
            release(text)
        assert "ignored" in release(text, ignore=[column])[1][0]
    with pytest.raises(InputError, match="count, n_fish could each be"):
        release("lon,lat,count,n_fish\n2,62,1,900")


def test_the_animal_outranks_its_samples_and_an_unknown_identifier_is_asked_about(read):
    assert tables.animal_column(read("sample_id,otolith_id\ns1,a\ns2,a\ns3,b")) == "otolith_id"
    table = read("id,SpecNo,x\n1,a,1\n2,a,1\n3,b,1")
    assert tables.animal_column(table) == "id"
    with pytest.raises(InputError, match="'SpecNo' may be the animal"):
        table.account()


def test_flagged_rows_are_left_out_and_reported(read):
    table = tables.without_flagged(read("x,exclude,valid\n1,no,1\n2,TRUE,1\n3,,0"))
    assert list(table.numbers("x")) == [1]
    assert "2 flagged rows left out (line 3, 4)" in table.account()[0]


def test_a_command_and_a_settings_file_name_sheets_encodings_and_separators(tmp_path):
    book = openpyxl.Workbook()
    for title in "ab":
        sheet = book.create_sheet(title)
        sheet.append(["sheet", "x"]), sheet.append([title, 1])
    book.save(tmp_path / "t.xlsx")
    app = typer.Typer()

    @app.command()
    @reads_tables
    def show(first: str, second: str, **reading):
        read = tables.TableOptions(**reading).read_tables(first, second)
        print(*(table.text("sheet").iloc[0] for table in read))

    done = CliRunner().invoke(app, [*[str(tmp_path / "t.xlsx")] * 2, "--sheet", "b", "--sheet", "a"])
    assert done.output == "b a\n"
    with pytest.raises(InputError, match=r'release.sheet = "a"'):
        tables.TableOptions().read_table(tmp_path / "t.xlsx", "release")
    (tmp_path / "t.txt").write_bytes("site:x\nЖдл:1\n".encode("cp1251"))
    table = tables.TableOptions(encoding="cp1251", separator=":").read_table(tmp_path / "t.txt")
    assert list(table.text("site")) == ["Ждл"]


@pytest.mark.parametrize(
    ("wanted", "rows"),
    [
        ({"year": 2008, "ship": ["g.o. sars", "JH"]}, [0, 1]),
        ({"depth": "> 100"}, [1, 2]),
        ({"year": "2008..2009", "date": "<= 2008-02-15"}, [0, 1]),
    ],
)
def test_rows_are_picked_by_conditions(read, wanted, rows):
    text = "row,year,ship,depth,date\n0,2008,JH,50,2008-02-01\n1,2008,G.O. Sars,150,2008-02-15 18:00\n"
    table = read(text + "2,2009,JH,250,2009-02-01")
    assert list(tables.rows_where(table, wanted).numbers("row")) == rows
    with pytest.raises(InputError, match="Did you mean 'JH'"):
        tables.rows_where(table, {"ship": "JHH"})


@given(st.lists(st.text("aB1 _-.ø0", max_size=5), min_size=1))
def test_many_labels_get_the_keys_that_each_would(labels):
    assert list(label_keys(pd.Index(labels, dtype="str"))) == list(map(tables.label_key, labels))


@pytest.mark.parametrize(
    "text",
    [
        "lon,count (thousands)\n2,9",
        "lon,count\ndegE,(x 1000)\n2,9",
        "lon,count,unit\n2,0.009,millions",
        "lon;count (1 000 000)\n2;0.009",
        "lon,count (fish)\n2,9000",
    ],
)
def test_counts_in_thousands_or_millions(read, text):
    assert list(tables.read_counts(read(text))) == [9000]


def test_a_heading_may_state_the_order_of_dates_and_split_off_the_time(read):
    table = read("release_date (mm/dd/yyyy),x\n01/02/2016,1")
    assert tables.read_times(table, roles.TIME.preferring("release_date")).iloc[0].month == 1
    table = read("release_date,release_time\n2016-01-05,12:00")
    assert tables.read_times(table, roles.TIME.preferring("release_time")).iloc[0].hour == 12


def test_a_name_and_a_row_of_units_must_agree(read):
    with pytest.raises(InputError, match="'depth_m' in cm"):
        read("hour,depth_m\n,cm\n0,500").numbers("depth_m", unit="m")


def test_a_flag_that_a_reader_does_not_apply_is_asked_about(read):
    with pytest.raises(InputError, match="'exclude' may be a flag"):
        read("x,exclude\n1,0\n2,1").account(roles.FLAG)


def test_an_unknown_column_of_hours_beside_a_date_is_asked_about(read):
    table = read("date,klokke\n2016-01-05,12:00")
    tables.read_times(table)
    with pytest.raises(InputError, match="'klokke' may be the time of day"):
        table.account()

"""Any column can be given any role, and rows can be chosen, in every table alike."""

import numpy as np
import pandas as pd
import pytest

from migrata import InputError
from migrata.io.tables import TableOptions, read_catches, read_positions, read_table, read_times, roles
from migrata.io.tables.zones import zone_in
from tests.cures import asked

HAULS = pd.DataFrame(
    {"Tiefe (ft)": [10, 20], "depth": [1, 2], "Tag": "2020-01-05", "Uhr": ["06:00", "07:30"]}
)


def test_a_chosen_column_outranks_a_known_name_and_keeps_its_unit():
    table = read_table(HAULS, columns={"Depth": "tiefe (ft)", "time": "Tag+Uhr"})
    np.testing.assert_allclose(table.numbers(table.needed(roles.DEPTH), unit="m"), [3.048, 6.096])
    assert read_times(table).dt.strftime("%d %H:%M").tolist() == ["05 06:00", "05 07:30"]
    assert "1 column not used (depth)" in table.account()[-1]


def test_a_misspelt_role_or_column_is_an_error():
    with pytest.raises(InputError, match="Did you mean 'Uhr'"):
        read_table(HAULS, columns={"time": "Uhrr"})
    table = read_table(HAULS, columns={"dept": "Tiefe (ft)"})
    table.needed(roles.DEPTH)
    with pytest.raises(InputError, match="Did you mean 'depth'"):
        table.account()


def test_among_several_tables_an_option_applies_where_its_column_is():
    options = TableOptions(columns={"depth": ["Tiefe (ft)", "z2"]}, where={"Uhr": "06:00"})
    first, second = options.read_tables(HAULS, pd.DataFrame({"z2": [5, 6]}))
    assert [(len(table), table.needed(roles.DEPTH)) for table in (first, second)] == [
        (1, "Tiefe (ft)"),
        (2, "z2"),
    ]


def test_a_settings_file_is_told_its_own_keys(tmp_path):
    (tmp_path / "t.csv").write_text("x1,y1,Art code\n1,2,3\n")
    table = TableOptions().read_table(tmp_path / "t.csv", "release")
    with pytest.raises(InputError, match=r'release\.columns\.lon = "NAME"'):
        read_positions(table)
    assert table.hint("where", {"Art code": "it's"}) == '''release.where."Art code" = "it's"'''


def test_one_of_two_columns_of_one_name_can_be_passed_over(tmp_path):
    (tmp_path / "t.csv").write_text("depth,lon,depth\n1,2,3\n")

    def depth(**options):
        table = read_table(tmp_path / "t.csv", **options)
        return table.numbers(table.needed(roles.DEPTH))[0]

    assert asked(depth, "could each be") == [1]


@pytest.mark.parametrize("column", ["QC", "species", "individual-taxon-canonical-name"])
def test_a_column_that_divides_the_rows_has_two_cures(column):
    def rows(**options):
        table = read_table(pd.DataFrame({column: ["a b", "a b", "c"], "depth": 1}), **options)
        table.account(roles.FLAG)
        return len(table)

    assert asked(rows) == [2, 3]


def test_notes_are_said_once_and_a_short_list_says_so():
    names = [f"r{ring} (cm)" for ring in range(9)]
    table = read_table(pd.DataFrame(1, [0], names))
    for name in names:
        table.numbers(name, unit="m")
    [note] = table.account()
    assert note.startswith("The table: converted from cm to m: 'r0 (cm)'") and note.endswith("and 3 more.")


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("datetimePST", "PST"),
        ("DateTimeEDT", "EDT"),
        ("timestampcet", "cet"),
        ("PSTTime", "PST"),
        ("time_SGT", "SGT"),
        ("time (+02:00)", "+02:00"),
        ("time_Europe/Oslo", "Europe/Oslo"),
        ("Date/Time", None),
        ("Start/End", None),
        ("TIME_ESTIMATE", None),
        ("time_estimated", None),
        ("latest", None),
        ("date_START", None),
    ],
)
def test_a_zone_in_a_name(name, zone):
    assert zone_in(name) == zone


def catches(table, name="catch", **options):
    read = read_table(pd.DataFrame(table), **options)
    values = read_catches(read, name).values
    read.account()
    return values.tolist()


def test_catches_are_divided_by_their_effort_and_densities_are_not():
    assert catches({"catch": [10, 30], "volume_m3": [1, 3]}) == [20, 20]
    assert catches({"catch/m3": [10, 30], "volume_m3": [1, 3]}, "catch/m3") == [10, 30]
    unknown = {"catch": [10, 30], "soak time": [1, 3]}
    assert asked(lambda **options: catches(unknown, **options)) == [[20, 20], [10, 30]]
    unclear = {"Calanus": [0.5, 1.5], "volume": [1, 3]}
    assert asked(lambda **options: catches(unclear, "Calanus", **options)) == [[1, 1], [0.5, 1.5]]


def test_one_strange_hemisphere_does_not_move_the_others():
    table = pd.DataFrame({"lat": 33.0, "N/S": ["S", "S", "unsure"], "lon": 70.0, "E/W": "W"})
    with pytest.raises(InputError, match="line 3: 'unsure' in column 'N/S' is not a hemisphere"):
        read_positions(read_table(table))

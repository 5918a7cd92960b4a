from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata import InputError
from migrata.maturation import Layout, Options, read_scales, simulate
from migrata.maturation.model.design import plan
from tests.cures import asked, keywords

RADII = [f"radius_{ring}" for ring in range(1, 10)]


def widths_of(table):
    return np.diff(table[RADII], axis=1, prepend=0)


def as_widths(table, name="width_{}"):
    rings = {name.format(ring): column for ring, column in enumerate(widths_of(table).T, start=1)}
    return table.drop(columns=RADII).assign(**rings)


def as_rows_of_rings(table):
    rows = table.melt(["fish", "age", "maturation_age"], RADII, "ring", "radius").dropna()
    rows["ring"] = rows["ring"].str.removeprefix("radius_")
    return rows.sort_values(["fish", "ring"], ascending=[True, False])


def with_edge(table):
    radii = np.column_stack([table[RADII], np.full(len(table), np.nan)])
    radii[np.arange(len(table)), table["age"]] = np.nanmax(radii, axis=1) + 0.05 * (table["fish"] % 3)
    return table.assign(**dict(zip([*RADII, "radius_10"], radii.T, strict=True)))


FORMS = {
    "as it is": lambda table: table,
    "widths": as_widths,
    "unnamed widths": lambda table: as_widths(table, "Zone {}"),
    "unnamed radii": lambda table: table.rename(columns=lambda name: name.replace("radius_", "Z")),
    "microns": lambda table: table.drop(columns=RADII).join((1000 * table[RADII]).add_suffix(" (µm)")),
    "a row per ring": as_rows_of_rings,
    "edge": with_edge,
    "zeros for blanks": lambda table: table.fillna(0),
    "columns reversed": lambda table: table[table.columns[::-1]],
    "ages with a plus": lambda table: table.assign(age=table["age"].astype(str) + "+"),
}


@pytest.mark.parametrize("form", FORMS)
@given(seed=st.integers(0, 3))
def test_every_layout_gives_the_same_widths(form, seed):
    table = simulate(40, ages=range(3, 10), seed=seed)
    scales = read_scales(FORMS[form](table))
    np.testing.assert_allclose(scales.widths[:, :9], widths_of(table))
    assert list(scales.fish["maturation_age"]) == list(table["maturation_age"])
    assert not scales.left_out


def test_a_lab_that_omits_the_last_ring_loses_no_fish():
    table = simulate(200, ages=range(4, 10))
    table[RADII] = table[RADII].where(np.arange(1, 10) < table[["age"]].to_numpy())
    design, scales = plan(read_scales(table), Options())
    assert len(scales) == 200
    assert list(design.rings) == list(design.ages - 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"age": 2, "z1": [1.5, 1.4], "z2": [1.7, 1.8]}), "could be radii or widths"),
        (as_widths(simulate(40), "radius_{}"), "named as radii but look like widths"),
        (
            simulate(40).rename(columns=lambda n: n.replace("radius", "width")),
            "named as widths but look like",
        ),
        (simulate(40).drop(columns="radius_3"), "numbered 1, 2, 3"),
        (simulate(40).drop(columns="age"), "age="),
        (simulate(40).drop(columns=RADII), "cannot tell where the rings are"),
        (simulate(40).assign(maturity=3), "immature="),
        (
            as_rows_of_rings(simulate(40)).assign(fish=lambda rows: rows["fish"] % 5),
            "has a ring twice",
        ),
    ],
)
def test_what_cannot_be_told_is_asked(table, message):
    with pytest.raises(InputError, match=message):
        read_scales(table)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"radius_3": 0.1}, "radii shrink or stand still"),
        ({"radius_2": np.nan}, "a gap in the rings"),
        ({"radius_7": 20}, "more rings than years"),
        ({"radius_6": np.nan}, "fewer rings than years"),
        ({"maturation_age": 7}, "maturation after capture"),
        ({"maturation_age": 2}, "the only fish of its class"),
        ({"maturation_age": 4.5}, "maturation age is not a whole number of years"),
        ({"maturation_age": 0}, "immature at capture"),
        ({"age": np.nan}, "age is missing or not a whole number of years"),
        (
            {name: 1000 * ring for ring, name in enumerate(RADII[:6], 1)},
            "rings in another unit than the rest",
        ),
    ],
)
def test_a_bad_fish_is_named_by_line_and_counted(tmp_path, change, problem):
    table = simulate(300, ages=6).astype({"age": float})
    table.loc[10, list(change)] = list(change.values())
    table.to_csv(tmp_path / "fish.csv", index=False)
    _, scales = plan(read_scales(tmp_path / "fish.csv"), Options())
    assert (len(scales), scales.left_out) == (299, {problem: 1})
    assert f"Left out 1 fish: {problem} (line 12)." in scales.problem_lines()


def test_a_fish_entered_twice_counts_once():
    table = simulate(30)
    assert read_scales(pd.concat([table, table.head(2)])).left_out == {"repeats an earlier row": 2}


def test_norwegian_radii_give_the_known_mean_widths(shared):
    layout = Layout(fish=("station", "specimen"), calibration="calibration", scale=2, unit="mm")
    scales = read_scales(shared("data/life/herring_norwegian_2021_radii.csv"), layout)
    means = np.exp(np.nanmean(np.log(scales.widths[:, :7]), axis=0))
    np.testing.assert_allclose(means, [1.58, 0.94, 0.98, 0.69, 0.56, 0.31, 0.22], atol=0.006)
    assert (len(scales), scales.fish["year_class"].iloc[0]) == (206, 2016)


def test_the_sitka_archive_is_read_as_widths_without_options(shared):
    path = shared("data/life/herring_sitka_archive_increments.csv")
    scales, raw = read_scales(path), pd.read_csv(path).filter(like="CSW")
    gaps = (raw.isna() & raw.bfill(axis=1).notna()).any(axis=1)
    assert list(scales.problems["line"]) == list(raw.index[gaps] + 2)
    np.testing.assert_allclose(scales.widths, raw[~gaps])


def read_thrice(table):
    rows = table.loc[table.index.repeat(3)].reset_index(drop=True).assign(reader=list("ABC") * len(table))
    rows[RADII] += np.tile([-0.01, 0, 0.01], len(table))[:, None] * np.random.default_rng(0).uniform(size=9)
    return rows


def by_ring(rows):
    long = rows.melt([name for name in rows if name not in RADII], RADII, "ring", "radius").dropna(
        subset="radius"
    )
    return long.assign(ring=long["ring"].str.removeprefix("radius_").astype(int))


READINGS = {
    "named": lambda rows: rows,
    "shuffled": lambda rows: rows.sample(frac=1, random_state=0),
    "an unheard-of name": lambda rows: rows.rename(columns={"fish": "Kala"}).assign(id=rows.index),
    "sample_id": lambda rows: rows.rename(columns={"fish": "sample_id"}),
    "numbered within stations": lambda rows: rows.assign(station=rows["fish"] // 10, fish=rows["fish"] % 10),
    "a row per ring": by_ring,
}


@pytest.mark.parametrize("form", READINGS)
def test_three_readings_are_one_fish(form):
    table = simulate(150, ages=range(6, 10))
    read = partial(read_scales, READINGS[form](read_thrice(table)))
    if form in ("an unheard-of name", "sample_id", "numbered within stations"):
        with pytest.raises(InputError) as question:
            read()
        read = partial(read, **keywords(question.value)[0])
    scales = read()
    assert len(scales) == 150
    found, expected = (np.sort(np.nansum(widths, axis=1)) for widths in (scales.widths, widths_of(table)))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_readers_vote_on_the_label_unless_one_is_chosen():
    rows = read_thrice(simulate(40, ages=9))
    truth = rows["maturation_age"][0]
    rows.loc[0, "maturation_age"] = 9
    voted, first = (read_scales(rows, Layout(readings=how)) for how in (None, "reader=a"))
    assert (voted.fish["maturation_age"][0], first.fish["maturation_age"][0]) == (truth, 9)
    assert list(voted.problems["problem"]) == ["its readings disagree on age or maturity"]
    np.testing.assert_allclose(first.widths, widths_of(rows[::3]))


def test_many_rounded_fish_raise_no_question():
    assert len(read_scales(simulate(20_000, ages=(3, 4)).drop(columns="fish"))) == 20_000


def test_numbers_that_restart_are_asked_about():
    table = simulate(200, ages=8)
    read = partial(read_scales, table.assign(fish=table["fish"] // 4))
    assert len(asked(read, "not clearly alike")[0]) == 200


@pytest.mark.parametrize("column", ["species", "Scientific Name", "spp"])
def test_two_species_are_not_pooled_unasked(column):
    table = simulate(90).assign(**{column: ["late one"] * 60 + ["early"] * 30})
    assert [len(scales) for scales in asked(partial(read_scales, table), "the species")] == [60, 90]


@pytest.mark.parametrize("capture_age", ["AAC", None])
def test_a_year_an_age_and_a_maturity_may_be_the_rings(capture_age):
    table = simulate(60, ages=range(5, 10), year_classes=4)
    rows = by_ring(table[["fish", "age", "maturation_age", "year_class", *RADII]]).rename(
        columns={"age": "AAC"}
    )
    rows = rows.assign(
        Year=rows.pop("year_class") + rows["ring"], mature=rows["ring"] >= rows.pop("maturation_age")
    )
    rows = rows.rename(columns={"ring": "Age", "fish": "Kala"})
    layout = Layout(fish=["Kala"], ring_number=None if capture_age else "Age")
    fish = read_scales(rows if capture_age else rows.drop(columns="AAC"), layout).fish
    for name in ("age", "maturation_age", "year_class"):
        assert list(fish[name]) == list(table[name])


def test_the_order_of_rows_never_says_which_rings_are_one_reading():
    once = as_rows_of_rings(simulate(40, ages=6))
    twice = pd.concat([once, once.assign(radius=once["radius"] * 1.02)])
    with pytest.raises(InputError, match="Add a column 'reading'"):
        read_scales(twice)
    cured = read_scales(twice.assign(reading=np.repeat([1, 2], len(once))).sample(frac=1, random_state=0))
    assert cured.widths.sum() == pytest.approx(1.01 * read_scales(once).widths.sum())

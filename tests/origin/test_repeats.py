"""The animal is the unit: several rows of one fish, however the table shows that."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from migrata import InputError, origin
from migrata.io.repeats import find_repeats
from migrata.io.tables import as_table
from migrata.stats.likeness import Scatter
from tests.cures import asked, keywords
from tests.origin import cases
from tests.origin.cases import QUICK

LDA = QUICK | {"models": ["lda"]}


def spots(fish, each=4, noise=0.05, seed=0):
    """Rows for each fish, which `who` numbers."""
    rows = fish.assign(who=np.arange(len(fish))).loc[fish.index.repeat(each)].reset_index(drop=True)
    rows[["a", "b"]] += np.random.default_rng(seed).normal(0, noise, (len(rows), 2))
    return rows.drop(columns="year")


def renamed(name):
    return lambda rows: rows.rename(columns={"who": name}).assign(sample_id=np.arange(len(rows)))


NAMED = {
    "otolith_id beside sample_id": renamed("otolith_id"),
    "two otoliths a fish": lambda rows: renamed("Fish #")(rows).assign(otolith_id=rows.index // 2),
}
DOUBTFUL = {
    "an unheard-of name": renamed("Kala"),
    "the same, shuffled": lambda rows: renamed("Probe")(rows).sample(frac=1, random_state=0),
    "sample_id itself": lambda rows: rows.rename(columns={"who": "sample_id"}),
    "a stem": lambda rows: rows.assign(who=[f"F{who}-{row}" for row, who in enumerate(rows["who"])]),
    "numbered within stations": lambda rows: rows.assign(
        station=rows["who"] // 10, fish=rows["who"] % 10
    ).drop(columns="who"),
}


@pytest.mark.parametrize("naming", NAMED | DOUBTFUL)
def test_spots_give_the_result_of_their_fishs_means(naming):
    rows = spots(cases.fish({"x": 30, "y": 30}, apart=0))
    means = rows.groupby("who").agg({"a": "mean", "b": "mean", "stock": "first"})
    classify = partial(origin.classify, (NAMED | DOUBTFUL)[naming](rows), **LDA)
    if naming in DOUBTFUL:
        with pytest.raises(InputError) as question:
            classify()
        classify = partial(classify, **keywords(question.value)[0])
    pd.testing.assert_frame_equal(classify().manova, origin.classify(means, **LDA).manova)


def test_alike_fish_of_one_stream_are_never_averaged_unasked():
    table = (
        cases.fish({"x": 100, "y": 100}).drop(columns="year").assign(id=range(200), Bach=np.arange(200) // 5)
    )
    table[["a", "b"]] += np.random.default_rng(1).normal(0, 2.5, (40, 2))[table["Bach"]]
    joined, apart = asked(partial(origin.classify, table, **LDA), "'Bach' are very alike")
    assert (len(joined.held_out), len(apart.held_out)) == (40, 200)
    known = origin.classify(table.rename(columns={"Bach": "stream"}), **LDA)
    assert len(known.held_out) == 200 and 'fold_by="stream"' in str(known)


def test_repeats_that_nothing_names_are_asked_about():
    rows = spots(cases.fish({"x": 30, "y": 30}, apart=0), each=3, noise=0.02)
    with pytest.raises(InputError, match="successive rows are very alike"):
        origin.classify(rows.drop(columns="who"), **LDA)
    with pytest.raises(InputError, match="fill them in"):
        origin.classify(rows.assign(who=rows["who"].mask(rows["who"].duplicated())), **LDA)
    numbered = rows.drop(columns="who").assign(spot=rows.index % 3).sample(frac=1, random_state=0)
    one, every = asked(partial(origin.classify, numbered, **LDA), "'spot' suggests")
    assert (len(one.held_out), len(every.held_out)) == (60, 180)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", ["skewed", "rounded", "sorted", "far apart", "mostly zeros", "collinear"])
def test_independent_fish_raise_no_question(shape, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(200, 3))
    group = np.arange(200) // 100
    values = {
        "skewed": np.exp(values + values[:, :1]),
        "rounded": (2 * values).round()[np.lexsort((*(2 * values).round().T, group))],
        "sorted": values[np.lexsort((values[:, 0], group))],
        "mostly zeros": np.maximum(values, [-9, -9, 1]),
        "collinear": values @ [[1, 0, 1], [0, 1, 1], [0, 0, 0.02]],
        "far apart": values + 9 * group[:, None],
    }[shape]
    table = as_table(pd.DataFrame({"batch": np.arange(200) // 10, "tray": rng.integers(50, size=200)}))
    assert find_repeats(
        table.without(["batch"] if shape in ("sorted", "rounded") else []), values, classes=group
    ).first.all()


def test_likeness_is_the_intraclass_correlation():
    rng, sets = np.random.default_rng(0), np.arange(2000) // 4
    values = rng.normal(0, 0.6**0.5, (500, 2))[sets] + rng.normal(0, 0.4**0.5, (2000, 2))
    scatter = Scatter(values, 0 * sets)
    assert scatter.likeness(sets).correlation == pytest.approx(0.6, abs=0.04)
    assert scatter.likeness(rng.permutation(sets)).p > 0.01


@pytest.mark.parametrize(("column", "named"), [("fish_id", None), ("Ind", None), ("Probe", "Probe")])
def test_a_catch_counts_fish_not_rows(column, named):
    catch = spots(cases.fish({"x": 20, "y": 20}, 1, apart=6), each=np.repeat([10, 2], 20), noise=0.02)
    catch = catch.rename(columns={"who": column}).drop(columns="stock")
    found = origin.classify(cases.fish({"x": 60, "y": 60}, apart=6), unknown=catch, id=named, **LDA)
    assert found.mixture["share"].tolist() == pytest.approx([0.5, 0.5], abs=0.03)
    assert found.mixture["fish"].iloc[0] == 40


def test_numbers_that_restart_are_asked_about():
    catch = cases.fish({"x": 60, "y": 60}, 1, apart=8)
    catch = catch.assign(Fang=catch.index // 10, fish_no=catch.index % 10, warmth=catch["a"].round())
    classify = partial(origin.classify, cases.fish({"x": 40, "y": 40}, apart=8), unknown=catch, **LDA)
    assert [len(found.unknown) for found in asked(classify, "not clearly alike")] == [120, 10]


def test_the_core_is_used_unless_another_spot_is_asked_for():
    core = cases.fish({"x": 10}, 1).assign(fish_id=range(10), zone="Core")
    catch = pd.concat([core, core.assign(zone="edge", a=core["a"] + 2)])
    for how, shift in ((None, 0), ("zone=edge", 2), ("mean", 1), ("last", 2)):
        found = origin.classify(cases.fish({"x": 20, "y": 20}), unknown=catch, spots=how, **LDA).unknown
        np.testing.assert_allclose(found["a"], core["a"] + shift)
    with pytest.raises(InputError, match="no row has 'rim' in column 'zone'"):
        origin.classify(cases.fish({"x": 20, "y": 20}), unknown=catch, spots="zone=rim", **LDA)


def test_alike_stations_are_pointed_out():
    table = cases.fish({"x": 50, "y": 50}).assign(station=np.arange(100) // 10)
    table[["a", "b"]] += np.random.default_rng(1).normal(0, 1.5, (10, 2))[table["station"]]
    assert 'fold_by="station"' in str(origin.classify(table, **LDA))


def test_an_animal_is_mapped_once(tmp_path):
    isoscape, line = {"x": cases.gradients(tmp_path)["x"]}, {"x": {"sd": 1}}
    feathers = pd.DataFrame({"sample_id": range(4), "bird": list("AAAB"), "x": [2, 3, 4.75, 8.25]})
    result = origin.assign(feathers, isoscape, tissue=line)
    assert result.animals[["id", "lon"]].to_numpy().tolist() == [["A", 3.25], ["B", 8.25]]
    unnamed = pd.DataFrame(
        {"Vogel": np.arange(60) // 3, "x": np.repeat(np.random.default_rng(0).uniform(0, 9, 20), 3)}
    )
    with pytest.raises(InputError, match="missing tracer"):
        origin.assign(unnamed.assign(x=None), isoscape, tissue=line)
    with pytest.raises(InputError, match='"animal": "Vogel"'):
        origin.assign(unnamed, isoscape, tissue=line)

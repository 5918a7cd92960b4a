"""Shares within parts of a catch, accuracy by cohort, and the boundaries between groups."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from migrata import InputError, origin
from migrata.origin.classification import mixture
from tests.cures import asked
from tests.origin import cases
from tests.origin.cases import QUICK

BASELINE = cases.fish({"x": 150, "y": 150}, apart=4, years=3)


@pytest.fixture(scope="module")
def catch():
    early = cases.fish({"x": 200}, 1, apart=4).assign(decade="1980s")
    late = cases.fish({"x": 100, "y": 100}, 2, apart=4).assign(decade="2000s")
    table = pd.concat([early, late], ignore_index=True).drop(columns=["stock", "year"])
    own = {"Lab ID": [f"L{row:03}" for row in range(400)], "length": np.linspace(20, 59.9, 400), "flag": "ok"}
    return table.assign(**own)


def test_each_stratum_has_its_share_and_the_catch_keeps_its_columns(catch, tmp_path, cli):
    BASELINE.to_csv(tmp_path / "baseline.csv", index=False)
    catch.to_csv(tmp_path / "catch.csv", index=False)
    options = ["--group", "stock", "--features", "a,b", "--models", "lda", "--by", "Decade"]
    ran = cli(
        "origin",
        "classify",
        tmp_path / "baseline.csv",
        "--unknown",
        tmp_path / "catch.csv",
        *options,
        "--out",
        tmp_path / "run",
    )
    strata = pd.read_csv(tmp_path / "run/strata.csv")
    assert list(strata.columns[:5]) == ["decade", "group", "share", "low", "high"] and "2000s: x" in ran.out
    own = strata[strata["group"] == "y"]
    assert own["share"].tolist() == pytest.approx([0, 0.5], abs=0.03)
    assert ((own["low"] <= [0, 0.5]) & (own["high"] > [0.005, 0.5])).all()
    unknown = pd.read_csv(tmp_path / "run/unknown.csv")
    assert unknown["id"].equals(catch["Lab ID"].rename("id"))
    assert unknown[["Lab ID", "decade"]].equals(catch[["Lab ID", "decade"]]) and set(
        unknown["catch_flag"]
    ) == {"ok"}


def test_numbers_are_cut_into_classes(catch):
    classify = partial(origin.classify, BASELINE, unknown=catch, **QUICK)
    strata = classify(by=["length:40"]).strata
    assert strata["length"].tolist() == ["under 40"] * 2 + ["40 and over"] * 2
    assert strata["fish"].tolist() == pytest.approx([200] * 4, abs=2)
    [thirds] = asked(partial(classify, by=["length"]), "Cut it into classes")
    assert thirds.strata["length"].nunique() == 3


def test_accuracy_by_cohort_adds_up_and_the_boundary_lies_midway():
    found = origin.classify(BASELINE, cohort="year", **QUICK | {"models": ["lda"]})
    table = found.accuracy_by_cohort
    assert table["cohort"].tolist() == ["2000", "2001", "2002"]
    assert np.average(table["accuracy"], weights=table["fish"]) == pytest.approx(
        found.models.loc["ensemble", "accuracy"]
    )
    line = next(trace for trace in found.report().pictures[0].chart.data if trace.name == "boundary")
    assert np.nanmedian(np.add(line.x, line.y)) == pytest.approx(4 / np.sqrt(2), abs=0.25)


def test_an_estimate_below_zero_keeps_the_width_of_its_interval():
    rare = np.r_[-0.04, np.random.default_rng(0).normal(-0.04, 0.015, 4000)]
    found = mixture.summarise(np.column_stack([rare, 1 - rare]))
    assert (found["share"][0], found["low"][0]) == (0, 0)
    assert [found["high"][0], 1 - found["low"][1]] == pytest.approx([1.96 * 0.015] * 2, rel=0.05)


def test_a_lost_minus_sign_in_a_baseline_is_named():
    table = BASELINE.assign(b=BASELINE["b"] - 12)
    table.loc[17, "b"] *= -1
    with pytest.raises(InputError, match="line 18"):
        origin.classify(table, **QUICK)
    assert len(asked(partial(origin.classify, table, **QUICK))[0].held_out) == 300

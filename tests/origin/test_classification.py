import numpy as np
import pandas as pd
import pytest

from migrata import InputError, origin
from tests.origin import cases
from tests.origin.cases import COLUMNS, QUICK


@pytest.fixture
def baseline():
    return cases.fish({"North": 40, "South": 60}, years=2)


def said(result, *words):
    return any(all(word in note for word in words) for note in result.summary()["notes"])


def test_with_shuffled_labels_unequal_groups_and_copies_every_model_is_at_chance():
    table = cases.fish({"rare": 100, "common": 300}, apart=0, years=2)
    table = pd.concat([table, table[:100]])  # oversampled beforehand, which would leak
    models = origin.classify(table, **COLUMNS, cohort="year", folds=3, inner_folds=2, threads=1).models
    assert len(models) == 12
    assert models["auc"].between(0.41, 0.59).all(), models["auc"]
    assert models.loc["null", ["auc", "log_loss", "accuracy"]].tolist() == pytest.approx(
        [0.5, np.log(2), 0.6]
    )


def test_a_fishs_own_label_cannot_reach_its_prediction(baseline):
    from migrata.core.progress import silent
    from migrata.io.tables import as_table
    from migrata.origin.classification.comparison import compare
    from migrata.origin.classification.reading import read_baseline
    from migrata.origin.classification.settings import ClassifySettings
    from migrata.origin.notes import Notes

    settings = ClassifySettings(
        **QUICK | {"models": ["mixed", "neighbours", "tree"], "ensemble_size": 2}, cohort="year"
    )
    fold, found = np.arange(100) // 2 % 4, []
    for stock in (baseline["stock"], baseline["stock"].mask(fold == 0, "North")):
        known = read_baseline(as_table(baseline.assign(stock=stock)), settings, Notes())
        found.append(compare(known, fold, known.fish[np.arange(0)], settings, 1, silent).held_out["ensemble"])
    np.testing.assert_array_equal(found[0][fold == 0], found[1][fold == 0])
    assert not np.allclose(found[0][fold == 1], found[1][fold == 1])


def test_the_number_of_threads_changes_nothing(baseline):
    options = QUICK | {
        "models": ["neural_network", "mixed"],
        "folds": 2,
        "cohort": "year",
        "unknown": baseline,
    }
    one, two = (origin.classify(baseline, **options, threads=threads) for threads in (1, 2))
    pd.testing.assert_frame_equal(one.unknown, two.unknown, check_exact=True)
    pd.testing.assert_frame_equal(one.mixture, two.mixture, check_exact=True)


def test_three_groups_by_cohort_when_each_year_has_its_own_offset():
    baseline = cases.fish({"x": 200, "y": 200, "z": 200}, years=2)
    first, second = cases.fish({"x": 50, "y": 150, "z": 800}, 1), cases.fish({"x": 300, "y": 200}, 2)
    unknown = pd.concat([first, second.assign(year=2001)])
    baseline, unknown = (
        table.assign(a=table["a"] + 9 * (table["year"] - 2000)) for table in (baseline, unknown)
    )
    result = origin.classify(baseline, unknown=unknown, cohort="year", **QUICK)
    assert result.mixture["share"].tolist() == pytest.approx([350 / 1500, 350 / 1500, 800 / 1500], abs=0.04)
    assert result.mixture_by_cohort["share"].tolist() == pytest.approx(
        [0.05, 0.15, 0.8, 0.6, 0.4, 0], abs=0.07
    )
    chance = result.unknown[["p_x", "p_y", "p_z"]].max(axis=1)
    assert ((result.unknown["assigned"] != "") == ((chance > 0.7) & (result.unknown["flag"] == ""))).all()


def test_groups_that_cannot_be_told_apart_leave_the_shares_open():
    result = origin.classify(
        cases.fish({"x": 60, "y": 60}, apart=0), unknown=cases.fish({"x": 200}, 1), **QUICK
    )
    assert (result.mixture["high"] - result.mixture["low"]).min() > 0.9
    assert "no better than chance" in str(result)


def test_strangers_blanks_and_new_cohorts_are_flagged_and_kept(baseline):
    unknown = pd.DataFrame({"a": [0, 30, None, 0], "b": [0, 30, 1, 0.1], "year": [2000, 2000, 2001, 1999]})
    result = origin.classify(baseline, unknown=unknown, cohort="year", **QUICK)
    assert result.unknown["flag"].tolist() == [
        "",
        "like no group",
        "missing tracer",
        "cohort not in baseline",
    ]
    assert result.unknown["assigned"].tolist() == ["North", "", "", "North"]
    assert result.mixture["fish"].tolist() == [2, 2]
    assert said(result, "1999", "missing from the baseline") and said(result, "like no group", "line 2")


def test_nothing_but_strangers_gives_flags_and_no_shares(baseline, tmp_path):
    result = origin.classify(baseline, unknown=baseline.assign(a=baseline["a"] + 1000), **QUICK)
    result.save(tmp_path)
    assert "mixture" not in result.summary() and (result.unknown["flag"] == "like no group").all()


def test_a_messy_file_gives_the_numbers_of_a_clean_one(baseline, tmp_path):
    clean = baseline.assign(a=(baseline["a"] + 5).round(4), b=baseline["b"].round(4))
    clean.loc[3, "a"] = 0.005
    messy = clean.astype(object).assign(Ca=1000)
    messy.loc[3, "a"], messy.loc[5, "stock"], messy.loc[6, "year"] = "<0.01", "north ", "2000.0"
    messy.loc[7, "year"] = "2,001"
    messy.loc[100], messy.loc[101] = [1, None, "North", 2000, 1000], [1, 2, None, 2000, 1000]
    messy.to_csv(tmp_path / "messy.csv", sep=";", index=False)
    found = origin.classify(tmp_path / "messy.csv", cohort="Year", **QUICK | {"features": ["a", "b", "Ca"]})
    pd.testing.assert_frame_equal(found.models, origin.classify(clean, cohort="year", **QUICK).models)
    assert (
        said(found, "detection limit", "line 5") and said(found, "'north'", "'North'") and said(found, "'Ca'")
    )
    found.save(tmp_path / "out")
    assert sorted(pd.read_csv(tmp_path / "out/left_out.csv")["line"]) == [102, 103]


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda t: t.assign(stock=["West"] * 2 + [*t.stock[2:]]), {}, "'West' has 2"),
        (lambda t: t.assign(stock="North"), {}, "two groups"),
        (lambda t: t.assign(a=1, b=2), {}, "'a', 'b' is the same"),
        (lambda t: t.assign(b=2 * t.a + 1), {}, "'b' follows exactly"),
        (lambda t: t.assign(b=(t.stock == "North") * 1), {}, "'b' follows exactly"),
        (lambda t: t.assign(b=["<LOD", *t.b[1:]]), {}, "line 1: '<LOD'"),
        (lambda t: t.assign(b=[-999, *t.b[1:]]), {}, "line 1.*code for a missing value"),
        (lambda t: t.assign(b=None), {}, "'b' is empty"),
        (lambda t: t, {"features": ["a", "stock"]}, "named twice"),
        (lambda t: t, {"log": ["a"]}, "no logarithm"),
        (lambda t: t, {"fold_by": "stock"}, "cannot be cut into folds"),
        (lambda t: t, {"models": ["mixed"]}, "None of the models applies"),
        (lambda t: t, {"group": "stok"}, "Did you mean 'stock'"),
        (lambda t: t, {"treshold": 0.5}, "Did you mean 'threshold'"),
    ],
)
def test_refusals_name_the_cause(baseline, spoil, options, message):
    with pytest.raises(InputError, match=message):
        origin.classify(spoil(baseline), **QUICK | options)


def test_a_cohort_that_lacks_a_group_does_not_give_the_answer_away():
    complete = cases.fish({"x": 40, "y": 40}, apart=0, years=2)
    table = pd.concat([complete, cases.fish({"x": 150}, 1).assign(year=2005)])
    options = QUICK | {"models": ["mixed", "tree", "neighbours"]}
    result, blind = (origin.classify(table, cohort=cohort, **options) for cohort in ("year", None))
    seen, hidden = (each.held_out["p_x"][80:].mean() for each in (result, blind))
    assert seen < hidden + 0.03 < 0.7  # it would be near 1
    assert said(result, "partly confounded", "2005")


def test_rows_of_one_fish_stay_together_but_numbering_may_restart_in_each_group():
    table = cases.fish({"x": 40, "y": 40}).assign(fish_id=np.arange(80) % 40 // 2)
    result = origin.classify(table, id="fish_id", **QUICK)
    assert (result.held_out.groupby(["group", "id"])["fold"].nunique() == 1).all()
    assert said(result, "40 rows with an earlier name")


def test_folds_by_cohort_hold_each_out_whole_and_pool_the_cohorts():
    table = cases.fish({"x": 40, "y": 40}, years=4)
    result = origin.classify(table, cohort="year", fold_by="year", **QUICK | {"models": ["lda", "mixed"]})
    assert (result.held_out.groupby("cohort")["fold"].nunique() == 1).all()
    assert list(result.models_left_out) == ["mixed"] and said(result, "pooled")


def test_the_smallest_baseline_with_one_tracer_runs_every_model(tmp_path):
    table = cases.fish({"x": 5, "y": 5}, apart=9)
    result = origin.classify(
        table, unknown=table, group="stock", features=["a"], folds=2, inner_folds=2, threads=1
    )
    result.save(tmp_path)
    assert result.models.loc["ensemble", "auc"] > 0.9 and result.models.loc["ensemble", "accuracy_low"] < 0.75


def test_sardine_years_are_confounded_with_their_regions(shared):
    path, columns = (
        shared("data/origin/sardine_baseline.csv"),
        {"group": "region", "features": ["d13c", "d18o"]},
    )
    result = origin.classify(path, cohort="year_class", **QUICK | columns | {"models": ["lda", "mixed"]})
    assert said(result, "'year_class' is confounded with 'region'")
    assert result.models_left_out == {"mixed": "The cohort is confounded with the group."}
    assert result.manova["pillai"].tolist() == pytest.approx([0.8035550372, 0.7263344459])
    assert result.models.loc["lda", "accuracy"] == pytest.approx(0.935, abs=0.015)


def test_repeated_east_west_rows_stay_in_one_fold(shared):
    path, columns = (
        shared("data/origin/eastwest_baseline.csv"),
        {"group": "population", "features": ["d13c", "d18o"]},
    )
    unknown = {
        "unknown": shared("data/origin/eastwest_mixture.csv"),
        "unknown_features": ["d13c_ukn", "d18o_ukn"],
    }
    result = origin.classify(path, **QUICK | columns | unknown)
    rows = pd.read_csv(path).assign(fold=result.held_out["fold"])
    assert (rows.groupby(["d13c", "d18o"])["fold"].nunique() == 1).all() and said(result, "106 rows")
    assert len(result.unknown) == 4500
    assert result.unknown["flag"][result.unknown["d18o"].idxmin()] == "like no group"

"""Contests and traits as laboratories record them."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from migrata import fitness
from migrata.core.errors import InputError
from migrata.io.tables import read_table
from tests.fitness.cases import normal_traits, play, results

PAIR = pd.DataFrame({"id": ["A", "B"], "size": [0, 1]})
ROWS = results("BA", "AB", "BA").assign(count=[15, 5, 40])
SIDES = ROWS.set_axis(["player1", "player2", "count"], axis=1)


def first_weight(*tables, **options):
    return fitness.learn(*tables, **options).weights.iloc[0]


@pytest.mark.parametrize(
    "contests",
    [
        ROWS.assign(Draw=["FALSE", "FALSE", "TRUE"]),
        ROWS.assign(tie=["", "", "x"]),
        ROWS.assign(outcome=["win", "win", "Draw"]),
        ROWS.assign(result=[1, 1, 0.5]),
        results("BA", "AB").assign(wins=[15, 5], draws=[30, 10]),
        SIDES.assign(winner=["B", "A", "tie"]),
        SIDES.assign(player1="A", player2="B", result=[0, 1, 0.5]),
        pd.DataFrame({"player1": ["A"], "player2": "B", "win1": 5, "win2": 15, "ties": 40}),
    ],
)
def test_a_draw_is_half_a_win_however_it_is_written(contests):
    learned = fitness.learn(PAIR, contests)
    assert learned.weights["weight"][0] == pytest.approx(np.log(35 / 25), rel=1e-3)
    assert learned.strategies[["wins", "losses", "draws"]].values.tolist() == [[5, 15, 40], [15, 5, 40]]


def test_even_wins_and_many_draws_give_no_weight():
    contests = results(*["AB"] * 5, *["BA"] * 45).assign(Draw=np.arange(50) >= 10)
    weight = first_weight(PAIR, contests)
    # The share won has a variance of 10 / 4 / 50^2, and the log-odds change four times as fast.
    assert (weight.weight, weight.standard_error) == pytest.approx((0, 4 * np.sqrt(2.5) / 50), abs=1e-4)


@pytest.mark.parametrize(
    ("contests", "message"),
    [
        (ROWS.assign(remark=["", "", "tie"]), "'remark' may be the outcome"),
        (ROWS.assign(was_decided=[1, 1, 0]), "'was_decided' may be whether"),
        (ROWS.assign(outcome=[1, 1, 0]), "is not clear"),
        (ROWS.assign(draws=[1, 2, 3]), "no column is known to count wins"),
        (ROWS.assign(winner=["A", "draw", "B"], loser=["B", "A", "A"]), "'draw' is no contestant"),
        (ROWS.assign(draw=True), "Every contest is a draw"),
        (SIDES, "does not say who won"),
    ],
)
def test_unclear_outcomes_are_asked_about(contests, message):
    with pytest.raises(InputError, match=message):
        fitness.learn(PAIR, contests)


def test_a_missing_code_is_named_until_it_is_declared(cli, tmp_path):
    (tmp_path / "t.csv").write_text("strategy,size\nA,4\nB,-999\nC,2\n")
    results("AB", "AC", "CA").assign(count=[9, 30, 10]).to_csv(tmp_path / "c.csv", index=False)
    command = ("fitness", "learn", tmp_path / "t.csv", tmp_path / "c.csv", "--out", tmp_path / "out")
    assert "'-999' in column 'size'" in cli(*command).err
    assert cli(*command, "--missing", "-999").status == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["weights"]["size"], summary["contests_left_out"]) == pytest.approx(
        (np.log(3) / 2, 9), 1e-3
    )
    assert len(fitness.learn(read_table(tmp_path / "t.csv", missing=[-999]), tmp_path / "c.csv").inputs) == 2


def test_flagged_contests_are_left_out_and_other_columns_reported():
    learned = fitness.learn(PAIR, ROWS.assign(exclude=[0, 0, 1], arena="north"))
    assert learned.weights["weight"][0] == pytest.approx(np.log(3), rel=1e-3)
    assert "1 flagged row" in str(learned) and "not used (arena)" in str(learned)


def test_categories_match_statsmodels_and_do_not_pass_their_effect_to_size():
    traits = normal_traits(60, ["size"]).assign(
        sex=["M", "F", "m", "F"] * 15, morph=["red", "blue", "tan"] * 20
    )
    terms = np.c_[traits.sex != "F", traits.morph == "red", traits.morph == "tan"]
    traits["size"] += 2 * terms[:, 0]
    terms = pd.DataFrame(np.c_[traits["size"], terms], traits.strategy)
    contests = play(traits, terms @ [0, 2, 1, 0], 2000)
    peer = sm.Logit(np.ones(2000), terms.loc[contests.winner].values - terms.loc[contests.loser].values)
    learned = fitness.learn(traits.assign(notes=["ok", "limps"] * 30), contests)
    assert [term.upper() for term in learned.weights["term"]] == ["SIZE", "SEX=M", "MORPH=RED", "MORPH=TAN"]
    assert learned.weights["weight"].to_numpy() == pytest.approx(peer.fit(disp=0).params, abs=1e-4)
    assert learned.weights["low"][0] < 0 < learned.weights["high"][0]
    assert learned.predict(traits) == pytest.approx(terms @ learned.weights["weight"].to_numpy())
    quadratic = fitness.learn(traits, contests, features=["morph", "size"], degree=2)
    assert list(quadratic.weights["term"])[3:] == ["morph=red*size", "morph=tan*size", "size^2"]


def test_numbers_can_stand_for_categories():
    traits = pd.DataFrame({"id": list("ABC"), "clone": [1, 2, 3]})
    contests = results("BA", "AB", "CA", "AC").assign(count=[30, 10, 10, 10])
    weights = fitness.learn(traits, contests, categorical=["clone"]).summary()["weights"]
    assert weights == pytest.approx({"clone=2": np.log(3), "clone=3": 0}, abs=1e-3)


@pytest.mark.parametrize("count", [100, 1000, 100_000])
def test_the_interval_between_two_strategies_is_the_binomial_one(count):
    weight = first_weight(PAIR, results("AB", "BA").assign(count=[0.7 * count, 0.3 * count]))
    half = 1.96 / np.sqrt(0.21 * count)
    assert (weight.low, weight.high) == pytest.approx((-0.8473 - half, -0.8473 + half), abs=1e-3)


@pytest.mark.parametrize("hidden", [0, 0.7])
def test_intervals_among_a_few_strategies_cover_the_truth_and_are_no_wider_than_they_must_be(hidden):
    covered, widths = [], []
    for seed in range(40):
        traits = normal_traits(5, "a", seed)
        ability = hidden * np.random.default_rng([seed, 3]).normal(size=5)
        weight = first_weight(traits, play(traits, 0.3 * traits.a + ability, 1500, seed=seed))
        covered.append(weight.low < 0.3 < weight.high)
        widths.append(weight.high - weight.low)
    assert np.mean(covered) >= 0.875
    assert np.median(widths) > 1 if hidden else np.median(widths) < 0.25


TRIO = results("AB", "BA", "BC", "CB", "AC", "CA").assign(count=[8, 2, 7, 3, 9, 1])


@pytest.mark.parametrize("traits", [None, pd.DataFrame({"id": list("ABC")})])
def test_abilities_without_traits_match_statsmodels(traits):
    rows = TRIO.loc[TRIO.index.repeat(TRIO["count"])]
    contrast = pd.DataFrame([[1, 0], [0, 1], [-1, -1]], list("ABC"))
    peer = sm.Logit(np.ones(30), contrast.loc[rows.winner].values - contrast.loc[rows.loser].values).fit(
        disp=0
    )
    found = fitness.learn(traits, TRIO)
    errors = np.sqrt(np.diag(contrast @ peer.cov_params() @ contrast.T))
    assert found.strategies["fitness"].to_numpy() == pytest.approx(contrast @ peer.params, abs=1e-5)
    assert found.weights["standard_error"].to_numpy() == pytest.approx(errors, abs=1e-5)


def test_an_unbeaten_strategy_and_groups_that_never_met_are_named(cli, tmp_path):
    results("AB", "AB", "BC", "CB", "DE", "ED").to_csv(tmp_path / "c.csv", index=False)
    ran = cli("fitness", "learn", tmp_path / "c.csv", "--out", tmp_path / "out")
    assert "against the rest (A)" in ran.out and "2 groups" in ran.out
    weights = pd.read_csv(tmp_path / "out/weights.csv", index_col="term")
    assert weights.index[0] == "A" and weights["high"].max() < 5
    assert weights.groupby("group")["weight"].sum().to_numpy() == pytest.approx([0, 0], abs=1e-9)

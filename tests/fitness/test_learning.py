import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from migrata import fitness
from migrata.core.errors import InputError
from tests.fitness.cases import normal_traits, play, results


def weights_of(learned):
    return learned.weights.set_index("term")


def test_flat_lizards_give_the_complete_case_weights(shared):
    tables = (shared(f"data/life/flatlizards_{name}.csv") for name in ("traits", "contests"))
    summary = fitness.learn(*tables, features=["throat.PC1", "throat.PC3", "head.length", "SVL"]).summary()
    assert list(summary["weights"].values()) == pytest.approx([-0.0977, 0.3039, -0.9893, 0.2129], abs=6e-5)
    assert (summary["contests"], summary["contests_left_out"], summary["contests_tested"]) == (91, 9, 91)
    assert "lizard096, lizard099" in summary["notes"][0]


def test_chameleons_use_traits_that_change_between_contests(shared):
    tables = (shared(f"data/life/chameleons_{name}.csv") for name in ("traits", "contests"))
    weights = fitness.learn(*tables, features=["prev.wins.2", "ch.res", "prop.main"]).weights
    assert list(weights["weight"]) == pytest.approx([2.3813, 0.6093, 0.0893], abs=1e-4)
    assert list(weights["standard_error"][:2]) == pytest.approx([0.4849, 0.2777], abs=1e-4)


def test_raw_polynomial_weights_match_statsmodels():
    traits = normal_traits(80).assign(a=lambda t: t.a + 3, b=lambda t: 2 * t.b - 1)
    a, b = traits.a, traits.b
    raw = pd.DataFrame({"a": a, "b": b, "a^2": a * a, "a*b": a * b, "b^2": b * b})
    contests = play(traits, raw @ [2, 0.5, -0.4, 0.1, 0], 1500)
    named = raw.set_axis(traits.strategy)
    peer = sm.Logit(
        np.ones(1500), named.loc[contests.winner].to_numpy() - named.loc[contests.loser].to_numpy()
    ).fit(disp=0)
    learned = fitness.learn(traits, contests, degree=2)
    assert list(learned.weights["term"]) == list(raw)
    assert learned.weights["weight"].to_numpy() == pytest.approx(peer.params, abs=1e-4)
    assert (learned.weights["standard_error"] >= 0.999 * peer.bse).all()
    assert learned.predict(traits) == pytest.approx(raw @ peer.params, abs=1e-3)


@settings(max_examples=8)
@given(st.integers(-9, 9), st.floats(-1e3, 1e3))
def test_units_and_origins_of_traits_change_no_ranking(power, shift):
    traits = normal_traits(8)
    contests = play(traits, 0.3 * traits.a - 0.3 * traits.b**2, 300)
    moved = traits.assign(a=(traits.a + shift) * 10.0**power)
    before, after = (fitness.learn(table, contests, degree=2).predict(table) for table in (traits, moved))
    assert after - after[0] == pytest.approx(before - before[0], abs=1e-5)


def test_an_outlier_does_not_let_the_ridge_shrink_a_weight():
    traits = pd.DataFrame({"strategy": list("ABC"), "size": [3, 1, 1e6]})
    learned = fitness.learn(traits, results("AB", "BA", "CA").assign(count=[300, 100, 5]))
    assert learned.weights["weight"][0] == pytest.approx(np.log(3) / 2, rel=1e-3)


def test_random_fitness_scores_at_chance():
    scores = []
    for seed in range(20):
        traits = normal_traits(30, "abcd", seed)
        contests = play(traits, np.random.default_rng([seed, 2]).normal(size=30), 1200, luck=0, seed=seed)
        scores.append(fitness.learn(traits, contests, degree=2).accuracy)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)  # splitting by pair scores about 70%


def test_held_out_predictions_ignore_both_contestants_other_contests():
    traits = normal_traits(12)
    contests = play(traits, traits.a, 200)
    own = contests.isin(contests.iloc[0].tolist()).any(axis=1) & (contests.index > 0)
    upset = contests.copy()
    upset.loc[own] = contests.loc[own, ["loser", "winner"]].to_numpy()
    before, after = (fitness.learn(traits, table).held_out.margins for table in (contests, upset))
    assert after[0] == pytest.approx(before[0], rel=1e-6)
    assert not np.allclose(after, before, rtol=0.1)


@pytest.mark.parametrize(("bend", "degree"), [(0, 1), (1.5, 2)])
def test_a_higher_degree_is_chosen_only_when_unseen_strategies_prefer_it(bend, degree):
    traits = normal_traits(150)
    learned = fitness.learn(traits, play(traits, traits.a - bend * traits.b**2, 2000), degree="auto")
    assert learned.degree == degree
    assert list(learned.models["degree"]) == [1, 2, 3]


def test_noise_free_rankings_of_cosine_paths_give_the_ratios():
    random = np.random.default_rng(0)
    a, b = random.uniform(-120, -20, 202), random.uniform(-60, 0, 202)
    parts = np.c_[
        0.25 * (a + 140), -0.003 * (a + 140 + b / 2), -2 * np.pi**2 * b**2, -((a + 60) ** 2 + b**2 / 2)
    ]
    truth = np.array([1.96, 330, 2.5e-5, 0.01])
    traits = pd.DataFrame(parts, columns=["food", "predation", "swimming", "hostile_water"]).assign(
        strategy=range(202)
    )
    learned = fitness.learn(traits, play(traits, parts @ truth, 2031, luck=0))
    table = weights_of(learned)
    ratios = truth / truth[table.index.get_loc(learned.reference)]
    assert learned.separation == "complete" and "perfectly separable" in str(learned)
    assert learned.accuracy > 0.99
    assert ((table["ratio_low"] <= ratios + 1e-9) & (ratios - 1e-9 <= table["ratio_high"])).all()
    water = fitness.Habitat.from_dict({"water": {"kind": "linear-quadratic"}})
    best = fitness.optimise(water, weights=learned.weights).summary()
    assert (best["A"], best["B"]) == pytest.approx((-85, -45.05), abs=0.6)


def test_separable_ranges_can_be_checked_by_hand():
    # a > b and 3b > a, so b/a lies between 1/3 and 1.
    traits = pd.DataFrame({"strategy": list("ABC"), "a": [1, 0, 0], "b": [0, 1, 3]})
    learned = fitness.learn(traits, results("AB", "CA"))
    other = weights_of(learned).drop(learned.reference).iloc[0]
    assert [other.ratio_low, other.ratio_high] == pytest.approx(
        [1 / 3, 1] if learned.reference == "a" else [1, 3]
    )
    assert np.isnan(learned.accuracy) and "too few strategies" in str(learned)


def test_too_many_separable_terms_get_no_ranges():
    traits = normal_traits(12, "abcde")
    learned = fitness.learn(traits, play(traits, traits.a, 30, luck=0), degree=3)
    assert learned.weights["low"].isna().all() and "only for up to 50 terms" in str(learned)


def test_a_trait_that_always_wins_has_no_interval_but_the_others_do():
    traits = normal_traits(60).assign(b=lambda t: (t.b > 1).astype(float))
    learned = fitness.learn(traits, play(traits, traits.a + 100 * traits.b, 600))
    assert learned.separation == "partial"
    assert learned.summary()["undetermined"] == ["b"]
    assert weights_of(learned).low["a"] < 1 < weights_of(learned).high["a"]


def test_collinear_and_constant_traits_are_named():
    traits = normal_traits(60).assign(twice=lambda t: 2 * t.a + 1, fixed=0.1)
    learned = fitness.learn(traits, play(traits, traits.a + traits.b, 900))
    weight = weights_of(learned)["weight"]
    assert learned.summary()["undetermined"] == ["a", "twice", "fixed"]
    assert learned.rank == 2 and weight["fixed"] == 0
    assert weight["a"] + 2 * weight["twice"] == pytest.approx(1, abs=0.25)


def test_circles_and_contradictions_are_counted_and_fitted():
    traits = pd.DataFrame({"strategy": list("ABCDE"), "size": [1, 2, 3, 4, 5]})
    learned = fitness.learn(traits, results("AB", "BC", "CA", "DE", "ED"))
    assert (learned.contradictory_pairs, learned.strategies_in_circles) == (1, 3)
    assert learned.weights["weight"][0] == pytest.approx(0, abs=1e-9)


def test_counts_of_wins_give_the_log_odds():
    traits = pd.DataFrame({"strategy": ["A", "B"], "size": [3, 1]})
    learned = fitness.learn(traits, results("AB", "BA").assign(count=[30, 10]))
    assert learned.weights["weight"][0] == pytest.approx(np.log(3) / 2, rel=1e-4)


def test_a_contestant_without_traits_is_left_out_and_named():
    traits = pd.DataFrame({"strategy": list("ABC"), "size": [1, 2, 3]})
    learned = fitness.learn(traits, results("AB", "Cb", "ZA", "BA"))
    assert (len(learned.contests), learned.contests.left_out) == (3, 1)
    assert "not in the table of traits: Z" in str(learned)


def test_row_numbers_are_neither_names_nor_traits(tmp_path):
    (tmp_path / "t.csv").write_text('"",male,size\n1,3,30\n2,1,10\n3,2,20\n')
    learned = fitness.learn(tmp_path / "t.csv", results("32", "21", "12", "31"))
    assert learned.contests.traits["size"].to_dict() == {"3": 30, "1": 10, "2": 20}
    assert learned.contests.features == ["size"]


def test_neither_threads_nor_the_order_of_rows_change_the_numbers():
    traits = normal_traits(40)
    contests = play(traits, traits.a, 1500)
    with threadpool_limits(2):
        first = fitness.learn(traits, contests)
    assert fitness.learn(traits, contests).summary() == first.summary()
    assert fitness.learn(traits[::-1], contests[::-1]).accuracy == first.accuracy


SIZES = {"strategy": list("ABC"), "size": [1, 2, 3]}


@pytest.mark.parametrize(
    ("traits", "contests", "options", "message"),
    [
        (SIZES, ["AA"], {}, "line 1: 'A' meets itself"),
        (SIZES, ["XY"], {}, "no column holds the contestants' names"),
        (SIZES, ["AZ"], {}, "no contest has all of size"),
        (SIZES, [["A", ""]], {}, "both a winner and a loser"),
        (SIZES, ["AB"], {"features": ["sise"]}, "Did you mean 'size'"),
        (SIZES, ["AB"], {"degree": 0}, "degree= must"),
        (SIZES, ["AB"], {"ridge": 0}, "ridge= must"),
        (SIZES | {"strategy": list("ABA")}, ["AB"], {}, "line 3: 'A' has a row already"),
        (SIZES | {"size": ["1", "2", "3o"]}, ["AB"], {}, "'3o'"),
        (SIZES | {"size": [1, 1, 1]}, ["AB"], {}, "never differ"),
        (SIZES | {c: [1, 2, 3] for c in "defghijk"}, ["AB"], {"degree": 5}, "limit of 300 terms"),
    ],
)
def test_bad_input(traits, contests, options, message):
    with pytest.raises(InputError, match=message):
        fitness.learn(pd.DataFrame(traits), results(*contests), **options)

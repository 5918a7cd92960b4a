"""Intervals of weighted shares, against Wilson's and against draws whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata.stats.intervals import grouped_quantile, wilson
from migrata.stats.shares import equivalent_count, strata_of, weighted_shares

COUNT, SEEDS = 400, 1000
SITE = np.arange(COUNT) // 100
WEIGHTS = {
    "equal": np.full(COUNT, 1e6),
    "log-normal": np.random.default_rng(1).lognormal(0, 1, COUNT),
    "by site": np.array([1.0, 3, 50, 1000])[SITE],
}


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize(
    ("chances", "mortality"),
    [([0.3] * 4, 0), ([1] * 4, 8), ([0.1] * 4, 2), ([0.95, 0.02, 0.9, 0.4], 3)],
    ids=["no deaths", "all arrive and few live", "few arrive", "unlike sites"],
)
def test_intervals_hold_the_truth_as_often_as_they_say(weights, chances, mortality):
    """Each seed is a group. Days under way are gamma, so that the mean survival has a closed form."""
    random = np.random.default_rng(0)
    chance = np.array(chances)[SITE]
    seed = np.arange(SEEDS).repeat(COUNT)
    survival = np.exp(-mortality * random.gamma(100, 0.01, len(seed)))
    outcomes = np.where(random.random(len(seed)) < np.tile(chance, SEEDS), seed, -1)
    strata = seed * COUNT + np.tile(strata_of(SITE * 0, SITE, weights), SEEDS)
    found = weighted_shares(np.tile(weights, SEEDS), survival, strata, seed, outcomes, np.arange(SEEDS))
    truth = np.average(chance, weights=weights) * (1 + 0.01 * mortality) ** -100
    assert 0.92 <= np.mean((found.low <= truth) & (truth <= found.high)) <= 0.98
    assert np.mean(found.high - found.low) == pytest.approx(3.92 * found.share.std(), rel=0.3)


@given(st.integers(2, 300), st.floats(0, 1), st.floats(1e-3, 1e9))
def test_equal_particles_have_wilsons_interval(count, share, weight):
    hits = round(share * count)
    same = np.zeros(count, int)
    outcomes = np.where(np.arange(count) < hits, 0, -1)
    found = weighted_shares(np.full(count, weight), np.ones(count), same, same, outcomes, same[:1])
    assert np.ravel(found[1:]) == pytest.approx(np.ravel(wilson(hits, count)), abs=1e-9)
    assert equivalent_count(*found) == pytest.approx(count, rel=1e-6)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 99), st.integers(0, 5)), max_size=40))
def test_quantiles_by_group_are_numpys(rows):
    groups, values, weights = np.array(rows, int).reshape(-1, 3).T
    found = grouped_quantile(values, weights, groups, 4, 0.5)
    for group in range(4):
        own = np.repeat(values[groups == group], weights[groups == group])
        expected = np.quantile(own, 0.5, method="inverted_cdf") if len(own) else np.nan
        assert found[group] == pytest.approx(expected, nan_ok=True)

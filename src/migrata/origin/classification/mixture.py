"""Shares of each group in a mixture.

Maximum likelihood finds the shares that equal the mean of the fish's posteriors. That is unbiased only if
the probabilities are exactly right, which an ensemble's never are. So the same equation is solved against
what held-out baseline fish really score:

    shares @ (mean posterior of each known group) = the mixture's mean posterior
"""

from dataclasses import dataclass

import numpy as np

from migrata.stats.intervals import percentile_interval

_PRIOR_FISH = 0.5  # Jeffreys' prior: what was never seen in a sample may still occur
_EVEN = 0.2  # of the working prior is spread evenly, so that a group which seems absent still has some
_FEW_UNITS = 10  # a bootstrap of fewer gives intervals that are too narrow
_WEIGHTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Reference:
    """Held-out probabilities of baseline fish, their true groups, and the units to resample them in."""

    chance: np.ndarray
    group: np.ndarray
    unit: np.ndarray


def likeliest_shares(chance: np.ndarray) -> np.ndarray:
    """Maximum-likelihood shares, by EM, from (fish, group) likelihoods or equal-prior probabilities."""
    shares = np.full(chance.shape[1], 1 / chance.shape[1])
    for _ in range(5000):
        previous = shares
        shares = shares * (chance.T @ (1 / (chance @ shares))) / len(chance)
        if np.abs(shares - previous).max() < 1e-8:
            break
    return shares


def with_prior(chance: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Equal-prior probabilities, updated to another prior."""
    weighted = chance * prior
    return weighted / weighted.sum(axis=-1, keepdims=True)


def share_replicates(
    by_fold: np.ndarray,
    reference: Reference,
    replicates: int,
    rng: np.random.Generator,
    unit: np.ndarray | None = None,
) -> np.ndarray:
    """The estimate, then its bootstrap replicates, as rows of shares that may still lie outside 0 to 1.

    `by_fold` is the mixture's probabilities as (fold, fish, group). Both it, by any `unit`, and
    the baseline are resampled.
    """
    groups = by_fold.shape[-1]
    # Any prior gives a consistent estimate; one near the truth gives the most precise.
    prior = (1 - _EVEN) * likeliest_shares(by_fold.mean(axis=0)) + _EVEN / groups
    known = with_prior(reference.chance, prior)
    members = [reference.group == code for code in range(groups)]
    typical = np.array([known[rows].mean(axis=0) for rows in members])
    expected = np.stack(
        [
            _resampled_means(known[rows], reference.unit[rows], np.delete(typical, code, 0), replicates, rng)
            for code, rows in enumerate(members)
        ],
        axis=-1,
    )
    mixed = with_prior(by_fold, prior).mean(axis=0)
    observed = _resampled_means(
        mixed, np.arange(len(mixed)) if unit is None else unit, typical, replicates, rng
    )
    shares = (np.linalg.pinv(expected) @ observed[..., None])[..., 0]
    # Groups that cannot be told apart give wild solutions, which must not swamp an average over cohorts.
    return np.clip(shares, -1, 2)


def summarise(replicates: np.ndarray) -> dict[str, np.ndarray]:
    """`share`, `low` and `high` of each group, from the rows of `share_replicates`.

    An estimate below 0 would take its whole interval with it, and leave "0% to 0%". So the replicates are
    also centred on the nearest possible shares, and the interval covers both sets.
    """
    shares = onto_simplex(replicates)
    centred = onto_simplex(replicates[1:] + shares[0] - replicates[0])
    lows, highs = zip(percentile_interval(shares[1:]), percentile_interval(centred), strict=True)
    low = np.minimum(*lows)
    high = np.maximum(*highs)
    return {"share": shares[0], "low": np.minimum(low, shares[0]), "high": np.maximum(high, shares[0])}


def onto_simplex(shares: np.ndarray) -> np.ndarray:
    """The nearest rows that are not negative and sum to 1."""
    excess = (np.cumsum(-np.sort(-shares, axis=1), axis=1) - 1) / np.arange(1, shares.shape[1] + 1)
    return np.clip(shares - excess.max(axis=1, keepdims=True), 0, 1)


def _resampled_means(
    rows: np.ndarray, unit: np.ndarray, unseen: np.ndarray, replicates: int, rng: np.random.Generator
) -> np.ndarray:
    """The mean of the rows, then a Bayesian bootstrap (Rubin 1981) that gives `unseen` rows a chance."""
    unit = np.unique(unit, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(unit, column) for column in rows.T])
    totals = rng.gamma(_PRIOR_FISH / max(rows.shape[1] - 1, 1), size=(replicates, len(unseen))) @ unseen
    parts = [(np.ones((1, 1)), sums)]
    if len(sums) < min(_FEW_UNITS, len(rows)):  # too few to show the scatter, so their fish are resampled too
        parts = [(rng.exponential(size=(replicates, 1)), rows[unit == code]) for code in range(len(sums))]
    step = max(_WEIGHTS_AT_ONCE // replicates, 1)
    for weight, part in parts:
        for block in np.split(part, np.arange(step, len(part), step)):
            totals += weight * (rng.exponential(size=(replicates, len(block))) @ block)
    return np.vstack([rows.mean(axis=0), totals / totals.sum(axis=1, keepdims=True)])

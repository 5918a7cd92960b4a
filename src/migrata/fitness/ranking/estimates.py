"""Weights on the raw terms with their intervals, and what the contests leave undetermined."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import chdtrc, expit

from migrata.core.errors import listing, option
from migrata.fitness.ranking import logistic
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.separation import Cone
from migrata.fitness.ranking.terms import Polynomial
from migrata.stats.intervals import SIGNIFICANCE, t_margin

_TANGLED = 0.9  # the correlation of two estimates at which each has five times the variance it would alone
_RIDGE_BITES = 0.01  # of the penalty, in log-likelihood
_LEAST_INFORMATION = 0.01  # a twenty-fifth of what one even contest tells
MANY_STRATEGIES = 30  # with fewer, the scatter between them is too rough to use as it stands
MAX_RANGED_TERMS = 50  # each range takes four linear programs


@dataclass(frozen=True)
class Estimates:
    """`separation` is "none", "partial" or "complete". Under the last, ratios are to `reference`."""

    table: pd.DataFrame
    separation: str
    reference: str | None
    notes: list[str]


def estimate(
    contests: Contests, polynomial: Polynomial, design: logistic.ScaledTerms, fitted: np.ndarray, ridge: float
) -> Estimates:
    """Any advantage of a side is the table's last row."""
    extra = [] if contests.side is None else [contests.favoured]
    names = np.array([*polynomial.names, *extra])
    expansion = block_diag(polynomial.to_raw(), np.eye(len(extra)))
    cone = Cone(
        np.vstack([design.rows, -design.rows[contests.drawn]]) if contests.drawn.any() else design.rows,
        fitted,
    )
    separable = cone.is_open()
    while not separable and 1e-20 < ridge <= logistic.RIDGE and ridge * fitted @ fitted > _RIDGE_BITES:
        # Scaled weights are large where upsets are rare or a trait has outliers, and the ridge would bite.
        ridge = 1e-6 / (fitted @ fitted)
        fitted = logistic.fit(design.rows, contests.drawn, ridge, fitted)
    to_raw = expansion @ design.basis
    weights = to_raw @ fitted
    free = design.undetermined(expansion)
    table = pd.DataFrame({"term": names, "weight": weights, "low": np.nan, "high": np.nan})
    table["standard_error"] = np.nan
    notes = []
    separation = "none"
    reference = None
    if free.any():
        notes.append(
            f"The contests cannot separate the weights of {listing(names[free], 12)}: these terms never "
            f"differ between rivals, move in lockstep, or outnumber the strategies (rank {len(fitted)} of "
            f"{len(names)}). Their weights are one choice among many that rank alike, and have no interval."
        )
    if separable:
        separation = "complete" if cone.is_complete() else "partial"
    if separation != "none" and len(names) > MAX_RANGED_TERMS:
        notes.append(
            "Some or all of the rankings are perfectly separable, so the size of the weights comes from "
            f"the ridge. Their ranges are traced only for up to {MAX_RANGED_TERMS} terms: lower "
            f"{option('degree')}, or name fewer {option('features')}."
        )
        return Estimates(table, separation, reference, notes)
    if separation == "complete":
        reference = _ratios(table, cone, to_raw, design.rows, fitted, free)
        notes.append(
            "The rankings are perfectly separable: some weights get every contest right. That fixes only the "
            "ratios of the weights; their size comes from the ridge and means nothing. Each range holds all "
            "the values that reproduce every ranking, at the same mean margin. It is not a 95% interval."
        )
        return Estimates(table, separation, reference, notes)
    if separation == "partial":
        endless = np.array([cone.moves(row) for row in to_raw]) & ~free
        free = free | endless
        notes.append(
            f"Some contests are perfectly separable, by {listing(names[endless], 12) or 'the terms above'}. "
            "Those weights could grow without limit: their size comes from the ridge, and has no interval."
        )
    inverse = np.linalg.inv(logistic.information(design.rows, contests.drawn, fitted, ridge))
    between = _between_many if contests.contestants >= MANY_STRATEGIES else _between_few
    wider, freedom = between(contests, design.rows, fitted, inverse)
    plain = to_raw @ inverse @ to_raw.T * contests.decisive_share
    errors = np.sqrt([plain.diagonal(), (to_raw @ wider @ to_raw.T).diagonal().clip(0)])
    errors[:, free] = np.nan
    error = errors.max(axis=0)
    half = np.maximum(t_margin(errors[0], np.inf), t_margin(errors[1], max(freedom, 1)))
    if not wider.any():
        notes.append(
            "The intervals allow for the luck of contests. So few strategies cannot show whether the "
            "weights hold for others."
        )
    table = table.assign(low=weights - half, high=weights + half, standard_error=error)
    notes += _tangled(names, plain, (half > np.abs(weights)), len(polynomial.traits) + len(extra))
    return Estimates(table, separation, reference, notes)


def _between_few(
    contests: Contests, rows: np.ndarray, fitted: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, int]:
    """The covariance if each strategy has an ability of its own beyond its traits, and its freedom.

    It is zero unless a score test finds such abilities. Their variance is that test's excess, as in
    DerSimonian and Laird (1986).
    """
    chance = expit(rows @ fitted)
    each = np.arange(len(contests))
    _, sides = np.unique(np.r_[contests.winner, contests.loser], return_inverse=True)
    signs = sparse.csr_array((np.repeat([1.0, -1.0], len(each)), (sides, np.r_[each, each])))
    weighted = signs * (chance * (1 - chance))
    total = (weighted @ signs.T).toarray()
    shared = weighted @ rows
    sizes, directions = np.linalg.eigh(total - shared @ inverse @ shared.T)
    left = np.flatnonzero(
        sizes > max(1e-9 * total.max(), _LEAST_INFORMATION)
    )  # the fit has taken up the other directions
    surplus = signs @ (1 - contests.drawn / 2 - chance) @ directions[:, left]
    luck = contests.decisive_share
    misfit = np.sum(surplus**2 / sizes[left]) / luck
    if not len(left) or chdtrc(len(left), misfit) > SIGNIFICANCE:
        return 0 * inverse, len(left)
    variance = luck * (misfit - len(left)) / sizes[left].sum()
    pull = inverse @ shared.T
    return luck * inverse + variance * pull @ pull.T, len(left)


def _between_many(
    contests: Contests, rows: np.ndarray, fitted: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, int]:
    """The covariance if contests that share a contestant are alike (Aronow 2015), and its freedom."""
    upset = expit(-rows @ fitted) - contests.drawn / 2
    first = np.minimum(contests.winner, contests.loser)
    second = np.maximum(contests.winner, contests.loser)
    pair, _ = pd.factorize(first.astype(np.int64) * len(contests.traits) + second)
    by_strategy = np.column_stack([contests.per_strategy(column * upset) for column in rows.T])
    by_pair = np.column_stack([np.bincount(pair, column * upset) for column in rows.T])
    # Each pair is counted under both of its contestants, so once too often.
    scatter = by_strategy.T @ by_strategy - by_pair.T @ by_pair
    count = contests.contestants
    return inverse @ scatter @ inverse * count / max(count - 1 - len(fitted), 1), count - 1


def _ratios(
    table: pd.DataFrame,
    cone: Cone,
    to_raw: np.ndarray,
    rows: np.ndarray,
    fitted: np.ndarray,
    free: np.ndarray,
) -> str | None:
    """Fill in the ranges, and the ratios to the weight that is surest of its sign."""
    weights = table["weight"].to_numpy()
    mean = rows.mean(axis=0)
    spans = np.full((len(table), 2), np.nan)
    for term in np.flatnonzero(~free):
        spans[term] = cone.span(to_raw[term], mean, mean @ fitted)
    table["low"], table["high"] = np.minimum(spans[:, 0], weights), np.maximum(spans[:, 1], weights)
    signed = spans.prod(axis=1) > 0
    if not signed.any():
        return None
    surest = int(np.flatnonzero(signed)[np.argmin(np.ptp(spans[signed], axis=1) / np.abs(weights[signed]))])
    for term in np.flatnonzero(~free):
        spans[term] = np.sort(
            np.divide(cone.span(to_raw[term], to_raw[surest], weights[surest]), weights[surest])
        )
    table["ratio"] = np.where(free, np.nan, weights / weights[surest])
    table["ratio_low"] = np.minimum(spans[:, 0], table["ratio"])
    table["ratio_high"] = np.maximum(spans[:, 1], table["ratio"])
    return str(table["term"][surest])


def _tangled(names: np.ndarray, covariance: np.ndarray, unsure: np.ndarray, traits: int) -> list[str]:
    notes = []
    if unsure.any():
        notes.append(f"The contests do not settle the sign of: {listing(names[unsure], 12)}.")
    # Raw powers of one trait are always correlated, so only the traits of a linear fitness are compared.
    if len(names) == traits:
        spread = np.sqrt(covariance.diagonal())
        close = np.abs(np.triu(covariance, 1)) > _TANGLED * np.outer(spread, spread)
        pairs = [f"{names[a]} and {names[b]}" for a, b in np.argwhere(close) if unsure[a] or unsure[b]]
        if pairs:
            notes.append(
                f"These traits vary together, so their effects are hard to separate: {listing(pairs)}."
            )
    return notes

"""Whether being first, or at home, is given a term of its own."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr, chdtrc, log_expit

from migrata.fitness.ranking import abilities, logistic
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.terms import Polynomial
from migrata.stats.intervals import SIGNIFICANCE

_EXACT = 1e-3  # one contest that goes against the pattern leaves a misfit near 1


def with_advantage_if_due(contests: Contests, wanted: bool | None) -> Contests:
    """The contests with their `side`, or without it where it means nothing.

    Home always has a term. The order of two names may be arbitrary, so it has one only on evidence: either
    it improves the fit, or the first side wins more or less than half. The second matters where the order
    follows a trait, which would otherwise take the credit.
    """
    if contests.side is None:
        return contests
    plain = replace(contests, side=None, favoured="")
    wins, losses = (np.sum(contests.side[~contests.drawn] == sign) for sign in (1, -1))
    if wanted is False or not (wins and losses):  # or the table merely lists the winner first
        return plain
    if _follows_from_the_pairs(contests):
        note = f"The same side is always {contests.favoured}, so any advantage of that counts as its own."
        return (
            replace(plain, notes=[*contests.notes, note]) if wanted or contests.favoured == "home" else plain
        )
    uneven = contests.favoured == "first" and 2 * bdtr(min(wins, losses), wins + losses, 0.5) < SIGNIFICANCE
    due = wanted or contests.favoured == "home" or uneven or _improves_fit(contests, plain)
    return replace(contests, favoured=contests.favoured.removeprefix("listed ")) if due else plain


def _follows_from_the_pairs(contests: Contests) -> bool:
    """Whether some abilities would give every contest just the advantage that its side does."""
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    assert contests.side is not None
    if contests.used:
        rows = Polynomial.of(contests, 1).differences(contests)
        return len(logistic.ScaledTerms.of(contests.with_side(rows)).blind.T) > len(
            logistic.ScaledTerms.of(rows).blind.T
        )
    identity = sparse.eye_array(len(contests.traits), format="csr")
    misfit = lsqr(
        identity[contests.winner] - identity[contests.loser], contests.side, atol=1e-10, btol=1e-10
    )[3]
    return misfit < _EXACT


def _improves_fit(contests: Contests, plain: Contests) -> bool:
    gain = _log_likelihood(contests) - _log_likelihood(plain)
    return chdtrc(1, max(2 * gain / contests.decisive_share, 0)) < SIGNIFICANCE


def _log_likelihood(contests: Contests) -> float:
    if not contests.used:
        return abilities.log_likelihood(contests)
    rows = logistic.ScaledTerms.of(contests.with_side(Polynomial.of(contests, 1).differences(contests))).rows
    margins = rows @ logistic.fit(rows, contests.drawn, logistic.RIDGE)
    return log_expit(margins).sum() - margins[contests.drawn].sum() / 2

"""An ability for each strategy, from the contests alone (Bradley and Terry 1952)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg
from scipy.special import expit, log_expit

from migrata.core.errors import InputError, listing
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.validation import HeldOut
from migrata.stats.folds import assign_folds
from migrata.stats.intervals import t_margin

MAX_STRATEGIES = 5000
PRIOR_SPREAD = 2.0  # log-odds
FOLDS = 10


class _Pairings(NamedTuple):
    """Each distinct result, as a row of 1 for the winner, -1 for the loser and any `side`; and its count."""

    rows: sparse.csr_array
    counts: np.ndarray


def estimate_abilities(contests: Contests) -> tuple[pd.DataFrame, bool, list[str]]:
    """A table like that of weights; whether the contests leave some abilities unbounded; and notes.

    Any advantage of a side is the table's last row.
    """
    if len(contests.traits) > MAX_STRATEGIES:
        raise InputError(f"Abilities are found for up to {MAX_STRATEGIES:,} strategies. Give traits instead.")
    wins = _wins(contests, np.ones(len(contests), bool))
    names = contests.traits.index
    notes = []
    met = contests.per_strategy() > 0
    _, group = connected_components(wins, connection="weak")
    unbounded = connected_components(wins, connection="strong")[0] > group.max() + 1
    if unbounded:
        record = contests.record()
        extreme = names[met & (record["draws"] == 0) & (record[["wins", "losses"]].min(axis=1) == 0)]
        notes.append(
            "Some strategies never lost, or never won, against the rest "
            f"({listing(extreme) or 'as a group'}), so a normal prior with a standard deviation of "
            f"{PRIOR_SPREAD:g} keeps the abilities finite."
        )
    if (groups := len(np.unique(group[met]))) > 1:
        notes.append(
            f"The strategies fall into {groups} groups that never met. Compare abilities only within a "
            "`group` of weights.csv."
        )
    ridge = PRIOR_SPREAD**-2 if unbounded else 0.0
    pairings = _pairings(contests, np.ones(len(contests), bool))
    ability = _fit(pairings, ridge + 1e-9)
    # Contests fix only differences within a group. Adding its mean, then taking it off, inverts the rest.
    extra = len(ability) - len(names)
    means = np.pad((group[:, None] == group) / np.bincount(group)[group], (0, extra))
    information = _information(pairings, ability, ridge + 1e-9).toarray() + means
    variance = np.linalg.inv(information).diagonal() - means.diagonal() / (1 + ridge)
    error = np.sqrt(variance.clip(0) * contests.decisive_share)
    ability -= means @ ability
    half = t_margin(error, np.inf)
    table = pd.DataFrame(
        {"weight": ability, "low": ability - half, "high": ability + half, "standard_error": error}
    )
    table.insert(0, "term", [*names, *[contests.favoured] * extra])
    own = table[: len(names)].assign(group=pd.factorize(np.where(met, group, np.nan))[0] + 1)
    ranked = own[met].sort_values("weight", ascending=False)
    return pd.concat([ranked, table[len(names) :].assign(group=0)], ignore_index=True), bool(unbounded), notes


def log_likelihood(contests: Contests) -> float:
    """That of the best abilities under the prior, by which models with and without a side are compared."""
    pairings = _pairings(contests, np.ones(len(contests), bool))
    return _likelihood(pairings, _fit(pairings, PRIOR_SPREAD**-2), PRIOR_SPREAD**-2)


def hold_out_contests(contests: Contests, seed: int) -> HeldOut:
    """Predict each tenth of the contests from the others."""
    fold = assign_folds(len(contests), FOLDS, np.random.default_rng(seed))
    margins = np.full(len(contests), np.nan)
    # The likelihood is strictly concave, so starting from the full fit saves time and leaks nothing.
    start = _fit(_pairings(contests, fold >= 0), PRIOR_SPREAD**-2)
    for held in np.unique(fold) if len(contests) > 1 else ():
        ability = _fit(_pairings(contests, fold != held), PRIOR_SPREAD**-2, start)
        test = (fold == held) & ~contests.drawn
        margins[test] = ability[contests.winner[test]] - ability[contests.loser[test]]
        if contests.side is not None:
            margins[test] += ability[-1] * contests.side[test]
    return HeldOut(contests, margins, unseen_strategies=False)


def _wins(contests: Contests, rows: np.ndarray, back: np.ndarray | None = None) -> sparse.coo_array:
    """How often each strategy beat each other. A draw in `back` (or `rows`) is half a win for its loser."""
    drawn = (rows if back is None else back) & contests.drawn
    counts = np.r_[1 - contests.drawn[rows] / 2, np.full(drawn.sum(), 0.5)]
    winner = np.r_[contests.winner[rows], contests.loser[drawn]]
    loser = np.r_[contests.loser[rows], contests.winner[drawn]]
    return sparse.csr_array((counts, (winner, loser)), (len(contests.traits),) * 2).tocoo()


def _pairings(contests: Contests, rows: np.ndarray) -> _Pairings:
    side = np.zeros(len(contests), np.int8) if contests.side is None else contests.side
    signs = [0] if contests.side is None else [-1, 0, 1]
    parts = [_wins(contests, rows & (side == sign), rows & (side == -sign)) for sign in signs]
    identity = sparse.eye_array(len(contests.traits), format="csr")
    design = sparse.vstack([identity[wins.row] - identity[wins.col] for wins in parts], format="csr")
    if contests.side is not None:
        column = np.repeat(signs, [wins.nnz for wins in parts])[:, None]
        design = sparse.hstack([design, sparse.csr_array(column)], format="csr")
    return _Pairings(design, np.concatenate([wins.data for wins in parts]))


def _likelihood(pairings: _Pairings, ability: np.ndarray, ridge: float) -> float:
    return pairings.counts @ log_expit(pairings.rows @ ability) - ridge * ability @ ability / 2


def _information(pairings: _Pairings, ability: np.ndarray, ridge: float) -> sparse.csr_array:
    chance = expit(pairings.rows @ ability)
    weighted = sparse.diags_array(pairings.counts * chance * (1 - chance)) @ pairings.rows
    return pairings.rows.T @ weighted + ridge * sparse.eye_array(len(ability))


def _fit(pairings: _Pairings, ridge: float, start: np.ndarray | None = None) -> np.ndarray:
    """Newton's method, on sparse matrices, since most pairs of many strategies never meet."""
    ability = np.zeros(pairings.rows.shape[1]) if start is None else start
    for _ in range(200):
        gradient = (pairings.counts * expit(-(pairings.rows @ ability))) @ pairings.rows - ridge * ability
        information = _information(pairings, ability, ridge)
        step = cg(information, gradient, atol=1e-9, M=sparse.diags_array(1 / information.diagonal()))[0]
        if gradient @ step < 1e-6:
            return ability + step
        least = _likelihood(pairings, ability, ridge) - 1e-9 * pairings.counts.sum()
        while _likelihood(pairings, ability + step, ridge) < least:
            step /= 2
        ability = ability + step
    raise ArithmeticError("the abilities did not converge")

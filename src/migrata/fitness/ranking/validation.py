"""Scores on strategies that the fit never saw."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from migrata.core.progress import Progress
from migrata.fitness.ranking import logistic
from migrata.fitness.ranking.contests import Contests
from migrata.stats.intervals import t_margin, wilson


@dataclass(frozen=True)
class HeldOut:
    """Each contest's predicted log-odds for its winner: NaN for a draw, or with nothing to learn from."""

    contests: Contests
    margins: np.ndarray
    unseen_strategies: bool = True  # or else only the contests were held out

    @property
    def tested(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.margins)))

    @property
    def hits(self) -> np.ndarray:
        """1 for a right call, 0 for a wrong one, and a half for a tie."""
        return (1 + np.sign(np.round(self.margins, 9))) / 2

    @property
    def accuracy(self) -> float:
        return float(np.nanmean(self.hits)) if self.tested else np.nan

    @property
    def chance(self) -> float:
        """The accuracy of a guess, or of always backing the side that wins more often."""
        if self.contests.side is None:
            return 0.5
        return float(1 + abs(self.contests.side[~self.contests.drawn].mean())) / 2

    @property
    def log_loss(self) -> float:
        known = self.margins[~np.isnan(self.margins)]
        return float(np.logaddexp(0, -known).mean()) if self.tested else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, for the number of independent contests that these are worth."""
        if not self.tested:
            return np.nan, np.nan
        share = self.accuracy
        error = self._error(self.hits)
        worth = min(self.tested, share * (1 - share) / error**2 if error else self.contests.contestants)
        low, high = wilson(share * worth, worth)
        return float(low), float(high)

    def beats(self, other: "HeldOut") -> bool:
        """Whether this calls more contests right than `other`, beyond doubt."""
        gain = self.hits - other.hits
        return bool(self.tested and np.nanmean(gain) > t_margin(self._error(gain), np.inf))

    def _error(self, values: np.ndarray) -> float:
        deviations = np.nan_to_num(values - np.nanmean(values))
        alone = deviations @ deviations
        shared = np.sum(self.contests.per_strategy(deviations) ** 2) - alone
        # Each contest also trains the fits that judge the others, which doubles the variance under chance.
        if not self.unseen_strategies:
            return float(np.sqrt(2 * alone) / self.tested)
        variance = 2 * max(shared, alone)
        widening = t_margin(1, self.contests.contestants - 1) / t_margin(1, np.inf)
        return float(widening * np.sqrt(variance) / self.tested)


def group_count(contests: Contests) -> int:
    """Small studies get many groups, so that each fit keeps most of the data."""
    return min(contests.contestants, 20 if len(contests) <= 1000 else 10 if len(contests) <= 20_000 else 4)


def hold_out(
    contests: Contests, rows: np.ndarray, fitted: np.ndarray, ridge: float, seed: int, progress: Progress
) -> HeldOut:
    """Deal strategies into groups, and predict each contest from those that involve neither side's group."""
    count = group_count(contests)
    active = np.flatnonzero(contests.per_strategy())
    # Dealt in order of name, so that the order of the table's rows changes nothing.
    active = active[contests.traits.index[active].argsort()]
    group = np.zeros(len(contests.traits), np.int8)
    group[active] = np.random.default_rng(seed).permutation(len(active)) % count
    sides = group[contests.winner], group[contests.loser]
    low, high = np.minimum(*sides), np.maximum(*sides)
    margins = np.full(len(contests), np.nan)
    folds = list(combinations_with_replacement(range(count), 2))
    for done, (a, b) in enumerate(folds, start=1):
        test = (low == a) & (high == b) & ~contests.drawn
        train = (low != a) & (low != b) & (high != a) & (high != b)
        if test.any() and train.any():
            # The loss is strictly convex, so starting from the full fit saves time and leaks nothing.
            margins[test] = rows[test] @ logistic.fit(rows[train], contests.drawn[train], ridge, fitted)
        progress("Testing on unseen strategies", done, len(folds))
    return HeldOut(contests, margins)

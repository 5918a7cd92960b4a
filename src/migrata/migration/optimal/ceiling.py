"""Whether a solved route is a ceiling: that it passed its own check, and that no swimmer beat it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy

from migrata.migration.optimal.solve import Optimum
from migrata.migration.simulation.fates import Fates
from migrata.stats.intervals import t_margin

OPTIMAL, SOLVED = "optimal", "solved_route"
"""What the solver's swimmer is called where it is a ceiling, and where it is not."""
MARGIN = 0.01
"""A lead in time, or in the share arrived, that is less than this is a tie."""
_CHANCE = 0.001  # of a false alarm about one swimmer, over all sites and dates


def doubt_about(optima: Iterable[Optimum]) -> str | None:
    return next((optimum.doubt for optimum in optima if optimum.doubt), None)


def beaten(solved: Fates, rivals: Mapping[str, Fates], noisy: bool) -> str | None:
    """Where a rival did better than the same fish on the solved route: overall, or from a site on a date.

    It did if more of them arrived, or as many and sooner. With `noisy` dispersion, luck is allowed for.
    """
    labels = pd.DataFrame({"site": solved.fish["site"], "day": solved.fish["released"].dt.floor("D")})
    groups = labels.groupby(["site", "day"], observed=True).ngroup().to_numpy()
    for name, fates in rivals.items():
        for members in (np.zeros_like(groups), groups):
            if lead := _lead(_days(solved), _days(fates), members, noisy):
                site, day = labels[members == lead[0]].iloc[0]
                return f"the {name} fish {lead[1]}" + (
                    f" from {site} on {day:%Y-%m-%d}" if members is groups else ""
                )
    return None


def _days(fates: Fates) -> np.ndarray:
    return fates.final["days"].where(fates.final["status"] == "arrived").to_numpy()


def _lead(ours: np.ndarray, theirs: np.ndarray, groups: np.ndarray, noisy: bool) -> tuple[int, str] | None:
    """A group in which they did better, and how."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, np.nan_to_num(values))

    count = np.bincount(groups)
    chance = _CHANCE / (groups.max() + 1)
    wins, losses = total(np.isnan(ours) > np.isnan(theirs)), total(np.isnan(ours) < np.isnan(theirs))
    more = (wins - losses) / count
    # The sign test of the fish that arrive one way alone.
    sure = scipy.special.bdtr(losses, (wins + losses).astype(int), 0.5) < chance if noisy else True
    if (ahead := (more > MARGIN) & sure).any():
        return int(ahead.argmax()), f"arrived more often, by {100 * more[ahead][0]:.1f} points,"
    saved = ours - theirs
    pairs = total(np.isfinite(saved))
    allowed = MARGIN * total(saved + theirs)
    with np.errstate(invalid="ignore", divide="ignore"):
        if noisy:
            variance = np.maximum(total(saved**2) - total(saved) ** 2 / pairs, 0) / (pairs - 1)
            allowed += t_margin(np.sqrt(variance * pairs), pairs - 1, 1 - 2 * chance)
        sooner = total(saved) / total(saved + theirs)
    if (ahead := (more >= -MARGIN) & (total(saved) > allowed)).any():
        return int(ahead.argmax()), f"arrived {sooner[ahead][0]:.1%} sooner"
    return None


def not_optimal(doubt: str) -> str:
    return f"The solved route is not the optimum, since {doubt.rstrip(',')}."


def solver_figures(optima: Iterable[Optimum], refusal: str | None) -> dict[str, Any]:
    """The resolution and the check of the season with the largest error, and why there is no optimum."""
    worst = max(optima, key=lambda optimum: abs(optimum.error), default=None)
    return (worst.figures() if worst else {}) | ({"refused": refusal} if refusal else {})

"""What a result says of evolved fish beside their rivals."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.simulation.wording import arrival_text
from migrata.stats.intervals import wilson

Figures = dict[str, Any]
RIVALS = {
    OPTIMAL: "the optimal route",
    SOLVED: "the solved route",
    "straight": "swimming straight for the ground",
    MEAN_CURRENT: "the best route in the mean currents",
    "heading": "the best fixed heading",
    "fixed_depth": "the best fixed depth",
    "passive": "drifting",
}
_TIE = 0.01  # shares that differ by less are as good as equal


def strongest(baselines: Mapping[str, Figures]) -> str:
    """Of those that cannot see the future, the one of whom most arrive or, in a tie, the soonest."""
    simple = {name: figures for name, figures in baselines.items() if name not in (OPTIMAL, SOLVED)}
    most = max(figures["arrived"] for figures in simple.values())
    close = [name for name, figures in simple.items() if figures["arrived"] >= most * (1 - _TIE)]
    return min(close, key=lambda name: (simple[name]["median_days"] or np.inf, list(RIVALS).index(name)))


def ranked(baselines: Mapping[str, Figures], held_out: bool = False) -> list[str]:
    """The solver's swimmer and the strongest rival, then the rest. On `held_out` dates the rival leads."""
    if not baselines:
        return []
    first = [strongest(baselines), OPTIMAL, SOLVED] if held_out else [OPTIMAL, SOLVED, strongest(baselines)]
    return [name for name in dict.fromkeys([*first, *RIVALS]) if name in baselines]


def share_gain(ours: float, theirs: float, fish: float) -> tuple[float, float]:
    """Newcombe's (1998) 95% interval for a difference of two shares."""
    low, high = wilson(np.array([ours, theirs]) * fish, fish)
    gain = ours - theirs
    return gain - np.hypot(ours - low[0], high[1] - theirs), gain + np.hypot(high[0] - ours, theirs - low[1])


def verdict(evolved: Figures, name: str, theirs: Figures, fish: float, days_error: float) -> str:
    """Whether evolution beat a rival. A gap in days counts when it is over `days_error`."""
    least, most = share_gain(evolved["arrived"], theirs["arrived"], fish)
    slight = abs(evolved["arrived"] - theirs["arrived"]) < _TIE
    rival = f"{RIVALS[name]} ({arrival_text(theirs)})"
    if least > 0:
        return f"Evolution {'narrowly beat' if slight else 'beat'} {rival}."
    if most < 0:
        return f"Evolution did {'slightly worse' if slight else 'worse'} than {rival}."
    if evolved["median_days"] is None or theirs["median_days"] is None:
        return f"Evolution did not beat {rival}."
    saved = theirs["median_days"] - evolved["median_days"]
    if saved > days_error:
        return f"Evolution beat {rival} in speed only: the shares cannot be told apart."
    slower = ", and the evolved fish were slower" if -saved > days_error else ""
    return f"Evolution did not beat {rival}: the shares cannot be told apart{slower}."

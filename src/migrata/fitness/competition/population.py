"""Strategies of juveniles and adults that share their crowding."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import entr, softmax

from migrata.core.errors import InputError, option

START = 0.01  # each strategy's juveniles, and its adults, at the outset
MAX_TURNOVERS = 200_000


def simulate(rates: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Log abundances, a row per time (days), from a row of p, q, r and s (per day) for each strategy.

    Every stage starts at 0.01. The state is each strategy's juvenile fraction and log total, so that a loser
    can fall far below the smallest float and still be ranked.
    """
    if rates.sum(axis=1).max() * times[-1] > MAX_TURNOVERS:
        raise InputError(
            f"The summed rates times the days are over the limit of {MAX_TURNOVERS:,}. Lower "
            f"{option('days')}."
        )
    p, q, r, s = rates.T

    def change(_: float, state: np.ndarray) -> np.ndarray:
        young, logs = state.reshape(2, -1)
        growth = (r - s) * (1 - young) - q * young
        crowding = np.exp(np.minimum(logs, 50)).sum()
        return np.r_[r * (1 - young) - (p + q + growth) * young, growth - crowding]

    start = np.repeat([0.5, np.log(2 * START)], len(rates))
    solved = solve_ivp(change, (0, times[-1]), start, "DOP853", t_eval=times, rtol=1e-11, atol=1e-12)
    if not solved.success:
        raise ArithmeticError(solved.message)
    return solved.y[len(rates) :].T


def entropy(logs: np.ndarray) -> np.ndarray:
    """Shannon's entropy (nats) of the shares at each time."""
    return entr(softmax(logs, axis=1)).sum(axis=1)

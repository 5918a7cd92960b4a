"""Juveniles and adults: their rates, the growth rate that ranks them, and the pair of paths that is best."""

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.errors import InputError
from migrata.fitness.vertical.paths import DailyPath, best_path
from migrata.fitness.vertical.water_column import WaterColumn

RATES = ("maturation", "juvenile_mortality", "reproduction", "adult_mortality")
_PREDATION = np.array([False, True, False, False])


def growth_rate(p: ArrayLike, q: ArrayLike, r: ArrayLike, s: ArrayLike) -> np.ndarray:
    """The growth rate J of a population of juveniles and adults, which ranks strategies that share crowding.

    Args:
        p: The rate of maturation, per day.
        q: Juvenile mortality, per day.
        r: The rate of reproduction, per day.
        s: Adult mortality, per day.

    Returns:
        The growth rate per day, in the shape of the rates.

    Example:
        >>> float(growth_rate(0.05, 0.002, 0.2, 0.04).round(5))
        0.05418
    """
    p, q, r, s = (np.asarray(rate, float) for rate in (p, q, r, s))
    return (np.sqrt((p + q - s) ** 2 + 4 * p * r) - (p + q + s)) / 2


def growth_gradient(rates: np.ndarray) -> np.ndarray:
    """The derivatives of J by the four rates."""
    p, q, r, s = rates
    gap = p + q - s
    return (np.array([gap + 2 * r, gap, 2 * p, -gap]) / np.sqrt(gap**2 + 4 * p * r) - [1, 1, 0, 1]) / 2


def rate_matrix(juvenile: np.ndarray, adult: np.ndarray) -> np.ndarray:
    """Turns the eight parts, M1 to M8, into the four rates."""
    matrix = np.zeros((4, 8))
    matrix[:2, :4] = juvenile * ~_PREDATION, -juvenile * _PREDATION
    matrix[2:, 4:] = adult * ~_PREDATION, -adult * _PREDATION
    return matrix


def best_pair(column: WaterColumn, weights: list[np.ndarray], harmonics: int | None) -> list[DailyPath]:
    """The paths that maximise J.

    J solves (J + p + q)(J + s) = pr, so the best juvenile maximises p / (J + q) and the best adult
    r / (J + s). Dinkelbach's (1967) iteration solves both as weighted sums, and J rises at every round.
    """
    matrix = rate_matrix(*weights)
    prices = np.zeros(2)
    growth = -np.inf
    for _ in range(60):
        paths = [
            best_path(column, np.where(_PREDATION, price * stage, stage), harmonics)
            for price, stage in zip(prices, weights, strict=True)
        ]
        p, q, r, s = matrix @ np.concatenate([path.means for path in paths])
        if min(p, r) <= 0:
            break
        previous = growth
        growth = float(growth_rate(p, q, r, s))
        if growth - previous <= 1e-12 * (p + q + r + s):
            if growth + q > 0:
                return paths
            break
        prices = np.array([p / (growth + q) if growth + q > 0 else prices[0], r / (growth + s)])
    raise InputError(
        "With these weights the population cannot grow on any path: food does not pay for the costs, or it "
        "would be best never to mature. Raise the weights on food, or lower the others."
    )

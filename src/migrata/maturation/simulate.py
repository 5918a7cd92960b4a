"""Synthetic herring, whose age at maturation is known. Two simulators that share no growth model."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from migrata.core.errors import InputError

MATURATION_AGES = np.arange(3, 10)
MATURATION_SHARES = np.array([0.02, 0.16, 0.32, 0.28, 0.15, 0.06, 0.01])
RING_WIDTHS = np.array([1.58, 0.95, 0.98, 0.80, 0.68, 0.58, 0.50, 0.45, 0.40])
RESOLUTION = 0.05
FIRST_YEAR_CLASS = 1990
_RINGS = np.arange(1, 10)


def simulate(
    fish: int = 3000,
    *,
    growth: Literal["steps", "energy"] = "steps",
    ages: ArrayLike = (3, 4, 5, 6, 7, 8, 9, 10, 11),
    year_classes: int = 1,
    shift: float = 0.0,
    labelled: int | None = None,
    seed: int = 1,
) -> pd.DataFrame:
    """A table of synthetic mature fish, with radii in mm. `true_maturation_age` is there for checking only.

    Args:
        fish: How many.
        growth: "steps" narrows independent rings by fixed factors from maturation on. "energy" grows each
            fish at its own rate through good and bad years, matures it by size, diverts growth to spawning,
            and misreads some rings.
        ages: The ages at capture, in years, each as likely as the others.
        year_classes: How many, from 1990.
        shift: About how many years later the last year class matures than the first.
        labelled: Only so many keep their label. By default, all.
        seed: Of the random numbers.

    Returns:
        A row for each fish, ready for `fit`.

    Example:
        >>> simulate(100, labelled=40)["maturation_age"].count().item()
        40
    """
    if growth not in ("steps", "energy") or min(fish, year_classes) < 1 or np.min(ages) < MATURATION_AGES[0]:
        raise InputError("Simulate 1 or more fish, aged 3 or more, with growth 'steps' or 'energy'.")
    rng = np.random.default_rng(seed)
    years = rng.normal(0, 0.06, year_classes + len(_RINGS))
    age = rng.choice(np.atleast_1d(ages), fish)
    cohort = rng.integers(year_classes, size=fish)
    delay = shift * (cohort - (year_classes - 1) / 2) / max(year_classes - 1, 1)
    if growth == "steps":
        matured, widths = _stepped_growth(age, delay, rng)
    else:
        matured, widths = _energy_growth(age, delay, years[cohort[:, None] + _RINGS - 1], rng)
    ticks = np.diff(np.rint(widths.cumsum(axis=1) / RESOLUTION), axis=1, prepend=0)
    radii = np.where(
        age[:, None] >= _RINGS, (np.maximum(ticks, 1).cumsum(axis=1) * RESOLUTION).round(2), np.nan
    )
    table = {
        "fish": np.arange(1, fish + 1),
        "year_class": FIRST_YEAR_CLASS + cohort,
        "age": age,
        "maturation_age": np.where(
            np.arange(fish) < (fish if labelled is None else labelled), matured, np.nan
        ),
        **{f"radius_{ring}": radii[:, ring - 1] for ring in _RINGS},
    }
    return pd.DataFrame(table).assign(true_maturation_age=matured, synthetic=True)


def maturation_shares(delay: np.ndarray) -> np.ndarray:
    """The "steps" distribution of maturation age, tilted so that its mean is about `delay` years later."""
    variance = np.cov(MATURATION_AGES, aweights=MATURATION_SHARES, ddof=0)
    shares = MATURATION_SHARES * np.exp(np.outer(delay / variance, MATURATION_AGES))
    return shares / shares.sum(axis=1, keepdims=True)


def _stepped_growth(age: np.ndarray, delay: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    below = (maturation_shares(delay) * (age[:, None] >= MATURATION_AGES)).cumsum(axis=1)
    matured = MATURATION_AGES[(below < rng.random((len(age), 1)) * below[:, -1:]).sum(axis=1)]
    when = matured[:, None]
    narrowing = np.select([when > _RINGS, when == _RINGS], [1, 0.8], 0.6)
    noise = rng.normal(0, np.where(_RINGS == 1, 0.15, 0.28), (len(age), len(_RINGS)))
    return matured, RING_WIDTHS * narrowing * np.exp(-0.05 * (when - 5) * (_RINGS <= 3) + noise)


def _energy_growth(
    age: np.ndarray, delay: np.ndarray, years: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    matured = np.full(len(age), 100)
    widths = np.empty((len(age), len(_RINGS)))
    # Only mature fish are sampled, so lives are drawn again until each has matured by its capture.
    while (again := matured > age).any():
        matured[again], widths[again] = _lives(delay[again], years[again], rng)
    scale_size = rng.lognormal(0, 0.08, (len(age), 1))
    misplaced = np.diff(0.03 * rng.standard_t(3, widths.shape), axis=1, prepend=0)
    return matured, np.maximum(widths * scale_size + misplaced, RESOLUTION)


def _lives(delay: np.ndarray, years: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Biphasic growth, after Lester, Shuter and Abrams (2004), with a maturation reaction norm."""
    count = len(delay)
    rate = rng.lognormal(0, 0.12, count)
    effort = rng.gamma(8, 0.07 / 8, count)
    size = np.zeros(count)
    luck = np.zeros(count)
    matured = np.full(count, 100)
    widths = np.empty((count, len(_RINGS)))
    for ring in _RINGS:
        chance = expit(1.6 * (size - 4.5) + 0.3 * (ring - 5.5) - 1.5 * delay)
        maturing = (matured > ring) & (ring >= 3) & ((rng.random(count) < chance) | (ring == _RINGS[-1]))
        matured[maturing] = ring
        luck = 0.5 * luck + 0.11 * rng.standard_t(5, count)
        gain = rate * (1.5 if ring == 1 else 1.1 * 0.93**ring) * np.exp(luck + years[:, ring - 1])
        spawns = (matured == ring) | ((matured < ring) & (rng.random(count) > 0.1))
        widths[:, ring - 1] = gain / (1 + spawns * effort * size * np.where(matured == ring, 1, 2.5))
        size += widths[:, ring - 1]
    return matured, widths

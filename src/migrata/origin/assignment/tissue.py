"""From an isoscape to the values expected in tissue, and their scatter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from migrata.core.errors import InputError

MIN_CALIBRATION = 8  # animals; with fewer, their scatter is not known to within a factor of two
_MARGIN = 0.05  # of a line's range, within which a value just past its end is no extrapolation


@dataclass(frozen=True)
class TissueLine:
    """Tissue = intercept + slope * isoscape, with scatter `sd`.

    A fitted line also has its number of `animals`, the mean and sum of squares of the isoscape where they
    lived, the isoscape's own variance there, which the scatter already includes, and its range there.
    """

    intercept: float
    slope: float
    sd: float
    animals: int | None = None
    centre: float = 0.0
    sum_of_squares: float = np.inf
    variance_included: float = 0.0
    lowest: float = np.nan
    highest: float = np.nan

    @classmethod
    def fit(
        cls, tissue: np.ndarray, mean: np.ndarray, sd: np.ndarray, individual: np.ndarray, name: str
    ) -> Self:
        """Least squares of animals' values on the isoscape's `mean` where they lived.

        The rows of one `individual` share its weight.
        """
        weight = 1 / np.bincount(individual)[individual]
        animals = round(weight.sum())
        if animals < MIN_CALIBRATION or np.ptp(mean) == 0 or np.ptp(tissue) == 0:
            raise InputError(
                f"'{name}' cannot be calibrated on {animals} animals. It takes {MIN_CALIBRATION} or "
                "more in each fold, with differing values, from places that differ on the isoscape. Add "
                "animals."
            )
        centre = np.average(mean, weights=weight)
        offsets = mean - centre
        squares = weight @ offsets**2
        slope = (weight * offsets) @ tissue / squares
        intercept = np.average(tissue, weights=weight) - slope * centre
        residuals = tissue - intercept - slope * mean
        scatter = max(np.sqrt(weight @ residuals**2 / (animals - 2)), 1e-6 * np.ptp(tissue))
        included = np.average(sd**2, weights=weight)
        return cls(intercept, slope, scatter, animals, centre, squares, included, mean.min(), mean.max())

    def beyond(self, mean: np.ndarray) -> np.ndarray:
        """Which isoscape values lie clearly outside the range on which the line was fitted."""
        margin = _MARGIN * (self.highest - self.lowest)
        return (mean < self.lowest - margin) | (mean > self.highest + margin)

    def tissue(self, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expected tissue value in each cell, and the standard deviation of one animal about it."""
        doubt = 1 / (self.animals or np.inf) + (mean - self.centre) ** 2 / self.sum_of_squares
        further = self.slope**2 * np.maximum(sd**2 - self.variance_included, 0)
        return self.intercept + self.slope * mean, np.sqrt(self.sd**2 * (1 + doubt) + further)


@dataclass(frozen=True)
class TissueModel:
    """Each tracer's calibration, and the correlation between their scatters.

    The scatter is normal, or else Student's with `freedom` degrees and a scale of `narrowing` times the sd.
    """

    calibrations: Sequence[TissueLine]
    correlation: np.ndarray
    freedom: float | None = None
    narrowing: float = 1.0

    def typicality(self, squared: float, tracers: int) -> float:
        """The chance of a larger squared Mahalanobis distance."""
        if self.freedom:
            return special.fdtrc(tracers, self.freedom, squared / tracers / self.narrowing**2)
        return special.chdtrc(tracers, squared)

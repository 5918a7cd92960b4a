"""The ensemble's probabilities over a plane through the tracers, from which boundaries are drawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from migrata.origin.classification.reading import Fish

_NODES = 40  # along each axis
_MARGIN = 0.08  # of the baseline's range, on each side
_MOST_COHORTS = 30


@dataclass(frozen=True)
class Boundaries:
    """A grid on the tracers themselves or, with over two of them, on the first two canonical variates.

    Attributes:
        centre: The tracers' values at the plane's origin.
        axes: What takes offsets from there to coordinates, of which the first two are the plane's.
        x: The nodes along the first.
        y: Those along the second. With one tracer, they are 0 and 1.
        cohorts: The code of each cohort that has a grid, after -1 for all of them pooled.
        chance: The probabilities by (cohort, y, x, group), once they are known.
    """

    centre: np.ndarray
    axes: np.ndarray
    x: np.ndarray
    y: np.ndarray
    cohorts: np.ndarray
    chance: np.ndarray | None = None

    @classmethod
    def around(cls, baseline: Fish) -> Self:
        """The grid that spans a baseline."""
        centre, axes = _plane(baseline)
        points = (baseline.values - centre) @ axes
        steps = np.linspace(-_MARGIN, 1 + _MARGIN, _NODES)
        x, y, *_ = *(own.min() + np.ptp(own) * steps for own in points.T), np.array([0.0, 1.0])
        return cls(centre, axes, x, y, np.arange(-1, min(baseline.cohort.max() + 1, _MOST_COHORTS)))

    @property
    def nodes(self) -> Fish:
        """A fish at each node, in each cohort."""
        points = np.column_stack([axis.ravel() for axis in np.meshgrid(self.x, self.y)])
        values = self.centre + points[:, : len(self.axes)] @ np.linalg.inv(self.axes)[:2]
        return Fish.unlabelled(np.tile(values, (len(self.cohorts), 1)), self.cohorts.repeat(len(values)))


def _plane(fish: Fish) -> tuple[np.ndarray, np.ndarray]:
    tracers = fish.values.shape[1]
    if tracers <= 2:
        return np.zeros(tracers), np.eye(tracers)
    centre = fish.values.mean(axis=0)
    means = pd.DataFrame(fish.values).groupby(fish.group).transform("mean").to_numpy()
    whiten = np.linalg.inv(np.linalg.cholesky(np.cov((fish.values - means).T))).T
    return centre, whiten @ np.linalg.eigh(np.cov(((means - centre) @ whiten).T))[1][:, ::-1]

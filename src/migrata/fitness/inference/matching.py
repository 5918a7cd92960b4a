"""Fit non-negative weights so that their best paths match observed cycles.

The paths are compared with the observations themselves. Putting noisy depths into the conditions for an
optimum instead would differentiate the noise twice, and drive the weight on swimming to zero.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import nnls

from migrata.fitness.inference.cycles import Cycle
from migrata.fitness.vertical import paths
from migrata.fitness.vertical.water_column import WaterColumn
from migrata.stats.intervals import t_margin

_ROUNDS = 40


@dataclass(frozen=True)
class Record:
    """A cycle in its habitat. Misfits are counted in units of `tolerance` (m)."""

    cycle: Cycle
    column: WaterColumn
    sampler: np.ndarray
    tolerance: float = 1.0

    @property
    def observed(self) -> np.ndarray:
        return self.cycle.means["depth_m"].to_numpy()

    def residuals(self, depth: np.ndarray) -> np.ndarray:
        return self.sampler @ depth - self.observed

    def rough_path(self) -> np.ndarray:
        """The observed cycle, lightly smoothed, at the column's steps."""
        depth = np.interp(self.column.hours, self.cycle.means["hour"], self.observed, period=24)
        spectrum = np.fft.rfft(depth)
        smooth = np.fft.irfft(spectrum * np.exp(-((np.arange(len(spectrum)) / 8) ** 2)), len(depth))
        return np.clip(smooth, self.column.top, self.column.bottom)


@dataclass(frozen=True)
class Match:
    """Scaled weights that sum to one, their best path in each record, and the sum of squared misfits."""

    shares: np.ndarray
    depths: list[np.ndarray]
    misfit: float


@dataclass(frozen=True)
class Matcher:
    """`units` has a column for each part that these habitats have, which turns its share into a weight."""

    records: list[Record]
    units: np.ndarray

    @classmethod
    def of(cls, records: list[Record]) -> Self:
        sizes = []
        for record in records:
            column = record.column
            rough = record.rough_path()
            sizes.append(np.abs(column.slopes(rough)).mean(axis=1))
            everywhere = np.abs(column.local(np.linspace(column.top, column.bottom, 200)[:, None], 1))
            sizes[-1] = np.where(sizes[-1] > 0, sizes[-1], everywhere.mean(axis=(1, 2)))
        size = np.mean(sizes, axis=0)
        return cls(records, np.eye(4)[:, size > 0] / size[size > 0])

    @property
    def parts(self) -> np.ndarray:
        """Which of the four parts each share stands for."""
        return self.units.argmax(axis=0)

    def match(self, shares: np.ndarray, near: list[np.ndarray], search: bool = False) -> Match:
        """Climb from paths nearby; with `search`, look for better optima elsewhere too."""
        weights = self.units @ shares
        depths = [
            paths.best_depths(record.column, weights, [start])
            if search
            else paths.climb(record.column, weights, start)
            for record, start in zip(self.records, near, strict=True)
        ]
        return Match(shares, depths, float(np.sum(self._residuals(depths) ** 2)))

    def best(self) -> Match:
        rough = [record.rough_path() for record in self.records]
        slopes = (
            np.vstack([s.column.slopes(d).T for s, d in zip(self.records, rough, strict=True)]) @ self.units
        )
        count = slopes.shape[1]
        # Weights that nearly balance along the observed path, and a fixed scatter of others.
        starts = [
            _on_simplex(slopes, np.zeros(len(slopes))),
            *np.random.default_rng(0).dirichlet(np.ones(count), 24),
        ]
        first, *others = (self.match(0.999 * shares + 0.001 / count, rough, search=True) for shares in starts)
        hopeful = [first, *sorted(others, key=lambda match: match.misfit)[:4]]
        return min((*hopeful, *map(self.refine, hopeful)), key=lambda match: match.misfit)

    def refine(
        self, start: Match, rays: np.ndarray | None = None, mix: np.ndarray | None = None, enough: float = 0.0
    ) -> Match:
        """Gauss-Newton over mixtures of `rays` (columns of shares), from `mix` to a misfit of `enough`."""
        rays, mix = (np.eye(len(start.shares)), start.shares) if rays is None or mix is None else (rays, mix)
        current = self.match(rays @ mix, start.depths)
        damping = 1e-6
        for _ in range(_ROUNDS):
            if current.misfit <= enough:
                break
            slopes = self.jacobian(current) @ rays
            residuals = self._residuals(current.depths)
            stiffness = np.diag(np.linalg.norm(slopes, axis=0))
            while damping < 1e3:
                rows = np.vstack([slopes, damping * stiffness])
                proposal = _on_simplex(rows, rows @ mix - np.r_[residuals, 0 * mix])
                # No share falls to nothing at once: the path would leap, and the linearisation fail.
                proposal += 0.02 * (mix - proposal) * (proposal < 0.02 * mix).any()
                trial = self.match(rays @ proposal, current.depths)
                if trial.misfit < current.misfit:
                    break
                damping = max(6 * damping, 1e-3)
            else:
                break
            gain = current.misfit - trial.misfit
            current = trial
            mix = proposal
            damping = damping / 10
            if gain < 1e-3 + 1e-5 * current.misfit:
                break
        return self.match(current.shares, current.depths, search=True)

    def jacobian(self, match: Match) -> np.ndarray:
        """The derivative of the scaled residuals by the shares."""
        weights = self.units @ match.shares
        return np.vstack(
            [
                record.sampler @ paths.response(record.column, weights, depth) @ self.units / record.tolerance
                for record, depth in zip(self.records, match.depths, strict=True)
            ]
        )

    def calibrated(self, match: Match, floor: float) -> Self:
        """Set each tolerance so that a rise of 1 in the misfit marks the edge of a 95% range."""
        records = []
        for record, depth in zip(self.records, match.depths, strict=True):
            residuals = record.residuals(depth)
            cycle = record.cycle
            # Residuals that run in streaks, as a wrong habitat's do, are worth fewer observations.
            # The cap leaves a twelfth of them. The three ratios of the weights were fitted.
            streak = np.clip(residuals @ np.roll(residuals, 1) / (residuals @ residuals + 1e-30), 0, 0.85)
            freedom = len(residuals) - 3
            spread = np.sqrt(residuals @ residuals / freedom * (1 + streak) / (1 - streak))
            tolerance = float(t_margin(spread, max(freedom * (1 - streak) / (1 + streak), 2)))
            if cycle.replicated:
                # Days that differ in a way that the weights can mimic leave no residual, so are judged apart.
                moves = (
                    record.sampler
                    @ paths.response(record.column, self.units @ match.shares, depth)
                    @ self.units
                )
                directions, sizes, _ = np.linalg.svd(moves, full_matrices=False)
                mimicked = cycle.day_deviations @ directions[:, sizes >= 1e-6 * sizes[0]]
                tolerance = max(tolerance, float(t_margin(np.linalg.norm(mimicked, 2), cycle.days - 1)))
            records.append(replace(record, tolerance=max(tolerance, floor)))
        return replace(self, records=records)

    def _residuals(self, depths: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [s.residuals(d) / s.tolerance for s, d in zip(self.records, depths, strict=True)]
        )


def _on_simplex(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Least squares among non-negative vectors that sum to one."""
    # On the simplex the residual is (matrix - target) @ x, which is homogeneous, so the sum can be set later.
    rows = matrix - target[:, None]
    sizes = np.linalg.norm(rows, axis=0) + 1e-150
    found = nnls(np.vstack([rows / sizes, sizes.min() / sizes]), np.r_[0 * target, 1], maxiter=500)[0] / sizes
    return found / found.sum()

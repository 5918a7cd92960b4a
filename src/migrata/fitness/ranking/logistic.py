"""Logistic regression without an intercept. Every row counts as a win, or as half of one if drawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

RIDGE = 1e-4  # too weak to shrink a weight, but it keeps them finite where one side always wins
_BLOCK = 16_384
_COLLINEAR = 1e-7  # of the largest singular value; a smaller one is rounding


def fit(rows: np.ndarray, drawn: np.ndarray, ridge: float, start: np.ndarray | None = None) -> np.ndarray:
    """Weights that minimise the summed log loss plus ridge/2 times their squared length (Newton's method)."""
    weights = np.zeros(rows.shape[1]) if start is None else start
    loss, gradient, curvature = _expand(rows, drawn, weights, ridge)
    for _ in range(200):
        step = np.linalg.solve(curvature, -gradient)
        promise = -gradient @ step
        if promise < 1e-9 * (1 + loss):
            return weights + step
        for length in 0.5 ** np.arange(60):
            trial = _expand(rows, drawn, weights + length * step, ridge)
            if trial[0] <= loss - 1e-4 * length * promise:
                break
        weights = weights + length * step
        loss, gradient, curvature = trial
    raise ArithmeticError("the logistic fit did not converge")


def information(rows: np.ndarray, drawn: np.ndarray, weights: np.ndarray, ridge: float) -> np.ndarray:
    return _expand(rows, drawn, weights, ridge)[2]


def _expand(
    rows: np.ndarray, drawn: np.ndarray, weights: np.ndarray, ridge: float
) -> tuple[float, np.ndarray, np.ndarray]:
    loss = ridge * weights @ weights / 2
    gradient = ridge * weights
    curvature = ridge * np.eye(len(weights))
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        half = drawn[start : start + _BLOCK] / 2
        margin = block @ weights
        upset = expit(-margin)
        loss += (np.maximum(-margin, 0) - np.log(np.maximum(upset, 1 - upset))).sum() + half @ margin
        gradient -= (upset - half) @ block
        curvature += (block.T * (upset * (1 - upset))) @ block
    return float(loss), gradient, curvature


@dataclass(frozen=True)
class ScaledTerms:
    """Differences in terms, scaled to unit root mean square and turned to the directions that they span.

    Weights on `rows` become weights on the terms through `basis`. `blind` holds the other directions.
    """

    rows: np.ndarray
    basis: np.ndarray
    blind: np.ndarray
    scale: np.ndarray
    condition: float

    @classmethod
    def of(cls, differences: np.ndarray) -> Self:
        scale = np.sqrt(np.einsum("ij,ij->j", differences, differences) / len(differences))
        varies = scale > 1e-12  # the terms are of order one, so anything less is rounding
        scale = np.where(varies, scale, 1.0)
        _, singular, directions = np.linalg.svd(np.linalg.qr(differences, mode="r") * varies / scale)
        rank = int(np.count_nonzero(singular > _COLLINEAR * singular[0]))
        basis, blind = np.split(directions.T / scale[:, None], [rank], axis=1)
        basis[~varies] = 0
        condition = singular[0] / singular[rank - 1] if rank else np.inf
        return cls(differences @ basis, basis, blind, scale, float(condition))

    def undetermined(self, combinations: np.ndarray) -> np.ndarray:
        """Which rows, each a combination of the terms' weights, the contests leave free."""
        free = np.linalg.norm(combinations @ self.blind, axis=1)
        return free > 1e-5 * np.linalg.norm(combinations / self.scale, axis=1)

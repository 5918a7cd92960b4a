"""Rankings without a single upset. They fix a cone of weights, which linear programs explore."""

import numpy as np
from scipy.optimize import linprog

_SLACK = 1e-7
_BATCH = 150


class Cone:
    """The weights under which no winner scores below its loser.

    Few contests bound it, so each program starts from the closest ones and adds those that it violates.
    """

    def __init__(self, rows: np.ndarray, weights: np.ndarray) -> None:
        # Whitening keeps the programs well scaled when terms are nearly collinear.
        self._scale = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
        lengths = np.linalg.norm(rows / self._scale, axis=1)
        self._rows = rows[lengths > 1e-9] / self._scale / lengths[lengths > 1e-9, None]
        self._held = self._worst(self._rows @ (weights * self._scale), np.inf)

    def is_open(self) -> bool:
        """Whether some weights get at least one contest right and none wrong."""
        return self._most(self._rows.mean(axis=0), box=True) > 10 * _SLACK

    def is_complete(self) -> bool:
        """Whether some weights get every contest right, ties between equal traits aside."""
        return np.isfinite(self._most(np.zeros(len(self._scale)), margin=1.0))

    def moves(self, combination: np.ndarray) -> bool:
        """Whether a combination of the weights is other than zero anywhere in the cone."""
        aim = combination / self._scale
        return any(self._most(sign * aim, box=True) > 1e-4 * np.linalg.norm(aim) for sign in (1, -1))

    def span(self, combination: np.ndarray, held: np.ndarray, at: float) -> tuple[float, float]:
        """The range of one combination of the weights while another is held at a value."""
        aim, plane = combination / self._scale, held / self._scale
        size = np.linalg.norm(aim) or 1.0
        normal = np.linalg.norm(plane)
        low, high = (s * self._most(s * aim / size, plane=np.sign(at) * plane / normal) for s in (-1, 1))
        return low * size * abs(at) / normal, high * size * abs(at) / normal

    def _most(
        self, aim: np.ndarray, box: bool = False, plane: np.ndarray | None = None, margin: float = 0.0
    ) -> float:
        """The maximum of `aim`: inf where there is none, and NaN where nothing is feasible."""
        limit = 1.0 if box else 1e9 if margin else 1e6
        equality = {} if plane is None else {"A_eq": plane[None], "b_eq": [1.0]}
        while True:
            held = self._rows[self._held]
            found = linprog(-aim, -held, np.full(len(held), -margin), bounds=(-limit, limit), **equality)
            if not found.success:
                return np.nan
            violated = np.setdiff1d(self._worst(self._rows @ found.x, margin - _SLACK), self._held)
            if not violated.size:
                return np.inf if not box and -found.fun > 1e-3 * limit else -found.fun
            self._held = np.union1d(self._held, violated)

    @staticmethod
    def _worst(margins: np.ndarray, below: float) -> np.ndarray:
        rows = np.flatnonzero(margins < below)
        return rows[np.argpartition(margins[rows], _BATCH)[:_BATCH]] if len(rows) > _BATCH else rows

"""The posterior map of one animal."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, softmax

from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.tissue import TissueModel

BEYOND_BELOW = 0.001  # an animal less typical than this of every cell is beyond the isoscape
_LEAST_WEIGHT = 1e-30
_LEAST_LOG = -60.0  # lower densities would reach the processor's slow subnormal numbers


class Posterior(NamedTuple):
    """One animal's map over some flat `cells`. `score` is the log of the probability per area.

    `typicality` is the chance of a worse misfit than that of the best cell, and `extrapolated` the
    probability that lies where a calibration is used beyond its range.
    """

    cells: np.ndarray
    area: np.ndarray
    score: np.ndarray
    probability: np.ndarray
    typicality: float
    extrapolated: float


class _Surface(NamedTuple):
    cells: np.ndarray
    area: np.ndarray
    mean: np.ndarray
    precision: np.ndarray
    log_precision: np.ndarray
    log_prior: np.ndarray | None
    extrapolated: np.ndarray
    total_area: float


class Mapper:
    """Maps animals of one cohort. Without a map of it, the prior is even over each group's range."""

    def __init__(self, atlas: Atlas, model: TissueModel, cohort: int) -> None:
        self._model = model
        self._surfaces = [_surface(atlas, model, group, cohort) for group in range(len(atlas.groups) or 1)]
        self._union = atlas.cells(-1, cohort)
        self._area = atlas.area[self._union].astype(np.float32)
        self._places = [np.searchsorted(self._union, surface.cells) for surface in self._surfaces]

    def within(self, values: np.ndarray, group: int) -> Posterior | None:
        """The map within one group's range, or None for values beyond it. A blank tracer is ignored."""
        posterior, _, explained = self._evaluate(values, self._surfaces[group])
        return posterior if explained else None

    def across(self, values: np.ndarray, weights: np.ndarray | None) -> Posterior | None:
        """The joint map: P(group) * P(cell | group, tracers). Without weights, the tracers decide the group.

        Each group's map sums to 1 before it is weighted, so a tracer behind the weights counts only once.
        """
        if len(self._surfaces) == 1:
            return self.within(values, 0)
        maps, evidence, explained = zip(
            *(self._evaluate(values, each) for each in self._surfaces), strict=True
        )
        possible = (softmax(evidence) if weights is None else weights) * np.array(explained)
        if not any(explained) or (weights is not None and possible.sum() < 0.5):
            return None
        score = np.full(len(self._union), -np.inf, np.float32)
        probability = np.zeros(len(self._union), np.float32)
        shares = np.maximum(possible / max(possible.sum(), _LEAST_WEIGHT), _LEAST_WEIGHT)
        for posterior, place, share in zip(maps, self._places, shares.tolist(), strict=True):
            score[place] = np.logaddexp(score[place], posterior.score + np.float32(np.log(share)))
            probability[place] += posterior.probability * share
        typicality = max(each.typicality for each in maps)
        extrapolated = float(shares @ [each.extrapolated for each in maps])
        return Posterior(self._union, self._area, score, probability, typicality, extrapolated)

    def _evaluate(self, values: np.ndarray, surface: _Surface) -> tuple[Posterior, float, bool]:
        """The map, the log of the range's mean likelihood, and whether any cell explains the values."""
        used = np.flatnonzero(np.isfinite(values))
        rows = slice(None) if len(used) == len(values) else used
        deviation = surface.mean[rows] - np.clip(values[rows, None], -1e9, 1e9).astype(np.float32)
        deviation *= surface.precision[rows]
        if len(used) > 1:
            whiten = np.linalg.inv(np.linalg.cholesky(self._model.correlation[np.ix_(used, used)]))
            deviation = np.einsum("ij,jn->in", whiten.astype(np.float32), deviation)
        np.square(deviation, out=deviation)
        score = deviation.sum(axis=0) if len(used) > 1 else deviation[0]
        least = float(score.min())
        if freedom := self._model.freedom:
            score /= freedom * self._model.narrowing**2
            np.log1p(score, out=score)
        score *= -(freedom + len(used)) / 2 if freedom else -0.5
        for tracer in used:
            score += surface.log_precision[tracer]
        if surface.log_prior is not None:
            score += surface.log_prior
        peak = float(score.max())
        score -= peak
        probability = np.maximum(score, _LEAST_LOG)
        np.exp(probability, out=probability)
        probability *= surface.area
        total = float(probability.sum())
        probability /= total
        score -= np.float32(np.log(total))
        evidence = peak + float(np.log(total / surface.total_area))
        checks = (
            self._model.typicality(least, len(used)),
            min(float(probability[surface.extrapolated].sum()), 1),
        )
        explained = least <= chdtri(len(used), BEYOND_BELOW)
        return Posterior(surface.cells, surface.area, score, probability, *checks), evidence, explained


def _surface(atlas: Atlas, model: TissueModel, group: int, cohort: int) -> _Surface:
    cells = atlas.cells(group, cohort)
    layers = []
    extrapolated = np.zeros(len(cells), bool)
    for field, line in zip(atlas.fields, model.calibrations, strict=True):
        mean, sd = (values[cells].astype(float) for values in field.layer(group, cohort))
        layers.append(line.tissue(mean, sd))
        extrapolated |= (
            line.beyond(mean) if line.animals else field.flat(field.extrapolated, group, cohort)[cells]
        )
    mean, sd = np.ascontiguousarray(np.swapaxes(layers, 0, 1), np.float32)
    area = atlas.area[cells].astype(np.float32)
    # A map of the prior also weighs the groups against each other; otherwise they start equal.
    prior, total = (
        (None, area.sum()) if atlas.prior is None else (np.log(atlas.prior[cells], dtype=np.float32), 1)
    )
    return _Surface(cells, area, mean, 1 / sd, -np.log(sd), prior, np.flatnonzero(extrapolated), float(total))

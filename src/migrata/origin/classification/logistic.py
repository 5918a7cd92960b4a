"""Multinomial logistic regression, with or without random intercepts and slopes by cohort."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert
from scipy.special import log_softmax, softmax

_WEAK_RIDGE = 0.01  # keeps the fit finite where groups separate perfectly
_VARIANCE_RANGE = (1e-4, 100.0)


@dataclass(frozen=True)
class Logistic:
    """Coefficients as (intercept and tracers, contrasts of groups); `random` has a cohort axis first."""

    fixed: np.ndarray
    random: np.ndarray
    variances: np.ndarray

    def probabilities(self, values: np.ndarray, cohort: np.ndarray | None = None) -> np.ndarray:
        return softmax(self.logits(_with_intercept(values), cohort), axis=1)

    def logits(self, design: np.ndarray, cohort: np.ndarray | None) -> np.ndarray:
        contrasts = design @ self.fixed
        if cohort is not None:
            contrasts += np.einsum("nt,ntk->nk", design, self.random[cohort])
        return contrasts @ _contrasts(self.fixed.shape[1] + 1)


def fit_logistic(
    values: np.ndarray,
    group: np.ndarray,
    weight: np.ndarray,
    cohort: np.ndarray | None = None,
    ridge: float = _WEAK_RIDGE,
) -> Logistic:
    """Fit by Newton's method. With `cohort`, each term has a normal random effect with its own variance.

    The variances maximise Laplace's approximation to the marginal likelihood, by Schall's (1991) iteration.
    """
    design = _with_intercept(values)
    basis = _contrasts(group.max() + 1)
    terms = design.shape[1]
    contrasts = len(basis)
    members = [np.flatnonzero(cohort == c) for c in np.unique(cohort)] if cohort is not None else []
    fit = Logistic(np.zeros((terms, contrasts)), np.zeros((len(members), terms, contrasts)), np.ones(terms))
    penalty = np.repeat([1e-6] + [ridge] * (terms - 1), contrasts)

    def cost(trial: Logistic) -> float:
        chosen = log_softmax(trial.logits(design, cohort), axis=1)[np.arange(len(group)), group]
        shrinkage = penalty @ trial.fixed.ravel() ** 2 + np.sum(trial.random**2 / trial.variances[:, None])
        return shrinkage / 2 - weight @ chosen

    for _ in range(100):
        chance = softmax(fit.logits(design, cohort), axis=1)
        slopes, curvatures = _derivatives(design, group, weight, chance, members or [np.arange(len(group))])
        step, random_step, spread = _newton_step(fit, slopes, curvatures, penalty)
        before = cost(fit)
        length = 1.0
        while True:
            moved = Logistic(fit.fixed + length * step, fit.random + length * random_step, fit.variances)
            if cost(moved) <= before + 1e-9 or length < 1e-4:
                break
            length /= 2
        variances = fit.variances
        if members:
            freedom = len(members) * contrasts - spread.sum(axis=(0, 2)) / variances
            variances = np.clip(
                (moved.random**2).sum(axis=(0, 2)) / np.maximum(freedom, 1e-9), *_VARIANCE_RANGE
            )
        change = max(np.abs(length * step).max(), np.abs(np.sqrt(variances) - np.sqrt(fit.variances)).max())
        fit = Logistic(moved.fixed, moved.random, variances)
        if change < 1e-3:
            break
    return fit


def _with_intercept(values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(values)), values])


def _contrasts(groups: int) -> np.ndarray:
    """A basis that favours no group, scaled so that with two the coefficients are the second's log odds."""
    return -helmert(groups) / np.sqrt(2)


def _derivatives(
    design: np.ndarray, group: np.ndarray, weight: np.ndarray, chance: np.ndarray, members: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the log likelihood, and minus its Hessian, for each cohort."""
    basis = _contrasts(chance.shape[1])
    expected = chance @ basis.T
    surprise = weight[:, None] * (basis.T[group] - expected)
    spread = np.einsum("ng,kg,lg->nkl", chance, basis, basis) - expected[:, :, None] * expected[:, None, :]
    spread *= weight[:, None, None]
    products = design[:, :, None] * design[:, None, :]
    slopes = np.array([(design[rows].T @ surprise[rows]).ravel() for rows in members])
    blocks = np.array([np.tensordot(products[rows], spread[rows], (0, 0)) for rows in members])
    return slopes, blocks.transpose(0, 1, 3, 2, 4).reshape(*slopes.shape, -1)


def _newton_step(
    fit: Logistic, slopes: np.ndarray, curvatures: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Steps of the fixed and random effects, and the latter's posterior variances.

    Cohorts are eliminated one by one, so the cost grows only in step with their number.
    """
    slope = slopes.sum(axis=0) - penalty * fit.fixed.ravel()
    curvature = curvatures.sum(axis=0) + np.diag(penalty)
    if not len(fit.random):
        return np.linalg.solve(curvature, slope).reshape(fit.fixed.shape), fit.random, fit.random
    precision = np.repeat(1 / fit.variances, fit.fixed.shape[1])
    inverses = np.linalg.inv(curvatures + np.diag(precision))
    own = np.einsum("cij,cj->ci", inverses, slopes - precision * fit.random.reshape(slopes.shape))
    coupling = inverses @ curvatures
    covariance = np.linalg.inv(curvature - (curvatures @ coupling).sum(axis=0))
    step = covariance @ (slope - np.einsum("cij,cj->i", curvatures, own))
    spread = np.einsum("cii->ci", inverses) + np.sum(coupling @ covariance * coupling, axis=2)
    shape = fit.random.shape
    return step.reshape(fit.fixed.shape), (own - coupling @ step).reshape(shape), spread.reshape(shape)

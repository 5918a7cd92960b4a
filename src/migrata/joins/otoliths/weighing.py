"""Weigh routes by how well they explain a profile."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from migrata.core import geometry
from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.profiles import Profile
from migrata.joins.otoliths.routes import OtolithRoutes

FEWEST_ROUTES = 20  # effective ones; a 90% region then leaves out two
WORST_FIT = 0.001  # the chance of flagging a fish whose route is among those simulated
UNLIKE, TOO_FEW = "like no route", "too few routes"
_NEGLIGIBLE = 1e-3  # of all the weight, at most


class RouteWeights(NamedTuple):
    """Of the routes that matter. They sum to 1."""

    routes: np.ndarray
    weights: np.ndarray

    @property
    def effective(self) -> float:
        """Kish's (1965) effective number of routes."""
        return float(1 / np.sum(self.weights**2)) if len(self.routes) else 0.0

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of values that have every route along their last axis."""
        return np.sum(values[..., self.routes] * self.weights, axis=-1)


def weights_of(misfit: np.ndarray) -> RouteWeights:
    """From twice the negative log likelihood, which is NaN for a route that ended too soon."""
    weights = np.nan_to_num(np.exp((np.fmin.reduce(misfit) - misfit) / 2, dtype=float))
    routes = np.flatnonzero(weights > _NEGLIGIBLE * weights.sum() / len(weights))
    return RouteWeights(routes, weights[routes] / weights[routes].sum())


@dataclass
class ProfileMatch:
    """One profile beside every route."""

    profile: Profile
    routes: OtolithRoutes
    chemistry: Chemistry

    def __post_init__(self) -> None:
        profile = self.profile
        settings = self.chemistry.settings
        self.expected = self.routes.d18o(profile.bands, profile.doubt)
        self._residuals = profile.d18o.astype(np.float32)[:, None] - self.expected
        self._total = self._residuals.sum(axis=0)
        self._squares = np.square(self._residuals).sum(axis=0)
        # What is known of the fish besides its otolith. It is NaN for routes that do not last long enough.
        self._besides = self._total * 0
        freedom = len(profile.bands)
        if profile.capture:
            age, *place = profile.capture
            apart = geometry.great_circle(*self.routes.position(age), *place)
            self._besides = self._besides + (apart / settings.capture_sd) ** 2
            freedom = freedom + 2
        if np.isfinite(profile.hatched):
            late = self.routes.hatched - profile.hatched
            self._besides = self._besides + (late / settings.hatch_sd) ** 2
            freedom = freedom + 1
        misfit = self._besides + self.chemistry.scatter.misfit(self._total, self._squares, len(profile.bands))
        self.weights = weights_of(misfit)
        self.best_fit = float(special.chdtrc(freedom, max(np.fmin.reduce(misfit), 0)))
        """The chance of a worse misfit than the best route's, were that route the true one."""

    @property
    def flag(self) -> str:
        if self.best_fit < WORST_FIT:
            return UNLIKE
        return TOO_FEW if self.weights.effective < FEWEST_ROUTES else ""

    @cached_property
    def without_otolith(self) -> RouteWeights:
        return weights_of(self._besides)

    def held_out(self) -> np.ndarray:
        """For each band, from the others alone: its prediction, and the chance of a lower measurement."""
        scatter = self.chemistry.scatter
        others = len(self.profile.bands) - 1
        rows = []
        for measured, residual in zip(self.profile.d18o, self._residuals, strict=True):
            total = self._total - residual
            routes, weights = weights_of(
                self._besides + scatter.misfit(total, self._squares - residual**2, others)
            )
            surprise = residual[routes] - scatter.offset(total[routes], others)
            below = special.ndtr(surprise / scatter.sd_of_another(others))
            rows.append((measured - np.sum(weights * surprise), np.sum(weights * below)))
        return np.array(rows)

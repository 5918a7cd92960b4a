"""Universal kriging: a line in the covariates, and a Gaussian process on what each site leaves over."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.spatial import KDTree

from migrata.core import geometry

_SITES_TUNED = 500  # enough for the kernel's three numbers, whose fit takes time in the cube of the sites
_SMOOTHNESS = (0.5, 1.5)  # of Matérn's kernel: a rough field, and one with slopes
_NEIGHBOURS = (5, 10, 20, 40, 80)  # sites, whose errors may say how large the error is in their part
_PRIOR_SITES = 3  # the whole map's error counts as so many more
_PLACES_AT_ONCE = 2000


@dataclass(frozen=True)
class Samples:
    """Values with their positions, their covariates as (sample, covariate), and a code for their site."""

    values: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    covariates: np.ndarray
    site: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        site = np.unique(self.site[rows], return_inverse=True)[1]
        return Samples(self.values[rows], self.lon[rows], self.lat[rows], self.covariates[rows], site)

    def by_site(self, values: np.ndarray) -> np.ndarray:
        """The mean of each site."""
        return np.bincount(self.site, values) / np.bincount(self.site)

    @property
    def places(self) -> np.ndarray:
        """Each site's position, in kilometres from the Earth's centre."""
        return np.column_stack([self.by_site(axis) for axis in in_space(self.lon, self.lat).T])


def in_space(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Chords stand for distances, since any kernel is valid on them and none minds the date line."""
    return geometry.unit_vectors(lon, lat) * geometry.EARTH_RADIUS / 1000


@dataclass(frozen=True)
class Kriging:
    """A fitted model. Its variances are in units of `spread` squared.

    Attributes:
        line: The intercept, and the slope on each covariate.
        line_covariance: Their covariance.
        pull: What takes a place's covariances with the sites to the terms that they predict there.
        spread: The standard deviation of the samples about the line.
        within: The variance of the samples of one site.
        process: scikit-learn's Gaussian process, with a Matérn kernel and a nugget.
        misfit: For each site, the mean squared error of its samples without it, over that expected.
        neighbours: How many sites' misfit best foretells that of another among them.
    """

    line: np.ndarray
    line_covariance: np.ndarray
    pull: np.ndarray
    spread: float
    within: float
    process: Any
    misfit: np.ndarray
    neighbours: int

    @classmethod
    def fit(cls, samples: Samples, start: "Kriging | None" = None) -> Self:
        """The kernel is tuned by likelihood, from `start`'s, and the line by generalised least squares."""
        counts = np.bincount(samples.site)
        terms = _with_intercept(samples.covariates)
        both = np.column_stack([terms, samples.values])
        between = np.column_stack([samples.by_site(column) for column in both.T])
        inside = both - between[samples.site]
        line = np.linalg.lstsq(terms, samples.values)[0]
        spread = float(np.std(samples.values - terms @ line)) or 1.0
        kernel = start.process.kernel_ if start else None
        # Each of the line and the kernel is best given the other, and two rounds settle them.
        for last in (False, True):
            to_residual = np.r_[-line, 1] / spread
            scatter = samples.by_site((inside @ to_residual) ** 2)
            within = float(counts @ scatter / max(len(terms) - len(counts), 1))
            process = _process(samples.places, between @ to_residual, within / counts, kernel)
            kernel = process.kernel_
            pull = cho_solve((process.L_, True), between)
            information = between.T @ pull + inside.T @ inside / max(within, 1e-9)
            covariance = np.linalg.pinv(information[:-1, :-1])
            if not last:
                line = covariance @ information[:-1, -1]

        # Leaving a site out has a closed form (Rasmussen and Williams 2006, section 5.4.2).
        precision = np.square(solve_triangular(process.L_, np.eye(len(counts)), lower=True)).sum(axis=0)
        expected = 1 / precision + within * (1 - 1 / counts)
        misfit = ((process.alpha_ / precision) ** 2 + scatter) / expected

        def deviance(neighbours: int) -> float:
            local = _local_misfit(process.X_train_, misfit, neighbours)
            return float(counts @ (np.log(local) + misfit / local))

        neighbours = min(_NEIGHBOURS, key=deviance)
        return cls(line, spread**2 * covariance, pull[:, :-1], spread, within, process, misfit, neighbours)

    @property
    def range_km(self) -> float:
        """The kernel's length scale, over which the correlation between sites falls below a half."""
        return float(self.process.kernel_.k1.k2.length_scale)

    def predict(
        self, lon: np.ndarray, lat: np.ndarray, covariates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The expected value, and the standard deviation of one new sample about it.

        An estuary is harder to predict than the open sea, so the variance is scaled by the misfit of the
        nearest sites.
        """
        places = in_space(lon, lat)
        parts = np.array_split(places, len(places) // _PLACES_AT_ONCE + 1)
        offset, sd = np.hstack([self.process.predict(part, return_std=True) for part in parts])
        expected = np.vstack(
            [self.process.kernel_(part, self.process.X_train_) @ self.pull for part in parts]
        )
        local = _local_misfit(self.process.X_train_, self.misfit, self.neighbours, places)
        terms = _with_intercept(covariates)
        of_line = np.einsum("ij,jk,ik->i", terms - expected, self.line_covariance, terms - expected)
        variance = self.spread**2 * (sd**2 + self.within) * local + of_line
        return terms @ self.line + self.spread * offset, np.sqrt(variance)


def _local_misfit(
    sites: np.ndarray, misfit: np.ndarray, neighbours: int, places: np.ndarray | None = None
) -> np.ndarray:
    """The weighted mean misfit of the sites nearest to some places, or to each site but for its own."""
    ranks = range(2 if places is None else 1, len(sites) + 1)[:neighbours]
    distance, nearest = KDTree(sites).query(sites if places is None else places, ranks)
    weight = 1 - (distance / distance[:, -1:].clip(1e-9)) ** 2
    return ((weight * misfit[nearest]).sum(axis=1) + _PRIOR_SITES) / (weight.sum(axis=1) + _PRIOR_SITES)


def _with_intercept(covariates: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(covariates)), covariates])


def _process(places: np.ndarray, values: np.ndarray, noise: np.ndarray, kernel: Any) -> Any:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    kernels = [kernel]
    if kernel is None:
        width = float(np.linalg.norm(np.ptp(places, axis=0)))
        # Each is a first guess and wide bounds, for the likelihood to settle.
        lengths = (width / 5, (width / 1000, width * 10))
        kernels = [
            ConstantKernel(0.7, (1e-3, 1e2)) * Matern(*lengths, nu=smoothness) + WhiteKernel(0.2, (1e-5, 10))
            for smoothness in _SMOOTHNESS
        ]
    some = slice(None, None, -(-len(places) // _SITES_TUNED))
    fits = [
        GaussianProcessRegressor(each, alpha=noise[some]).fit(places[some], values[some]) for each in kernels
    ]
    tuned = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)
    if len(places) <= _SITES_TUNED:
        return tuned
    return GaussianProcessRegressor(tuned.kernel_, alpha=noise, optimizer=None).fit(places, values)

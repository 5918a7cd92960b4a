"""The pooled model: one description of ring growth for all capture ages, with calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import expit, fdtrc, gammaln, softmax

from migrata.maturation.model.design import Design, Sample
from migrata.maturation.model.profiles import RingProfiles

_TAILS = np.array([4, 6, 9, 14, 25, 50, 200])
_INNER_FOLDS = 5
_OGIVE_SD = 3  # of a weak prior on the ogive's logit and slope, which keeps a knife-edge finite
_TOO_MANY_TO_OVERFIT = 5000  # fish, from which no inner cross-validation is needed
_PRIOR_SD = 0.5  # of the calibration's terms, which keeps a small sample near no correction


@dataclass(frozen=True)
class Pooled:
    """Log widths follow a Student t around a smoothed profile for each capture age and class."""

    means: np.ndarray
    whitener: np.ndarray
    tails: np.ndarray
    """Degrees of freedom."""
    shares: np.ndarray
    """Class frequencies by capture age."""
    calibration: np.ndarray
    """The weight of the rings' evidence, then an offset for each class."""
    pattern_sizes: np.ndarray
    baseline: np.ndarray
    """The mean probabilities of held-out labelled fish, by capture age."""

    @classmethod
    def fit(cls, design: Design, sample: Sample) -> Self:
        profiles = RingProfiles(design, sample)
        whitener = profiles.whitener()
        whitener = profiles.whitener(profiles.means(profiles.pattern_sizes(whitener), whitener))
        return cls._fit(design, sample, profiles.pattern_sizes(whitener), whitener, np.arange(len(sample)))

    def resampled(self, design: Design, sample: Sample, rng: np.random.Generator) -> Self:
        """The model of a bootstrap sample of the same fish."""
        drawn = rng.integers(len(sample), size=len(sample))
        return self._fit(design, sample[drawn], self.pattern_sizes, self.whitener, drawn)

    @classmethod
    def _fit(
        cls, design: Design, sample: Sample, sizes: np.ndarray, start: np.ndarray, fish: np.ndarray
    ) -> Self:
        def shape(part: Sample) -> dict[str, np.ndarray]:
            profiles = RingProfiles(design, part)
            means = profiles.means(sizes, start)
            return {"means": means, "whitener": profiles.whitener(means)}

        model = cls(
            **shape(sample),
            tails=_TAILS[-1],
            shares=_smoothed_shares(design, sample),
            calibration=np.r_[1.0, np.zeros(len(design.classes))],
            pattern_sizes=sizes,
            baseline=design.possible,
        )
        own = model._distances(design, sample)[np.arange(len(sample)), sample.label]
        model = replace(model, tails=_likeliest_tails(own, design.rings[sample.group]))
        evidence = model.evidence(design, sample)
        if len(sample) < _TOO_MANY_TO_OVERFIT:
            for fold in range(_INNER_FOLDS):
                held = fish % _INNER_FOLDS == fold
                if not held.all():
                    evidence[held] = replace(model, **shape(sample[~held])).evidence(design, sample[held])
        shares = model.shares[sample.group]
        calibration = _calibrate(evidence, shares, sample.label)
        summed = 1e-6 * model.shares  # for ages without fish
        np.add.at(summed, sample.group, _posterior(calibration[0] * evidence + calibration[1:], shares))
        return replace(model, calibration=calibration, baseline=summed / summed.sum(axis=1, keepdims=True))

    def classify(self, design: Design, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Each fish's class, and its probability of every class."""
        probabilities = _posterior(self.evidence(design, sample), self.shares[sample.group])
        return probabilities.argmax(axis=1), probabilities

    def likelihoods(self, design: Design, sample: Sample) -> np.ndarray:
        """Each class's probability over its mean among labelled fish, and so 1 if rings say nothing."""
        return self.classify(design, sample)[1] / np.maximum(self.baseline[sample.group], 1e-300)

    def evidence(self, design: Design, sample: Sample) -> np.ndarray:
        """The log likelihood of each class from the rings alone, up to a constant for each fish."""
        power = (self.tails + design.rings[sample.group, None]) / 2
        logs = -power * np.log1p(self._distances(design, sample) / (self.tails - 2))
        return self.calibration[0] * logs * design.possible[sample.group] + self.calibration[1:]

    def typicality(self, design: Design, sample: Sample) -> np.ndarray:
        """The chance that a fish of the nearest class lies as far from its profile as this one does."""
        nearest = np.where(design.possible[sample.group], self._distances(design, sample), np.inf).min(axis=1)
        rings = design.rings[sample.group]
        return fdtrc(rings, self.tails, nearest * self.tails / (self.tails - 2) / rings)

    def _distances(self, design: Design, sample: Sample) -> np.ndarray:
        """Squared Mahalanobis distance from each fish to each class."""
        distances = np.empty((len(sample), len(design.classes)))
        for group, rings in enumerate(design.rings):
            rows = sample.group == group
            whitener = self.whitener[:rings].T
            x, means = sample.log_widths[rows] @ whitener, self.means[group] @ whitener
            distances[rows] = (x**2).sum(axis=1)[:, None] - 2 * x @ means.T + (means**2).sum(axis=1)
        return np.maximum(distances, 0)


def _posterior(evidence: np.ndarray, shares: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return softmax(evidence + np.log(shares), axis=1)


def _likeliest_tails(distances: np.ndarray, rings: np.ndarray) -> np.ndarray:
    counts = np.bincount(rings)
    tails = _TAILS[:, None]
    sizes = np.arange(len(counts))
    constant = (gammaln((tails + sizes) / 2) - gammaln(tails / 2) - sizes / 2 * np.log(tails - 2)) @ counts
    return _TAILS[
        np.argmax(constant - np.sum((tails + rings) / 2 * np.log1p(distances / (tails - 2)), axis=1))
    ]


def _calibrate(evidence: np.ndarray, shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scale and shift the evidence so that probabilities match how often they come true."""
    truth = np.eye(shares.shape[1])[labels]
    neutral = np.r_[1.0, np.zeros(shares.shape[1])]
    fish = np.arange(len(labels))

    def cost(terms: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = _posterior(terms[0] * evidence + terms[1:], shares)
        excess = probabilities - truth
        off = (terms - neutral) / _PRIOR_SD
        value = off @ off / 2 - np.log(probabilities[fish, labels] + 1e-300).sum()
        slopes = np.r_[np.sum(excess * evidence), excess.sum(axis=0)] + off / _PRIOR_SD
        return value / len(labels), slopes / len(labels)

    # The evidence may be ignored or doubled, but never reversed. A shift of 5 is odds of 150 to 1.
    bounds = [(0.0, 2.0)] + [(-5.0, 5.0)] * shares.shape[1]
    return optimize.minimize(cost, neutral, jac=True, bounds=bounds, options={"gtol": 1e-4}).x


def _smoothed_shares(design: Design, sample: Sample) -> np.ndarray:
    """Class frequencies at each capture age, drawn towards one schedule as far as the counts allow."""
    counts = design.counts(sample)
    expected = (
        _cut_off_schedule(design, counts) if design.target == "age" else _logistic_ogive(design, counts)
    )

    def likelihood(weight: float) -> float:
        prior = (weight * expected)[design.possible]
        cells = gammaln(counts[design.possible] + prior) - gammaln(prior)
        return cells.sum() + np.sum(gammaln(weight) - gammaln(weight + counts.sum(axis=1)))

    shares = counts + max(np.geomspace(2, 2000, 13), key=likelihood) * expected
    return shares / shares.sum(axis=1, keepdims=True)


def _cut_off_schedule(design: Design, counts: np.ndarray) -> np.ndarray:
    """One distribution of maturation age, seen at each capture age only up to that age."""
    at_risk = (counts.cumsum(axis=1) * design.possible).sum(axis=0)
    last_chance = (counts.sum(axis=0) + 0.5) / (at_risk + 1)
    last_chance[0] = 1
    later = np.r_[np.cumprod(1 - last_chance[:0:-1])[::-1], 1]
    shares = last_chance * later * design.possible
    return shares / shares.sum(axis=1, keepdims=True)


def _logistic_ogive(design: Design, counts: np.ndarray) -> np.ndarray:
    fish = counts.sum(axis=1)
    terms = np.column_stack([np.ones(len(fish)), design.ages - np.average(design.ages, weights=fish)])

    def cost(line: np.ndarray) -> float:
        logits = terms @ line
        return fish @ np.logaddexp(0, logits) - counts[:, 1] @ logits + line @ line / (2 * _OGIVE_SD**2)

    # No age is taken as certain, so that the rings of an early or a late fish can still tell.
    mature = np.clip(expit(terms @ optimize.minimize(cost, np.zeros(2)).x), 0.002, 0.998)
    return np.column_stack([1 - mature, mature])

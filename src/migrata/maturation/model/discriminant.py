"""The paper's discriminant analysis, and the majority class that every model must beat."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from migrata.maturation.model.design import Design, Sample


def hedged(probabilities: np.ndarray, fish: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Add half a fish to each possible class, so that one unseen class cannot make log loss infinite."""
    counts = (probabilities * fish[:, None] + 0.5) * possible
    return counts / counts.sum(axis=1, keepdims=True)


def class_shares(design: Design, sample: Sample) -> np.ndarray:
    """Class frequencies by capture age. An age without fish takes those of the nearest age with some."""
    counts = design.counts(sample)
    seen = np.flatnonzero(counts.any(axis=1))
    nearest = seen[np.abs(np.arange(len(counts))[:, None] - seen).argmin(axis=1)]
    shares = (counts[nearest] + 1e-12) * design.possible
    return shares / shares.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Majority:
    """The commonest class at each capture age. It never looks at the rings."""

    shares: np.ndarray

    @classmethod
    def fit(cls, design: Design, sample: Sample) -> Self:
        fish = np.maximum(design.counts(sample).sum(axis=1), 1)
        return cls(hedged(class_shares(design, sample), fish, design.possible))

    def classify(self, design: Design, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Each fish's class, and its probability of every class."""
        return self.shares.argmax(axis=1)[sample.group], self.shares[sample.group]


@dataclass(frozen=True)
class Discriminant:
    """A linear score for each class, from one model per capture age."""

    slopes: np.ndarray
    intercepts: np.ndarray
    fish: np.ndarray

    @classmethod
    def fit(cls, design: Design, sample: Sample, equal_priors: bool = False) -> Self:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        counts = design.counts(sample)
        slopes = np.zeros((*counts.shape, design.most_rings))
        intercepts = np.log(np.maximum(class_shares(design, sample), 1e-300))
        for group, rings in enumerate(design.rings):
            fish = sample[sample.group == group]
            seen = np.flatnonzero(counts[group])
            if len(seen) < 2 or len(fish) - len(seen) <= rings:
                continue  # too few fish for a covariance: the priors decide
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a class of one fish
                fitted = LinearDiscriminantAnalysis("lsqr").fit(fish.log_widths[:, :rings], fish.label)
            scored = seen[-len(fitted.coef_) :]  # of two classes, only the second has a score
            unbiased, priors = 1 - len(seen) / len(fish), np.log(fitted.priors_)  # its covariance is biased
            intercepts[group] = np.where(counts[group] > 0, 0, -1e30)
            slopes[group, scored, :rings] = fitted.coef_ * unbiased
            intercepts[group, scored] = fitted.intercept_
            intercepts[group, seen] = (intercepts[group, seen] - priors) * unbiased + priors * (
                not equal_priors
            )
        return cls(slopes, intercepts, np.maximum(counts.sum(axis=1), 1))

    def classify(self, design: Design, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Each fish's class, and its probability of every class."""
        scores = self.intercepts[sample.group]
        for group, slopes in enumerate(self.slopes):
            scores[sample.group == group] += sample.log_widths[sample.group == group] @ slopes.T
        possible = design.possible[sample.group]
        scores = np.where(possible, scores, -np.inf)
        return scores.argmax(axis=1), hedged(softmax(scores, axis=1), self.fish[sample.group], possible)

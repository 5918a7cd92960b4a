"""The maturation schedule of a set of fish, by maximum likelihood from what each one's rings say.

This is the schedule that equals the sum of the fish's probabilities when it is itself their prior (Saerens,
Latinne and Decaestecker 2002). It undoes the pull towards the labelled fish's schedule that errors cause.
"""

import numpy as np
from scipy.special import expit, log_expit, logit

from migrata.maturation.model.design import Design


class MaturationSchedule:
    """A schedule is a vector of logits.

    For maturation ages, each is the chance of maturing at that age among fish that are mature by then. A fish
    bears only on the ages that it reached, so young catches do not make maturation look early. For the state
    at capture, each is the share mature at one capture age.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        group, label = np.indices((*design.possible.shape, 1))[:2]
        if design.target == "age":
            later = np.arange(1, len(design.classes))
            self._tried = (label <= later) & design.possible[:, None, 1:]
            self._happened = self._tried & (label == later)
        else:
            self._tried = group == np.arange(len(design.ages))
            self._happened = self._tried & (label == 1)

    @property
    def ages(self) -> np.ndarray:
        return self._design.classes if self._design.target == "age" else self._design.ages

    def from_shares(self, shares: np.ndarray) -> np.ndarray:
        """The schedule nearest to class frequencies by capture age."""
        return logit(np.tensordot(shares, self._happened, 2) / np.tensordot(shares, self._tried, 2))

    def ogive(self, logits: np.ndarray) -> np.ndarray:
        """The share mature by each of `ages`, along the last axis."""
        if self._design.target == "mature":
            return expit(logits)
        earlier = np.cumprod(expit(-logits)[..., ::-1], axis=-1)[..., ::-1]
        return np.concatenate([earlier, np.ones((*logits.shape[:-1], 1))], axis=-1)

    def mean_age(self, ogive: np.ndarray) -> np.ndarray:
        """The mean age at maturation, if none matures before the first age and all by one past the last."""
        return self.ages[0] + np.sum(1 - ogive, axis=-1)

    def fit(
        self, likelihoods: np.ndarray, group: np.ndarray, worth: np.ndarray, centre: np.ndarray, spread: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest logits under a normal prior, and a square root of their covariance.

        Each fish counts as `worth` fish.
        """
        cells = np.eye(len(self._design.ages))[group].T * worth
        members = [np.flatnonzero(group == age) for age in range(len(cells))]
        each = np.empty((len(group), len(centre)))

        def weigh(logits: np.ndarray) -> tuple[float, np.ndarray]:
            logs = self._happened @ logits + self._tried @ log_expit(-logits)
            joint = likelihoods * (np.exp(logs) * self._design.possible)[group]
            totals = joint.sum(axis=1, keepdims=True)
            return worth @ np.log(totals[:, 0]) - np.sum(
                (logits - centre) ** 2
            ) / spread**2 / 2, joint / totals

        logits = centre
        height, weights = weigh(logits)
        for _ in range(100):
            chance = expit(logits)
            summed = cells @ weights
            scores = self._happened - self._tried * chance
            for rows, own in zip(members, scores, strict=True):
                each[rows] = weights[rows] @ own
            # Louis's (1982) identity: the information in known classes, less what not knowing them loses.
            known = np.diag(np.tensordot(summed, self._tried, 2) * chance * (1 - chance))
            lost = np.einsum("gc,gci,gcj->ij", summed, scores, scores) - each.T * worth @ each
            sizes, axes = np.linalg.eigh(known - lost)
            root = axes / np.sqrt(np.maximum(sizes, 0) + spread**-2)
            step = root @ root.T @ (worth @ each - (logits - centre) / spread**2)
            while np.abs(step).max() > 1e-4 and (trial := weigh(logits + step))[0] < height:
                step /= 2
            if np.abs(step).max() <= 1e-4:
                break
            logits = logits + step
            (height, weights) = trial
        return logits, root

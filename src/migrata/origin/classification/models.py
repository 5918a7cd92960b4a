"""The ten classifiers behind one call, with the scaling and balancing that they learn from training fish."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from migrata.origin.classification.discriminants import Kind, log_densities
from migrata.origin.classification.folds import splits
from migrata.origin.classification.logistic import fit_logistic
from migrata.origin.classification.reading import Fish


@dataclass(frozen=True)
class Task:
    """Scaled fish to learn from and to predict. Weights make the groups equal within each cohort."""

    known: Fish
    asked: Fish
    weight: np.ndarray
    seed: int
    tuning: bool

    def wide(self, fish: Fish) -> np.ndarray:
        """The tracers, and a column that marks each cohort."""
        cohorts = np.arange(self.known.cohort.max() + 1)
        return np.hstack([fish.values, fish.cohort[:, None] == cohorts])

    def through(self, estimator: Any) -> np.ndarray:
        estimator.fit(self.wide(self.known), self.known.group, sample_weight=self.weight)
        return estimator.predict_proba(self.wide(self.asked))


@dataclass(frozen=True)
class Classifier:
    """`predict` gives (fish, group) probabilities for one point of `grid`, whose simplest point is first."""

    title: str
    predict: Callable[..., np.ndarray]
    grid: Sequence[dict[str, float]] = ({},)


def _logistic(task: Task, ridge: float) -> np.ndarray:
    fit = fit_logistic(task.known.values, task.known.group, task.weight, ridge=ridge)
    return fit.probabilities(task.asked.values)


def _mixed(task: Task) -> np.ndarray:
    known, asked = (fish.cohort if fish.cohort.max() >= 0 else None for fish in (task.known, task.asked))
    fit = fit_logistic(task.known.values, task.known.group, task.weight, known)
    return fit.probabilities(task.asked.values, asked)


def _normal(kind: Kind, task: Task) -> np.ndarray:
    return softmax(log_densities(task.known.values, task.known.group, task.asked.values, kind), axis=1)


def _network(task: Task, decay: float) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier((8,), "tanh", solver="lbfgs", alpha=decay, max_iter=80, random_state=task.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
        return task.through(network)


def _tree(task: Task, leaf: float) -> np.ndarray:
    from sklearn.tree import DecisionTreeClassifier

    chance = task.through(DecisionTreeClassifier(min_weight_fraction_leaf=leaf, random_state=task.seed))
    return _smoothed(chance, leaf * len(task.known))


def _neighbours(task: Task, k: int) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    k = min(k, len(task.known))
    search = NearestNeighbors(n_neighbors=k, algorithm="kd_tree").fit(task.wide(task.known))
    nearest = search.kneighbors(task.wide(task.asked), return_distance=False)
    votes = (np.eye(task.known.group.max() + 1)[task.known.group] * task.weight[:, None])[nearest].sum(axis=1)
    return _smoothed(votes / votes.sum(axis=1, keepdims=True), k)


def _forest(task: Task, leaf: int) -> np.ndarray:
    """Trees are bagged here, since on a few hundred fish RandomForestClassifier takes longer to copy them."""
    from sklearn.tree import DecisionTreeClassifier

    trees = 40 if task.tuning else 200  # a small forest ranks leaf sizes as a large one does
    known, asked = (np.ascontiguousarray(task.wide(fish), np.float32) for fish in (task.known, task.asked))
    rng = np.random.RandomState(task.seed)
    total = 0
    tree = DecisionTreeClassifier(min_samples_leaf=leaf, max_features="sqrt", random_state=rng)
    for drawn in rng.multinomial(len(known), task.weight / task.weight.sum(), trees):
        tree.fit(known, task.known.group, sample_weight=drawn, check_input=False)
        total += tree.predict_proba(asked, check_input=False)
    return _smoothed(np.divide(total, trees), trees)


def _svm(task: Task, cost: float, gamma: float) -> np.ndarray:
    """Margins become probabilities through a logistic fit to held-out margins (Platt 1999)."""
    from sklearn.svm import SVC

    inputs = task.wide(task.known)
    group = task.known.group

    def margins(rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
        machine = SVC(C=cost, gamma=gamma / task.known.values.shape[1], decision_function_shape="ovo")
        machine.fit(inputs[rows], group[rows], sample_weight=task.weight[rows])
        return machine.decision_function(asked).reshape(len(asked), -1)

    both = margins(np.ones(len(group), bool), np.vstack([inputs, task.wide(task.asked)]))
    for held in splits(task.known, 3, np.random.default_rng(task.seed)):
        both[np.flatnonzero(held)] = margins(~held, inputs[held])
    return fit_logistic(both[: len(group)], group, task.weight, ridge=1.0).probabilities(both[len(group) :])


def _smoothed(chance: np.ndarray, votes: float) -> np.ndarray:
    """Share out one more vote evenly, since no count of votes is certainty."""
    return (chance * votes + 1 / chance.shape[1]) / (votes + 1)


MODELS = {
    "logistic": Classifier("Logistic regression", _logistic, [{"ridge": ridge} for ridge in (1.0, 0.01)]),
    "mixed": Classifier("Mixed-effect logistic", _mixed),
    "lda": Classifier("Linear discriminant", partial(_normal, "lda")),
    "qda": Classifier("Quadratic discriminant", partial(_normal, "qda")),
    "neural_network": Classifier("Neural network", _network, [{"decay": decay} for decay in (2.0, 0.3)]),
    "tree": Classifier("Decision tree", _tree, [{"leaf": leaf} for leaf in (0.12, 0.05, 0.02)]),
    "neighbours": Classifier("Nearest neighbours", _neighbours, [{"k": k} for k in (45, 21, 11, 5)]),
    "naive_bayes": Classifier("Naive Bayes", partial(_normal, "naive_bayes")),
    "forest": Classifier("Random forest", _forest, [{"leaf": leaf} for leaf in (10, 3)]),
    "svm": Classifier(
        "Support vector machine",
        _svm,
        [{"cost": cost, "gamma": gamma} for cost, gamma in ((1.0, 0.2), (10.0, 0.2), (1.0, 1.0))],
    ),
}
TITLES = {name: model.title for name, model in MODELS.items()} | {"ensemble": "Ensemble", "null": "Null"}


class Trainer:
    """Fits any model to `known` and predicts `asked`.

    A fish whose cohort has every group among the known is predicted with its cohort; any other, with the
    cohorts pooled. Otherwise a cohort that lacks a group would decide the matter by itself.
    """

    def __init__(self, known: Fish, asked: Fish, seed: int, tuning: bool = False) -> None:
        self._shape = (len(asked), known.group.max() + 1)
        complete = known.complete_cohorts(self._shape[1], least=2)
        with_cohort = np.isin(asked.cohort, complete)
        self._tasks = []
        if with_cohort.any():
            pair = _in_cohorts(known, complete), _in_cohorts(asked, complete)
            self._tasks.append((with_cohort, _task(*pair, seed, tuning)))
        if not with_cohort.all():
            pair = known.without_cohorts(), asked[~with_cohort].without_cohorts()
            self._tasks.append((~with_cohort, _task(*pair, seed, tuning)))

    def predict(self, name: str, tuned: dict[str, float]) -> np.ndarray:
        chance = np.zeros(self._shape)
        for rows, task in self._tasks:
            chance[rows] = MODELS[name].predict(task, **tuned)
        return chance


def _in_cohorts(fish: Fish, cohorts: np.ndarray) -> Fish:
    fish = fish[np.isin(fish.cohort, cohorts)]
    return replace(fish, cohort=np.searchsorted(cohorts, fish.cohort))


def _task(known: Fish, asked: Fish, seed: int, tuning: bool) -> Task:
    """Centre each cohort midway between its groups, and scale the tracers to z-scores."""
    cohort = np.maximum(known.cohort, 0)
    groups = known.group.max() + 1
    cell = cohort * groups + known.group
    weight = np.bincount(cohort)[cohort] / (groups * np.bincount(cell)[cell])
    sums = np.column_stack([np.bincount(cohort, weight * tracer) for tracer in known.values.T])
    centres = sums / np.bincount(cohort)[:, None]
    scale = np.sqrt(np.average((known.values - centres[cohort]) ** 2, axis=0, weights=weight))
    scale[scale < 1e-12 * np.abs(centres).max(axis=0) + 1e-300] = np.inf
    known, asked = (
        replace(fish, values=(fish.values - centres[np.maximum(fish.cohort, 0)]) / scale)
        for fish in (known, asked)
    )
    return Task(known, asked, weight, seed, tuning)

"""Nested cross-validation. Tuning and the choice of the ensemble see only the training fish of each fold."""

from dataclasses import dataclass, replace

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.core.progress import Progress
from migrata.core.threads import serial_algebra, thread_count
from migrata.origin.classification.boundaries import Boundaries
from migrata.origin.classification.folds import cut_folds, splits
from migrata.origin.classification.models import MODELS, Trainer
from migrata.origin.classification.reading import Baseline, Fish
from migrata.origin.classification.scores import score
from migrata.origin.classification.settings import ClassifySettings
from migrata.origin.columns import codes_of
from migrata.origin.notes import Notes

_SLOW_MODELS = {"forest", "neural_network", "svm"}  # only these repay the start of more processes


@dataclass(frozen=True)
class Choice:
    """Each model's tuning, and the weights of those in the ensemble."""

    tuned: dict[str, dict[str, float]]
    weights: dict[str, float]


@dataclass(frozen=True)
class ComparedClassifiers:
    """Probabilities as (fish, group).

    `held_out` has the baseline's, by model. `held_out_pooled` has the ensemble's with cohorts hidden, where
    an unknown fish needs that. `unknown` comes from the whole baseline, and `unknown_by_fold`, with a leading
    axis, from the very ensembles that gave `held_out`.
    """

    fold: np.ndarray
    held_out: dict[str, np.ndarray]
    held_out_pooled: np.ndarray
    unknown: np.ndarray
    unknown_by_fold: np.ndarray
    choice: Choice
    left_out: dict[str, str]
    boundaries: Boundaries


def plan_folds(baseline: Baseline, settings: ClassifySettings, notes: Notes) -> tuple[Baseline, np.ndarray]:
    """The outer fold of each fish, and the baseline with only those cohorts that every fold can learn.

    Otherwise unknown fish would be classified in one way, and the method scored in another.
    """
    fish = baseline.fish
    kept = set(range(len(baseline.cohorts)))
    fold = cut_folds(fish, settings.folds, np.random.default_rng([settings.seed, 0]))
    for index in range(fold.max() + 1 if fold.any() else 0):
        kept &= set(fish[fold != index].complete_cohorts(len(baseline.groups), least=2))
    cohorts = [baseline.cohorts[index] for index in sorted(kept)] if len(kept) > 1 else []
    if pooled := [name for name in baseline.cohorts if name not in cohorts]:
        notes.append(f"The folds hold out a whole group in {listing(pooled)}, so those cohorts are pooled.")
    fish = replace(fish, cohort=codes_of(baseline.cohort_labels, cohorts))
    return replace(baseline, fish=fish, cohorts=cohorts), fold


def compare(
    baseline: Baseline,
    fold: np.ndarray,
    unknown: Fish,
    settings: ClassifySettings,
    threads: int | None,
    progress: Progress,
) -> ComparedClassifiers:
    from sklearn import config_context
    from sklearn.utils.parallel import Parallel, delayed

    fish = baseline.fish
    held = [fold == index for index in range(fold.max() + 1)]
    left_out = _inapplicable(baseline, held, settings)
    names = [name for name in MODELS if name in (settings.models or MODELS) and name not in left_out]
    if not names:
        reasons = " ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise InputError(f"None of the models applies. {reasons} Name another.")
    pooled_too = bool(baseline.cohorts) and bool((unknown.cohort < 0).any())
    plane = Boundaries.around(fish)
    # The last fit has the whole baseline, and also draws the boundaries.
    last = Fish.together(unknown, plane.nodes)
    jobs = (
        delayed(_run_fold)(
            fish[~rows], fish[rows], unknown if rows.any() else last, pooled_too, names, settings, index
        )
        for index, rows in enumerate([*held, np.zeros(len(fish), bool)])
    )
    workers = min(thread_count(threads), len(held) + 1) if _SLOW_MODELS.intersection(names) else 1
    outcomes = []
    # The fits are many and small, so checking their input each time would be much of the work.
    with serial_algebra(), config_context(assume_finite=True, skip_parameter_validation=True):
        for outcome in Parallel(workers, return_as="generator")(jobs):
            outcomes.append(outcome)
            progress("Comparing classifiers", len(outcomes), len(held) + 1)
    choices, by_model, hidden, asked = zip(*outcomes, strict=True)
    back = np.argsort(np.argsort(fold, kind="stable"))
    held_out = {name: np.vstack([part[name] for part in by_model])[back] for name in (*names, "ensemble")}
    held_out["null"] = np.full_like(held_out["ensemble"], 1 / len(baseline.groups))
    pooled = np.vstack(hidden)[back] if pooled_too else held_out["ensemble"]
    final, at_nodes = np.split(asked[-1], [len(unknown)])
    plane = replace(plane, chance=at_nodes.reshape(len(plane.cohorts), len(plane.y), len(plane.x), -1))
    return ComparedClassifiers(
        fold, held_out, pooled, final, np.array(asked[:-1]), choices[-1], left_out, plane
    )


def _inapplicable(baseline: Baseline, held: list[np.ndarray], settings: ClassifySettings) -> dict[str, str]:
    """The reason for each model that cannot be used."""
    fish = baseline.fish
    groups = len(baseline.groups)
    fewest = np.min([np.bincount(fish.group[~rows], minlength=groups) for rows in held], axis=0)
    smallest = baseline.groups[fewest.argmin()]
    if fewest.min() < 2:
        cause = f"'{settings.fold_by}'" if settings.fold_by else "repeated names or values"
        raise InputError(
            f"{baseline.source}: group '{smallest}' cannot be cut into folds, since nearly all its fish are "
            f"tied together by {cause}. Each group needs several independent sets of fish."
        )
    reasons = {}
    if not baseline.cohorts:
        confounded = "The cohort is confounded with the group."
        reasons["mixed"] = confounded if baseline.confounded else "It needs two or more usable cohorts."
    if fewest.min() < len(baseline.features) + 2:
        reasons["qda"] = f"Group '{smallest}' has too few fish for a covariance of its own."
    return {name: reason for name, reason in reasons.items() if name in (settings.models or MODELS)}


def _run_fold(
    known: Fish,
    held: Fish,
    unknown: Fish,
    pooled_too: bool,
    names: list[str],
    settings: ClassifySettings,
    index: int,
) -> tuple[Choice, dict[str, np.ndarray], np.ndarray, np.ndarray]:
    rng = np.random.default_rng([settings.seed, 1, index])
    seed = int(rng.integers(2**31))
    asked = Fish.together(held, held.without_cohorts()[np.full(len(held), pooled_too)], unknown)
    choice = choose(known, names, settings, rng)
    everything, only_held = Trainer(known, asked, seed), Trainer(known, held, seed)
    chances = {
        name: (everything if name in choice.weights else only_held).predict(name, choice.tuned[name])
        for name in names
    }
    chances["ensemble"] = np.sum([weight * chances[name] for name, weight in choice.weights.items()], axis=0)
    _, hidden, for_unknown = np.split(chances["ensemble"], [len(held), len(asked) - len(unknown)])
    return choice, {name: chance[: len(held)] for name, chance in chances.items()}, hidden, for_unknown


def choose(known: Fish, names: list[str], settings: ClassifySettings, rng: np.random.Generator) -> Choice:
    """Tune each model by log loss, then weight the best few by balanced accuracy, all within `known`."""
    held = list(splits(known, settings.inner_folds, rng))
    group = known.group[np.concatenate([np.flatnonzero(rows) for rows in held])] if held else np.zeros(0)
    if len(np.unique(group)) < 2:  # nothing can be held out, so nothing can be preferred
        return Choice({name: MODELS[name].grid[0] for name in names}, dict.fromkeys(names, 1 / len(names)))
    trainers = [Trainer(known[~rows], known[rows], int(rng.integers(2**31)), tuning=True) for rows in held]
    tuned, merit = {}, {}
    for name in names:
        grid = MODELS[name].grid
        tried = [score(np.vstack([each.predict(name, point) for each in trainers]), group) for point in grid]
        best = int(np.argmin([scores["log_loss"][0] for scores in tried]))
        tuned[name] = grid[best]
        merit[name] = (round(float(tried[best]["balanced_accuracy"][0]), 12), -tried[best]["log_loss"][0])
    members = sorted(names, key=merit.__getitem__, reverse=True)[: settings.ensemble_size]
    accuracy = np.array([merit[name][0] for name in members]) + 1e-12
    return Choice(tuned, dict(zip(members, (accuracy / accuracy.sum()).tolist(), strict=True)))

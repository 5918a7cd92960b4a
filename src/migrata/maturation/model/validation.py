"""Cross-validation, and the paper's scores with their uncertainty."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.maturation.model.design import Design, Sample
from migrata.maturation.model.discriminant import Discriminant, Majority
from migrata.maturation.model.network import RingNetwork
from migrata.maturation.model.pooled import Pooled
from migrata.maturation.settings import Options
from migrata.stats.folds import assign_folds
from migrata.stats.intervals import Z95, mean_interval, wilson

Classifier = Pooled | Discriminant | RingNetwork | Majority
Answers = tuple[np.ndarray, np.ndarray]
"""Each fish's class, and its probability of every class."""

MODELS = ("pooled", "discriminant", "network", "majority")
_FEWEST_UNITS = 3  # with two, each fit would learn from a single sample
_MOST_BLANK = 0.2  # of the fish; those without a unit make one together, which must not outgrow a fold
_LEARNABLE = 0.9  # of the fish must have their capture age in another fold too


def fit_classifier(name: str, design: Design, sample: Sample, options: Options) -> Classifier:
    match name:
        case "pooled":
            return Pooled.fit(design, sample)
        case "discriminant":
            return Discriminant.fit(design, sample, options.priors == "equal")
        case "network":
            return RingNetwork.fit(design, sample, np.random.default_rng(options.seed))
        case _:
            return Majority.fit(design, sample)


def make_folds(
    fish: pd.DataFrame, sample: Sample, options: Options, sample_named: bool = False
) -> tuple[str, np.ndarray, np.ndarray]:
    """What is held out together ("year class", "sample" or "fish"), and each fish's unit and fold."""
    for column in ["sample"] if sample_named else ["year_class", "sample"]:
        units = pd.factorize(fish[column], sort=True, use_na_sentinel=False)[0]
        if units.max() + 1 < _FEWEST_UNITS or fish[column].isna().mean() > _MOST_BLANK:
            continue
        folds = assign_folds(units, options.folds)
        # In one year's catch a year class is a capture age, which could then not be learnt at all.
        if np.mean(pd.Series(folds).groupby(sample.group).transform("nunique") > 1) >= _LEARNABLE:
            return column.replace("_", " "), units, folds
    if sample_named:
        raise InputError(
            f"Cannot hold out whole samples: that takes {_FEWEST_UNITS} or more among the labelled fish, "
            f"with each capture age in several. Leave out {option('sample')}."
        )
    rng = np.random.default_rng(options.seed)
    units = np.arange(len(fish))
    return "fish", units, assign_folds(units, options.folds, rng, sample.group)


def cross_validate(
    design: Design,
    sample: Sample,
    folds: np.ndarray,
    options: Options,
    names: Iterable[str] = MODELS,
    progress: Progress = silent,
) -> dict[str, Answers]:
    """Each model's answer for every fish, from a fit that never saw that fish's fold."""
    answers = {
        name: (np.empty(len(sample), int), np.empty((len(sample), len(design.classes)))) for name in names
    }
    for done, fold in enumerate(np.unique(folds), start=1):
        held = folds == fold
        for name, (labels, probabilities) in answers.items():
            model = fit_classifier(name, design, sample[~held], options)
            labels[held], probabilities[held] = model.classify(design, sample[held])
        progress("Cross-validating", done, folds.max() + 1)
    return answers


def _share_interval(hits: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Wilson's interval, for as many independent fish as would give the same uncertainty."""
    half = np.ptp(mean_interval(hits, units)) / 2
    fish = min(hits.var() * (Z95 / half) ** 2, len(hits)) if half > 0 else len(hits)
    low, high = wilson(hits.mean() * fish, fish)
    return float(low), float(high)


def _scores(design: Design, truth: np.ndarray, answers: Answers, null: np.ndarray, units: np.ndarray) -> dict:
    labels, probabilities = answers
    errors = labels - truth
    hits = (labels == truth).astype(float)
    losses = -np.log(probabilities[np.arange(len(truth)), truth] + 1e-300)
    gains = hits - (null == truth)
    in_years = {
        "mean_error_years": np.abs(errors).mean(),
        "over_one_year": np.mean(np.abs(errors) > 1),
        "bias_years": errors.mean(),
        "bias_share": errors.mean() / design.classes[truth].mean() if design.target == "age" else np.nan,
        "wilcoxon_p": _wilcoxon(errors),
    }
    return {
        "fish": len(truth),
        "exact": hits.mean(),
        **dict(zip(("exact_low", "exact_high"), _share_interval(hits, units), strict=True)),
        "gain": gains.mean(),
        **dict(zip(("gain_low", "gain_high"), mean_interval(gains, units), strict=True)),
        "log_loss": losses.mean(),
        **(in_years if design.target == "age" else dict.fromkeys(in_years, np.nan)),
    }


def score_table(
    design: Design, sample: Sample, answers: Mapping[str, Answers], units: np.ndarray
) -> pd.DataFrame:
    """Every model's scores, for all fish and by capture age. `gain` is in exact share, over the majority."""
    null = answers["majority"][0]
    return pd.DataFrame(
        {"model": name, "capture_age": age}
        | _scores(design, sample.label[rows], (labels[rows], probabilities[rows]), null[rows], units[rows])
        for name, (labels, probabilities) in answers.items()
        for age, rows in _parts(design, sample).items()
    )


def comparison_table(
    design: Design, sample: Sample, answers: Mapping[str, Answers], units: np.ndarray
) -> pd.DataFrame:
    """Paired tests between the models, for all fish and by capture age. Differences are first less second.

    Shares are compared by McNemar's exact test, and errors in years by Wilcoxon's signed ranks.
    """
    rows = []
    for first, second in combinations(MODELS[:-1], 2):
        for age, part in _parts(design, sample).items():
            one, other = (np.abs(answers[name][0] - sample.label)[part] for name in (first, second))
            gains = (one == 0) * 1.0 - (other == 0)
            row = {
                "first": first,
                "second": second,
                "capture_age": age,
                "fish": len(one),
                "exact": gains.mean(),
            }
            row["exact_low"], row["exact_high"] = mean_interval(gains, units[part])
            row["exact_p"] = _mcnemar(one == 0, other == 0)
            if design.target == "age":
                row["over_one_year"] = np.mean(one > 1) - np.mean(other > 1)
                row["over_one_year_p"] = _mcnemar(one > 1, other > 1)
                row["mean_error_years"] = np.mean(one - other)
                row["mean_error_p"] = _wilcoxon(one - other)
            rows.append(row)
    return pd.DataFrame(rows)


def _parts(design: Design, sample: Sample) -> dict[str, Any]:
    return {"all": slice(None)} | {
        design.age_names[group]: sample.group == group for group in np.unique(sample.group)
    }


def _mcnemar(first: np.ndarray, second: np.ndarray) -> float:
    wins, losses = np.sum(first & ~second), np.sum(second & ~first)
    return float(min(2 * special.bdtr(min(wins, losses), wins + losses, 0.5), 1))


def _wilcoxon(differences: np.ndarray) -> float:
    from scipy.stats import wilcoxon

    return wilcoxon(differences[differences != 0], method="approx").pvalue if differences.any() else 1.0


def confusion_table(design: Design, sample: Sample, answers: Mapping[str, Answers]) -> pd.DataFrame:
    """Held-out fish by model, capture age, label and prediction."""
    ages, classes = np.array(design.age_names), np.array(design.class_names)
    rows = []
    for name, (labels, _) in answers.items():
        cells, fish = np.unique(np.stack([sample.group, sample.label, labels]), axis=1, return_counts=True)
        named = {"capture_age": ages[cells[0]], "label": classes[cells[1]], "predicted": classes[cells[2]]}
        rows.append(pd.DataFrame({"model": name, **named, "fish": fish}))
    return pd.concat(rows, ignore_index=True)

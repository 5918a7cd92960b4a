"""Mean age at maturation and the maturity ogive of each year class, with intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.progress import Progress, silent
from migrata.maturation.cohorts.growth import without_growth_offsets
from migrata.maturation.cohorts.schedule import MaturationSchedule
from migrata.maturation.model.design import UNKNOWN, Design, Sample
from migrata.maturation.model.fitted import Model
from migrata.maturation.model.pooled import Pooled
from migrata.stats.intervals import percentile_interval, t_margin

ALL = "all"
# With fewer fish, a year class's mean or an age's share would be mostly the prior's.
FEWEST_FISH = 10
FEWEST_AT_AGE = 5
MOST_UNSEEN = 0.1  # share that matures outside the ages caught; it moves a mean by about 0.1 years
# Standard deviations of weak priors on the logits: about the labelled fish, and about all fish together.
_OVERALL_SPREAD = 2.0
_COHORT_SPREAD = 1.5
_DRAWS = 50  # of sampling error, for each bootstrap refit


@dataclass(frozen=True)
class Cohorts:
    """Each table starts with all fish together. `trend` needs three complete year classes."""

    means: pd.DataFrame
    ogives: pd.DataFrame
    trend: dict[str, Any] | None

    def sentences(self) -> list[str]:
        overall = self.means.iloc[0]
        lines = []
        if overall["complete"]:
            text = "Mean age at maturation is {mean_age:.2f} years ({low:.2f} to {high:.2f})."
            lines.append(text.format(**overall))
        elif len(seen := self.ogives[self.ogives["year_class"] == ALL]):
            ends = [f"{row.mature:.0%} at age {row.age}" for row in seen.iloc[[0, -1]].itertuples()]
            lines.append(
                f"No mean age at maturation is given: the share mature runs from {ends[0]} to {ends[1]}, "
                f"and a mean needs every age from under {MOST_UNSEEN:.0%} to over {1 - MOST_UNSEEN:.0%}."
            )
        if self.trend:
            text = (
                "From year class {first:g} to {last:g} it changes by {years_per_decade:+.2f} years a decade"
            )
            lines.append((text + " ({low:+.2f} to {high:+.2f}).").format(**self.trend))
        return lines


def estimate_cohorts(
    model: Model,
    sample: Sample,
    year_class: np.ndarray,
    seed: int,
    progress: Progress = silent,
) -> Cohorts:
    """Known labels are taken as true. Intervals come from the model's bootstrap replicates."""
    design = model.design
    models = (model.pooled, *model.replicates)
    schedule = MaturationSchedule(design)
    rng = np.random.default_rng(seed)
    years = np.unique(year_class[np.isfinite(year_class)])
    members = [np.arange(len(sample)), *(np.flatnonzero(year_class == year) for year in years)]
    fits = []
    for done, pooled in enumerate(models, start=1):
        draw = None if pooled is model.pooled else rng
        levelled = without_growth_offsets(design, pooled, sample, year_class, model.growth_spread, draw)
        fits.append(_fit_schedules(design, pooled, model.labelled_by_age, levelled, members))
        progress("Estimating year classes", done, len(models))
    logits, roots = (np.array(part) for part in zip(*fits, strict=True))
    ogives = schedule.ogive(logits)
    # Each draw joins the error of the model with that of catching only these fish.
    noise = np.einsum("rcij,drcj->drci", roots[1:], rng.standard_normal((_DRAWS, *logits[1:].shape)))
    draws = schedule.ogive(logits[0] + logits[1:] - logits[1:].mean(axis=0) + noise).reshape(
        -1, *ogives[0].shape
    )

    by_age = np.array([np.bincount(sample.group[rows], minlength=len(design.ages)) for rows in members])
    seen, complete = _coverage(design, by_age, ogives[0])
    complete &= not model.open_ended
    names = [ALL, *(f"{year:g}" for year in years)]
    probabilities = model.pooled.classify(design, sample)[1]
    summed = np.where(sample.label == UNKNOWN, probabilities @ design.classes, design.classes[sample.label])
    summed = summed if design.target == "age" else np.full(len(sample), np.nan)
    mean_ages = schedule.mean_age(ogives)
    means = pd.DataFrame(
        {
            "year_class": names,
            "fish": by_age.sum(axis=1),
            "labelled": [np.sum(sample.label[rows] != UNKNOWN) for rows in members],
            "complete": complete,
            **_with_interval("mean_age", mean_ages[0], schedule.mean_age(draws), complete),
            "uncorrected_mean_age": [pd.Series(summed[rows]).mean() for rows in members],
        }
    )
    shown = seen if design.target == "mature" else np.broadcast_to(complete[:, None], ogives[0].shape)
    curves = {
        "year_class": np.repeat(names, len(schedule.ages)),
        "age": np.tile(schedule.ages, len(names)),
        **_with_interval("mature", ogives[0].ravel(), draws.reshape(len(draws), -1), shown.ravel()),
    }
    usable = np.flatnonzero(complete[1:]) + 1
    trend = _trend(years[usable - 1], mean_ages[:, usable], schedule.mean_age(draws)[:, usable])
    return Cohorts(means, pd.DataFrame(curves)[shown.ravel()].reset_index(drop=True), trend)


def _fit_schedules(
    design: Design, model: Pooled, learnt_from: np.ndarray, sample: Sample, members: list[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The logits and covariance root of all fish together, then of each year class."""
    schedule = MaturationSchedule(design)
    unknown = sample.label == UNKNOWN
    known = np.eye(len(design.classes))[sample.label]
    likelihoods = np.where(unknown[:, None], model.likelihoods(design, sample), known)

    def fit(rows: np.ndarray, centre: np.ndarray, spread: float) -> tuple[np.ndarray, np.ndarray]:
        # Any number of predicted fish tell no more than the labelled fish that the model learnt from.
        group = sample.group[rows]
        predicted = np.bincount(group, unknown[rows], len(learnt_from))
        worth = np.where(unknown[rows], (learnt_from / np.maximum(learnt_from + predicted, 1))[group], 1)
        return schedule.fit(likelihoods[rows], group, worth, centre, spread)

    fits = [fit(members[0], schedule.from_shares(model.shares), _OVERALL_SPREAD)]
    fits += [fit(rows, fits[0][0], _COHORT_SPREAD) for rows in members[1:]]
    return [logits for logits, _ in fits], [root for _, root in fits]


def _coverage(design: Design, by_age: np.ndarray, ogives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ages at which each year class was seen, and whether they span the ages at which fish mature."""
    overall = ogives[0]
    if design.target == "age":
        seen = by_age[:, ::-1].cumsum(axis=1)[:, ::-1] >= FEWEST_AT_AGE
        reached = seen[:, np.searchsorted(design.ages, design.classes).clip(max=len(design.ages) - 1)]
        complete = ~reached @ np.diff(overall, prepend=0) <= MOST_UNSEEN
    else:
        seen = by_age >= FEWEST_AT_AGE
        maturing = (overall > MOST_UNSEEN) & (overall < 1 - MOST_UNSEEN)
        # At an age without fish the ogive is only the model's guess, so the ends are judged where seen.
        least = np.where(seen, ogives, 1).min(axis=1)
        most = np.where(seen, ogives, 0).max(axis=1)
        spans = least[0] <= MOST_UNSEEN and most[0] >= 1 - MOST_UNSEEN
        complete = (
            seen[:, maturing].all(axis=1) & spans & (least <= 2 * MOST_UNSEEN) & (most >= 1 - 2 * MOST_UNSEEN)
        )
        complete &= seen[:, overall < 0.5].any(axis=1) & seen[:, overall >= 0.5].any(axis=1)
    return seen, complete & (by_age.sum(axis=1) >= FEWEST_FISH)


def _with_interval(
    name: str, value: np.ndarray, draws: np.ndarray, shown: np.ndarray
) -> dict[str, np.ndarray]:
    low, high = percentile_interval(draws)
    columns = {name: value, "low": np.minimum(low, value), "high": np.maximum(high, value)}
    return {key: np.where(shown, column, np.nan) for key, column in columns.items()}


def _trend(years: np.ndarray, means: np.ndarray, draws: np.ndarray) -> dict[str, Any] | None:
    """A weighted line through the year classes. Its error joins their scatter with the model's error."""
    if len(years) < 3:
        return None
    variances = draws.var(axis=0)
    weights = 1 / (variances + np.median(variances))
    centred = years - np.average(years, weights=weights)
    leverage = weights * centred / (weights @ centred**2)
    slopes = means @ leverage
    level = np.average(means[0], weights=weights)
    residuals = means[0] - level - slopes[0] * centred
    scatter = weights @ residuals**2 / (len(years) - 2) / (weights @ centred**2)
    half = np.hypot(t_margin(np.sqrt(scatter), len(years) - 2), t_margin(slopes[1:].std(ddof=1), np.inf))
    # Year classes about which little is known all lie near the overall mean, with hardly any scatter.
    half = max(half, t_margin(np.std(draws @ leverage), np.inf))
    return {
        "years_per_decade": 10 * slopes[0],
        "low": 10 * (slopes[0] - half),
        "high": 10 * (slopes[0] + half),
        "year_classes": len(years),
        "first": years[0],
        "last": years[-1],
        "mean_age_of_first": level + slopes[0] * centred[0],
    }

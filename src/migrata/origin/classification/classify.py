"""`classify`: from a baseline to scored classifiers, assigned fish and mixture shares."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.io.tables import Source, name_key
from migrata.origin import columns
from migrata.origin.classification import mixture, multivariate
from migrata.origin.classification.comparison import ComparedClassifiers, compare, plan_folds
from migrata.origin.classification.misfit import mixture_p
from migrata.origin.classification.reading import (
    Baseline,
    Catch,
    Fish,
    read_baseline,
    read_catch,
)
from migrata.origin.classification.result import Classification
from migrata.origin.classification.scores import best_guess, reliability, score_table
from migrata.origin.classification.settings import ClassifySettings
from migrata.origin.classification.shares import estimate_shares
from migrata.origin.notes import UNLIKE, Notes
from migrata.report import files_among
from migrata.stats.intervals import wilson
from migrata.stats.likeness import codes, joined

INCOMPLETE, NEW_COHORT = "missing tracer", "cohort not in baseline"


def classify(
    baseline: Source,
    *,
    unknown: Source | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Classification:
    """Compare classifiers on fish of known origin, then assign the `unknown` and estimate their mixture.

    Args:
        baseline: A table of fish of known origin: a path or a DataFrame. A fish may have several rows.
        unknown: A table of fish to assign, with the same tracers in the same units.
        threads: How many to use. By default, every core.
        progress: Called as the work goes on.
        **options: The keys of `ClassifySettings`, of which `group` and `features` are required.

    Returns:
        The models' held-out scores and, with `unknown`, each fish's probabilities and the groups' shares.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> fish = pd.DataFrame({"stock": ["north", "south"] * 50, "d18o": rng.normal([0, -3] * 50, 0.5)})
        >>> found = classify(fish, unknown=fish[["d18o"]], group="stock", features=["d18o"], models=["lda"])
        >>> found.mixture["share"].round(1).to_dict()
        {'north': 0.5, 'south': 0.5}
    """
    settings = ClassifySettings.from_dict(options, source="classify")
    notes = Notes()
    if settings.by and unknown is None:
        raise InputError(f"{option('by')} divides a catch. Name its table with {option('unknown')}.")
    sources = [baseline] if unknown is None else [baseline, unknown]
    tables = settings.naming(animal=settings.id).read_tables(*sources)
    known, fold = plan_folds(read_baseline(tables[0], settings, notes), settings, notes)
    fish = known.fish
    groups = np.array(known.groups, object)
    catch = None if unknown is None else read_catch(tables[1], known, settings, notes)
    asked = catch.fish[catch.complete] if catch else fish[np.zeros(0, int)]
    compared = compare(known, fold, asked, settings, threads, progress)
    for name, reason in compared.left_out.items():
        notes.append(f"Model '{name}' is left out. {reason}")

    rng = np.random.default_rng([settings.seed, 2])
    ensemble = compared.held_out["ensemble"]
    confusion = np.zeros((len(groups),) * 2, int)
    np.add.at(confusion, (fish.group, best_guess(ensemble, fish.group)), 1)
    dated = known.cohort_labels != ""
    two_way = len(set(known.cohort_labels[dated])) > 1
    tested = dated if two_way else np.ones(len(fish), bool)
    with serial_algebra():
        result = Classification(
            notes=notes,
            settings=settings.to_dict(),
            synthetic=settings.synthetic,
            inputs=files_among(baseline, unknown),
            baseline=known,
            manova=multivariate.manova(
                fish.values[tested], fish.group[tested], known.cohort_labels[tested] if two_way else None
            ),
            pairwise=multivariate.pairwise(
                fish.values, groups[fish.group], known.cohort_labels if two_way else None
            ),
            models=_model_table(compared, fish, rng),
            models_left_out=compared.left_out,
            held_out=_held_out_table(known, compared, settings.threshold),
            confusion=pd.DataFrame(
                confusion, pd.Index(groups, name="group"), pd.Index(groups, name="classified_as")
            ),
            calibration=reliability(ensemble, fish.group),
            accuracy_by_cohort=_accuracy_by_cohort(known, ensemble, settings.threshold),
            boundaries=compared.boundaries,
        )
        return _with_catch(result, catch, compared, settings, rng) if catch else result


def _with_catch(
    result: Classification,
    catch: Catch,
    compared: ComparedClassifiers,
    settings: ClassifySettings,
    rng: np.random.Generator,
) -> Classification:
    known = result.baseline
    complete = catch.complete
    asked = catch.fish[catch.complete]
    judged = _judge(catch, known, compared, settings)
    _note_flags(judged, Path(catch.source).name, result.notes)
    counts = (judged["flag"][complete] != UNLIKE).to_numpy()
    # A generator of its own, so that the test leaves the shares' intervals as they are.
    test = np.random.default_rng([settings.seed, 3])
    sampled = replace(known.fish, unit=joined(known.fish.unit, known.station))
    caught = replace(asked, unit=joined(codes(asked.unit), codes(catch.station[complete])))
    p = mixture_p(sampled, caught[counts], compared.unknown[counts], np.sum(~counts), test)
    result = replace(result, unknown=judged, unknown_values=catch.fish.values, mixture_p=p)
    if p < settings.misfit_below:
        result.notes.append(
            "The catch is no mixture of the baseline: it may hold an unsampled stock, or come from another "
            "year, part of the otolith or laboratory. Its fish are assigned as if each were from one of the "
            f"groups. To see the shares regardless, add {option('misfit_below', 0)}."
        )
    elif counts.any():
        strata = catch.strata[complete]
        shares = estimate_shares(
            known, compared, asked, judged[complete], strata, counts, settings.bootstraps, rng
        )
        result = replace(
            result, mixture=shares.overall, mixture_by_cohort=shares.by_cohort, strata=shares.by_stratum
        )
        if shares.overall["determined"].all():
            chance = mixture.with_prior(compared.unknown, shares.priors)
            names = [f"p_in_mixture_{name}" for name in known.groups]
            judged.loc[complete, names] = np.where(counts[:, None], chance, np.nan)
        else:
            result.notes.append(
                f"The shares of {listing(result.undetermined)} are undetermined, so no probability or map is "
                "weighted by the shares. Add tracers or baseline fish, or merge groups."
            )
    # The tracers go along as measured, so that this table can be mapped as it stands.
    for name, values in zip(known.features, catch.fish.values.T, strict=True):
        judged[name] = np.exp(values) if name in settings.log else values
    taken = {name_key(name) for name in [*judged, "group"]}
    carried = {
        f"catch_{name}" if name_key(name) in taken else name: cells
        for name, cells in catch.own.items()
        if not (name in judged and cells.equals(judged[name].astype("str")))
    }
    return replace(result, unknown=judged.join(pd.DataFrame(carried)), carried=list(carried))


def _model_table(compared: ComparedClassifiers, fish: Fish, rng: np.random.Generator) -> pd.DataFrame:
    table = score_table(compared.held_out, fish.group, fish.unit, rng)
    table["weight"] = [compared.choice.weights.get(name, 0.0) for name in table.index]
    tuned = [compared.choice.tuned.get(name, {}) for name in table.index]
    table["tuning"] = [", ".join(f"{key} {value:g}" for key, value in point.items()) for point in tuned]
    return table


def _accuracy_by_cohort(known: Baseline, chance: np.ndarray, threshold: float) -> pd.DataFrame | None:
    """The ensemble's held-out accuracy in each cohort: of all its fish, and of those above the threshold."""
    fish = pd.DataFrame({"group": known.fish.group, "sure": chance.max(axis=1) > threshold})
    fish["right"] = best_guess(chance, known.fish.group) == known.fish.group
    rows = []
    for cohort in columns.in_order(known.cohort_labels):
        own = fish[known.cohort_labels == cohort]
        null = own["group"].value_counts(normalize=True).max()
        interval = map(float, wilson(own["right"].sum(), len(own)))
        sure = own["right"][own["sure"]]
        rows.append((cohort, len(own), own["right"].mean(), *interval, null, len(sure), sure.mean()))
    names = ["cohort", "fish", "accuracy", "low", "high", "null", "assigned", "accuracy_assigned"]
    return pd.DataFrame(rows, columns=names) if rows else None


def _assigned(chance: np.ndarray, groups: list[str], threshold: float) -> np.ndarray:
    return np.where(chance.max(axis=1) > threshold, np.array(groups, object)[chance.argmax(axis=1)], "")


def _held_out_table(known: Baseline, compared: ComparedClassifiers, threshold: float) -> pd.DataFrame:
    table = {
        "id": known.ids,
        "group": np.array(known.groups, object)[known.fish.group],
        "cohort": known.cohort_labels,
        "fold": compared.fold + 1,
        "assigned": _assigned(compared.held_out["ensemble"], known.groups, threshold),
    }
    for model in ("ensemble", *compared.choice.tuned):
        prefix = "p" if model == "ensemble" else f"{model}_p"
        table |= {f"{prefix}_{name}": compared.held_out[model][:, i] for i, name in enumerate(known.groups)}
    return pd.DataFrame(table)


def _judge(
    catch: Catch, known: Baseline, compared: ComparedClassifiers, settings: ClassifySettings
) -> pd.DataFrame:
    """A row per unknown fish: its assignment, any flag, and its probabilities."""
    complete = catch.complete
    asked = catch.fish[catch.complete]
    table = pd.DataFrame({"id": catch.ids, "cohort": catch.cohort_labels})
    table = table.assign(assigned="", flag="", typicality=np.nan)
    typical = multivariate.typicality(known.fish, asked, len(known.groups))
    table.loc[complete, "typicality"] = typical.max(axis=1)
    table.loc[complete, "assigned"] = _assigned(compared.unknown, known.groups, settings.threshold)
    table.loc[complete, [f"p_{name}" for name in known.groups]] = compared.unknown
    sampled = known.cohorts or columns.in_order(known.cohort_labels)
    table.loc[(table["cohort"] != "") & (columns.codes_of(table["cohort"], sampled) < 0), "flag"] = NEW_COHORT
    table.loc[table["typicality"] < settings.unlike_below, ["flag", "assigned"]] = [UNLIKE, ""]
    table.loc[~complete, "flag"] = INCOMPLETE
    return table


def _note_flags(table: pd.DataFrame, source: str, notes: Notes) -> None:
    for flag in (UNLIKE, INCOMPLETE):
        names = table["id"][table["flag"] == flag]
        if len(names):
            notes.append(
                f"{source}: {len(names):,} of {len(table):,} fish flagged '{flag}', and neither assigned nor "
                f"counted in the shares ({listing(names)})."
            )
    new = table["cohort"][table["flag"] == NEW_COHORT]
    if len(new):
        notes.append(
            f"{source}: cohort {listing(columns.in_order(new))} ({len(new):,} fish) is missing from the "
            "baseline, or lacks a group there. These fish are flagged and classified with the cohorts "
            "pooled; the intervals cannot allow for a shift in their own year."
        )

"""`predict`: a fitted model's answers for more fish."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.maturation.cohorts.estimates import estimate_cohorts
from migrata.maturation.model import validation
from migrata.maturation.model.design import UNKNOWN, Design, Sample
from migrata.maturation.model.fitted import Model, model_path
from migrata.maturation.reading.rings import Source, read_scales, size_offsets
from migrata.maturation.reading.scales import Scales
from migrata.maturation.result import Prediction
from migrata.maturation.settings import Layout
from migrata.report import files_among

UNUSUAL, UNSEEN_AGE = "rings unlike the labelled fish's", "capture age not among the labelled fish"
_UNUSUAL_CHANCE = 0.001  # of flagging an ordinary fish
_OTHER_UNIT = np.log(2)  # no stock's rings are twice another's, so it is the unit that differs
_OTHER_GROWTH = np.log(1.15)  # a difference in growth that could pass for one in maturation
_FEWEST_AT_AGE = 2  # labelled fish; one shows no scatter
_MANY_UNUSUAL = 0.05  # fifty times what chance would flag


def predict(
    model: Model | str | Path,
    table: Source,
    layout: Layout | None = None,
    seed: int = 1,
    progress: Progress = silent,
    **reading: Any,
) -> Prediction:
    """Apply a fitted model to more fish. Every one has a row; those that it cannot speak for have a flag.

    Args:
        model: The `model` of a fit, or the folder or `model.json` that was saved.
        table: Ring measurements, in the unit of the fit: a path, a DataFrame, or the result of `read_scales`.
        layout: Names of columns and what they hold, where the table does not make that plain.
        seed: Of the random numbers behind the intervals.
        progress: Called as the work goes on.
        **reading: Keys of `Layout`, given by themselves.

    Returns:
        Each fish's prediction, and each year class's schedule.

    Example:
        >>> from migrata import maturation
        >>> fitted = maturation.fit(maturation.simulate(150, ages=6), options=maturation.Options(folds=2))
        >>> len(predict(fitted.model, maturation.simulate(30, ages=6, labelled=0)).predictions)
        30
    """
    path = None if isinstance(model, Model) else model_path(model)
    model = model if isinstance(model, Model) else Model.load(model)
    layout = (layout or Layout()).changed(reading)
    scales = model.design.admit(read_scales(table, layout))
    offset = float(np.median(size_offsets(scales.widths, model.typical_widths)))
    if abs(offset) > _OTHER_UNIT and layout.scale is None:
        raise InputError(
            f"{scales.source}: the rings are {np.exp(offset):.3g} times the size of those that the model "
            f"was fitted on{' (in mm)' if model.unit else ''}, so they seem to be in another unit. Give the "
            f"factor that converts them with {option('scale')}"
            + (f", or their unit with {option('unit')}." if model.unit else ".")
        )
    with serial_algebra():
        predicted = predictions_of(model, scales, model.design.sample(scales), seed, progress)
    inputs = files_among(path, scales.path)
    return Prediction(**predicted, settings={"layout": layout.to_dict()}, seed=seed, inputs=inputs)


def predictions_of(
    model: Model,
    scales: Scales,
    sample: Sample,
    seed: int,
    progress: Progress,
    held_out: dict[str, validation.Answers] | None = None,
) -> dict:
    design = model.design
    known = sample.label != UNKNOWN
    answers = {name: getattr(model, name).classify(design, sample) for name in validation.MODELS[:-1]}
    if held_out:
        for name, (labels, probabilities) in answers.items():
            labels[known], probabilities[known] = held_out[name]
    flags = np.select(
        [
            model.pooled.typicality(design, sample) < _UNUSUAL_CHANCE,
            model.labelled_by_age[sample.group] < _FEWEST_AT_AGE,
        ],
        [UNUSUAL, UNSEEN_AGE],
        "",
    )
    if design.target == "age" and scales.fish["mature"][~known].isna().any():
        scales = scales.noting("Fish without a label are taken to be mature. Mark any that are not.")
    trusted = known | (flags == "")
    if not trusted.any():
        scales = scales.noting("Every fish is flagged, so there are no results by year class.")
    year_class = scales.fish["year_class"].to_numpy(float)[trusted]
    warnings = _warnings(model, scales, flags, known)
    flagged = [
        f"Flagged {len(lines):,} fish: {flag} (line{'s' if len(lines) > 1 else ''} {listing(lines, 5)})."
        for flag, lines in scales.fish["line"].groupby(flags)
        if flag
    ]
    return {
        "notes": [*warnings, *scales.notes, *scales.problem_lines(), *flagged],
        "synthetic": model.synthetic or scales.synthetic,
        "model": model,
        "scales": scales,
        "predictions": _with_omitted(
            _prediction_table(design, scales, sample, answers).assign(flag=flags), scales
        ),
        "cohorts": estimate_cohorts(model, sample[trusted], year_class, seed, progress),
        "warnings": warnings,
    }


def _prediction_table(
    design: Design, scales: Scales, sample: Sample, answers: dict[str, validation.Answers]
) -> pd.DataFrame:
    labels, probabilities = answers["pooled"]
    values = design.classes if design.target == "age" else np.array(design.class_names)
    given = pd.Series(values[sample.label]).convert_dtypes().mask(sample.label == UNKNOWN)
    table = scales.fish[["line", "fish", "age", "year_class"]].assign(
        label=given, predicted=values[labels], probability=probabilities.max(axis=1)
    )
    if design.target == "age":
        table["expected"] = probabilities @ design.classes
    each = {f"p_{name}": column for name, column in zip(design.class_names, probabilities.T, strict=True)}
    return table.assign(**each, **{name: values[answers[name][0]] for name in ("discriminant", "network")})


def _with_omitted(table: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    """Fish that were left out keep their place, with no prediction and the reason as their flag."""
    if scales.omitted.empty:
        return table
    whole = {name: "Int64" for name in table.select_dtypes("integer") if name not in ("line", "age")}
    return pd.concat([table.astype(whole), scales.omitted]).sort_values("line", ignore_index=True)


def _warnings(model: Model, scales: Scales, flags: np.ndarray, known: np.ndarray) -> tuple[str, ...]:
    """Reasons to doubt the results as a whole."""
    warnings = []
    offsets = size_offsets(scales.widths, model.typical_widths)
    if abs(np.median(offsets)) > _OTHER_GROWTH:
        warnings.append(
            f"The rings are {np.exp(np.median(offsets)):.3g} times the size of the labelled fish's. Check "
            "the unit and the magnification. If they are right, growth differs, and the model may not "
            "apply."
        )
    if np.mean(flags == UNUSUAL) > _MANY_UNUSUAL and np.sum(flags == UNUSUAL) > 1:
        warnings.append(
            f"{np.mean(flags == UNUSUAL):.0%} of the fish have rings unlike the labelled fish's, where 0.1% "
            "is expected. The model may not apply to any of this table."
        )
    if model.rings_add_little and known.mean() < 0.5:
        warnings.append(
            "Since the rings say so little, results for fish and year classes without labels mostly repeat "
            "the labelled fish's schedule."
        )
    if model.open_ended:
        warnings.append(
            "Many of the oldest labelled fish had only just matured, so later maturation is unseen, and no "
            "mean age or ogive is given. Label some older fish."
        )
    return tuple(warnings)

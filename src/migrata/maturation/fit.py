"""`fit`: learn maturation from labelled fish, and score it on fish held out."""

from typing import Any

import numpy as np
import pandas as pd

from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.maturation.cohorts.growth import growth_spread
from migrata.maturation.model import validation
from migrata.maturation.model.design import UNKNOWN, Design, Sample, plan
from migrata.maturation.model.discriminant import Discriminant
from migrata.maturation.model.fitted import Model
from migrata.maturation.model.network import RingNetwork
from migrata.maturation.model.overlap import overlap_curve
from migrata.maturation.model.pooled import Pooled
from migrata.maturation.predict import predictions_of
from migrata.maturation.reading.rings import Source, read_scales
from migrata.maturation.reading.scales import Scales
from migrata.maturation.result import Fit
from migrata.maturation.settings import Layout, Options
from migrata.report import files_among
from migrata.stats.intervals import Z95

REPLICATES = 40  # bootstrap refits, which give a standard error to about a tenth
UNUSUAL, UNSEEN_AGE = "rings unlike the labelled fish's", "capture age not among the labelled fish"


def fit(
    table: Source,
    layout: Layout | None = None,
    options: Options | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Fit:
    """Fit and cross-validate every model on a table's labelled fish, and predict its other fish.

    Args:
        table: Ring measurements: a path, a DataFrame, or the result of `read_scales`.
        layout: Names of columns and what they hold, where the table does not make that plain.
        options: Choices in fitting and cross-validation.
        progress: Called as the work goes on.
        **reading: Keys of `Layout`, given by themselves.

    Returns:
        The model, its held-out scores, each fish's prediction, and each year class's schedule.

    Example:
        >>> from migrata import maturation
        >>> fitted = fit(maturation.simulate(150, ages=6), Layout(unit="mm"), Options(folds=2))
        >>> len(fitted.predictions)
        150
    """
    layout = (layout or Layout()).changed(reading)
    options = options or Options()
    design, scales = plan(read_scales(table, layout), options)
    sample = design.sample(scales)
    known = sample.label != UNKNOWN
    labelled = sample[known]
    held_out_by, units, folds = validation.make_folds(
        scales.fish[known], labelled, options, bool(layout.sample)
    )
    # The matrices are small, and one thread sums them in one order on every machine.
    with serial_algebra():
        answers = validation.cross_validate(design, labelled, folds, options, progress=progress)
        scores = validation.score_table(design, labelled, answers, units)
        model = _fit_model(design, sample, scales, scores, options, progress)
        predicted = predictions_of(model, scales, sample, options.seed, progress, answers)
        overlap = overlap_curve(design, labelled)
    return Fit(
        **predicted,
        settings={"layout": layout.to_dict(), "options": options.to_dict()},
        seed=options.seed,
        inputs=files_among(scales.path),
        scores=scores,
        confusion=validation.confusion_table(design, labelled, answers),
        comparisons=validation.comparison_table(design, labelled, answers, units),
        overlap=overlap,
        profiles=_ring_profiles(design, labelled),
        held_out_by=held_out_by,
        folds=len(np.unique(folds)),
    )


def _fit_model(
    design: Design, sample: Sample, scales: Scales, scores: pd.DataFrame, options: Options, progress: Progress
) -> Model:
    labelled = sample[sample.label != UNKNOWN]
    pooled = Pooled.fit(design, labelled)
    rng = np.random.default_rng(options.seed)
    replicates = []
    for done in range(1, REPLICATES + 1):
        replicates.append(pooled.resampled(design, labelled, rng))
        progress("Bootstrapping", done, REPLICATES)
    overall = scores[scores["capture_age"] == "all"].drop(columns="capture_age").set_index("model")
    return Model(
        design,
        pooled,
        Discriminant.fit(design, labelled, options.priors == "equal"),
        RingNetwork.fit(design, labelled, rng),
        tuple(replicates),
        labelled_by_age=design.counts(labelled).sum(axis=1),
        typical_widths=np.nanmedian(_widths(design, labelled), axis=0),
        growth_spread=growth_spread(design, pooled, sample, scales.fish["year_class"].to_numpy(float)),
        unit=scales.unit,
        synthetic=scales.synthetic,
        scores=overall.to_dict("index"),
    )


def _widths(design: Design, sample: Sample) -> np.ndarray:
    return np.where(design.used[sample.group], np.exp(sample.log_widths), np.nan)


def _ring_profiles(design: Design, labelled: Sample) -> pd.DataFrame:
    """Geometric mean widths by class and ring, with 95% intervals."""
    logs = pd.DataFrame(np.log(_widths(design, labelled)), columns=range(1, design.most_rings + 1))
    rings = logs.assign(label=labelled.label).melt("label", var_name="ring").dropna()
    found = rings.groupby(["label", "ring"])["value"].agg(["size", "mean", "sem"]).reset_index()
    return pd.DataFrame(
        {
            "label": np.array(design.class_names)[found["label"]],
            "ring": found["ring"].astype(int),
            "fish": found["size"],
            "width": np.exp(found["mean"]),
            "low": np.exp(found["mean"] - Z95 * found["sem"]),
            "high": np.exp(found["mean"] + Z95 * found["sem"]),
        }
    )

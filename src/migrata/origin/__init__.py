"""Natal origin from tissue chemistry: classifiers, mixtures, isoscapes and maps."""

from migrata.origin import report  # noqa: F401 (registers the pages)
from migrata.origin.assignment.assign import assign
from migrata.origin.assignment.result import Assignment
from migrata.origin.assignment.settings import MapSettings
from migrata.origin.assignment.validate import Validation, validate
from migrata.origin.classification.classify import classify
from migrata.origin.classification.discriminants import discriminant_posteriors
from migrata.origin.classification.multivariate import manova
from migrata.origin.classification.result import Classification
from migrata.origin.classification.settings import ClassifySettings
from migrata.origin.demo import write_demo
from migrata.origin.interpolation.interpolate import interpolate
from migrata.origin.interpolation.result import Interpolation
from migrata.origin.interpolation.settings import InterpolationSettings
from migrata.origin.isoscapes.isoscape import isoscape
from migrata.origin.isoscapes.outlines import Outline
from migrata.origin.isoscapes.oxygen import Fractionation, MixingLine, fit_mixing_line, otolith_d18o
from migrata.origin.isoscapes.result import Isoscape
from migrata.origin.isoscapes.settings import IsoscapeSettings
from migrata.origin.run import Study, StudySettings, run
from migrata.stats.regions import smallest_region

__all__ = [
    "Assignment",
    "Classification",
    "ClassifySettings",
    "Fractionation",
    "Interpolation",
    "InterpolationSettings",
    "Isoscape",
    "IsoscapeSettings",
    "MapSettings",
    "MixingLine",
    "Outline",
    "Study",
    "StudySettings",
    "Validation",
    "assign",
    "classify",
    "discriminant_posteriors",
    "fit_mixing_line",
    "interpolate",
    "isoscape",
    "manova",
    "otolith_d18o",
    "run",
    "smallest_region",
    "validate",
    "write_demo",
]

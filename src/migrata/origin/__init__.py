"""Natal origin from tissue chemistry: classifiers, mixtures, isoscapes and maps."""

from migrata.origin.animals import MapSettings
from migrata.origin.assignment import Assignment, assign
from migrata.origin.baseline import ClassifySettings
from migrata.origin.classification import Classification, classify
from migrata.origin.demo import write_demo
from migrata.origin.discriminants import discriminant_posteriors
from migrata.origin.isoscape_settings import IsoscapeSettings
from migrata.origin.isoscapes import Isoscape, isoscape
from migrata.origin.multivariate import manova
from migrata.origin.outlines import Outline
from migrata.origin.oxygen import Fractionation, MixingLine, fit_mixing_line, otolith_d18o
from migrata.origin.regions import smallest_region
from migrata.origin.study import Study, StudySettings, run
from migrata.origin.validation import Validation, validate

__all__ = [
    "Assignment",
    "Classification",
    "ClassifySettings",
    "Fractionation",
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
    "isoscape",
    "manova",
    "otolith_d18o",
    "run",
    "smallest_region",
    "validate",
    "write_demo",
]

"""Age at maturation from the rings of scales, after Engelhard, Dieckmann and Godø (2003)."""

from migrata.maturation.fit import fit
from migrata.maturation.model.fitted import Model
from migrata.maturation.predict import predict
from migrata.maturation.reading.rings import read_scales
from migrata.maturation.reading.scales import Scales
from migrata.maturation.report import pages  # noqa: F401 (registers them)
from migrata.maturation.result import Fit, Prediction
from migrata.maturation.settings import Layout, Options
from migrata.maturation.simulate import simulate

__all__ = [
    "Fit",
    "Layout",
    "Model",
    "Options",
    "Prediction",
    "Scales",
    "fit",
    "predict",
    "read_scales",
    "simulate",
]

"""Age at maturation from the rings of scales, after Engelhard, Dieckmann and Godø (2003)."""

from migrata.maturation.model import Model
from migrata.maturation.reading import read_scales
from migrata.maturation.results import Fit, Prediction
from migrata.maturation.scales import Scales
from migrata.maturation.settings import Layout, Options
from migrata.maturation.simulation import simulate
from migrata.maturation.verbs import fit, predict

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

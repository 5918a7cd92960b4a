"""A homing flock: simulate it, calibrate it against GPS tracks, and validate it on other flights."""

from migrata.flock.calibration import Calibration, calibrate
from migrata.flock.calibrator import Options
from migrata.flock.demonstration import Demonstration, demo
from migrata.flock.fit import Fit
from migrata.flock.following import Follower
from migrata.flock.genes import PAPER, PAPER_START, Genes
from migrata.flock.simulation import Simulation, simulate
from migrata.flock.validation import Validation, validate

__all__ = [
    "PAPER",
    "PAPER_START",
    "Calibration",
    "Demonstration",
    "Fit",
    "Follower",
    "Genes",
    "Options",
    "Simulation",
    "Validation",
    "calibrate",
    "demo",
    "simulate",
    "validate",
]

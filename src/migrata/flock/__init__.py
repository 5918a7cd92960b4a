"""A homing flock: simulate it, calibrate it against GPS tracks, and validate it on other flights."""

from migrata.flock import report as report
from migrata.flock.calibration.calibrate import calibrate
from migrata.flock.calibration.result import Calibration
from migrata.flock.calibration.streaming import Follower
from migrata.flock.demo import Demonstration, demo
from migrata.flock.settings.fit import Fit
from migrata.flock.settings.genes import PAPER, PAPER_START, Genes
from migrata.flock.settings.options import Options
from migrata.flock.simulate import Simulation, simulate
from migrata.flock.validation.result import Validation
from migrata.flock.validation.validate import validate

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

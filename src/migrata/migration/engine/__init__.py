"""The compiled step. Code outside this package imports these names alone.

`processes/` holds the science, `domains/` the geometry, and `loop.py` the time loop.
"""

from migrata.migration.engine import processes
from migrata.migration.engine.catalogue import MEMORY, Catalogue, check_senses, row_of
from migrata.migration.engine.declarations import ARRIVED, DIED, OUT_OF_TIME, SWIMMING, Quantity
from migrata.migration.engine.orientations import orientation
from migrata.migration.engine.recording import Recording, records_at_once
from migrata.migration.engine.run import NO_GENES, Engine
from migrata.migration.engine.state import State, Watcher
from migrata.migration.engine.steering import Steering, following
from migrata.migration.engine.swim import Meter

__all__ = [
    "ARRIVED",
    "DIED",
    "MEMORY",
    "NO_GENES",
    "OUT_OF_TIME",
    "SWIMMING",
    "Catalogue",
    "Engine",
    "Meter",
    "Quantity",
    "Recording",
    "State",
    "Steering",
    "Watcher",
    "check_senses",
    "following",
    "orientation",
    "processes",
    "records_at_once",
    "row_of",
]

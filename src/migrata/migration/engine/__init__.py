"""The compiled step. Code outside this package imports these names alone, and those of `toolkit.py`.

`processes/` holds the science, `domains/` the geometry, and `loop.py` the time loop.
"""

from migrata.migration.engine import processes
from migrata.migration.engine.carried import Carried, Relay, Values, joined, taken
from migrata.migration.engine.catalogue import MEMORY, Catalogue, check_senses, row_of
from migrata.migration.engine.declarations import ARRIVED, DIED, OUT_OF_TIME, SWIMMING, Quantity
from migrata.migration.engine.occupancy import COUNTED, ExposureSums, MapSums, Occupancy
from migrata.migration.engine.orientations import orientation
from migrata.migration.engine.own_rule import by_rule
from migrata.migration.engine.pool import Meter
from migrata.migration.engine.processes.census import COMPANY_STEPS
from migrata.migration.engine.processes.concentration import WIDEST
from migrata.migration.engine.recording import Recording, records_at_once
from migrata.migration.engine.run import NO_GENES, Engine
from migrata.migration.engine.schools.meeting import schools_in
from migrata.migration.engine.state import State, Watcher
from migrata.migration.engine.steering import (
    HEADING_OUTPUTS,
    REFLEX_SENSES,
    NetworkInput,
    Steering,
    by_network,
    following,
)

__all__ = [
    "ARRIVED",
    "COMPANY_STEPS",
    "COUNTED",
    "DIED",
    "HEADING_OUTPUTS",
    "MEMORY",
    "NO_GENES",
    "OUT_OF_TIME",
    "REFLEX_SENSES",
    "SWIMMING",
    "WIDEST",
    "Carried",
    "Catalogue",
    "Engine",
    "ExposureSums",
    "MapSums",
    "Meter",
    "NetworkInput",
    "Occupancy",
    "Quantity",
    "Recording",
    "Relay",
    "State",
    "Steering",
    "Values",
    "Watcher",
    "by_network",
    "by_rule",
    "check_senses",
    "following",
    "joined",
    "orientation",
    "processes",
    "records_at_once",
    "row_of",
    "schools_in",
    "taken",
]

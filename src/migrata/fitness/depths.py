"""Depths in a table, whichever way they are signed."""

import numpy as np

from migrata.core.errors import InputError
from migrata.io.tables import Role, Table, roles

_SENSOR_DRIFT = 5.0  # metres above the surface, or a tenth of the greatest depth if that is less
_DEEPEST_SEA = 11_000


def read_depths(table: Table, allow_missing: bool = True, role: Role = roles.DEPTH) -> np.ndarray:
    """Metres, positive down. A sensor's slight readings above the surface become zero."""
    column = table.needed(role)
    depths = table.numbers(column, allow_missing, unit="m")
    if np.isnan(depths).all():
        raise InputError(f"{table.source}: '{column}' is empty. Fill in the depths.")
    if np.nansum(depths) < 0:
        depths = -depths
    above = depths < -min(_SENSOR_DRIFT, 0.1 * np.nanmax(depths))
    blank = "and leave the cell empty where there is no reading."
    table.refuse(above, column, f"is one of depths of both signs. Give them all one sign, {blank}")
    table.refuse(depths > _DEEPEST_SEA, column, f"is deeper than any sea. Give metres, {blank}")
    return np.maximum(depths, 0.0) + 0.0

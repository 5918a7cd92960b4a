"""Any ocean file in one form: a grid, a coast, and fields read one record at a time in standard units."""

from migrata.ocean.grid import Grid
from migrata.ocean.ocean import Ocean, open_ocean
from migrata.ocean.settings import OceanSettings
from migrata.ocean.timeline import Timeline

__all__ = ["Grid", "Ocean", "OceanSettings", "Timeline", "open_ocean"]

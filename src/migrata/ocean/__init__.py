"""Any ocean file in one form: a grid, a coast, and fields read one record at a time in standard units."""

from migrata.io.files import NETCDF_LOCK
from migrata.ocean.copying import copy_addresses
from migrata.ocean.domains.domain import Domain
from migrata.ocean.domains.grid import Grid
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.downloading import download, download_scenario
from migrata.ocean.fields.box import Box
from migrata.ocean.fields.levels import Levels
from migrata.ocean.fields.selection import Selection
from migrata.ocean.fields.timeline import Timeline
from migrata.ocean.nests import NestedOcean, nested
from migrata.ocean.ocean import Ocean, open_ocean
from migrata.ocean.settings import OceanSettings

__all__ = [
    "NETCDF_LOCK",
    "Box",
    "Domain",
    "Grid",
    "Levels",
    "Mesh",
    "NestedOcean",
    "Ocean",
    "OceanSettings",
    "Selection",
    "Timeline",
    "copy_addresses",
    "download",
    "download_scenario",
    "nested",
    "open_ocean",
]

"""SELFE, as NOAA's forecast systems and SECOORA served it: values on nodes, and each level's height."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import Adapter, describe_mesh, restate, supply


def _amend(file: File) -> None:
    if "SELFE" in f"{file.attrs.get('source')} {file.attrs.get('model')}".upper() and "ele" in file.variables:
        describe_mesh(file, "ele", "lon lat")
        restate(file, "zval", standard_name="migrata_heights")
        supply(file, "h", standard_name="sea_floor_depth")


ADAPTER = Adapter(amend=_amend)

"""The files of the example of lice in a synthetic fjord."""

import datetime as dt
from pathlib import Path
from typing import Any

import shapely

from migrata.io.files import replacing

FJORD_FILES = ("fjord.nc", "shoreline.geojson", "farms.csv", "hatching.csv")


def write_fjord(folder: Path) -> dict[str, Any]:
    """Gives the values for the scenario's template."""
    from migrata.migration.synthetic import fjord

    ocean, shoreline, *tables = (folder / name for name in FJORD_FILES)
    with replacing(ocean) as partial:
        fjord.synthetic_fjord().to_netcdf(partial, engine="netcdf4")
    with replacing(shoreline) as partial:
        partial.write_text(shapely.to_geojson(fjord.fjord_land()), encoding="utf-8")
    for path, table in zip(tables, fjord.fjord_farms(), strict=True):
        with replacing(path) as partial:
            table.to_csv(partial, index=False)
    start = fjord.START.astype("M8[s]").item().replace(tzinfo=dt.UTC)
    return {
        "fjord": True,
        "files": ocean.name,
        "settings": {"shoreline": shoreline.name},
        "start": start,
        "end": start + dt.timedelta(days=fjord.DAYS),
        "temperature": True,
        "in_depth": True,
        "radius": 200,
    }

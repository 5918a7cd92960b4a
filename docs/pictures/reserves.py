"""Sources and sinks among the manual's reserves."""

import shutil
from pathlib import Path

from tests.manual import follow

ROOT = Path(__file__).parents[2]


def picture():
    shutil.copy(ROOT.parent / "shared/data/real_seas/long/globcurrent_agulhas_2002.nc", ".")
    shutil.copy(ROOT / "examples/reserves.geojson", ".")
    return follow("connectivity.md", "Reserves over a year of spawning")["swept"].plot("sources and sinks")

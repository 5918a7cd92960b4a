"""The corridor round the Agulhas Current, across dates."""

import shutil
from pathlib import Path
from types import SimpleNamespace

from migrata import migration
from tests.manual import follow


def picture():
    shutil.copy(Path(__file__).parents[3] / "shared/data/real_seas/long/globcurrent_agulhas_2002.nc", ".")
    follow("agulhas.md", "The study", lambda *command: SimpleNamespace(status=0))  # for its scenario alone
    return migration.evolve(migration.Scenario.from_file("agulhas.toml")).plot("corridor")

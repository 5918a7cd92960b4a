"""The eggs of the manual's example."""

import re
from pathlib import Path

from migrata import migration


def picture():
    page = (Path(__file__).parents[1] / "larvae.md").read_text(encoding="utf-8")
    Path("eggs.toml").write_text(re.search(r'(?s)title="eggs.toml"\n(.*?)```', page)[1], encoding="utf-8")
    migration.synthetic_shelf().to_netcdf("shelf.nc")
    return migration.simulate(migration.Scenario.from_file("eggs.toml")).plot()

"""The examples in the docstrings of the ocean and of exports run, and give what they show."""

import doctest
import importlib
import pkgutil

import xarray as xr

import migrata.ocean
from migrata import migration
from tests.migration import seas


def test_examples(cli, tmp_path, monkeypatch):
    """Those that are marked to be skipped need an account or a server."""
    monkeypatch.chdir(tmp_path)
    assert cli("init", "capelin.toml", "--with-ocean").status == 0
    seas.swim(migrata.ocean.Ocean.from_dataset(seas.dataset(spacing=0.5)), days=1).save("runs/first")
    with xr.open_dataset("ocean.nc") as sea:
        wind = {name: (sea["uo"].dims, sea["uo"].values, {"units": "m/s"}) for name in ("u10", "v10")}
        ocean = migrata.ocean.Ocean.from_dataset(sea.load().assign(wind))
    given = vars(migrata.ocean) | {"ocean": ocean, "migration": migration}
    modules = [found.name for found in pkgutil.walk_packages(migrata.ocean.__path__, "migrata.ocean.")]
    ran = 0
    for module in map(importlib.import_module, [*modules, "migrata.migration.export.export"]):
        for test in doctest.DocTestFinder().find(module):
            names = given | vars(module)
            for example in (one for one in test.examples if doctest.SKIP not in one.options):
                if example.want:
                    assert repr(eval(example.source, names)) == example.want.strip()
                else:
                    exec(example.source, names)
                ran += 1
    assert ran >= 10

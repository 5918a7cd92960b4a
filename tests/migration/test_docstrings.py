"""The examples in the docstrings of settings, results and sweeps run, and give what they show."""

import doctest
import importlib

import pytest
import tomli_w
from matplotlib import pyplot

from migrata import migration
from tests.migration import seas

MODULES = "core.errors core.settings core.units report.result migration.sweeps.sweep"
MODULES += " migration.simulation.connectivity migration.simulation.wording migration.simulation.simulate"


@pytest.mark.parametrize("name", MODULES.split())
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seas.dataset(spacing=0.5, days=1).to_netcdf("sea.nc")
    grounds = {"polygons": {"near": seas.box(0.5, 1.5, -1, 1), "far": seas.box(2, 3, -1, 1)}}
    settings = seas.scenario(days=1, ground=grounds).to_dict() | {"ocean": {"files": "sea.nc"}}
    (tmp_path / "scenario.toml").write_text(tomli_w.dumps(settings))
    scenario = migration.Scenario.from_file("scenario.toml")
    module = importlib.import_module(f"migrata.{name}")
    names = vars(module) | {
        "migration": migration,
        "scenario": scenario,
        "result": migration.simulate(scenario),
    }
    names["swept"] = migration.sweep(scenario, {"vary": {"year": [2020]}})
    examples = [example for found in doctest.DocTestFinder().find(module) for example in found.examples]
    assert examples
    for example in examples:
        if example.want:
            assert repr(eval(example.source, names)) == example.want.strip()
        else:
            exec(example.source, names)
    pyplot.close("all")

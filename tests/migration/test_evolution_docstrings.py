"""The examples in the docstrings of evolution and its experiments run. The demo's is `migrata demo`."""

import doctest
from pathlib import Path

import pytest
import tomli_w

from migrata import migration
from tests.migration import seas

VERBS = "evolve Objective compare explain score paper example_scenario synthetic_shelf"


@pytest.mark.parametrize("name", VERBS.split())
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seas.dataset(spacing=0.25, days=5, temperature=None).to_netcdf("sea.nc")
    search = {"generations": 1, "candidates": 4, "trials": 1}
    keys = {"behaviour__kind": "network", "fish__speed": "0.5 m/s", "ground__polygon": seas.box(2, 3, -1, 1)}
    settings = seas.scenario(step="6 h", evolution=search, **keys).to_dict() | {"ocean": {"files": "sea.nc"}}
    Path("scenario.toml").write_text(tomli_w.dumps(settings))
    Path("survey.csv").write_text("lon,lat,abundance\n1,0,0\n2,0,5\n2,1,1\n3,0,2\n")
    names = {"migration": migration, "scenario": migration.Scenario.from_file("scenario.toml")}

    examples = doctest.DocTestParser().get_examples(getattr(migration, name).__doc__)

    assert examples
    for example in examples:
        exec(example.source, names)

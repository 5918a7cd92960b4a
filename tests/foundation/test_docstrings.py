"""Every example in the package's docstrings runs, and gives what it shows."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import pytest
import tomli_w
import xarray as xr
from matplotlib import pyplot

import migrata.ocean
from migrata import joins, migration
from tests.joins.test_fitting import recoveries
from tests.migration import seas

ROOT = Path(migrata.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]
QUICK_SEARCH = {"generations": 1, "candidates": 4, "trials": 1, "train_on": "own"}
NEEDS_THE_NETWORK = re.compile(r"\b(download|download_scenario|copy_addresses)\(")


class WhatIsShown(doctest.OutputChecker):
    """An example that shows no result need only run."""

    def check_output(self, want, got, flags):
        return not want or super().check_output(want, got, flags)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files that the examples name, all synthetic and small."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "currents").mkdir()
    seas.dataset(spacing=0.25, days=10, east=0.02, temperature=None).to_netcdf(folder / "currents/sea.nc")
    shutil.copy(folder / "currents/sea.nc", folder / "shelf.nc")
    seas.dataset(lon=(1, 2), lat=(0, 1), temperature=None).to_netcdf(folder / "fjord.nc")
    seas.dataset(
        lon=(5, 55), lat=(68, 81), spacing=1, days=2, depths=[0, 50], wind_east=5, wind_north=0
    ).pipe(lambda sea: sea.assign_coords(time=xr.date_range("2016-02-01", periods=3))).to_netcdf(
        folder / "ocean_2016.nc"
    )
    scenario = seas.scenario(
        days=10,
        step="6 h",
        evolution=QUICK_SEARCH,
        behaviour__kind="network",
        fish__speed="0.5 m/s",
        ground__polygon=seas.box(2, 3, -1, 1),
    )
    settings = scenario.to_dict() | {"ocean": {"files": "currents/sea.nc"}}
    (folder / "scenario.toml").write_text(tomli_w.dumps(settings))
    (folder / "survey.csv").write_text("lon,lat,abundance\n1,0,0\n2,0,5\n2,1,1\n3,0,2\n")
    recoveries(speed=0.05, count=20).to_csv(folder / "tags.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def names(files):
    """What the examples take as given."""
    scenario = migration.Scenario.from_file(files / "scenario.toml")
    straight = scenario.changed({"behaviour.kind": "straight"})
    grounds = {"polygons": {"near": seas.box(0.5, 1.5, -1, 1), "far": seas.box(2, 3, -1, 1)}}
    result = migration.simulate(straight)
    result.save(files / "runs/drift")
    return {
        **{name: getattr(migrata.ocean, name) for name in migrata.ocean.__all__},
        "migration": migration,
        "joins": joins,
        "scenario": straight,
        "result": result,
        "swept": migration.sweep(straight.changed({"ground": grounds}), {"vary": {"year": [2020]}}),
        "ocean": migrata.ocean.open_ocean(files / "ocean_2016.nc"),
    }


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, files, names, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    demo = importlib.import_module("migrata.migration.demo")  # its own test runs it at full size
    monkeypatch.setattr(demo, "_RESOLUTION", 1 / 2)
    monkeypatch.setattr(demo, "_HARDER", demo._HARDER | {"release.count": 5, "evolution": QUICK_SEARCH})
    module = importlib.import_module(name)
    docstrings = doctest.DocTestFinder().find(module, globs=names | vars(module))
    examples = [example for docstring in docstrings for example in docstring.examples]
    written = re.findall(r"(?m)^\s*>>> ", Path(module.__file__).read_text(encoding="utf-8"))
    assert len(examples) == len(written), "an example stands where doctest does not look"
    assert all(NEEDS_THE_NETWORK.search(each.source) for each in examples if doctest.SKIP in each.options)

    runner = doctest.DocTestRunner(WhatIsShown(), verbose=False)
    failed = [docstring.name for docstring in docstrings if runner.run(docstring).failed]
    pyplot.close("all")

    assert not failed

import json
import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.experiments.paper import PLANS
from migrata.migration.synthetic.barents import synthetic_barents

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def scenario_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("barents")
    synthetic_barents(resolution=1 / 2).to_netcdf(folder / "ocean.nc")
    settings = tomllib.loads(migration.example_scenario())
    settings["time"]["step"], settings["release"]["count"] = "12 h", 25
    settings["evolution"] |= {"generations": 6, "candidates": 16}
    (folder / "capelin.toml").write_text(tomli_w.dumps(settings))
    return folder / "capelin.toml"


def test_one_command_runs_every_experiment(scenario_file, cli, tmp_path, open_report):
    ended = cli("paper", scenario_file, "--seeds", 1, "--out", tmp_path)

    assert ended.status == 0
    assert "Synthetic" in ended.out
    figures = pd.read_csv(tmp_path / "figures.csv").set_index(["experiment", "measure"]).sort_index()
    assert figures["ours"].notna().all()
    by_latitude = pd.read_csv(tmp_path / "start-latitude" / "runs.csv").set_index("start_latitude")
    compared = json.loads((tmp_path / "compare" / "summary.json").read_text())["behaviours"]
    assert figures.loc[("Start along 76 N", "arrived"), "ours"] == by_latitude.loc[76, "arrived"]
    assert figures.loc[("Warmest neighbour", "crossed 72 N"), "ours"] == compared["warmest"]["crossed"]
    assert figures.loc[("Passive drift", "arrived"), ["ours", "agrees"]].tolist() == [0, True]
    assert 135 < figures.loc[("Evolved networks", "bearing from start to end"), "ours"] < 250
    text = open_report(tmp_path / "report.html", 390).inner_text("body")
    assert "Ours come from ocean.nc" in text
    assert "Start on 16 February" in text


def test_a_season_too_short_for_the_waves_is_refused_before_any_work(scenario_file):
    short = {"time.end": "2016-02-10T12:00:00Z", "ocean.files": "absent.nc"}

    with pytest.raises(InputError, match="start_day counts days"):
        migration.paper(migration.Scenario.from_file(scenario_file, short))


@pytest.mark.parametrize("name", PLANS)
def test_the_shipped_plans_are_those_of_the_command(name):
    assert tomllib.loads((ROOT / "examples" / f"{name}.toml").read_text()) == PLANS[name] | {"seeds": 3}


def test_the_manuals_examples_run(scenario_file, monkeypatch):
    blocks = re.findall(
        r"```python\n(from migrata .*?)```", (ROOT / "docs" / "experiments.md").read_text(), re.S
    )
    monkeypatch.chdir(scenario_file.parent)
    Path("survey.csv").write_text("lon,lat,abundance\n20,70.6,10\n25,71.4,40\n30,70.9,25\n35,72,0\n")
    names = {}

    exec("\n".join(blocks), names)

    assert len(names["swept"].runs) == 4
    assert "even spread" in names["scored"].scores["swimmer"].tolist()

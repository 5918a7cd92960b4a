"""The manual's examples run as they stand, and its reference is complete."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.manual import DOCS, follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_larval_connectivity(cli):
    matrix = follow("examples.md", "Larval connectivity", cli)["matrix"]
    # The shelf edge feeds the trough, and the coastal current carries Sørøya's larvae east.
    assert matrix.idxmax(axis=1).to_dict() == {"Shelf edge": "Bear Island Trough", "Sørøya": "East Finnmark"}
    settled = pd.read_csv("runs/larvae/final.csv").query("status == 'arrived'")
    assert settled["days"].between(20, 60).all()


def test_custom_behaviour(cli):
    result = follow("examples.md", "A behaviour of your own", cli)["result"]
    evolved, timid = (json.loads(Path(f"runs/{name}/summary.json").read_text()) for name in ("wary", "timid"))
    assert evolved["arrived"] > 0.95 > timid["arrived"]
    assert len(result.final) == 1500


def test_a_first_study(cli):
    follow("migration.md", "A first study", cli)
    assert json.loads(Path("runs/again/summary.json").read_text())["arrived"] > 0.85


def test_a_state_is_one_file():
    """In a process of its own, since a declaration lasts."""
    script = """
from tests.manual import follow
from tests.migration import seas
follow("architecture.md", "Adding a sense or a state", None)
result = seas.swim(seas.sea(temperature=lambda x, y, t: t / 86400), output__senses=["cold_days"])
print(round(result.fish["cold_days"][0], 3), result.trajectories["cold_days"].units)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=DOCS.parent, capture_output=True, text=True)
    assert ran.stdout.split() == ["2.0", "d"], ran.stderr


def test_which_senses_the_fish_need(cli):
    evolved = follow("evolution.md", "Which senses do the fish need?", cli)["evolved"]
    default = json.loads(Path("runs/default/summary.json").read_text())
    assert default["median_days"] <= 1.05 * evolved.baselines["optimal"]["median_days"]
    assert "try without network.senses" in str(evolved)


def test_how_good_the_evolved_fish_are(cli):
    compared = follow("compare.md", "How good are the evolved fish?", cli)["compared"]
    assert compared.summary()["behaviours"]["network"]["over_optimum"] < 1.05
    assert Path("runs/compare/behaviours.csv").exists()


def test_the_agulhas_in_autumn(cli, shared):
    shutil.copy(shared("data/real_seas/long/globcurrent_agulhas_2002.nc"), ".")

    def briefly(*arguments):
        return cli(*arguments, "--set=evolution.generations=10", "--set=evolution.trials=8")

    follow("agulhas.md", "The study", briefly)
    summary = json.loads(Path("runs/agulhas/summary.json").read_text())
    assert summary["training_dates"] == [["2002-01-01T00:00:00Z", "2002-09-08T00:00:00Z"]]
    assert summary["baselines"]["optimal"]["arrived"] >= summary["arrived"] > 0.5
    assert summary["baselines"]["straight"]["arrived"] == 0


def test_the_papers_experiments(cli):
    follow("paper.md", "Running them", cli)
    assert json.loads(Path("runs/paper/summary.json").read_text())["preset"] == "paper"

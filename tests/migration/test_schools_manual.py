"""The examples of schools run as they stand, and do what the manual says."""

import json
import shutil
from pathlib import Path

import pytest

from tests.manual import follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary_of(run):
    return json.loads(Path("runs", run, "summary.json").read_text())


def test_a_first_school(cli):
    follow("schools.md", "A first school", cli)
    assert summary_of("school")["arrived"] == 1
    assert summary_of("alone")["arrived"] == pytest.approx(0.5, abs=0.15)


def test_schools_on_the_agulhas(cli, shared):
    shutil.copy(shared("data/real_seas/long/globcurrent_agulhas_2002.nc"), ".")
    shorter = {
        "evolve": ["--set=evolution.generations=10", "--set=evolution.trials=8"],
        "simulate": ["--set=time.step=1 h"],
    }

    follow("schools-agulhas.md", "The study", lambda verb, *rest: cli(verb, *rest, *shorter[verb]))

    assert summary_of("way")["training_dates"] == [["2002-01-01T00:00:00Z", "2002-06-30T00:00:00Z"]]
    assert summary_of("schools")["arrived"] > summary_of("alone")["arrived"] + 0.1

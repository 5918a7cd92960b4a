"""The worked examples of the studies' pages give what the pages say."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.manual import follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_an_isoscape_from_samples(cli):
    follow("origin.md", "An isoscape from samples", cli)
    assert pd.read_csv("runs/winter/origins.csv")["lat"][0] == pytest.approx(45, abs=2)


def test_a_tank(cli):
    follow("tracks.md", "Arenas and tanks", cli)
    assert summary("runs/pixels")["moving_speed_px_frame"] == 10
    assert summary("runs/metres")["moving_speed_m_s"] == pytest.approx(0.1)

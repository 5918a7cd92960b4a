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


def test_shares_by_decade(cli):
    strata = follow("origin.md", "Shares by year, region or size", cli)["found"].strata
    assert strata["share"][strata["group"] == "B"].tolist() == pytest.approx([0, 0.5], abs=0.06)


def test_an_isoscape_from_samples(cli):
    follow("origin.md", "An isoscape from samples", cli)
    assert pd.read_csv("runs/winter/origins.csv")["lat"][0] == pytest.approx(45, abs=2)


def test_a_tank_and_a_race(cli):
    follow("tracks.md", "Arenas and tanks", cli)
    follow("tracks.md", "Flights from loggers", cli)
    assert summary("runs/pixels")["moving_speed_px_frame"] == 10
    assert summary("runs/metres")["moving_speed_m_s"] == pytest.approx(0.1)
    race = pd.read_csv("runs/race/animals.csv").iloc[0]
    assert (race["flight"], race["animal"], race["fixes"], round(race["moving_speed_m_s"])) == (
        "race1",
        "blue",
        3,
        15,
    )


def test_a_matrix_a_league_and_hauls(cli):
    follow("fitness.md", "Matrices, and playing at home", cli)
    assert list(summary("pecking")["abilities"]) == ["Ada", "Bea", "Cleo"]
    assert round(summary("league")["advantage"]["wins"], 2) == 0.71
    depths = follow("fitness.md", "Net hauls", cli)["cycle"].tables()["observations.csv"]["depth_m"]
    assert depths.iloc[[0, 3]].tolist() == pytest.approx([35, 125])

"""The worked examples of docs/ocean.md and docs/meshes.md."""

import pandas as pd

from tests.manual import DOCS, follow


def test_look_before_you_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = follow("ocean.md", "Look before you run", cli)
    assert 0 < names["temperature"].mean() < 8 and 3 < names["felt"]["temperature"] < 4.5


def test_the_strait_of_the_page_on_meshes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("meshes.md", "A worked example", cli)
    final = pd.read_csv("runs/strait/final.csv")
    assert (final["status"] == "arrived").all() and final["days"].max() < 1
    names = follow("meshes.md", "From Python", cli)
    assert names["ocean"].summary()["notes"][0] in (DOCS / "meshes.md").read_text(encoding="utf-8")

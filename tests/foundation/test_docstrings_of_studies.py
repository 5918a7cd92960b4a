"""The examples in the docstrings of the table readers, and of the studies that read them, really run."""

import doctest
import importlib
from pathlib import Path

import pytest

import migrata

ROOT = Path(migrata.__file__).parent
FOLDERS = "io/tables stats tracks flock origin maturation fitness joins/otoliths"
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
    for folder in FOLDERS.split()
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert doctest.testmod(importlib.import_module(name)).failed == 0

"""docs/formats.md gives the version that each format is written in."""

import re
from pathlib import Path

import migrata
from migrata.core import versions
from migrata.flock.settings.fit import FIT_FORMAT
from migrata.io.runs import resuming
from migrata.maturation.model.fitted import MODEL_FORMAT
from migrata.migration.behaviour.networks import NETWORKS
from migrata.migration.evolution.checkpoint import CHECKPOINT
from migrata.migration.simulation import checkpoint, saved_state
from migrata.ocean import downloading
from tests.manual import DOCS

FORMATS = {
    "`run.json`": versions.RUN,
    "Scenarios": versions.SETTINGS,
    "`trajectories.nc`": versions.TRAJECTORIES,
    "isoscapes": versions.GRID,
    "`networks.nc`": NETWORKS,
    "An evolution's `checkpoint.npz`": CHECKPOINT,
    "`state.npz`": saved_state.STATE,
    "a simulation's `checkpoint.npz`": checkpoint.CHECKPOINT,
    "`finished/*.json`": resuming._FIRST,
    "Downloaded": downloading._FORMAT,
    "`fit.json`": FIT_FORMAT,
    "`model.json`": MODEL_FORMAT,
}


def test_the_manual_has_each_formats_version():
    page = (DOCS / "formats.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (.*?) \| (\d+) \| `(\w+)`", page)
    for words, stored in FORMATS.items():
        assert [(int(version), key) for file, version, key in rows if words in file] == [
            (stored.version, stored.key)
        ], words


def test_no_format_is_left_out():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(migrata.__file__).parent.rglob("*.py"))
    assert len(re.findall(r"\bFormat\(", source)) == len(FORMATS)

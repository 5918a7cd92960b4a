"""Evolution from start to report, in the currents of a real model on a C-grid."""

import json

from migrata import migration
from tests.migration import seas


def test_fish_evolve_in_the_norwegian_sea(shared, tmp_path):
    files = shared("data/real_seas/long") / "nemo_orca025_norwegian_sea_*.nc"
    scenario = {
        "ocean": {"files": str(files), "depth": "0-50 m"},
        "time": {"start": "2000-01-04T00:00:00Z", "end": "2000-01-27T00:00:00Z"},
        "release": {"polygon": seas.box(5, 8, 66, 67.5), "count": 500},
        "ground": {"polygon": seas.box(3.5, 6, 62.3, 63.2)},
        "fish": {"speed": "0.3 m/s"},
        "behaviour": {"kind": "network"},
        "evolution": {"generations": 10},
    }
    result = migration.evolve(migration.Scenario.from_dict(scenario), threads=1)
    result.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert result.world.ocean.c_grid
    assert summary["arrived"] > 0.95
    assert summary["median_days"] < summary["baselines"]["straight"]["median_days"]
    assert summary["baselines"]["passive"]["arrived"] == 0
    assert (tmp_path / "report.html").stat().st_size

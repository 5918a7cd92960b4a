"""The step that is chosen when none is given, and the note on one that is too long."""

import numpy as np
import pytest

from migrata import migration
from migrata.core import geometry
from tests.migration import seas
from tests.migration.seas import DEGREE

TURN = 2 * np.pi / 7200


def eddy():
    """Cells of 111 m, turning once in two hours."""
    flow = {"east": lambda x, y, t: -TURN * y * DEGREE, "north": lambda x, y, t: TURN * x * DEGREE}
    return seas.sea(lon=(-0.01, 0.01), lat=(-0.01, 0.01), spacing=0.001, days=1, **flow)


def test_the_default_step_suits_a_fine_grid():
    result = seas.swim(eddy(), [[0.005, 0]], days=0.25, step=None, output__every="50 min")
    assert geometry.great_circle(0.005, 0, *result.final[["lon", "lat"]].values[0]) < 0.2
    assert (result.scenario.time.step, result.notes) == (600, [])
    again = migration.simulate(migration.Scenario.from_dict(result.settings), ocean=eddy())
    assert again.final.equals(result.final)


def test_the_default_step_is_an_hour_on_a_coarse_grid():
    assert seas.swim(seas.sea(east=0.5), step=None).summary()["step_seconds"] == 3600


def test_a_step_that_is_too_long_is_reported_with_a_cure():
    (note,) = seas.swim(eddy(), [[0.005, 0]], days=0.25, step="1 h").notes
    assert "too long" in note and "Remove it" in note


def test_a_real_fjord_ends_where_a_short_step_does(shared):
    scenario = migration.Scenario.from_dict(
        {
            "ocean": {"files": shared("data/ocean/layouts/roms_norfjords.nc"), "depth": "0-3 m"},
            "time": {"start": "2015-09-07T01:00:00Z", "end": "2015-09-07T03:00:00Z"},
            "release": {"polygon": [[5.6771, 59.0249], [5.6879, 59.0365], [5.6754, 59.0396]], "count": 300},
        }
    )
    ends = [
        migration.simulate(s).final[["lon", "lat"]].values.T
        for s in (scenario, scenario.changed({"time.step": "10 s"}))
    ]
    apart = geometry.great_circle(*ends[0], *ends[1])
    # The cells are 160 m wide, and the current changes in a step at each face.
    assert np.median(apart) < 0.01 * 160 and np.quantile(apart, 0.95) < 0.15 * 160


def test_a_real_fjord_strands_as_many_as_with_a_short_step(shared):
    """They start from one point, a few moves upstream of an island."""
    scenario = migration.Scenario.from_dict(
        {
            "ocean": {"files": shared("data/ocean/layouts/roms_norfjords.nc")},
            "time": {"start": "2015-09-07T01:00:00Z", "end": "2015-09-07T03:00:00Z"},
            "release": {"points": [[5.6769, 59.0315]], "count": 60_000},
            "transport": {"diffusivity": "1 m2/s", "coast": "strand"},
            "output": {"every": "never"},
        }
    )
    default, short = (
        (migration.simulate(s).final["status"] == "stranded").mean()
        for s in (scenario, scenario.changed({"time.step": "10 s"}))
    )
    assert default == pytest.approx(short, rel=0.05)

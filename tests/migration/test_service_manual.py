"""The examples of daily runs and nests run as they stand, and do what the manual says."""

import shutil

import pandas as pd
import pytest
import xarray as xr

from migrata import migration
from tests.manual import follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_three_days_equal_one_run(cli):
    names = follow("service.md", "Day by day", cli)
    unbroken = migration.simulate(names["scenario"])
    pd.testing.assert_frame_equal(names["day3"].final, unbroken.final, check_exact=True)
    assert len(unbroken.final) == 2 * 3 * 240


def test_animals_pass_between_lofoten_and_the_arctic(cli, shared):
    for name in ("barents/Arctic20_1to5Feb_2016.nc", "layouts/roms_nordic4km_lofoten.nc"):
        shutil.copy(shared(f"data/ocean/{name}"), ".")
    follow("service.md", "Nests", cli)
    changes = xr.load_dataset("runs/lofoten/trajectories.nc")["model"].diff("obs")
    assert (changes > 0).any() and (changes < 0).any()

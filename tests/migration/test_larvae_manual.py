"""The examples of eggs and hatchlings run as they stand, and do what the manual says."""

import pandas as pd
import pytest
import xarray as xr

from migrata import migration
from tests.manual import follow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_eggs_float_up_and_hatch(cli):
    follow("larvae.md", "Buoyant eggs", cli)
    tracks = xr.load_dataset("runs/eggs/trajectories.nc")
    assert tracks["depth"][:, 0].min() >= 30 > 15 > tracks["depth"][:, 3].median()
    assert (
        tracks["stage"][:, 9].max() == 0 and tracks["stage"][:, 14].min() == 1
    )  # 85 to 95 degree-days at 7 to 10 C


def test_hatchlings_are_blown_west(cli):
    follow("larvae.md", "Hatchlings in wind and waves", cli)
    calm = migration.Scenario.from_file(
        "hatchlings.toml", {"transport.windage": 0, "transport.stokes": False}
    )
    assert (
        pd.read_csv("runs/hatchlings/final.csv")["lon"].mean()
        < migration.simulate(calm).final["lon"].mean() - 0.2
    )

"""How much dates differ: intervals, and the corridor. All seas are synthetic."""

import numpy as np
import pytest
import xarray as xr

from migrata import migration
from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine
from migrata.migration.evolution.across_dates import HELD_OUT, TRAINING, swim_samples
from migrata.migration.evolution.corridor import Corridor
from migrata.migration.seasons import Stretch
from migrata.migration.world import World
from migrata.stats.intervals import wilson
from migrata.stats.shares import clustered_interval
from tests.migration import seas, test_years
from tests.migration.seas import DAY, DEGREE


@pytest.mark.parametrize(
    ("mean", "likeness", "dates"), [(0.5, 0.1, 1), (0.9, 0.2, 1), (0.97, 0.03, 4), (0.8, 1e-6, 1)]
)
def test_an_interval_holds_the_mean_of_all_dates(mean, likeness, dates):
    rng = np.random.default_rng(0)
    size = 1 / likeness - 1
    held = []
    for _ in range(500):
        chances = rng.beta(mean * size, (1 - mean) * size, 12 + dates)
        shares = rng.binomial(256, chances) / 256
        low, high = clustered_interval(
            shares[:dates].mean(), 256 * dates, dates, shares, [256] * len(shares), 11
        )
        held.append(low <= mean <= high)

    assert 0.93 <= np.mean(held) < 0.999


def test_dates_that_all_agree_leave_the_interval_of_the_fish():
    assert clustered_interval(1.0, 400, 1, [1.0] * 5, [256] * 5, 4) == pytest.approx(
        np.array(wilson(400, 400))
    )


def test_the_headlines_interval_reaches_the_other_years():
    scenario = test_years.crossing(evolution__train_on=[2020, 2021, 2022], evolution__score_on=2023)

    evolved = migration.evolve(scenario, ocean=test_years.winters())

    mean = evolved.seasons.query("swimmer == 'evolved'")["arrived"].mean()
    assert evolved.summary()["arrived_interval"][0] < mean < evolved.fates.interval()[0]


@pytest.mark.parametrize("west", [0, 178.5])
def test_the_corridor_of_fish_that_are_set_aside_by_a_known_current(west, tmp_path):
    def sample(north):
        ocean = seas.sea(lon=(west, west + 4), north=north)
        scenario = seas.scenario([(west + 0.5, 0)], 5, transport__diffusivity="10 m2/s", **seas.heading(90))
        stretch = Stretch.of_season(f"{north}", Engine(World.of(scenario, ocean)))
        return swim_samples(stretch, behaviours.heading([90]), 1, routes=True)

    corridor = Corridor.of({TRAINING: sample(0.1) + sample(0.0), HELD_OUT: sample(-0.1)}, synthetic=True)

    # Both gaps grow from nothing: one as the time does, and one as its root.
    assert corridor.between_dates_km == pytest.approx(0.1 * 5 * DAY * np.sqrt(2 / 3 / 3) / 1000, rel=0.03)
    # Routes are matched by the share of their length, which takes out some of the spread along them.
    across = np.sqrt(2 * 10 * 5 * DAY / 2) / 1000
    assert across < corridor.within_date_km < np.sqrt(2) * across
    assert corridor.held_out_inside < 0.2
    corridor.maps.to_netcdf(tmp_path / "corridor.nc")
    maps = xr.load_dataset(tmp_path / "corridor.nc")
    assert maps["route_lat"][:, 0, -1].to_numpy() == pytest.approx(
        np.array([0.1, 0, -0.1]) * 5 * DAY / DEGREE, abs=0.01
    )
    assert maps["passing"].sel(season="0.0").sel(lon=west + 1.5, method="nearest").sum() > 0.99

"""The best route in the mean currents of some dates. Unlike the optimum, it cannot see the future."""

from collections.abc import Sequence

import numpy as np

from migrata.core.progress import silent
from migrata.migration.optimal.backward import solve_on
from migrata.migration.optimal.bellman import WATER
from migrata.migration.optimal.lattice import Waters
from migrata.migration.optimal.policy import Policy
from migrata.migration.optimal.solve import NoOptimum, resolutions
from migrata.migration.world import World

MEAN_CURRENT = "mean_current"
"""What this swimmer is called."""
EDDY_SECONDS = 8640.0
"""Eddies count as a diffusivity of this time by the variance of a current's component. It keeps the route
clear of what they could sweep a fish into. With a third of it, or thrice, fish do worse on other dates."""
_RECORDS = 96  # that are averaged
_MOST_PECLET = 4
"""Of the diffusivity over the speed times the nodes' spacing. Beyond it, solving is slow and all is blur."""


def mean_current_route(world: World, dates: Sequence[World], threads: int) -> Policy | None:
    """For the fish of `world`, at any time, in the mean currents of the worlds in `dates`.

    There is none for fish that have no ground, no speed or a depth of their own, or that go back in time.
    """
    scenario = world.scenario
    swims = scenario.fish.speed and scenario.fish.speed.high
    if (
        not (world.grounds and swims)
        or scenario.time.backward
        or world.has_depth
        or scenario.fish.depth_curve
    ):
        return None
    mean, variance = _mean_and_variance(dates)
    waters = _SteadyWaters(world, mean)
    try:
        resolution = next(resolutions(waters))
    except NoOptimum:
        return None
    most = _MOST_PECLET * resolution.speeds[-1] * np.min(waters.cell_size * resolution.spacing)
    diffusivity = scenario.transport.even_diffusivity + min(EDDY_SECONDS * variance, most)
    waters.world = world.changed({"transport.diffusivity": f"{diffusivity} m2/s"})
    first_fish = world.releases.draw(0, np.zeros(1, int)).fish
    first_fish["release"] = 0
    policy, _ = solve_on(waters, resolution, first_fish, threads, silent)
    return policy.held()


def _mean_and_variance(worlds: Sequence[World]) -> tuple[np.ndarray, float]:
    """The mean drift in cells a second, and the sea's mean variance of a component in (m/s)^2."""
    total = squares = np.zeros(1)
    count = 0
    for world in worlds:
        waters = Waters(world)
        seconds = world.clock.records(world.ocean)[0].clip(0, world.clock.duration)
        # At random, since even steps could fall in with a tide.
        for moment in np.random.default_rng(0).permutation(seconds)[: -(-_RECORDS // len(worlds))]:
            drift = waters.drift(np.array([moment]), 1.0)
            total = total + drift
            squares = squares + np.square(drift, dtype=float)
            count += 1
    mean = total / count
    variances = (squares / count - mean**2)[waters.cells == WATER] * waters.cell_size**2
    return mean.astype(np.float32), float(np.nanmean(variances).clip(0))


class _SteadyWaters(Waters):
    def __init__(self, world: World, drift: np.ndarray) -> None:
        super().__init__(world)
        self._drift = drift

    def drift(self, moments: np.ndarray, seconds: float) -> np.ndarray:
        return self._drift * np.float32(seconds)

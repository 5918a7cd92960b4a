"""The optimum: solved on finer and finer lattices, until fish that follow it fare as it promised."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.core.memory import fits_in_memory
from migrata.core.progress import Progress, silent
from migrata.core.units import DAY
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import ARRIVED, Engine, Steering, following
from migrata.migration.optimal.backward import Resolution, solve_on
from migrata.migration.optimal.lattice import Waters
from migrata.migration.optimal.policy import Policy
from migrata.migration.simulation.swimming import check_can_swim
from migrata.migration.world import World

BAND_RATIO, MOST_BANDS = 1.3, 8
"""Fish whose speeds differ by less than this ratio share a solution."""
TOLERANCE = 0.03
"""The most by which the probes' time, or their share arrived, may differ from the solver's promise."""
SETTLED = 0.01
"""A finer lattice is not tried once the last one has gained less than this."""
FIRST_HEADINGS, EASY_HEADINGS, MOST_HEADINGS = 4e6, 1e8, 5e8
"""Nodes x legs x bands: of the first lattice; at sea, in one tried for a gain; and the most in any."""
_NODES_A_CELL = (*2.0 ** np.arange(-8, 2), 3, 5, 8, 12)
_PROBES = 2048


class NoOptimum(InputError):
    """The scenario can be swum, but has no optimum that can be solved for."""


class Passage(NamedTuple):
    """The probes' mean days, in which one that fails takes until the end, and their share arrived."""

    days: float
    arrived: float

    def gain_over(self, other: "Passage") -> float:
        return max(1 - self.days / max(other.days, 1e-9), self.arrived - other.arrived)


@dataclass(frozen=True)
class Optimum:
    """The best steering that the solver found, with what it `promised` of probe fish and how they `swam`."""

    policy: Policy
    resolution: Resolution
    leg_hours: float
    promised: Passage
    swam: Passage

    @property
    def behaviour(self) -> Behaviour:
        return Behaviour("optimal", self.policy.steering)

    @property
    def error(self) -> float:
        """Mean days swum over mean days promised, less one. It shrinks with the lattice."""
        return (self.swam.days + 1e-6) / (self.promised.days + 1e-6) - 1

    @property
    def doubt(self) -> str | None:
        """Why this cannot be called the optimum, if it fails its own check."""
        promised, swam = self.promised, self.swam
        # Fish that do better than promised can have been denied no more than the share that still fails.
        astray = max(promised.arrived - swam.arrived, min(swam.arrived - promised.arrived, 1 - swam.arrived))
        if abs(self.error) <= TOLERANCE and astray <= TOLERANCE:
            return None
        return (
            f"on its finest lattice the solver expected {promised.arrived:.0%} to arrive, after "
            f"{promised.days:.3g} days at sea on average, but {swam.arrived:.0%} did, after {swam.days:.3g}"
        )

    def figures(self) -> dict[str, Any]:
        return {
            "error": self.error,
            "arrived_promised": self.promised.arrived,
            "arrived_swum": self.swam.arrived,
            "speeds_m_s": self.resolution.speeds.tolist(),
            "nodes_per_cell": 1 / max(self.resolution.spacing),
            "step_hours": self.leg_hours,
        }


def check_solvable(world: World) -> None:
    """Refuse a scenario in which the best heading depends on more than place, time and speed."""
    scenario, fish = world.scenario, world.scenario.fish
    check_can_swim(world)
    window = scenario.ground and scenario.ground.window
    obstacles = {
        f"a ground to reach. {world.ground_cure}": not world.grounds,
        "a run forward in time. Remove time.backward": scenario.time.backward,
        "fish at one depth. Remove fish.depth_curve": fish.depth_curve,
        "fish that keep to one layer, and these have a release.depth": world.has_depth,
        "fish that stay alike all their lives, and these have fish.stages": fish.stages,
        "a mortality that is the same everywhere. Give fish.mortality one value": isinstance(
            fish.mortality, tuple
        ),
        "one diffusivity everywhere. Give transport.diffusivity a value": isinstance(
            scenario.transport.diffusivity, str
        ),
        "the model's own coast. Remove ocean.shoreline": world.ocean.settings.shoreline,
        "no Stokes drift. Set transport.stokes = false": "stokes_east" in world.ocean.fields,
        "fish that can swim. Raise fish.speed": not (fish.speed and fish.speed.high),
        "a speed that stays the same. Remove fish.growth, or give fish.speed in m/s": (
            fish.growth and fish.speed and fish.speed.unit == "BL/s"
        ),
        "a ground that is open to fish of any age. Start ground.window at 0": window and window.low,
        "releases that are nearer their ground than a tripolar grid's fold is, since it does not lead across "
        "that. Use files on another grid": world.grounds and _is_near_a_fold(world),
    }
    for need, unmet in obstacles.items():
        if unmet:
            raise NoOptimum(f"The optimal route needs {need}.")


def _is_near_a_fold(world: World) -> bool:
    domain = world.ocean.domain
    if not domain.fold:
        return False
    row = domain.fold.y_sum // 2
    to_releases = domain.lookup(world.distance, world.releases.origins.lon, world.releases.origins.lat)
    return bool((world.distance[row, world.ocean.sea[row]] < np.nanmax(to_releases)).any())


def solve(engine: Engine, *, nodes_per_cell: float | None = None, progress: Progress = silent) -> Optimum:
    """The steering by which most fish arrive, and then soonest, dispersion included.

    The lattice is refined as far as it needs to be, unless `nodes_per_cell` fixes it.
    """
    world = engine.world
    check_solvable(world)
    engine = Engine(world, threads=engine.threads, like=[engine])  # whose meter is no part of the run's
    waters = Waters(world)
    numbers = (2 * np.arange(_PROBES) + 1) * world.releases.count // (2 * _PROBES)
    fish = world.releases.draw(0, numbers, ranks=np.arange(_PROBES)).fish
    # No heading saves a fish from dying, except by bringing it home sooner.
    fish["lifetime"] = fish["fatal_hazard"] = np.inf
    optimum, settled = None, False
    for resolution in resolutions(waters, nodes_per_cell):
        work = resolution.headings(waters) * waters.ocean.sea.mean()
        if optimum and not optimum.doubt and (settled or work > EASY_HEADINGS):
            break
        probes = fish.copy()
        coarser = optimum
        policy, (seconds, failing) = solve_on(waters, resolution, probes, engine.threads, progress)
        promised = Passage(float(seconds.mean()) / DAY, 1 - float(failing.mean()))
        swam = _passage(engine, probes, policy.steering)
        optimum = Optimum(policy, resolution, resolution.leg_steps * world.clock.step / 3600, promised, swam)
        # A lattice too coarse to hold a strait may pass its check, but the straight swimmer finds the way.
        settled = (
            coarser is not None
            and swam.gain_over(coarser.swam) < SETTLED
            and _passage(engine, probes, following("ground_bearing")).gain_over(swam) < SETTLED / 2
        )
    assert optimum
    return optimum


def _passage(engine: Engine, probes: np.ndarray, steering: Steering) -> Passage:
    outcomes = engine.swim(probes, steering, tallies=())
    arrived = outcomes["fate"] == ARRIVED
    seconds = np.where(arrived, outcomes["age"], engine.world.clock.duration - probes["release"])
    return Passage(float(seconds.mean()) / DAY, float(arrived.mean()))


def resolutions(waters: Waters, nodes_per_cell: float | None = None) -> Iterator[Resolution]:
    """Finer and finer, from one node a cell or whatever fewer are quickly solved, to the most that fit."""
    bands = _bands(waters.world)
    counts = [nodes_per_cell] if nodes_per_cell else _NODES_A_CELL
    ladder = {Resolution.of(waters, waters.cell_size.max() / count, bands): count for count in counts}
    sizes = {resolution: resolution.headings(waters) for resolution in ladder}
    easy = [k for k, each in enumerate(ladder) if sizes[each] <= FIRST_HEADINGS and ladder[each] <= 1]
    first, *finer = list(ladder)[max(easy, default=0) :]
    if not _fits(sizes[first]):
        raise NoOptimum(
            f"The optimal route needs {sizes[first]:,.0f} headings, which is too many. Use a smaller box, a "
            "shorter run or a narrower range of speeds."
        )
    yield first
    yield from (each for each in finer if _fits(sizes[each]))


def _fits(headings: float) -> bool:
    return headings <= MOST_HEADINGS and fits_in_memory(2 * headings)


def _bands(world: World) -> np.ndarray:
    """The edges of the bands of speed, in m/s."""
    speed, length = world.scenario.fish.speed, world.scenario.fish.length
    assert speed is not None
    low, high = speed.low, speed.high
    if length and speed.unit == "BL/s":
        low, high = low * length.low, high * length.high
    low = max(low, high / BAND_RATIO**MOST_BANDS)
    return np.geomspace(low, high, max(math.ceil(math.log(high / low, BAND_RATIO)), 1) + 1)

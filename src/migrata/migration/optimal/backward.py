"""Solve for the best heading at every place and time, backward from the end of the run, on one lattice."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from migrata.core.progress import Progress
from migrata.core.threads import share_out
from migrata.migration.optimal import bellman
from migrata.migration.optimal.lattice import Lattice, Waters, lattice_of
from migrata.migration.optimal.policy import Policy

_BLOCKS_A_THREAD = 256  # fewer are done sooner than a thread is woken


@dataclass(frozen=True)
class Resolution:
    """Cells between nodes along x and y, the engine's steps to a leg, and the edges of the bands of speed."""

    spacing: tuple[float, float]
    leg_steps: float
    bands: tuple[float, ...]

    @classmethod
    def of(cls, waters: Waters, metres: float, bands: np.ndarray) -> Self:
        """Nodes about `metres` apart, and a leg that takes a fish about a node, and skips no record."""
        clock = waters.world.clock
        spacing = waters.spacing(metres)
        crossing = (waters.cell_size * spacing).mean() / (bands[-1] + waters.currents[0])
        seconds = min(crossing, waters.record_seconds, clock.duration / 16)
        # Fish that take sub-steps choose a heading in each cell, however long the step is.
        in_a_cell = (
            max(crossing / np.mean(spacing), seconds) if waters.world.scenario.time.substeps else np.inf
        )
        shortest = 1 / max(math.ceil(clock.step / in_a_cell), 1)
        return cls(spacing, max(int(seconds / clock.step), shortest), tuple(bands))

    @property
    def speeds(self) -> np.ndarray:
        """The middle of each band, in m/s."""
        return np.sqrt(np.multiply(self.bands[:-1], self.bands[1:]))

    def headings(self, waters: Waters) -> float:
        """How many the table would hold, a byte each."""
        legs = math.ceil(waters.world.clock.steps / self.leg_steps)
        return waters.ocean.sea.size / math.prod(self.spacing) * legs * len(self.speeds)


def solve_on(
    waters: Waters, resolution: Resolution, probes: np.ndarray, threads: int, progress: Progress
) -> tuple[Policy, np.ndarray]:
    """The policy, and for each probe fish [2]: the seconds that it can expect, and its chance of failing.

    Probes are moved to the nearest speed and time that are solved for. One that fails takes until the end.
    """
    clock = waters.world.clock
    speeds = resolution.speeds
    leg_steps = resolution.leg_steps
    lattice = lattice_of(waters, resolution.spacing, speeds[-1], leg_steps * clock.step)
    times = clock.elapsed(
        np.arange(math.ceil(clock.duration / (leg_steps * clock.step) - 1e-9) + 1) * leg_steps
    )
    samples = math.ceil(leg_steps)
    policy = Policy.blank(waters, lattice, np.array(resolution.bands), len(times) - 1, leg_steps)
    table = policy.table.reshape(len(speeds), len(times) - 1, -1)
    band_of = np.searchsorted(resolution.bands[1:-1], probes["speed"])
    leg_of = np.searchsorted(times, probes["release"], side="right") - 1
    probes["speed"], probes["release"] = speeds[band_of], times[leg_of]
    places = waters.in_cells(probes)
    promised = np.zeros((2, len(probes)))
    releases = set(leg_of.tolist())

    stepper = _Stepper(waters, lattice, threads)
    values = [lattice.last.copy() for _ in speeds]
    euler = waters.world.scenario.transport.scheme == "euler"
    for leg in reversed(range(leg_of.min(), len(times) - 1)):
        began = times[leg]
        seconds = times[leg + 1] - times[leg]
        moments = began + (np.arange(samples) + 0.5 * (not euler)) * seconds / samples
        flow = waters.drift(moments, seconds)
        ahead = 0.5 - 0.5 * euler / samples
        for band, speed in enumerate(speeds.tolist()):
            sight = 2 * max(stepper.apart / (speed * seconds), 1.0)
            shares = began / clock.duration, seconds / clock.duration
            step = bellman.Leg(flow, speed * seconds, ahead, *shares, sight)
            values[band] = stepper.earlier(step, seconds, values[band], table[band, leg])
            if leg in releases:
                due = (leg_of == leg) & (band_of == band)
                promised[:, due] = _at(lattice, values[band], places[:, due])
        progress("Finding the optimal route", len(times) - 1 - leg, len(times) - 1 - leg_of.min())
    return policy, np.array([promised[0] * clock.duration - probes["release"], promised[1].clip(0, 1)])


class _Stepper:
    """Takes values one leg back, through working arrays of its own."""

    def __init__(self, waters: Waters, lattice: Lattice, threads: int) -> None:
        self._lattice = lattice
        frame = lattice.frame
        blocks = len(lattice.nodes.known)
        self._spare = lattice.last.copy()
        self._costs = np.zeros(lattice.last.size + 4, np.float32)
        self._threads = min(threads, blocks // _BLOCKS_A_THREAD + 1)
        self._diffusivity = waters.world.scenario.transport.even_diffusivity
        self._chance = float(np.quantile(np.r_[0, lattice.chances.max(axis=0)[lattice.wet]], 0.9))
        self.apart = max(frame.width / frame.per_x, frame.height / frame.per_y)

    def earlier(
        self, leg: bellman.Leg, seconds: float, later: np.ndarray, headings: np.ndarray
    ) -> np.ndarray:
        """The values at the start of a leg. `later` is used up."""
        lattice, columns, now = self._lattice, self._lattice.frame.columns, self._spare
        variance = 2 * self._diffusivity * seconds
        kicks = math.ceil(4 * variance * self._chance)
        for _ in range(kicks):
            bellman.disperse(later, lattice.chances, columns, variance / kicks, now)
            later, now = now, later
        bellman.price(later, columns, self._costs)
        work = partial(_back_up, (lattice.frame, lattice.nodes, leg, later, self._costs, now, headings))
        share_out(work, len(lattice.nodes.known), self._threads, most=2**20)
        now[0, lattice.ground] = leg.begins
        if lattice.repeats.size:
            beyond, repeated = lattice.repeats
            now[:, beyond], headings[beyond] = now[:, repeated], headings[repeated]
        self._spare = later
        return now


def _back_up(arguments: tuple[Any, ...], thread: int, first: int, end: int) -> None:
    bellman.back_up(*arguments, first, end)


def _at(lattice: Lattice, values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Values [2, fish], from the wet nodes round each. NaN where there is none."""
    frame = lattice.frame
    places = np.array([(cells[1] - lattice.y[0]) * frame.per_y, (cells[0] - lattice.x[0]) * frame.per_x])
    weight, *totals = (
        scipy.ndimage.map_coordinates(
            np.where(lattice.wet, plane, 0).reshape(frame.rows, -1), places, order=1
        )
        for plane in (np.float32(1), *values)
    )
    return totals / np.where(weight > 0, weight, np.nan)

"""What a fit is free to change."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from migrata.core import units
from migrata.core.errors import InputError, about, option
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import BEARING
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import NO_GENES, Steering
from migrata.migration.simulation.swimming import check_can_swim
from migrata.migration.world import World
from migrata.stats.intervals import percentile_interval

MAX_UNKNOWNS = 10
SPEED = "fish.speed"
DIFFUSIVITY = "transport.diffusivity"
_EDGE = 0.01  # of a range: a search comes about this near to an end that it is pressed against
_UNDETERMINED = 0.6  # of a range: an interval this wide says more about the range than about the tracks
_BY_RATIO = (DIFFUSIVITY, "compass.interval", "school.lag")  # whose ranges span orders of magnitude


class Unknown(NamedTuple):
    """A scenario key and the range to search. 0 to 1 spans the range, for some in logarithms."""

    key: str
    low: float
    high: float
    unit: str = ""

    def value(self, share: Any) -> Any:
        if self.key in _BY_RATIO:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share

    def judged(
        self, best: float, replicates: np.ndarray, as_good: np.ndarray
    ) -> tuple[float, float, float, str]:
        """The estimate, its 95% interval widened to all values that fit as well, and how far to trust it."""
        if self.key == BEARING:
            replicates, as_good = (best + (each - best + 0.5) % 1 - 0.5 for each in (replicates, as_good))
        within = np.append(percentile_interval(replicates), as_good)
        low, high = within.min(), within.max()
        at_edge = self.key != BEARING and (low < _EDGE or high > 1 - _EDGE)
        status = (
            "undetermined"
            if high - low > _UNDETERMINED
            else "at the end of its range"
            if at_edge
            else "determined"
        )
        return self.value(best), self.value(low), self.value(high), status


@dataclass(frozen=True)
class Model:
    """A behaviour with its unknowns. `genes` names its genes by key, with the values of the fixed ones."""

    steering: Steering
    genes: dict[str, float]
    unknowns: list[Unknown]
    remembers: bool  # a fish's choice depends on more than where and when it is

    @classmethod
    def of(cls, world: World, rule: Rule | None, speed: str | None, diffusivity: str | None) -> Self:
        settings = world.scenario.behaviour
        if settings.kind == "network" and not rule:
            raise InputError("Tracks cannot determine a network's weights. Fit a heading, or a custom rule.")
        steering, genes = behaviours.parametric(world, rule)
        unknowns = [Unknown(*gene) for gene in genes if gene.is_open]
        if speed and not steering.function:
            raise InputError(
                f"Passive fish do not swim, so {option('speed')} has no effect. Change behaviour.kind."
            )
        if steering.function and not speed:
            check_can_swim(world)
        unknowns += [_ranged(SPEED, speed, "m/s", "0-0.5")] if speed else []
        unknowns += [_ranged(DIFFUSIVITY, diffusivity, "m2/s", "1-5000")] if diffusivity else []
        if not 0 < len(unknowns) <= MAX_UNKNOWNS:
            raise InputError(
                f"There are {len(unknowns)} things to fit, and there must be 1 to {MAX_UNKNOWNS}. Give "
                "parameters of the behaviour as [low, high], leave out a heading's bearing, or add "
                f"{option('speed')} or {option('diffusivity')}."
            )
        remembers = bool(
            settings.memory or steering.senses & {"days", "temperature_yesterday", "degree_days"}
        )
        return cls(steering, {gene.key: gene.low for gene in genes}, unknowns, remembers)

    def arguments(self, point: np.ndarray) -> tuple[Steering, np.ndarray, float | None, float | None]:
        """Those of `Forecaster.ends`, for a point of the unit cube."""
        values = {
            unknown.key: unknown.value(share) for unknown, share in zip(self.unknowns, point, strict=True)
        }
        genes = np.array([[values.get(key, fixed) for key, fixed in self.genes.items()]], np.float32)
        return self.steering, genes if self.genes else NO_GENES, values.get(SPEED), values.get(DIFFUSIVITY)


def _ranged(key: str, text: str, unit: str, example: str) -> Unknown:
    asked = option(key.partition(".")[2])
    with about(asked):
        low, high = units.span(text, unit)
    if low == high or low < 0 or (key == DIFFUSIVITY and low == 0):
        raise InputError(f'{asked} needs a range to search, such as "{example} {unit}".')
    return Unknown(key, low, high, unit)

"""A habitat as numbers: food, risk and hostile water at any depth, and the parts of fitness along a path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from migrata.core import sun
from migrata.core.errors import InputError
from migrata.fitness.depths import read_depths
from migrata.fitness.vertical.habitat import Habitat, Light, Water
from migrata.io.tables import Role, Table, roles, without_flagged

SWIMMING = 2
FOOD = Role("food", "the food", "food")
PREDATORS = Role("predators", "the predators", "predators predator risk")
TEMPERATURE = Role("temperature", "the temperature", "temperature temp", unit="degC")

Profile = Callable[[np.ndarray, int], np.ndarray]
"""A quantity at depths in metres (order 0), or its first or second derivative by depth."""


@dataclass(frozen=True)
class WaterColumn:
    """The water between `top` and `bottom` (m), over a day of equal `steps` that starts at midnight."""

    top: float
    bottom: float
    food: Profile
    predators: Profile
    hostility: Profile
    lighting: Light
    light: np.ndarray
    notes: list[str]

    @classmethod
    def of(cls, habitat: Habitat) -> Self:
        water = habitat.water
        shapes = {"linear-quadratic": _linear_quadratic, "hyperbolic": _hyperbolic, "measured": _measured}
        top, bottom, food, predators, hostility, notes = shapes[water.kind](water)
        food = _scaled(food, water.food or 0.0)
        predators = _scaled(predators, water.predators or 0.0, habitat.light.fades_over)
        return cls(
            top,
            bottom,
            food,
            predators,
            hostility,
            habitat.light,
            _light(habitat.light, habitat.path.steps),
            notes,
        )

    def with_steps(self, steps: int) -> Self:
        return replace(self, light=_light(self.lighting, steps))

    @property
    def steps(self) -> int:
        return len(self.light)

    @property
    def hours(self) -> np.ndarray:
        return 24 * np.arange(self.steps) / self.steps

    def speed(self, depth: np.ndarray) -> np.ndarray:
        """Metres a day, downward, over each step."""
        return self.steps * (np.concatenate([depth[1:], depth[:1]]) - depth)

    def local(self, depth: np.ndarray, order: int = 0) -> np.ndarray:
        """The four parts at each step, or a derivative by depth, with zero for swimming."""
        risk = self.light * self.predators(depth, order)
        parts = np.zeros((4, *risk.shape))
        parts[0] = self.food(depth, order)
        parts[1] = -risk
        parts[3] = -self.hostility(depth, order)
        return parts

    def parts(self, depth: np.ndarray, speed: np.ndarray | None = None) -> np.ndarray:
        """Food, predation, swimming and hostile water at each step. Their daily means are M1 to M4."""
        parts = self.local(depth)
        parts[SWIMMING] = -((self.speed(depth) if speed is None else speed) ** 2)
        return parts

    def slopes(self, depth: np.ndarray) -> np.ndarray:
        """How the sum of each part over the steps changes with the depth at each step."""
        slopes = self.local(depth, 1)
        speed = self.speed(depth)
        slopes[SWIMMING] = 2 * self.steps * (speed - np.concatenate([speed[-1:], speed[:-1]]))
        return slopes

    def at_limits(self, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The steps at the top, and those at the bottom."""
        touch = 1e-7 * (self.bottom - self.top)
        return depth <= self.top + touch, depth >= self.bottom - touch


_Shapes = tuple[float, float, Profile, Profile, Profile, list[str]]


def _light(light: Light, steps: int) -> np.ndarray:
    hours = 24 * np.arange(steps) / steps
    if light.latitude is None or light.date is None:
        return 1 - np.cos(np.pi * hours / 12)
    return 2 * np.maximum(sun.sine_of_elevation(hours, light.latitude, light.date), 0)


def _scaled(profile: Profile, factor: float, fades_over: float | None = None) -> Profile:
    if fades_over is None:
        return lambda depth, order: factor * profile(depth, order)
    k = -1 / fades_over
    product_rule = ((1,), (k, 1), (k * k, 2 * k, 1))
    return lambda depth, order: (
        factor * np.exp(k * depth) * sum(c * profile(depth, n) for n, c in enumerate(product_rule[order]))
    )


def _linear_quadratic(water: Water) -> _Shapes:
    bottom, comfort = water.bottom or 0.0, water.comfort_depth or 0.0

    def height(depth: np.ndarray, order: int) -> np.ndarray:
        return np.full(depth.shape, -1.0 if order == 1 else 0.0) if order else bottom - depth

    def hostility(depth: np.ndarray, order: int) -> np.ndarray:
        return (2 if order else 1) * (depth - comfort) ** (2 - order)

    return 0.0, bottom, height, height, hostility, []


def _hyperbolic(water: Water) -> _Shapes:
    bottom, comfort, middle = water.bottom or 0.0, water.comfort_depth or 0.0, water.layer_depth or 0.0
    width, tolerance = water.layer_scale or 1.0, water.comfort_scale or 1.0
    if max(comfort, bottom - comfort) > 100 * tolerance:
        raise InputError(
            "water.comfort_scale is under a hundredth of the way from comfort_depth to the surface or "
            "bottom, so the cost of hostile water is astronomical. Raise it to suit the depth of the water."
        )

    def layer(depth: np.ndarray, order: int) -> np.ndarray:
        tanh = np.tanh((middle - depth) / width)
        return (tanh**2 - 1) / width * (2 * tanh / width if order == 2 else 1) if order else tanh + 1

    def hostility(depth: np.ndarray, order: int) -> np.ndarray:
        return (np.sinh if order == 1 else np.cosh)((depth - comfort) / tolerance) / tolerance**order

    return 0.0, bottom, layer, layer, hostility, []


def _measured(water: Water) -> _Shapes:
    assert water.profiles
    table = without_flagged(water.read_table(water.profiles, "water"))
    depths = read_depths(table, allow_missing=False)
    curves = [_curve(table, depths, table.needed(role), signed=False) for role in (FOOD, PREDATORS)]
    warmth = table.column(TEMPERATURE)
    comfort = water.comfort_temperature
    if (warmth is None) != (comfort is None):
        raise InputError(
            f"{table.source}: a column 'temperature_c' and the key water.comfort_temperature go together. "
            "Give both, or neither."
        )
    curves += [_curve(table, depths, warmth, signed=True)] if warmth else []
    top = max(curve.x[0] for curve in curves)
    deepest = min(curve.x[-1] for curve in curves)
    bottom = water.bottom or deepest
    if not top < bottom <= deepest:
        raise InputError(
            f"{table.source}: the profiles all reach only from {top:g} to {deepest:g} m. Extend them, or set "
            "water.bottom within that range."
        )

    def hostility(depth: np.ndarray, order: int) -> np.ndarray:
        if comfort is None:
            return np.zeros(depth.shape)
        excess = curves[2](depth) - comfort
        if order == 2:
            return 2 * (curves[2](depth, 1) ** 2 + excess * curves[2](depth, 2))
        return 2 * excess * curves[2](depth, 1) if order else excess**2

    return float(top), float(bottom), curves[0], curves[1], hostility, table.account(roles.FLAG)


def _curve(table: Table, depths: np.ndarray, name: str, signed: bool) -> PchipInterpolator:
    """A smooth curve that never overshoots the measurements. Repeats at one depth are averaged."""
    values = table.numbers(name, unit="degC" if signed else None)
    reason = "is too low. Leave the cell empty where there is no measurement."
    table.refuse(values < (-5 if signed else 0), name, reason)
    known = ~np.isnan(values)
    levels, level = np.unique(depths[known], return_inverse=True)
    if len(levels) < 2:
        raise InputError(f"{table.source}: '{name}' needs values at two depths or more.")
    return PchipInterpolator(levels, np.bincount(level, values[known]) / np.bincount(level))

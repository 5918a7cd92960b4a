"""An animal's own vertical motion: floating, sinking, and swimming to a depth."""

import math

import numpy as np

from migrata.migration.engine.declarations import process, state
from migrata.migration.engine.processes.traits import by_stage, follow_curve_within_step, set_trait
from migrata.migration.engine.step import Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import Floats, absolute, clamp, inline, where
from migrata.migration.scenario.fish import FishSettings, Traits
from migrata.migration.scenario.values import Response
from migrata.migration.world import World

_DAYS_TO_SETTLE = 4  # after which an animal's lag behind a daily curve repeats itself


def lacks_depth(world: World) -> str:
    return "" if world.has_depth else 'a depth of its own for each animal. Add release.depth, such as "10 m".'


@process(
    state("rise", "m s-1", "The speed at which the fish floats up", sensed=True),
    state("preferred_depth", "m", "The depth that it swims toward", start=math.nan),
    state("vertical_speed", "m s-1", "How fast it does so", start=math.inf),
    when=lambda world: world.has_depth,
    lacks=lacks_depth,
)
def own_motion(step: Step) -> None:
    step.need("probe_depth")
    stages = list(by_stage(step))
    for number, traits in stages:
        if any(each.rise or each.egg for _, each in stages) and not traits.egg:
            set_trait(step, "rise", number, traits.rise or 0.0)
        if any(each.vertical_speed for _, each in stages):
            set_trait(step, "vertical_speed", number, traits.vertical_speed or math.inf)
        preferred = traits.preferred_depth
        daily = isinstance(preferred, Response) and preferred.sense == "hour"
        curve = preferred.by_minute() if isinstance(preferred, Response) and daily else step.world.depth_curve
        if curve is not None and (daily or not preferred):
            if step.scenario.time.backward:
                curve = _as_swum(curve, traits, step.scenario.fish)
            follow_curve_within_step(step, ROW.preferred_depth, number, curve)
        elif any(each.preferred_depth for _, each in stages):
            set_trait(step, "preferred_depth", number, preferred or math.nan)


def _as_swum(curve: np.ndarray, traits: Traits, fish: FishSettings) -> np.ndarray:
    """Where a typical animal is at each minute. It lags behind the curve, and so must lead it going back."""
    if not (speed := traits.vertical_speed):
        return curve
    length = (fish.length.low + fish.length.high) / 2 if fish.length and speed.unit == "BL/s" else 1.0
    reach = 60 * length * (speed.low + speed.high) / 2
    swum, depth = np.empty(len(curve)), float(curve.mean())
    for minute, aim in [*enumerate(curve.tolist())] * _DAYS_TO_SETTLE:
        swum[minute] = depth = depth + min(max(aim - depth, -reach), reach)
    return swum


def moves_itself(step: Step) -> bool:
    fish = step.scenario.fish
    by_traits = any(traits.moves_vertically for traits in fish.by_stage)
    return by_traits or bool(fish.depth_curve or {"rise", "preferred_depth"} & step.sets)


def is_mixed(step: Step) -> bool:
    given = step.scenario.transport.vertical_diffusivity
    return bool(given) if isinstance(given, float) else "diffusivity" in step.world.ocean.fields


def own_direction(step: Step) -> float:
    """-1 where floating is undone in a backward run, and otherwise 1.

    Mixing, or a rise that depends on the water, soon erases the depth that an animal had. It is then best
    guessed as lying where such animals lie, so its floating is not reversed (Thygesen 2011). A steady rise
    with no mixing can be traced back exactly.
    """
    scenario = step.scenario
    responds = any(traits.egg or isinstance(traits.rise, Response) for traits in scenario.fish.by_stage)
    mixes = scenario.transport.vertical_diffusivity or "diffusivity" in step.world.ocean.fields
    return -1.0 if scenario.time.backward and not (responds or mixes or "rise" in step.sets) else 1.0


@inline
def own_pace(fish: Block) -> Floats:
    """The most that floating and swimming move it in a second. It is never quite 0."""
    swims = where(fish.preferred_depth == fish.preferred_depth, fish.vertical_speed, 0.0)
    return absolute(fish.rise) + swims + 1e-9


@inline
def moved_itself(fish: Block, depth: Floats, seconds: Floats, direction: float) -> Floats:
    """The depth after floating and swimming for a time."""
    rise = fish.rise
    if direction < 0:  # one that lies against the surface or the floor has most likely lain there
        stays = ((rise > 0.0) & (fish.depth <= 0.0)) | ((rise < 0.0) & (fish.depth >= fish.water_column))
        rise = where(stays, rise, 0.0 - rise)
    depth = depth - rise * seconds
    reach, gap = fish.vertical_speed * seconds, fish.preferred_depth - depth
    return depth + where((gap == gap) & (seconds > 0.0), clamp(gap, 0.0 - reach, reach), 0.0)

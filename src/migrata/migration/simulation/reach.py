"""Read only the part of a large grid where the fish can be.

The part is a guess. Where any fish ends beyond it, the run is made again in a larger one, so the guess
costs time when it is wrong, but never changes a result.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
import shapely

from migrata.core.geometry import great_circle
from migrata.migration.clock import Clock
from migrata.migration.grounds import ground_shapes
from migrata.migration.release.sites import release_outline
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.checkpoint import OutgrownCrop
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.saved_state import SavedState
from migrata.migration.world import World
from migrata.ocean import Box, Ocean
from migrata.ocean.fields.box import if_large
from migrata.ocean.nests import open_with_nests

_NEAR = 100e3  # m round the releases, where the currents are looked at first
_EDDY = 10 * 86400.0  # s for which water keeps its way; after that it spreads as by a random walk
_FASTEST = 10.0  # m/s of a fish in its current, by which the last step that it takes is bounded
_WIND = 15.0  # m/s
_QUICKENING = 1.2  # by which the mean current may outdo that of the run's first record
_FAST_EDDIES = 0.95  # the quantile of the eddies' speed at which they are taken to go
_SPREADS = 6  # standard deviations of dispersion
_DETOUR = 1.03  # by which, on a grid, the way through open water is longer than the straight one
_PLACES_JUDGED = 500
_GROWTH = 3.0  # of the reach, each time that it proves too short


def run_within_reach(
    scenario: Scenario, ocean: Ocean | None, earlier: SavedState | None, run: Callable[[World], Simulation]
) -> Simulation:
    """`run` the scenario's world, in as little of its ocean, or of the one given, as will do."""
    time = scenario.time
    clock = Clock(time.start, time.end, time.step, earlier.clock.steps if earlier else 0)
    world_in = partial(World.of, scenario, nests=True, first=clock.first)
    if earlier:
        world_in = partial(world_in, forgotten=earlier.forgotten, floor=earlier.floor)
    places = cache(partial(_places, scenario, clock, earlier))
    settings = ocean.settings if ocean else scenario.ocean
    if settings.box or not settings.files or (ocean and not ocean.is_part):
        return run(world_in(ocean))
    # A survey is scored at all its stations. A part that served an earlier run may not suit this one.
    first = None if scenario.survey else if_large(lambda: places().widened(_NEAR), settings.addresses)
    ocean = ocean.within(first) if ocean else open_with_nests(settings, (clock.own_start, clock.end), first)
    reach = _likely_reach(scenario, ocean.models[0], clock) if ocean.is_part else 0.0
    while ocean.is_part:
        allowed = places().widened(reach)
        ocean = ocean.within(allowed.widened(_FASTEST * scenario.time.step))
        world = world_in(ocean)
        if not ocean.is_part or _holds_the_shortest_ways(world, reach):
            with suppress(OutgrownCrop):
                result = run(world)
                ends = result.final[["lon", "lat"]].dropna()
                if not ocean.is_part or allowed.holds(ends["lon"], ends["lat"]).all():
                    return result
        reach *= _GROWTH
    return run(world_in(ocean))


def _places(scenario: Scenario, clock: Clock, earlier: SavedState | None) -> Box:
    """The box of the releases, the grounds and the animals of an earlier run."""
    places = [
        release_outline(scenario.release, clock),
        _outline(list(ground_shapes(scenario.ground).values())),
    ]
    places += [earlier.positions()] if earlier else []
    radius = scenario.ground.radius if scenario.ground else None
    return Box.around(*np.vstack(places).T).widened((scenario.release.move_to_sea or 0.0) + (radius or 0.0))


def _outline(shapes: list[shapely.Geometry]) -> np.ndarray:
    return shapely.get_coordinates(shapely.segmentize(shapes, 0.5))


def _likely_reach(scenario: Scenario, ocean: Ocean, clock: Clock) -> float:
    """Metres, from the currents round the releases when the run starts."""
    transport = scenario.transport
    fish = scenario.fish
    seconds = clock.duration - clock.taken_over
    steady = transport.windage * _WIND
    eddying = 0.0
    if transport.currents and "east" in ocean.fields:
        record = int(clock.records(ocean)[1][0])
        flow = np.nan_to_num(ocean.read("east", record) + 1j * ocean.read("north", record))[ocean.sea]
        steady += _QUICKENING * abs(flow.mean())
        eddying = np.quantile(np.abs(flow - flow.mean()), _FAST_EDDIES)
    # Fish that have a ground make for it, and it lies within the box already.
    has_goal = scenario.ground and scenario.ground.absorbs
    for speed in (traits.speed for traits in fish.by_stage if traits.speed and not has_goal):
        steady += speed.high * (fish.length.high if speed.unit == "BL/s" and fish.length else 1)
    walk = eddying * np.sqrt(seconds * min(seconds, _EDDY))
    return float(
        _NEAR + steady * seconds + walk + _SPREADS * np.sqrt(2 * transport.even_diffusivity * seconds)
    )


def _holds_the_shortest_ways(world: World, reach: float) -> bool:
    """Whether the ways by water from the releases to the grounds are shorter than any that leaves the box."""
    if not world.grounds:
        return True
    origins = world.releases.origins
    ground = _outline(list(world.grounds.values()))
    lon, lat = (values[:: len(values) // _PLACES_JUDGED + 1] for values in (origins.lon, origins.lat))
    ground = ground[:: len(ground) // _PLACES_JUDGED + 1]
    straight = great_circle(lon[:, None], lat[:, None], *ground.T).min(axis=1)
    return not (
        1000 * world.ocean.domain.lookup(world.distance, lon, lat) > _DETOUR * np.hypot(straight, 2 * reach)
    ).any()

"""Follow a sample of fish, for a picture of their routes or a record of what they sense."""

from collections.abc import Sequence

import numpy as np

from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import Engine, Recording
from migrata.migration.release.releases import Shoal
from migrata.migration.simulation.swimming import swim
from migrata.migration.world import World

MOST_RECORDS = 170


def _every(world: World) -> int:
    return -(-world.clock.steps // MOST_RECORDS)


def record_times(world: World) -> np.ndarray:
    clock, every = world.clock, _every(world)
    return clock.times(clock.elapsed(np.arange(0, clock.steps + every, every)))


def followed(world: World, fish: int) -> np.ndarray:
    """The numbers of up to so many fish, taken evenly."""
    return np.unique(np.linspace(0, world.releases.count - 1, fish).astype(int))


def follow(
    engine: Engine, behaviour: Behaviour, seed: int, fish: int, senses: Sequence[str] = (), every: int = 0
) -> np.ndarray:
    """[lon, lat and the senses; fish; record] of some of `swim_all`'s fish; NaN when not at sea."""
    world = engine.world
    shown = followed(world, fish)
    # The others of a school must swim too.
    swum, rows = (None, shown) if engine.together else (shown, None)
    shoal = world.releases.draw(seed, swum)
    values = recorded(engine, behaviour, shoal, every or _every(world), senses, rows=rows)[1]
    values[:2] = world.ocean.domain.to_lonlat(values[0], values[1])
    return values


def recorded(
    engine: Engine,
    behaviour: Behaviour,
    shoal: Shoal,
    every: int,
    senses: Sequence[str],
    held: bool = False,
    rows: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The outcomes of some fish, and [x, y and the senses; fish; record] of all or of some `rows` of them."""
    count = len(shoal.fish if rows is None else rows)
    values, recording = recording_into(engine.world, count, every, senses, rows)
    return swim(engine, behaviour, shoal, tallies=(), held=held, recording=recording), values


def recording_into(
    world: World, fish: int, every: int, senses: Sequence[str], rows: np.ndarray | None = None
) -> tuple[np.ndarray, Recording]:
    """An array [x, y and the senses; fish; record] of NaN, and the recording that fills it."""
    values = np.full((2 + len(senses), fish, -(-world.clock.steps // every) + 1), np.nan)

    def write(records: slice, block: np.ndarray) -> None:
        values[:, :, records] = block if rows is None else block[:, rows]

    return values, Recording(every, senses, write)

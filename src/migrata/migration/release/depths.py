"""How deep the water and its data go, and the checks on the depths that a scenario asks for."""

import datetime as dt
import math
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from migrata.core.errors import InputError
from migrata.core.units import DAY
from migrata.io.tables import Role, TableOptions, roles, without_flagged
from migrata.migration.clock import Clock
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.values import MINUTES, Response
from migrata.ocean import Ocean
from migrata.ocean.settings import MAIN_FIELDS

_DEEPEST = 11_000.0
_OWN_MOTION = ("rise", "egg", "preferred_depth", "vertical_speed")


def water_depth(ocean: Ocean) -> np.ndarray:
    """Metres below a calm surface at every node, with those on land taken from the sea beside them."""
    known = "floor" in ocean.fields or len(ocean.depths)
    return (
        np.nan_to_num(ocean.fill(ocean.water_depth()), nan=_DEEPEST)
        if known
        else np.full(ocean.sea.shape, _DEEPEST)
    )


def high_water_depth(ocean: Ocean, clock: Clock) -> np.ndarray:
    """The water's depth; where it dries, under the highest surface of the run's first day.

    A shorter run looks on through that day as far as its files go, so that its end moves no release.
    """
    if not (ocean.dries and "surface" in ocean.fields):
        return water_depth(ocean)
    day_end = DAY if clock.taken_over < DAY else clock.taken_over + DAY
    seconds, records = clock.records(ocean)
    covered = day_end
    if ocean.times and ocean.settings.time == "dated":
        covered = max(clock.direction * (time - clock.start).total_seconds() for time in ocean.times)
    if clock.duration < (ahead := min(day_end, covered)):
        longer = replace(clock, end=clock.start + dt.timedelta(seconds=clock.direction * ahead))
        with suppress(InputError):  # a gap after the run's end is no fault of the run
            seconds, records = longer.records(ocean)
    surfaces = (ocean.fill(ocean.read("surface", int(record))) for record in records[seconds <= day_end])
    return water_depth(ocean) + reduce(np.fmax, surfaces, np.zeros(ocean.sea.shape))


def deepest_data(ocean: Ocean) -> float:
    """The depth at which the files' levels give out, if they do so above the floor."""
    levels = [ocean.levels(name) for name in ("east", "temperature") if name in ocean.fields]
    fixed = [each.depths for each in levels if each and not each.follows_terrain and len(each.depths) > 1]
    deepest = min((float(2 * depths[-1] - depths[-2]) for depths in fixed), default=math.inf)
    return deepest if deepest < water_depth(ocean)[ocean.sea].max() else math.inf


def check_depths(scenario: Scenario, ocean: Ocean, deepest_release: float | None) -> list[str]:
    """Refuse vertical motion that the scenario or the files cannot support. Gives notes."""
    fish, transport = scenario.fish, scenario.transport
    if deepest_release is None:
        asked = {f"fish.{key}": any(getattr(each, key) for each in fish.by_stage) for key in _OWN_MOTION}
        asked["transport.vertical_diffusivity"] = bool(transport.vertical_diffusivity)
        bands = {"ground": scenario.ground, "output.concentration": scenario.output.concentration}
        asked |= {
            f"{key}.depth": bool(table and table.depth and not fish.depth_curve)
            for key, table in bands.items()
        }
        for key in (key for key, given in asked.items() if given):
            raise InputError(
                f'{key} needs a depth of its own for each animal. Add release.depth, such as "10 m".'
            )
        if fish.depth_curve and not len(ocean.depths):
            raise InputError("fish.depth_curve needs ocean files with a depth axis, and these have none.")
        return []
    if ocean.settings.depth:
        raise InputError("ocean.depth and the releases both set the depth. Remove one of them.")
    wishes = [each.preferred_depth for each in fish.by_stage if each.preferred_depth]
    deepest = max([deepest_release, *(max(w.values) if isinstance(w, Response) else w.high for w in wishes)])
    ocean.require_depth(deepest, *(name for name in MAIN_FIELDS if name in ocean.fields))
    notes = _unmixed(scenario, ocean)
    if not len(ocean.depths):
        return ["The ocean files have no depth axis, so their one layer stands for every depth.", *notes]
    limit = deepest_data(ocean)
    if math.isfinite(limit):
        notes.append(
            f"The files' levels end above the floor: an animal below {limit:.3g} m has left the domain."
        )
    return notes


def _unmixed(scenario: Scenario, ocean: Ocean) -> list[str]:
    """A note where depth changes what carries an animal, and nothing says how the column mixes."""
    transport = scenario.transport
    if transport.vertical_diffusivity is not None or "diffusivity" in ocean.fields:
        return []
    if not (len(ocean.depths) > 1 or transport.windage or "stokes_east" in ocean.fields):
        return []
    return [
        "There is no vertical mixing, since the ocean files have no vertical diffusivity. Animals then keep "
        "to thinner layers than real ones do, and spread less. Set transport.vertical_diffusivity, such as "
        '"0.001 m2/s", or "0 m2/s" if none is meant.'
    ]


def depth_by_minute(path: Path, options: TableOptions) -> tuple[np.ndarray, list[str]]:
    """A table of local solar `hour` and `depth_m`, interpolated round the clock; and notes on reading it."""
    table = without_flagged(options.read_table(path, "fish"))
    hour, depth = (
        table.needed(Role("hour", "the hour", "hour solar_hour", unit="h")),
        table.needed(roles.DEPTH),
    )
    hours, depths = table.numbers(hour, False, "h"), table.numbers(depth, False, "m")
    if (wrong := (hours < 0) | (hours > 24)).any():
        raise InputError(f"{table.place(int(wrong.argmax()))}: the hour must be from 0 to 24.")
    if (wrong := depths < 0).any():
        raise InputError(
            f"{table.place(int(wrong.argmax()))}: depth is in metres below the surface, so 0 or more."
        )
    if len(set(zip(hours % 24, depths, strict=True))) > len(set(hours % 24)):
        raise InputError(f"{path} gives two depths for one hour (0 and 24 are the same). Keep one.")
    return np.interp(np.arange(MINUTES) / 60, hours, depths, period=24), table.account(roles.FLAG)

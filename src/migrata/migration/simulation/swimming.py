"""Swim all of a scenario's fish, a batch at a time, and tabulate what became of each."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import Engine
from migrata.migration.release.releases import Shoal
from migrata.migration.simulation.fates import LIVING, STATUSES, Fates
from migrata.migration.simulation.lateness import lateness
from migrata.migration.simulation.maps import add_to_cells
from migrata.migration.simulation.trajectories import Recorder
from migrata.migration.world import World

DAY = 86400.0
JOULES_PER_WORK = 0.5 * 1027 * 0.01 * 0.4 / 0.2
"""Swimming power is half of density x drag coefficient x 0.4 length^2 x speed^3, over the efficiency."""


def check_can_swim(world: World) -> None:
    if not any(traits.speed or traits.vertical_speed for traits in world.scenario.fish.by_stage):
        raise InputError('Fish that swim need a speed. Add fish.speed, such as "0.25 m/s" or "1.5-1.7 BL/s".')


def swim(engine: Engine, behaviour: Behaviour, shoal: Shoal, **how: Any) -> np.ndarray:
    """The outcomes of some fish, each with its genome. The keywords are those of `Engine.swim`."""
    if behaviour.steering.function and not behaviour.steering.sets:
        check_can_swim(engine.world)
    genomes, shoal.fish["genome"] = behaviour.genomes_of(shoal)
    return engine.swim(shoal.fish, behaviour.steering, genomes, **how)


def swim_all(
    engine: Engine,
    behaviour: Behaviour,
    seed: int,
    *,
    route: bool = False,
    recorder: Recorder | None = None,
    progress: Progress = silent,
) -> Fates:
    """With `route`, `fish` also has the distance over the ground and the latitudes reached."""
    world, batch = engine.world, engine.batch_size(behaviour.gene_count)
    total, steps = world.releases.count, world.clock.steps
    tallies = ("temperature_integral", *["work"] * bool(world.scenario.fish.length))
    columns: dict[str, np.ndarray] = {}
    ends = np.zeros(world.ocean.domain.shape)

    def report(first: int, step: int) -> None:
        progress(
            f"Swimming: {behaviour.name}", first * steps + min(batch, total - first) * step, total * steps
        )

    for first in range(0, total, batch):
        shoal = world.releases.draw(seed, np.arange(first, min(first + batch, total)))
        recording, on_step = recorder and recorder.recording(first, shoal.fish), partial(report, first)
        outcomes = swim(
            engine, behaviour, shoal, tallies=tallies, route=route, recording=recording, on_step=on_step
        )
        found = _columns(engine, behaviour, shoal, outcomes)
        living = np.isin(found["status"], [STATUSES.index(status) for status in LIVING])
        add_to_cells(
            ends, world.ocean.domain, outcomes["x"], outcomes["y"], living * found.get("final_weight", 1.0)
        )
        for name, values in found.items():
            if name not in columns:
                columns[name] = np.empty(total, values.dtype)
            columns[name][first : first + batch] = values
    table = pd.DataFrame({"id": np.arange(total), **columns}, copy=False)
    labels = {"status": STATUSES, "site": world.releases.site_names, "ground": list(world.grounds)}
    labels["stage"] = [stage.name for stage in world.scenario.fish.stages]
    for name in labels.keys() & columns.keys():
        table[name] = pd.Categorical.from_codes(columns[name], pd.Index(labels[name]))
    table = table.assign(**lateness(world, table))
    final = ["start_lon", "start_lat", "lon", "lat", "days", "status", *["depth"] * world.has_depth]
    return Fates(table[["id", *final]], table.drop(columns=final), ends)


def _columns(
    engine: Engine, behaviour: Behaviour, shoal: Shoal, outcomes: np.ndarray
) -> dict[str, np.ndarray]:
    world, fish, age, names = engine.world, shoal.fish, outcomes["age"], outcomes.dtype.names or ()
    settings, (lon, lat) = world.scenario.fish, world.ocean.domain.to_lonlat(outcomes["x"], outcomes["y"])
    columns = {"start_lon": shoal.lon, "start_lat": shoal.lat, "lon": lon.round(7), "lat": lat.round(7)}
    columns |= {"days": (age / DAY).round(6), "status": outcomes["fate"].astype(np.int8)}
    columns |= {"site": shoal.site.astype(np.int32), "released": world.clock.times(fish["release"])}
    if world.has_depth:
        columns |= {"depth": outcomes["depth"], "start_depth": fish["depth"]}
    if world.grounds:
        columns["ground"] = outcomes["ground"]
    if world.releases.weighted:
        survival = outcomes["survival"] if "survival" in names else 1
        columns |= {"weight": fish["weight"], "final_weight": fish["weight"] * survival}
    if settings.stages:
        columns["stage"] = outcomes["stage"].astype(np.int8)
    if "temperature" in world.ocean.fields:
        lived = np.where(age > 0, age, np.nan)
        columns["mean_temperature"] = (outcomes["temperature_integral"] / lived).astype(np.float32)
    if settings.length:
        columns["length_m"] = fish["length"]
    if settings.grows or "length" in behaviour.steering.sets:
        columns["final_length_m"] = outcomes["length"].astype(np.float32)
    if behaviour.steering.function and settings.speed:
        columns["speed_m_s"] = fish["speed"]
    if settings.length:
        columns["energy_j"] = (outcomes["work"] * JOULES_PER_WORK).astype(np.float32)
    if "travelled" in names:
        columns["travelled_km"] = (outcomes["travelled"] / 1000).astype(np.float32)
        columns["lowest_lat"] = np.minimum(outcomes["south"], lat)
        columns["highest_lat"] = np.maximum(outcomes["north"], lat)
    for quantity in (engine.catalogue.quantities[name] for name in names[2:]):
        if quantity.column:
            taken = quantity.column in columns or quantity.column in ("id", "ground", "stage", "weight")
            columns[quantity.name.replace(".", "_") if taken else quantity.column] = outcomes[
                quantity.name
            ].astype(np.float32)
    return columns

"""`simulate`: swim a scenario's fish once, and record them."""

from dataclasses import replace
from pathlib import Path

from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.networks import Networks
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Engine
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.reach import run_within_reach
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.simulation.trajectories import Recorder
from migrata.migration.world import World
from migrata.ocean import Ocean


def simulate(
    scenario: Scenario,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    networks: Networks | None = None,
    threads: int | None = None,
    trajectory_file: str | Path | None = None,
    progress: Progress = silent,
) -> Simulation:
    """Swim the scenario's fish once.

    Args:
        scenario: The sea, the dates, the releases and the fish.
        ocean: An open ocean, in place of the scenario's files.
        rule: A function of (senses, parameters, memory), in place of the scenario's behaviour.
        networks: Evolved networks, in place of the scenario's behaviour.
        threads: How many to use; by default, every core. It changes no result.
        trajectory_file: A NetCDF file to stream the trajectories into. Without it they stay in memory.
        progress: Called with a task's name, the work done and the total.

    Returns:
        Every fish's fate, and its route in degrees.

    Example:
        >>> drifted = migration.simulate(migration.Scenario.from_file("scenario.toml"))
        >>> drifted.final[["lon", "lat", "status"]]
    """

    def run(world: World) -> Simulation:
        behaviour = behaviours.from_scenario(world, rule, networks)
        engine = Engine(world, threads=threads, keep=False)
        return run_and_record(engine, behaviour, scenario.seed, trajectory_file, progress)

    return run_within_reach(scenario, ocean, run)


def run_and_record(
    engine: Engine,
    behaviour: Behaviour,
    seed: int,
    trajectory_file: str | Path | None,
    progress: Progress,
    route: bool = False,
) -> Simulation:
    world, path = engine.world, Path(trajectory_file) if trajectory_file else None
    synthetic = world.synthetic or behaviour.synthetic
    recorder = Recorder(world, behaviour.steering.sets, path, synthetic)
    try:
        fates = swim_all(engine, behaviour, seed, route=route, recorder=recorder, progress=progress)
        recorded = recorder.close(fates)
    except BaseException:
        recorder.discard()
        raise
    return Simulation(
        settings=world.scenario.to_dict(),
        notes=list(world.notes),
        inputs=world.inputs,
        synthetic=synthetic,
        world=world,
        behaviour=behaviour.name,
        fates=fates,
        recorded=recorded,
        visits=recorder.visits,
        concentration=recorder.concentration.dataset() if recorder.concentration else None,
        meter=replace(engine.meter),
    )

"""`simulate`: swim a scenario's fish once, and record them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from migrata.core.errors import InputError
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.networks import Networks
from migrata.migration.behaviour.rules import Rule
from migrata.migration.cluster import Scheduler
from migrata.migration.engine import Engine
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.checkpoint import SimulationCheckpoint
from migrata.migration.simulation.exposure import Exposure
from migrata.migration.simulation.ledger import Ledger
from migrata.migration.simulation.reach import run_within_reach
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.saved_state import SavedState
from migrata.migration.simulation.swimming import Crew, complete
from migrata.migration.simulation.timekeeper import Timekeeper
from migrata.migration.simulation.trajectories import Recorder
from migrata.migration.world import World
from migrata.ocean import Ocean


def simulate(
    scenario: Scenario,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    networks: Networks | None = None,
    continue_from: Simulation | str | Path | None = None,
    threads: int | None = None,
    trajectory_file: str | Path | None = None,
    checkpoint: str | Path | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Simulation:
    """Swim the scenario's fish once.

    Args:
        scenario: The sea, the dates, the releases and the fish.
        ocean: An open ocean, in place of the scenario's files.
        rule: A function of (senses, parameters, memory), in place of the scenario's behaviour.
        networks: Evolved networks, in place of the scenario's behaviour.
        continue_from: An earlier result, or its folder. Its animals go on as in one unbroken run.
        threads: How many to use; by default, every core. It changes no result.
        trajectory_file: A NetCDF file to stream the trajectories into. Without it they stay in memory.
        checkpoint: A file to save the run in about once a minute, and to resume from if it exists.
        scheduler: The address of a Dask scheduler, or a client. Its workers share the fish, to the same end.
        progress: Called with a task's name, the work done and the total.

    Returns:
        Every fish's fate, and its route in degrees.

    Example:
        >>> drifted = migration.simulate(migration.Scenario.from_file("scenario.toml"))
        >>> drifted.final[["lon", "lat", "status"]]
    """
    earlier = None if continue_from is None else _state_of(continue_from).within(scenario.output.history)

    behaviour_in = partial(behaviours.from_scenario, rule=rule, networks=networks)

    def run(world: World) -> Simulation:
        behaviour = behaviour_in(world)
        if earlier and behaviour.name == "unevolved network":
            raise InputError(
                "An unevolved network scales its senses to the run's own dates, so no run can continue "
                "another. Set behaviour.networks to the folder of an evolution."
            )
        crew = crew_of(Engine(world, threads=threads, keep=False), behaviour)
        saving = None
        if checkpoint:
            saving = SimulationCheckpoint(
                Path(checkpoint), world, (rule, networks, earlier and earlier.positions())
            )
        return run_and_record(
            crew,
            scenario.seed,
            trajectory_file,
            progress,
            carries=True,
            earlier=earlier,
            checkpoint=saving,
        )

    unbroken = earlier.unbroken(scenario) if earlier else scenario
    with _crews(scheduler, behaviour_in, threads) as crew_of:
        return run_within_reach(unbroken, ocean, earlier, run)


@contextmanager
def _crews(
    scheduler: Scheduler, behaviour_in: Callable[[World], Behaviour], threads: int | None
) -> Iterator[Callable[[Engine, Behaviour], Crew]]:
    if scheduler is None:
        yield Crew
        return
    from migrata.migration.cluster.workers import connected
    from migrata.migration.simulation.on_cluster import ClusterCrew

    with connected(scheduler) as workers:
        yield partial(ClusterCrew, workers=workers, behaviour_in=behaviour_in, threads=threads or 1)


def _state_of(run: Simulation | str | Path) -> SavedState:
    if not isinstance(run, Simulation):
        return SavedState.read(Path(run))
    if run.state is None:
        raise InputError("Only a result of `simulate` can be continued. Simulate the evolved networks first.")
    return run.state


def run_and_record(
    crew: Crew,
    seed: int,
    trajectory_file: str | Path | None,
    progress: Progress,
    *,
    carries: bool = False,
    earlier: SavedState | None = None,
    checkpoint: SimulationCheckpoint | None = None,
) -> Simulation:
    """If it `carries`, the result has the state from which another run can go on."""
    world = crew.engine.world
    behaviour = crew.behaviour
    synthetic = world.synthetic or behaviour.synthetic or bool(earlier and earlier.synthetic)
    timekeeper = Timekeeper(world)
    ledger = Ledger(world, crew.batch_size, timekeeper)
    notes = [*world.notes, *(earlier.hand_over(crew.engine, ledger) if earlier else ())]
    path = Path(trajectory_file) if trajectory_file else None
    with checkpoint or nullcontext():
        recorder = Recorder(world, behaviour.steering.sets, path, synthetic)
        try:
            complete(
                ledger,
                crew,
                seed,
                carries=carries,
                recorder=recorder,
                checkpoint=checkpoint,
                progress=progress,
            )
            fates = ledger.fates()
            recorded = recorder.close(fates)
        except BaseException:
            recorder.discard()
            raise
    exposure = concentration = None
    if world.passable:
        exposure = Exposure.of(world, ledger.sums, timekeeper.unit)
        if earlier:
            exposure.after(earlier.exposure, earlier.labels["site"])
    if timekeeper.maps:
        concentration = timekeeper.maps.dataset(ledger.sums.pop("by_cell") * timekeeper.unit)
    return Simulation(
        settings=world.scenario.to_dict(),
        notes=notes,
        inputs=[*world.inputs, *([earlier.path] if earlier and earlier.path else [])],
        synthetic=synthetic,
        world=world,
        behaviour=behaviour.name,
        fates=fates,
        recorded=recorded,
        visits=recorder.visits,
        concentration=concentration,
        maps=timekeeper.maps,
        exposure=exposure,
        meter=ledger.meter,
        state=SavedState.of(ledger, synthetic, exposure) if carries else None,
    )

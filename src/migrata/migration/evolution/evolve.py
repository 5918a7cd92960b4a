"""`evolve`: train on some dates, then score on others, beside rivals and the optimum."""

from dataclasses import replace
from pathlib import Path

from migrata.core.progress import Progress, silent
from migrata.migration.behaviour.rules import Rule
from migrata.migration.cluster import Scheduler
from migrata.migration.evolution.advice import advice
from migrata.migration.evolution.breed import breed
from migrata.migration.evolution.checkpoint import EvolutionCheckpoint
from migrata.migration.evolution.learned import RouteFitness
from migrata.migration.evolution.objectives import Objective
from migrata.migration.evolution.result import Evolution
from migrata.migration.evolution.scores import EVOLVED, Scores
from migrata.migration.evolution.trials import SCORING
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.simulate import run_and_record
from migrata.migration.simulation.swimming import Crew
from migrata.migration.simulation.trajectories import check_recordable
from migrata.migration.surveys.survey import Survey
from migrata.ocean import Ocean


def evolve(
    scenario: Scenario,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    objective: Objective | None = None,
    threads: int | None = None,
    checkpoint: str | Path | None = None,
    trajectory_file: str | Path | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Evolution:
    """Evolve the scenario's behaviour, then score it on fresh fish, beside simple swimmers and the optimum.

    Where the files hold enough other dates, the fish train on those and are scored on the scenario's own.
    `evolution.train_on` and `evolution.score_on` choose otherwise.

    Args:
        scenario: The sea, the dates, the fish, and what is to be evolved.
        ocean: An open ocean, in place of the scenario's files.
        rule: A function of (senses, parameters, memory), whose parameters with a range are evolved.
        objective: A fitness of your own, in place of the scenario's.
        threads: How many to use; by default, every core. It changes no result.
        checkpoint: A file to save the state in as it goes, and to carry on from if it exists.
        trajectory_file: A NetCDF file to stream the trajectories into. Without it they stay in memory.
        scheduler: The address of a Dask scheduler, or a client. Each population then evolves on a worker.
        progress: Called with a task's name, the work done and the total.

    Returns:
        The fates and routes of fresh fish, what they inherited, and the baselines' shares and median days.

    Example:
        >>> evolved = migration.evolve(migration.Scenario.from_file("scenario.toml"))
        >>> evolved.baselines["optimal"]
    """
    seasons = Seasons.of(scenario, ocean, evolving=True, threads=threads)
    world = seasons.first_scored.world
    check_recordable(world, Path(trajectory_file) if trajectory_file else None)
    survey = Survey.of(world)
    learned = RouteFitness.read(scenario.evolution.fitness) if scenario.evolution.fitness else None
    store = EvolutionCheckpoint(Path(checkpoint), seasons, rule, objective) if checkpoint else None
    seasons = store.as_begun(seasons) if store else seasons
    world = seasons.first_scored.world

    evolved = breed(seasons, rule, objective, checkpoint=store, scheduler=scheduler, progress=progress)

    seed = keys.subseed(scenario.seed, SCORING)
    route = evolved.training.objective.route or learned is not None
    first = run_and_record(
        Crew(seasons.first_scored, evolved.behaviour, route), seed, trajectory_file, progress
    )
    scores = Scores.of(seasons, evolved, first.fates, seed, route, progress)
    agreement = scores.agreement(survey) if survey else None

    notes = [*first.notes, *seasons.notes, *evolved.notes(), *advice(scores, evolved)]
    notes += agreement.notes if agreement else []
    scenario = scenario.changed(
        {"time.step": f"{world.clock.step!r} s", "time.substeps": world.scenario.time.substeps}
    )
    scored = replace(
        first, fates=scores.fates[EVOLVED], meter=seasons.work, settings=scenario.to_dict(), notes=notes
    )
    return Evolution(
        **vars(scored),
        given=scenario,
        objective=evolved.training.objective.name,
        start=evolved.populations[0].start,
        networks=evolved.networks,
        parameters=evolved.parameters(),
        history=evolved.history(),
        populations=evolved.overview(),
        validation=evolved.validation,
        held_out=bool(seasons.held_out),
        training_dates=seasons.training_dates,
        arrival=scores.figures(EVOLVED),
        baselines=scores.baselines(),
        optimum=scores.solver,
        rewards=scores.rewards(),
        learned={name: learned.of_fish(each) for name, each in scores.fates.items()} if learned else {},
        seasons=scores.by_date,
        corridor=scores.corridor,
        survey=agreement,
    )

"""`evolve`: train in some seasons, then score beside simple swimmers and the optimum."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.progress import Progress, silent
from migrata.migration.behaviour.rules import Rule
from migrata.migration.cluster import Scheduler
from migrata.migration.evolution.baselines import Contender, rivals_of
from migrata.migration.evolution.breeding import breed
from migrata.migration.evolution.learned import RouteFitness
from migrata.migration.evolution.objectives import Objective
from migrata.migration.evolution.result import Evolution
from migrata.migration.evolution.trials import SCORING
from migrata.migration.evolution.verdict import advice
from migrata.migration.optimal import ceiling
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.evolution import OF_FINAL_STATES
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.simulate import run_and_record
from migrata.migration.simulation.swimming import Swimmer, swim
from migrata.migration.simulation.trajectories import check_recordable
from migrata.migration.surveys.agreement import agreement
from migrata.migration.surveys.survey import Survey
from migrata.migration.surveys.whereabouts import whereabouts
from migrata.ocean import Ocean
from migrata.stats.intervals import t_margin

EVOLVED = "evolved"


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

    The score comes from the seasons in `evolution.score_on`, if there are any.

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
    seasons = Seasons.of(scenario, ocean, threads=threads)
    first, engine = next(iter(seasons.scoring.items()))
    world, settings = engine.world, scenario.evolution
    check_recordable(world, Path(trajectory_file) if trajectory_file else None)
    survey = Survey.of(world)
    learned = RouteFitness.read(settings.fitness) if settings.fitness else None
    checkpoint = Path(checkpoint) if checkpoint else None
    bred = breed(seasons, rule, objective, checkpoint=checkpoint, scheduler=scheduler, progress=progress)
    objective, seed = bred.training.objective, keys.subseed(scenario.seed, SCORING)

    swimmers = {
        EVOLVED: Contender(seasons, bred.behaviour, {}),
        **rivals_of(seasons, objective, bred.encoding.network),
    }
    optima, refusal = (
        seasons.optima([*seasons.training, *seasons.held_out], progress) if world.grounds else ({}, None)
    )

    route = objective.route or learned is not None
    scored = run_and_record(Swimmer(engine, bred.behaviour, route), seed, trajectory_file, progress)
    options: dict[str, Any] = {"everywhere": True, "route": route, "progress": progress}
    known = {EVOLVED: {first: scored.fates}}
    by_season = {
        name: each.seasons.swim(each.behaviour, seed, known=known.get(name), **options)
        for name, each in swimmers.items()
    }
    fates = {name: seasons.pooled(each) for name, each in by_season.items()}
    figures = {name: fates[name].arrival() | each.details for name, each in swimmers.items()}
    if optima:
        solved = seasons.swim({name: each.behaviour for name, each in optima.items()}, seed, **options)
        pooled, noisy = seasons.pooled(solved), bool(scenario.transport.diffusivity)
        doubt = ceiling.doubt_about(optima.values()) or ceiling.beaten(pooled, fates, noisy)
        name, refusal = (SOLVED, ceiling.not_optimal(doubt)) if doubt else (OPTIMAL, None)
        by_season[name], fates[name], figures[name] = solved, pooled, pooled.arrival()
    evolved, baselines = figures.pop(EVOLVED), figures

    notes = [*scored.notes, *bred.notes(), *([refusal] if refusal else [])]
    if objective.name in ("time", "blend"):
        notes += advice(scenario, evolved, baselines, fates[EVOLVED].effective_count, bred.stopped_early)
    agreed = None
    if survey:
        positions = {
            name: whereabouts(survey, each.engine, each.behaviour, seed, fates[name])
            for name, each in swimmers.items()
        }
        agreed = agreement(world, survey, positions, seed, held_out=objective.name == "survey")
        notes += agreed.notes
    rewarded = swimmers if objective.name in OF_FINAL_STATES else {}
    rewards = {name: _reward(each, objective, seed) for name, each in rewarded.items()}
    rows = [row for name, each in by_season.items() for row in seasons.rows(name, each)]
    scenario = scenario.changed({"time.step": f"{world.clock.step!r} s"})
    scored = replace(
        scored, fates=fates[EVOLVED], meter=seasons.work, settings=scenario.to_dict(), notes=notes
    )
    return Evolution(
        **vars(scored),
        objective=objective.name,
        start=bred.populations[0].start,
        networks=bred.networks,
        parameters=bred.parameters(),
        history=bred.history(),
        populations=bred.overview(),
        baselines=baselines if world.grounds else {},
        optimum=ceiling.solver_figures(optima.values(), refusal),
        rewards=rewards,
        learned={name: learned.of_fish(each) for name, each in fates.items()} if learned else {},
        seasons=pd.DataFrame(rows) if seasons.named else None,
        survey=agreed,
        given=scenario,
    )


def _reward(swimmer: Contender, objective: Objective, seed: int) -> dict[str, Any]:
    """The objective's mean over fresh fish in the scoring seasons, with its 95% interval."""
    scores, weights = [], []
    for number, engine in enumerate(swimmer.seasons.scoring.values()):
        shoal = engine.world.releases.draw(keys.subseed(seed, number) if number else seed)
        outcomes = swim(engine, swimmer.behaviour, shoal, tallies=objective.tallies)
        scores.append(objective.score(engine.world, shoal.fish[:, None], outcomes[:, None]))
        weights.append(shoal.fish["weight"])
    values, shares = np.concatenate(scores), np.concatenate(weights) / np.sum(weights)
    mean = float(shares @ values)
    margin = float(t_margin(np.linalg.norm(shares * (values - mean)), len(values) - 1))
    return {"mean": mean, "interval": [mean - margin, mean + margin]}

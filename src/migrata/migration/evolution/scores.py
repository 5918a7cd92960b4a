"""Evolved fish beside their rivals and the optimum, on the same fresh fish and noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from migrata.core.progress import Progress
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.evolution.across_dates import (
    HELD_OUT,
    TRAINING,
    VALIDATION,
    Sample,
    intervals_over_dates,
    rows_of,
    swim_samples,
)
from migrata.migration.evolution.baselines import Contender, rivals_of
from migrata.migration.evolution.breed import EvolvedPopulations
from migrata.migration.evolution.corridor import Corridor
from migrata.migration.evolution.objectives import Objective
from migrata.migration.optimal import ceiling
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.release import keys
from migrata.migration.scenario.evolution import OF_FINAL_STATES
from migrata.migration.seasons import Seasons, Stretch
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.swimming import swim
from migrata.migration.surveys.agreement import Agreement, agreement
from migrata.migration.surveys.survey import Survey
from migrata.migration.surveys.whereabouts import whereabouts
from migrata.stats.intervals import t_margin

EVOLVED = "evolved"


@dataclass(frozen=True)
class Scores:
    """Each swimmer's `fates` in the scoring seasons together.

    Attributes:
        by_date: A row for each swimmer and date, unless there is only the scenario's own.
        solver: How the optimum was solved, its error, and under "refused" why there is none.
    """

    seasons: Seasons
    objective: Objective
    seed: int
    contenders: dict[str, Contender]
    fates: dict[str, Fates]
    by_date: pd.DataFrame | None
    corridor: Corridor | None
    solver: dict[str, Any]

    @classmethod
    def of(
        cls,
        seasons: Seasons,
        evolved: EvolvedPopulations,
        first: Fates,
        seed: int,
        route: bool,
        progress: Progress,
    ) -> Self:
        """The evolved fish have swum the `first` scoring season already."""
        rivals = rivals_of(seasons, evolved.training, evolved.encoding.network)
        contenders = {EVOLVED: Contender(seasons, evolved.behaviour, {}), **rivals}
        known = {EVOLVED: {next(iter(seasons.scoring)): first}}
        by_season = {
            name: each.seasons.swim(
                each.behaviour, seed, route=route, known=known.get(name), progress=progress
            )
            for name, each in contenders.items()
        }
        fates = {name: seasons.pooled(each) for name, each in by_season.items()}

        world = seasons.first_scored.world
        optima, refusal = seasons.optima(seasons.scoring, progress) if world.grounds else ({}, None)
        if optima:
            behaviours = {name: optimum.behaviour for name, optimum in optima.items()}
            solved = seasons.swim(behaviours, seed, route=route, progress=progress)
            pooled = seasons.pooled(solved)
            noisy = bool(world.scenario.transport.diffusivity)
            doubt = ceiling.doubt_about(optima.values()) or ceiling.beaten(pooled, fates, noisy)
            refusal = ceiling.not_optimal(doubt) if doubt else None
            by_season[SOLVED if doubt else OPTIMAL] = solved
            fates[SOLVED if doubt else OPTIMAL] = pooled

        by_date = corridor = None
        if seasons.for_other_dates:
            rows = []
            for name, own in by_season.items():
                theirs, behaviour = contenders[name][:2] if name in contenders else (seasons, None)
                rows += date_rows(name, theirs, own, behaviour, evolved, seed)
            by_date = _table(seasons, rows)
            corridor = _corridor(seasons, evolved, seed)
        solver = ceiling.solver_figures(optima.values(), refusal)
        return cls(seasons, evolved.training.objective, seed, contenders, fates, by_date, corridor, solver)

    def figures(self, name: str) -> dict[str, Any]:
        """A swimmer's share arrived and median days, and what was chosen for it."""
        fates = self.fates[name]
        figures: dict[str, Any] = fates.arrival() | {"arrived_interval": fates.interval()}
        if self.seasons.held_out and self.by_date is not None:
            figures |= intervals_over_dates(fates, self.by_date[self.by_date["swimmer"] == name])
        return figures | (self.contenders[name].details if name in self.contenders else {})

    def baselines(self) -> dict[str, dict[str, Any]]:
        if not self.seasons.first_scored.world.grounds:
            return {}
        return {name: self.figures(name) for name in self.fates if name != EVOLVED}

    def rewards(self) -> dict[str, dict[str, Any]]:
        """Under an objective of final states, its mean for each swimmer, with a 95% interval."""
        rewarded = self.contenders if self.objective.name in OF_FINAL_STATES else {}
        return {name: self._reward(each) for name, each in rewarded.items()}

    def agreement(self, survey: Survey) -> Agreement:
        positions = {
            name: whereabouts(survey, each.seasons.first_scored, each.behaviour, self.seed, self.fates[name])
            for name, each in self.contenders.items()
        }
        world = self.seasons.first_scored.world
        return agreement(world, survey, positions, self.seed, held_out=self.objective.name == "survey")

    def _reward(self, contender: Contender) -> dict[str, Any]:
        scores = []
        weights = []
        for number, engine in enumerate(contender.seasons.scoring.values()):
            shoal = engine.world.releases.draw(keys.subseed(self.seed, number) if number else self.seed)
            outcomes = swim(engine, contender.behaviour, shoal, tallies=self.objective.tallies)
            scores.append(self.objective.score(engine.world, shoal.fish[:, None], outcomes[:, None]))
            weights.append(shoal.fish["weight"])
        values = np.concatenate(scores)
        shares = np.concatenate(weights)
        shares /= shares.sum()
        mean = float(shares @ values)
        margin = float(t_margin(np.linalg.norm(shares * (values - mean)), len(values) - 1))
        return {"mean": mean, "interval": [mean - margin, mean + margin]}


def date_rows(
    name: str,
    seasons: Seasons,
    scored: Mapping[str, Fates],
    behaviour: Behaviour | None,
    evolved: EvolvedPopulations,
    seed: int,
) -> list[dict[str, Any]]:
    """A swimmer on the dates that trained the `evolved` fish, and on those that `scored` it.

    The optimum has no one `behaviour`, and is solved for the scoring seasons alone.
    """
    rows = []
    if behaviour and seasons.held_out:
        for stretch in _training_dates(seasons, evolved):
            rows += rows_of(name, TRAINING, swim_samples(stretch, behaviour, seed))
    if evolved.validation and behaviour is evolved.behaviour:
        for half, unseen in zip(seasons.halves, evolved.validation.behaviours, strict=True):
            rows += rows_of(name, VALIDATION, swim_samples(half, unseen, seed))
    samples = [
        Sample(season, seasons.scoring[season].world.clock.start, own) for season, own in scored.items()
    ]
    return rows + rows_of(name, HELD_OUT if seasons.held_out else TRAINING, samples)


def _training_dates(seasons: Seasons, evolved: EvolvedPopulations) -> list[Stretch]:
    """The seasons that the scenario names, or else those in which the fish evolved."""
    return seasons.halves if evolved.validation and not seasons.named else seasons.stretches


def _table(seasons: Seasons, rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows).astype({"median_days": float})
    seen = table["season"].map({name: seasons.seen(name) for name in seasons.held_out})
    table.insert(3, "fields_seen", seen.where(table["role"] == HELD_OUT, 1.0 * (table["role"] == TRAINING)))
    return table


def _corridor(seasons: Seasons, evolved: EvolvedPopulations, seed: int) -> Corridor | None:
    stretches = {
        TRAINING: _training_dates(seasons, evolved),
        HELD_OUT: [Stretch.of_season(name, engine) for name, engine in seasons.held_out.items()],
    }
    samples = {
        role: [sample for each in own for sample in swim_samples(each, evolved.behaviour, seed, routes=True)]
        for role, own in stretches.items()
        if own
    }
    several = sum(map(len, samples.values())) > 1
    return Corridor.of(samples, evolved.training.world.synthetic) if several else None

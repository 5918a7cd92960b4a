"""`score`: a scenario's fish and the simple swimmers, ranked by how well they agree with a survey."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from migrata.core.errors import InputError
from migrata.core.progress import Progress, silent
from migrata.io.tables import Source
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.rules import Rule
from migrata.migration.evolution.baselines import simple_swimmers
from migrata.migration.evolution.own_behaviour import evolves, own_behaviour
from migrata.migration.evolution.survey_objective import survey_objective
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons
from migrata.migration.surveys.agreement import STAY, Agreement, agreement
from migrata.migration.surveys.survey import Survey
from migrata.migration.surveys.whereabouts import at_release, whereabouts
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.report import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class SurveyScore(Result):
    """Swimmers ranked by their agreement with a survey.

    Attributes:
        behaviour: The name of the scenario's own fish among the swimmers.
    """

    scenario: Scenario
    world: World
    behaviour: str
    agreement: Agreement

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each swimmer, the closest first."""
        return self.agreement.scores

    def answer(self) -> list[str]:
        return str(self.agreement).splitlines()

    def figures(self) -> dict[str, Any]:
        return {"behaviour": self.behaviour, **self.agreement.summary()}

    def tables(self) -> dict[str, pd.DataFrame]:
        return self.agreement.tables()


def score(
    scenario: Scenario,
    survey: Source | None = None,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> SurveyScore:
    """Rank the scenario's fish, the simple swimmers and two null models by their agreement with a survey.

    Each station is set beside the fish on its own date or, without dates, at `time.end`. A behaviour that
    leaves something open is evolved first. If that is against the survey, only held-out cells are scored.

    Args:
        scenario: The sea and the fish. Its `[survey]` table says how to read the survey.
        survey: A file or DataFrame of positions and abundance, in place of `survey.file`.
        ocean: An open ocean, in place of the scenario's files.
        rule: A custom behaviour, in place of the scenario's.
        threads: How many to use. Default: every core.
        progress: Called with a task's name, the work done and its total.

    Returns:
        Each swimmer's distance from the survey in km, and its overlap with it, with 95% intervals.

    Example:
        >>> migration.score(scenario, "survey.csv").scores
    """
    named = isinstance(survey, str | Path)
    if survey is not None:
        scenario = scenario.changed({"survey.file": str(survey) if named else "the survey"})
    if scenario.survey is None:
        raise InputError("There is no survey to score against. Name its table, or add survey.file.")
    seasons = Seasons.of(scenario, ocean, threads=threads)
    engine = seasons.first_scored
    world = engine.world
    found = Survey.read(scenario.survey, world, None if named else survey)
    fitted = scenario.evolution.objective == "survey"
    own = own_behaviour(
        seasons,
        rule,
        survey_objective(found, world) if fitted and evolves(scenario, rule) else None,
        progress,
    )
    name = "evolved" if own.evolved else own.behaviour.name.replace("heading", "given heading")
    swimmers = {name: own.behaviour, "passive": behaviours.fixed_rule(world, "passive")}
    if scenario.fish.speed and "temperature" in world.ocean.fields:
        swimmers |= {kind: behaviours.fixed_rule(world, kind) for kind in ("gradient", "warmest")}
    if scenario.fish.speed and world.grounds:
        swimmers |= {rival.name: rival for rival in simple_swimmers(seasons)}
    positions = {}
    for key, swimmer in swimmers.items():
        fates = seasons.pooled(seasons.swim(swimmer, own.seed, progress=progress))
        positions[key] = whereabouts(found, engine, swimmer, own.seed, fates)
    positions[STAY] = at_release(found, engine, fates)
    scored = agreement(world, found, positions, own.seed, held_out=fitted)
    return SurveyScore(
        settings=scenario.to_dict(),
        inputs=[path for path in world.inputs if path.exists()],
        synthetic=world.synthetic or own.behaviour.synthetic or found.synthetic,
        scenario=scenario,
        world=world,
        behaviour=name,
        agreement=scored,
        notes=[*world.notes, *(seasons.notes if own.evolved else ()), *scored.notes],
    )

"""The objective of agreeing with a survey."""

import numpy as np

from migrata.core.errors import InputError
from migrata.migration.engine import DIED, OUT_OF_TIME
from migrata.migration.evolution.objectives import Objective, surviving
from migrata.migration.surveys.agreement import distance_to
from migrata.migration.surveys.survey import Survey
from migrata.migration.surveys.whereabouts import Whereabouts
from migrata.migration.world import World


def survey_objective(survey: Survey, world: World) -> Objective:
    """Rewards a short earth mover's distance to the survey, as far as it is not held out."""
    settings = world.scenario.evolution
    if settings.preset == "paper":
        raise InputError(
            'objective = "survey" judges a genome by many fish, and the paper\'s algorithm gives it one. '
            'Set evolution.preset = "default".'
        )
    if settings.populations != "shared" and len(world.releases.site_names) > 1:
        raise InputError(
            'A survey sees the fish of all sites together. Set evolution.populations = "shared".'
        )
    if settings.stop_at != "plateau":
        raise InputError('Arrival is no reason to stop fitting a survey. Set evolution.target = "plateau".')
    # Leaving the held-out cells out instead would let a genome hide its misplaced fish in them.
    survey = survey.censored()

    def score(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        lon, lat = world.ocean.domain.to_lonlat(outcomes["x"], outcomes["y"])
        amount = 1.0 * ~np.isin(outcomes["fate"], (OUT_OF_TIME, DIED))
        if world.releases.weighted:
            amount *= fish["weight"] * surviving(world, outcomes)
        ends = np.stack([lon, lat, amount], axis=1)[..., None]
        kilometres = np.array([distance_to(survey, Whereabouts(*genome)) for genome in ends])
        return np.nan_to_num(2 / (1 + kilometres * 1000 / survey.settings.cell))

    return Objective("survey", score, needs_ground=False)

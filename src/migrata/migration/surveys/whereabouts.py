"""Where a swimmer's fish were when a survey's stations were taken."""

from typing import NamedTuple

import numpy as np

from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import Engine
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.following import follow, followed
from migrata.migration.surveys.survey import Survey

MOST_FOLLOWED = 20_000


class Whereabouts(NamedTuple):
    """Arrays [fish, moment of the survey]. `amount` is the living animals that each stands for then."""

    lon: np.ndarray
    lat: np.ndarray
    amount: np.ndarray


def whereabouts(survey: Survey, engine: Engine, behaviour: Behaviour, seed: int, fates: Fates) -> Whereabouts:
    """`fates` are those of the same swim. A fish that has arrived, stranded or left stays where it did so."""
    final = fates.final
    clock = engine.world.clock
    first, last = (weights[:, None] for weights in fates.weights)
    last = last * ~final["status"].isin(["died", "expired"]).to_numpy()[:, None]
    ends = final[["lon", "lat"]].to_numpy().T[..., None]
    if not survey.dated:
        return Whereabouts(ends[0], ends[1], last)
    rows = followed(engine.world, MOST_FOLLOWED)
    lon, lat, survival = follow(engine, behaviour, seed, MOST_FOLLOWED, ["survival"], survey.every)[
        ..., survey.records
    ]
    moments = clock.elapsed(survey.records * survey.every)
    released = _released(engine, fates)[rows]
    over = moments >= released + 86400 * final["days"].to_numpy()[rows, None] - 0.5
    lon, lat = np.where(over, ends[:, rows], [lon, lat])
    # A fish that stands for itself is whole until it dies.
    under_way = np.nan_to_num(survival) * first[rows] if fates.weighted else np.isfinite(survival)
    return Whereabouts(lon, lat, np.where(over, last[rows], under_way))


def at_release(survey: Survey, engine: Engine, fates: Fates) -> Whereabouts:
    """The same fish, had they stayed where they were released."""
    rows = followed(engine.world, MOST_FOLLOWED) if survey.dated else slice(None)
    present = engine.world.clock.elapsed(survey.records * survey.every) >= _released(engine, fates)[rows]
    starts = fates.final[["start_lon", "start_lat"]].to_numpy()[rows].T[..., None]
    return Whereabouts(*np.broadcast_arrays(starts[0], starts[1], present * fates.weights[0][rows, None]))


def _released(engine: Engine, fates: Fates) -> np.ndarray:
    since = fates.fish["released"].to_numpy() - engine.world.clock.times(np.zeros(1))
    return np.abs(since / np.timedelta64(1, "s"))[:, None]

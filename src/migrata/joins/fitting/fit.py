"""`fit_behaviour`: the parameters under which simulated fish end up where observed ones did."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from migrata import tracks
from migrata.core import geometry, units
from migrata.core.errors import InputError, counted, option
from migrata.core.progress import Progress, silent
from migrata.joins.fitting.forecasts import Forecaster
from migrata.joins.fitting.legs import FEWEST_GROUPS, legs_of
from migrata.joins.fitting.unknowns import SPEED, Model
from migrata.migration import Scenario
from migrata.migration.behaviour.behaviours import BEARING
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Engine, Steering
from migrata.migration.release import keys
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.report.result import Result
from migrata.search import DifferentialEvolution
from migrata.stats.bootstrap import bootstrap_weights
from migrata.stats.folds import assign_folds
from migrata.stats.intervals import percentile_interval

FITTED, PASSIVE, OTHERS = "fitted", "passive drift", "average movement"
FOLDS = 5  # so that each fit keeps four fifths of the tracks
SEARCHES = 3  # that share the replicates, so that intervals also hold the search's own luck
BOOTSTRAPS = 450  # which leaves about ten beyond each end of a 95% interval
_FITTING_COPIES = 16
_SCORING_COPIES = 64
_POINTS_AN_UNKNOWN = 32  # in a search's population
_MOST_POINTS = 128
_ROUNDS = 12
_ROUNDS_AN_UNKNOWN = 4
_DRIFT_DIFFUSIVITIES = np.geomspace(1, 1e5, 11)  # m2/s, from a sheltered bay's to the open ocean's


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BehaviourFit(Result):
    """`parameters` has a row for each unknown, and `scores` one for the fit and each null model.

    `legs` has each leg's held-out forecast. `scenario` is the given one with the estimates filled in.
    """

    world: World
    scenario: Scenario
    parameters: pd.DataFrame
    scores: pd.DataFrame
    legs: pd.DataFrame
    left_out: dict[str, int]

    def verdict(self) -> str:
        own, *nulls = self.scores.itertuples()
        rivals = " and ".join(f"{null.score_km:.3g} km for {null.model}" for null in nulls)
        unbeaten = [null.model for null in nulls if null.excess_low <= 0]
        judged = (
            f"not clearly better than {' or '.join(unbeaten)}" if unbeaten else "clearly better than both"
        )
        return f"On held-out legs it scores {own.score_km:.3g} km, against {rivals}: {judged}."

    @property
    def basis(self) -> str:
        animals = counted(self.legs["animal"].nunique(), "animal")
        return f"Fitted to {counted(len(self.legs), 'leg')} of {animals}"

    def answer(self) -> list[str]:
        rows = [
            f"  {row.key} = {row.estimate:.4g}{f' {row.unit}'.rstrip()} ({row.low:.4g} to {row.high:.4g})"
            + ("" if row.status == "determined" else f", {row.status}")
            for row in self.parameters.itertuples()
        ]
        return [f"{self.basis}, with 95% intervals:", *rows, self.verdict()]

    def figures(self) -> dict[str, Any]:
        return {
            "animals": self.legs["animal"].nunique(),
            "legs": len(self.legs),
            "left_out": self.left_out,
            "parameters": self.parameters.set_index("key").to_dict("index"),
            "scores": self.scores.set_index("model").to_dict("index"),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"parameters.csv": self.parameters, "scores.csv": self.scores, "legs.csv": self.legs}


def fit_behaviour(
    scenario: Scenario,
    observed: tracks.Sources,
    *,
    speed: str | None = None,
    diffusivity: str | None = None,
    leg: str = "3 d",
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **layout: Any,
) -> BehaviourFit:
    """Find the parameters under which simulated animals end up where observed ones did.

    Args:
        scenario: The sea and the behaviour. Whatever that leaves open is fitted: parameters that are
            given as [low, high], or a heading without a bearing. Its dates must cover the tracks.
        observed: Tracks or tag recoveries, as `tracks.read` takes them.
        speed: Also fit the swimming speed, within a range such as "0-0.5 m/s".
        diffusivity: Also fit the diffusivity, within a range such as "1-5000 m2/s".
        leg: The least time between the fixes that are used, such as "3 d".
        ocean: An open ocean, in place of the scenario's files.
        rule: A custom behaviour, in place of the scenario's.
        threads: How many to use. Default: every core.
        progress: Called with a task's name, the work done and its total.
        **layout: The options of `tracks.read`.

    Returns:
        The estimates with 95% intervals, and their held-out score in km beside two null models.

    Example:
        >>> joins.fit_behaviour(scenario, "tags.csv", speed="0-0.5 m/s").parameters
    """
    shortest = units.quantity(leg, "s")
    if scenario.time.backward or shortest < scenario.time.step:
        raise InputError(
            f"A fit runs forward in time, on legs of time.step or more. Change [time], or {option('leg')}."
        )
    observed = tracks.read(observed, **layout)
    if observed.arena:
        raise InputError("Tracks in an arena have no place in an ocean. Give longitudes and latitudes.")
    # A school's step must suit the fastest fish that will be tried.
    world = World.of(scenario.changed({SPEED: speed}) if speed and scenario.school else scenario, ocean)
    engine = Engine(world, threads=threads)
    model = Model.of(world, rule, speed, diffusivity)
    schools = engine.interacts(model.steering)
    from_release = model.remembers or scenario.fish.grows or bool(scenario.fish.stages)
    legs, left_out = legs_of(observed, world, shortest, from_release, schools)
    rng = np.random.default_rng(scenario.seed)
    sampling = _Sampling.of(legs, rng)
    scoring = Forecaster(engine, legs, _SCORING_COPIES, keys.subseed(scenario.seed, 2))
    parameters, by_fold = _search(engine, model, sampling, scoring, rng, progress)
    forecasts = _held_out(scoring, model, by_fold, sampling.fold[sampling.group], rng)
    scores = {name: scoring.scores(ends) for name, ends in forecasts.items()}
    lon, lat = geometry.lon_lat(forecasts[FITTED].mean(axis=1))
    drift_lon, drift_lat = geometry.lon_lat(forecasts[PASSIVE].mean(axis=1))
    shown = (
        legs.drop(columns=["start", "seconds", "x", "y"])
        .assign(days=legs["seconds"] / 86400, forecast_lon=lon, forecast_lat=lat, score_km=scores[FITTED])
        .assign(drift_lon=drift_lon, drift_lat=drift_lat, drift_score_km=scores[PASSIVE])
    )
    estimates = {
        row.key: f"{row.estimate} {row.unit}" if row.unit else row.estimate for row in parameters.itertuples()
    }
    return BehaviourFit(
        settings=scenario.to_dict()
        | {"fit": {"speed": speed, "diffusivity": diffusivity, "leg": leg, **observed.settings}},
        notes=[*world.notes, *_notes(observed, legs, left_out, schools)],
        inputs=(*observed.files, *world.inputs),
        synthetic=observed.synthetic or world.synthetic,
        world=world,
        scenario=scenario.changed(estimates),
        parameters=parameters,
        scores=_tally(scores, sampling.worth, sampling.resampled[:, sampling.group]),
        legs=shown,
        left_out=left_out,
    )


class _Sampling(NamedTuple):
    """How the legs count. Those of one group are held out and resampled together."""

    group: np.ndarray  # of each leg
    worth: np.ndarray  # of each leg
    fold: np.ndarray  # of each group
    resampled: np.ndarray  # [bootstrap, group]

    @classmethod
    def of(cls, legs: pd.DataFrame, rng: np.random.Generator) -> Self:
        group = legs["group"].to_numpy()
        # A random walk's miss grows as the root of time, and long legs should not drown the short ones.
        worth = np.sqrt(legs["seconds"].median() / legs["seconds"].to_numpy())
        groups = group.max() + 1
        return cls(group, worth, assign_folds(groups, FOLDS, rng), bootstrap_weights(groups, rng, BOOTSTRAPS))


def _search(
    engine: Engine,
    model: Model,
    sampling: _Sampling,
    scoring: Forecaster,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table of parameters, and the best point without each fold."""

    def losses(forecaster: Forecaster, point: np.ndarray) -> np.ndarray:
        scores = forecaster.scores(forecaster.ends(*model.arguments(point)))
        return np.bincount(sampling.group, sampling.worth * scores)

    circular = np.array([unknown.key == BEARING for unknown in model.unknowns])
    search = DifferentialEvolution(circular, min(_POINTS_AN_UNKNOWN * len(circular), _MOST_POINTS))
    rounds = _ROUNDS + _ROUNDS_AN_UNKNOWN * len(circular)
    states = []
    # Under one draw of the noise, a lucky point can win every resample, so each search has a draw of its own.
    for number, resampled in enumerate(np.split(sampling.resampled, SEARCHES)):
        seed = keys.subseed(engine.world.scenario.seed, 1, number)
        forecaster = Forecaster(engine, scoring.legs, _FITTING_COPIES, seed)
        folds = sampling.fold != np.arange(FOLDS)[:, None]
        weightings = np.vstack([np.ones(len(sampling.fold)), folds, resampled])
        state = search.start(rng)
        for done in range(1, rounds + 1):
            points = search.ask(state, rng)
            by_group = np.array([losses(forecaster, point) for point in points])
            state = search.tell(state, points, -np.einsum("pg,wg->pw", by_group, weightings), rng)
            progress(f"Search {number + 1} of {SEARCHES}", done, rounds)
        states.append(state)
    answers = [search.answer(state) for state in states]
    best = min((answer[0] for answer in answers), key=lambda point: losses(scoring, point).sum())
    replicates = np.concatenate([answer[1 + FOLDS :] for answer in answers])
    as_good = np.concatenate([search.as_good(state) for state in states])
    evidence = zip(model.unknowns, best, replicates.T, as_good.T, strict=True)
    rows = [(unknown.key, unknown.unit, *unknown.judged(*shares)) for unknown, *shares in evidence]
    columns = ["key", "unit", "estimate", "low", "high", "status"]
    return pd.DataFrame(rows, columns=columns), answers[0][1 : 1 + FOLDS]


def _held_out(
    scoring: Forecaster, model: Model, fits: np.ndarray, fold: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The ends of each leg, under parameters that were chosen without its fold."""
    rows = np.arange(len(fold))
    fitted = np.array([scoring.ends(*model.arguments(point)) for point in fits])[fold, rows]
    trained = fold[:, None] != fold
    # Drift gets a diffusivity of its own, or it would lose merely by being too sure of itself.
    drifts = np.array([scoring.ends(Steering(), diffusivity=spread) for spread in _DRIFT_DIFFUSIVITIES])
    losses = np.array([scoring.scores(ends) for ends in drifts])
    chosen = np.array([losses[:, fold != number].sum(axis=1).argmin() for number in range(FOLDS)])
    return {
        FITTED: fitted,
        PASSIVE: drifts[chosen[fold], rows],
        OTHERS: scoring.like_the_others(trained, rng),
    }


def _tally(scores: dict[str, np.ndarray], worth: np.ndarray, resampled: np.ndarray) -> pd.DataFrame:
    rows = []
    for name, own in scores.items():
        bounds = [
            float(bound)
            for values in (own, own - scores[FITTED])
            for bound in percentile_interval((resampled * worth * values).sum(axis=1) / resampled.sum(axis=1))
        ]
        rows.append((name, np.mean(worth * own), *bounds))
    return pd.DataFrame(rows, columns=["model", "score_km", "low", "high", "excess_low", "excess_high"])


def _notes(observed: tracks.Tracks, legs: pd.DataFrame, left_out: dict[str, int], schools: bool) -> list[str]:
    notes = [*observed.notes, *([repr(observed)] if any(observed.dropped.values()) else [])]
    if reasons := [f"{count:,} {reason}" for reason, count in left_out.items() if count]:
        notes.append(f"Tracks or legs left out: {'; '.join(reasons)}.")
    if schools:
        notes.append(
            "The tracked animals are taken to be the whole school, so any neighbours that were not tracked "
            "have no part in the fit. Legs that were swum together are held out and resampled together."
        )
    elif legs["animal"].nunique() < FEWEST_GROUPS:
        notes.append(
            "With so few animals, stretches of track are held out and resampled instead. The intervals are "
            "for these animals, not for their population."
        )
    return notes

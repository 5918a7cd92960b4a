"""How far a model's flights are from real ones: in their habits, and in where they are some seconds on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import wasserstein_distance

from migrata.flock.model import rules
from migrata.flock.reading.flights import Flight, path_lengths
from migrata.flock.validation.models import CALIBRATED, MODELS, RANDOM, Models
from migrata.stats.bootstrap import REPLICATES, bootstrap_means
from migrata.stats.intervals import percentile_interval

HORIZONS = (1, 5, 30)  # seconds
FORECAST_EVERY = 5.0  # seconds
FORECAST_PAIRS = 8
FORECAST_BLOCK = 60.0  # seconds; errors closer in time are resampled together
SINUOSITY_EVERY = 5.0  # seconds


@dataclass(frozen=True)
class Habits:
    """One flight's steps (m), turns (degrees, left positive), neighbour distances (m) and sinuosity through
    time.
    """

    steps: np.ndarray
    turns: np.ndarray
    neighbours: np.ndarray
    sinuosity: pd.Series
    loops_per_bird: float
    share_home: float

    @classmethod
    def of(cls, flight: Flight, world: rules.Landscape) -> Self:
        steps = np.linalg.norm(np.diff(flight.positions, axis=0), axis=-1)
        turns = flight.turns
        (first, last) = flight.ends()
        marks = np.arange(SINUOSITY_EVERY, flight.duration, SINUOSITY_EVERY)
        at = np.round(marks / flight.step).astype(int)
        beeline = np.linalg.norm(flight.positions[at] - first, axis=-1)
        sinuosity = path_lengths(flight.positions)[at] / np.where(
            beeline > world.landing / 100, beeline, np.nan
        )
        return cls(
            steps[np.isfinite(steps)],
            turns[np.isfinite(turns)],
            flight.neighbour_distances(),
            pd.DataFrame(sinuosity, index=marks).median(axis=1),
            float(flight.loops().mean()),
            float(np.mean(np.linalg.norm(last - [world.loft_x, world.loft_y], axis=1) < 2 * world.landing)),
        )

    def values(self) -> dict[str, float]:
        return {
            "step_m": pd.Series(self.steps).median(),
            "abs_turn_deg": pd.Series(self.turns).abs().median(),
            "neighbour_m": pd.Series(self.neighbours).median(),
            "sinuosity": self.sinuosity.median(),
            "loops_per_bird": self.loops_per_bird,
            "share_home": self.share_home,
        }

    def distances(self, real: Self) -> dict[str, float]:
        """Wasserstein distances from the real distributions, and the typical factors between the rest."""
        closest = max(pd.Series(real.neighbours).median() / 20, 1e-6)
        spacing = [np.log(np.maximum(habits.neighbours, closest)) for habits in (self, real)]
        return {
            "step_distance_m": _apart(self.steps, real.steps),
            "turn_distance_deg": _apart(self.turns, real.turns),
            "neighbour_factor": np.exp(_apart(*spacing)),
            "sinuosity_factor": np.exp(np.log(self.sinuosity / real.sinuosity).abs().mean()),
        }


def _apart(one: np.ndarray, other: np.ndarray) -> float:
    return wasserstein_distance(one, other) if len(one) and len(other) else np.nan


def forecast_errors(flight: Flight, models: Models, rng: np.random.Generator) -> pd.DataFrame:
    """Metres between each bird and each model's forecast of it, a row for each start, bird and horizon.

    A forecast is the mean of runs in mirrored pairs, all from the state that the fixes so far give.
    """
    ahead = np.maximum(np.round(np.array(HORIZONS) / flight.step), 1).astype(int)
    truth = np.pad(flight.positions, ((0, ahead[-1]), (0, 0), (0, 0)), constant_values=np.nan)
    models = replace(models, world=models.world._replace(landing=0.0))
    rows = [np.empty((0, 2 + len(MODELS)))]
    for instant in range(2, len(flight.positions), max(1, round(FORECAST_EVERY / flight.step))):
        birds = np.isfinite(flight.states[instant - 1 : instant + 1, :, rules.X]).all(axis=0)
        if not birds.any():
            continue
        flock = flight.states[instant, birds]
        seen = truth[instant + ahead][:, birds]
        draws = rng.uniform(-1, 1, (FORECAST_PAIRS, ahead[-1], len(flock) + 1, 2))
        deviates = rng.standard_normal(FORECAST_PAIRS)
        errors = []
        for name in MODELS:
            runs = (
                zip([*draws, *-draws], [*deviates, *-deviates], strict=True)
                if name in RANDOM
                else [(draws[0], 0.0)]
            )
            mean = np.mean(
                [models.fly(name, flock, luck, flight.step, deviate)[ahead - 1] for luck, deviate in runs],
                axis=0,
            )
            errors.append(np.linalg.norm(mean - seen, axis=-1).ravel())
        block = np.full(seen[..., 0].size, instant * flight.step // FORECAST_BLOCK)
        rows.append(np.column_stack([block, np.repeat(HORIZONS, len(flock)), *errors]))
    table = pd.DataFrame(np.concatenate(rows), columns=["block", "seconds_ahead", *MODELS]).dropna()
    return table.astype({"seconds_ahead": int}).assign(flight=flight.name)


def error_table(errors: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Mean errors and their excess over the calibrated model's, with 95% intervals.

    Flights count equally. The bootstrap draws flights, then minutes within each.
    """
    tables = []
    for seconds, rows in errors.groupby("seconds_ahead"):
        flights = [flight for _, flight in rows.groupby("flight", sort=False)]
        means = np.array([flight[list(MODELS)].mean() for flight in flights])
        resampled = np.array(
            [bootstrap_means(flight[list(MODELS)], rng, flight["block"]) for flight in flights]
        )
        shape = len(flights), REPLICATES
        draws = resampled[rng.integers(len(flights), size=shape), rng.integers(REPLICATES, size=shape)].mean(
            axis=0
        )
        mean = means.mean(axis=0)
        own = MODELS.index(CALIBRATED)
        if rows.groupby(["flight", "block"]).ngroups < 3:
            unknown = np.full(len(MODELS), np.nan)
            low = high = excess_low = excess_high = unknown
        else:
            (low, high), (excess_low, excess_high) = map(
                percentile_interval, (draws, draws - draws[:, [own]])
            )
        table = {"seconds_ahead": seconds, "model": MODELS, "error_m": mean, "low": low, "high": high}
        table |= {"excess_m": mean - mean[own], "excess_low": excess_low, "excess_high": excess_high}
        table |= {"flights_worse": (means > means[:, [own]]).sum(axis=0)}
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)

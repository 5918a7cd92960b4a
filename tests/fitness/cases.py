"""Small synthetic cases shared by the fitness tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from migrata import fitness
from migrata.fitness.vertical.paths import best_depths
from migrata.fitness.vertical.water_column import WaterColumn

ROOT = Path(__file__).parents[2]


def example(name):
    return ROOT / "examples" / f"habitat_{name}.toml"


def habitat(name, **overrides):
    """An example habitat; `path__steps=8` sets `path.steps`."""
    return fitness.Habitat.from_file(example(name), {k.replace("__", "."): v for k, v in overrides.items()})


def best_curve(settings):
    column = WaterColumn.of(settings)
    return pd.DataFrame({"hour": column.hours, "depth_m": best_depths(column, settings.weights.values())})


def normal_traits(count, names="ab", seed=0):
    values = np.random.default_rng(seed).normal(size=(count, len(names)))
    return pd.DataFrame(values, columns=list(names)).assign(strategy=[f"s{n}" for n in range(count)])


def play(traits, score, pairs, luck=1.0, seed=0):
    """Random contests, which the higher score wins, give or take logistic luck."""
    random, score = np.random.default_rng([seed, 1]), np.asarray(score)
    first = random.integers(len(traits), size=pairs)
    second = (first + random.integers(1, len(traits), pairs)) % len(traits)
    won = score[first] - score[second] + luck * random.logistic(size=pairs) > 0
    names = traits["strategy"].to_numpy()
    return pd.DataFrame(
        {"winner": names[np.where(won, first, second)], "loser": names[np.where(won, second, first)]}
    )


def results(*pairs):
    """Contests from texts such as "AB", in which A beats B."""
    return pd.DataFrame([list(pair) for pair in pairs], columns=["winner", "loser"])


def tag(depth_at, days=4, noise=0.0, seed=0):
    """A record at Greenwich in mid-April, when solar time is UTC to within a minute."""
    hours = np.arange(days * 96) / 4
    depth = depth_at(hours) + noise * np.random.default_rng(seed).normal(size=len(hours))
    times = pd.Timestamp("2021-04-14", tz="UTC") + pd.to_timedelta(hours, "h")
    return pd.DataFrame({"time": times, "lon": 0.0, "depth_m": depth})


def migrating(hours):
    return 70 - 40 * np.cos(np.pi * hours / 12)

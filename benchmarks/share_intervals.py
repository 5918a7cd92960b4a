"""How often the 95% intervals of weighted shares hold the truth: `python -m benchmarks.share_intervals`.

Each release is run with many seeds in a synthetic current, and the truth is the mean of them all. The target
is 92% to 98%. The width is that of the mean interval, over 3.92 standard deviations between the seeds.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from tests.migration import seas

WALL = seas.box(1.4, 1.8, -1.5, 1.5)  # which nearly all reach
REEF = seas.box(1.4, 1.5, -0.03, 0.03)
FAR_REEF = seas.box(1.4, 1.5, 0.2, 0.3)
BY_WARMTH = {"sense": "temperature", "at": [4, 6], "values": ["0.2 per day", "3 per day"]}


def releases(folder):
    """Each kind of release by name, as changes to one scenario."""
    random = np.random.default_rng(0)

    def rows(name, **columns):
        pd.DataFrame({"lon": 1.0, "lat": 0.0, **columns}).to_csv(folder / name, index=False)
        return {"file": folder / name}

    one = {"points": [[1, 0]], "count": 1000, "weight": 1e6}
    uneven = rows("uneven.csv", weight=random.lognormal(0, 1, 1000))
    wild = rows("wild.csv", weight=random.lognormal(0, 2, 1000))
    farms = rows(
        "farms.csv", lat=np.linspace(-0.3, 0.3, 7), weight=10.0 ** random.uniform(2, 5, 7), count=150
    )
    pair = rows("pair.csv", lat=[0, 0.05], weight=[1, 1000], count=[900, 100])
    days = rows(
        "days.csv",
        time=pd.date_range("2020-01-01", periods=12, freq="6h"),
        weight=random.lognormal(5, 1, 12),
        count=80,
    )
    steady = {"points": [[1, 0]], "rate": "250 per day", "weight": 100}
    kinds = {
        "Equal weights, no deaths": (one, REEF, "0 per day"),
        "Nearly all arrive, and 1 animal in 400 lives": (one, WALL, "4 per day"),
        "Nearly all arrive, and 1 in 50,000 lives": (one, WALL, "8 per day"),
        "A few lucky particles outweigh the rest": (one, WALL, "15 per day"),
        "A small reef, with deaths": (one, REEF, "2 per day"),
        "A reef that 2% of particles reach": (one, FAR_REEF, "1 per day"),
        "Deaths that follow the temperature": (one, WALL, BY_WARMTH),
        "Log-normal weights, sigma 1": (uneven, REEF, "0 per day"),
        "Log-normal weights, sigma 1, with deaths": (uneven, WALL, "3 per day"),
        "Log-normal weights, sigma 2, with deaths": (wild, REEF, "1 per day"),
        "Seven farms of unlike size": (farms, REEF, "0.5 per day"),
        "Seven farms, and deaths by temperature": (farms, WALL, BY_WARMTH),
        "A few heavy particles among many light": (pair, REEF, "1 per day"),
        "Twelve releases of unlike size": (days, REEF, "1 per day"),
        "A steady release": (steady, WALL, "2 per day"),
    }
    for name, (release, ground, mortality) in kinds.items():
        yield name, {"release": release, "ground": {"polygon": ground}, "fish__mortality": mortality}
    yield (
        "A steady release, and a window",
        {
            "release": steady,
            "ground": {"polygon": REEF, "window": "1-2 d"},
            "fish__mortality": "1 per day",
        },
    )


def main(seeds=1000):
    ocean = seas.sea(east=0.3, temperature=lambda lon, lat, seconds: 5 + 5 * lat, days=4)
    print(
        f"Synthetic data, {seeds:,} seeds each.\n\n| Release | Share | Covered | Width |\n|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, keys in releases(Path(folder)):
            world = World.of(seas.scenario(days=4, transport__diffusivity="300 m2/s", **keys), ocean)
            engine = Engine(world, threads=1)
            drift = behaviours.from_scenario(world, None, None)
            runs = (swim_all(engine, drift, seed) for seed in range(seeds))
            share, low, high = np.array([(run.arrival()["arrived"], *run.interval()) for run in runs]).T
            covered = np.mean((low <= share.mean()) & (share.mean() <= high))
            width = np.mean(high - low) / (3.92 * share.std())
            print(f"| {name} | {share.mean():.2g} | {covered:.1%} | {width:.2f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

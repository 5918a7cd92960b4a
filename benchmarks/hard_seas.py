"""Evolution with `train_on = "own"` beside the optimum, in hard seas. `unseen_dates` scores other dates.

python -m benchmarks.hard_seas [SEA ...] [--seeds 10]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from migrata.migration import Scenario
from migrata.migration.evolution.baselines import simple_swimmers
from migrata.migration.evolution.breed import breed
from migrata.migration.evolution.trials import SCORING
from migrata.migration.optimal.ceiling import beaten, doubt_about, not_optimal
from migrata.migration.release import keys
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.wording import arrival_text
from tests.migration import seas

SCENARIOS = Path(__file__).parents[2] / "shared" / "scenarios"
SHARED = {"evolution.populations": "shared", "evolution.target": "plateau"}


def synthetic(ocean, points, ground, days, **keys):
    usual = {"release__count": 200, "behaviour__kind": "network", "ground": ground}
    return seas.scenario(points, days, "3 h", **usual, **keys), ocean


def gyres():
    """Meandering gyres, twice as fast as the fish, and a small ground."""

    def phase(lon, t):
        return np.pi * (lon + 0.25 * np.sin(t / (1.5 * seas.DAY)))

    ocean = seas.sea(
        lon=(0, 5),
        days=40,
        east=lambda lon, lat, t: -0.4 * np.sin(phase(lon, t)) * np.cos(np.pi * lat),
        north=lambda lon, lat, t: 0.4 * np.cos(phase(lon, t)) * np.sin(np.pi * lat),
    )
    keys = {
        "fish__speed": "0.18-0.22 m/s",
        "transport__diffusivity": "30 m2/s",
        "evolution__populations": "shared",
    }
    return synthetic(
        ocean, [(0.5, -0.5), (0.7, 0.8), (1.5, 1.4)], {"polygon": seas.box(4.2, 4.35, 0.4, 0.55)}, 40, **keys
    )


def skerries():
    """Islands on which fish strand, in a current across their way."""
    centres = np.random.default_rng(4).uniform([1, -1.8], [3.2, 1.8], (22, 2))
    ocean = seas.sea(
        days=25,
        spacing=0.05,
        north=0.12,
        land=lambda lon, lat: np.any([np.hypot(lon - x, lat - y) < 0.17 for x, y in centres], axis=0),
    )
    keys = {"fish__speed": "0.3 m/s", "transport": {"diffusivity": "20 m2/s", "coast": "strand"}}
    return synthetic(
        ocean, [(0.4, -1), (0.4, 0), (0.4, 1)], {"polygon": seas.box(3.6, 3.8, -0.2, 0.2)}, 25, **keys
    )


def date_line():
    """Two grounds beyond a jet, six sites, fish of many speeds and no dispersion."""
    ocean = seas.sea(
        lon=(177, 183),
        lat=(48, 52),
        days=40,
        north=lambda lon, lat, t: 0.7 * np.exp(-(((lon - 180 - 0.3 * np.sin(2 * lat)) / 0.4) ** 2)),
        temperature=lambda lon, lat, t: 9 - (lon - 177) ** 2 / 6,
    )
    grounds = {"south": seas.box(-178.2, -177.8, 48.6, 48.9), "north": seas.box(-177.6, -177.3, 50.8, 51.1)}
    points = [(lon, lat) for lon in (177.5, 178.6) for lat in (48.8, 50, 51.4)]
    return synthetic(ocean, points, {"polygons": grounds}, 40, fish__speed="0.15-0.4 m/s")


def straits():
    """A wall with two gaps. The nearer runs against the fish, faster than they swim."""
    ocean = seas.sea(
        days=30,
        spacing=0.05,
        east=lambda lon, lat, t: -0.6 * np.exp(-((lon - 2) ** 2 + lat**2) / 0.15),
        land=lambda lon, lat: (abs(lon - 2) < 0.12) & (abs(lat) > 0.12) & (abs(lat - 1.4) > 0.03),
    )
    keys = {"fish__speed": "0.3 m/s", "transport__diffusivity": "10 m2/s"}
    return synthetic(ocean, [(0.8, -0.3)], {"polygon": seas.box(3.2, 3.5, -0.5, -0.2)}, 30, **keys)


def shared(name, changes=None):
    return lambda: (Scenario.from_file(SCENARIOS / f"{name}.toml", changes or {}), None)


SEAS = {
    **{path.stem: shared(f"hard/{path.stem}") for path in sorted(SCENARIOS.glob("hard/*.toml"))},
    "capelin": shared("capelin", SHARED),
    **{sea.__name__: sea for sea in (gyres, skerries, date_line, straits)},
}


def measure(name, seeds):
    """What `evolve` does, except that all the seeds share one solution of the optimum."""
    scenario, ocean = SEAS[name]()
    seasons = Seasons.of(scenario.changed({"evolution.train_on": "own"}), ocean, threads=1)
    began = time.process_time()
    optima, _ = seasons.optima(seasons.training)
    solving = time.process_time() - began
    doubt = doubt_about(optima.values())
    rows = []
    for seed in seeds:
        fresh = keys.subseed(seed, SCORING)
        began = time.process_time()
        populations = breed(seasons.changed({"seed": seed}))
        seconds = time.process_time() - began
        swimmers = populations.behaviour, {season: optimum.behaviour for season, optimum in optima.items()}
        evolved, best = (seasons.pooled(seasons.swim(each, fresh)) for each in swimmers)
        doubt = doubt or beaten(best, {"evolved": evolved}, scenario.transport.diffusivity > 0)
        ratio = (evolved.arrival()["median_days"] or np.nan) / best.arrival()["median_days"]
        rows.append((evolved.arrival()["arrived"], ratio, populations.encoding.network.hidden, seconds))
    arrived, ratio, units, seconds = np.array(rows).T
    error = max(abs(optimum.error) for optimum in optima.values())
    print(f"{name} (synthetic)" if seasons.worlds[0].synthetic else name)
    print(f"  optimal: {arrival_text(best.arrival())}; error {error:.1%}; {solving:.1f} CPU s")
    print(f"  evolved: {arrived.min():.1%} to {arrived.max():.1%} arrived (median {np.median(arrived):.1%})")
    print(f"    in {ratio.min():.3f} to {ratio.max():.3f} times as long (median {np.median(ratio):.3f})")
    print(f"    {units.min():.0f} to {units.max():.0f} hidden units; {seconds.max():.1f} CPU s at most")
    print(f"    {np.sum((arrived >= 0.97) & (ratio <= 1.05))} of {len(rows)} seeds bring 97% home within 5%")
    for rival in simple_swimmers(seasons)[1:]:
        print(f"  {rival.name}: {arrival_text(seasons.pooled(seasons.swim(rival, fresh)).arrival())}")
    print(f"  {not_optimal(doubt)}" if doubt else "  The optimum is a ceiling.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seas", nargs="*", default=list(SEAS), metavar="|".join(SEAS))
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for sea in arguments.seas:
        measure(sea, range(1, arguments.seeds + 1))

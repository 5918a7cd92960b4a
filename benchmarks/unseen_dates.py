"""Default evolution, judged on dates that the fish never saw, beside its targets.

python -m benchmarks.unseen_dates [SEA ...] [--seeds 5]   the seas that judge: never tune on these
python -m benchmarks.unseen_dates --tuning [--seeds 2]    other routes and dates: tune on these alone
python -m benchmarks.unseen_dates --advice                what each piece of advice gains on the tuning routes
python -m benchmarks.unseen_dates --coverage              how often an interval holds other years' mean

Each figure is the median over the seeds. `ratio` is the median of each fish's days over its days on the
optimal route, where one that fails counts as the slowest. `CPU s` is all of `evolve` on one thread, once its
code is compiled, the optimum included.
"""

import argparse
import datetime as dt
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from migrata import migration
from migrata.core.settings import parse_overrides
from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine
from migrata.migration.optimal.solve import solve
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.synthetic.barents import synthetic_barents
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration.seas import box

SHARED = Path(__file__).parents[2] / "shared"
MOST_SECONDS = 20
FRESH = 12345  # the seed of the fish that judge


class Sea(NamedTuple):
    """`evolve` is run on the first scenario, and its networks are judged in them all."""

    scenarios: list[migration.Scenario]
    oceans: list[Ocean | None]
    arrived: float = 0.0
    ratio: float = np.inf


def released_daily(name, first_day, last_day, days, route=None):
    """A hard sea's fish, released on these days of its file, with so many `days` to arrive."""
    scenario = migration.Scenario.from_file(SHARED / f"scenarios/hard/{name}.toml")
    start = Ocean.open(scenario.ocean).times[0]
    dates = [start + dt.timedelta(day) for day in range(first_day, last_day + 1)]
    changes = {
        "time.start": dates[0],
        "time.end": dates[-1] + dt.timedelta(days),
        "release.waves": [{"time": date, "share": 1 / len(dates)} for date in dates],
        "ground.window": f"0-{days} d",
        "evolution": {},
    }
    if route:
        changes |= {"release.points": route[0], "ground.polygon": box(*route[1])}
    return [scenario.changed(changes)], [None]


@cache
def winter(year):
    return synthetic_barents(year, days=45, resolution=1 / 6)


def winters(training, scored):
    """Capelin in synthetic years, with 30 days to arrive, so that a slow route fails."""
    capelin = migration.Scenario.from_file(SHARED / "scenarios/capelin.toml")
    changes = {"ocean": {}, "release.waves": [], "release.count": 250, "evolution": {}}
    scenarios = [
        capelin.changed(changes | {"time.start": f"{year}-01-10T12:00Z", "time.end": f"{year}-02-09T12:00Z"})
        for year in scored
    ]
    first = xr.concat([winter(year) for year in sorted([*training, scored[0]])], "time")
    return scenarios, [Ocean.from_dataset(data) for data in (first, *map(winter, scored[1:]))]


CAPE = [[23, -38.5], [25, -37.5], [27, -38], [29, -37]], (16.5, 17.5, -33, -32)
DOWN = [[31, -30.8], [32.5, -31], [30.5, -32.5], [33, -32.5]], (20.5, 21.5, -35.5, -34.8)
ALGERIAN = [[6, 38], [6, 39], [5.5, 37.6], [6.5, 38.5]], (3, 3.6, 37.9, 38.4)
BANK = [[29, -35.5], [31, -34.5], [27.5, -37]], (19.5, 20.5, -35.6, -35)
MALTA = [[19, 34], [18.5, 35], [19.5, 33.4]], (16, 16.6, 34.6, 35.1)
SEAS = {
    "autumn": lambda: Sea(*released_daily("agulhas", 251, 275, 90), 0.92, 1.40),
    "january": lambda: Sea(*released_daily("agulhas", 0, 24, 90), 0.80, 1.30),
    "cape": lambda: Sea(*released_daily("agulhas", 251, 275, 90, CAPE), 0.98, 1.40),
    "down": lambda: Sea(*released_daily("agulhas", 251, 275, 90, DOWN), 0.99, 1.06),
    "barents": lambda: Sea(*winters(range(2001, 2005), [*range(2005, 2009), *range(2011, 2015)]), 0.99, 1.06),
    "mediterranean": lambda: Sea(*released_daily("mediterranean", 45, 55, 35, ALGERIAN)),
    "bank": lambda: Sea(*released_daily("agulhas", 30, 54, 60, BANK)),
    "malta": lambda: Sea(*released_daily("mediterranean", 45, 55, 35, MALTA)),
}

_OFF_AFRICA = {
    "up": None,
    "round": CAPE,
    "along": DOWN,
    "east": ([[17, -34], [17.5, -35.5], [18.5, -36.5]], (31, 32, -35, -34)),
    "bay": ([[32, -37], [30, -38], [33, -35]], (25.5, 26.5, -34.5, -33.9)),
    "north-west": ([[19, -38], [21, -37.5], [18, -37]], (15.5, 16.5, -32, -31)),
    "west": ([[33, -34], [31, -36], [32, -38]], (22.5, 23.5, -35, -34.3)),
    "durban": ([[27, -36], [29, -36.5], [26, -37.5]], (30, 31, -31.5, -30.6)),
}
_IN_THE_MEDITERRANEAN = {
    "ionian": ([[17, 35], [18, 34.5], [17.5, 36]], (19.8, 20.4, 35.3, 35.8)),
    "levantine": ([[29, 33], [29.5, 34], [28.8, 34.5]], (26, 26.6, 33.2, 33.7)),
    "tyrrhenian": ([[11, 39], [12, 38.8], [10.6, 40]], (13, 13.6, 40, 40.5)),
    "ibiza": ([[1, 37], [1.5, 37.8], [2, 37.2]], (4.3, 4.9, 38.3, 38.8)),
    "libyan": ([[25, 33], [24.5, 33.8], [25.5, 32.6]], (22, 22.6, 33.8, 34.3)),
    "nile": ([[33, 33], [32.5, 32.5], [33.5, 33.8]], (29.8, 30.4, 32.6, 33.1)),
    "sirte": ([[18.5, 32], [18, 33], [19, 33.3]], (15.5, 16.1, 33.3, 33.8)),
    "sardinia": ([[5.5, 41.5], [6.5, 41.8], [5, 40.8]], (7.2, 7.8, 39, 39.5)),
}
TUNING = {  # on dates that score none of SEAS
    **{
        name: lambda route=route: Sea(*released_daily("agulhas", 115, 160, 90, route))
        for name, route in _OFF_AFRICA.items()
    },
    **{
        name: lambda route=route: Sea(*released_daily("mediterranean", 0, 9, 35, route))
        for name, route in _IN_THE_MEDITERRANEAN.items()
    },
    "winters": lambda: Sea(*winters(range(2031, 2035), range(2035, 2043))),
}


class Judge:
    """The same fresh fish under any behaviour, beside their days on the optimal route."""

    def __init__(self, sea):
        self.engines = [
            Engine(World.of(*each), threads=1) for each in zip(sea.scenarios, sea.oceans, strict=True)
        ]
        self.optimal = self.days([solve(engine).behaviour for engine in self.engines])
        self.straight = self(lambda world: behaviours.fixed_rule(world, "straight"))

    def days(self, by_engine):
        final = [swim_all(*each, FRESH).final for each in zip(self.engines, by_engine, strict=True)]
        return np.concatenate([each["days"].where(each["status"] == "arrived", np.inf) for each in final])

    def __call__(self, behaviour_in):
        days = self.days([behaviour_in(engine.world) for engine in self.engines])
        possible = np.isfinite(self.optimal)
        return np.isfinite(days).mean(), np.median(days[possible] / self.optimal[possible])


def measure(sea, judge, seeds, changes):
    """For each seed: the share arrived, the ratio and the CPU seconds; and each one's form of network."""
    rows = []
    forms = []
    for seed in seeds:
        scenario = sea.scenarios[0].changed({"seed": seed, **changes})
        began = time.process_time()
        evolved = migration.evolve(scenario, ocean=sea.oceans[0], threads=1)
        seconds = time.process_time() - began
        rows.append((*judge(lambda world, kept=evolved.networks: behaviours.evolved(world, kept)), seconds))
        chosen = evolved.summary().get("validation")
        forms.append(f"{chosen['form']} {chosen['generations']}" if chosen else "not validated")
    return np.array(rows), forms


def warm_up(sea):
    quick = {"evolution.generations": 1, "release.count": 5}
    migration.evolve(sea.scenarios[0].changed(quick), ocean=sea.oceans[0], threads=1)


def table(seas, seeds, changes):
    print(f"{'':22}{'straight':>13}{'evolved':>14}{'seeds':>27}{'CPU s':>7}  target")
    for name, make in seas.items():
        sea = make()
        judge = Judge(sea)
        warm_up(sea)
        rows, forms = measure(sea, judge, seeds, changes)
        arrived, ratio, seconds = np.median(rows, axis=0)
        low, high = rows.min(axis=0), rows.max(axis=0)
        met = {
            "arrived": arrived >= max(sea.arrived, judge.straight[0]),
            "ratio": ratio <= sea.ratio,
            "seconds": seconds < MOST_SECONDS,
        }
        missed = [target for target, holds in met.items() if not holds]
        label = f"{name} (synthetic)" if judge.engines[0].world.synthetic else name
        print(
            f"{label:22}{judge.straight[0]:7.1%}{judge.straight[1]:6.2f}{arrived:8.1%}{ratio:6.3f}"
            f"{low[0]:8.1%}-{high[0]:6.1%}{low[1]:7.2f}-{high[1]:4.2f}{seconds:7.1f}  "
            f"{'MISSED ' + ', '.join(missed) if missed else 'met'}  [{'; '.join(forms)}]",
            flush=True,
        )


def advice(seeds):
    """Each mistake that a note warns of, beside the default, as means over routes."""
    own_senses = ["longitude", "latitude", "distance", "current_east", "current_north"]
    mistakes = {
        "the default": {},
        "one run's dates to train on": {
            "evolution.train_on": ["2002-08-18"],
            "evolution.score_on": ["2002-04-26"],
        },
        "network.senses": {"network.senses": own_senses},
        "per-point populations (no cure)": {"evolution.populations": "per-point"},
        'start = "restarts"': {"evolution.start": "restarts"},
        "target = 0.9": {"evolution.target": 0.9},
        "network.hidden = 36 (no cure)": {"network.hidden": 36},
    }
    seas = [TUNING[name]() for name in ("up", "round", "bay", "west", "durban")]
    judges = [Judge(sea) for sea in seas]
    for name, changes in mistakes.items():
        rows = np.vstack([measure(*each, seeds, changes)[0] for each in zip(seas, judges, strict=True)])
        print(
            f"{name:32}{rows[:, 0].mean():7.1%} arrived; median ratio {np.median(rows[:, 1]):.3f}", flush=True
        )


def coverage(seeds, years=range(2101, 2131)):
    """Each of many synthetic years is scored alone. Does its interval hold the mean of them all?"""
    from migrata.migration.evolution.across_dates import HELD_OUT, intervals_over_dates

    for seed in seeds:
        sea = Sea(*winters(range(2031 + 4 * seed, 2035 + 4 * seed), years))
        evolved = migration.evolve(sea.scenarios[0].changed({"seed": seed}), ocean=sea.oceans[0], threads=1)
        by_date = evolved.seasons.query("swimmer == 'evolved'").copy()
        found = []
        for scenario, ocean in zip(sea.scenarios, sea.oceans, strict=True):
            fates = migration.simulate(scenario, ocean=ocean, networks=evolved.networks, threads=1).fates
            by_date.loc[by_date["role"] == HELD_OUT, list(fates.arrival())] = list(fates.arrival().values())
            intervals = intervals_over_dates(fates, by_date)
            found.append(
                [*fates.arrival().values(), *fates.interval(), *np.concatenate(list(intervals.values()))]
            )
        share, days, *ends = np.transpose(found)
        means = share.mean(), share.mean(), np.median(days)
        held = [
            np.mean((low <= mean) & (mean <= high))
            for mean, low, high in zip(means, ends[::2], ends[1::2], strict=True)
        ]
        print(
            f"Seed {seed}, synthetic: the share's interval holds in {held[1]:.0%} of years "
            f"({held[0]:.0%} from the fish alone), and that of the days in {held[2]:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seas", nargs="*", metavar="SEA")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    for flag in ("--tuning", "--advice", "--coverage"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    numbers = range(1, arguments.seeds + 1)
    if arguments.advice:
        advice(numbers)
    elif arguments.coverage:
        coverage(numbers)
    else:
        chosen = {
            name: (SEAS | TUNING)[name] for name in arguments.seas or (TUNING if arguments.tuning else SEAS)
        }
        table(chosen, numbers, parse_overrides(arguments.set))

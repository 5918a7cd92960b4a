"""CPU seconds of jobs on laboratories' tables, at two sizes, on one thread. All data is synthetic.

A command's time includes its start, its files and its report. A call's is that of the work alone.
"""

import argparse
import os
import tempfile
import time
from contextlib import chdir
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np
import pandas as pd
from origin_commands import CHEMISTRY, SCENARIO, run

from migrata import fitness, joins, migration, origin, tracks

RNG = np.random.default_rng(0)


def strata(size):
    for name, count in (("baseline", 300), ("catch", 2000 * size)):
        stock = RNG.integers(2, size=count)
        fish = pd.DataFrame(RNG.normal(2 * stock[:, None], 1, (count, 2)), columns=["a", "b"])
        fish.assign(stock=stock, year=RNG.integers(10 * size, size=count)).to_csv(f"{name}.csv", index=False)
    options = {
        "group": "stock",
        "features": ["a", "b"],
        "by": ["year"],
        "models": ["lda", "qda"],
        "threads": 1,
    }
    flags = "--group stock --features a,b --by year --models lda,qda --threads 1"
    return (
        f"{2000 * size:,} fish in {10 * size} strata",
        f"origin classify baseline.csv --unknown catch.csv {flags}",
        lambda: origin.classify("baseline.csv", unknown="catch.csv", **options),
    )


def interpolate(size):
    lon, lat = RNG.uniform([-115, 30], [-85, 50], (200 * size, 2)).T
    values = RNG.normal(10 * np.sin(lon / 4) - 5 * lat, 8)
    pd.DataFrame({"lon": lon, "lat": lat, "d2H": values}).to_csv("samples.csv", index=False)
    return (
        f"{200 * size:,} sites, 15,000 cells",
        "origin interpolate samples.csv --tracer d2H --threads 1",
        lambda: origin.interpolate("samples.csv", tracer="d2H", threads=1),
    )


def transects(size):
    migration.init(with_ocean=True)
    Path("fry.toml").write_text(SCENARIO.format(count=20_000))
    Path("otolith.toml").write_text(CHEMISTRY)
    spots = pd.MultiIndex.from_product([range(20 * size), range(5, 300, 5)], names=["fish_id", "distance_um"])
    table = pd.DataFrame(
        {"d18o": RNG.normal(3.5, 0.1, len(spots)), "radius_um": 300, "capture_day": 55}, spots
    )
    table.to_csv("spots.csv")
    scenario = migration.Scenario.from_file("fry.toml")
    return (
        f"{20 * size} fish of 59 spots, 20,000 routes",
        "otolith locate fry.toml otolith.toml spots.csv --check 0 --threads 1",
        lambda: joins.locate(scenario, "otolith.toml", "spots.csv", check=0, threads=1),
    )


def walks(animals, steps):
    headings = RNG.normal(0, 0.1, steps).cumsum() + RNG.normal(0, 0.2, (animals, steps))
    return np.exp(1j * headings).cumsum(axis=1)


def arena(size):
    places = 3 * walks(10, 10_000 * size).ravel()
    index = pd.MultiIndex.from_product([range(10), range(10_000 * size)], names=["id", "frame"])
    pd.DataFrame({"x": places.real, "y": places.imag}, index).round(2).to_csv("tank.csv")
    return (
        f"{len(index):,} fixes",
        "tracks describe tank.csv --arena px",
        lambda: tracks.describe("tank.csv", arena="px"),
    )


def loggers(size):
    files = []
    for flight in range(2 * size):
        for bird, path in enumerate(walks(10, 3000)):
            places = 3e-5 * np.pad(path, 1000, "edge")
            files.append(f"f{flight}_b{bird}.csv")
            table = pd.DataFrame({"time_s": np.arange(5000) / 5, "lon": 9 + places.real, "lat": places.imag})
            table.round(7).to_csv(files[-1], index=False)
    return (
        f"{len(files)} files of 5,000 fixes",
        f"tracks describe {' '.join(files)} --file-names {{flight}}_{{animal}} --trim 50m",
        lambda: tracks.describe(files, file_names="{flight}_{animal}", trim="50 m"),
    )


def matrix(size):
    ability = RNG.normal(size=30 * size)
    wins = RNG.poisson(3 / (1 + np.exp(ability - ability[:, None]))) * (1 - np.eye(len(ability), dtype=int))
    names = [f"hen{number}" for number in range(len(ability))]
    pd.DataFrame(wins, names, names).to_csv("matrix.csv")
    return f"{len(names)} animals", "fitness learn matrix.csv", lambda: fitness.learn(None, "matrix.csv")


def league(size):
    home = RNG.integers(100, size=20_000 * size)
    away = (home + RNG.integers(1, 100, len(home))) % 100
    goals = {"home_goals": RNG.poisson(1.3 + home / 100), "away_goals": RNG.poisson(1 + away / 100)}
    pd.DataFrame({"home": home, "away": away, **goals}).to_csv("league.csv", index=False)
    return f"{len(home):,} matches", "fitness learn league.csv", lambda: fitness.learn(None, "league.csv")


def hauls(size):
    index = pd.MultiIndex.from_product(
        [range(20 * size), range(0, 24, 3), range(0, 200, 25)], names=["day", "hour", "top"]
    )
    table = (
        index.to_frame(index=False)
        .eval("bottom = top + 25")
        .assign(volume_m3=RNG.uniform(20, 80, len(index)))
    )
    centre = 100 - 60 * np.cos(table["hour"] * np.pi / 12)
    table["count"] = RNG.poisson(table["volume_m3"] * np.exp(-(((table["top"] - centre) / 40) ** 2)))
    table.to_csv("hauls.csv", index=False)
    return f"{len(table):,} hauls", "fitness infer hauls.csv", lambda: fitness.infer("hauls.csv")


JOBS = {job.__name__: job for job in (strata, interpolate, transects, arena, loggers, matrix, league, hauls)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    print("| Job | Input | Command, CPU s | Call, CPU s |\n|---|---|---|---|")
    for name in parser.parse_args().jobs or JOBS:
        for size in (1, 10):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                what, command, call = JOBS[name](size)
                if size == 1:
                    call()  # imports and compiling
                started = time.process_time()
                call()
                seconds = time.process_time() - started
                print(
                    f"| {name} | {what} | {run(f'{command} --out run', folder):.1f} | {seconds:.2f} |",
                    flush=True,
                )

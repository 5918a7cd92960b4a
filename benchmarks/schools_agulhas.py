"""Schools beside lone fish on Agulhas dates that their networks never saw, as docs/schools-agulhas.md has it.

`python -m benchmarks.schools_agulhas` prints that page's table, in about five minutes on one core.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from migrata import migration
from migrata.stats.intervals import t_margin
from tests.manual import follow

CURRENTS = Path(__file__).resolve().parents[2] / "shared/data/real_seas/long/globcurrent_agulhas_2002.nc"
SEEDS = range(1, 6)
ERRORS = (0, 30, 60, 90)
PERIOD_DAYS = 20  # fish that leave within so many days meet much the same eddies, and so count as one date
WAYS = ("school", "alone")
LEAST_FISH = 100  # for a mean of days


def fates_under(seed):
    """A row for each fish and compass, with whether it arrived and in how many days, in each of the WAYS."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copy(CURRENTS, ".")
        follow("schools-agulhas.md", "The study", lambda *command: SimpleNamespace(status=0))  # for its files
        networks = migration.evolve(
            migration.Scenario.from_file("way.toml", {"seed": seed}), threads=1
        ).networks
        scenario = migration.Scenario.from_file("schools.toml", {"seed": seed, "behaviour.networks": None})
        tables = []
        for error in ERRORS:
            table = {}
            for way, heed in zip(WAYS, (scenario.school.heed, 0), strict=True):
                changes = {"compass.error": error, "school.heed": heed, "output.every": "never"}
                result = migration.simulate(scenario.changed(changes), networks=networks, threads=1)
                table[f"arrived_{way}"] = arrived = result.final["status"] == "arrived"
                table[f"days_{way}"] = result.final["days"].where(arrived)
            period = (result.fish["released"] - result.fish["released"].min()).dt.days // PERIOD_DAYS
            tables.append(pd.DataFrame(table).assign(seed=seed, error=error, period=period))
    return pd.concat(tables, ignore_index=True)


def estimate(fates, values):
    """The mean of some values of the fish, and its 95% margin over both networks and periods of release."""
    if values.count() < LEAST_FISH:
        return np.nan, np.nan
    by_cluster = [values.groupby(fates[cluster]).mean().dropna() for cluster in ("seed", "period")]
    error = np.sqrt(sum(means.sem() ** 2 for means in by_cluster))
    return values.mean(), float(t_margin(error, min(map(len, by_cluster)) - 1))


def estimates(fates):
    """By compass, each measure's mean and margin. A gain in days is of the fish that arrive both ways."""
    rows = {}
    for error, own in fates.groupby("error"):
        measures = {name: own[name] * 1.0 for name in own if name.endswith(WAYS)}
        for measure in ("arrived", "days"):
            measures[f"{measure}_gain"] = measures[f"{measure}_school"] - measures[f"{measure}_alone"]
        rows[error] = {name: estimate(own, values) for name, values in measures.items()}
    return rows


def study():
    return estimates(pd.concat(map(fates_under, SEEDS), ignore_index=True))


def print_table(rows):
    print("| Error | Arrived in schools | Alone | Gain, in points | Days in schools | Alone | Change |")
    print("|---" * 7 + "|")
    for error, row in rows.items():
        cells = [f"{error}°"]
        for measure, factor, unit in (("arrived", 100, "%"), ("days", 1, "")):
            cells += [f"{row[f'{measure}_{way}'][0] * factor:.1f}{unit}" for way in WAYS]
            gain, margin = np.multiply(row[f"{measure}_gain"], factor)
            cells.append(f"{gain:+.1f} ({gain - margin:+.1f} to {gain + margin:+.1f})")
        print(f"| {' | '.join('Too few' if 'nan' in cell else cell for cell in cells)} |")


if __name__ == "__main__":
    print_table(study())

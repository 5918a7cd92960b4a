"""Do the joins' regions and intervals hold the truth as often as they say? All data are synthetic.

python3 run.py python -m benchmarks.joins [otoliths] [fitting]
"""

import sys
import time

import numpy as np

from migrata import joins, migration
from migrata.migration.barents import synthetic_barents
from migrata.ocean import Ocean
from tests.joins.test_fitting import HEADING, recoveries
from tests.migration import seas

FITS = 100


def otoliths():
    """The manual's example, with more routes and more fish to test on."""
    ocean = Ocean.from_dataset(synthetic_barents())
    scenario = migration.Scenario.from_dict(
        {
            "time": {"start": "2016-01-10T12:00:00Z", "end": "2016-03-10T12:00:00Z", "step": "6 h"},
            "release": {"polygon": [[15, 71], [45, 71], [45, 77], [25, 76], [15, 74]], "count": 50_000},
            "transport": {"diffusivity": "200 m2/s"},
        }
    )
    settings = {
        "fractionation": "kim2007",
        "mixing": {"slope": 0.6, "intercept": -20.7, "sd": 0.1},
        "population_sd": 0.15,
        "bands": {name: f"{15 * k}-{15 * k + 15} d" for k, name in enumerate("ABCD")},
    }
    caught = joins.record_otoliths(scenario.changed({"release.count": 20}), settings, ocean=ocean).profiles
    last = caught[caught["age_range"] == "D"].set_index("fish_id")
    capture = last[["true_lon", "true_lat"]].set_axis(["capture_lon", "capture_lat"], axis=1)
    known = caught.join(capture.assign(capture_day=53), on="fish_id", how="inner")
    for name, profiles in {"The otolith alone": caught, "With the place of capture": known}.items():
        check = joins.locate(scenario, settings, profiles, check=2000, ocean=ocean).check
        print(f"{name}\n{check.round(3).to_string(index=False)}\n")


def fitting():
    """Tags drawn from the closed form of drift, swimming and dispersion in a uniform stream."""
    ocean, truth = seas.sea(lon=(0, 6), lat=(-3, 3), east=0.05), np.array([60, 0.2, 400])
    scenario, rows, began = seas.scenario(days=10, step="12 h", **HEADING), [], time.perf_counter()
    for seed in range(FITS):
        tags, ranges = (
            recoveries(*truth, count=60, seed=seed),
            {"speed": "0-1 m/s", "diffusivity": "1-10000 m2/s"},
        )
        found = joins.fit_behaviour(scenario.changed({"seed": seed}), tags, ocean=ocean, threads=1, **ranges)
        rows.append(found.parameters[["estimate", "low", "high"]].to_numpy().T)
    estimate, low, high = np.stack(rows, axis=1)
    print(f"{FITS} fits to 60 tags, {(time.perf_counter() - began) / FITS:.1f} s each")
    for index, key in enumerate(found.parameters["key"]):
        covered = np.mean((low[:, index] <= truth[index]) & (truth[index] <= high[:, index]))
        mean, sd = estimate[:, index].mean(), estimate[:, index].std()
        print(
            f"{key}: true {truth[index]:g}, mean {mean:.4g}, sd {sd:.2g}, 95% intervals cover {covered:.0%}"
        )


if __name__ == "__main__":
    for study in (otoliths, fitting):
        if study.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            study()

"""Do the joins' regions and intervals hold the truth as often as they say? All data are synthetic.

python3 run.py python -m benchmarks.joins [otoliths] [transects] [tags] [tracks]
"""

import sys

import numpy as np

from migrata import joins, migration
from migrata.migration.synthetic.barents import synthetic_barents
from migrata.ocean import Ocean
from tests.joins.test_fitting import HEADING, recoveries
from tests.joins.test_otoliths import coverage_of_transects
from tests.migration import seas

FITS = 50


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


def transects():
    """Fish that drift through a steep gradient, and are dated as if their otoliths grew evenly."""
    for power in (1, 1.5, 2):
        for sd in (0, None):
            covered, km2 = coverage_of_transects(power, sd, fish=300, routes=20_000)
            print(f"Radius as age to the power {power}, dating_sd {sd}: {covered:.1%} in {km2:,.0f} km2")


def tags():
    """Recoveries drawn from the closed form of drift, swimming and dispersion in a uniform stream."""
    ocean, truth = seas.sea(lon=(0, 6), lat=(-3, 3), east=0.05), [60, 0.2, 400]
    scenario = seas.scenario(days=10, step="12 h", **HEADING)
    _cover("60 tags", truth, lambda seed: recoveries(*truth, count=60, seed=seed), scenario, ocean=ocean)


def _offset(senses, parameters, memory):
    return senses.gradient_bearing + parameters.turn


def tracks():
    """The manual's rule among eddies, where the score is rugged."""
    options = {"ocean": Ocean.from_dataset(synthetic_barents(days=30)), "rule": _offset}
    scenario = migration.Scenario.from_dict(
        {
            "time": {"start": "2016-01-10T12:00:00Z", "end": "2016-01-25T12:00:00Z", "step": "6 h"},
            "release": {"polygon": seas.box(26, 44, 73, 76), "count": 40},
            "fish": {"speed": "0.15 m/s"},
            "transport": {"diffusivity": "300 m2/s"},
            "behaviour": {"kind": "custom", "parameters": {"turn": 40}},
        }
    )

    def observed(seed):
        swum = migration.simulate(scenario.changed({"seed": 1000 + seed}), **options).trajectories
        return swum.to_dataframe().reset_index()[["trajectory", "time", "lon", "lat"]]

    free = scenario.changed({"behaviour.parameters.turn": [-180, 180]})
    _cover("40 tracks", [40, 0.15, 300], observed, free, **options)


def _cover(name, truth, observed, scenario, **options):
    rows, options = [], options | {"speed": "0-1 m/s", "diffusivity": "1-10000 m2/s", "threads": 1}
    for seed in range(FITS):
        found = joins.fit_behaviour(scenario.changed({"seed": seed}), observed(seed), **options).parameters
        rows.append(found[["estimate", "low", "high"]].to_numpy())
    print(f"{FITS} fits to {name}")
    for key, true, (estimate, low, high) in zip(found["key"], truth, np.stack(rows, axis=2), strict=True):
        covered = np.mean((low <= true) & (true <= high))
        print(
            f"  {key}: true {true:g}, got {estimate.mean():.4g} ± {estimate.std():.2g}; {covered:.0%} covered"
        )


if __name__ == "__main__":
    for study in (otoliths, transects, tags, tracks):
        if study.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            study()

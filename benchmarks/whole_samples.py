"""How often do the tests of a whole sample refuse sound samples, and unsound ones? All data is synthetic."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from migrata import origin
from migrata.origin.isoscapes.raster import Raster


def catch_is_refused(rng, fish=60, caught=200, tracers=2, groups=2, skewed=False, years=1, strangers=0.0):
    shifts = rng.normal(0, 0.5, (years, groups, tracers))
    centres = 3 * np.eye(max(groups, tracers + 1), tracers, -1)[:groups]

    def draw(stock):
        year, shape = rng.integers(years, size=len(stock)), (len(stock), tracers)
        noise = (rng.gamma(2, size=shape) - 2) / 2**0.5 if skewed else rng.normal(size=shape)
        values = noise + centres[stock] + shifts[year, stock] * (years > 1)
        return pd.DataFrame(values).add_prefix("t").assign(stock=stock, year=year)

    baseline = draw(np.arange(fish * groups) % groups)
    unsampled = np.arange(caught) < strangers * caught
    catch = draw(np.where(unsampled, 1, rng.choice(groups, caught, p=rng.dirichlet(np.ones(groups)))))
    catch["t1"] += 2 * unsampled
    options = {"group": "stock", "features": list(catch)[:tracers], "cohort": "year" if years > 1 else None}
    quick = {"models": ["lda"], "folds": 3, "inner_folds": 2, "bootstraps": 100, "threads": 1}
    return origin.classify(baseline, unknown=catch, **options, **quick).is_no_mixture


def sample_is_refused(rng, isoscape, origins=(0.25, 9.75), animals=50, freedom=np.inf):
    noise = rng.standard_t(freedom, animals) if freedom < np.inf else rng.normal(size=animals)
    table = pd.DataFrame({"x": rng.uniform(*origins, animals) + noise})
    return bool(origin.assign(table, {"x": isoscape}, tissue={"x": {"sd": 1}}, threads=1).misfit)


def checks(replicates):
    catches = {
        "Sound catch: normal": {},
        "Sound catch: skewed, 1,000 fish on a baseline of 2 × 25": {
            "skewed": True,
            "fish": 25,
            "caught": 1000,
        },
        "Sound catch: 4 groups, 6 tracers": {"groups": 4, "tracers": 6, "fish": 40},
        "Sound catch: 4 cohorts": {"years": 4, "fish": 100},
        "Half of the catch from a stock 2 sd beside a sampled one": {"strangers": 0.5},
        "A quarter of it": {"strangers": 0.25},
    }
    samples = {
        "Sound sample: from anywhere on the isoscape": {},
        "Sound sample: 200, all from its very edge": {"origins": (0.25, 0.25), "animals": 200},
        "Sound sample: heavy tails (t, 5 df)": {"freedom": 5},
        "A sample 1 sd beyond the isoscape": {"origins": (-0.75, -0.75)},
    }
    rng = np.random.default_rng(0)
    print(f"| Sample | Refused, of {replicates} |\n|---|---|")
    for name, case in catches.items():
        print(
            f"| {name} | {np.mean([catch_is_refused(rng, **case) for _ in range(replicates)]):.0%} |",
            flush=True,
        )
    with tempfile.TemporaryDirectory() as folder:
        raster, path = Raster(0, 0, 0.5, 0.5, (20, 20)), Path(folder) / "x.tif"
        raster.write_geotiff(path, {"mean": raster.centres()[0]}, synthetic=True)
        for name, case in samples.items():
            refused = [sample_is_refused(rng, path, **case) for _ in range(replicates)]
            print(f"| {name} | {np.mean(refused):.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    checks(parser.parse_args().replicates)

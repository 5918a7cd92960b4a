"""Recover known genes from synthetic flights, starting far from them, by both algorithms.

Usage: python benchmarks/flock_recovery.py [--replicates N] [--flights N] [--seed N] [CASE...]
"""

import argparse

import pandas as pd

from migrata import flock
from migrata.flock.calibration.result import MAIN_GENES
from migrata.flock.demo import FAR_START, TRUTH

WEAK_START = flock.Genes(alignment=4, cohesion=4, compass=1, map=0, vision=20, speed=8, speed_spread=2)
CASES = {
    "full": (TRUTH, FAR_START),
    "paper": (flock.PAPER, WEAK_START),
    "plain": (flock.Genes(alignment=16, cohesion=20, compass=14, speed=14, speed_spread=4), FAR_START),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", default=list(CASES))
parser.add_argument("--replicates", type=int, default=8)
parser.add_argument("--flights", type=int, default=5)
parser.add_argument("--seed", type=int, default=7)
given = parser.parse_args()

for case in given.cases:
    truth, start = CASES[case]
    flown = flock.simulate(truth, flights=given.flights, seed=given.seed)
    table = pd.DataFrame({"true": truth.to_dict(), "start": start.to_dict()})
    for preset, replicates in (("default", given.replicates), ("paper", 1)):
        found = flock.calibrate(
            flown.tracks, loft=flown.loft, start=start, preset=preset, replicates=replicates
        )
        genes = found.table.set_index("gene")
        table[preset] = genes["estimate"]
        table[f"{preset} error %"] = 100 * (genes["estimate"] / table["true"] - 1)
        if preset == "default":
            table[["low", "high", "verdict"]] = genes[["low", "high", "verdict"]]
    print(
        f"Synthetic flights, case '{case}'",
        table.loc[list(MAIN_GENES)].round(2).to_string(),
        sep="\n",
        flush=True,
    )

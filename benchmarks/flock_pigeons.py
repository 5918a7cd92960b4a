"""Calibrate on two real pigeon flights and score on the other two.

Usage: python benchmarks/flock_pigeons.py FOLDER [--swap] [--replicates N] [--out DIR]
FOLDER holds pigeons_nagy_hf1.csv.gz to hf4, the homing flights of Nagy et al. (2010).
"""

import argparse
from pathlib import Path

from migrata import flock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--swap", action="store_true", help="calibrate on flights 3 and 4 instead of 1 and 2")
parser.add_argument("--replicates", type=int, default=8)
parser.add_argument("--out", type=Path, help="also save both results here")
given = parser.parse_args()

files = [given.folder / f"pigeons_nagy_hf{number}.csv.gz" for number in (1, 2, 3, 4)]
fitted, held_out = (files[2:], files[:2]) if given.swap else (files[:2], files[2:])
calibration = flock.calibrate(fitted, replicates=given.replicates)
print(calibration, calibration.table.iloc[:, :7].round(2).to_string(index=False), sep="\n", flush=True)
if given.out:
    calibration.save(given.out / "calibrate", overwrite=True)
validation = flock.validate(calibration, held_out)
print(validation)
for table in (validation.errors, validation.comparison.reset_index()):
    print(table.round(2).to_string(index=False))
print(validation.terms.round(4).to_string(index=False))
if given.out:
    validation.save(given.out / "validate", overwrite=True)

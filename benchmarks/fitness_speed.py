"""Time and memory of learning a fitness from synthetic ranked pairs, read from CSV files.

python benchmarks/fitness_speed.py
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from migrata import fitness

WEIGHTS = np.array([1.0, -0.5, 0.25, 2.0])
STRATEGIES = 10_000


def write_tables(folder: Path, pairs: int, noise: float) -> tuple[Path, Path]:
    random = np.random.default_rng(0)
    traits = pd.DataFrame(random.normal(size=(STRATEGIES, 4)), columns=list("abcd")).rename("s{}".format)
    first = random.integers(STRATEGIES, size=pairs)
    second = (first + random.integers(1, STRATEGIES, pairs)) % STRATEGIES
    score = traits.to_numpy() @ WEIGHTS
    won = score[first] - score[second] + noise * random.logistic(size=pairs) > 0
    winner, loser = (
        traits.index[np.where(won, [first, second], [second, first]).ravel()].to_numpy().reshape(2, -1)
    )
    traits.to_csv(folder / "traits.csv", index_label="strategy")
    pd.DataFrame({"winner": winner, "loser": loser}).to_csv(folder / "contests.csv", index=False)
    return folder / "traits.csv", folder / "contests.csv"


def measure(traits: Path, contests: Path) -> tuple[float, float, float, float]:
    """Seconds, bytes added to the peak resident memory (on Linux), accuracy, and the worst ratio's error."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    learned = fitness.learn(traits, contests)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    weights = learned.weights["weight"].to_numpy()
    return seconds, 1024 * (peak - before), learned.accuracy, np.abs(weights / weights[0] / WEIGHTS - 1).max()


def main() -> None:
    print("Synthetic pairs  rankings   seconds  peak MB  bytes a pair  accuracy  worst ratio error")
    # Each task gets a new process, so that its peak is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for pairs, noise in ((250_000, 1), (500_000, 1), (1_000_000, 1), (1_000_000, 0)):
            with tempfile.TemporaryDirectory() as folder:
                tables = pool.apply(write_tables, (Path(folder), pairs, noise))
                seconds, peak, accuracy, error = pool.apply(measure, tables)
            print(
                f"{pairs:>15,}  {'noisy' if noise else 'separable':<9} {seconds:>8.1f} {peak / 1e6:>8.0f} "
                f"{peak / pairs:>13.0f} {accuracy:>9.1%} {error:>18.2%}"
            )


if __name__ == "__main__":
    main()

"""The paper's overlap curve: how often fish with similar rings share a class."""

import numpy as np
import pandas as pd

from migrata.core.compiling import kernel
from migrata.maturation.model.design import Design, Sample

STEPS = 50
PAPER_STEP = 0.05  # mm
HERRING_FIRST_RING = 1.58  # mm, in Norwegian herring; other rings get a step in proportion
MOST_FOCAL_FISH = 20_000


def overlap_curve(design: Design, sample: Sample, step: float | None = None) -> pd.DataFrame:
    """By capture age and distance between ring widths, the mean share of a fish's neighbours in its class.

    Fish without neighbours are counted and skipped. Distances go up in steps of 0.05, as suits herring in mm,
    or in proportion for rings of another size.
    """
    widths = np.exp(sample.log_widths)
    size = np.median(widths[:, 0]) / HERRING_FIRST_RING
    step = step or (PAPER_STEP if 0.5 < size < 2 else float(f"{PAPER_STEP * size:.1g}"))
    curves = []
    for group in np.unique(sample.group):
        rows = np.flatnonzero(sample.group == group)
        focal = np.linspace(0, len(rows) - 1, min(len(rows), MOST_FOCAL_FISH)).round().astype(np.int64)
        points = np.ascontiguousarray(widths[rows, : design.rings[group]].T / step)
        total = np.zeros(STEPS)
        fish = np.zeros(STEPS, np.int64)
        _add_agreement(points, sample.label[rows], focal, total, fish)
        curve = {
            "capture_age": design.age_names[group],
            "distance": (step * np.arange(1, STEPS + 1)).round(12),
            "overlap": total / np.where(fish > 0, fish, np.nan),
            "fish": fish,
            "without_neighbours": len(focal) - fish,
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True)


@kernel
def _add_agreement(
    points: np.ndarray, labels: np.ndarray, focal: np.ndarray, total: np.ndarray, fish: np.ndarray
) -> None:
    rings, count = points.shape
    squares = np.empty(count)
    shells = np.empty(count, np.int32)
    found = np.empty((STEPS + 1, 2), np.int64)
    for one in focal:
        squares[:] = 0
        for ring in range(rings):
            row = points[ring]
            own = points[ring, one]
            for other in range(count):
                squares[other] += (row[other] - own) ** 2
        for other in range(count):
            # Rounded measurements put many pairs exactly at a distance; they count as inside it.
            shells[other] = np.int32(min(np.sqrt(squares[other]) - 1e-7, STEPS))
        shells[one] = STEPS
        found[:] = 0
        for other in range(count):
            found[shells[other], np.int64(labels[other] == labels[one])] += 1
        unlike = alike = 0
        for shell in range(STEPS):
            unlike += found[shell, 0]
            alike += found[shell, 1]
            if alike + unlike:
                total[shell] += alike / (alike + unlike)
                fish[shell] += 1

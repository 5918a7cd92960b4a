"""Scales of speed taken from the tracks themselves, so that goats and fish are treated as pigeons are."""

import numpy as np

_MOST_STEPS = 200_000
_WILDEST = 0.99  # quantile; faster steps weigh no more than this one
RESTING = 1 / 8  # of the travel speed; slower than this, a heading is the jitter of a tag at rest


def travel_speed(lengths: np.ndarray, durations: np.ndarray) -> float:
    """The speed, in m/s, above which half of the path is covered. Time at rest does not lower it."""
    stride = 1 + len(lengths) // _MOST_STEPS
    lengths, durations = lengths[::stride], durations[::stride]
    moved = lengths > 0
    if not moved.any():
        return 0.0
    speeds = lengths[moved] / durations[moved]
    # Each step counts as long as the usual one, so that a gap or a wild fix cannot outweigh the rest.
    weights = np.minimum(speeds, np.quantile(speeds, _WILDEST))
    return float(np.quantile(speeds, 0.5, weights=weights, method="inverted_cdf"))

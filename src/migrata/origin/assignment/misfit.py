"""Whether a sample as a whole could have come from anywhere on an isoscape.

Animals may crowd in any cells, so the worst sound case is that all come from the isoscape's very edge.
"""

import numpy as np
from scipy.special import bdtrc

from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.tissue import TissueModel

_OUTSIDE, _FAR = 0.8, 0.2  # typicalities
_SHARED_ERROR = 0.25  # of an animal's sd: what an isoscape may be off by for all of them


def isoscape_misfit(
    atlas: Atlas, model: TissueModel, values: np.ndarray, typicality: np.ndarray
) -> tuple[float, str]:
    """The p-value of these animals, and what to say if it is low. `typicality` is NaN beyond every cell."""
    sides, ranges = [], []
    for tracer, (name, line) in enumerate(zip(atlas.tracers, model.calibrations, strict=True)):
        measured = values[np.isfinite(values[:, tracer]), tracer]
        expected = line.intercept + line.slope * atlas.values(tracer)
        low = expected.min()
        high = expected.max()
        margin = _SHARED_ERROR * line.sd
        # Even from the edge, no more than half fall beyond it.
        sides += [_excess(beyond, 0.5) for beyond in (measured < low - margin, measured > high + margin)]
        if len(measured):
            most = "{:.3g} to {:.3g}".format(*np.quantile(measured, [0.1, 0.9]))
            ranges.append(f"most {name} is from {most}, where the isoscape gives {low:.3g} to {high:.3g}")
    # Of those that miss every cell a little, a known share miss by much. This also sees a part of the sample,
    # or an impossible pair of tracers. Strays have their own flag, and count only if they are the majority.
    if np.isnan(typicality).mean() > 0.5:
        typicality = np.nan_to_num(typicality)
    far = _excess(typicality[typicality < _OUTSIDE] < _FAR, _FAR / _OUTSIDE)
    p = min(2 * min(far, min(sides) * len(atlas.tracers)), 1.0)
    return p, (
        f"The sample lies beyond the isoscape (p = {p:.1g}): {'; '.join(ranges)}. Check the reference scale, "
        "the calibration and the range."
    )


def _excess(happened: np.ndarray, chance: float) -> float:
    """The probability of so many or more."""
    return float(bdtrc(happened.sum() - 1, len(happened), chance)) if happened.any() else 1.0

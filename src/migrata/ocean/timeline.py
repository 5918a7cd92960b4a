"""Which records a run needs, and when."""

from typing import NamedTuple

import numpy as np


class Timeline(NamedTuple):
    """Record numbers, and the time of each in seconds from the start of the run."""

    seconds: np.ndarray
    records: np.ndarray

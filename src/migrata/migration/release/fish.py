"""A fish as it is handed to the engine."""

import numpy as np

FISH = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("release", "f8"),  # s after the start
        ("key", "u8"),  # seeds its random numbers
        ("lifetime", "f4"),  # s until it expires
        ("length", "f4"),  # m
        ("speed", "f4"),  # m/s
        ("genome", "i4"),
        ("depth", "f4"),  # m
        ("fatal_hazard", "f4"),  # the sum of mortality that kills it
        ("thermal_age", "f8"),  # the degree-days for which it is traced back
        ("weight", "f8"),  # the animals that it stands for
    ]
)

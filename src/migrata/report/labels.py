"""Names on a map, placed so that none overprints another, or hides a point that is named."""

from collections.abc import Sequence

import numpy as np

# As shares of the map's width on a printed page, where it is narrower than on a screen.
_LETTER = 0.0105
_LINE = 0.022
_DOT = 0.008
_TURNS = np.radians([0, 180, 90, 270, 45, 315, 135, 225, 20, 340, 160, 200, 70, 290, 110, 250])
_REACHES = np.array([0.01, 0.03, 0.055, 0.085, 0.12, 0.16, 0.2])


def place_labels(
    names: Sequence[str], points: np.ndarray, frame: np.ndarray, width: float, taken: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each name, and the end of a line from its point; NaN where there is no room, or no need.

    `points` are rows of x and y. `frame` and each row that is `taken` are left, bottom, right and top.
    """
    ways = np.tile(np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]), (len(_REACHES), 1))
    reaches = np.repeat(_REACHES, len(_TURNS))[:, None] * width
    boxes = np.vstack([taken, np.hstack([points - _DOT * width, points + _DOT * width])])
    middles, ends = np.full((2, len(names), 2), np.nan)
    for row, (name, point) in enumerate(zip(names, points, strict=True)):
        half = np.array([_LETTER * (len(name) + 0.5), _LINE]) * width / 2
        tips = point + ways * reaches
        centres = tips + half * np.clip(2 * ways, -1, 1)
        low = centres - half
        high = centres + half
        inside = ((low >= frame[:2]) & (high <= frame[2:])).all(axis=1)
        clashes = ((low[:, None] < boxes[:, 2:]) & (high[:, None] > boxes[:, :2])).all(axis=2).any(axis=1)
        for choice in np.flatnonzero(inside & ~clashes)[:1]:
            middles[row] = centres[choice]
            ends[row] = tips[choice] if choice >= len(_TURNS) else np.nan
            boxes = np.vstack([boxes, np.r_[low[choice], high[choice]]])
    return middles, ends

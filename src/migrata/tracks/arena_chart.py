"""A chart of an arena, which is drawn on as a `Map` is."""

import numpy as np
from numpy.typing import ArrayLike

from migrata.report import Map, new_chart
from migrata.tracks.arena import Arena


class ArenaChart(Map):
    """Plain axes of equal scale, in the arena's own unit."""

    def __init__(self, arena: Arena) -> None:
        self.figure = new_chart()
        self.figure.update_xaxes(title=f"x, {arena.length}", zeroline=False)
        self.figure.update_yaxes(title=f"y, {arena.length}", zeroline=False, scaleanchor="x")
        if arena.y_down:
            self.figure.update_yaxes(autorange="reversed")

    def project(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(lon, np.float32), np.asarray(lat, np.float32)

    def add_land(self, filled: bool = True) -> None:
        """An arena has none."""

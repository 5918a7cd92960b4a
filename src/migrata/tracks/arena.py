"""A flat arena or tank, whose positions are not on the Earth and may be in pixels and frames."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_METRES_A_DEGREE = (111_319.49, 110_574.27)  # east and north, at the equator


@dataclass(frozen=True)
class Arena:
    """The units of an arena's tracks.

    It also stands in for a map projection, in which every position is its own image.

    Attributes:
        length: "m", or "px" where the size of a pixel is not known.
        time: "s", or "frames" where their rate is not known.
        y_down: Whether y runs down, as it does in an image.
    """

    length: str = "m"
    time: str = "s"
    y_down: bool = False

    def __call__(self, x: ArrayLike, y: ArrayLike, inverse: bool = False) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(x, float), np.asarray(y, float)

    @property
    def speed(self) -> str:
        return f"{self.length}/{self.time.removesuffix('s') or 's'}"

    def named(self, name: str) -> str:
        """The name of a column in metres and seconds, for these units.

        >>> [Arena("px", "frames").named(name) for name in ("step_m", "speed_m_s", "seconds", "path_km")]
        ['step_px', 'speed_px_frame', 'frame', 'path_px']
        """
        if name == "seconds":
            return name if self.time == "s" else "frame"
        units = {"m_s": self.speed.replace("/", "_"), "km2": f"{self.length}2", "s": self.time}
        units |= {"m": self.length, "km": self.length}
        return re.sub(r"(?<=_)(?:m_s|km2|k?m|s)$", lambda unit: units[unit[0]], name)


def at_the_equator(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Degrees that keep an arena's distances, so that the readers' checks of fixes serve it too."""
    return x / _METRES_A_DEGREE[0], y / _METRES_A_DEGREE[1]

"""Find the migrating layer in an echogram, calibrated or not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import ndimage

from migrata.core.errors import InputError

_NO_ECHO = -900  # instruments write -999 or less
_RETURN_SHARE = 0.2  # of the strongest daily swing must reappear at another depth, if a layer moves


@dataclass(frozen=True)
class Echogram:
    """Echo strength less each depth's mean over time, which removes the fading with range.

    `anomaly` has a row per time in `days` and a column per depth in `depths` (m).
    """

    days: np.ndarray
    depths: np.ndarray
    anomaly: np.ndarray

    @classmethod
    def of(cls, strength: pd.DataFrame, source: str) -> Self:
        """`strength` is indexed by solar time in days, and has depths as its columns."""
        strength = strength.where(strength > _NO_ECHO).dropna(how="all").dropna(how="all", axis=1)
        strength = strength.sort_index().sort_index(axis=1)
        if min(strength.shape) < 4 or strength.columns.has_duplicates:
            raise InputError(
                f"{source}: an echogram needs four times and four depths or more, each depth once."
            )
        anomaly = (strength - strength.mean()).fillna(0.0)
        return cls(strength.index.to_numpy(float), strength.columns.to_numpy(float), anomaly.to_numpy())

    def day_and_night_depths(self) -> tuple[float, float]:
        """Where the echo from 10 to 14 h most exceeds that from 22 to 02 h, and where it falls most short."""
        from_noon = np.abs(self.days % 1 * 24 - 12)
        noon = self.anomaly[from_noon <= 2]
        midnight = self.anomaly[from_noon >= 10]
        if not len(noon) or not len(midnight):
            return np.nan, np.nan
        contrast = noon.mean(axis=0) - midnight.mean(axis=0)
        return float(self.depths[contrast.argmax()]), float(self.depths[contrast.argmin()])

    def layer_depths(self) -> np.ndarray:
        """The depth (m) of the strongest excess in each profile, within the range that the layer visits."""
        visited = self._visited()
        anomaly = self.anomaly[:, visited]
        depths = self.depths[visited]
        if len(depths) == 1:
            return np.full(len(anomaly), depths[0])
        excess = np.maximum(anomaly - anomaly.max(axis=1, keepdims=True) / 2, 0)
        # Only the band around the peak counts, since the mean of two layers is a depth that neither holds.
        band = np.cumsum(excess == 0, axis=1)
        excess *= band == np.take_along_axis(band, excess.argmax(axis=1)[:, None], axis=1)
        with np.errstate(invalid="ignore"):
            return excess @ depths / excess.sum(axis=1)

    def _visited(self) -> slice:
        """From the depths that lose echo each day to those that gain it meanwhile.

        A layer that only brightens and dims has no such counterpart, and stays at its one depth.
        """
        angle = 2 * np.pi * self.days
        waves = np.linalg.lstsq(np.column_stack([np.cos(angle), np.sin(angle), angle * 0 + 1]), self.anomaly)[
            0
        ][:2]
        strongest = int(np.hypot(*waves).argmax())
        swing = waves[:, strongest] @ waves
        opposite = int(swing.argmin())
        if -swing[opposite] <= _RETURN_SHARE * swing[strongest]:
            return slice(strongest, strongest + 1)
        # Of several such bands take the nearest: far down, a ship's noise can follow the clock as well.
        bands, _ = ndimage.label(swing <= swing[opposite] / 2)
        nearest = min(np.flatnonzero(bands), key=lambda depth: abs(depth - strongest))
        top, bottom = sorted((strongest, int(np.where(bands == bands[nearest], swing, 0).argmin())))
        weak_above = np.flatnonzero(swing[:top] / swing[top] < 0.5)
        weak_below = np.flatnonzero(swing[bottom:] / swing[bottom] < 0.5)
        return slice(
            weak_above[-1] + 1 if weak_above.size else 0, bottom + weak_below[0] if weak_below.size else None
        )

    def composite(self) -> pd.DataFrame:
        """The median anomaly by half hour (rows) and depth."""
        hours = (np.floor(self.days % 1 * 48) + 0.5) / 2
        return pd.DataFrame(self.anomaly, columns=self.depths).groupby(hours).median()

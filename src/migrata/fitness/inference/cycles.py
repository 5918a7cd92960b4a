"""The mean day of a record, and whether it holds a daily cycle at all."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from migrata.core.errors import InputError
from migrata.fitness.inference.observations import Observations
from migrata.stats.intervals import SIGNIFICANCE

BINS = 48  # half hours
LEAST_SHARE = 0.05  # of the variance in depth; a long record makes far weaker waves significant
_LONGEST_GAP_HOURS = 10  # a longer one could hide a whole night
_TWO_DAYS = 1.8  # whole days' worth of samples, of which the second may be a little short
_FEWEST_TIMES = 6  # twice the three numbers of a daily wave


@dataclass(frozen=True)
class Cycle:
    """`means` has the `hour`, `depth_m` and `samples` of each half hour that was sampled.

    `day_deviations` has a row per day, whose outer products add up to the covariance of the mean depths.
    `share` is that of the variance in depth which a 24-hour wave explains.
    """

    observations: Observations
    means: pd.DataFrame
    bin: np.ndarray
    day_deviations: np.ndarray
    days: float
    share: float
    p_value: float
    amplitude: float
    deepest_hour: float

    @classmethod
    def of(cls, observations: Observations) -> Self:
        time, depth = (observations.samples[name].to_numpy() for name in ("day", "depth_m"))
        hours = time % 1 * 24
        slots, slot = np.unique(np.floor(hours * BINS / 24 + 1e-9), return_inverse=True)
        if (
            len(slots) < _FEWEST_TIMES
            or np.diff(np.r_[slots, slots[0] + BINS]).max() * 24 / BINS > _LONGEST_GAP_HOURS
        ):
            raise InputError(
                f"{observations.name} does not cover the day. It needs depths at six times of day or more, "
                f"with no gap over {_LONGEST_GAP_HOURS} hours."
            )
        grouped = pd.DataFrame({"hour": hours, "depth_m": depth}).groupby(slot)
        means = grouped.mean().assign(samples=grouped.size())
        block = np.floor(time - time.min() + 1e-9) if observations.dated else np.zeros(len(time))
        _, day, sizes = np.unique(block, return_inverse=True, return_counts=True)
        days = float(sizes.sum() ** 2 / (sizes @ sizes))  # a part of a day counts for less
        day_deviations = np.zeros((0, len(slots)))
        if days >= _TWO_DAYS:
            pull = (depth - means["depth_m"].to_numpy()[slot]) / means["samples"].to_numpy()[slot]
            day_deviations = sparse.coo_array((pull, (day, slot))).toarray() * np.sqrt(days / (days - 1))
        return cls(observations, means, slot, day_deviations, days, *_daily_wave(time, depth, day, days))

    @property
    def replicated(self) -> bool:
        return len(self.day_deviations) > 0

    @property
    def found(self) -> bool:
        return self.share >= LEAST_SHARE and self.p_value < SIGNIFICANCE

    def sampler(self, steps: int) -> np.ndarray:
        """The matrix that turns a path at equal steps into the half-hour means that this record shows."""
        position = self.observations.samples["day"].to_numpy() % 1 * steps
        before = np.floor(position).astype(int)
        matrix = np.zeros((len(self.means), steps))
        np.add.at(matrix, (self.bin, before % steps), 1 - (position - before))
        np.add.at(matrix, (self.bin, (before + 1) % steps), position - before)
        return matrix / self.means["samples"].to_numpy()[:, None]

    def depth_near(self, hour: float) -> float:
        """The mean depth (m) within two hours of an hour; NaN if none was observed."""
        near = np.abs((self.means["hour"] - hour + 12) % 24 - 12) <= 2
        return float(self.means["depth_m"][near].mean())

    def verdict(self) -> str:
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        evidence = f"a 24-hour wave explains {self.share:.1%} of the variance in depth ({chance})"
        if not self.found:
            weak = self.p_value < SIGNIFICANCE
            return f"No daily cycle{' strong enough to fit' if weak else ''}: {evidence}."
        depths = {"noon": self.depth_near(12), "midnight": self.depth_near(0)}
        where = " and ".join(
            f"{depth:.0f} m around {when}" for when, depth in depths.items() if np.isfinite(depth)
        )
        return f"A daily cycle{', at ' + where if where else ''}: {evidence}."

    def figures(self) -> dict[str, Any]:
        echogram = self.observations.echogram
        peaks = echogram.day_and_night_depths() if echogram else (None, None)
        return {
            "source": self.observations.source,
            "stage": self.observations.stage or None,
            "kind": self.observations.kind,
            "daily_cycle": self.found,
            "variance_explained": self.share,
            "p_value": self.p_value,
            "days": self.days,
            "amplitude_m": self.amplitude,
            "deepest_hour": self.deepest_hour,
            "noon_depth_m": self.depth_near(12),
            "midnight_depth_m": self.depth_near(0),
            **dict(zip(("strongest_by_day_m", "strongest_by_night_m"), peaks, strict=True)),
        }


def _daily_wave(
    time: np.ndarray, depth: np.ndarray, day: np.ndarray, days: float
) -> tuple[float, float, float, float]:
    """The share of variance, p-value, amplitude (m) and deepest hour of a 24-hour wave.

    Depths close in time are alike, so whole days are the replicates (a circular T2 test).
    """
    if np.ptp(depth) < 1e-6:
        return 0.0, 1.0, 0.0, np.nan
    # A steady descent would look like the same sawtooth every day, so a trend is fitted too.
    rest = np.column_stack([np.ones(len(time)), time - time.mean()][: 1 + (days >= _TWO_DAYS)])
    series = np.column_stack([np.cos(2 * np.pi * time), np.sin(2 * np.pi * time), depth])
    series -= rest @ np.linalg.lstsq(rest, series)[0]
    waves = series[:, :2]
    target = series[:, 2]
    inverse = np.linalg.inv(waves.T @ waves)
    wave = inverse @ waves.T @ target
    explained = np.sum((waves @ wave) ** 2)
    residual = target - waves @ wave
    if days >= _TWO_DAYS:
        influence = np.column_stack([np.bincount(day, column * residual) for column in waves.T]) @ inverse
        signal = wave @ wave
        noise = np.sum(influence**2) * days / (days - 1)
        freedom = 2 * (days - 1)
    else:
        freedom = len(time) - 3
        signal = explained / 2
        noise = residual @ residual / freedom
    p_value = fdtrc(2, freedom, signal / (noise + 1e-18))
    deepest = np.arctan2(wave[1], wave[0]) * 12 / np.pi % 24
    return (
        float(explained / (len(time) * depth.var())),
        float(p_value),
        float(np.hypot(*wave)),
        float(deepest),
    )

"""What `optimise` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, suggestion
from migrata.fitness.vertical.habitat import PARTS
from migrata.fitness.vertical.paths import DailyPath, waves
from migrata.fitness.vertical.water_column import SWIMMING, WaterColumn
from migrata.report import Result

ONE_STAGE = "all"


@dataclass(frozen=True, eq=False, kw_only=True)
class BestPath(Result):
    """The best daily path of each stage: "juvenile" and "adult", or "all" where there is one.

    Attributes:
        paths: Depths in metres, by stage. `depth_curve` gives them as a table.
        weights: The four weights, by stage.
        fitness: The weighted sum of the parts, or the growth rate per day where there are `rates`.
        rates: The four rates of two stages, per day.
        shifts: The best paths after one weight at a time is multiplied by a `factor`.
    """

    column: WaterColumn
    paths: dict[str, DailyPath]
    weights: dict[str, np.ndarray]
    fitness: float
    rates: dict[str, float] | None
    shifts: pd.DataFrame

    def depth_curve(self, stage: str | None = None) -> pd.DataFrame:
        """Local solar `hour` and `depth_m`, positive down. Name the stage where there are two."""
        if (stage or ONE_STAGE) not in self.paths:
            raise InputError(f"Name a stage of this result. {suggestion(stage or '', self.paths)}")
        return pd.DataFrame({"hour": self.column.hours, "depth_m": self.paths[stage or ONE_STAGE].depth})

    @cached_property
    def parts(self) -> pd.DataFrame:
        """Each part through the day, times its weight."""
        frames = [
            self.depth_curve(stage).assign(
                light=self.column.light,
                **dict(zip(PARTS, self.weights[stage][:, None] * path.parts, strict=True)),
            )
            for stage, path in self.paths.items()
        ]
        return pd.concat(frames, keys=self.paths, names=["stage"]).reset_index("stage").reset_index(drop=True)

    def describe(self, stage: str) -> dict[str, Any]:
        """Key figures. As in the paper, x = A + B cos(2 pi t), negative down, t = 0 at noon."""
        path = self.paths[stage]
        hours = self.column.hours
        mean, cosine, _ = np.linalg.lstsq(waves(hours, 1)[0], path.depth)[0]
        return {
            "noon_depth_m": float(np.interp(12, hours, path.depth)),
            "midnight_depth_m": float(path.depth[0]),
            "mean_depth_m": float(mean),
            "shallowest_m": float(path.depth.min()),
            "deepest_m": float(path.depth.max()),
            "fastest_m_per_hour": float(np.sqrt(-path.parts[SWIMMING].min())) / 24,
            "A": -float(mean),
            "B": -float(cosine),
            "fourier_m": None if path.series is None else path.series.tolist(),
            "parts": dict(zip(PARTS, path.means.tolist(), strict=True)),
            "weights": dict(zip(PARTS, self.weights[stage].tolist(), strict=True)),
        }

    def answer(self) -> list[str]:
        lines = [
            "The best path{who} is at {noon_depth_m:.1f} m at noon and {midnight_depth_m:.1f} m at midnight "
            "(mean {mean_depth_m:.1f} m).".format(
                who="" if s == ONE_STAGE else f" for {s}s", **self.describe(s)
            )
            for s in self.paths
        ]
        return [
            *lines,
            f"Growth rate: {self.fitness:.6g} a day." if self.rates else f"Fitness: {self.fitness:.6g}.",
        ]

    def figures(self) -> dict[str, Any]:
        if ONE_STAGE in self.paths:
            return {"fitness": self.fitness, **self.describe(ONE_STAGE)}
        return {"fitness": self.fitness, "rates": self.rates, **{s: self.describe(s) for s in self.paths}}

    def tables(self) -> dict[str, pd.DataFrame]:
        curves = {
            "depth_curve.csv" if s == ONE_STAGE else f"{s}/depth_curve.csv": self.depth_curve(s)
            for s in self.paths
        }
        return {**curves, "parts.csv": self.parts, "shifts.csv": self.shifts}

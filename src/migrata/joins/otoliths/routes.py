"""Simulated routes with their otoliths, by the age of the fish."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from migrata.core.progress import Progress, silent
from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.dating import Doubt
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import Engine
from migrata.migration.simulation.daily import DailyRecords, record_days
from migrata.origin.notes import Notes

_SHORTEST_BAND = 0.5  # days


@dataclass(frozen=True)
class OtolithRoutes:
    """Ages are in days since hatching. What lies beyond the end of a route is NaN."""

    daily: DailyRecords
    first_age: float
    behaviour: str

    @classmethod
    def swum(
        cls,
        engine: Engine,
        behaviour: Behaviour,
        chemistry: Chemistry,
        seed: int,
        sample: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        daily = record_days(engine, behaviour, seed, chemistry.d18o, sample=sample, progress=progress)
        return cls(daily, chemistry.settings.age_at_release, behaviour.name)

    def __len__(self) -> int:
        return len(self.daily)

    @property
    def hatched(self) -> np.ndarray:
        """Days after the start of the run."""
        return self.daily.released - self.first_age

    def position(self, age: float) -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude on the nearest whole day of each route."""
        day = int(age - self.first_age + 0.5)
        return self.daily.lon[:, day], self.daily.lat[:, day]

    def d18o(self, bands: np.ndarray, doubt: Doubt | None = None) -> np.ndarray:
        """[band, route]: the mean between each band's first and last age.

        With a `doubt` of those ages, each route has an error of its own in them. Weighing the routes then
        weighs the errors too.
        """
        ages = np.asarray(bands, float)
        days = ages[..., None] - self.first_age
        if doubt:
            days = doubt.true_ages(ages, self._lots) - self.first_age
            days[:, 0] = days[:, 0].clip(0, self.daily.days - _SHORTEST_BAND)
            days[:, 1] = days[:, 1].clip(days[:, 0] + _SHORTEST_BAND, self.daily.days)
        below, above = (self._laid_down_by(side(days).astype(int)) for side in (np.floor, np.ceil))
        totals = below + (above - below) * (days % 1).astype(np.float32)
        return (totals[:, 1] - totals[:, 0]) / (days[:, 1] - days[:, 0]).astype(np.float32)

    def _laid_down_by(self, days: np.ndarray) -> np.ndarray:
        """The last axis has a day for each route, or one for all."""
        if days.shape[-1] == 1:
            return self._laid_down[days[..., 0]]
        return self._laid_down[days, np.arange(len(self))]

    @cached_property
    def _lots(self) -> np.ndarray:
        return np.random.default_rng(0).standard_normal(len(self))

    @cached_property
    def _laid_down(self) -> np.ndarray:
        totals = np.zeros((self.daily.days + 1, len(self)), np.float32)
        np.cumsum(self.daily.tracer.T, axis=0, out=totals[1:])
        return totals

    def note_extrapolation(self, chemistry: Chemistry, notes: Notes) -> None:
        equation = chemistry.settings.fractionation.equation
        felt = self.daily.temperature[:: len(self) // 2000 + 1]
        what = f"temperatures (°C) behind {equation.citation}"
        notes.extrapolation(felt, equation.celsius, what, "days")

"""From the water at a node of the ocean to the otolith, and the errors on the way."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from migrata.core.errors import InputError
from migrata.joins.otoliths.settings import OtolithSettings
from migrata.ocean import Ocean
from migrata.origin.isoscapes.outlines import contains
from migrata.origin.notes import Notes
from migrata.report import files_among


@dataclass(frozen=True)
class BandErrors:
    """The variance of a measured band about its route's: a part of its `own`, and one `shared` by a fish."""

    own: float
    shared: float

    def misfit(self, total: np.ndarray, squares: np.ndarray, bands: int) -> np.ndarray:
        """The squared Mahalanobis distance of residuals with this sum and this sum of squares."""
        return (squares - self.offset(total, bands) * total) / self.own

    def offset(self, total: np.ndarray, bands: int) -> np.ndarray:
        """The expected shared error, given the sum of so many residuals."""
        return total * (self.shared / (self.own + bands * self.shared))

    def sd_of_another(self, bands: int) -> float:
        """Of one more band about its route's plus `offset`."""
        return float(np.sqrt(self.own + self.own * self.shared / (self.own + bands * self.shared)))

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Errors, with each fish's bands along the last axis."""
        draws = rng.standard_normal((*shape[:-1], shape[-1] + 1))
        return draws[..., 1:] * np.sqrt(self.own) + draws[..., :1] * np.sqrt(self.shared)


@dataclass(frozen=True)
class Chemistry:
    """`slope` and `intercept` are those of the mixing line at each node of an ocean, flat."""

    settings: OtolithSettings
    slope: np.ndarray
    intercept: np.ndarray
    scatter: BandErrors

    @classmethod
    def of(cls, settings: OtolithSettings, ocean: Ocean, notes: Notes) -> Self:
        lon = ocean.domain.lon.ravel()
        lat = ocean.domain.lat.ravel()
        left = ocean.sea.flatten()
        (slope, intercept) = np.full((2, len(left)), np.nan)
        water_sd = 0.0
        for regional in settings.mixing:
            nodes = left & contains(regional.region.shape(), lon, lat) if regional.region else left
            if nodes.any():
                line = regional.line(notes)
                slope[nodes] = line.slope
                intercept[nodes] = line.intercept
                water_sd = max(water_sd, line.sd)
            left = left & ~nodes
        if left.any():
            raise InputError(
                f"The sea at lon {lon[left][0]:g}, lat {lat[left][0]:g} has no mixing line. "
                "Add a last line without a region."
            )
        lasting = settings.population_sd**2 + water_sd**2
        shared = settings.persistence * lasting
        return cls(
            settings, slope, intercept, BandErrors(settings.analytical_sd**2 + lasting - shared, shared)
        )

    def d18o(self, temperature: np.ndarray, salinity: np.ndarray, node: np.ndarray) -> np.ndarray:
        """Permil VPDB."""
        seawater = self.slope[node] * salinity + self.intercept[node]
        return self.settings.fractionation.otolith_d18o(temperature, seawater)

    @property
    def inputs(self) -> tuple[Path, ...]:
        lines = self.settings.mixing
        outlines = [outline for line in lines for outline in (line.region, line.samples_within) if outline]
        return files_among(*(line.samples for line in lines), *(outline.file for outline in outlines))

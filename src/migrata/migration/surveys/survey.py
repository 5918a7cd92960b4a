"""A survey: a table of positions and abundance, gathered into square cells of equal area."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyproj
import scipy

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.io.tables import Source, roles
from migrata.migration.scenario.survey import SurveySettings
from migrata.migration.surveys.stations import read_stations
from migrata.migration.world import World
from migrata.ocean import Ocean

MAX_CELLS = 2000
_MOST_MOMENTS = 400  # at which fish are set beside stations
_PARTS = 8  # along each side of a cell, to measure the sea in it


@dataclass(frozen=True)
class Squares:
    """Squares `size` metres wide. Each is known by its column + row * 1j."""

    projection: pyproj.Proj
    size: float

    def place(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Fractional column + row * 1j."""
        x, y = self.projection(lon, lat)
        return (np.asarray(x) + 1j * np.asarray(y)) / self.size + (0.5 + 0.5j)

    def of(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        return _floor(self.place(lon, lat))

    def lon_lat(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        metres = (places - (0.5 + 0.5j)) * self.size
        return self.projection(metres.real, metres.imag, inverse=True)


@dataclass(frozen=True)
class Survey:
    """`share` is each surveyed cell's share of the stock, `sea` its share of the sea that was surveyed, and
    `centres` (unit vectors) the middle of its abundance.

    Fish are looked at in a few `records`, numbered among those `every` so many steps. `timing` [cell, record]
    is the share of each cell's stations that is nearest in time to each.
    """

    settings: SurveySettings
    stations: pd.DataFrame
    totals: bool
    grid: Squares
    cells: np.ndarray  # sorted
    share: np.ndarray
    sea: np.ndarray
    centres: np.ndarray
    dated: bool
    every: int
    records: np.ndarray
    timing: np.ndarray
    left_out: dict[str, int]
    notes: list[str]
    synthetic: bool

    @classmethod
    def of(cls, world: World) -> Self | None:
        """The scenario's survey, if it has one."""
        return cls.read(world.scenario.survey, world) if world.scenario.survey else None

    @classmethod
    def read(cls, settings: SurveySettings, world: World, source: Source | None = None) -> Self:
        """`source` stands in for the file."""
        table = settings.read_table(settings.file if source is None else source, "survey")
        clock = world.clock
        stations, left_out = read_stations(table, settings, world)
        lon, lat, abundance, elapsed = stations.to_numpy().T
        grid = Squares(geometry.local_projection(lon, lat), settings.cell)
        places = grid.place(lon, lat)
        cells, cell_of = np.unique(_floor(places), return_inverse=True)
        if not 2 <= len(cells) <= MAX_CELLS:
            raise InputError(
                f"{table.source} covers {len(cells):,} cells of {settings.cell / 1000:g} km, and a score "
                f"needs 2 to {MAX_CELLS:,}. Make survey.cell {'smaller' if len(cells) < 2 else 'larger'}."
            )
        # Rows that all hold one value are sightings: it is their number that carries the information.
        totals = settings.rows == "totals" if settings.rows else np.ptp(abundance) == 0
        sea = _sea_in(grid, cells, cell_of, places, world.ocean)
        stock = np.bincount(cell_of, abundance)
        weights = np.where(stock[cell_of] > 0, abundance, 1)
        stock = stock if totals else stock / np.bincount(cell_of) * sea
        centres = middles(cell_of, geometry.unit_vectors(lon, lat) * weights[:, None])
        dated = bool((elapsed < clock.duration).any())
        every = -(-clock.steps // _MOST_MOMENTS) if dated else clock.steps
        nearest = np.round(elapsed / clock.step / every) if dated else np.ones(len(elapsed))
        records, record_of = np.unique(nearest.astype(int), return_inverse=True)
        timing = np.zeros((len(cells), len(records)))
        np.add.at(timing, (cell_of, record_of), 1 / np.bincount(cell_of)[cell_of])
        return cls(
            settings=settings,
            stations=stations,
            totals=bool(totals),
            grid=grid,
            cells=cells,
            share=stock / stock.sum(),
            sea=sea / sea.sum(),
            centres=centres,
            dated=dated,
            every=every,
            records=records,
            timing=timing,
            left_out=left_out,
            synthetic=table.synthetic,
            notes=table.account(roles.FLAG),
        )

    def index(self, cells: np.ndarray) -> np.ndarray:
        """Where each of these cells is among the surveyed ones, or -1."""
        found = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        return np.where(self.cells[found] == cells, found, -1)

    @cached_property
    def held_out(self) -> np.ndarray:
        """The cells that evolution must not see: evenly spread, and chosen by their place alone."""
        # The steps are irrational, so no stripe of cells falls to one side.
        turn = (self.cells.real * 0.7548776662 + self.cells.imag * 0.5698402910) % 1
        held = turn >= 1 - self.settings.held_out
        if min(np.count_nonzero(self.share[held]), np.count_nonzero(self.share[~held])) < 2:
            raise InputError(
                f"{self.settings.file} has fish in too few cells to hold some out: each part needs two. "
                "Make survey.cell smaller, or survey.held_out nearer to 0.5."
            )
        return held

    @cached_property
    def station_middles(self) -> np.ndarray:
        """The middle of each cell's stations, whatever they found."""
        lon, lat = self.stations["lon"].to_numpy(), self.stations["lat"].to_numpy()
        return middles(self.index(self.grid.of(lon, lat)), geometry.unit_vectors(lon, lat))

    def censored(self) -> Self:
        """What evolution may see: each held-out cell's density is guessed from the four nearest others."""
        held = self.held_out
        places = np.column_stack([self.cells.real, self.cells.imag])
        known = scipy.spatial.KDTree(places[~held])
        gaps, nearest = known.query(places[held], k=min(4, np.count_nonzero(~held)))
        share = self.share.copy()
        densities = (self.share / self.sea)[~held][nearest]
        share[held] = self.sea[held] * np.average(densities, axis=1, weights=gaps**-2)
        centres = np.where(held[:, None], self.station_middles, self.centres)
        return replace(self, share=share / share.sum(), centres=centres)


def middles(group: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The mean direction of the vectors of each group."""
    sums = np.column_stack([np.bincount(group, part) for part in vectors.T])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _floor(places: np.ndarray) -> np.ndarray:
    return np.floor(places.real) + 1j * np.floor(places.imag)


def _sea_in(
    grid: Squares, cells: np.ndarray, cell_of: np.ndarray, places: np.ndarray, ocean: Ocean
) -> np.ndarray:
    """The share of each cell that is sea. A station proves sea, also in a fjord that the ocean lacks."""
    steps = (np.arange(_PARTS) + 0.5) / _PARTS
    sea, _ = ocean.sea_and_land(*grid.lon_lat(cells[:, None, None] + steps[:, None] + 1j * steps))
    within = (places - cells[cell_of]) * _PARTS
    column, row = np.minimum(np.array([within.real, within.imag], int), _PARTS - 1)
    sea[cell_of, column, row] = True
    return sea.mean(axis=(1, 2))

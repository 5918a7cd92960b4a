"""Currents on the faces of a C-grid, as the model's own water has them (Doos 1995).

Within a cell, each component is linear between its own two faces. Nothing is averaged or turned, so the
flow obeys the model's continuity, and a coast carries nothing.
"""

from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from migrata.core.compiling import inlined, kernel
from migrata.ocean.domains.grid import Grid
from migrata.ocean.fields.field import Field, Weights, blend
from migrata.ocean.fields.levels import Layers, Surface
from migrata.ocean.fields.selection import Selection

CLOSED = np.inf
"""Stands for the current through a face that has land, rock or a dry cell beside it."""
_MOST_THICKENING = 8.0  # of a face over its cell: one that is almost dry would otherwise have no speed limit

Sides = tuple[Any, Any, Any, Any]


class OnFaces(Field, Protocol):
    """One component. It is read at the faces of the selected cells, each face once."""

    def sides(self, at: Selection) -> np.ndarray:
        """[2, cell]: where among those faces are the ones before and after each cell."""


class _CellSides(NamedTuple):
    """The sides of each come in the order west, east, south, north."""

    faces: np.ndarray  # [cell, side]: where each is among its component's values
    per_metre: np.ndarray  # [cell, side]: the face's length over the cell's area; 0 off the sea
    beyond: np.ndarray  # [cell, side]: the flat index of the next cell
    own: np.ndarray  # [cell]: and of the cell itself


class CGrid:
    def __init__(self, grid: Grid, sea: np.ndarray, u: OnFaces, v: OnFaces) -> None:
        self._grid = grid
        self._sea = sea
        self._components = u, v
        self.levels = u.levels

    def rates(
        self,
        weights: Weights,
        layers: Layers,
        at: Selection,
        surface: Surface | None = None,
        into: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """float32 [cell, level, side]: the cells a second at which water crosses each cell's four faces.

        Given the `surface`, it is each face's transport over the cell's volume, for animals that ride the
        levels. `into` is an array to fill, and the place in it for each cell.
        """
        u, v = (blend(component, weights, layers, at) for component in self._components)
        cells = at.plan(self, lambda: self._cells(at))
        rates, slots = into or (np.empty((len(at), len(u), 4), np.float32), np.arange(len(at)))
        thickness, terms = np.empty((0, 2), np.float32), np.empty((2, 0), np.float32)
        if surface is not None and self.levels and self.levels.terrain:
            thickness = np.diff(self.levels.edges, axis=0).astype(np.float32)
            terms = self.levels.terrain.under(surface).reshape(2, -1).astype(np.float32)
        _to_rates(u, v, cells, thickness, terms, rates, slots)
        return rates

    def steps_across(self, values: np.ndarray, at: Selection) -> np.ndarray:
        """[..., cell, side]: how much `values` [..., y, x] grow along the axis, across half of each face."""
        cells = at.plan(self, lambda: self._cells(at))
        flat = values.reshape(*values.shape[:-2], -1)
        return (flat[..., cells.beyond] - flat[..., at.flat, None]) * np.array(
            [-0.5, 0.5, -0.5, 0.5], np.float32
        )

    def _cells(self, at: Selection) -> _CellSides:
        faces = np.vstack([component.sides(at) for component in self._components]).T
        per_metre, beyond = (each.take(at.flat, axis=0) for each in self._sides)
        return _CellSides(faces.astype(np.uint32, "C"), per_metre, beyond, at.flat.astype(np.uint32))

    @cached_property
    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        """`per_metre` and `beyond`, for every cell."""
        rows, columns = self._grid.shape
        numbers = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)
        across: Literal["wrap", "clip"] = "wrap" if self._grid.periodic else "clip"
        beyond = np.stack(
            [
                *(numbers.take(np.arange(columns) + step, axis=1, mode=across) for step in (-1, 1)),
                *(numbers.take(np.arange(rows) + step, axis=0, mode="clip") for step in (-1, 1)),
            ],
            axis=-1,
        ).reshape(-1, 4)
        metres = self._grid.metres_per_index().reshape(-1, 2, 2).astype(np.float32)
        wide, tall = np.hypot(metres[:, 0], metres[:, 1]).T
        lengths = np.hstack([tall[:, None] + tall[beyond[:, :2]], wide[:, None] + wide[beyond[:, 2:]]]) / 2
        per_metre = np.where(self._sea.reshape(-1, 1), lengths / self._grid.cell_area.reshape(-1, 1), 0)
        return per_metre.astype(np.float32), beyond


def within_cell(rates: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells a second along x and y, [level, point], from the `rates` of the cell that holds each (x, y)."""
    west, east, south, north = rates.T
    return west + (east - west) * ((x + 0.5) % 1), south + (north - south) * ((y + 0.5) % 1)


@kernel
def _to_rates(
    u: np.ndarray,
    v: np.ndarray,
    cells: _CellSides,
    thickness: np.ndarray,
    terms: np.ndarray,
    rates: np.ndarray,
    slots: np.ndarray,
) -> None:
    """A level is `thickness` [level, term] times `terms` [term, cell] thick; with none, all are alike."""
    closed = np.float32(CLOSED)
    zero = np.float32(0)
    for cell in range(len(slots)):
        slot = np.uintp(slots[cell])
        west, east, south, north = _sides_of(cells.faces, cell)
        scales = _sides_of(cells.per_metre, cell)
        flows = (zero, zero, zero, zero)
        wet = scales[0] > 0
        for level in range(len(u)):
            here = u[level, west], u[level, east], v[level, south], v[level, north]
            if wet and here[0] + here[1] + here[2] + here[3] < closed:
                flows = here
            elif wet and here != (closed, closed, closed, closed):  # in rock, the deepest water stands in
                flows = _if_open(here[0]), _if_open(here[1]), _if_open(here[2]), _if_open(here[3])
            for side in range(4):
                rates[slot, level, side] = flows[side] * scales[side]
        if wet and len(thickness):
            own = terms[0, cells.own[cell]], terms[1, cells.own[cell]]
            firsts = _beyond(terms, 0, _sides_of(cells.beyond, cell))
            seconds = _beyond(terms, 1, _sides_of(cells.beyond, cell))
            most = np.float32(_MOST_THICKENING)
            for level in range(len(u)):
                ratios = _thickening(thickness[level, 0], thickness[level, 1], own, firsts, seconds)
                for side in range(4):
                    rates[slot, level, side] *= ratios[side] if ratios[side] < most else most


@inlined
def _sides_of(values: np.ndarray, cell: int) -> Sides:
    return values[cell, 0], values[cell, 1], values[cell, 2], values[cell, 3]


@inlined
def _beyond(terms: np.ndarray, term: int, others: Sides) -> Sides:
    return terms[term, others[0]], terms[term, others[1]], terms[term, others[2]], terms[term, others[3]]


@inlined
def _thickening(first: float, second: float, own: tuple[Any, Any], firsts: Sides, seconds: Sides) -> Sides:
    """Each face's thickness over the cell's."""
    half = np.float32(0.5)
    per_metre = half / (first * own[0] + second * own[1])
    return (
        half + (first * firsts[0] + second * seconds[0]) * per_metre,
        half + (first * firsts[1] + second * seconds[1]) * per_metre,
        half + (first * firsts[2] + second * seconds[2]) * per_metre,
        half + (first * firsts[3] + second * seconds[3]) * per_metre,
    )


@inlined
def _if_open(flow: float) -> Any:
    return flow if flow != np.float32(CLOSED) else np.float32(0)

"""From a variable's own rows and columns to the grid's nodes: reordered, trimmed or destaggered."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from migrata.ocean.domains.grid import Grid, RectilinearGrid
from migrata.ocean.fields.selection import Selection, distinct
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.grids.coordinates import Positions
from migrata.ocean.readers.picks import Picks
from migrata.ocean.readers.records import RecordReader


@dataclass(frozen=True)
class Line:
    """Along one axis, the stored points `before` and `after` each node, or -1 for none.

    Points lie `offset` of a cell after the nodes: 0 on them, and 0.5 on the faces. Only the points that
    some node needs are read.
    """

    before: np.ndarray
    after: np.ndarray
    offset: float

    @classmethod
    def of(cls, where: np.ndarray, nodes: int, periodic: bool) -> "Line":
        """From the fractional index of each stored point."""
        offset = float(where[0] % 1)
        cells = np.floor(where).astype(int)
        stored = np.full(nodes + 1, -1)  # by the node at or before the point, from -1 on
        # A halo's copies give way to the points themselves.
        for shift in (-nodes, nodes, 0) if periodic else (0,):
            within = (cells + shift >= -1) & (cells + shift < nodes)
            stored[cells[within] + shift + 1] = np.flatnonzero(within)
        return cls(stored[:-1] if offset else stored[1:], stored[1:], offset)

    def part(self, nodes: np.ndarray) -> "Line":
        return Line(self.before[nodes], self.after[nodes], self.offset)

    @cached_property
    def _needed(self) -> np.ndarray:
        points = np.union1d(self.before, self.after)
        return points[points >= 0] if points[-1] >= 0 else np.zeros(1, int)

    @cached_property
    def runs(self) -> list[slice]:
        """The stretches of the axis to read."""
        runs = np.split(self._needed, np.flatnonzero(np.diff(self._needed) > 1) + 1)
        return [slice(int(run[0]), int(run[-1]) + 1) for run in runs]

    @cached_property
    def _sides(self) -> tuple[np.ndarray, np.ndarray] | None:
        """`before` and `after` among the points read, or None where those are the nodes as they stand."""
        # An outermost node may have a face on one side only.
        before = np.searchsorted(self._needed, np.where(self.before < 0, self.after, self.before))
        after = np.searchsorted(self._needed, np.where(self.after < 0, self.before, self.after))
        plain = not self.offset and self.before.min() >= 0 and np.array_equal(before, np.arange(len(before)))
        return None if plain else (before, after)

    def to_nodes(self, values: np.ndarray, axis: int) -> np.ndarray:
        if self._sides is None:
            return values
        nodes = values.take(self._sides[0], axis)
        if self.offset:
            nodes = self.offset * nodes + (1 - self.offset) * values.take(self._sides[1], axis)
        np.moveaxis(nodes, axis, 0)[(self.before < 0) & (self.after < 0)] = np.nan
        return nodes

    @cached_property
    def _beside(self) -> tuple[np.ndarray, np.ndarray]:
        """For each point read, the nodes whose cells it touches."""
        first, second = np.full(len(self._needed), -1), np.full(len(self._needed), -1)
        for nodes, points in ((first, self.after), (second, self.before)):
            nodes[np.searchsorted(self._needed, points[points >= 0])] = np.flatnonzero(points >= 0)
        first, second = np.where(first < 0, second, first), np.where(second < 0, first, second)
        return first if self.offset <= 0.5 else second, second if self.offset >= 0.5 else first

    def touching(self, values: np.ndarray, axis: int, join: np.ufunc) -> np.ndarray:
        """For each point read, the values of the two nodes beside it, joined."""
        if self._sides is None:
            return values
        return join(values.take(self._beside[0], axis), values.take(self._beside[1], axis))

    def stored(self, points: np.ndarray) -> np.ndarray:
        """Where on the file's own axis are some of the points read."""
        return points + int(self._needed[0]) if len(self.runs) == 1 else self._needed[points]

    def round_nodes(self, nodes: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """The one or two points, among those read, that give each node its value; and their weight."""
        if self._sides is None:
            return [(nodes, 1.0)]
        if not self.offset:
            return [(self._sides[0].take(nodes), 1.0)]
        return [(self._sides[0].take(nodes), self.offset), (self._sides[1].take(nodes), 1 - self.offset)]

    def round_points(self, points: np.ndarray) -> list[np.ndarray]:
        """The one or two nodes beside each of some of the points read."""
        if self._sides is None:
            return [points]
        return [nodes[points] for nodes in self._beside[: 2 if self.offset else 1]]


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the points along a variable's `dims` (y, x) lie on a grid."""

    dims: tuple[str | None, str | None]
    rows: Line
    columns: Line

    @property
    def staggered(self) -> bool:
        return bool(self.rows.offset or self.columns.offset)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Placement":
        """The same on some of the grid's rows and columns."""
        return Placement(self.dims, self.rows.part(rows), self.columns.part(columns))

    def read(
        self, variable: Variable, where: Mapping[str, int | slice] | None = None, level_dim: str | None = None
    ) -> np.ndarray:
        """float32 [level, y, x] at the points that the nodes need, and at index 0 of what `where` omits."""

        def block(rows: slice, columns: slice) -> np.ndarray:
            box = {dim: run for dim, run in zip(self.dims, (rows, columns), strict=True) if dim}
            return variable.arranged((level_dim, *self.dims), {**(where or {}), **box}, np.float32)

        blocks = [[block(rows, columns) for columns in self.columns.runs] for rows in self.rows.runs]
        return blocks[0][0] if len(blocks) * len(blocks[0]) == 1 else np.block(blocks)

    def to_nodes(self, values: np.ndarray) -> np.ndarray:
        return self.rows.to_nodes(self.columns.to_nodes(values, -1), -2)

    def touching(self, flags: np.ndarray) -> np.ndarray:
        """A flag on the nodes, such as land, carried to the points that touch them."""
        return self.rows.touching(self.columns.touching(flags, -1, np.logical_or), -2, np.logical_or)

    def least(self, values: np.ndarray) -> np.ndarray:
        return self.rows.touching(self.columns.touching(values, -1, np.minimum), -2, np.minimum)

    @property
    def points(self) -> None:
        return None

    def at(self, nodes: Selection | None) -> "Placement | Picked":
        return nodes.plan(self, lambda: Picked(self, nodes)) if nodes else self


class Picked:
    """A `Placement` for some nodes alone. Its arrays are [..., point], for the points round those nodes.

    Attributes:
        sides: [side, node]: where among the points are those that give each node its value.
    """

    def __init__(self, placement: Placement, nodes: Selection) -> None:
        self._lines = rows, columns = placement.rows, placement.columns
        self._shape = nodes.shape
        shape = len(rows._needed), len(columns._needed)
        row, column = nodes.plan("indices", lambda: _indices(nodes.flat, nodes.shape[1]))
        sides = [(j, i, a * b) for j, a in rows.round_nodes(row) for i, b in columns.round_nodes(column)]
        self._weights = [np.float32(weight) for _, _, weight in sides]
        flat = np.array([j * shape[1] + i for j, i, _ in sides])
        if len(sides) == 1:
            points = flat[0]
            self.sides = None
            self._indices = sides[0][:2]
        else:
            points, self.sides = distinct(flat, shape[0] * shape[1])
            self._indices = _indices(points, shape[1])
        stored = [line.stored(along) for line, along in zip(self._lines, self._indices, strict=True)]
        self._picks = Picks(placement.dims, stored)
        self.points = Selection(points, shape)
        no_rows, no_columns = ((line.before < 0) & (line.after < 0) for line in self._lines)
        some = no_rows.any() or no_columns.any()
        self._absent = np.flatnonzero(no_rows[row] | no_columns[column] if some else [])

    def read(self, variable: Variable, where: Mapping[str, int | slice], level_dim: str | None) -> np.ndarray:
        return self._picks.read(variable, where, level_dim)

    def to_nodes(self, values: np.ndarray) -> np.ndarray:
        if self.sides is not None:
            pairs = zip(self.sides, self._weights, strict=True)
            values = np.add.reduce([values.take(side, axis=-1) * weight for side, weight in pairs])
        values[..., self._absent] = np.nan
        return values

    @cached_property
    def _beside(self) -> list[Selection]:
        rows, columns = (line.round_points(at) for line, at in zip(self._lines, self._indices, strict=True))
        return [Selection(j * self._shape[1] + i, self._shape) for j in rows for i in columns]

    def touching(self, flags: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([nodes.cut(flags) for nodes in self._beside])

    def from_nodes(self, values: np.ndarray) -> np.ndarray:
        """The mean of the nodes beside each point."""
        return np.mean([nodes.cut(values) for nodes in self._beside], axis=0)


def _indices(flat: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    flat = flat.astype(np.int32)
    rows = flat // columns
    return rows, flat - rows * columns


def is_staggered(records: RecordReader) -> bool:
    return isinstance(records.placement, Placement) and records.placement.staggered


def _shifted(positions: Positions, grid: Grid, dy: float, dx: float) -> Placement:
    """The placement in which stored point (j, i) lies at index (j + dy, i + dx)."""
    return _placement(positions, grid, np.arange(positions.shape[0]) + dy, np.arange(positions.shape[1]) + dx)


def _placement(positions: Positions, grid: Grid, y: np.ndarray, x: np.ndarray) -> Placement:
    return Placement(
        positions.dims, Line.of(y, grid.shape[0], False), Line.of(x, grid.shape[1], grid.periodic)
    )


def by_position(positions: Positions, grid: Grid, on_faces: bool) -> Placement | None:
    """The placement that the coordinates show, or None where the points are not one to a cell.

    Points lie on the nodes or midway between them. Those known to be `on_faces` may lie anywhere between,
    as they do when a C-grid is thinned.
    """
    assert positions.x is not None and positions.y is not None
    if positions.x.ndim == 1:
        if not isinstance(grid, RectilinearGrid) or grid.crs != positions.crs:
            return None
        x, y = (_snapped(index, on_faces) for index in grid.axis_indices(positions.x, positions.y))
        if x is None or y is None or not (_unbroken(x, grid.shape[1]) and _unbroken(y, grid.shape[0])):
            return None
        return _placement(positions, grid, y, x)
    # The last rows of a tripolar grid lie on top of each other, so look at the inner ones.
    j, i = np.meshgrid(
        *(np.linspace(0.1 * n, 0.9 * n, 9).astype(int) for n in positions.shape), indexing="ij"
    )
    x, y = grid.to_index(positions.x[j, i], positions.y[j, i])
    inside = np.isfinite(x) & (True if positions.holes is None else ~positions.holes[j, i])
    dx, dy = (x - i)[inside], (y - j)[inside]
    if grid.periodic:
        dx = (dx + grid.shape[1] / 2) % grid.shape[1] - grid.shape[1] / 2
    if not inside.any() or any(np.quantile(np.abs(d - np.median(d)), 0.8) > 0.2 for d in (dx, dy)):
        return None
    shift_y, shift_x = (_snapped(np.median(d, keepdims=True), on_faces) for d in (dy, dx))
    return None if shift_x is None or shift_y is None else _shifted(positions, grid, shift_y[0], shift_x[0])


def _snapped(index: np.ndarray, anywhere: bool) -> np.ndarray | None:
    miss = np.abs(index - np.round(index))
    # Packing makes coordinates err to either side.
    if miss.max() < 0.05 or (miss.max() < 0.2 and abs(np.mean(index - np.round(index))) < 0.01):
        return np.round(index)
    # On a stretched grid a face is not quite midway.
    offset = np.median(index % 1)
    if abs(offset - 0.5) < 0.05:
        offset = 0.5
    elif not anywhere:
        return None
    return (
        np.floor(index) + np.round(offset * 1024) / 1024 if np.abs(index % 1 - offset).max() < 0.2 else None
    )


def _unbroken(where: np.ndarray, nodes: int) -> bool:
    """Whether the points are one cell apart, and some lie within the grid."""
    within = np.unique(where[(where > -1) & (where < nodes)])
    return len(within) > 0 and bool((np.diff(within) == 1).all())


def by_nominal_axes(positions: Positions, grid: Grid, nodes: Positions) -> Placement | None:
    """For points known only along nominal axes, beside `nodes` that have both those and true positions."""
    assert positions.x is not None and positions.y is not None and nodes.nominal is not None
    shifts = []
    for own, axis in zip((positions.y, positions.x), nodes.nominal[::-1], strict=True):
        near = int(np.abs(axis[:-1] - own[0]).argmin())
        shift = _snapped(np.array([near + (own[0] - axis[near]) / (axis[near + 1] - axis[near])]), True)
        if shift is None or abs(len(own) - len(axis)) > 1:
            return None
        shifts.append(shift[0])
    return _shifted(positions, grid, shifts[0], shifts[1] - (nodes.shape[1] - grid.shape[1]) // 2)


def by_convention(positions: Positions, grid: Grid, along: str | None, side: str) -> Placement | None:
    """Without coordinates: on the nodes, or on the faces `along` "x" or "y", on that `side` of each node."""
    shifts = []
    for letter, size, nodes in zip("yx", positions.shape, grid.shape, strict=True):
        halo = 2 if letter == "x" and grid.periodic and size == nodes + 2 else 0
        extra = size - nodes - halo
        if abs(extra) > (letter == along):
            return None
        before = extra == 1 or (extra == 0 and side == "before")
        shifts.append((0 if letter != along else -0.5 if before else 0.5) - halo / 2)
    return _shifted(positions, grid, *shifts)

"""The domains of several models, seen as one. Each place belongs to the finest model that holds it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from migrata.ocean.domains.domain import Domain, Interpolator

if TYPE_CHECKING:
    import xarray as xr

SPAN = 2.0**28
"""From one model's x to the next one's: more than any grid has cells, or any mesh metres."""


def model_at(x: np.ndarray) -> np.ndarray:
    """The number of the model to which each x belongs; 0 for NaN."""
    return np.nan_to_num(np.round(x / SPAN)).astype(np.intp)


class NestedDomain(Domain):
    """Its nodes are those of all its `parts`, one after another, from the outer model to the finest."""

    kind = "nested"

    def __init__(self, parts: Sequence[Domain], holder: Callable[[ArrayLike, ArrayLike], np.ndarray]) -> None:
        """`holder` gives the number of the part that holds each position, or -1."""
        self.parts = parts
        self._holder = holder
        self._firsts = np.cumsum([0, *(np.prod(part.shape) for part in parts)])
        self.shape = (int(self._firsts[-1]),)
        self.spacing = parts[0].spacing

    def joined(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """From an array for each part."""
        return np.concatenate([each.ravel() for each in values])

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """From [..., node] to an array for each part."""
        pieces = np.split(values, self._firsts[1:-1], axis=-1)
        return [
            piece.reshape(*piece.shape[:-1], *part.shape)
            for piece, part in zip(pieces, self.parts, strict=True)
        ]

    @cached_property
    def lon(self) -> np.ndarray:
        return self.joined([part.lon for part in self.parts])

    @cached_property
    def lat(self) -> np.ndarray:
        return self.joined([part.lat for part in self.parts])

    @cached_property
    def cell_area(self) -> np.ndarray:
        return self.joined([part.cell_area for part in self.parts])

    def _by_part(self, models: np.ndarray) -> Iterator[tuple[int, Domain, np.ndarray]]:
        for number, part in enumerate(self.parts):
            if (own := models == number).any():
                yield number, part, own

    def to_index(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        lon, lat = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float))
        x = np.full(lon.shape, np.nan)
        y = np.full(lon.shape, np.nan)
        for number, part, own in self._by_part(self._holder(lon, lat)):
            x[own], y[own] = part.to_index(lon[own], lat[own])
            x[own] += number * SPAN
        return x, y

    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        lon = np.empty(x.shape)
        lat = np.empty(x.shape)
        for number, part, own in self._by_part(model_at(x)):
            lon[own], lat[own] = part.to_lonlat(x[own] - number * SPAN, y[own])
        return lon, lat

    def cell_at(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        cells = np.empty(x.shape, np.intp)
        for number, part, own in self._by_part(model_at(x)):
            found = part.cell_at(x[own] - number * SPAN, y[own])
            cells[own] = np.where(found < 0, -1, found + self._firsts[number])
        return cells

    def interpolator(self, x: np.ndarray, y: np.ndarray) -> Interpolator:
        by_part = [
            (number, own, part.interpolator(x[own] - number * SPAN, y[own]))
            for number, part, own in self._by_part(model_at(x))
        ]

        def interpolate(values: np.ndarray) -> np.ndarray:
            found = np.empty((*values.shape[:-1], *x.shape))
            pieces = self.split(values)
            for number, own, within in by_part:
                found[..., own] = within(pieces[number])
            return found

        return interpolate

    def points_at_sea(self, sea: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = []
        for number, (part, own) in enumerate(zip(self.parts, self.split(sea), strict=True)):
            places = np.array(part.points_at_sea(own))
            found.append(places[:, self._holder(*places) == number])
        lon, lat = np.hstack(found)
        return lon, lat

    def totals(self, counts: np.ndarray) -> np.ndarray:
        """Each cell also gets what lies within it in finer models, so that each model's map is whole."""
        totals = counts.reshape(-1, *self.shape).copy()
        nodes = np.flatnonzero(totals.any(axis=0))
        own = totals[:, nodes]
        for part, first, end in zip(self.parts[:-1], self._firsts, self._firsts[1:], strict=False):
            finer = np.flatnonzero(nodes >= end)
            cells = part.cell_of(self.lon[nodes[finer]], self.lat[nodes[finer]])
            np.add.at(totals.T, first + cells[cells >= 0], own.T[finer[cells >= 0]])
        return totals.reshape(counts.shape)

    def values_in(self, dataset: "xr.Dataset", name: str) -> np.ndarray:
        found = [dataset[name + _suffix(number)].to_numpy() for number in range(len(self.parts))]
        leading = found[0].shape[: -len(self.parts[0].shape)]
        return np.concatenate([each.reshape(*leading, -1) for each in found], axis=-1)

    def dataset(self, variables: Mapping[str, tuple[Any, ...]]) -> "xr.Dataset":
        """The outer model's variables, and each nest's with `_nest1` and so on after their names."""
        import xarray as xr

        datasets = []
        for number, part in enumerate(self.parts):
            own = {
                name: (*leading, self.split(values)[number], attrs)
                for name, (*leading, values, attrs) in variables.items()
            }
            shared = {dim for *leading, _, _ in variables.values() for dims in leading for dim in dims}
            dataset = part.dataset(own)
            datasets.append(_with_suffix(dataset, _suffix(number), shared) if number else dataset)
        return xr.merge(datasets, combine_attrs="drop_conflicts", compat="no_conflicts")

    def _coordinates(self) -> "xr.Dataset":
        return self.dataset({})

    def __repr__(self) -> str:
        return f"{self.parts[0]}, with nests"


def _suffix(number: int) -> str:
    return f"_nest{number}" if number else ""


def _with_suffix(dataset: "xr.Dataset", suffix: str, shared: set[str]) -> "xr.Dataset":
    names = {name: f"{name}{suffix}" for name in {*dataset.variables, *dataset.dims} - shared}
    dataset = dataset.rename(names)
    for variable in dataset.variables.values():
        for key in {
            "grid_mapping",
            "mesh",
            "node_coordinates",
            "face_node_connectivity",
        } & variable.attrs.keys():
            variable.attrs[key] = " ".join(names[name] for name in variable.attrs[key].split())
    return dataset

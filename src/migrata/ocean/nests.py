"""An ocean of several models: an outer one, and finer ones that are nested in it."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from migrata.core.errors import InputError, listing
from migrata.ocean.borders import Borders, NestEdge, borders_of, rim_of
from migrata.ocean.domains.grid import Grid
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.domains.nested import SPAN, NestedDomain
from migrata.ocean.domains.plane import TangentPlane
from migrata.ocean.fields.box import Within
from migrata.ocean.ocean import Ocean
from migrata.ocean.settings import NO_NESTS, NestSource, OceanSettings

_NODES_JUDGED = 2000
_COARSER = 1.1  # times the cells of the outer model, beyond which a nest is refused
_BEYOND_HULL = 0.01  # of a cell, as a side between two nodes may bulge
_INHERITED = ("depth", "shoreline")


def open_with_nests(
    settings: OceanSettings, dates: tuple[dt.datetime, dt.datetime] | None = None, within: Within = None
) -> Ocean:
    """Of a server, only the `dates` are read. Only the outer model is cut to `within`."""
    sources = [settings.model_copy(update={"nests": ()}), *nests_of(settings)]
    outer, *finer = (source.during(*dates) if dates else source for source in sources)
    return nested(Ocean.open(outer, within), *map(Ocean.open, finer))


def nests_of(settings: OceanSettings) -> Iterator[NestSource]:
    """Those at every depth. Each has its parent's layer, shoreline and extra fields, or else its own."""
    for number, nest in enumerate(settings.nests, 1):
        own = {key: getattr(nest, key) for key in nest.model_fields_set}
        own = {key: getattr(settings, key) for key in _INHERITED} | own
        own["extra"] = settings.extra | nest.extra
        source = NestSource(table=settings.key(f"nests[{number}]")).model_copy(update=own)
        if not source.files:
            raise InputError(f"'{source.key('files')}' is missing. Name the nest's own ocean files.")
        yield source.model_copy(update={"nests": ()})
        yield from nests_of(source)


def nested(outer: Ocean, *nests: Ocean) -> Ocean:
    """Nest finer models in a coarse one, to `simulate` in.

    Args:
        outer: The coarse model.
        *nests: Grids or meshes, in any order. They may overlap, or lie within each other.

    Returns:
        An ocean in which each place belongs to the finest model that holds it.

    Example:
        >>> both = nested(open_ocean("shelf.nc"), open_ocean("fjord.nc"))
    """
    finer = [*outer.models[1:], *(model for nest in nests for model in nest.models)]
    for nest in finer:
        _check_nest(outer.models[0], nest)
    finer.sort(key=lambda nest: -round(np.log(nest.domain.spacing), 3))
    return NestedOcean([outer.models[0], *finer]) if finer else outer


class NestedOcean(Ocean):
    """Its `models` run from the outer one to the finest. Its fields are those that all of them have.

    Fields are read from each model by itself. Whatever needs a single model is refused.
    """

    domain: NestedDomain

    def __init__(self, models: Sequence[Ocean]) -> None:
        self._models = tuple(models)
        self.settings = models[0].settings
        self.paths = list(dict.fromkeys(path for model in models for path in model.paths))
        self.synthetic = any(model.synthetic for model in models)
        self.depths = max((model.depths for model in models), key=len)
        self.fields = tuple(name for name in models[0].fields if all(name in each.fields for each in models))
        self.domain = NestedDomain([model.domain for model in models], lambda *at: self.holder(*at)[0])
        self.sea = self.per_node(lambda model: model.sea)
        self.water = self.per_node(lambda model: model.water)
        self.land = self.per_node(lambda model: model.land)
        self._footprints = [_Footprint(model) for model in models[1:]]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_models" not in vars(self):
            raise AttributeError(name)
        raise InputError(NO_NESTS)

    @property
    def models(self) -> tuple[Ocean, ...]:
        return self._models

    def mapped(self, change: Callable[[Ocean], Ocean]) -> Ocean:
        models = [change(model) for model in self.models]
        return self if models == list(self.models) else NestedOcean(models)

    def per_node(self, values: Callable[[Ocean], np.ndarray]) -> np.ndarray:
        return self.domain.joined([values(model) for model in self.models])

    def holder(
        self, lon: ArrayLike, lat: ArrayLike, without: ArrayLike = -1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The finest model that has sea or land at each position, or -1; and whether that is sea.

        The model whose number is `without` is passed over.
        """
        lon, lat, without = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float), without)
        holders = np.full(lon.shape, -1)
        afloat = np.zeros(lon.shape, bool)
        for number, model in reversed(list(enumerate(self.models))):
            asked = np.array((holders < 0) & (without != number))
            if number:
                asked[asked] = self._footprints[number - 1].is_near(lon[asked], lat[asked])
            if asked.any():
                judge = self._footprints[number - 1] if number else model
                sea, land = judge.sea_and_land(lon[asked], lat[asked])
                holders[asked] = np.where(sea | land, number, -1)
                afloat[asked] = sea
        return holders, afloat

    def finer_than(self, number: int, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Which positions a finer model than this one holds."""
        held = np.zeros(np.shape(lon), bool)
        for footprint in self._footprints[number:]:
            near = footprint.is_near(lon, lat)
            held[near] |= np.logical_or(*footprint.sea_and_land(lon[near], lat[near]))
        return held

    def sea_and_land(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        holders, afloat = self.holder(lon, lat)
        return afloat, (holders >= 0) & ~afloat

    def place(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        lon, lat = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float))
        holders = self.holder(lon, lat)[0]
        x = np.full(lon.shape, np.nan)
        y = np.full(lon.shape, np.nan)
        for number, model in enumerate(self.models):
            own = holders == number
            x[own], y[own] = model.place(lon[own], lat[own])
            x[own] += number * SPAN
        return x, y

    @cached_property
    def rims(self) -> dict[int, NestEdge]:
        """By the number of each nest."""
        return {
            number: rim_of(model, number, self.holder) for number, model in enumerate(self.models) if number
        }

    @cached_property
    def borders(self) -> list[Borders]:
        return [borders_of(model, number, self.rims) for number, model in enumerate(self.models)]

    def border_notes(self) -> list[str]:
        """Where the coasts of two models disagree."""
        notes = []
        for number, rim in self.rims.items():
            open_sea = rim.sea_within & ~rim.is_coast & (rim.within == number)
            if closed := rim.land_beyond[open_sea].sum():
                notes.append(
                    f"Along {closed / open_sea.sum():.0%} of the open edge of the nest "
                    f"{self.models[number].label}, the model beyond has land. The edge is a coast there."
                )
        return notes

    def within(self, box: Within) -> Self:
        return type(self)([self.models[0].within(box), *self.models[1:]])

    @property
    def is_part(self) -> bool:
        return self.models[0].is_part

    @property
    def grid(self) -> Grid:
        raise InputError(NO_NESTS)

    @property
    def dries(self) -> bool:
        return any(model.dries for model in self.models)

    @property
    def notes(self) -> list[str]:
        notes = [*self.models[0].notes]
        for model in self.models[1:]:
            notes += [f"In the nest {model.label}: {note[0].lower()}{note[1:]}" for note in model.notes]
        used = dict.fromkeys(name for model in self.models for name in model.fields)
        for model in self.models:
            if lacking := [name for name in used if name not in model.fields]:
                notes.append(f"Unlike another of the models, {model.label} has no {listing(lacking)}.")
        return notes

    def require(self, *names: str) -> None:
        for model in self.models:
            model.require(*names)

    def checksum(self) -> str:
        return "".join(model.checksum() for model in self.models)

    def close(self) -> None:
        for model in self.models:
            model.close()

    def __repr__(self) -> str:
        return "\n\nNested in it:\n".join(map(repr, self.models))


class _Footprint:
    """Where a nest has a say. Beyond a mesh's coast it has none, but on its islands."""

    def __init__(self, model: Ocean) -> None:
        self._model = model
        domain = model.domain
        edge = np.ones(domain.shape, bool)
        if isinstance(domain, Grid) and not domain.periodic:
            edge[1:-1, 1:-1] = False
        self._plane = TangentPlane.around(domain.lon[edge], domain.lat[edge])
        points = self._plane.project(domain.lon[edge], domain.lat[edge])
        hull = shapely.convex_hull(shapely.linestrings(points.real, points.imag))
        self._hull = shapely.buffer(hull, _BEYOND_HULL * domain.spacing)
        shapely.prepare(self._hull)

    def is_near(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """A quick test, since a grid takes long to find that a position is not on it."""
        points = self._plane.project(lon, lat)
        return np.asarray(shapely.intersects_xy(self._hull, points.real, points.imag))

    def sea_and_land(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sea, land = self._model.sea_and_land(lon, lat)
        mesh = self._model.domain
        if isinstance(mesh, Mesh) and land.any():
            points = mesh.plane.project(lon[land], lat[land])
            land[land] = shapely.intersects_xy(self._outline, points.real, points.imag)
        return sea, land

    @cached_property
    def _outline(self) -> shapely.Geometry:
        """Of a mesh, with its islands filled in."""
        mesh = self._model.domain
        assert isinstance(mesh, Mesh)
        sides = mesh.points[np.column_stack(mesh.sides(mesh.neighbours < 0))]
        faces = shapely.polygonize(shapely.linestrings(sides.view(float).reshape(-1, 2, 2)))
        outline = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(faces))))
        shapely.prepare(outline)
        return outline


def _check_nest(outer: Ocean, nest: Ocean) -> None:
    if list(nest.settings.extra) != list(outer.settings.extra):
        raise InputError(
            f"The nest {nest.label} has other extra fields than the outer model. List each in ocean.extra."
        )
    nodes = np.flatnonzero(nest.sea)
    nodes = nodes[:: len(nodes) // _NODES_JUDGED + 1]
    whole = outer.whole_domain
    x, y = whole.to_index(nest.domain.lon.flat[nodes], nest.domain.lat.flat[nodes])
    if np.isnan(x).all() and isinstance(whole, Grid):  # a mesh may well lack the fjord that is nested in it
        raise InputError(f"The nest {nest.label} lies wholly outside {outer.label}. Check their files.")
    own = np.sqrt(nest.domain.cell_area.flat[nodes])
    theirs = np.sqrt(outer.domain.lookup(outer.domain.cell_area, *whole.to_lonlat(x, y)))
    if (shared := np.isfinite(theirs)).any() and np.median((own / theirs)[shared]) > _COARSER:
        raise InputError(
            f"The nest {nest.label} is coarser than {outer.label}, in which it is nested. Swap the two."
        )

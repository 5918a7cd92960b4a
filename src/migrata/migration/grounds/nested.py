"""Grounds in nested models, and the way to them by water through all of those."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from migrata.core.geometry import great_circle
from migrata.migration.grounds.edges import Edges
from migrata.migration.grounds.grounds import Gates, Grounds, Way
from migrata.ocean import NestedOcean, Ocean
from migrata.ocean.borders import points_in

_MOST_ROUNDS = 12
_SETTLED = 1e-3  # the share by which no gate's distance shrinks any more
_THROUGH = 12  # times the way from one side of a rim to the other: about half a cell, where a fish aims


class NestedGrounds(Grounds):
    """`models` has the same grounds as they lie in each model."""

    def __init__(self, models: Sequence[Grounds], ocean: NestedOcean) -> None:
        super().__init__(dict(models[0]), ocean)
        self._nested = ocean
        self.models = models
        self.wet = np.concatenate([grounds.wet for grounds in models])
        for number, grounds in enumerate(models):
            grounds.find_way = partial(self._way_in, number)

    @cached_property
    def distance(self) -> np.ndarray:
        return self._nested.domain.joined([grounds.distance for grounds in self.models])

    @property
    def edges(self) -> Edges:
        raise TypeError("each model has edges of its own")

    @property
    def coast_edges(self) -> Edges:
        return self.edges

    def way(self, gates: Gates | None = None) -> Way:
        raise TypeError("each model has a way of its own")

    def _way_in(self, number: int) -> Way:
        farthest = max(way.metres[np.isfinite(way.metres)].max(initial=0) for way in self._ways)
        return self._ways[number]._replace(farthest=farthest)

    @cached_property
    def _ways(self) -> list[Way]:
        """Each model finds its own, from its grounds and from what the others have found at its borders."""
        ocean = self._nested
        rims = [
            rim.only(rim.sea_within & ~rim.land_beyond & ~rim.is_coast & (rim.beyond >= 0))
            for rim in ocean.rims.values()
        ]
        # A gate leads from a place in one model to the place beside it in another.
        here = np.hstack([place for rim in rims for place in (rim.inner, rim.outer)])
        there = np.hstack([place for rim in rims for place in (rim.outer, rim.inner)])
        sources = np.concatenate([model for rim in rims for model in (rim.within, rim.beyond)])
        targets = np.concatenate([model for rim in rims for model in (rim.beyond, rim.within)])
        metres = np.full(len(sources), np.inf)
        covered = [self._covered(number) for number in range(len(self.models))]
        ways: dict[int, Way] = {}
        stale = set(range(len(self.models)))
        for _ in range(_MOST_ROUNDS):
            for number in sorted(stale, reverse=True):
                stale.discard(number)
                model = ocean.models[number]
                own = sources == number
                nodes, gaps = _nearest_nodes(model, here[:, own])
                aims = _aims(model, here[:, own], there[:, own])
                gates = Gates(
                    nodes, metres[own] + gaps, aims, covered[number], partial(self._is_covered, number)
                )
                ways[number] = self.models[number].way(gates)
                led_to = np.flatnonzero(targets == number)
                found = _distance_at(model, ways[number], there[:, led_to])
                stale.update(sources[led_to[found < metres[led_to] * (1 - _SETTLED)]].tolist())
                metres[led_to] = np.minimum(found, metres[led_to])
        return [ways[number] for number in range(len(self.models))]

    def _covered(self, number: int) -> np.ndarray:
        """The nodes of a model that lie in a finer one."""
        domain = self._nested.models[number].domain
        return self._nested.finer_than(number, domain.lon, domain.lat)

    def _is_covered(self, number: int, points: np.ndarray) -> np.ndarray:
        domain = self._nested.models[number].domain
        return self._nested.finer_than(number, *domain.to_lonlat(points.real, points.imag))


def _nearest_nodes(model: Ocean, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """And the metres to them."""
    domain = model.domain
    nodes = domain.cell_of(*places)
    return nodes, great_circle(places[0], places[1], domain.lon.flat[nodes], domain.lat.flat[nodes])


def _aims(model: Ocean, here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """A little way through each gate, which may lie beyond the model's own grid."""
    points = points_in(model, here)
    return points + (points - points_in(model, 2 * here - there)) * _THROUGH


def _distance_at(model: Ocean, way: Way, places: np.ndarray) -> np.ndarray:
    nodes, gaps = _nearest_nodes(model, places)
    between = model.domain.interpolator(*model.domain.to_index(*places))(
        np.where(np.isfinite(way.metres), way.metres, np.nan)
    )
    return np.asarray(np.fmin(way.metres.flat[nodes] + gaps, between))

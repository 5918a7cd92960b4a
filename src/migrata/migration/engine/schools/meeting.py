"""Between two steps: from the State to a crowd, and from that back to each fish's senses."""

from functools import partial
from weakref import WeakKeyDictionary

import numba
import numpy as np

from migrata.core.compiling import cached
from migrata.migration.engine.schools import search
from migrata.migration.engine.schools.chart import Chart, on_chart
from migrata.migration.engine.schools.crowd import Crowd, crowd_of
from migrata.migration.engine.schools.strips import Unsorted, vector_kernel
from migrata.migration.engine.schools.sums import SECOND_QUAD, SENSED
from migrata.migration.engine.state import State
from migrata.migration.engine.tile import TILE
from migrata.migration.engine.vectors.access import address, gather, gather_quads, load, store, transposed
from migrata.migration.engine.vectors.lanes import LANES, float_bits, present, where
from migrata.ocean import Ocean

_GATHERED = ("cell_x", "offset_x", "cell_y", "offset_y", "heading_east", "heading_north", "number", "genome")
_charts = WeakKeyDictionary[Ocean, Chart]()


def sense_neighbours(state: State, spacing: float, mingles: bool, threads: int) -> None:
    """All fish sense before any moves. Unless they mingle, those of different genomes pass each other by."""
    if len(state):
        sensed, offsets = search.sense(_crowd(state, mingles), spacing, threads)
        _hand_out(sensed, offsets.view(np.float32), state.rows, state.ends, _places(state, "number", *SENSED))


def schools_in(state: State) -> tuple[np.ndarray, np.ndarray]:
    """For each fish, a number under their count that its school shares, and its heading on the chart."""
    crowd = _crowd(state, mingles=True)
    place_of = np.empty(crowd.strips.numbers.max() + 1, np.int32)
    place_of[crowd.strips.numbers] = np.arange(len(state))
    places = place_of[state["number"]]
    return search.schools(crowd)[places], crowd.headings[places]


def _crowd(state: State, mingles: bool) -> Crowd:
    ocean = state.world.ocean
    settings = state.world.scenario.school
    assert settings
    if ocean not in _charts:
        _charts[ocean] = Chart.of(ocean)
    chart = _charts[ocean]
    count = len(state)
    fish = Unsorted(*(np.empty(count, kind) for kind in (complex, np.complex64, np.int32, np.int32)))
    _gather(state.rows, state.ends, _places(state, *_GATHERED), chart.nodes, mingles, *fish)
    return crowd_of(chart, fish, settings.radius)


def _places(state: State, *names: str) -> tuple[int, ...]:
    return tuple(state.kept[name].place for name in names)


@partial(cached, numba.njit, nogil=True, fastmath={"contract"})
def _gather(
    rows: np.ndarray,
    ends: np.ndarray,
    places: tuple[int, ...],
    nodes: np.ndarray,
    mingles: bool,
    points: np.ndarray,
    headings: np.ndarray,
    numbers: np.ndarray,
    groups: np.ndarray,
) -> None:
    index = np.uint64(0)
    cell_x, offset_x, cell_y, offset_y, east, north, number, genome = places
    for tile in range(len(rows)):
        own = rows[tile]
        whole = rows[tile].view(np.int32)
        for column in range(ends[tile]):
            x = own[cell_x, column] * 1.0 + own[offset_x, column]
            y = own[cell_y, column] * 1.0 + own[offset_y, column]
            points[index] = on_chart(nodes, x, y)
            headings[index] = complex(own[east, column], own[north, column])
            numbers[index] = whole[number, column]
            groups[index] = 0 if mingles else whole[genome, column]
            index += np.uint64(1)


@vector_kernel
def _hand_out(
    sensed: np.ndarray, offsets: np.ndarray, rows: np.ndarray, ends: np.ndarray, places: tuple[int, ...]
) -> None:
    """`places` are those of the number, and then of what is sensed."""
    quads = address(sensed, 0), address(sensed, SECOND_QUAD)
    for tile in range(len(rows)):
        own = address(rows, tile * rows.shape[1] * TILE)
        for at in range(0, ends[tile], LANES):
            here = present(at, ends[tile])
            numbers = where(here, float_bits(load(own, places[0] * TILE + at)), 0)
            found = gather_quads(quads, where(here, float_bits(gather(address(offsets, 0), numbers)), 0))
            values = transposed(found[0]) + transposed(found[1])
            for sense in range(len(places) - 1):
                store(own, places[sense + 1] * TILE + at, values[sense])

"""The user's own shoreline, as paths meet it."""

from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.migration.grounds.edges import Edges, box_after, edges_of, misses
from migrata.ocean import Grid, Ocean

_MARGIN_IN_CELLS, _MARGIN_IN_METRES = 1e-5, 0.01  # well above the rounding of a position in float32


class Shore(NamedTuple):
    tree: Edges  # with no edges where there is no shoreline
    margin: float  # between it and a fish, in the domain's units


def shore_of(ocean: Ocean) -> Shore:
    shoreline = ocean.shoreline
    ends = np.column_stack([shoreline.starts, shoreline.ends]) if shoreline else np.zeros((0, 2), complex)
    if ocean.domain.periodic:
        columns = ocean.domain.shape[1]
        at_seam = ends[(ends.real > columns - 1).any(axis=1)], ends[(ends.real < 0).any(axis=1)]
        ends = np.vstack([ends, at_seam[0] - columns, at_seam[1] + columns])
    ends = ends.view(float)
    tree = edges_of(ends, np.zeros(len(ends))) if len(ends) else Edges(np.zeros((0, 4)), np.zeros((0, 5)))
    return Shore(tree, _MARGIN_IN_CELLS if isinstance(ocean.domain, Grid) else _MARGIN_IN_METRES)


def with_shoreline(ends: np.ndarray, sizes: np.ndarray, ocean: Ocean) -> tuple[np.ndarray, np.ndarray]:
    """The `ends` [edge, 4] and the sizes of a model's own coast, with those of any shoreline added."""
    shoreline = ocean.shoreline
    if not shoreline:
        return ends, sizes
    own = np.column_stack([shoreline.starts, shoreline.ends]).view(float)
    return np.vstack([ends, own]), np.r_[sizes, shoreline.sizes]


def add_shore_patch(
    patches: np.ndarray, first_edges: np.ndarray, shore: Shore, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Give an empty patch to the cells without one that an edge may cross, so that paths there are followed.

    Each cell lies between two corners, as x + iy. Gives the new `first_edges`.
    """
    margin = 3 * shore.margin * (1 + 1j)
    touched = _touches(shore.tree.boxes, low.ravel() - margin, high.ravel() + margin).reshape(patches.shape)
    patches[touched & (patches == 0)] = len(first_edges)
    return np.r_[first_edges, first_edges[-1], first_edges[-1]]


@kernel
def _touches(boxes: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    found = np.zeros(len(low), np.bool_)
    for cell in range(len(low)):
        box = 1
        while 0 < box < len(boxes):
            box = box_after(box) if misses(boxes, box, low[cell], high[cell]) else 2 * box
        found[cell] = box > 0
    return found

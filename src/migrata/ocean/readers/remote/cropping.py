"""The indices of some addresses that hold a box and its upper levels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.box import Box
from migrata.ocean.readers.depth_axes import DepthAxes
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.grids.layout import GridLayout
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.meshes.finding import find_mesh
from migrata.ocean.readers.remote.addresses import Remote
from migrata.ocean.settings import FIELDS, MAIN_FIELDS, OceanSettings


def crop(remotes: Sequence[Remote], settings: OceanSettings, box: Box | None, deepest: float | None) -> None:
    """Narrow their `spans`. Meshes, levels that follow the terrain and a grid's seam are left whole."""
    files = [remote.file() for remote in remotes]
    wanted = {name: variable for name, variable in settings.wanted().items() if name in FIELDS}
    wanted |= {name: extra.variable for name, extra in settings.extra.items() if not extra.files}
    inventory = Inventory(files, wanted, settings)
    series = dict(_series(inventory))
    fields = {one.variable.name: name for name, one in series.items()}
    main = {name: one for name, one in series.items() if name in MAIN_FIELDS}
    groups = [main, *({name: one} for name, one in series.items() if name not in main)]
    done = set()
    for group in filter(None, groups):
        first = next(iter(group.values()))
        if (first.variable.source, first.variable.dims[-2:]) in done or find_mesh(
            inventory.variables, first.variable, settings
        ):
            continue
        layout = GridLayout(inventory, group, settings, box)
        trims = _trims(layout, group)
        for remote, file in zip(remotes, files, strict=True):
            for variable in (one for one in file.variables.values() if len(one.dims) >= 2):
                with suppress(InputError):  # it is not on the grid, as bounds and tables are not
                    place = layout.place(file, variable, fields.get(variable.name, ""))
                    if not place or (file.source, variable.dims[-2:]) in done:
                        continue
                    done.add((file.source, variable.dims[-2:]))
                    for dim, (before, after) in zip(place.dims, trims, strict=True):
                        if dim:
                            remote.spans.setdefault(dim, range(before, variable.sizes[dim] - after))
    if deepest is not None:
        for remote, file in zip(remotes, files, strict=True):
            for variable in file.variables.values():
                if len(variable.dims) == 4 and variable.name in fields:
                    remote.spans |= _upper_levels(inventory, settings, file, variable, deepest)


def _series(inventory: Inventory) -> Iterator[tuple[str, Series]]:
    for name in inventory.wanted:
        with suppress(InputError):  # the copy will say the same, if the field is ever used
            if series := inventory.series(name):
                yield name, series


def _trims(layout: GridLayout, group: Mapping[str, Series]) -> list[tuple[int, int]]:
    """How many rows, and how many columns, can go from each end.

    The same number go from every variable, so that the faces of a staggered grid keep their places.
    """
    name, series = next(iter(group.items()))
    place = layout.place(series.file, series.variable, name)
    assert place is not None
    return [
        (line.runs[0].start, series.variable.sizes[dim] - line.runs[-1].stop)
        if dim and layout.grid is not layout.whole
        else (0, 0)
        for dim, line in zip(place.dims, (place.rows, place.columns), strict=True)
    ]


def _upper_levels(
    inventory: Inventory, settings: OceanSettings, file: File, variable: Variable, deepest: float
) -> dict[str, range]:
    """With one level more than is read, on which the thickness of the last depends."""
    axes = DepthAxes(inventory.variables, settings, lambda _: np.ones(1))
    with suppress(InputError):
        axis = axes.find(file, variable, [variable.dims[0], *variable.dims[2:]])
        if axis and not axis.levels.follows_terrain:
            count = min(axis.levels.count([(0, deepest)]) + 1, len(axis.levels))
            first = 0 if axis.top_first else len(axis.levels) - count
            return {axis.dim: range(first, first + count)}
    return {}

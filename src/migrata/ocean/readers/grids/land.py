"""The land of files on a grid, and any rock that their mask shows."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.readers import conventions
from migrata.ocean.readers.calendars import find_time
from migrata.ocean.readers.depth_axes import DepthAxes
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.grids import masks
from migrata.ocean.readers.grids.layout import GridLayout
from migrata.ocean.readers.grids.staggering import is_staggered
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.probing import ever, spread
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.readers.seabed import Seabed
from migrata.ocean.readers.zeros import Zeros
from migrata.ocean.settings import MAIN_FIELDS, Axes, OceanSettings

_RADAR = re.compile(
    r"\b(hf[ -]?radars?|hfr(net)?|codar|seasonde|wera|high.frequency radars?)\b", re.IGNORECASE
)
_MODEL = re.compile(r"model|assimilat|analysis|forecast|hindcast", re.IGNORECASE)
_TIDES_PROBED = 24  # records of a mask that changes


class Land:
    """Finds the `seabed`. `covered` is [ny, nx] for each field on the nodes: where it has data.

    `mask` is the variable that shows the land, and `tidal_mask` its records, where it changes.
    """

    def __init__(
        self,
        inventory: Inventory,
        layout: GridLayout,
        axes: DepthAxes,
        fields: Mapping[str, RecordReader],
        settings: OceanSettings,
    ) -> None:
        self._inventory = inventory
        self._layout = layout
        self._axes = axes
        self._settings = settings
        main = {name: one for name, one in fields.items() if name in MAIN_FIELDS}
        self._zeros = Zeros(main, settings, inventory.synthetic) if main else None
        self._deep = next((one for one in fields.values() if one.levels), None)
        self.notes: list[str] = []
        self.is_observed = "east" in fields and _is_observed(fields["east"].series)
        self.tidal_mask: Series | None = None
        self.mask = masks.find_mask(inventory, layout, settings, sure="wind_east" in fields)
        self.covered: dict[str, np.ndarray] = {}
        self._has_data = self._find_data(fields)
        land = (self._masked(self.mask) if self.mask else self._unmasked()) | layout.unplaced()
        least_around = partial(_least_around, periodic=layout.grid.periodic)
        self.seabed = Seabed(land, least_around)
        self.seabed.look_in(fields, self._zeros, self._masked_rock if self.mask else None)

    def _find_data(self, fields: Mapping[str, RecordReader]) -> np.ndarray:
        found: np.ndarray | None = None
        on_nodes = {name: points for name, points in fields.items() if not is_staggered(points)}
        for name, points in (on_nodes or fields).items():
            own = ever(points.has_data, len(points), True if found is None else found, self._layout.size)
            self.covered |= {name: own} if on_nodes else {}
            found = own if found is None else found | own
        assert found is not None
        return found

    def _unmasked(self) -> np.ndarray:
        if self.is_observed:
            self.notes.append("the currents are observed, so where there are none the domain ends")
            others = [has_data for name, has_data in self.covered.items() if name not in ("east", "north")]
            return ~self._has_data & bool(others)
        zeros = self._zeros.find() if self._zeros else None
        key = self._settings.key("zeros")
        if self._zeros and self._zeros.verdict.are_doubted:
            self.notes.append(f'currents of exactly 0 are still water; if they are land, set {key} = "land"')
        if zeros is None:
            return ~self._has_data
        self.notes.append(f'land is where the files hold only 0; if that is water, set {key} = "water"')
        return ~self._has_data | zeros[0]

    def is_land(self, values: np.ndarray) -> np.ndarray:
        """From the mask's values on the nodes."""
        assert self.mask is not None
        return masks.is_land(self.mask, values, self._has_data, self._settings)

    def _masked(self, mask: Variable) -> np.ndarray:
        """Land is what the mask calls land at both its first and last level, and at every tide."""
        self._layout.on_nodes(mask)
        place = self._layout.place_on_nodes(mask)
        dim = self._mask_dim
        assert place is not None
        ends = {dim: slice(None, None, mask.sizes[dim] - 1)} if dim else {}
        planes = place.to_nodes(place.read(mask, ends, dim))
        if not dim and (series := self._inventory.through_time(mask)):
            points = RecordReader(series, place, None)
            planes = np.concatenate(
                [place.to_nodes(points.read(k)) for k in spread(len(points), _TIDES_PROBED)]
            )
        if conventions.land_value(mask) is None and (zeros := self._quiet_zeros()) is not None:
            self._has_data = self._has_data & ~zeros
        land = self.is_land(planes)
        if not dim and (land != land[0]).any():
            self.tidal_mask = self._inventory.through_time(mask)
        return np.asarray(land.all(axis=0))

    def _quiet_zeros(self) -> np.ndarray | None:
        """Land stored as 0, which can tell what an unclear mask means. In doubt, the mask is asked about."""
        with suppress(InputError):
            zeros = self._zeros.find() if self._zeros else None
            return None if zeros is None else zeros[0]
        return None

    @cached_property
    def _mask_dim(self) -> str | None:
        """The dimension of the mask's levels."""
        assert self.mask is not None
        place = self._layout.place_on_nodes(self.mask)
        file = self._inventory.file_of(self.mask)
        assert place is not None
        time = find_time(file, self.mask, self._settings.model_copy(update={"axes": Axes()}))
        taken = (*place.dims, *(time.dims if time else ()))
        return next((dim for dim, size in self.mask.sizes.items() if size > 1 and dim not in taken), None)

    def _masked_rock(self, count: int, skip: int) -> np.ndarray | None:
        """By a mask that has the fields' own levels."""
        if not self.mask or not (dim := self._mask_dim):
            return None
        place = self._layout.place_on_nodes(self.mask)
        assert place and self._deep and self._deep.levels
        own = self._deep.levels.centres[:count]
        taken = [other for other in self.mask.dims if other != dim]
        with suppress(InputError):
            axis = self._axes.find(self._inventory.file_of(self.mask), self.mask, taken)
            is_alike = (
                axis
                and len(axis.levels) >= count
                and np.allclose(axis.levels.centres[:count], own, atol=0.01)
            )
            if axis and is_alike and axis.datum_edges is None:
                planes = place.to_nodes(place.read(self.mask, axis.top(count, skip), dim))
                return self.is_land(planes if axis.top_first else planes[::-1])
        return None


def _least_around(values: np.ndarray, periodic: bool) -> np.ndarray:
    from scipy.ndimage import minimum_filter

    return minimum_filter(values, 3, mode=("nearest", "wrap" if periodic else "nearest"))


def _is_observed(current: Series) -> bool:
    """Whether currents come from an instrument such as a radar, whose coverage ends in the open sea."""
    attrs = current.file.attrs
    said = " ".join(str(attrs.get(key, "")) for key in ("title", "source", "summary", "instrument"))
    geometry = {"dopx", "gdop", "hdop", "number_of_sites"} & {name.lower() for name in current.file.variables}
    # A model that assimilates a radar has a coast all the same.
    is_radar = _RADAR.search(said) and not _MODEL.search(said)
    return bool(current.records[0][0].flags or geometry or is_radar)

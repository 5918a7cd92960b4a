"""Land masks: which variable is one, which of its values is land, and which of its levels is the top."""

import numpy as np

from migrata.core.errors import InputError, listing, suggestion
from migrata.ocean.readers import conventions
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.grids.layout import GridLayout
from migrata.ocean.readers.inventory import Inventory
from migrata.ocean.settings import OceanSettings


def find_mask(
    inventory: Inventory, layout: GridLayout, settings: OceanSettings, sure: bool
) -> Variable | None:
    """The plainest land mask on the nodes. With `sure`, only one whose names say what it is."""
    if settings.mask:
        if settings.mask.variable not in inventory.variables:
            hint = suggestion(settings.mask.variable, inventory.variables)
            raise InputError(f"{inventory.label} has no land mask '{settings.mask.variable}'. {hint}")
        return inventory.variables[settings.mask.variable]
    found = [v for v in inventory.variables.values() if len(v.dims) >= 2 and conventions.may_be_mask(v, None)]
    plain = [mask for mask in found if conventions.land_value(mask) is not None]
    plain.sort(key=lambda mask: -len(mask.dims))  # one with levels shows the rock too
    unclear = [] if sure else [mask for mask in found if mask not in plain]
    return next((mask for mask in plain + unclear if layout.place_on_nodes(mask)), None)


def is_land(mask: Variable, values: np.ndarray, has_data: np.ndarray, settings: OceanSettings) -> np.ndarray:
    """Land, from a mask's `values` [..., ny, nx] on the nodes."""
    values = values.round(2)  # masks get packed too
    meanings = mask.text("flag_meanings").lower().split()
    flags = np.ravel(mask.attrs.get("flag_values", mask.attrs.get("flag_masks", [])))
    if settings.mask:
        return values == settings.mask.land
    if "land" in meanings and len(flags) == len(meanings):
        flag = int(flags[meanings.index("land")])
        if "flag_values" not in mask.attrs:
            return np.nan_to_num(values, nan=flag).astype(int) & flag > 0
        return (values == flag) | (np.isnan(values) & ~has_data)
    options = (value for value in (0, 1) if mask.text(f"option_{value}").lower() == "land")
    land_value = next(options, conventions.land_value(mask))
    if land_value is None:
        land_value = _value_without_data(mask, values, has_data, settings)
    if mask.name.lower() == "hfacc":  # the open share of each cell
        return ~(values > 0)
    return values > 0.5 if land_value else ~(values >= 0.5)


def _value_without_data(
    mask: Variable, values: np.ndarray, has_data: np.ndarray, settings: OceanSettings
) -> int:
    """The name does not say which value is land, but the data may: land is where there are none."""
    ones = values.reshape(-1, *has_data.shape) > 0.5
    for land in (0, 1):
        # At the top level, or when the tide is in, the sea is all that has data.
        always_land = (ones == land).all(axis=0)
        fits = not has_data[always_land].any() and has_data[~always_land].any()
        unique = len(ones) == 1 or not (ones != land).all(axis=0)[~has_data].any()
        if fits and unique and np.isin(values[np.isfinite(values)], (0, 1)).all():
            return land
    raise InputError(
        f"{mask} holds {listing(f'{value:g}' for value in np.unique(values))}, and does not say which is "
        f'land. State it, as in {settings.key("mask")} = {{ variable = "{mask.name}", land = 0 }}.'
    )

"""Where the tide lays the sea bare, on grids and on meshes."""

from functools import partial

import numpy as np

from migrata.ocean.fields.bottom import Dryness
from migrata.ocean.fields.field import Field
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.probing import spread

GREATEST_TIDE = 15.0  # m from the calm surface, which no tide or surge exceeds
_RECORDS_PROBED = 12


def dry_by_flag(wet: Field, flag: Variable, sea: np.ndarray) -> Dryness:
    """Dry is 0, unless the flag's meanings, which count from 0, name the wet first."""
    is_turned = "scale_factor" in flag.attrs and np.ravel(flag.attrs["scale_factor"])[0] < 0  # by an adapter
    wet_first = flag.text("flag_meanings").lower().startswith(("wet", "water", "sea")) and not is_turned
    return Dryness(wet, _is_not_low if wet_first else _is_not_high, sea)


def _is_not_low(values: np.ndarray) -> np.ndarray:
    return ~(values < 0.5)


def _is_not_high(values: np.ndarray) -> np.ndarray:
    return ~(values >= 0.5)


def dry_by_depth(surface: Field, floor: np.ndarray, least: float, sea: np.ndarray) -> Dryness | None:
    """Where no more than the `least` metres of water are left; None if the sea is too deep for that."""
    if not (floor[sea] < GREATEST_TIDE).any():
        return None
    return Dryness(surface, partial(_is_bare, floor, least), sea)


def _is_bare(floor: np.ndarray, least: float, surface: np.ndarray) -> np.ndarray:
    # Some models write no surface where there is no water.
    return (floor + surface <= least) | (np.isnan(surface) & (floor < GREATEST_TIDE))


def comes_near(surface: Field, floor: np.ndarray, least: float, sea: np.ndarray) -> bool:
    """Whether a tide twice as low as that of a few records, which may miss the lowest, bares the floor."""
    heights = (
        np.abs(surface.read(record, 1)[0][sea]) for record in spread(len(surface.time_axis), _RECORDS_PROBED)
    )
    highest = max(float(np.fmax.reduce(height, initial=0)) for height in heights)
    return bool(np.nanmin(floor[sea]) - 2 * highest <= least)

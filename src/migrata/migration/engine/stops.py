"""Stop a run in which some fish met a fate that is no result."""

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.migration.engine.declarations import AT_HOLE, AT_UNSURE_RIM, LEFT_DOMAIN, NO_HEADING
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.ocean.domains.nested import SPAN, model_at
from migrata.ocean.summary import FIELD_WORDS

_FELT = 1.5  # cells, from within which the edge of the data can reach a fish
_LOST_IN_HOLES = 0.01  # the share that may count as having left, since real files have a few gaps inshore


def check_fates(world: World, fish: np.ndarray, outcomes: np.ndarray, may_stray: float) -> None:
    """Those at a hole that is the edge of the data, or that counts as outside, have left the domain."""
    fates = outcomes["fate"]
    outer = world.ocean.models[0]
    if outer.whole_domain.begins_at_a_fold and not outer.grid.origin[1]:
        at_fold = (fates == LEFT_DOMAIN) & (outcomes["y"] < 0.01) & (model_at(outcomes["x"]) == 0)
        if at_fold.sum() > may_stray * len(fates):
            raise InputError(
                f"{outer.label}: an animal reached the grid's fold, which is crossed only where it is the "
                "last row. Reverse the rows, so that they run from south to north, and change the sign of "
                "any current along the grid's y axis."
            )
    if fates.max(initial=0) < NO_HEADING:
        return
    if (fates == NO_HEADING).any():
        raise InputError(
            "The behaviour gave no bearing for some fish: it returned NaN or infinity, or raised an "
            "error. Look for a division by zero, the root of a negative number, or an index out of range."
        )
    models = world.ocean.models
    holders = model_at(outcomes["x"]) if len(models) > 1 else 0
    for number, model in enumerate(models):
        stopped = np.flatnonzero((fates >= AT_HOLE) & (holders == number))
        x = outcomes["x"][stopped] - number * SPAN
        lon, lat = model.domain.to_lonlat(x, outcomes["y"][stopped])
        is_wrong = fates[stopped] == AT_UNSURE_RIM
        if not (model.holes_are_outside or "outside" in world.scenario.ocean.holes):
            in_holes = ~is_wrong & ~_is_near_the_edge(model, lon, lat)
            is_wrong |= in_holes & (in_holes.sum() > _LOST_IN_HOLES * len(fates))
        if is_wrong.sum() > may_stray * len(fates):
            first = is_wrong.argmax()
            one = stopped[first]
            place = f"longitude {lon[first]:.4f}, latitude {lat[first]:.4f}"
            if fates[one] == AT_UNSURE_RIM:
                raise _at_the_rim(model, place)
            seconds = fish["release"][one] + outcomes["age"][one] + np.array([0, world.clock.step])
            times = world.clock.times(np.minimum(seconds, world.clock.duration))
            depth = float(outcomes["depth"][one]) if world.has_depth else None
            felt = [model.sample(lon[first], lat[first], time, depth) for time in times]
            raise _at_a_hole(model, f"{place}, on {times[0].item():%Y-%m-%d %H:%M}", felt)
        fates[stopped] = LEFT_DOMAIN


def _is_near_the_edge(ocean: Ocean, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    import pyproj

    metres = _FELT * np.sqrt(ocean.domain.lookup(ocean.domain.cell_area, lon, lat, ocean.domain.spacing**2))
    bearings = np.arange(0, 360, 45.0)[:, None]
    lon, lat, bearings, metres = np.broadcast_arrays(lon, lat, bearings, metres * [[[0.5]], [[1]]])
    at_sea, on_land = ocean.sea_and_land(*pyproj.Geod(ellps="sphere").fwd(lon, lat, bearings, metres)[:2])
    return np.asarray(~(at_sea | on_land).all(axis=(0, 1)))


def _at_the_rim(ocean: Ocean, place: str) -> InputError:
    key = ocean.settings.key
    return InputError(
        f"{ocean.label}: an animal reached the mesh's rim at {place}, where the files do not show whether it "
        "is coast. It lies in open water but has no mark and no flow, or it is a barrier that water may "
        f"pass. To let animals leave there, give {key('open_rim')} a polygon round it. To take all such "
        f'sides for coast, set {key("closed_rim")} = "rest".'
    )


def _at_a_hole(ocean: Ocean, place: str, felt: list[dict[str, np.ndarray]]) -> InputError:
    lacking = {FIELD_WORDS.get(name, name) for each in felt for name in each if np.isnan(each[name])}
    setting = ocean.settings.with_holes
    flats = "" if "dry" in ocean.settings.holes else f" If the tide has laid it bare, set {setting('dry')}."
    return InputError(
        f"{ocean.label}: an animal met a hole in {listing(sorted(lacking)) or 'a field'} at {place}. Get "
        f"files that cover the sea there.{flats} To count animals that meet a hole as having left the "
        f"domain, set {setting('outside')}."
    )

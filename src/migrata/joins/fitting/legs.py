"""Cut observed tracks into legs: from one fix, for some time, to another."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import spatial
from scipy.sparse import csgraph, csr_array

from migrata.core import geometry
from migrata.core.errors import InputError, counted, option
from migrata.migration.world import World
from migrata.tracks import Tracks

MAX_LEGS = 5000
FEWEST_GROUPS = 8  # so that each of five folds has one, and a bootstrap has some to choose from
_LEGS_FROM_RELEASE = 8  # for each animal; they overlap, so more would add little
_STRETCHES = 20  # into which the tracks of too few animals are cut
_RADII_APART = 2  # beyond which two animals are not taken to be of one school, though their ways wind
_REACH = 1.5  # cells, by which a start may be moved off a model's coarse coast


def legs_of(
    tracks: Tracks, world: World, shortest: float, from_release: bool, schools: bool
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Legs of at least `shortest` seconds, and a count of those left out, by reason.

    `start` and `seconds` are on the run's clock. Legs of one `group` are held out and resampled together.
    """
    fixes = tracks.fixes
    clock = world.clock
    if fixes["time"].isna().any():
        raise InputError(
            "The tracks have no dates, so they cannot be set in the ocean. Give dates and times."
        )
    seconds = fixes["seconds"].to_numpy() - clock.start.timestamp()
    lon, lat = fixes["lon"].to_numpy(), fixes["lat"].to_numpy()
    error = np.nan_to_num(fixes.get("error_m", np.zeros(len(fixes))))
    pairs = []
    alone = 0
    most = 1 if schools else _LEGS_FROM_RELEASE  # or an animal would school with itself
    for first, end in zip(tracks.bounds[:-1], tracks.bounds[1:], strict=True):
        kept = _thinned(seconds, first, end, shortest)
        alone += len(kept) == 1
        if from_release:
            within = [fix for fix in kept[1:] if seconds[fix] <= clock.duration] or kept[1:]
            pairs += [(first, fix) for fix in within[:: -(-len(within) // most) or 1]]
        else:
            pairs += pairwise(kept)
    begin, finish = np.array(pairs, int).reshape(-1, 2).T
    legs = pd.DataFrame(
        {
            "animal": fixes["animal"].to_numpy()[begin].astype(str),
            "time": fixes["time"].array[begin],
            "start": seconds[begin],
            "seconds": seconds[finish] - seconds[begin],
            "start_lon": lon[begin],
            "start_lat": lat[begin],
            "lon": lon[finish],
            "lat": lat[finish],
            "start_error_m": error[begin],
            "error_m": error[finish],
        }
    )
    legs["x"], legs["y"] = _starts_at_sea(world, lon[begin], lat[begin])
    in_time = (legs["start"] >= 0) & (legs["start"] + legs["seconds"] <= clock.duration)
    left_out = {
        "with no later fix": alone,
        "outside the scenario's dates": int((~in_time).sum()),
        "starting on land or outside the ocean": int((in_time & legs["x"].isna()).sum()),
    }
    legs = legs[in_time & legs["x"].notna()].reset_index(drop=True)
    if len(legs) > MAX_LEGS:
        raise InputError(
            f"The tracks make {len(legs):,} legs, and the limit is {MAX_LEGS:,}. Lengthen {option('leg')}."
        )
    legs["group"] = _by_school(legs, world) if schools else pd.factorize(legs["animal"])[0]
    if legs["group"].nunique() < FEWEST_GROUPS and not (from_release or schools):
        legs["group"] = np.arange(len(legs)) * min(_STRETCHES, len(legs)) // max(len(legs), 1)
    if legs["group"].nunique() < FEWEST_GROUPS:
        reasons = "".join(f"; {count:,} {reason}" for reason, count in left_out.items() if count)
        needed = "animals, as the rule depends on its past" if from_release else "legs"
        needed = "legs that lie apart in time or place, as a school shares its luck" if schools else needed
        raise InputError(
            f"The tracks give {counted(len(legs), 'usable leg')} of {shortest / 3600:g} h or more{reasons}. "
            f"A fit needs {FEWEST_GROUPS} {needed}. Add tracks, widen [time], or shorten {option('leg')}."
        )
    return legs, left_out


def _by_school(legs: pd.DataFrame, world: World) -> np.ndarray:
    """Legs are linked if they share most of their time, and lie close as that starts or ends."""
    assert world.scenario.school
    start, seconds = legs[["start", "seconds"]].to_numpy().T
    origin = geometry.unit_vectors(legs["start_lon"], legs["start_lat"]) * geometry.EARTH_RADIUS
    velocity = (geometry.unit_vectors(legs["lon"], legs["lat"]) * geometry.EARTH_RADIUS - origin) / seconds[
        :, None
    ]
    linked = np.zeros((len(legs), len(legs)), bool)
    for leg in range(len(legs)):
        first = np.maximum(start, start[leg])
        last = np.minimum(start + seconds, start[leg] + seconds[leg])
        for time in (first, last):
            own = origin[leg] + velocity[leg] * (time - start[leg])[:, None]
            apart = np.linalg.norm(origin + velocity * (time - start)[:, None] - own, axis=1)
            linked[leg] |= apart < _RADII_APART * world.scenario.school.radius
        linked[leg] &= last - first > np.minimum(seconds, seconds[leg]) / 2
    return csgraph.connected_components(csr_array(linked), directed=False)[1]


def _thinned(seconds: np.ndarray, first: int, end: int, shortest: float) -> list[int]:
    kept = [first]
    while (after := first + int(np.searchsorted(seconds[first:end], seconds[kept[-1]] + shortest))) < end:
        kept.append(after)
    return kept


def _starts_at_sea(world: World, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The domain's x and y. A start just inland moves to the nearest sea; any other off it is NaN."""
    ocean = world.ocean
    domain = ocean.domain
    starts = geometry.unit_vectors(lon, lat)
    at_sea, on_land = ocean.sea_and_land(lon, lat)
    lon, lat = np.where(at_sea, lon, np.nan), lat.copy()
    ashore = np.flatnonzero(on_land)
    if len(ashore):
        sea_lon, sea_lat, area = (part[ocean.sea] for part in (domain.lon, domain.lat, domain.cell_area))
        apart, node = spatial.KDTree(geometry.unit_vectors(sea_lon, sea_lat)).query(starts[ashore])
        near = apart * geometry.EARTH_RADIUS < _REACH * np.sqrt(area[node])
        lon[ashore[near]], lat[ashore[near]] = sea_lon[node[near]], sea_lat[node[near]]
    return domain.to_index(lon, lat)

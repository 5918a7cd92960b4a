"""What a scenario's network senses, and the ranges by which it scales that."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from migrata.core import geometry
from migrata.core.errors import InputError, suggestion
from migrata.migration.engine import Catalogue, check_senses
from migrata.migration.scenario.scenario import PAPER_SENSES
from migrata.migration.world import World
from migrata.ocean import Ocean

GRADIENTS = ("vorticity", "divergence", "normal_strain", "shear_strain")
_STEADY = 0.01  # m/s: currents that change by less count as steady
_RECORDS, _NODES = 8, 10_000  # from which a field's range is taken
_sampled = WeakKeyDictionary[Ocean, dict[tuple[object, ...], np.ndarray]]()  # for one network after another


def senses_of(world: World) -> tuple[str, ...]:
    """The network's inputs. A bearing jumps at north, so it enters as its two parts unless it has a range."""
    settings, paper = world.scenario.network, world.scenario.evolution.preset == "paper"
    senses = settings.senses or (PAPER_SENSES if paper else _default_senses(world))
    check_senses(world, senses, "network.senses")
    whole = senses if paper else (*settings.ranges, *world.extras)
    inputs = [part for sense in senses for part in ([sense] if sense in whole else _parts(sense))]
    for sense, (low, high) in settings.ranges.items():
        if sense not in inputs:
            raise InputError(f"network.ranges: '{sense}' is not sensed. {suggestion(sense, inputs)}")
        if low >= high:
            raise InputError(f"network.ranges.{sense} must be [low, high].")
    return tuple(dict.fromkeys(inputs))


def _parts(sense: str) -> tuple[str, ...]:
    if not sense.endswith("_bearing"):
        return (sense,)
    toward = "downstream" if sense == "current_bearing" else sense.removesuffix("_bearing")
    return f"{toward}_east", f"{toward}_north"


def _default_senses(world: World) -> list[str]:
    """Where the fish is, and whatever the files say of the water there."""
    senses = ["longitude", "latitude"]
    if world.grounds:
        senses += ["distance"]
    if world.scenario.transport.currents:
        senses += ["current_east", "current_north"]
        senses += ["date"] * _date_helps(world)
    if world.scenario.network.chooses_depth:
        senses += ["depth", "sun"]
    # A fish that needs only to arrive takes the water for landmarks, which mislead it in another year.
    settings = world.scenario.evolution
    if not ((settings.train_on or settings.score_on) and settings.meaning_of(settings.objective) == "time"):
        senses += [name for name in ("temperature", "salinity") if name in world.ocean.fields]
    # A range that is given for one of the paper's senses asks for it.
    return senses + [sense for sense in PAPER_SENSES if sense in world.scenario.network.ranges]


def _date_helps(world: World) -> bool:
    """The date tells a fish which eddies it is among. That is of no use in any other season."""
    scenario = world.scenario
    if scenario.evolution.train_on or scenario.evolution.score_on or world.ocean.settings.time != "dated":
        return False
    changes = (np.ptp(_field(world, name), axis=0) > _STEADY for name in ("east", "north"))
    # A fish that is taught by the calendar loses its way once it slows down.
    return not scenario.network.chooses_speed and any(each.any() for each in changes)


def natural_ranges(world: World, senses: Collection[str]) -> dict[str, tuple[float, float]]:
    """What each sense spans in this world."""
    catalogue, ranges = Catalogue(world), {}
    for sense in senses:
        low, high = catalogue.senses[sense].usual or np.nanpercentile(
            np.asarray(_values(world, sense), float), [0.5, 99.5]
        )
        # A field that is the same everywhere has no range of its own.
        ranges[sense] = (low, high) if high - low > 1e-4 * max(abs(high), 1e-3) else (low - 1, high + 1)
    return ranges


def _values(world: World, sense: str) -> ArrayLike:
    domain, sea, days = world.ocean.domain, world.ocean.sea, world.clock.duration / 86400
    match sense:
        case "longitude":
            middle = geometry.centre(domain.lon[sea], domain.lat[sea])[0]
            return middle + geometry.wrap_longitude(domain.lon[sea] - middle)
        case "latitude":
            return domain.lat[sea]
        case "distance":
            return world.distance[sea]
        case "days" | "date":
            return [0, days]
        case "degree_days":
            base = min(traits.degree_day_base or 0 for traits in world.scenario.fish.by_stage)
            return [0, days * np.nanmean((_field(world, "temperature") - base).clip(0))]
        case "stage":
            return [0, len(world.scenario.fish.by_stage) - 1]
        case "depth" if world.has_depth:
            return depth_range(world)
        case "depth":
            return [0] if world.depth_curve is None else world.depth_curve
        case "neighbours":
            return [0, world.releases.count / len(world.releases.site_names)]
        case "centre_distance" if world.scenario.school:
            return [0, world.scenario.school.radius / 1000]
        case "rise":
            return [-0.005, 0.005]
        case "mortality":
            return [0, 0.5]
        case "length" | "speed":
            return world.releases.draw(0, np.zeros(1, int)).fish[sense] * [0, 2]
        case "current_speed" | "current_east" | "current_north" if not world.scenario.transport.currents:
            return [0]
        case _ if sense in GRADIENTS and sense not in world.extras:
            steepest = _steepest_current(world) if world.scenario.transport.currents else 0.0
            return [-steepest, steepest]
        case "current_speed":
            return np.hypot(_field(world, "east"), _field(world, "north"))
        case _ if sense not in world.extras and sense.endswith("_gradient"):
            # Per km: the field's whole spread across ten cells.
            return [0, np.nanstd(_field(world, sense.removesuffix("_gradient"))) * 400 / domain.spacing]
    own = sense in world.extras
    return _field(world, sense if own else sense.removeprefix("current_").removesuffix("_yesterday"))


def _steepest_current(world: World) -> float:
    """The change of the current (m/s) in a metre that 1% of the sea exceeds, at the start."""
    ocean, domain = world.ocean, world.ocean.domain
    nodes = np.flatnonzero(ocean.sea)[:: ocean.sea.size // _NODES + 1]
    lon, lat = domain.lon.flat[nodes], domain.lat.flat[nodes]
    metres = np.sqrt(domain.cell_area.flat[nodes]) / 2
    degrees = np.degrees(metres / geometry.EARTH_RADIUS)
    east, north = (ocean.fill(ocean.read(name, int(world.records[0]))) for name in ("east", "north"))
    changes = []
    for beside in ((lon + degrees / np.cos(np.radians(lat)), lat), (lon, lat + degrees)):
        at = domain.interpolator(*domain.to_index(*beside))
        changes.append(np.hypot(at(east) - east.flat[nodes], at(north) - north.flat[nodes]))
    return float(np.nanquantile(np.hypot(*changes) / metres, 0.99))


def _field(world: World, name: str) -> np.ndarray:
    """Values from through the run, since a tide may be slack at its start. The paper's are from the start."""
    ocean, records = world.ocean, world.records
    if world.scenario.evolution.preset == "paper" and not world.has_depth:
        return world.first_field(name)
    # Steps of the golden ratio fall in with no tide.
    chosen = np.unique(records[(np.arange(_RECORDS) * 0.618034 % 1 * len(records)).astype(int)])
    in_depth, known = bool(world.has_depth and ocean.levels(name)), _sampled.setdefault(ocean, {})
    if (key := (name, in_depth, *chosen)) not in known:
        read = ocean.read_columns if in_depth else ocean.read
        nodes = np.flatnonzero(ocean.sea)[:: ocean.sea.size // _NODES + 1]
        fields = (read(name, int(record)).reshape(-1, ocean.sea.size) for record in chosen)
        known[key] = np.array([field[:, nodes] for field in fields])
    return known[key]


def depth_range(world: World) -> tuple[float, float]:
    """The least and greatest depths (m) that a network may choose, where the sea is deep enough."""
    given = world.scenario.network.depths
    return (given.low, given.high) if given else (0.0, float(np.nanmax(world.ocean.water_depth())))

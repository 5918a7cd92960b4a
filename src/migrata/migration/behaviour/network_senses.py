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
_RECORDS = 8  # from which a field's range is taken
_NODES = 10_000  # likewise
_GOLDEN = 0.618034  # steps of this share of a run fall in with no tide
_sampled = WeakKeyDictionary[Ocean, dict[tuple[object, ...], np.ndarray]]()  # for one network after another


def senses_of(world: World, for_other_dates: bool = False) -> tuple[str, ...]:
    """The network's inputs. A bearing jumps at north, so it enters as its two parts unless it has a range."""
    settings = world.scenario.network
    paper = world.scenario.evolution.preset == "paper"
    senses = settings.senses or (PAPER_SENSES if paper else _default_senses(world, for_other_dates))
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


def _default_senses(world: World, for_other_dates: bool) -> list[str]:
    """Where the fish is, and whatever the files say of the water there."""
    scenario = world.scenario
    senses = ["longitude", "latitude"]
    if world.grounds:
        senses += ["distance"]
    if scenario.transport.currents and scenario.network.heading != "reflex":
        senses += ["current_east", "current_north"]
        # Gradients tell a fish where it is in any eddy. The date tells it which eddies it is among.
        if for_other_dates:
            senses += GRADIENTS
        elif _date_helps(world):
            senses += ["date"]
    if scenario.network.chooses_depth:
        senses += ["depth", "sun"]
    # A fish that needs only to arrive takes the water for landmarks, which mislead it in another year.
    if not (for_other_dates and scenario.evolution.meaning_of(scenario.evolution.objective) == "time"):
        senses += [name for name in ("temperature", "salinity") if name in world.ocean.fields]
    # A range that is given for one of the paper's senses asks for it.
    return senses + [sense for sense in PAPER_SENSES if sense in scenario.network.ranges]


def _date_helps(world: World) -> bool:
    # A fish that is taught by the calendar loses its way once it slows down.
    if world.ocean.settings.time != "dated" or world.scenario.network.chooses_speed:
        return False
    return any((np.ptp(_field(world, name), axis=0) > _STEADY).any() for name in ("east", "north"))


def natural_ranges(world: World, senses: Collection[str]) -> dict[str, tuple[float, float]]:
    """What each sense spans in this world."""
    catalogue = Catalogue(world)
    ranges = {}
    for sense in senses:
        low, high = catalogue.senses[sense].usual or np.nanpercentile(
            np.asarray(_values(world, sense), float), [0.5, 99.5]
        )
        # A field that is the same everywhere has no range of its own.
        ranges[sense] = (low, high) if high - low > 1e-4 * max(abs(high), 1e-3) else (low - 1, high + 1)
    return ranges


def _values(world: World, sense: str) -> ArrayLike:
    domain = world.ocean.domain
    sea = world.ocean.sea
    days = world.clock.duration / 86400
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
    """The change of the current (m/s) in a metre that 1% of the sea exceeds."""
    ocean = world.ocean
    domain = ocean.domain
    nodes = np.flatnonzero(ocean.sea)[:: ocean.sea.size // _NODES + 1]
    lon, lat = domain.lon.flat[nodes], domain.lat.flat[nodes]
    metres = np.sqrt(domain.cell_area.flat[nodes]) / 2
    degrees = np.degrees(metres / geometry.EARTH_RADIUS)
    besides = (lon + degrees / np.cos(np.radians(lat)), lat), (lon, lat + degrees)
    interpolators = [domain.interpolator(*domain.to_index(*beside)) for beside in besides]
    slopes = []
    for record in _some_records(world):
        parts = [ocean.fill(ocean.read(name, int(record))) for name in ("east", "north")]
        changes = [beside(part) - part.flat[nodes] for part in parts for beside in interpolators]
        slopes.append(np.linalg.norm(changes, axis=0) / metres)
    return float(np.nanquantile(slopes, 0.99))


def _some_records(world: World) -> np.ndarray:
    records = world.records
    return np.unique(records[(np.arange(_RECORDS) * _GOLDEN % 1 * len(records)).astype(int)])


def _field(world: World, name: str) -> np.ndarray:
    """Values from through the run, since a tide may be slack at its start. The paper's are from the start."""
    ocean = world.ocean
    if world.scenario.evolution.preset == "paper" and not world.has_depth:
        return world.first_field(name)
    chosen = _some_records(world)
    in_depth = bool(world.has_depth and ocean.levels(name))
    known = _sampled.setdefault(ocean, {})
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

"""`locate`: where fish with measured profiles probably were at each age."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core import geometry
from migrata.core.errors import InputError, listing
from migrata.core.progress import Progress, silent
from migrata.io.tables import Source
from migrata.joins.otoliths import proof
from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.locations import Locations
from migrata.joins.otoliths.maps import CELLS, RouteMapper
from migrata.joins.otoliths.profiles import Profile, read_profiles
from migrata.joins.otoliths.routes import OtolithRoutes
from migrata.joins.otoliths.settings import OtolithSettings
from migrata.joins.otoliths.weighing import TOO_FEW, UNLIKE, ProfileMatch
from migrata.migration import Scenario
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Engine
from migrata.migration.release import keys
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.origin.notes import Notes
from migrata.report import files_among

MAX_VALUES = 200_000_000
_USUAL_AGES = 8
_CURES = {
    UNLIKE: "Check the release, the behaviour, the depth and the mixing line",
    TOO_FEW: "Raise release.count, or lengthen the run so that late releases live long enough",
    "of another year class": "Run each year class in its own year's ocean",
    "older than the run": "Set a later time.end",
    "younger than the release": "Lower age_at_release, or remove the early bands",
    "no d18o": "Fill it in",
}
_NOTABLY_SHORT = 0.05  # of the coverage that is claimed


def locate(
    scenario: Scenario,
    settings: OtolithSettings | Mapping[str, Any] | str | Path,
    profiles: Source,
    *,
    check: int = 200,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Locations:
    """Map where fish probably were at each age, by weighing a scenario's routes against their otoliths.

    Args:
        scenario: Its fish are the routes that a real one may have taken.
        settings: `OtolithSettings`, or a mapping or a TOML file of them.
        profiles: A table with a row for each fish and band or spot, with `d18o` in permil VPDB.
        check: How many new simulated fish test the maps.
        ocean: One that is open already, in place of the scenario's files.
        rule: A behaviour written in Python, in place of the scenario's.
        threads: How many to use. By default, every core.
        progress: Called as the work goes on.
        **reading: The keys of `TableOptions`, such as `columns` and `where`.

    Returns:
        Each fish's maps by age, and how well the routes explain its bands.

    Example:
        >>> from tempfile import mkdtemp
        >>> from migrata import joins, migration
        >>> example = migration.init(mkdtemp(), with_ocean=True)
        >>> days = {"start": "2016-01-10T12:00:00Z", "end": "2016-01-30T12:00:00Z"}
        >>> release = {"polygon": [[20, 72], [40, 72], [40, 75], [20, 75]], "count": 2000}
        >>> fry = Scenario.from_dict({"ocean": example.ocean.to_dict(), "time": days, "release": release})
        >>> otolith = {"fractionation": "kim2007", "mixing": {"slope": 0.6, "intercept": -20.7}}
        >>> caught = joins.record_otoliths(fry.changed({"release.count": 2}), otolith)
        >>> locate(fry, otolith, caught.profiles, check=0).maps["probability"].dims
        ('animal', 'age', 'lat', 'lon')
    """
    files = files_among(settings)
    settings = OtolithSettings.of(settings).changed(reading)
    notes = Notes()
    table = settings.naming(animal=settings.id).read_table(profiles)
    # Death at a constant rate favours no route over another, and would only waste them.
    world = World.of(scenario.changed({"fish.mortality": "0 per day"}), ocean)
    engine = Engine(world, threads=threads)
    measured = read_profiles(table, settings, world, notes)
    usable = [profile for profile in measured if not profile.flag]
    _note_flags(table.source, [profile.flag for profile in measured], measured, Notes())
    ages = _ages(settings, usable)
    if len(usable) * len(ages) * CELLS > MAX_VALUES:
        raise InputError(
            f"{table.source}: {len(usable):,} fish at {len(ages)} ages is over the limit of "
            f"{MAX_VALUES // CELLS:,} maps. Choose fewer with `where` or `ages`."
        )
    chemistry = Chemistry.of(settings, world.ocean, notes)
    behaviour = behaviours.from_scenario(world, rule)
    routes = OtolithRoutes.swum(engine, behaviour, chemistry, keys.subseed(scenario.seed, 1), None, progress)
    routes.note_extrapolation(chemistry, notes)
    mapper = RouteMapper(routes, ages, world.ocean, settings.probability)
    fish, positions, bands, maps = _mapped(measured, routes, ages, mapper, chemistry, progress)
    _note_flags(table.source, fish["flag"].tolist(), measured, notes)

    rng = np.random.default_rng(scenario.seed)
    trials = pd.DataFrame(columns=["method"])
    if check:
        strangers = OtolithRoutes.swum(engine, behaviour, chemistry, keys.subseed(scenario.seed, 2), check)
        trials = proof.prove(world, routes, strangers, usable, ages, mapper, chemistry, rng, progress)
    synthetic = world.synthetic or behaviour.synthetic or table.synthetic
    result = Locations(
        settings=scenario.to_dict() | {"otolith": settings.to_dict() | {"check": check}},
        notes=notes,
        inputs=(*files, *files_among(profiles), *world.inputs, *chemistry.inputs),
        synthetic=synthetic,
        world=world,
        chemistry=chemistry,
        routes=routes,
        fish=fish,
        positions=positions,
        bands=bands,
        maps=maps.assign_attrs({"synthetic": "true"} if synthetic else {}),
        check=proof.tally(trials, rng),
        left_out=notes.left_out,
    )
    if result.held_out["coverage_interval"][1] < settings.probability - _NOTABLY_SHORT:
        notes.append(
            "The measured bands scatter more than the model allows, so the regions are too small. Improve "
            "the scenario, or raise population_sd, until the held-out bands fall within their intervals."
        )
    return result


def _ages(settings: OtolithSettings, profiles: list[Profile]) -> list[float]:
    """The release and the middle of each band; or, where fish have bands of their own, a few even steps."""
    first = settings.age_at_release
    last = max(profile.last_age for profile in profiles)
    middles = np.unique(np.concatenate([profile.bands.mean(axis=1) for profile in profiles]))
    usual = [first, *middles] if len(middles) <= 1.5 * _USUAL_AGES else np.linspace(first, last, _USUAL_AGES)
    if settings.ages and max(settings.ages) > last:
        raise InputError(f"ages: no profile reaches {max(settings.ages):g} days. The oldest is {last:g}.")
    # Positions are kept for whole days since the release.
    days = np.minimum(np.floor(np.array(settings.ages or usual) - first + 0.5), np.floor(last - first))
    return (first + np.unique(days)).tolist()


def _note_flags(source: str, flags: list[str], profiles: list[Profile], notes: Notes) -> None:
    """Say which fish are not mapped and why, and refuse if that is all of them."""
    reasons = []
    for flag in filter(None, dict.fromkeys(flags)):
        names = [profile.name for profile, own in zip(profiles, flags, strict=True) if own == flag]
        reasons.append(
            f"{len(names):,} of {len(flags):,} fish not mapped, {flag} ({listing(names, 3)}). {_CURES[flag]}."
        )
        notes.append(reasons[-1])
    if all(flags):
        raise InputError(f"{source}: {' '.join(reasons)}")


def _mapped(
    profiles: list[Profile],
    routes: OtolithRoutes,
    ages: list[float],
    mapper: RouteMapper,
    chemistry: Chemistry,
    progress: Progress,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, xr.Dataset]:
    """The tables `fish`, `positions` and `bands`, and the maps."""
    shape = (sum(not profile.flag for profile in profiles), len(ages), *mapper.raster.shape)
    probability = np.full(shape, np.nan, np.float32)
    likely = np.zeros(shape, np.int8)
    fish = []
    positions = []
    bands = []
    names = list[str]()
    vectors = geometry.unit_vectors(*mapper.raster.centres())
    for done, profile in enumerate(profiles, start=1):
        progress("Mapping", done, len(profiles))
        if profile.flag:
            fish.append((profile.name, profile.flag, len(profile.bands), np.nan, np.nan))
            continue
        match = ProfileMatch(profile, routes, chemistry)
        fish.append((profile.name, match.flag, len(profile.bands), match.weights.effective, match.best_fit))
        if len(match.weights.routes):  # also of flagged fish, or the model would be judged by its successes
            alone = match.without_otolith.mean(match.expected)
            rows = zip(profile.bands, profile.d18o, match.held_out(), alone, strict=True)
            bands += [(profile.name, *band, value, *held_out, plain) for band, value, held_out, plain in rows]
        if match.flag:
            continue
        for place, age in enumerate(age for age in ages if age <= profile.last_age):
            found = mapper.whereabouts(match.weights, age)
            probability[len(names), place] = np.where(mapper.area > 0, found.probability, np.nan)
            likely[len(names), place] = found.likely
            middle = geometry.lon_lat(np.sum(vectors * found.probability[..., None], axis=(0, 1)))
            positions.append((profile.name, age, *map(float, middle), found.km2))
        names.append(profile.name)
    axes = ("animal", "age", "lat", "lon")
    level = chemistry.settings.probability
    meanings: dict[str, tuple[np.ndarray, str]] = {
        "probability": (probability, "probability that the fish was in the cell; sums to 1"),
        "likely": (likely, f"1 where the cell is in the {level:.0%} region"),
    }
    maps = mapper.raster.dataset(animal=names).assign_coords(
        age=("age", ages, {"long_name": "days since hatching"})
    )
    for name, (values, meaning) in meanings.items():
        maps[name] = xr.Variable(
            axes, values[: len(names)], {"long_name": meaning, "units": "1"}, {"zlib": True}
        )
    maps["area"] = axes[2:], mapper.area.astype(np.float32), {"long_name": "area of sea", "units": "km2"}
    band_columns = ["fish_id", "from_day", "to_day", "d18o", "held_out", "chance_of_less", "routes_alone"]
    return (
        pd.DataFrame(fish, columns=["fish_id", "flag", "bands", "effective_routes", "best_fit"]),
        pd.DataFrame(positions, columns=["fish_id", "age", "lon", "lat", "region_km2"]),
        pd.DataFrame(bands, columns=band_columns),
        maps,
    )

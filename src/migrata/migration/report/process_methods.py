"""The methods' sentences on the release, on the animals' lives, and on what carries them."""

from migrata.core.errors import counted, listing
from migrata.core.units import DAY
from migrata.migration.release.maps import MapArea
from migrata.migration.scenario.fish import Stage, Traits
from migrata.migration.scenario.ground import GroundSettings
from migrata.migration.scenario.scenario import TransportSettings
from migrata.migration.scenario.values import Response, Span
from migrata.migration.simulation.wording import percent
from migrata.migration.world import World

_MM_A_DAY = 8.64e7
_WORTH_SAYING = 1e-4  # of a map's probability


def release_sentences(world: World) -> list[str]:
    release = world.scenario.release
    releases = world.releases
    origins = world.releases.origins
    where = f"from {counted(len(origins.lon), 'position')}"
    if release.map:
        where = f"by the probabilities in {release.map.name} ({listing(origins.site_names)})"
        lost = max(area.lost for area in origins.areas if isinstance(area, MapArea))
        where += f", less up to {percent(lost)} that lay off the model's sea," if lost > _WORTH_SAYING else ""
    elif origins.areas:
        where = f"within {counted(len(origins.areas), 'area')}"
    elif release.schedule:
        where = f"from {counted(len(origins.site_names), 'site')}"
    when = f"in {counted(len(release.waves), 'wave')}" if release.waves else "at the start"
    if release.rate:
        when = f"at a rate of {release.rate * DAY:.4g} a day each"
        when += f" until {release.until:%Y-%m-%d %H:%M}" if release.until else ""
    elif origins.release is not None:
        when = "at the times listed"
    if world.has_depth:
        when += f", at {span_text(release.depth)} m" if release.depth else ", at the depths listed"
    sentences = [f"They were released {where} {when}."]
    if releases.moved is not None:
        sentences.append(
            f"We moved {counted(len(releases.moved), 'release')} off the model's land to the nearest sea."
        )
    if releases.has_ages:
        age = "age in degree-days" if releases.origins.thermal else "age"
        sentences.append(f"Each was followed back for its own {age}, drawn evenly from any range given.")
    if releases.weighted:
        sentences.append("Each stood for a number of animals, which mortality wore down.")
    return sentences


def life_sentences(world: World) -> list[str]:
    fish = world.scenario.fish
    sentences = [f"Their length was {span_text(fish.length, 100)} cm."] if fish.length else []
    if not fish.stages:
        return sentences + [f"They {trait}." for trait in _traits(fish)]
    for number, (stage, traits) in enumerate(zip(fish.stages, fish.by_stage, strict=True)):
        own = [f"swam at up to {speed_text(stage.speed)}"] if stage.speed else []
        own += _traits(traits)
        if world.grounds and number in world.scenario.settling_stages:
            own.append("could settle")
        did = "; ".join(own) or "had no traits of its own"
        sentences.append(f"In the stage {stage.name}{_until(stage, traits)}, they {did}.")
    if any(stage.end and stage.end[1].low < stage.end[1].high for stage in fish.stages):
        sentences.append("Each animal drew one place within those ranges, evenly, and kept it for life.")
    return sentences


def transport_sentences(world: World) -> list[str]:
    transport = world.scenario.transport
    ground = world.scenario.ground
    fields = world.ocean.fields
    scheme = "fourth-order Runge-Kutta" if transport.scheme == "rk4" else "Euler"
    currents = "Currents, the vertical one included," if "up" in fields else "Currents"
    sentences = [
        f"{currents} were integrated by the {scheme} scheme."
        if transport.currents
        else "Currents were left out.",
        dispersion_sentence(transport),
    ]
    if world.has_depth:
        sentences.append(_mixing(world))
    if transport.windage:
        sentences.append(f"At the surface, {transport.windage:.1%} of the 10 m wind was added.")
    if "stokes_east" in fields:
        sentences.append(
            "The waves' Stokes drift was added, decaying with depth after Breivik et al. (2016)."
        )
    coast = "stranded" if transport.coast == "strand" else "slid along it"
    if transport.coast == "slide" and transport.diffusivity:
        coast += ", while dispersion reflected off it"
    sentences.append(
        f"An animal that met the coast {coast}, and one that left the ocean's data was followed no further."
    )
    if shoreline := world.ocean.settings.shoreline:
        sentences.append(
            f"The coast was the shoreline in {shoreline.name}, within the reach of the model's sea."
        )
    if world.ocean.dries:
        sentences.append("A cell that dried held its animals until it flooded.")
    return sentences + ([_ground_sentence(world, ground)] if ground else [])


def _ground_sentence(world: World, ground: GroundSettings) -> str:
    count = len(world.drawn_grounds)
    where = "the ground" if count == 1 else f"one of {count:,} grounds"
    if ground.radius:
        where = f"{ground.radius:g} m of a site of release"
    if ground.depth:
        where += f", at {span_text(ground.depth)} m deep"
    if ground.window:
        where += f"{',' if ground.depth else ''} {span_text(ground.window, 1 / DAY)} days after its release"
    if ground.absorbs:
        return f"An animal arrived, and stayed, when it was within {where}."
    fish = world.scenario.fish
    if fish.stages:
        where += f", as {listing([fish.stages[number].name for number in world.scenario.settling_stages])}"
    return f"Exposure was the time that each animal spent within {where}, summed along its path."


def dispersion_sentence(transport: TransportSettings) -> str:
    if not transport.diffusivity:
        return "There was no dispersion."
    if transport.even_diffusivity:
        return f"Dispersion was a random walk with a diffusivity of {transport.diffusivity:g} m²/s."
    source = (
        "the model's horizontal diffusivity"
        if transport.diffusivity == "files"
        else f"the diffusivity of Smagorinsky (1963), with a coefficient of {transport.smagorinsky:g}"
    )
    return (
        f"Dispersion was a random walk under {source}. It had the drift that the gradient gives, and a "
        "Metropolis-Hastings step."
    )


def span_text(span: Span, factor: float = 1) -> str:
    between = " to " if span.low < 0 else "-"
    low = f"{span.low * factor:g}"
    return low if span.low == span.high else f"{low}{between}{span.high * factor:g}"


def speed_text(speed: Span) -> str:
    return f"{span_text(speed)} {speed.unit.replace('BL/s', 'body lengths a second')}"


def _mixing(world: World) -> str:
    given = world.scenario.transport.vertical_diffusivity
    if not given and "diffusivity" not in world.ocean.fields:
        return "There was no vertical mixing."
    source = f"a diffusivity of {given:g} m²/s" if isinstance(given, float) else "the model's diffusivity"
    return (
        f"Vertical mixing was the random walk of Visser (1997) under {source}, with a "
        "Metropolis-Hastings step, and reflected at the surface and the floor."
    )


def _traits(traits: Traits) -> list[str]:
    found = []
    if growth := traits.growth:
        warmth = f" plus {growth.per_degree * _MM_A_DAY:.4g} mm a day per °C" if growth.per_degree else ""
        limit = f", up to {growth.max_length * 100:g} cm" if growth.max_length else ""
        found.append(f"grew by {_amount(growth.rate, _MM_A_DAY, 'mm a day')}{warmth}{limit}")
    if traits.mortality:
        found.append(f"died at a rate of {_amount(traits.mortality, DAY, 'a day')}")
    if traits.rise:
        found.append(f"rose at {_amount(traits.rise, 1000, 'mm/s')}")
    if egg := traits.egg:
        salinity = span_text(Span(*egg.salinity, ""))
        found.append(
            f"floated as eggs of {span_text(egg.diameter, 1000)} mm that were neutral at a salinity of "
            f"{salinity} (Sundby 1983, with densities by TEOS-10)"
        )
    if traits.preferred_depth:
        pace = f"at up to {speed_text(traits.vertical_speed)}" if traits.vertical_speed else "without delay"
        found.append(f"sought a depth of {_amount(traits.preferred_depth, 1, 'm')}, {pace}")
    return found


def _amount(given: float | Span | Response | tuple[Response, ...], factor: float, unit: str) -> str:
    if isinstance(given, Span):
        return f"{span_text(given, factor)} {unit}"
    if isinstance(given, Response):
        low, high = min(given.values) * factor, max(given.values) * factor
        return f"{low:.4g} to {high:.4g} {unit} by {given.sense.replace('_', ' ')}"
    if isinstance(given, float):
        return f"{given * factor:.4g} {unit}"
    return " plus ".join(_amount(response, factor, unit) for response in given)


def _until(stage: Stage, traits: Traits) -> str:
    if not stage.end:
        return ""
    measure, limit = stage.end
    ends = {
        "age": f"an age of {span_text(limit, 1 / DAY)} days",
        "length": f"a length of {span_text(limit, 1000)} mm",
        "degree_days": f"{span_text(limit)} degree-days above {traits.degree_day_base or 0:g} °C",
    }
    return f", until {ends[measure]}"

"""Behaviours: compiled steering, with the genes that each fish steers by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from migrata.core.errors import InputError
from migrata.migration.behaviour.network import Network
from migrata.migration.behaviour.networks import Networks
from migrata.migration.behaviour.rules import Rule, compile_rule, load_rule
from migrata.migration.engine import NO_GENES, Steering, check_senses, following, orientation
from migrata.migration.release import keys
from migrata.migration.release.releases import Shoal
from migrata.migration.scenario.behaviour import Orientation
from migrata.migration.scenario.parameters import Given, bounds
from migrata.migration.world import World

BEARING = "behaviour.bearing"
_BEARINGS = {"straight": "ground_bearing", "gradient": "gradient_bearing", "warmest": "warmest_bearing"}
_GENOME = 10  # the purpose of a fish's draw of its genome


@dataclass(frozen=True)
class Behaviour:
    """`genomes_of(shoal)` gives genomes, and the row among them of each fish."""

    name: str
    steering: Steering
    genomes_of: Callable[[Shoal], tuple[np.ndarray, np.ndarray | int]] = lambda shoal: (NO_GENES, 0)
    gene_count: int = 0
    synthetic: bool = False  # it was evolved on synthetic fields


def from_scenario(world: World, rule: Rule | None = None, networks: Networks | None = None) -> Behaviour:
    """The scenario's behaviour, unless a rule or networks are given."""
    settings = world.scenario.behaviour
    kind = "custom" if rule else "network" if networks else settings.kind
    if kind == "heading" and settings.bearing is None:
        raise InputError('kind = "heading" needs behaviour.bearing, in degrees clockwise from north.')
    if kind == "network":
        _refuse_ranges(open_parameters(world, kind))
        networks = networks or (Networks.from_file(settings.networks) if settings.networks else None)
        return evolved(world, networks) if networks else unevolved(world)
    steering, genes = parametric(world, rule)
    _refuse_ranges(genes)
    if not genes:
        return Behaviour(kind, steering)
    return inherited(kind, steering, [np.array([[gene.low for gene in genes]], np.float32)])


def _refuse_ranges(genes: list[Given]) -> None:
    for gene in genes:
        if gene.is_open:
            raise InputError(f"{gene.key} is a range, for evolve or fit. To simulate, give one value.")


def parametric(world: World, rule: Rule | None = None) -> tuple[Steering, list[Given]]:
    """The steering of the scenario's behaviour, which is no network, and what each of its genes is."""
    settings = world.scenario.behaviour
    kind = "custom" if rule else settings.kind
    own: list[Given] = []
    if kind == "custom":
        steering = custom_steering(world, rule)
        own = [
            Given(f"behaviour.parameters.{name}", *bounds(v), "") for name, v in settings.parameters.items()
        ]
    elif kind == "heading":
        steering = following(None)
        own = [Given(BEARING, *bounds((0, 360) if settings.bearing is None else settings.bearing), "")]
    else:
        steering = fixed_rule(world, kind).steering
    further = open_parameters(world, kind)
    return inheriting(schooling(world, steering), further), own + further


def inheriting(steering: Steering, parameters: list[Given]) -> Steering:
    """With a further gene for each of these ready-made parameters."""
    return replace(steering, inherits=tuple(given.quantity for given in parameters))


def alone(behaviour: Behaviour) -> Behaviour:
    """The same fish, if none could sense another."""
    return replace(behaviour, steering=replace(behaviour.steering, is_lone=True))


def schooling(world: World, steering: Steering) -> Steering:
    """With the ready-made schooling that the scenario asks for. Any other swimmer in that world is alone."""
    school = world.scenario.school
    if school is None:
        return steering
    if school.heed and not steering.function:
        raise InputError(
            "Passive fish do not swim, so cannot school. Set behaviour.kind, or school.heed = 0."
        )
    asked = {"school_heed": school.heed, "informed": school.informed != 1 and steering.function}
    return replace(steering, needs=(*steering.needs, *(name for name in asked if asked[name])))


def open_parameters(world: World, kind: str) -> list[Given]:
    """The ready-made parameters that bear on fish of this kind, and are given as ranges."""
    scenario = world.scenario
    given = [] if kind == "passive" else [each for each in scenario.parameters.values() if each.is_open]
    return [each for each in given if kind == scenario.behaviour.kind or not each.key.startswith("behaviour")]


def fixed_rule(world: World, kind: str) -> Behaviour:
    """A behaviour without genes: `passive`, `straight`, `gradient`, `warmest` or an Orientation."""
    if kind == "passive":
        return Behaviour(kind, Steering())
    if kind == "kinesis":
        check_senses(world, [world.scenario.behaviour.sense or ""], "behaviour.sense")
    steering = orientation(world, kind) if kind in get_args(Orientation) else following(_BEARINGS[kind])
    check_senses(world, steering.senses, f'kind = "{kind}"')
    return Behaviour(kind, steering)


def heading(bearings: Sequence[float], of_site: np.ndarray | None = None) -> Behaviour:
    """One bearing for all, or one for each population, with `of_site` giving each site's population."""
    return inherited("heading", following(None), [np.array([[b]], np.float32) for b in bearings], of_site)


def custom_steering(world: World, rule: Rule | None) -> Steering:
    settings = world.scenario.behaviour
    rule = rule or load_rule(settings.file, settings.function)
    return compile_rule(rule, world, list(settings.parameters))


def evolved(world: World, networks: Networks, scrambled: tuple[str, np.ndarray] | None = None) -> Behaviour:
    """Each site takes the population that evolved nearest to it."""
    of_site = networks.nearest(world.releases.site_positions())
    steering = schooling(world, networks.network.steering(world, scrambled))
    return inherited("network", steering, networks.populations, of_site, networks.synthetic)


def unevolved(world: World) -> Behaviour:
    """Every fish has a network of its own, with the random weights that evolution would start from."""
    network = Network.for_world(world)

    def genomes_of(shoal: Shoal) -> tuple[np.ndarray, np.ndarray]:
        gene_keys = keys.derive(shoal.fish["key"][:, None], _GENOME, np.arange(network.gene_count))
        return network.first_genomes(keys.uniform(gene_keys, 0)), np.arange(len(shoal.fish))

    steering = replace(schooling(world, network.steering(world)), mingles=True)
    return Behaviour("unevolved network", steering, genomes_of, network.gene_count)


def inherited(
    name: str,
    steering: Steering,
    populations: Sequence[np.ndarray],
    of_site: np.ndarray | None = None,
    synthetic: bool = False,
) -> Behaviour:
    """Each fish draws a genome from the population of its site."""
    genomes = np.concatenate(populations)
    sizes = np.array([len(population) for population in populations])

    def genomes_of(shoal: Shoal) -> tuple[np.ndarray, np.ndarray]:
        population = 0 if of_site is None else of_site[shoal.site]
        pick = (keys.uniform(shoal.fish["key"], _GENOME) * sizes[population]).astype(int)
        return genomes, (np.cumsum(sizes) - sizes)[population] + pick

    return Behaviour(name, replace(steering, mingles=True), genomes_of, genomes.shape[1], synthetic)

"""What is evolved: the weights of a network, or the parameters of a rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from migrata.core.errors import InputError, command
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.network import Network
from migrata.migration.behaviour.networks import Networks
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Steering
from migrata.migration.scenario.parameters import Given
from migrata.migration.world import World
from migrata.search import Rng


@dataclass(frozen=True)
class Encoding:
    """A search works on genomes of `size` genes on its own scale. `express` turns them into the engine's.

    `first_genome` draws one to search from, and `first_genomes` makes the paper's from uniform variates.
    """

    kind: str
    steering: Steering
    size: int
    first_genome: Callable[[Rng], np.ndarray]
    first_genomes: Callable[[np.ndarray], np.ndarray]
    express: Callable[[np.ndarray], np.ndarray]
    network: Network | None = None
    parameters: tuple[str, ...] = ()


def encoding_of(world: World, rule: Rule | None, for_other_dates: bool) -> Encoding:
    behaviour = world.scenario.behaviour
    kind = "custom" if rule else behaviour.kind
    further = behaviours.open_parameters(world, kind)
    for given in further:
        if given.key.startswith("compass.") or given.key == "school.informed":
            raise InputError(f"{given.key} is no choice of the fish, so it cannot evolve. Give one value.")
    if kind == "network" and further:
        return _beside_saved_network(world, further)
    if kind == "network":
        return network_encoding(world, Network.for_world(world, for_other_dates))
    if kind == "heading" and not further:  # as a network does, it starts afresh
        world = world.changed({"behaviour.bearing": None})
    steering, genes = behaviours.parametric(world, rule)
    if any(gene.is_open for gene in genes):
        return _of_parameters(kind, steering, genes)
    cure = (
        'Set behaviour.kind = "network"' if kind == "passive" else "Give a parameter a range, as [low, high]"
    )
    cure += "" if kind in ("passive", "custom") else ', set behaviour.kind = "network"'
    simulate = command("simulate", "migration.simulate")
    raise InputError(f"This {kind} behaviour has nothing to evolve. {cure}, or use {simulate}.")


def _beside_saved_network(world: World, parameters: list[Given]) -> Encoding:
    """The network stays as it is, and these evolve."""
    path = world.scenario.behaviour.networks
    saved = Networks.from_file(path) if path else None
    if saved is None or sum(map(len, saved.populations)) > 1:
        raise InputError(
            f"{parameters[0].key} can evolve only beside one saved network. Evolve that first, without "
            '[school] and with evolution.populations = "shared". Then set behaviour.networks to its folder.'
        )
    steering = behaviours.inheriting(behaviours.schooling(world, saved.network.steering(world)), parameters)
    own = _of_parameters("network", steering, parameters)
    weights = saved.populations[0].astype(np.float32)
    return replace(
        own, express=lambda genomes: np.hstack([weights.repeat(len(genomes), 0), own.express(genomes)])
    )


def network_encoding(world: World, network: Network) -> Encoding:
    def first_genome(rng: Rng) -> np.ndarray:
        """Hidden units that already respond to the senses, and outputs that ignore them."""
        genome = np.zeros((1, network.gene_count))
        for name in ("input_weight", "hidden_bias"):
            part = network.parts(genome)[name]
            part[...] = rng.normal(0, 2 / np.sqrt(len(network.senses)), part.shape)
        return genome[0]

    def express(genomes: np.ndarray) -> np.ndarray:
        if world.scenario.evolution.preset == "paper":
            return genomes
        # The search takes hidden units as running from -0.5 to 0.5, so that weights and biases act apart.
        weights = genomes.astype(np.float32)
        parts = network.parts(weights)
        parts["output_bias"] -= 0.5 * np.einsum("guo->go", parts["output_weight"])
        if network.chooses_speed:
            # Start near full speed, or no fish would arrive to learn from.
            parts["output_bias"][:, network.headings] += 2
        return weights

    steering = behaviours.schooling(world, network.steering(world))
    return Encoding(
        "network", steering, network.gene_count, first_genome, network.first_genomes, express, network
    )


def _of_parameters(kind: str, steering: Steering, genes: list[Given]) -> Encoding:
    low, high = np.array([(gene.low, gene.high) for gene in genes], float).T
    free = np.flatnonzero(high > low)
    goes_round = np.array([gene.key == behaviours.BEARING for gene in genes])[free]

    def express(genomes: np.ndarray) -> np.ndarray:
        """0 to 1 spans a range. Beyond it a bearing goes round, and anything else is reflected."""
        values = np.tile(low, (len(genomes), 1))
        values[:, free] += (high - low)[free] * np.where(goes_round, genomes % 1, 1 - np.abs(genomes % 2 - 1))
        return values.astype(np.float32)

    size = len(free)
    names = tuple("bearing" if gene.key == behaviours.BEARING else gene.name for gene in genes)
    return Encoding(kind, steering, size, lambda rng: rng.random(size), np.asarray, express, None, names)

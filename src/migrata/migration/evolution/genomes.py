"""What is evolved: the weights of a network, or the parameters of a rule."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from migrata.core.errors import InputError, command
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.network import Network
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Steering, following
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
    if kind == "network":
        return network_encoding(world, Network.for_world(world, for_other_dates))
    if kind == "heading":
        return _of_parameters(kind, following(None), {"bearing": (0.0, 360.0)})
    if kind == "custom" and behaviour.has_ranges:
        return _of_parameters(kind, behaviours.custom_steering(world, rule), behaviour.parameters)
    cure = (
        "Give a parameter a range, as [low, high]" if kind == "custom" else 'Set behaviour.kind = "network"'
    )
    simulate = command("simulate", "migration.simulate")
    raise InputError(f"This {kind} behaviour has nothing to evolve. {cure}, or use {simulate}.")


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

    steering = network.steering(world)
    return Encoding(
        "network", steering, network.gene_count, first_genome, network.first_genomes, express, network
    )


def _of_parameters(kind: str, steering: Steering, given: dict[str, float | tuple[float, float]]) -> Encoding:
    low, high = np.array([np.broadcast_to(value, 2) for value in given.values()], float).T
    free = np.flatnonzero(high > low)

    def express(genomes: np.ndarray) -> np.ndarray:
        """0 to 1 spans a range. Beyond it a bearing goes round, and anything else is reflected."""
        values = np.tile(low, (len(genomes), 1))
        values[:, free] += (high - low)[free] * (
            genomes % 1 if kind == "heading" else 1 - np.abs(genomes % 2 - 1)
        )
        return values.astype(np.float32)

    size = len(free)
    return Encoding(
        kind, steering, size, lambda rng: rng.random(size), np.asarray, express, None, tuple(given)
    )

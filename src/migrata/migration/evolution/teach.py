"""Teach a network to steer as a better-informed swimmer does, from its own senses alone.

It is DAgger (Ross, Gordon and Bagnell 2011): the pupil swims, each place that it reaches is labelled with the
teacher's heading, and the network is fitted to all the labels so far.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from migrata.core.progress import Progress
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import ARRIVED, NO_GENES, Steering
from migrata.migration.evolution.genomes import network_encoding
from migrata.migration.evolution.imitate import imitate
from migrata.migration.evolution.objectives import distance_left
from migrata.migration.evolution.trials import MAY_STRAY, TEACHING, Drawn, Training
from migrata.migration.release import keys
from migrata.migration.seasons import Stretch
from migrata.migration.simulation.following import recording_into

ROUNDS = 12
GROWING = (2, 4)
"""Before each of these rounds the hidden units are doubled, unless the scenario sets their number."""
ROUGH_ROUNDS = 3
"""A network that is meant for other dates needs only the general way, and does not grow."""
LEARNT = 0.01
FAIR = 0.025
"""Teaching ends once the pupil lags by less than LEARNT, or by less than FAIR when it would grow."""
FISH = 256
JUDGING_FISH = 1024
EXAMPLES = 2000
_FAR_OFF = 0.1  # what ending at the far side of the sea adds to a failure
_MOST_RECORDS = 200


class Visits(NamedTuple):
    """Fish at moments of their swim."""

    x: np.ndarray
    y: np.ndarray
    step: np.ndarray
    speed: np.ndarray
    felt: dict[str, np.ndarray]


class Teacher(NamedTuple):
    """A swimmer in one season. `headings(visits)` is [visit, east and north], and may use its `senses`."""

    steering: Steering
    headings: Callable[[Visits], np.ndarray]
    senses: tuple[str, ...] = ()
    genes: np.ndarray = NO_GENES


def teach(
    training: Training, network: Network, teachers: Sequence[Teacher], closely: bool, progress: Progress
) -> tuple[Network, np.ndarray, float]:
    """The best round's pupil, its genome and its lag, for all sites' fish. Each stretch has a teacher."""
    world = training.world
    everyone = replace(training, shared=True)
    seed = keys.subseed(world.scenario.seed, TEACHING)
    rng = np.random.default_rng(seed)
    encoding = network_encoding(world, network)
    genome = encoding.first_genome(rng)
    goal = shortfall(everyone, teachers)
    best = network, genome
    least_lag = np.inf
    swimmers = list(teachers)
    examples = []
    rounds = ROUNDS if closely else ROUGH_ROUNDS
    for number in range(rounds):
        if closely and number in GROWING and not world.scenario.network.hidden:
            if least_lag < FAIR:
                break
            network = replace(network, hidden=2 * network.hidden)
            encoding = network_encoding(world, network)
            genome = np.r_[genome, encoding.first_genome(rng)[len(genome) :]]
        examples += _examples(everyone, network, swimmers, teachers, keys.subseed(seed, number), rng)
        if len(known := np.vstack(examples)):
            genome = imitate(network, genome, known[:, :-2], known[:, -2:])
        genes = encoding.express(genome[None])
        swimmers = [teacher._replace(steering=encoding.steering, genes=genes) for teacher in teachers]
        if (lag := shortfall(everyone, swimmers) - goal) < least_lag:
            best = network, genome
            least_lag = lag
        progress("Teaching", number + 1, rounds)
        if lag < LEARNT:
            break
    progress("Teaching", rounds, rounds)
    return *best, least_lag


def shortfall(everyone: Training, swimmers: Sequence[Teacher]) -> float:
    """The share of fish that fail, plus the logarithm of their mean time: so 0.01 more is 1% worse.

    A fish that fails takes until the end, and counts for a little more the farther off it ends.
    """
    drawn = everyone.fish(0, keys.subseed(everyone.world.scenario.seed, TEACHING, 0, 0), JUDGING_FISH)
    total = 0.0
    for stretch, (fish, delays, _), swimmer in zip(everyone.stretches, drawn, swimmers, strict=True):
        world = stretch.world
        outcomes = stretch.swim(
            fish, delays, swimmer.steering, swimmer.genes, tallies=(), may_stray=MAY_STRAY
        )
        failed = outcomes["fate"] != ARRIVED
        seconds = np.where(failed, world.clock.duration - fish["release"], outcomes["age"])
        far_off = distance_left(world, outcomes) / max(world.distance.max(), 1e-6)
        total += np.mean(failed * (1 + _FAR_OFF * far_off)) + np.log(seconds.mean() + 1)
    return total / len(swimmers)


def _examples(
    everyone: Training,
    network: Network,
    swimmers: Sequence[Teacher],
    teachers: Sequence[Teacher],
    seed: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """By stretch, rows of the network's inputs where its swimmer went, and the teacher's aim there."""
    senses = list(dict.fromkeys([*network.all_senses, *teachers[0].senses]))
    examples = []
    for stretch, drawn, swimmer, teacher in zip(
        everyone.stretches, everyone.fish(0, seed, FISH), swimmers, teachers, strict=True
    ):
        visits = _visits(stretch, drawn, swimmer, senses, everyone.share(EXAMPLES), rng)
        rows = np.hstack([network.inputs(visits.felt), network.aims(visits.felt, teacher.headings(visits))])
        examples.append(rows[np.isfinite(rows).all(axis=1)])
    return examples


def _visits(
    stretch: Stretch, drawn: Drawn, swimmer: Teacher, senses: list[str], count: int, rng: np.random.Generator
) -> Visits:
    """Swim the fish, and pick `count` of their moments at random."""
    every = stretch.world.clock.steps // _MOST_RECORDS + 1
    values, recording = recording_into(stretch.engine.world, len(drawn.fish), every, senses)
    stretch.swim(drawn.fish, drawn.delays, swimmer.steering, swimmer.genes, tallies=(), recording=recording)
    numbers, records = np.nonzero(np.isfinite(values[2, :, :-1]))  # nothing is chosen at the last instant
    chosen = rng.choice(len(numbers), min(count, len(numbers)), replace=False)
    x, y, *felt = values[:, numbers[chosen], records[chosen]]
    speed = drawn.fish["speed"][numbers[chosen]]
    return Visits(x, y, records[chosen] * every, speed, dict(zip(senses, felt, strict=True)))

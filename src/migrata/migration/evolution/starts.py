"""Where the search begins, so that its result does not hang on luck."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from migrata.core.progress import Progress
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import following
from migrata.migration.evolution.algorithms import MUTATION, TAUGHT_MUTATION
from migrata.migration.evolution.baselines import best_heading
from migrata.migration.evolution.genomes import Encoding, network_encoding
from migrata.migration.evolution.teach import Teacher, Visits, shortfall, teach
from migrata.migration.evolution.trials import SCOUTING, Training, Trial
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED, doubt_about
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.optimal.policy import Policy
from migrata.migration.release import keys
from migrata.migration.seasons import Seasons
from migrata.search import Rng, SeparableCMA, State

HEATS = ((6, 8), (2, 8))
"""Restarts are a race: so many searches run for so many generations, and the best go on."""
_FROZEN = 1e-12  # the variance of a gene that is not to change
_LOCAL_REFLEX = 0.1  # that of a gene by which a reflex differs from place to place, which seldom carries over


class Beginning(NamedTuple):
    """How the search starts; the encoding, whose network may have grown; and each population's state."""

    name: str
    encoding: Encoding
    states: list[State | None]


def is_taught(training: Training, encoding: Encoding) -> bool:
    """Whether the search starts from a network that knows a way to the ground."""
    scenario = training.world.scenario
    asked = scenario.evolution.preset != "paper" and scenario.evolution.start in (None, "taught")
    swims = any(traits.speed and traits.speed.high for traits in scenario.fish.by_stage)
    return bool(asked and encoding.network and swims and training.objective.arrival_first)


def begin(seasons: Seasons, training: Training, encoding: Encoding, progress: Progress) -> Beginning:
    settings = seasons.scenario.evolution
    network = encoding.network
    # A race would swim all the fish for each of hundreds of genomes.
    too_costly = training.schools and not settings.start and not is_taught(training, encoding)
    if settings.preset == "paper" or settings.start == "unaided" or too_costly:
        return Beginning("unaided", encoding, [None] * len(training.members))
    search = SeparableCMA(encoding.first_genome, settings.candidates, settings.mutation_size or MUTATION)
    if not (network and is_taught(training, encoding)):
        return Beginning("restarts", encoding, _race(training, encoding, search, search.start, progress))
    if network.is_placeless:
        return Beginning(
            "straight", encoding, [_straight(network, search, rng) for rng in _streams(training)]
        )
    return _taught(seasons, training, network, progress)


def _straight(network: Network, search: SeparableCMA, rng: Rng) -> State:
    """A network with reflexes that aims along the way to the ground, and does not yet turn."""
    state = search.start(rng)
    network.parts(state["mean"][None])["output_bias"][:, 1] = 1
    if network.senses == ("distance",):
        # It evolves its reflexes alone. An aim that went by the distance would learn eddies by heart.
        variances = network.parts(state["variance"][None])
        variances["output_bias"][:, :2] = variances["output_weight"][..., :2] = _FROZEN
    return state


def _taught(seasons: Seasons, training: Training, network: Network, progress: Progress) -> Beginning:
    settings = seasons.scenario.evolution
    name, teachers = _best_teacher(seasons, training, progress)
    # A teacher knows headings alone. Some units are kept from it, for evolution to set speed and depth by.
    spare = network.hidden // 3 if network.outputs > network.headings else 0
    pupil = replace(network, hidden=network.hidden - spare, chooses_speed=False, depths=None)
    pupil, lesson, lag = teach(training, pupil, teachers, not seasons.for_other_dates, progress)
    grown = replace(network, hidden=pupil.hidden + spare)
    encoding = network_encoding(training.world, grown)
    taught = grown.genes_of(pupil)
    # The less well it has learnt, the less there is to spoil. For other dates, most is still to learn.
    usual = MUTATION if seasons.for_other_dates else float(np.clip(lag, TAUGHT_MUTATION, 3 * TAUGHT_MUTATION))
    search = SeparableCMA(encoding.first_genome, settings.candidates, settings.mutation_size or usual)

    def first_state(rng: Rng) -> State:
        state = search.start(rng)
        state["mean"][taught] = lesson
        state["variance"][:] = max(MUTATION / search.mutation_size, 1) ** 2
        state["variance"][taught] = 1
        variances = grown.parts(state["variance"][None])["output_weight"]
        variances[..., : pupil.headings] = 1
        if network.heading == "reflex" and seasons.for_other_dates:
            variances[..., 2 : pupil.headings] = _LOCAL_REFLEX
        return state

    if network.depths:
        return Beginning(name, encoding, _race(training, encoding, search, first_state, progress))
    return Beginning(name, encoding, [first_state(rng) for rng in _streams(training)])


def _streams(training: Training) -> list[Rng]:
    seed = training.world.scenario.seed
    return [np.random.default_rng([seed, SCOUTING, number]) for number in range(len(training.members))]


def _best_teacher(seasons: Seasons, training: Training, progress: Progress) -> tuple[str, list[Teacher]]:
    """The best route that can be solved for or, where there is none to be sure of, the best swimmer."""
    count = len(training.stretches)
    rivals: dict[str, list[Teacher]] = {}
    if seasons.for_other_dates:
        if policy := seasons.mean_current_route(training.stretches):
            return MEAN_CURRENT, [_following(policy)] * count
    elif optima := seasons.optima(seasons.training, progress)[0].values():
        rivals[SOLVED] = [_following(each.policy) for each in optima]
        if not doubt_about(optima):
            return OPTIMAL, rivals[SOLVED]
    everyone = replace(training, shared=True)
    (bearing,) = best_heading(training.stretches, shared=True)[1]
    straight = Teacher(
        following("ground_bearing"), lambda visits: _unit(visits.felt["ground_bearing"]), ("ground_bearing",)
    )
    genes = np.array([[bearing]], np.float32)
    fixed = Teacher(following(None), lambda visits: _unit(np.full(len(visits.x), bearing)), genes=genes)
    rivals |= {"straight": [straight] * count, "heading": [fixed] * count}
    best = min(rivals, key=lambda name: shortfall(everyone, rivals[name]))
    return best, rivals[best]


def _following(policy: Policy) -> Teacher:
    def headings(visits: Visits) -> np.ndarray:
        return policy.headings(visits.x, visits.y, visits.step, visits.speed)

    return Teacher(policy.steering, headings)


def _unit(bearings: np.ndarray) -> np.ndarray:
    return np.column_stack([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])


def _race(
    training: Training,
    encoding: Encoding,
    search: SeparableCMA,
    first_state: Callable[[Rng], State],
    progress: Progress,
) -> list[State | None]:
    """For each population, the state of the best of several short searches."""
    scenario = training.world.scenario
    settings = scenario.evolution
    rngs = _streams(training)
    states = [[first_state(rng) for _ in range(HEATS[0][0])] for rng in rngs]
    total = sum(generations for _, generations in HEATS)
    done = 0

    def fitness(genomes: list[list[np.ndarray]], fish: int, purpose: int) -> list[np.ndarray]:
        seed = keys.subseed(scenario.seed, SCOUTING, purpose)
        trials = [Trial(k, encoding.express(np.vstack(own)), seed, fish) for k, own in enumerate(genomes)]
        return [score.fitness for score in training.run(encoding.steering, trials)]

    for searches, generations in HEATS:
        states = [own[:searches] for own in states]
        for _ in range(min(generations, settings.generations)):
            done += 1
            asked = [[search.ask(state, rng) for state in own] for own, rng in zip(states, rngs, strict=True)]
            scores = fitness(asked, -(-settings.trials // 4), done)
            for own, genomes, score, rng in zip(states, asked, scores, rngs, strict=True):
                told = zip(own, genomes, np.split(score, searches), strict=True)
                own[:] = [search.tell(*each, rng) for each in told]
            progress("Trying several starts", done, total)
        scores = fitness([[search.answer(state) for state in own] for own in states], 4 * settings.trials, 0)
        states = [[own[k] for k in np.argsort(-score)] for own, score in zip(states, scores, strict=True)]
    progress("Trying several starts", total, total)
    return [own[0] for own in states]

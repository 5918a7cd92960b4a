"""Where the search begins, so that its result does not hang on luck."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from migrata.core.progress import Progress
from migrata.migration.engine import following
from migrata.migration.evolution.baselines import best_heading
from migrata.migration.evolution.generations import MUTATION, TAUGHT_MUTATION, mutation_size
from migrata.migration.evolution.genomes import Encoding, network_encoding
from migrata.migration.evolution.teaching import Teacher, Visits, shortfall, teach
from migrata.migration.evolution.trials import SCOUTING, Training, Trial
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED, doubt_about
from migrata.migration.optimal.solve import Optimum
from migrata.migration.release import keys
from migrata.migration.seasons import Seasons
from migrata.search import Rng, SeparableCMA, State

HEATS = ((6, 8), (2, 8))
"""Restarts are a race: so many searches run for so many generations, and the best go on."""


def begin(
    seasons: Seasons, training: Training, encoding: Encoding, progress: Progress
) -> tuple[str, Encoding, list[State] | None]:
    """How the search starts; the encoding, whose network may have grown; and each population's state."""
    world, settings, network = training.world, seasons.scenario.evolution, encoding.network
    if settings.preset == "paper" or settings.start == "unaided":
        return "unaided", encoding, None
    swims = any(traits.speed and traits.speed.high for traits in world.scenario.fish.by_stage)
    if settings.start == "restarts" or not (network and swims and training.objective.arrival_first):
        search = SeparableCMA(encoding.first_genome, settings.candidates, mutation_size(settings, "restarts"))
        return "restarts", encoding, _race(training, encoding, search, search.start, progress)

    start, teachers = _best_teacher(seasons, training, progress)
    # A teacher knows headings alone. Some units are kept from it, for evolution to set speed and depth by.
    spare = network.hidden // 3 if network.outputs > network.headings else 0
    pupil = replace(network, hidden=network.hidden - spare, chooses_speed=False, depths=None)
    pupil, lesson, lag = teach(training, pupil, teachers, progress)
    grown = replace(network, hidden=pupil.hidden + spare)
    encoding, taught = network_encoding(world, grown), grown.genes_of(pupil)
    # The less well it has learnt, the less there is to spoil.
    mutation = settings.mutation_size or float(np.clip(lag, TAUGHT_MUTATION, 3 * TAUGHT_MUTATION))
    search = SeparableCMA(encoding.first_genome, settings.candidates, mutation)

    def first_state(rng: Rng) -> State:
        state = search.start(rng)
        state["variance"][:] = max(MUTATION / search.mutation_size, 1) ** 2
        state["mean"][taught], state["variance"][taught] = lesson, 1
        grown.parts(state["variance"][None])["output_weight"][..., : pupil.headings] = 1
        return state

    if network.depths:
        return start, encoding, _race(training, encoding, search, first_state, progress)
    return start, encoding, [first_state(rng) for rng in _streams(training)]


def _streams(training: Training) -> list[Rng]:
    seed = training.world.scenario.seed
    return [np.random.default_rng([seed, SCOUTING, number]) for number in range(len(training.members))]


def _best_teacher(seasons: Seasons, training: Training, progress: Progress) -> tuple[str, list[Teacher]]:
    """The optimum or, where there is none to be sure of, whichever swimmer does best."""
    optima, rivals = seasons.optima(seasons.training, progress)[0].values(), dict[str, list[Teacher]]()
    if optima:
        rivals[SOLVED] = [_following_optimum(each) for each in optima]
        if not doubt_about(optima):
            return OPTIMAL, rivals[SOLVED]
    (bearing,) = best_heading(seasons.changed({"evolution.populations": "shared"}))[1]
    straight = Teacher(
        following("ground_bearing"), lambda visits: _unit(visits.felt["ground_bearing"]), ("ground_bearing",)
    )
    genes = np.array([[bearing]], np.float32)
    fixed = Teacher(following(None), lambda visits: _unit(np.full(len(visits.x), bearing)), genes=genes)
    rivals["straight"], rivals["heading"] = ([each] * len(training.engines) for each in (straight, fixed))
    everyone = replace(training, shared=True)
    best = min(rivals, key=lambda start: shortfall(everyone, rivals[start]))
    return best, rivals[best]


def _following_optimum(optimum: Optimum) -> Teacher:
    def headings(visits: Visits) -> np.ndarray:
        return optimum.policy.headings(visits.x, visits.y, visits.step, visits.speed)

    return Teacher(optimum.policy.steering, headings)


def _unit(bearings: np.ndarray) -> np.ndarray:
    return np.column_stack([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])


def _race(
    training: Training,
    encoding: Encoding,
    search: SeparableCMA,
    first_state: Callable[[Rng], State],
    progress: Progress,
) -> list[State]:
    """For each population, the state of the best of several short searches."""
    scenario, rngs, done = training.world.scenario, _streams(training), 0
    settings, total = scenario.evolution, sum(generations for _, generations in HEATS)
    states = [[first_state(rng) for _ in range(HEATS[0][0])] for rng in rngs]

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

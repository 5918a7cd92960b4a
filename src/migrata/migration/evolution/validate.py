"""Choose the form of network, and how long to evolve it, on dates that did not train it.

Each form evolves in the earlier half of the training dates and is checked in the later, and the other way
round. The scoring dates have no part in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from migrata.core.progress import Progress
from migrata.core.units import DAY
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.network import Network
from migrata.migration.behaviour.network_senses import senses_of
from migrata.migration.engine import NO_GENES, Steering, following
from migrata.migration.evolution.algorithms import ValidatedAlgorithm
from migrata.migration.evolution.genomes import Encoding, network_encoding
from migrata.migration.evolution.objectives import GREATEST_FITNESS, Objective
from migrata.migration.evolution.starts import begin
from migrata.migration.evolution.trials import VALIDATING, Training, Trial
from migrata.migration.release import keys
from migrata.migration.seasons import Seasons
from migrata.migration.world import World

REFLEXES = "reflexes"
MAP = "map"
GIVEN = "given"
"""The forms: reflexes alone, a map with reflexes, or the network that the scenario describes."""
_HIDDEN = {REFLEXES: 2, MAP: 8}
FISH = 512  # of a check, in each half
EVERY = 10  # generations between checks
TIE = 0.01
"""Checks are compared by their cost. Those within this share of each other are as good."""
PATIENCE = 20
"""A form's trial ends after so many generations without a gain."""
HOPELESS = 0.5
"""It ends sooner if it costs this share more than another, at any check after the first."""
OVERFITTED = 0.04
"""A check that loses this much fitness, as if 4 more fish in 100 failed, shows that the network is learning
its dates by heart. Smaller losses come and go by chance, and to stop for them does more harm than good."""
FEWEST_GENERATIONS = 100
"""Where no check showed any harm, all the dates get at least so many. More gain next to nothing."""
DAYS_APART = (30, 90)
MAP_MARGINS = (0.25, -0.08)
"""By how much a map must beat reflexes alone, where the middles of the halves are so many DAYS_APART. Halves
that lie close share their eddies, which flatters a map. Otherwise it gains the more from all the dates."""
_OF_THE_CALENDAR = {"date", "sun", "light"}


class Check(NamedTuple):
    """Means over both halves, each swum by what evolved in the other."""

    generation: int
    fitness: float
    arrived: float
    mean_days: float
    genes: list[np.ndarray]  # for each half that is swum

    @property
    def cost(self) -> float:
        """What it lacks of the greatest fitness. Where all arrive, it goes as their time."""
        return GREATEST_FITNESS - self.fitness

    def beats(self, other: "Check", margin: float = TIE) -> bool:
        return other.cost - self.cost > margin * abs(self.cost)


@dataclass(frozen=True)
class Validation:
    """The `form` that was chosen, and the `generations` that it is to evolve for.

    Attributes:
        checks: Each form's, in order.
        chosen: The last check of that form that was not clearly worse than its best.
        straight: The straight swimmer's, on the same fish.
    """

    form: str
    encoding: Encoding
    generations: int
    checks: dict[str, list[Check]]
    chosen: Check
    straight: Check

    @property
    def beats_straight(self) -> bool:
        return _best(self.checks[self.form]).beats(self.straight)

    @property
    def fittest_form(self) -> str:
        """That of the best check, which MAP_MARGINS may have passed over."""
        return max(self.checks, key=lambda form: _best(self.checks[form]).fitness)

    @property
    def behaviours(self) -> list[Behaviour]:
        """For each half, the chosen network that never saw it."""
        return [behaviours.inherited("network", self.encoding.steering, [each]) for each in self.chosen.genes]

    def table(self) -> pd.DataFrame:
        checks = self.checks | {"straight": [self.straight]}
        rows = [(form, *check[:-1]) for form, own in checks.items() for check in own]
        return pd.DataFrame(rows, columns=["form", *Check._fields[:-1]])

    def figures(self) -> dict[str, Any]:
        def of(check: Check) -> dict[str, Any]:
            days = None if np.isnan(check.mean_days) else check.mean_days
            return {"fitness": check.fitness, "arrived": check.arrived, "mean_days": days}

        best = {form: _best(own) for form, own in self.checks.items()}
        return {
            "form": self.form,
            "generations": self.generations,
            "beats_straight": self.beats_straight,
            "forms": {form: of(check) for form, check in (best | {self.form: self.chosen}).items()},
            "straight": of(self.straight),
        }


def can_validate(seasons: Seasons, network: Network) -> bool:
    """In the halves each fish starts on any date, so none may go by the calendar, or keep to a school."""
    felt = {*network.senses, *_responses(seasons.scenario.fish.model_dump(mode="json"))}
    return bool(seasons.halves) and not felt & _OF_THE_CALENDAR and not seasons.scenario.school


def validate(seasons: Seasons, objective: Objective, progress: Progress) -> Validation:
    world = seasons.halves[0].world
    judge = _Judge(seasons, objective)
    forms = _forms(world)
    trials = {form: _trial(seasons, judge, encoding, progress) for form, encoding in forms.items()}
    checks: dict[str, list[Check]] = {form: [] for form in forms}
    most = seasons.scenario.evolution.generations
    while trials:
        for form, trial in list(trials.items()):
            checks[form].append(next(trial))
            progress("Validating", checks[form][-1].generation, most)
            if _is_over(form, checks, most):
                del trials[form]
    progress("Validating", most, most)

    straight = judge.check(0, following("ground_bearing"), [NO_GENES, NO_GENES])
    form = _best_form(checks, seasons)
    best = _best(checks[form])
    chosen = [check for check in checks[form] if check.fitness > best.fitness - OVERFITTED][-1]
    generations = max(chosen.generation, FEWEST_GENERATIONS if chosen is checks[form][-1] else 0)
    if form != GIVEN and not best.beats(straight):
        # Before they evolve, reflexes swim straight.
        return Validation(REFLEXES, forms[REFLEXES], 0, checks, checks[REFLEXES][0], straight)
    return Validation(form, forms[form], min(generations, most), checks, chosen, straight)


def _forms(world: World) -> dict[str, Encoding]:
    settings = world.scenario.network
    if settings.senses or settings.ranges or settings.heading:
        return {GIVEN: network_encoding(world, Network.for_world(world, for_other_dates=True))}

    def changed(**network: Any) -> World:
        changes = {f"network.{key}": value for key, value in network.items()}
        return world.changed({"network.heading": "reflex", **changes})

    landmarks = senses_of(changed(), for_other_dates=True)
    senses = {REFLEXES: [each for each in landmarks if each not in ("longitude", "latitude")], MAP: landmarks}
    networks = {
        form: Network.for_world(changed(senses=own, hidden=settings.hidden or _HIDDEN[form]))
        for form, own in senses.items()
    }
    return {form: network_encoding(world, network) for form, network in networks.items()}


class _Judge:
    """Swims the same fish at every check."""

    def __init__(self, seasons: Seasons, objective: Objective) -> None:
        self.halves = [Training([half], objective, shared=True) for half in seasons.halves]
        self._seed = keys.subseed(seasons.scenario.seed, VALIDATING)

    def check(self, generation: int, steering: Steering, genes: list[np.ndarray]) -> Check:
        scores = [
            half.run(steering, [Trial(0, own, self._seed, FISH)])[0]
            for half, own in zip(self.halves, genes, strict=True)
        ]
        arrived = np.array([score.arrived[0] for score in scores])
        days = np.nan_to_num([score.mean_days for score in scores]) @ arrived
        fitness = np.mean([score.fitness[0] for score in scores])
        mean_days = days / arrived.sum() if arrived.any() else np.nan
        return Check(generation, float(fitness), float(arrived.mean()), float(mean_days), genes)


def _trial(seasons: Seasons, judge: _Judge, encoding: Encoding, progress: Progress) -> Iterator[Check]:
    """The checks of one form as it evolves, from generation 0 on."""
    most = seasons.scenario.evolution.generations
    evolving = []
    for training in reversed(judge.halves):
        beginning = begin(seasons, training, encoding, progress)
        algorithm = ValidatedAlgorithm(training, encoding, most)
        evolving.append((algorithm, algorithm.start(0, beginning.name, beginning.states[0])))
    for generation in range(most + 1):
        if generation % EVERY == 0 or generation == most:
            genes = [encoding.express(population.answer) for _, population in evolving]
            yield judge.check(generation, encoding.steering, genes)
        for algorithm, population in evolving:
            algorithm.select([population])


def _is_over(form: str, checks: dict[str, list[Check]], most: int) -> bool:
    own = checks[form]
    generation = own[-1].generation
    earlier = [check for check in own if check.generation <= generation - PATIENCE]
    leader = _best([check for each in checks.values() for check in each])
    hopeless = generation > 0 and leader.beats(_best(own), HOPELESS)
    return generation == most or hopeless or (bool(earlier) and not _best(own).beats(_best(earlier)))


def _best(checks: list[Check]) -> Check:
    return max(checks, key=lambda check: check.fitness)


def _best_form(checks: dict[str, list[Check]], seasons: Seasons) -> str:
    if GIVEN in checks:
        return GIVEN
    earlier, later = (np.median([start.time.timestamp() for start in half.starts]) for half in seasons.halves)
    margin = float(np.interp((later - earlier) / DAY, DAYS_APART, MAP_MARGINS))
    reflexes = _best(checks[REFLEXES])
    mapped = _best(checks[MAP])
    return MAP if mapped.beats(reflexes, margin) else REFLEXES


def _responses(settings: Any) -> Iterator[str]:
    """The senses that any of these settings responds to."""
    if isinstance(settings, dict):
        yield from [settings["sense"]] if "sense" in settings else _responses(list(settings.values()))
    elif isinstance(settings, list):
        for each in settings:
            yield from _responses(each)

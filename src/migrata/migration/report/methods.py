"""The methods paragraph, written from the settings that the run really used."""

from importlib import metadata
from pathlib import Path
from typing import Any

from migrata.core.errors import counted, listing
from migrata.migration.evolution.algorithms import WIDER
from migrata.migration.evolution.result import Evolution
from migrata.migration.evolution.starts import HEATS
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.report.evolving import FORMS
from migrata.migration.report.process_methods import (
    life_sentences,
    release_sentences,
    speed_text,
    transport_sentences,
)
from migrata.migration.report.steering_methods import orientation_sentence, steering_sentences
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.timekeeper import GROUPS
from migrata.migration.simulation.wording import percent
from migrata.migration.time_step import spelt
from migrata.migration.world import World

_RULES = {
    "passive": "They did not swim.",
    "straight": "They swam by the shortest way through water to the nearest ground.",
    "gradient": "They swam up the local temperature gradient.",
    "warmest": "They swam toward the warmest of the eight neighbouring sea nodes.",
    "network": "Each steered by a neural network that had been evolved in an earlier run.",
    "unevolved network": "Each steered by a neural network with random, unevolved weights.",
}
_OBJECTIVES = {
    "blend": "arrival first, then warm water while far from the ground and closeness when near it",
    "time": "arrival first, then the time to spare",
    "temperature": "the mean temperature along the route alone",
    "survey": "a short earth mover's distance to the survey's cells that were not held out",
    "learned": "completing the route first, then a given polynomial in the route's traits",
    "printed": "the sum of inverse distance and temperature as Alrabeei, Rahman and Subbey print it",
    "survival": "being alive at the end",
    "growth": "the survivors' gain in length",
}
_TEACHERS = {
    OPTIMAL: "the optimal route",
    SOLVED: "the best route that dynamic programming found",
    MEAN_CURRENT: "the best route in the mean currents of the training dates",
    "straight": "the shortest way by water",
    "heading": "the best fixed heading",
}


def methods_of(result: Simulation) -> str:
    sentences = [
        model_sentences(result.world, result.behaviour, result if isinstance(result, Evolution) else None)
    ]
    if isinstance(result, Evolution):
        sentences += _evolution(result)
    if result.fates.late and not result.fates.all_late:
        sentences.append(
            "Shares of arrival leave out every animal that was released no earlier than the first one that "
            "could still have settled at the end."
        )
    method = "Wilson's (1927), at 95%"
    if result.fates.weighted:
        method += ", with the variance and skew of survival among like particles in place of the binomial's"
    if "company" in result.fish:
        method += ", counting as one trial each set of fish that had schooled together (Kish 1965)"
    others = ", nor differences between runs of evolution" if isinstance(result, Evolution) else ""
    covered = f"the sampling of {result.counted_as}"
    if isinstance(result, Evolution) and result.held_out:
        method += ", for the effective number of fish, with each date as a cluster (Korn and Graubard 1998)"
        covered += f" and the spread between {'validation' if result.validation else 'training'} dates"
    sentences.append(
        f"Intervals of shares are {method}. They cover {covered}, and not errors "
        f"in the ocean fields or the model{others}."
    )
    if result.exposure:
        sentences.append(
            "Intervals of exposure are gamma intervals after Fay and Feuer (1997), from the spread between "
            f"{GROUPS} like groups of each site's {result.counted_as}."
        )
    return " ".join(sentences)


def model_sentences(world: World, behaviour: str, evolved: Evolution | None = None) -> str:
    time = world.scenario.time
    run = (
        f"We simulated {world.releases.count:,} particles with migrata {metadata.version('migrata')} "
        f"(seed {world.scenario.seed}), {'backward ' if time.backward else ''}from "
        f"{time.start:%Y-%m-%d %H:%M} to {time.end:%Y-%m-%d %H:%M} UTC in steps of {spelt(time.step)}."
    )
    fish = [*release_sentences(world), *life_sentences(world), _behaviour(world, behaviour, evolved)]
    return " ".join([run, sea_sentence(world), *fish, *transport_sentences(world)])


def sea_sentence(world: World) -> str:
    outer, *nests = map(_model_sentence, world.models)
    if not nests:
        return outer
    nested = " ".join(f"In a nest, {text[0].lower()}{text[1:]}" for text in nests)
    return f"{outer} {nested} Each particle was carried by the finest model that held it."


def _model_sentence(world: World) -> str:
    scenario = world.scenario
    ocean = world.ocean
    used = [Path(file).name for files in ocean.sources.values() for file in files]
    source = listing(dict.fromkeys(used), most=3) if ocean.settings.files else "a dataset in memory"
    cell = ocean.domain.spacing / 1000
    layer = ocean.settings.depth
    depth = ""
    if scenario.fish.depth_curve:
        depth = f", at depths that followed the daily curve in {scenario.fish.depth_curve.name}"
    elif world.has_depth:
        depth = ", at each animal's own depth"
    elif len(ocean.depths) > 1 and layer:
        depth = (
            f", at {layer[0]:g} m" if layer[0] == layer[1] else f", averaged over {layer[0]:g}-{layer[1]:g} m"
        )
    repeated = {"steady": " They were held steady.", "cyclic": " They were repeated in a cycle."}
    return (
        f"{'Synthetic ocean' if ocean.synthetic else 'Ocean'} fields came from {source}, on a "
        f"{ocean.domain} about {float(f'{cell:.2g}'):g} km apart{depth}."
        f"{repeated.get(str(ocean.settings.time), '')}{''.join(f' {note}' for note in ocean.notes)}"
    )


def _behaviour(world: World, kind: str, evolved: Evolution | None) -> str:
    settings = world.scenario.behaviour
    speed = world.scenario.fish.speed
    text = _RULES.get(kind) or orientation_sentence(world, kind) or "They steered by a custom rule."
    if kind == "passive" and world.has_depth:
        text = "They did not swim horizontally."
    elif kind == "heading" and evolved and (settings.bearing is None or not world.scenario.has_ranges):
        text = "They swam on a fixed heading, which was evolved."
    elif kind == "heading":
        text = f"They swam on a fixed heading of {settings.bearing:g}° clockwise from north."
    elif kind == "custom":
        fixed = [
            f"{name} = {value:g}"
            for name, value in settings.parameters.items()
            if not isinstance(value, tuple)
        ]
        text = f"They steered by a custom rule, with {', '.join(fixed)}." if fixed else text
    elif evolved and evolved.networks:
        network = evolved.networks.network
        text = (
            f"Each steered by a neural network with {counted(network.hidden, 'hidden unit')}, which sensed "
            f"{', '.join(sense.replace('_', ' ') for sense in network.senses)}, and chose "
            f"{'one of eight headings' if network.heading == 'eight' else 'any heading'}"
        )
        text += " and a speed" if network.chooses_speed else ""
        text += " and a depth." if network.chooses_depth else "."
        if network.heading == "reflex":
            text += (
                " It aimed relative to the shortest way by water, and set the strengths of reflexes that "
                "turned the fish from that aim, by the current, its vorticity and its strain."
            )
    if speed and kind != "passive":
        text += f" Their full speed was {speed_text(speed)}."
    return " ".join([text, *steering_sentences(world, kind)])


def _evolution(result: Evolution) -> list[str]:
    settings = result.scenario.evolution
    count = len(result.populations)
    search = (
        "the genetic algorithm of Alrabeei, Rahman and Subbey (the best quarter as parents, one-point "
        "crossover, and a mutation chance of 0.01 a gene)"
        if settings.preset == "paper"
        else f"separable CMA-ES (Ros and Hansen 2008), with {_generation(result)}"
    )
    goal = "fitness levelled off" if settings.stop_at == "plateau" else f"{percent(settings.stop_at)} arrived"
    until = f"until {goal} or for at most {counted(settings.generations, 'generation')}"
    if result.validation:
        until = f"for {counted(int(result.populations['generations'].max()), 'generation')}"
    energy = f", with a weight of {settings.energy_cost:g} on saving energy" if settings.energy_cost else ""
    which = "One population" if count == 1 else "A population for each release site"
    reward = _OBJECTIVES.get(result.objective, f"the objective '{result.objective}'")
    if result.objective == "reward":
        reward = "the final " + ", ".join(
            f"{name} times {weight:g}" for name, weight in settings.reward.items()
        )
    sentences = [
        _start(result),
        f"{which} was evolved by {search}, {until}.",
        f"Fitness rewarded {reward}{energy}.",
        _dates(result),
    ]
    if result.validation:
        sentences.append(
            f"The form of network ({FORMS[result.validation.form]}) and the number of generations were "
            "chosen by two-fold cross-validation, between the earlier and the later half of the training "
            "dates. Within a half, runs started on any date, and one that passed its end went on at its "
            "beginning."
        )
    if MEAN_CURRENT in result.baselines:
        sentences.append(
            "One rival followed the best route in the mean currents of the training dates, with their eddies "
            "as an added diffusivity."
        )
    if result.baselines:
        sentences.append(
            "The same fish were also left to drift, set on the best fixed heading (searched for once "
            "for each population), and sent straight to the ground. A difference in arrival counted when "
            "Newcombe's (1998) 95% interval left out zero."
        )
    if "error" in result.optimum:
        sentences.append(solver_sentences(result.optimum))
    return sentences


def _generation(result: Evolution) -> str:
    settings = result.scenario.evolution
    wider = WIDER if result.validation else 1
    where = " in each half of the dates" if result.validation else ""
    fish = -(-settings.trials // wider)
    return f"{wider * settings.candidates} candidates a generation, each tried on {fish} fish{where}"


def _start(result: Evolution) -> str:
    if result.start == "unaided":
        return "The search began unaided, from random genes."
    if result.start == "straight" and result.networks and result.networks.network.heading == "reflex":
        return "The network began by swimming straight for the ground."
    if result.start == "restarts":
        return f"The search went on from the best of {HEATS[0][0]} short ones, each from random genes."
    return (
        f"Before it evolved, the network was taught to follow {_TEACHERS[result.start]} from its own senses "
        "alone, by DAgger (Ross, Gordon and Bagnell 2011)."
    )


def solver_sentences(solver: dict[str, Any]) -> str:
    return (
        f"The {'solved' if 'refused' in solver else 'optimal'} route is for a fish that knows every "
        "current to come, and seeks first to arrive and then to do so soon (Zermelo 1931). It was found by "
        f"semi-Lagrangian dynamic programming in steps of {solver['step_hours']:g} h, with dispersion "
        "included. Fish then swam by its headings like any other behaviour, and their mean time differed "
        f"from the solver's own by {abs(solver['error']):.1%}."
    )


def _dates(result: Evolution) -> str:
    fresh = "The figures come from freshly drawn fish and fresh noise"
    if not result.held_out:
        return f"{fresh}, on the same dates that trained the behaviour ({result.trained_on})."
    each = (
        f"; {result.world.releases.count:,} fish in each"
        if len(result.final) > result.world.releases.count
        else ""
    )
    return f"{fresh}, in held-out seasons ({result.scored_on}{each}), after training on {result.trained_on}."

"""Notes on where evolution fell short, with what is known to help."""

from migrata.migration.evolution.breed import EvolvedPopulations
from migrata.migration.evolution.scores import EVOLVED, Scores
from migrata.migration.evolution.validate import GIVEN
from migrata.migration.evolution.verdict import RIVALS, Figures, share_gain, strongest
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.wording import arrival_text, percent

FEWER = 0.03
SLOWER = 1.05
"""Evolution falls short of a swimmer if FEWER of the fish arrive, or they take SLOWER times as long."""
FEW_RUNS = 4
"""More dates are advised where training had less than so many runs' worth."""
_GO_ON = 'It stopped as soon as enough arrived; evolution.target = "plateau" lets it go on.'
_GROWN = 72  # the most hidden units that teaching gives a network


def advice(scores: Scores, evolved: EvolvedPopulations) -> list[str]:
    notes = [scores.solver["refused"]] if "refused" in scores.solver else []
    if (validation := evolved.validation) and not validation.beats_straight:
        outcome = "" if validation.form == GIVEN else " So these fish swim straight, and have not evolved."
        notes.append(f"No network beat swimming straight for the ground on the validation dates.{outcome}")
    if scores.objective.name in ("time", "blend"):
        notes += _shortfall(scores, evolved)
    return notes


def _shortfall(scores: Scores, evolved: EvolvedPopulations) -> list[str]:
    seasons = scores.seasons
    scenario = seasons.scenario
    ours = scores.figures(EVOLVED)
    baselines = scores.baselines()
    fish = scores.fates[EVOLVED].effective_count
    bound = next((name for name in (OPTIMAL, SOLVED) if name in baselines), strongest(baselines))
    best = baselines[bound]
    if bound == OPTIMAL and best["arrived"] < 0.5 and ours["arrived"] >= best["arrived"] - FEWER:
        return [
            f"The ground is out of most fish's reach: even on the optimal route, {percent(best['arrived'])} "
            "arrived. More evolution cannot help. Lengthen the run, or check the speed and the ground."
        ]
    # No fish can match a swimmer that knows the currents to come, so on unseen dates that is no shortfall.
    rival = strongest(baselines) if seasons.held_out else bound
    theirs = baselines[rival]
    cures = _cures_on_other_dates(seasons, evolved) if seasons.for_other_dates else _cures(scenario, evolved)
    if _fewer(ours, theirs, fish) or (_slower(ours, theirs) and not scenario.evolution.energy_cost):
        short = (
            f"Evolution fell short of {RIVALS[rival]}: {arrival_text(ours)}, against {arrival_text(theirs)}."
        )
        return [" ".join([short, *cures])]
    if cures and _fewer(ours, best, fish):
        return [
            " ".join(
                [
                    f"{percent(best['arrived'])} could have arrived, had they known the currents to come.",
                    *cures,
                ]
            )
        ]
    return []


def _fewer(ours: Figures, theirs: Figures, fish: float) -> bool:
    gap = theirs["arrived"] - ours["arrived"]
    return gap > FEWER and share_gain(ours["arrived"], theirs["arrived"], fish)[1] < 0


def _slower(ours: Figures, theirs: Figures) -> bool:
    comparable = (
        ours["median_days"] and theirs["median_days"] and theirs["arrived"] >= ours["arrived"] - FEWER
    )
    return bool(comparable and ours["median_days"] > SLOWER * theirs["median_days"])


def _cures_on_any_dates(scenario: Scenario) -> list[str]:
    """Those that outweigh all others."""
    if scenario.behaviour.kind != "network":
        return ['A network can steer more freely: try behaviour.kind = "network".']
    if scenario.evolution.preset == "paper":
        return [
            'The paper\'s algorithm climbs from random weights; evolution.preset = "default" is taught first.'
        ]
    if scenario.evolution.start not in (None, "taught"):
        return ["Remove evolution.start, so that the network is taught the way first."]
    return []


def _cures(scenario: Scenario, evolved: EvolvedPopulations) -> list[str]:
    network = scenario.network
    cures = {
        'Warmth can lead fish astray: use evolution.objective = "default".': scenario.evolution.objective
        == "blend",
        _GO_ON: evolved.stopped_early,
        "Remove network.hidden, so that the network may grow.": network.hidden and network.hidden < _GROWN,
        "The fish may not sense enough: try without network.senses.": network.senses,
    }
    units = min(2 * (network.hidden or _GROWN), 512)
    larger = f"A larger network can hold a more intricate route: try network.hidden = {units}."
    return _cures_on_any_dates(scenario) or [cure for cure, applies in cures.items() if applies] or [larger]


def _cures_on_other_dates(seasons: Seasons, evolved: EvolvedPopulations) -> list[str]:
    """`python -m benchmarks.unseen_dates --advice` measures each. A larger network is no cure here.

    Nor is one population for all sites, which gains no more than the noise.
    """
    scenario = seasons.scenario
    network = scenario.network
    trained = sum((last - first).total_seconds() for first, last in seasons.training_dates)
    more = "Name more seasons in evolution.train_on" if seasons.named else "Add files with more dates"
    cures = {
        _GO_ON: evolved.stopped_early,
        "Remove network.senses, heading and ranges, so that the fish have reflexes for any eddy.": (
            network.senses or network.heading or network.ranges
        ),
        f"{more}: fish that have met more eddies do better among new ones.": (
            seasons.periods and trained < FEW_RUNS * seasons.worlds[0].clock.duration
        ),
    }
    return _cures_on_any_dates(scenario) or [cure for cure, applies in cures.items() if applies]

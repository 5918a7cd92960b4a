"""One run of a sweep: its figures, and the file that keeps them until the sweep is resumed."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.core.fingerprints import checksum
from migrata.io import runs
from migrata.io.files import to_json
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Engine
from migrata.migration.evolution.baselines import simple_swimmers
from migrata.migration.evolution.own_behaviour import own_behaviour
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.connectivity import Links
from migrata.migration.simulation.exposure import Exposure
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.ledger import Ledger
from migrata.migration.simulation.swimming import Crew, complete
from migrata.migration.simulation.timekeeper import Timekeeper
from migrata.migration.surveys.agreement import agreement
from migrata.migration.surveys.survey import Survey
from migrata.migration.surveys.whereabouts import whereabouts
from migrata.ocean import Ocean
from migrata.ocean.readers.files import find_paths
from migrata.stats.intervals import weighted_quantiles

Rows = list[dict[str, Any]]


def measure(by: str | None, rule: Rule | None, seasons: Seasons) -> Rows:
    """The figures that `simulate` or `evolve` would give: one row, or one for each group of fish.

    The first row also has the run's `notes`, and any `links` between several grounds or `exposure`.
    """
    engine = seasons.first_scored
    survey = Survey.of(engine.world)
    own = own_behaviour(seasons, rule)
    exposure = None
    if engine.world.passable and len(seasons.scoring) == 1:
        fates, exposure = _exposed(engine, own.behaviour, own.seed)
    else:
        fates = seasons.pooled(seasons.swim(own.behaviour, own.seed))
    rivals = simple_swimmers(seasons) if own.evolved else []
    others = {rival.name: seasons.pooled(seasons.swim(rival, own.seed)) for rival in rivals}
    common: dict[str, Any] = {"generations": own.evolved.generations} if own.evolved else {}
    if survey and not by:
        fitted = own.evolved is not None and own.evolved.training.objective.name == "survey"
        positions = {"own": whereabouts(survey, engine, own.behaviour, own.seed, fates)}
        scored = agreement(engine.world, survey, positions, own.seed, held_out=fitted)
        scores = scored.summary()["scores"]
        common |= {f"survey_{name}": scores["own"][name] for name in ("distance_km", "overlap")}
    common["synthetic"] = seasons.worlds[0].synthetic or own.behaviour.synthetic
    rows = []
    for group, members in _groups(by, seasons, fates).items():
        row = ({by: group} if by else {}) | _figures(_part(fates, members), fates)
        for name, theirs in others.items():
            arrival = _arrival(_part(theirs, members), theirs)
            row |= {f"{name}_{key}": arrival[key] for key in ("arrived", "median_days")}
        if exposure and by in (None, "site"):
            row |= _animal_days(exposure, group)
        rows.append(row | common)
    rows[0]["notes"] = [
        *engine.world.notes,
        *(seasons.notes if own.evolved else ()),
        *(survey.notes if survey else ()),
    ]
    if exposure:
        rows[0]["exposure"] = exposure.pairs.to_dict("list")
    elif engine.world.passable:
        rows[0]["notes"].append("Exposure is measured on one set of dates. Vary start_date or year instead.")
    if len(engine.world.grounds) > 1:
        rows[0]["links"] = Links.of(engine.world, fates, fates.connectivity()).to_dict()
    # Through JSON, so that a run is the same whether it is fresh or read back.
    return json.loads(to_json(rows))


def _exposed(engine: Engine, behaviour: Behaviour, seed: int) -> tuple[Fates, Exposure]:
    crew = Crew(engine, behaviour, maps=False)
    timekeeper = Timekeeper(engine.world, maps=False)
    ledger = Ledger(engine.world, crew.batch_size, timekeeper)
    complete(ledger, crew, seed)
    return ledger.fates(), Exposure.of(engine.world, ledger.sums, timekeeper.unit)


def _animal_days(exposure: Exposure, site: str | None) -> dict[str, float]:
    """In all the grounds, from one site or from all."""
    others = np.array([site not in (None, name) for name in exposure.world.releases.site_names])
    total, low, high = exposure.pooled(others, np.zeros(len(exposure.world.passable)))[:, 0, 0]
    return {"animal_days": total, "animal_days_low": low, "animal_days_high": high}


def _groups(by: str | None, seasons: Seasons, fates: Fates) -> dict[Any, np.ndarray | slice]:
    fish = fates.fish
    if by == "release_day":
        starts = [engine.world.clock.times(np.zeros(1))[0] for engine in seasons.scoring.values()]
        counts = [engine.world.releases.count for engine in seasons.scoring.values()]
        days = (fish["released"] - np.repeat(starts, counts)) / pd.Timedelta(days=1)
        return fish.groupby(np.floor(days.abs()).astype(int)).indices
    return fish.groupby(by, observed=True).indices if by else {None: slice(None)}


def _part(fates: Fates, members: np.ndarray | slice) -> Fates:
    return Fates(fates.final.iloc[members], fates.fish.iloc[members], fates.ends)


def _arrival(fates: Fates, run: Fates) -> dict[str, float | None]:
    """Of a part of a run. One that was all released late has no figures, where other parts were in time."""
    low, high = fates.interval()
    figures = fates.arrival() | {"arrived_low": low, "arrived_high": high}
    return dict.fromkeys(figures) if fates.all_late and not run.all_late else figures


def _figures(fates: Fates, run: Fates) -> dict[str, Any]:
    weights = fates.weights[0]
    figures = {
        "fish": len(weights),
        **_arrival(fates, run),
        **{status: share for status, share in fates.shares.items() if status != "arrived"},
        "displacement_km": weighted_quantiles(fates.displacements(), weights, [0.5])[0],
    }
    for key, name in {"mean_temperature": "mean_temperature", "energy_j": "mean_energy_j"}.items():
        if key in fates.fish:
            values = np.ma.masked_invalid(fates.fish[key].to_numpy(float))
            figures[name] = float(np.ma.filled(np.ma.average(values, weights=weights), np.nan))
    if "late" in fates.fish:
        figures |= {"late": fates.late, "unfinished": fates.unfinished}
    return figures | ({"effective_fish": fates.kish_count} if fates.weighted else {})


def inputs_of(scenario: Scenario, ocean: Ocean | None) -> list[Path]:
    """The files that a run reads, leaving out any that are missing: those fail the run when it starts."""
    paths = list(ocean.paths) if ocean else []
    for source in () if ocean else (scenario.ocean, *scenario.ocean.extra.values()):
        with suppress(InputError):
            paths += find_paths(source.files)
    paths += [scenario.ocean.shoreline] if scenario.ocean.shoreline else []
    return [path for path in (*paths, *scenario.files) if path.exists()]


def run_keys(
    scenarios: Iterable[Scenario], by: str | None, ocean: Ocean | None, rule: Rule | None
) -> Iterator[str]:
    """For each run, a checksum of all that its figures depend on."""
    common = [by, metadata.version("migrata"), ocean and ocean.checksum()]
    checksum_of = cache(checksum)
    for scenario in scenarios:
        settings = scenario.to_dict() | ({"ocean": ocean.settings.to_dict()} if ocean else {})
        del settings["output"]
        sums = [checksum_of(path) for path in inputs_of(scenario, ocean)]
        yield runs.content_key([settings, sums, common], (), rule)

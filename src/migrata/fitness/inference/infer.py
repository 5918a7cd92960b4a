"""`infer`: the weights under which observed daily cycles are best."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.fitness.inference.cycles import Cycle
from migrata.fitness.inference.matching import Match, Matcher, Record
from migrata.fitness.inference.observations import Observations, read_observations, stage_named
from migrata.fitness.inference.ranges import WeightSet, explore
from migrata.fitness.inference.result import InferredWeights, StageWeights
from migrata.fitness.vertical.habitat import PARTS, STAGES, Habitat, as_habitat
from migrata.fitness.vertical.water_column import WaterColumn
from migrata.io.tables import Source, TableOptions, said_once
from migrata.report import files_among

LEAST_EXPLAINED = 0.5  # of a cycle's variance; a path that misses most of it says nothing of weights
HabitatSource = str | Path | Habitat
_BEYOND_NOISE = 3  # times the noise, which is itself known only roughly
_NOTABLE = 0.01  # of the cycle's variance


def infer(
    observed: Source | Sequence[Source],
    habitat: HabitatSource | Sequence[HabitatSource] | None = None,
    *,
    stages: Sequence[str] = (),
    zone: str | None = None,
    longitude: float | None = None,
    count: str | None = None,
    tolerance: float = 0.01,
    synthetic: bool = False,
    progress: Progress = silent,
    **reading: Any,
) -> InferredWeights:
    """Look for a daily cycle, and find all the weights under which it is best in its habitat.

    Args:
        observed: A tag, net hauls or an echogram; or a list of them, from habitats or seasons that share
            their weights. A table may hold several life stages, each of which gets weights of its own.
        habitat: The habitat of each record, in the same order. With none, only the cycles are sought.
        stages: The life stage of each record, where the tables do not say.
        zone: That of times which state none, such as "UTC", "Europe/Oslo" or "solar".
        longitude: Degrees east, where neither the table nor the habitat gives them.
        count: The column of the catch in net hauls.
        tolerance: The least misfit in a half-hour mean that counts as an error, in metres.
        synthetic: Labels the results as synthetic.
        progress: Called with a task, the part done and its total.
        **reading: The keys of `TableOptions`, such as `columns` and `where`.

    Returns:
        Each record's cycle, and each ratio of two weights with its status and approximate 95% range.

    Example:
        >>> hours = np.arange(24)
        >>> tag = pd.DataFrame({"hour": hours, "depth_m": 70 - 40 * np.cos(np.pi * hours / 12)})
        >>> infer(tag).summary()["daily_cycle"]
        True
    """
    tables = list(observed) if isinstance(observed, list | tuple) else [observed]
    sources = [habitat] if isinstance(habitat, HabitatSource) else list(habitat or ())
    if not tables or (sources and len(sources) != len(tables)):
        raise InputError("Give each record of observations its habitat, in the same order.")
    if not 0 < tolerance < np.inf:
        raise InputError(f"{option('tolerance')} must be a positive number of metres, not {tolerance}.")
    habitats = [as_habitat(source) for source in sources]
    how = TableOptions.from_dict(reading, source="infer")
    read, notes = _read(how.read_tables(*tables), habitats, stages, zone, longitude, count)
    with serial_algebra():
        cycles = [Cycle.of(observations) for observations, _ in read]
        fits = {n: cycle.means.assign(fitted_depth_m=np.nan) for n, cycle in enumerate(cycles, start=1)}
        numbered = enumerate(zip(cycles, read, strict=True), start=1)
        records = {
            n: _in_habitat(cycle, water) for n, (cycle, (_, water)) in numbered if cycle.found and water
        }
        notes += [note for cycle in cycles for note in _cautions(cycle, bool(records) and not cycle.found)]
        explained, found = {}, {}
        for stage in dict.fromkeys(record.cycle.observations.stage for record in records.values()):
            own = {n: record for n, record in records.items() if record.cycle.observations.stage == stage}
            matcher, best = _fit(list(own.values()), tolerance)
            for (number, record), depth in zip(own.items(), best.depths, strict=True):
                fits[number]["fitted_depth_m"] = record.sampler @ depth
                explained[number] = float(1 - np.mean(record.residuals(depth) ** 2) / record.observed.var())
                notes += record.column.notes
            if min(explained[number] for number in own) >= LEAST_EXPLAINED:
                weight_set = explore(matcher, best, progress)
                found[stage] = StageWeights(weight_set, _members(matcher, best, weight_set))
                notes += _fit_cautions(matcher, best)
            elif stage:
                notes.append(f"No non-negative weights make the cycle of the stage '{stage}' best.")
    if len(found) > 1:
        notes.append(
            "Each stage's path is best by its own weights, so the paths cannot weigh one stage against "
            "another."
        )
    made_up = bool(records) and any(water.synthetic for water in habitats)
    if made_up and not synthetic:
        notes.append("The habitat is marked as synthetic, so the weights are too, whatever was observed.")
    options = {"stages": list(stages), "zone": zone, "longitude": longitude, "count": count} | how.to_dict()
    return InferredWeights(
        cycles=cycles,
        fits=pd.concat(fits, names=["record"]).reset_index("record").reset_index(drop=True),
        explained=explained,
        stages=found,
        settings={"habitats": [h.to_dict() for h in habitats], **options, "tolerance": tolerance},
        inputs=(
            *files_among(*tables),
            *files_among(*sources),
            *(file for h in habitats for file in h.files()),
        ),
        synthetic=synthetic or made_up,
        notes=notes,
    )


def _read(
    tables: Sequence[Source],
    habitats: list[Habitat],
    stages: Sequence[str],
    zone: str | None,
    longitude: float | None,
    count: str | None,
) -> tuple[list[tuple[Observations, Habitat | None]], list[str]]:
    """Every stage's record in every table, each with its habitat, and notes."""
    if stages and len(stages) != len(tables):
        raise InputError(f"{option('stages')} must name one stage for each of the {len(tables)} records.")
    records: list[tuple[Observations, Habitat | None]] = []
    notes = []
    for table, water, stage in zip_longest(tables, habitats, stages or _stages_in_paths(tables)):
        place = water.light.longitude if water and longitude is None else longitude
        found, remarks = read_observations(table, zone, place, count)
        records += [
            (replace(record, stage=record.stage or stage_named(stage or "")), water) for record in found
        ]
        notes += remarks
    if len(records) > 1 and any(water and water.adult and not record.stage for record, water in records):
        raise InputError(
            "The habitat has two stages, but the records do not say whose they are. Add a column 'stage', "
            f"or {option('stages', list(STAGES))}."
        )
    return records, said_once(notes)


def _stages_in_paths(tables: Sequence[Source]) -> list[str]:
    """The stages that files are named for, as `optimise` names its curves, if both stages are there."""
    named = [re.findall("|".join(STAGES), "/".join(path.parts[-2:]).lower()) for path in files_among(*tables)]
    stages = [names[-1] for names in named if names]
    return stages if len(stages) == len(tables) and set(stages) == set(STAGES) else []


def _in_habitat(cycle: Cycle, habitat: Habitat) -> Record:
    column = WaterColumn.of(habitat)
    depths = cycle.means["depth_m"]
    # a habitat is a rough description, so the cycle may stray a little beyond it
    slack = 0.1 * (column.bottom - column.top)
    if depths.max() > column.bottom + slack or depths.min() < column.top - slack:
        raise InputError(
            f"{cycle.observations.source}: {cycle.verdict()} It runs from {depths.min():.0f} to "
            f"{depths.max():.0f} m, but its habitat reaches only from {column.top:g} to {column.bottom:g} "
            "m. Describe the water where it was observed (water.bottom, or the profiles), or give no "
            "habitat to see the cycle alone."
        )
    # A first tolerance, small beside the cycle's spread. `Matcher.calibrated` sets it from the residuals.
    return Record(cycle, column, cycle.sampler(column.steps), tolerance=0.01 * float(depths.std()))


def _fit(records: list[Record], floor: float) -> tuple[Matcher, Match]:
    matcher = Matcher.of(records)
    best = matcher.best()
    for _ in range(2):  # the tolerances weigh the records against each other, and so move the fit
        matcher = matcher.calibrated(best, floor)
        best = min(
            matcher.match(best.shares, best.depths), matcher.refine(best), key=lambda match: match.misfit
        )
    return matcher, best


def _members(matcher: Matcher, best: Match, weight_set: WeightSet) -> pd.DataFrame:
    corners = weight_set.corners
    named = (
        {"best": best} if len(corners) == 1 else {f"corner {n}": c for n, c in enumerate(corners, start=1)}
    )
    named |= weight_set.ends
    weights = np.array([matcher.units @ match.shares for match in named.values()])
    table = pd.DataFrame(weights / weights.max(axis=1, keepdims=True), columns=list(PARTS))
    table.insert(0, "member", list(named))
    return table.assign(
        extra_misfit=[match.misfit - best.misfit for match in named.values()],
        mortality_share=[_mortality_share(matcher, match) for match in named.values()],
    )


def _mortality_share(matcher: Matcher, match: Match) -> float:
    """The cost of predation over the net gain, which in the two-stage model is q / (J + q) or s / (J + s).

    The best juvenile maximises p / (J + q), and so behaves as if each unit of mortality cost that much of p.
    """
    paths = zip(matcher.records, match.depths, strict=True)
    parts = matcher.units @ match.shares * np.mean([s.column.parts(d).mean(axis=1) for s, d in paths], axis=0)
    risk = -parts[PARTS.index("predation")]
    return float(risk / (parts.sum() + risk)) if parts.sum() + risk > 0 else np.inf


def _cautions(cycle: Cycle, left_out: bool) -> list[str]:
    notes = list(cycle.observations.notes)
    if cycle.found and not cycle.replicated:
        notes.append("The record is a single or composite day, which cannot show that the cycle repeats.")
    if left_out:
        notes.append("With no daily cycle, this record is left out of the fit.")
    return [f"{cycle.observations.name}: {note}" for note in notes]


def _fit_cautions(matcher: Matcher, best: Match) -> list[str]:
    notes = []
    if absent := [part for index, part in enumerate(PARTS) if index not in matcher.parts]:
        notes.append(f"The habitat has no {listing(absent)} that varies with depth, so that has no weight.")
    for record, depth in zip(matcher.records, best.depths, strict=True):
        residuals = record.residuals(depth)
        cycle = record.cycle
        noise = np.sum(cycle.day_deviations**2) if cycle.replicated else np.sum(np.diff(residuals) ** 2) / 2
        if residuals @ residuals > max(
            _BEYOND_NOISE * noise, _NOTABLE * len(residuals) * record.observed.var()
        ):
            notes.append(
                f"{cycle.observations.name}: the best path misses the cycle by "
                f"{np.sqrt(np.mean(residuals**2)):.3g} m (root mean square), more than noise explains. The "
                "habitat leaves something out, so treat the ranges as rough."
            )
    return notes

"""`optimise`: the best depth through the day."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.fitness.vertical import stages
from migrata.fitness.vertical.habitat import PARTS, STAGES, Habitat, Weights, as_habitat
from migrata.fitness.vertical.paths import DailyPath, best_path
from migrata.fitness.vertical.result import ONE_STAGE, BestPath
from migrata.fitness.vertical.water_column import WaterColumn
from migrata.io.tables import Role, Source, Table, name_key, read_table
from migrata.report import files_among

SHIFTS = (0.8, 1.25)


def optimise(
    habitat: str | Path | Habitat,
    *,
    weights: Source | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> BestPath:
    """The best depth through the day.

    Args:
        habitat: A habitat, or its TOML file.
        weights: A table of `term` and `weight`, such as `learn` writes, in place of the habitat's own. Its
            terms are the four parts, or the eight from `juvenile_food` to `adult_hostile_water`.
        overrides: Keys of the habitat to change, such as `{"light.date": "2016-12-01"}`.
        progress: Called with a task, the part done and its total.
        **reading: The keys of `TableOptions`, such as `columns` and `where`.

    Returns:
        Each stage's depth in metres by solar hour, its parts of fitness, and how it answers to each weight.

    Example:
        >>> weights = {"food": 1.96, "predation": 330, "swimming": 2.5e-5, "hostile_water": 0.01}
        >>> habitat = Habitat.from_dict({"water": {"kind": "linear-quadratic"}, "weights": weights})
        >>> round(optimise(habitat).summary()["mean_depth_m"])
        85
    """
    settings = as_habitat(habitat, overrides)
    values = settings.stage_weights() if weights is None else _read_weights(read_table(weights, **reading))
    if not values:
        where = habitat if isinstance(habitat, str | Path) else "The habitat"
        raise InputError(
            f"{where} has no weights. Add [weights], or [juvenile] and [adult], or give {option('weights')}."
        )
    column = WaterColumn.of(settings)
    harmonics = settings.path.harmonics
    slopes = column.local(np.linspace(column.top, column.bottom, 1000)[:, None], 1)
    if not all(np.tensordot(stage, slopes, 1).any() for stage in values):
        raise InputError(
            "Nothing that has a weight varies with depth, so no path is best. Check the water and the "
            "weights."
        )
    names = STAGES if len(values) == 2 else (ONE_STAGE,)
    coupled = len(values) == 2 and weights is None

    def solve(given: list[np.ndarray]) -> list[DailyPath]:
        if coupled:
            return stages.best_pair(column, given, harmonics)
        return [best_path(column, stage, harmonics) for stage in given]

    with serial_algebra():
        paths = solve(values)
        shifts = []
        changes = [(s, p, f) for s in range(len(names)) for p in range(4) for f in SHIFTS]
        for done, (stage, part, factor) in enumerate(changes, start=1):
            changed = np.array(values)
            changed[stage, part] *= factor
            try:
                depth = solve(list(changed))[stage].depth
            except InputError:  # the change leaves no population to speak of
                depth = np.full(column.steps, np.nan)
            labels = {"stage": names[stage], "weight": PARTS[part], "factor": factor}
            shifts.append(pd.DataFrame({**labels, "hour": column.hours, "depth_m": depth}))
            progress("Changing each weight", done, len(changes))

    means = np.concatenate([path.means for path in paths])
    rates = stages.rate_matrix(*values) @ means if coupled else None
    fitness = float(np.concatenate(values) @ means if rates is None else stages.growth_rate(*rates))
    notes = [note for named in zip(names, values, paths, strict=True) for note in _cautions(column, *named)]
    if coupled and fitness < 0:
        notes.append("The growth rate is negative: the population declines even on its best paths.")
    return BestPath(
        column=column,
        paths=dict(zip(names, paths, strict=True)),
        weights=dict(zip(names, values, strict=True)),
        fitness=fitness,
        rates=None if rates is None else dict(zip(stages.RATES, rates.tolist(), strict=True)),
        shifts=pd.concat(shifts, ignore_index=True),
        settings=settings.to_dict(),
        inputs=(*files_among(habitat), *files_among(weights), *settings.files()),
        synthetic=settings.synthetic,
        notes=[*column.notes, *notes],
    )


def _cautions(column: WaterColumn, stage: str, weights: np.ndarray, path: DailyPath) -> list[str]:
    whose = "The path" if stage == ONE_STAGE else f"The {stage} path"
    notes = [
        f"{whose} rests against the {edge} of the water column ({depth:g} m) for {touching.mean():.0%} of "
        "the day: there the limit holds it, not the weights."
        for edge, depth, touching in zip(
            ("top", "bottom"), (column.top, column.bottom), column.at_limits(path.depth), strict=True
        )
        if touching.any()
    ]
    if negative := [part for part, weight in zip(PARTS, weights, strict=True) if weight < 0]:
        notes.append(f"{whose} has a negative weight on {' and '.join(negative)}, so it seeks what harms it.")
    if np.abs(column.speed(path.depth)).max() / column.steps > max(0.25 * np.ptp(path.depth), 0.01):
        notes.append(
            f"{whose} covers over a quarter of its range in one step, so its speed depends on the step. "
            "Raise path.steps, or the weight on swimming."
        )
    return notes


def _read_weights(table: Table) -> list[np.ndarray]:
    terms = table.text(table.needed(Role("term", "the term", "term"))).fillna("")
    numbers = table.numbers(table.needed(Role("weight", "the weight", "weight")), allow_missing=False)
    prefixes = [f"{stage}_" for stage in STAGES] if terms.str.lower().str.startswith(STAGES).any() else [""]
    wanted = {name_key(prefix + part): prefix + part for prefix in prefixes for part in PARTS}
    given = {}
    for row, (term, weight) in enumerate(zip(terms, numbers, strict=True)):
        name = wanted.get(name_key(term))
        if name is None or name in given:
            problem = (
                "is given twice." if name else "is not a part of a path, and fitness must be linear in those."
            )
            raise InputError(
                f"{table.place(row)}: '{term}' {problem} Give one row each: {', '.join(wanted.values())}."
            )
        given[name] = weight
    if missing := [name for name in wanted.values() if name not in given]:
        raise InputError(
            f"{table.source} has no weight for '{missing[0]}'. Add a row, with 0 if it has no effect."
        )
    return [
        Weights.from_dict({part: given[prefix + part] for part in PARTS}, source=table.source).values()
        for prefix in prefixes
    ]

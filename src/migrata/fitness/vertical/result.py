"""Find the best daily path in a habitat, and how it answers to each weight."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option, suggestion
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.fitness.vertical import stages
from migrata.fitness.vertical.habitat import PARTS, STAGES, Habitat, Weights, as_habitat
from migrata.fitness.vertical.paths import DailyPath, best_path, waves
from migrata.fitness.vertical.water_column import SWIMMING, Column
from migrata.io.tables import Role, Source, Table, name_key, read_table
from migrata.report import Result, files_among

SHIFTS = (0.8, 1.25)
ONE_STAGE = "all"


@dataclass(frozen=True, eq=False, kw_only=True)
class BestPath(Result):
    """The best daily path of each stage: "juvenile" and "adult", or "all" where there is one.

    Attributes:
        paths: Depths in metres, by stage. `depth_curve` gives them as a table.
        weights: The four weights, by stage.
        fitness: The weighted sum of the parts, or the growth rate per day where there are `rates`.
        rates: The four rates of two stages, per day.
        shifts: The best paths after one weight at a time is multiplied by a `factor`.
    """

    column: Column
    paths: dict[str, DailyPath]
    weights: dict[str, np.ndarray]
    fitness: float
    rates: dict[str, float] | None
    shifts: pd.DataFrame

    def depth_curve(self, stage: str | None = None) -> pd.DataFrame:
        """Local solar `hour` and `depth_m`, positive down. Name the stage where there are two."""
        if (stage or ONE_STAGE) not in self.paths:
            raise InputError(f"Name a stage of this result. {suggestion(stage or '', self.paths)}")
        return pd.DataFrame({"hour": self.column.hours, "depth_m": self.paths[stage or ONE_STAGE].depth})

    @cached_property
    def parts(self) -> pd.DataFrame:
        """Each part through the day, times its weight."""
        frames = [
            self.depth_curve(stage).assign(
                light=self.column.light,
                **dict(zip(PARTS, self.weights[stage][:, None] * path.parts, strict=True)),
            )
            for stage, path in self.paths.items()
        ]
        return pd.concat(frames, keys=self.paths, names=["stage"]).reset_index("stage").reset_index(drop=True)

    def describe(self, stage: str) -> dict[str, Any]:
        """Key figures. As in the paper, x = A + B cos(2 pi t), negative down, t = 0 at noon."""
        path, hours = self.paths[stage], self.column.hours
        mean, cosine, _ = np.linalg.lstsq(waves(hours, 1)[0], path.depth)[0]
        return {
            "noon_depth_m": float(np.interp(12, hours, path.depth)),
            "midnight_depth_m": float(path.depth[0]),
            "mean_depth_m": float(mean),
            "shallowest_m": float(path.depth.min()),
            "deepest_m": float(path.depth.max()),
            "fastest_m_per_hour": float(np.sqrt(-path.parts[SWIMMING].min())) / 24,
            "A": -float(mean),
            "B": -float(cosine),
            "fourier_m": None if path.series is None else path.series.tolist(),
            "parts": dict(zip(PARTS, path.means.tolist(), strict=True)),
            "weights": dict(zip(PARTS, self.weights[stage].tolist(), strict=True)),
        }

    def answer(self) -> list[str]:
        lines = [
            "The best path{who} is at {noon_depth_m:.1f} m at noon and {midnight_depth_m:.1f} m at midnight "
            "(mean {mean_depth_m:.1f} m).".format(who=f" for {s}s" * (s != ONE_STAGE), **self.describe(s))
            for s in self.paths
        ]
        return [
            *lines,
            f"Growth rate: {self.fitness:.6g} a day." if self.rates else f"Fitness: {self.fitness:.6g}.",
        ]

    def figures(self) -> dict[str, Any]:
        if ONE_STAGE in self.paths:
            return {"fitness": self.fitness, **self.describe(ONE_STAGE)}
        return {"fitness": self.fitness, "rates": self.rates, **{s: self.describe(s) for s in self.paths}}

    def tables(self) -> dict[str, pd.DataFrame]:
        curves = {f"{s}/" * (s != ONE_STAGE) + "depth_curve.csv": self.depth_curve(s) for s in self.paths}
        return {**curves, "parts.csv": self.parts, "shifts.csv": self.shifts}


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
    column, harmonics = Column.of(settings), settings.path.harmonics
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
        shifts, changes = [], [(s, p, f) for s in range(len(names)) for p in range(4) for f in SHIFTS]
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


def _cautions(column: Column, stage: str, weights: np.ndarray, path: DailyPath) -> list[str]:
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

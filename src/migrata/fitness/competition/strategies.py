"""The strategies that compete: rates from a table, or pairs of paths drawn in a habitat."""

from itertools import islice

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.fitness.ranking.reading import strategy_names
from migrata.fitness.ranking.traits import ID_COLUMNS
from migrata.fitness.vertical.habitat import PARTS, STAGES
from migrata.fitness.vertical.paths import waves
from migrata.fitness.vertical.stages import RATES, rate_matrix
from migrata.fitness.vertical.water_column import WaterColumn
from migrata.io.tables import Role, Table

MAX_STRATEGIES = 2000
STAGE_PARTS = [f"{stage}_{part}" for stage in STAGES for part in PARTS]


def check_count(count: int) -> None:
    if not 2 <= count <= MAX_STRATEGIES:
        raise InputError(f"A competition takes from 2 to {MAX_STRATEGIES:,} strategies, not {count:,}.")


def read_rates(table: Table) -> pd.DataFrame:
    """The four rates (per day) of each strategy, under their names or as p, q, r and s."""
    check_count(len(table))
    columns = [
        table.needed(Role(letter, f"the rate {letter} ({name})", f"{name} {letter}"))
        for name, letter in zip(RATES, "pqrs", strict=True)
    ]
    rates = np.column_stack([table.numbers(column, allow_missing=False) for column in columns])
    for column, values in zip(columns, rates.T, strict=True):
        table.refuse(values < 0, column, "is a rate, so it cannot be negative.")
    identity = table.column(Role("strategy", "the strategy", " ".join(ID_COLUMNS)))
    return pd.DataFrame(
        rates, strategy_names(table, identity) if identity else _numbered(len(rates)), list(RATES)
    )


def draw_strategies(column: WaterColumn, weights: list[np.ndarray], count: int, seed: int) -> pd.DataFrame:
    """Random cosine paths, deepest at noon, on which juveniles can mature and adults can breed."""
    check_count(count)
    random = np.random.default_rng(seed)
    matrix = rate_matrix(*weights)
    basis, speeds = (wave[:, :2] for wave in waves(column.hours, 1))
    depths: dict[str, np.ndarray] = {}
    parts = []
    for index, stage in enumerate(STAGES):
        shallow, deep = np.sort(random.uniform(column.top, column.bottom, (2, 20 * count)), axis=0)
        series = np.column_stack([deep + shallow, deep - shallow]) / 2
        gain = matrix[2 * index, 4 * index : 4 * index + 4]
        means = (column.parts(basis @ one, speeds @ one).mean(axis=1) for one in series)
        viable = dict(islice(((row, mean) for row, mean in enumerate(means) if mean @ gain > 0), count))
        if len(viable) < count:
            raise InputError(
                f"Under one in twenty {stage} paths gains more food than it costs. Raise {stage}.food, or "
                "lower the weights on swimming and hostile water."
            )
        depths |= {f"{stage}_midnight_m": shallow[list(viable)], f"{stage}_noon_m": deep[list(viable)]}
        parts.append(np.array(list(viable.values())))
    both = np.hstack(parts)
    return pd.DataFrame(np.c_[both, both @ matrix.T], _numbered(count), [*STAGE_PARTS, *RATES]).assign(
        **depths
    )


def _numbered(count: int) -> pd.Index:
    return pd.Index([f"s{number:0{len(str(count))}d}" for number in range(1, count + 1)], name="strategy")

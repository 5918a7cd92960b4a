"""The fish of a table, with a record of those that were left out and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing

LEFT_OUT, KEPT, REPEATED = "left out", "kept", "repeats an earlier row"
PROBLEM_COLUMNS = ["line", "fish", "age", "year_class", "problem", "action"]


@dataclass(frozen=True)
class Scales:
    """The usable fish of a table.

    Attributes:
        fish: A row each, with line, fish, age, maturation_age, mature (0 or 1), year_class and sample.
            What is unknown is NaN.
        widths: A row for each fish and a column for each ring, in `unit` where that is known.
        problems: Each fish that was left out or is doubtful, with the reason.
    """

    fish: pd.DataFrame
    widths: np.ndarray
    source: str
    unit: str | None = None
    rings_short: int = 0
    """1 where the lab records one ring fewer than the fish has years."""
    synthetic: bool = False
    path: Path | None = None
    notes: tuple[str, ...] = ()
    problems: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=PROBLEM_COLUMNS))

    def __len__(self) -> int:
        return len(self.fish)

    def __repr__(self) -> str:
        return "\n".join([f"{len(self):,} fish from {self.source}.", *self.notes, *self.problem_lines()])

    @property
    def ages(self) -> np.ndarray:
        return self.fish["age"].to_numpy(float)

    @property
    def ring_counts(self) -> np.ndarray:
        """The number of each fish's last measured ring."""
        return (np.isfinite(self.widths) * np.arange(1, self.widths.shape[1] + 1)).max(axis=1)

    @property
    def left_out(self) -> dict[str, int]:
        """How many fish were left out for each reason."""
        return self.problems["problem"][self.problems["action"] == LEFT_OUT].value_counts().to_dict()

    @property
    def omitted(self) -> pd.DataFrame:
        """A row for each fish that was left out, with the reason as its `flag`."""
        rows = self.problems[(self.problems["action"] == LEFT_OUT) & (self.problems["problem"] != REPEATED)]
        return rows.drop(columns="action").rename(columns={"problem": "flag"})

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def naming(self, wrong: np.ndarray, problem: str, action: str = KEPT) -> Self:
        """Record a problem against some fish."""
        if not wrong.any():
            return self
        found = self.fish.loc[wrong, PROBLEM_COLUMNS[:-2]].assign(problem=problem, action=action)
        problems = pd.concat([self.problems, found]) if len(self.problems) else found
        return replace(self, problems=problems.sort_values("line", kind="stable", ignore_index=True))

    def without(self, wrong: np.ndarray, problem: str) -> Self:
        """Leave some fish out. It is an error to be left with none."""
        named = self.naming(wrong, problem, LEFT_OUT)
        if wrong.all():
            raise InputError(
                f"{self.source} has no usable fish. {' '.join(named.problem_lines())} Correct those rows."
            )
        return replace(named, fish=self.fish[~wrong].reset_index(drop=True), widths=self.widths[~wrong])

    def problem_lines(self, actions: Sequence[str] = (LEFT_OUT, KEPT)) -> list[str]:
        """A sentence for each kind of problem, with its first few lines."""
        return [
            f"{action.capitalize()} {len(rows):,} fish: {problem} ({'lines' if len(rows) > 1 else 'line'} "
            f"{listing(rows['line'], 5)})."
            for action in actions
            for problem, rows in self.problems[self.problems["action"] == action].groupby("problem")
        ]

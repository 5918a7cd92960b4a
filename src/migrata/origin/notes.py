"""Everything that was done to the input, so that nothing changes in silence."""

import numpy as np
import pandas as pd

from migrata.core.errors import counted, listing
from migrata.io.tables import Table

UNLIKE = "like no group"  # a flag that classifying sets and mapping heeds


class Notes(list[str]):
    """A result's notes, with the rows that were left out. It starts with those of any `earlier` steps."""

    def __init__(self, *earlier: "Notes") -> None:
        super().__init__(note for notes in earlier for note in notes)
        self._rows: list[tuple[str, int, str]] = [row for notes in earlier for row in notes._rows]

    def leave_out(self, table: Table, rows: np.ndarray, reason: str) -> None:
        """Record that the rows picked by a mask are not used."""
        if rows.any():
            table.note(
                f"{counted(rows.sum(), 'row')} left out, {reason} (line {listing(table.lines[rows])})."
            )
            self._rows += [(table.source, int(line), reason) for line in table.lines[rows]]

    def extrapolation(
        self, values: np.ndarray, fitted: tuple[float, float] | None, what: str, things: str = "cells"
    ) -> None:
        """Note the share of values that lie outside the range on which an equation was `fitted`."""
        values = values[np.isfinite(values)]
        if fitted and len(values):
            low, high = fitted
            # Less would be printed as 0%.
            if (share := np.mean((values < low) | (values > high))) >= 0.005:
                self.append(
                    f"{share:.0%} of {things} are extrapolated beyond the {what}: {low:g} to {high:g}."
                )

    @property
    def left_out(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=["file", "line", "reason"]).drop_duplicates()

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"left_out.csv": self.left_out} if self._rows else {}

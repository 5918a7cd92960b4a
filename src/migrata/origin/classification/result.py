"""What `classify` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import listing
from migrata.origin.classification.boundaries import Boundaries
from migrata.origin.classification.reading import Baseline
from migrata.origin.notes import Notes
from migrata.report import Result

_STRATA_SHOWN = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Classification(Result):
    """What `classify` found.

    Attributes:
        models: Each model's held-out scores, with the ensemble's and the null's.
        held_out: Each baseline fish's held-out probabilities.
        unknown: Each unknown fish's assignment and probabilities, or None without such fish.
        mixture: Each group's share with its 95% interval, or None if the catch is no mixture of the groups.
        mixture_by_cohort: The same for each cohort.
        strata: The same for each stratum of the columns in `by`.
        accuracy_by_cohort: The ensemble's held-out accuracy in each cohort, or None without cohorts.
        boundaries: The ensemble's probabilities over a plane through the tracers.
        carried: The catch's own columns among those of `unknown`.
        mixture_p: The p-value of the test that the catch is some mixture of the groups.
    """

    notes: Notes
    baseline: Baseline
    manova: pd.DataFrame
    pairwise: pd.DataFrame
    models: pd.DataFrame
    models_left_out: dict[str, str]
    held_out: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame
    accuracy_by_cohort: pd.DataFrame | None
    boundaries: Boundaries
    unknown: pd.DataFrame | None = None
    carried: list[str] = field(default_factory=list)
    strata: pd.DataFrame | None = None
    unknown_values: np.ndarray | None = None
    mixture: pd.DataFrame | None = None
    mixture_by_cohort: pd.DataFrame | None = None
    mixture_p: float | None = None

    @property
    def undetermined(self) -> list[str]:
        """The groups whose shares the tracers cannot settle."""
        return [] if self.mixture is None else list(self.mixture.index[~self.mixture["determined"]])

    @property
    def is_no_mixture(self) -> bool:
        return self.mixture_p is not None and self.mixture_p < self.settings["misfit_below"]

    def answer(self) -> list[str]:
        best, null = self.models.loc["ensemble"], self.models.loc["null"]
        lines = [
            f"The ensemble puts {best.accuracy:.1%} of {len(self.held_out):,} held-out fish in the right "
            f"group (95% interval {best.accuracy_low:.1%} to {best.accuracy_high:.1%}; null "
            f"{null.accuracy:.1%}), with AUC {best.auc:.3f}."
        ]
        if best.auc_low <= 0.5:
            lines.append("That is no better than chance: these tracers do not tell the groups apart.")
        if self.mixture is not None:
            lines.append(f"Mixture: {_in_words(self.mixture.reset_index())}.")
            lines += self._strata_in_words()
            if self.undetermined:
                lines.append(f"The shares of {listing(self.undetermined)} cannot be told apart.")
        elif (
            self.unknown is not None
            and not (self.unknown["typicality"] >= self.settings["unlike_below"]).any()
        ):
            lines.append("No unknown fish is like any group. Check that their units are the baseline's.")
        if self.is_no_mixture:
            lines.append(
                f"The catch does not fit any mixture of the baseline (p = {self.mixture_p:.1g}), so no "
                "shares are given."
            )
        if self.unknown is not None:
            lines.append(
                f"Of {len(self.unknown):,} unknown fish, {(self.unknown['assigned'] != '').sum():,} are "
                f"assigned with a probability above {self.settings['threshold']:g}."
            )
        return lines

    def _strata_in_words(self) -> list[str]:
        if self.strata is None:
            return []
        groups = len(self.baseline.groups)
        labels = self.strata.columns[: self.strata.columns.get_loc("group")]
        parts = [self.strata[start : start + groups] for start in range(0, len(self.strata), groups)]
        lines = [
            f"  {', '.join(rows[labels].iloc[0].replace('', 'blank'))}: {_in_words(rows)}"
            for rows in parts[:_STRATA_SHOWN]
        ]
        more = len(parts) - len(lines)
        return [*lines, f"  and {more:,} more in strata.csv"] if more else lines

    def figures(self) -> dict[str, Any]:
        sizes = self.held_out["group"].value_counts()
        assigned = self.held_out[self.held_out["assigned"] != ""]
        figures = {
            "groups": {name: sizes[name] for name in self.baseline.groups},
            "features": self.baseline.features,
            "cohorts_used": self.baseline.cohorts,
            "cohort_confounded": self.baseline.confounded,
            "manova": self.manova.set_index("term").to_dict("index"),
            "models": self.models.to_dict("index"),
            "models_left_out": self.models_left_out,
            "above_threshold": {
                "share": len(assigned) / len(self.held_out),
                "accuracy": (assigned["assigned"] == assigned["group"]).mean(),
            },
        }
        if self.unknown is not None:
            figures["unknown"] = {
                "fish": len(self.unknown),
                "assigned": (self.unknown["assigned"] != "").sum(),
                "flags": self.unknown["flag"][self.unknown["flag"] != ""].value_counts().to_dict(),
            }
            figures["mixture_test"] = {
                "p": self.mixture_p,
                "fits": not self.is_no_mixture,
                "undetermined": self.undetermined,
            }
        if self.mixture is not None:
            figures["mixture"] = self.mixture.to_dict("index")
        if self.strata is not None:
            figures["strata"] = self.strata.to_dict("records")
        if self.accuracy_by_cohort is not None:
            figures["accuracy_by_cohort"] = self.accuracy_by_cohort.set_index("cohort").to_dict("index")
        if self.mixture_by_cohort is not None:
            figures["mixture_by_cohort"] = {
                cohort: rows.drop(columns="cohort").set_index("group").to_dict("index")
                for cohort, rows in self.mixture_by_cohort.groupby("cohort", sort=False)
            }
        return figures

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "manova": self.manova,
            "pairwise": self.pairwise,
            "models": self.models.reset_index(),
            "held_out": self.held_out,
            "confusion": self.confusion.stack().rename("fish").reset_index(),
            "calibration": self.calibration,
            "unknown": self.unknown,
            "mixture": None if self.mixture is None else self.mixture.reset_index(),
            "mixture_by_cohort": self.mixture_by_cohort,
            "strata": self.strata,
            "accuracy_by_cohort": self.accuracy_by_cohort,
        }
        present = {f"{name}.csv": table for name, table in tables.items() if table is not None}
        return present | self.notes.tables()


def _in_words(shares: pd.DataFrame) -> str:
    return "; ".join(
        f"{row.group} {f'{row.share:.1%}' if row.determined else 'undetermined'} "
        f"({row.low:.1%} to {row.high:.1%})"
        for row in shares.itertuples()
    )

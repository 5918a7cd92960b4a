"""What `infer` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from migrata.fitness.inference.cycles import Cycle
from migrata.fitness.inference.ranges import WeightSet
from migrata.fitness.vertical.habitat import STAGES
from migrata.report import Result


@dataclass(frozen=True)
class StageWeights:
    """All the weights that fit one life stage's cycles, and some `members` of that set."""

    weight_set: WeightSet
    members: pd.DataFrame

    @property
    def mortality(self) -> dict[str, float]:
        """Mortality as a share of mortality plus the population's growth rate, with its range."""
        shares = self.members["mortality_share"]
        estimate = shares.iloc[0] if len(self.weight_set.corners) == 1 else np.nan
        return {"estimate": estimate, "low": shares.min(), "high": shares.max()}


@dataclass(frozen=True, eq=False, kw_only=True)
class InferredWeights(Result):
    """The daily cycles in some records, and the weights under which they are best.

    Attributes:
        cycles: One for each record, or for each life stage in it.
        fits: The observed and fitted depth of each half hour, in metres.
        explained: By record, the share of the variance in its cycle that the best path explains.
        stages: The weights of each life stage, or of "" where none is named. A stage is absent if it has no
            cycle, or if no weights make its cycles best.
    """

    cycles: list[Cycle]
    fits: pd.DataFrame
    explained: dict[int, float]
    stages: dict[str, StageWeights]

    @property
    def ratios(self) -> pd.DataFrame:
        """Each `ratio` of two weights, with its `status`, `estimate`, `low` and `high`."""
        tables = []
        for stage, found in self.stages.items():
            table = found.weight_set.ratios
            prefix = f"{stage}_" if stage else ""
            tables.append(table.assign(ratio=prefix + table["ratio"].str.replace("/", f"/{prefix}")))
        empty = pd.DataFrame(columns=["ratio", "status", "estimate", "low", "high"])
        return pd.concat(tables or [empty], ignore_index=True)

    @property
    def members(self) -> pd.DataFrame:
        """Weights that fit: the best, or the corners of a family, and those at the end of each range."""
        tables = [found.members.assign(stage=stage) for stage, found in self.stages.items()]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    @property
    def identifiable(self) -> bool:
        """Whether the best-fitting paths belong to one set of ratios alone."""
        return bool(self.stages) and not (self.ratios["status"] == "unidentifiable").any()

    def verdict(self) -> str:
        if not any(cycle.found for cycle in self.cycles):
            return "No weights are inferred."
        if not self.explained:
            return "Give a habitat to infer the weights."
        if not self.stages:
            return (
                "No non-negative weights make this best: the closest path explains only "
                f"{max(min(self.explained.values()), 0):.0%} of an observed cycle. Check the habitat and "
                "the clock."
            )
        if not self.identifiable:
            return (
                "The weights are unidentifiable: a whole family of them gives exactly the same path, so no "
                "amount of such data can choose among them. Another habitat or season can."
            )
        settled = (self.ratios["status"] == "determined").sum()
        return f"The data determine {settled} of the {len(self.ratios)} ratios between the weights."

    def answer(self) -> list[str]:
        lines = [f"{c.observations.name} ({c.observations.kind}): {c.verdict()}" for c in self.cycles]
        lines.append(self.verdict())
        width = self.ratios["ratio"].str.len().max()
        for row in self.ratios.itertuples():
            value = f"{row.estimate:.4g}" if row.status == "determined" else row.status
            lines.append(f"  {row.ratio:<{width}} {value:>14}  ({row.low:.4g} to {row.high:.4g})")
        return lines + self.mortality_statements()

    def mortality_statements(self) -> list[str]:
        return [
            "For {stage}s, mortality / (mortality + growth rate) is from {low:.3g} to {high:.3g}.".format(
                stage=stage, **self.stages[stage].mortality
            )
            for stage in STAGES
            if stage in self.stages
        ]

    def figures(self) -> dict[str, Any]:
        sets = [found.weight_set for found in self.stages.values()]
        return {
            "daily_cycle": any(cycle.found for cycle in self.cycles),
            "weights_fit": bool(sets) if self.explained else None,
            "identifiable": self.identifiable if sets else None,
            "unidentifiable": list(self.ratios["ratio"][self.ratios["status"] == "unidentifiable"]),
            "null_dimensions": max((one.null_dimensions for one in sets), default=None),
            "singular_values": np.concatenate([one.singular_values for one in sets]) if sets else None,
            "ratios": self.ratios.set_index("ratio").to_dict("index"),
            "mortality_share": {
                stage: self.stages[stage].mortality for stage in STAGES if stage in self.stages
            },
            "records": [
                cycle.figures() | {"cycle_explained": self.explained.get(number)}
                for number, cycle in enumerate(self.cycles, start=1)
            ],
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        samples = [
            cycle.observations.samples.assign(record=number, hour=lambda frame: frame["day"] % 1 * 24)
            for number, cycle in enumerate(self.cycles, start=1)
        ]
        tables = {"cycles.csv": self.fits, "observations.csv": pd.concat(samples)}
        return tables | ({"ratios.csv": self.ratios, "weight_set.csv": self.members} if self.stages else {})

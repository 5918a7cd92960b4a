"""What `fit` and `predict` return."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from migrata.io import runs
from migrata.maturation.cohorts.estimates import Cohorts
from migrata.maturation.model.fitted import MODEL_FILE, Model
from migrata.maturation.reading.scales import Scales
from migrata.report import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction(Result):
    """What `predict` found.

    Attributes:
        model: The model that was used.
        scales: The usable fish, and the problems of the others.
        predictions: A row for every fish. One that was left out has a flag and no prediction.
        cohorts: The `means`, `ogives` and `trend` of the year classes.
        warnings: Reasons to doubt the results as a whole.
    """

    model: Model
    scales: Scales
    predictions: pd.DataFrame
    cohorts: Cohorts
    warnings: tuple[str, ...]
    seed: int

    @property
    def flagged(self) -> dict[str, int]:
        """How many predicted fish bear each flag."""
        flags = self.predictions["flag"][self.predictions["predicted"].notna()]
        return flags[flags != ""].value_counts().to_dict()

    def answer(self) -> list[str]:
        of_all = f" of {len(self.predictions):,}" if len(self.predictions) > len(self.scales) else ""
        predicted = f"Predicted {self.model.subject} for {len(self.scales):,}{of_all} fish."
        return [predicted, *self.model.skill(), *self.cohorts.sentences()]

    def figures(self) -> dict[str, Any]:
        return {
            "target": self.model.design.target,
            "classes": self.model.design.class_names,
            "fish": len(self.scales),
            "labelled": int(self.predictions["label"].notna().sum()),
            "left_out": self.scales.left_out,
            "flagged": self.flagged,
            "warnings": self.warnings,
            "models": self.model.scores,
            "rings_add_little": self.model.rings_add_little,
            "cohorts": self.cohorts.means.to_dict("records"),
            "trend": self.cohorts.trend,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "predictions.csv": self.predictions,
            "cohorts.csv": self.cohorts.means,
            "ogives.csv": self.cohorts.ogives,
            "problems.csv": self.scales.problems,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(Prediction):
    """What `fit` found: a `Prediction` in which labelled fish have their held-out answers, and more.

    Attributes:
        scores: Each model's held-out scores, for all fish and by capture age.
        comparisons: Paired tests between the models, likewise.
        confusion: Held-out fish by model, capture age, label and prediction.
        overlap: How often fish with similar rings share a label.
        profiles: Mean ring widths by label.
    """

    scores: pd.DataFrame
    comparisons: pd.DataFrame
    confusion: pd.DataFrame
    overlap: pd.DataFrame
    profiles: pd.DataFrame
    held_out_by: str
    folds: int
    attached: dict[str, pd.DataFrame] = field(default_factory=dict)

    def answer(self) -> list[str]:
        labelled = self.model.labelled_by_age.sum()
        learnt = f"Learnt {self.model.subject} from {labelled:,} labelled fish"
        if others := len(self.scales) - labelled:
            learnt += f", and predicted it for {others:,} more"
        return [f"{learnt}.", *super().answer()[1:]]

    def figures(self) -> dict[str, Any]:
        by_age = self.scores[self.scores["capture_age"] != "all"].set_index("capture_age").groupby("model")
        models = {
            name: scores | {"by_capture_age": by_age.get_group(name).drop(columns="model").to_dict("index")}
            for name, scores in self.model.scores.items()
        }
        validation = {"held_out_by": self.held_out_by, "folds": self.folds}
        overall = self.comparisons[self.comparisons["capture_age"] == "all"].drop(columns="capture_age")
        return super().figures() | {
            "models": models,
            "comparisons": overall.to_dict("records"),
            "cross_validation": validation,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("scores", "comparisons", "confusion", "overlap", "profiles")
        own = {f"{name}.csv": getattr(self, name) for name in names}
        return super().tables() | own | self.attached

    def write(self, run: runs.RunFolder) -> None:
        run.path(MODEL_FILE).write_text(self.model.to_json(), encoding="utf-8")

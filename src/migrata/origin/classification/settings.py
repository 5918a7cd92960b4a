"""The columns that `classify` uses, and how it compares the classifiers."""

from typing import Annotated, Literal

from pydantic import Field

from migrata.io.tables import TableOptions

ModelName = Literal[
    "logistic", "mixed", "lda", "qda", "neural_network", "tree", "neighbours", "naive_bayes", "forest", "svm"
]


class ClassifySettings(TableOptions):
    """The columns to use, and how the classifiers are compared. It also takes the keys of `TableOptions`.

    Attributes:
        group: The column of the known group.
        features: The columns of the tracers.
        cohort: The column of the year class.
        id: The column that names each fish, or several with commas. By default it is found.
        spots: How a fish's rows become one: "mean", "median", "first", "last" or "COLUMN=VALUE".
        unknown_features: The unknown table's tracer columns, if named otherwise.
        log: Tracers to take the logarithm of.
        by: Columns of the unknown table, such as the year or the region, within which shares are given.
        keep_outliers: Use every baseline value, even one that seems to have the wrong sign.
        fold_by: A column, such as the station, whose sets are held out whole.
        folds: Folds for scoring.
        inner_folds: Folds for tuning, within each of those.
        models: The classifiers to compare. By default, all ten.
        ensemble_size: How many of the best are averaged.
        threshold: A fish is assigned only above this probability.
        unlike_below: A fish less typical than this of every group is flagged.
        misfit_below: No shares are given if the catch fits a mixture with a p-value below this.
        bootstraps: Replicates behind the shares' intervals.
        seed: Of the random numbers.
        synthetic: Whether to label the results as synthetic.
    """

    group: str
    features: Annotated[list[str], Field(min_length=1)]
    cohort: str | None = None
    id: str | None = None
    spots: str | None = None
    unknown_features: list[str] | None = None
    log: list[str] = Field(default_factory=list)
    by: list[str] = Field(default_factory=list)
    keep_outliers: bool = False
    fold_by: str | None = None
    folds: int = Field(10, ge=2)
    inner_folds: int = Field(5, ge=2)
    models: Annotated[list[ModelName], Field(min_length=1)] | None = None
    ensemble_size: int = Field(5, ge=1)
    threshold: float = Field(0.7, ge=0, lt=1)
    unlike_below: float = Field(0.001, ge=0, lt=1)
    misfit_below: float = Field(0.01, ge=0, lt=1)
    bootstraps: int = Field(1000, ge=100, le=100_000)
    seed: int = Field(0, ge=0)
    synthetic: bool = False

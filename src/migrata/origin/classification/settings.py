"""The columns that `classify` uses, and how it compares the classifiers."""

from typing import Annotated, Literal

from pydantic import Field

from migrata.io.tables import TableOptions

ModelName = Literal[
    "logistic", "mixed", "lda", "qda", "neural_network", "tree", "neighbours", "naive_bayes", "forest", "svm"
]


class ClassifySettings(TableOptions):
    """The columns to use, and how the classifiers are compared. It also takes the keys of `TableOptions`."""

    group: str
    """The column of the known group."""
    features: Annotated[list[str], Field(min_length=1)]
    """The columns of the tracers."""
    cohort: str | None = None
    """The column of the year class."""
    id: str | None = None
    """The column that names each fish, or several with commas. By default it is found."""
    spots: str | None = None
    """How a fish's rows become one: "mean", "median", "first", "last" or "COLUMN=VALUE"."""
    unknown_features: list[str] | None = None
    """The unknown table's tracer columns, if named otherwise."""
    log: list[str] = Field(default_factory=list)
    """Tracers to take the logarithm of."""
    by: list[str] = Field(default_factory=list)
    """Columns of the catch, such as the year, within which shares are given. `length:30:40` cuts numbers into
    classes."""
    keep_outliers: bool = False
    """Use every baseline value, even one that seems to have the wrong sign."""
    fold_by: str | None = None
    """A column, such as the station, whose sets are held out whole. Use it when fish caught together are
    alike."""
    folds: int = Field(10, ge=2)
    """The number of folds for scoring."""
    inner_folds: int = Field(5, ge=2)
    """The number for tuning, within each of those."""
    models: Annotated[list[ModelName], Field(min_length=1)] | None = None
    """The classifiers to compare. By default they are all of `logistic`, `mixed`, `lda`, `qda`,
    `neural_network`, `tree`, `neighbours`, `naive_bayes`, `forest` and `svm`."""
    ensemble_size: int = Field(5, ge=1)
    """How many of the best are averaged."""
    threshold: float = Field(0.7, ge=0, lt=1)
    """A fish is assigned only above this probability."""
    unlike_below: float = Field(0.001, ge=0, lt=1)
    """A fish less typical than this of every group is flagged."""
    misfit_below: float = Field(0.01, ge=0, lt=1)
    """No shares are given if the catch fits a mixture with a p-value below this. 0 gives them regardless."""
    bootstraps: int = Field(1000, ge=100, le=100_000)
    """Replicates behind the shares' intervals."""
    seed: int = Field(0, ge=0)
    """Fixes every random number."""
    synthetic: bool = False
    """Whether to label the results as synthetic."""

"""What is predicted from what: the classes, the capture ages, and the rings that each age has."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from migrata.core.errors import InputError, option
from migrata.maturation.reading.scales import Scales
from migrata.maturation.settings import MAX_MATURATION_AGE, Options

PAPER_PLUS_AGE = 9
MIN_LABELLED = 20  # four in each of five folds
UNKNOWN = -1


@dataclass(frozen=True)
class Sample:
    """Fish as the models see them. Rings that a fish's capture age does not use are 0."""

    log_widths: np.ndarray
    group: np.ndarray
    """Position in `Design.ages`."""
    label: np.ndarray
    """Position in `Design.classes`, or UNKNOWN."""

    def __len__(self) -> int:
        return len(self.group)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.log_widths[rows], self.group[rows], self.label[rows])


@dataclass(frozen=True)
class Design:
    """With target "age" the classes are ages at maturation; with "mature" they are 0 and 1."""

    target: Literal["age", "mature"]
    first_class: int
    last_class: int
    first_age: int
    plus_age: int
    most_rings: int
    rings_short: int = 0

    @cached_property
    def classes(self) -> np.ndarray:
        return np.arange(self.first_class, self.last_class + 1)

    @cached_property
    def ages(self) -> np.ndarray:
        return np.arange(self.first_age, self.plus_age + 1)

    @cached_property
    def rings(self) -> np.ndarray:
        """How many rings each capture age uses."""
        return np.minimum(self.ages - self.rings_short, self.most_rings)

    @cached_property
    def used(self) -> np.ndarray:
        """By capture age and ring."""
        return np.arange(self.most_rings) < self.rings[:, None]

    @cached_property
    def possible(self) -> np.ndarray:
        """By capture age and class. No fish matures after it is caught."""
        return self.classes <= self.ages[:, None]

    @property
    def age_names(self) -> list[str]:
        return [*map(str, self.ages[:-1]), f"{self.plus_age}+"]

    @property
    def class_names(self) -> list[str]:
        return list(map(str, self.classes)) if self.target == "age" else ["immature", "mature"]

    def counts(self, sample: Sample) -> np.ndarray:
        """Labelled fish by capture age and class."""
        cells = (sample.group * len(self.classes) + sample.label)[sample.label != UNKNOWN]
        return np.bincount(cells, minlength=self.possible.size).reshape(self.possible.shape)

    def admit(self, scales: Scales) -> Scales:
        """Leave out the fish that this design cannot describe."""
        if self.target == "age":
            scales = scales.without(scales.fish["mature"].eq(0).to_numpy(), "immature at capture")
        scales = scales.without(scales.ages < self.first_age, f"caught before age {self.first_age}")
        return scales.without(scales.ring_counts < self.rings[self._groups(scales)], "fewer rings than years")

    def sample(self, scales: Scales) -> Sample:
        """Admitted fish as arrays."""
        group = self._groups(scales)
        widths = np.ones((len(scales), self.most_rings))
        widths[:, : scales.widths.shape[1]] = scales.widths[:, : self.most_rings]
        label = _labels(scales, self.target)
        label = np.where(np.isin(label, self.classes), label - self.first_class, UNKNOWN).astype(int)
        return Sample(np.log(np.where(self.used[group], widths, 1)), group, label)

    def _groups(self, scales: Scales) -> np.ndarray:
        return np.minimum(scales.ages, self.plus_age).astype(int) - self.first_age


def _labels(scales: Scales, target: str) -> np.ndarray:
    return scales.fish["maturation_age" if target == "age" else "mature"].to_numpy(float)


def plan(scales: Scales, options: Options) -> tuple[Design, Scales]:
    """The design that a table's labelled fish support, and the fish that it admits."""
    target = options.target or ("age" if scales.fish["maturation_age"].notna().any() else "mature")
    if np.isnan(_labels(scales, target)).all():
        raise InputError(
            f"{scales.source} has {len(scales):,} usable fish, but none with a label to learn from. Name its "
            f"column with {option('maturation_age')}, or with {option('maturity')} (and "
            f"{option('immature')}) for the state at capture."
        )
    if target == "age":
        low = options.youngest or 1
        high = options.plus_age or MAX_MATURATION_AGE
        labels = _labels(scales, target)
        scales = scales.without((labels < low) | (labels > high), f"maturation age outside {low} to {high}")
    # Leaving fish out can leave another class with one fish, or narrow the design.
    while True:
        labels = _labels(scales, target)
        values, counts = np.unique(labels[np.isfinite(labels)], return_counts=True)
        admitted = scales.without(np.isin(labels, values[counts == 1]), "the only fish of its class")
        if counts[counts > 1].sum() < MIN_LABELLED or np.sum(counts > 1) < 2:
            raise InputError(
                f"{scales.source}: fitting needs {MIN_LABELLED} labelled fish and two classes, but there are "
                f"{counts[counts > 1].sum()} in {np.sum(counts > 1)}. "
                + " ".join([*admitted.problem_lines(), "Label more fish."])
            )
        design = _design(admitted, target, options)
        admitted = design.admit(admitted)
        if len(admitted) == len(scales):
            break
        scales = admitted
    sample = design.sample(scales)
    alone = (design.counts(sample)[sample.group, sample.label] == 1) & (sample.label != UNKNOWN)
    return design, scales.naming(alone, "the only fish of its class at its capture age")


def _design(scales: Scales, target: Literal["age", "mature"], options: Options) -> Design:
    labels = _labels(scales, target)
    known = np.isfinite(labels)
    first, last = int(labels[known].min()), int(labels[known].max())
    years = scales.ages[known] - scales.rings_short
    counts = scales.ring_counts[known]
    if target == "age":
        first = options.youngest or first
    first_age = max(first if target == "age" else int(scales.ages[known].min()), 1 + scales.rings_short)
    plus_age = max(options.plus_age or PAPER_PLUS_AGE, last)
    # A lab may stop measuring at some ring, however old the fish.
    rings = range(1, min(plus_age - scales.rings_short, int(years.max())) + 1)
    most = max((ring for ring in rings if np.mean(counts[years >= ring] >= ring) >= 0.5), default=1)
    return Design(target, first, last, min(first_age, plus_age), plus_age, most, scales.rings_short)

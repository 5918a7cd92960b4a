"""The whole chain from one settings file: classify, build the isoscapes, map, and validate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from pydantic import Field

from migrata.core.errors import InputError, listing, suggestion
from migrata.core.progress import Progress, silent
from migrata.core.settings import RelativePath, read_toml
from migrata.io.runs import RunFolder
from migrata.io.tables import (
    Table,
    TableOptions,
    label_key,
)
from migrata.origin import columns
from migrata.origin.assignment.assign import assign
from migrata.origin.assignment.calibration import set_up
from migrata.origin.assignment.result import Assignment
from migrata.origin.assignment.settings import MapSettings
from migrata.origin.classification.classify import classify
from migrata.origin.classification.result import Classification
from migrata.origin.classification.settings import ClassifySettings
from migrata.origin.isoscapes.isoscape import isoscape
from migrata.origin.isoscapes.result import Isoscape
from migrata.origin.isoscapes.settings import IsoscapeSettings
from migrata.origin.notes import Notes
from migrata.report import Result, files_among


class StudySettings(TableOptions):
    """`d18o` names the feature that is mapped. `known` holds fish of known position, to validate the maps."""

    baseline: RelativePath
    """The table of fish of known group."""
    unknown: RelativePath
    """The table of the catch."""
    known: RelativePath | None = None
    """A table of fish of known position, to validate the maps."""
    d18o: str = "d18o"
    """The feature that is mapped."""
    seed: int = Field(0, ge=0)
    """Fixes every random number."""
    synthetic: bool = False
    """Whether to label the results as synthetic."""
    classify: ClassifySettings
    """The keys of `ClassifySettings`."""
    isoscape: IsoscapeSettings
    """The keys of `IsoscapeSettings`."""
    assign: MapSettings = MapSettings()
    """The keys of `MapSettings`."""

    def marked_isoscape(self) -> IsoscapeSettings:
        """The isoscape's settings, marked synthetic if any part of the study is."""
        synthetic = any(part.synthetic for part in (self, self.classify, self.isoscape, self.assign))
        return self.isoscape.model_copy(update={"synthetic": synthetic})


@dataclass(frozen=True, eq=False, kw_only=True)
class Study(Result):
    """The three results of the chain. The validation, if any, is part of the assignment."""

    notes: Notes
    classification: Classification
    isoscape: Isoscape
    assignment: Assignment
    attached: dict[str, bytes] = field(default_factory=dict)

    @property
    def _parts(self) -> list[Result]:
        return [self.classification, self.isoscape, self.assignment]

    def answer(self) -> list[str]:
        mapped = self.assignment
        maps = mapped.misfit or f"Origins are mapped for {len(mapped.mapped):,}."
        checked = mapped.validation.answer() if mapped.validation else []
        return list(dict.fromkeys([*self.classification.answer(), maps, *checked]))

    def figures(self) -> dict[str, Any]:
        maps = {"isoscape": self.isoscape.figures(), "assignment": self.assignment.figures()}
        return self.classification.figures() | maps

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: table for part in self._parts for name, table in part.tables().items()
        } | self.notes.tables()

    def grids(self) -> dict[str, xr.Dataset]:
        return self.isoscape.grids() | self.assignment.grids()

    def write(self, run: RunFolder) -> None:
        for part in self._parts:
            part.write(run)
        for name, contents in self.attached.items():
            run.path(name).write_bytes(contents)


def run(
    settings: StudySettings | str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Study:
    """Classify, build the isoscapes, map and validate, from one set of settings.

    Args:
        settings: The study's settings, or their TOML file.
        overrides: Values by dotted key, such as `{"assign.area": 0.1}`.
        threads: How many to use. By default, every core.
        progress: Called as the work goes on.

    Returns:
        The `classification`, the `isoscape` and the `assignment`.

    Example:
        >>> from tempfile import mkdtemp
        >>> from migrata import origin
        >>> study = run(origin.write_demo(mkdtemp()), {"classify.models": ["lda"], "assign.maps": 1})
        >>> len(study.assignment.animals)
        600
    """
    path = None if isinstance(settings, StudySettings) else settings
    if isinstance(settings, StudySettings):
        settings = settings.changed(overrides or {})
    else:
        settings = StudySettings.from_file(settings, overrides)
    sorting = settings.classify
    if settings.d18o not in sorting.features:
        cure = suggestion(settings.d18o, sorting.features)
        raise InputError(f"d18o = '{settings.d18o}' is not among classify.features. {cure}")
    paths = filter(None, (settings.baseline, settings.unknown, settings.known))
    baseline, unknown, *placed = settings.read_tables(*paths, section="")
    groups = columns.in_order(columns.read_labels(baseline, sorting.group))
    if {*map(label_key, groups)} != {*map(label_key, settings.isoscape.groups)}:
        raise InputError(
            f"{settings.baseline} has the groups {listing(groups)}, but isoscape.groups has "
            f"{listing(settings.isoscape.groups)}. Give each group of the baseline one table there."
        )

    # The quick steps go first, so that a fault in their input shows before the long one.
    waters = isoscape(settings.marked_isoscape(), progress)
    if waters.dataset.sizes["cohort"] > 1 and sorting.cohort is None:
        raise InputError("The isoscape differs by year. Name the fish's year class in classify.cohort.")
    shared = {"seed": settings.seed, "synthetic": waters.synthetic}
    mapping = shared | settings.assign.model_dump(mode="json", exclude_unset=True)
    mapping = sorting.model_dump(include={"spots"}, exclude_none=True) | mapping
    known = None
    for known in placed:
        named = sorting.model_dump(include={"group", "cohort", "id"}, exclude_none=True)
        mapping = {role: name for role, name in named.items() if known.find(name)} | mapping
        set_up({settings.d18o: waters}, known, mapping)
    options = shared | sorting.model_dump(exclude_unset=True)
    classified = classify(baseline, unknown=unknown, threads=threads, progress=progress, **options)
    assert classified.unknown is not None
    unmapped = [name for name in classified.baseline.features if name != settings.d18o]
    unmapped += classified.carried
    fish = replace(
        Table.from_frame(classified.unknown.drop(columns=unmapped), unknown.source), path=unknown.path
    )
    mapped = assign(fish, {settings.d18o: waters}, known=known, threads=threads, progress=progress, **mapping)
    return Study(
        notes=Notes(classified.notes, waters.notes, mapped.notes),
        synthetic=waters.synthetic,
        settings=settings.to_dict() | {"synthetic": waters.synthetic},
        inputs=list(dict.fromkeys([*files_among(path), *classified.inputs, *waters.inputs, *mapped.inputs])),
        classification=classified,
        isoscape=waters,
        assignment=mapped,
    )


def isoscape_settings(path: Path, overrides: Mapping[str, Any]) -> IsoscapeSettings:
    """The isoscape's settings from a file of their own, or from a study's."""
    if "isoscape" not in read_toml(path):
        return IsoscapeSettings.from_file(path, overrides)
    return StudySettings.from_file(path, overrides).marked_isoscape()

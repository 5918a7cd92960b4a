"""What assignment and validation both start from: the atlas, the known animals, and the tissue model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import gammaln

from migrata.core.errors import InputError, option, suggestion
from migrata.io.tables import Source, Table, roles, rows_where
from migrata.origin import columns
from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.reading import Known, read_known
from migrata.origin.assignment.settings import MapSettings, Tissue
from migrata.origin.assignment.tissue import TissueLine, TissueModel
from migrata.origin.interpolation.result import Interpolation
from migrata.origin.isoscapes.reading import isoscape_file, read_field
from migrata.origin.isoscapes.result import Isoscape
from migrata.origin.notes import Notes
from migrata.report import files_among
from migrata.stats.intervals import mean_interval
from migrata.stats.outliers import line_residuals

Isoscapes = Mapping[str, str | Path | Isoscape | Interpolation]


@dataclass(frozen=True)
class Setup:
    """`given` holds each tracer's calibration, or None where it is to be fitted."""

    settings: MapSettings
    atlas: Atlas
    known: Known | None
    given: list[TissueLine | None]
    notes: Notes
    record: dict[str, Any]
    inputs: tuple[Path, ...]
    samples: Table | None

    @property
    def fits(self) -> bool:
        return None in self.given

    def model(self, rows: np.ndarray | slice = slice(None)) -> TissueModel:
        """The tissue model, learnt where need be from some of the known animals."""
        if self.known is None or not self.fits:
            return TissueModel([line for line in self.given if line], np.eye(len(self.given)))
        values = self.known.animals.values[rows].T
        mean = self.known.mean[rows].T
        sd = self.known.sd[rows].T
        individual = self.known.individual[rows]
        lines = []
        residuals = np.empty(values.shape)
        for index, name in enumerate(self.atlas.tracers):
            lines.append(
                self.given[index] or TissueLine.fit(values[index], mean[index], sd[index], individual, name)
            )
            expected, scatter = lines[-1].tissue(mean[index], sd[index])
            residuals[index] = (values[index] - expected) / scatter
        # Just short of the whole, so that two tracers that agree exactly can still be solved for.
        correlation = 0.999 * np.nan_to_num(np.atleast_2d(np.corrcoef(residuals)))
        np.fill_diagonal(correlation, 1)
        squared = np.sum(residuals * np.linalg.solve(correlation, residuals), axis=0)
        return TissueModel(lines, correlation, *_heavy_tails(squared, len(lines)))

    def misfit(self) -> str | None:
        """A sentence on any line that was given, but that the known animals contradict."""
        if (known := self.known) is None or (known.cell < 0).any():
            return None
        for index, (name, line) in enumerate(zip(self.atlas.tracers, self.given, strict=True)):
            if line and self.settings.misfit_below:
                expected, scatter = line.tissue(known.mean[:, index], known.sd[:, index])
                errors = known.animals.values[:, index] - expected
                low, high = mean_interval(errors, known.unit, 1 - self.settings.misfit_below)
                # An isoscape's error is shared by its animals, so a smaller offset is within the model.
                if abs(errors.mean()) > scatter.mean() and low * high > 0:
                    cure = option("tissue", {name: {"fit": True}}, flag=f"--tissue {name}=fit")
                    return (
                        f"The known animals do not fit the isoscape: their {name} is off by "
                        f"{errors.mean():+.3g} on average. Check its reference scale, or add {cure}."
                    )
        return None

    def calibration_table(self, model: TissueModel) -> pd.DataFrame:
        lines = pd.DataFrame(model.calibrations, pd.Index(self.atlas.tracers, name="tracer"))
        return lines[["intercept", "slope", "sd", "animals", "lowest", "highest"]].assign(
            student_df=model.freedom or np.nan
        )


def _heavy_tails(squared: np.ndarray, tracers: int) -> tuple[float | None, float]:
    """Student's degrees of freedom and scale, where BIC prefers them to a normal scatter.

    A few strays among the known animals inflate a normal's sd, which makes every region too large.
    """

    def cost(logs: np.ndarray) -> float:
        freedom, scale = np.exp(logs)
        constant = gammaln((freedom + tracers) / 2) - gammaln(freedom / 2)
        constant -= tracers / 2 * np.log(freedom * np.pi * scale**2)
        return np.sum((freedom + tracers) / 2 * np.log1p(squared / (freedom * scale**2)) - constant)

    student = minimize(cost, np.log([6, 0.8]), bounds=np.log([(2.5, 100), (0.1, 10)]))
    normal = len(squared) * tracers / 2 * (np.log(2 * np.pi * max(squared.mean(), 1e-12) / tracers) + 1)
    freedom, scale = np.exp(student.x).tolist()
    return (freedom, scale) if 2 * (normal - student.fun) > np.log(len(squared)) else (None, 1.0)


def set_up(
    isoscapes: Isoscapes, known: Source | None, options: Mapping[str, Any], samples: Source | None = None
) -> Setup:
    settings = MapSettings.from_dict(options, source="mapping")
    notes = Notes()
    if not isoscapes:
        raise InputError("No isoscape is given. Name each tracer's column and its isoscape.")
    for name in settings.tissue:
        if name not in isoscapes:
            raise InputError(
                f"A tissue line is given for '{name}', which has no isoscape. {suggestion(name, isoscapes)}"
            )
    fields = {
        name: read_field(source if isinstance(source, str | Path) else source.dataset, notes)
        for name, source in isoscapes.items()
    }
    atlas = Atlas(fields, settings, notes)
    known_table, sample_table = _tables(settings, known, samples)
    animals = None if known_table is None else read_known(known_table, atlas, settings, notes)
    given: list[TissueLine | None] = []
    for name, field in fields.items():
        tissue = settings.tissue.get(name, Tissue())
        sd = None if tissue.fit else tissue.sd or field.individual_sd
        if sd is None and (tissue.slope != 1 or tissue.intercept):
            raise InputError(
                f"The tissue line of '{name}' needs the scatter of animals about it. Add its sd."
            )
        if sd is None and (animals is None or (animals.cell < 0).any()):
            raise InputError(
                f"The isoscape of '{name}' needs a calibration to tissue. Give animals of known origin and "
                f"position with {option('known')}, or a line with {option('tissue')}."
            )
        given.append(TissueLine(tissue.intercept, tissue.slope, sd) if sd else None)
        if sd is None and animals is not None and not settings.keep_outliers:
            tracer = len(given) - 1
            residuals = line_residuals(animals.mean[:, tracer], animals.animals.values[:, tracer])
            columns.refuse_wild(animals.animals.table, name, residuals)
    paths = {
        name: isoscape_file(source) for name, source in isoscapes.items() if isinstance(source, str | Path)
    }
    record = settings.to_dict() | {"synthetic": settings.synthetic or atlas.synthetic}
    record["isoscapes"] = {name: str(paths.get(name, "in memory")) for name in isoscapes}
    inputs = files_among(*paths.values(), known, settings.range and settings.range.file)
    inputs += files_among(settings.subregions, settings.regions, settings.prior)
    return Setup(settings, atlas, animals, given, notes, record, inputs, sample_table)


def _tables(settings: MapSettings, known: Source | None, samples: Source | None) -> list[Table | None]:
    """Both tables. Beside known animals, `where` chooses among the samples only between species."""
    options = settings.naming(animal=settings.id)
    if known is None or samples is None:
        return [None if source is None else options.read_table(source) for source in (known, samples)]
    tables = options.model_copy(update={"where": None}).read_tables(samples, known)
    for name, values in (settings.where or {}).items():
        own = tables[0].find(name)
        if own and (
            (roles.SPECIES.resembled_by(own) and tables[0].present(own).nunique() > 1)
            or not tables[1].find(name)
        ):
            tables[0] = rows_where(tables[0], {name: values})
        if tables[1].find(name) or not own:
            tables[1] = rows_where(tables[1], {name: values})
    return [tables[1], tables[0]]

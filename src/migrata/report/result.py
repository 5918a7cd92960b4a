"""What results have in common: a few lines of answer, tables, grids, a report and a run folder."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, singledispatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrata.core.errors import InputError
from migrata.core.inputs import Reading, changed_since, readings
from migrata.io import runs
from migrata.report.page import Page, Picture

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


class ReportFault(UserWarning):
    """A report could not be drawn, though the results were saved."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(ABC):
    """What every analysis returns. It prints its answer, and can be saved and plotted.

    `tables()` and `grids()` give its DataFrames and Datasets by the names of their files.

    Attributes:
        settings: The resolved settings, as `run.json` records them.
        notes: What the reader must know before using the numbers.
        inputs: The files that were read.
        synthetic: Whether any of the data was synthetic.
    """

    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    inputs: Sequence[Path] = ()
    synthetic: bool = False
    _as_read: Mapping[Path, Reading] = field(default_factory=readings)

    def __init_subclass__(cls) -> None:
        # Or @dataclass would write one that prints every array.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    @abstractmethod
    def answer(self) -> list[str]:
        """The answer, a sentence or table row to a line."""

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """The numbers of the summary."""

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Tables by file name."""
        return {}

    def grids(self) -> Mapping[str, "xr.Dataset | Path"]:
        """Grids and trajectories by file name. One that was streamed into a file is given by its path."""
        return {}

    def write(self, run: runs.RunFolder) -> None:  # noqa: B027
        """Write any files that are neither tables nor grids."""

    def page(self, title: str, answer: str | None = None) -> Page:
        """The start of a report: the answer, then the notes."""
        page = Page(title, answer or " ".join(self.answer()), synthetic=self.synthetic)
        for note in dict.fromkeys(self.notes):
            page.note(note)
        return page

    def report(self) -> Page:
        """The report page."""
        return page_of(self)

    def summary(self) -> dict[str, Any]:
        """The result's numbers.

        Returns:
            What `summary.json` holds. Shares are fractions from 0 to 1.

        Example:
            >>> result.summary()["synthetic"]
        """
        return {"synthetic": self.synthetic, **self.figures(), "notes": list(dict.fromkeys(self.notes))}

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write the summary, tables, grids and report into a folder, with `run.json` to repeat the run by.

        Args:
            out: The folder. It is made if need be.
            overwrite: Replace an earlier result there. Inputs and other files are never touched.

        Example:
            >>> result.save("runs/first")
        """
        grids = self.grids()
        seed = getattr(self, "seed", self.settings.get("seed"))
        streamed = [grid.name for grid in grids.values() if isinstance(grid, Path)]
        for path in changed_since(map(Path, self.inputs), self._as_read):
            if path.exists():
                warnings.warn(
                    f"{path} has changed since it was read. The result is of what it was.", stacklevel=2
                )
        with runs.claim(out, overwrite, allowed=[runs.CHECKPOINT, runs.FINISHED, *streamed]):
            with runs.run_folder(
                out,
                settings=self.settings,
                inputs=self.inputs,
                as_read=self._as_read,
                seed=seed,
                overwrite=overwrite,
            ) as run:
                for name, table in self.tables().items():
                    run.table(name, table)
                for name, grid in grids.items():
                    run.dataset(name, grid, self.synthetic)
                self.write(run)
                stand_in = self._without_pictures("The run was stopped before its report was drawn.")
                stand_in.save(run.path(runs.REPORT))
                run.summary(self.summary())
            # Only now, so that nothing that goes wrong in drawing can cost the results.
            self._save_report(Path(out) / runs.REPORT)

    def _save_report(self, path: Path) -> None:
        try:
            self.report().save(path)
        except Exception as fault:
            cause = f"The report could not be drawn ({type(fault).__name__}: {fault})."
            with suppress(OSError):
                self._without_pictures(cause).save(path)
            warnings.warn(f"{cause} The results in {path.parent} are whole.", ReportFault, stacklevel=3)

    def _without_pictures(self, cause: str) -> Page:
        answer = f"{cause} The results in this folder are whole: start with summary.json."
        return Page("Results without a report", answer, synthetic=self.synthetic)

    def charts(self) -> list[str]:
        """What `plot` can draw.

        Returns:
            The report's charts in order, each by its section and caption.

        Example:
            >>> print(*result.charts(), sep="\\n")
        """
        return [f"{each.section}: {each.caption}".removeprefix(": ") for each in self._pictures]

    def plot(self, chart: int | str = 0, layer: str | None = None) -> "Figure":
        """Draw one of the report's charts in Matplotlib, 7 inches wide with 8-point text.

        Args:
            chart: Its place in `charts()`, from 0, or some words of its entry there.
            layer: Where the report's chart has a menu or a slider, the entry or the date to show.

        Returns:
            The figure, to restyle or to `savefig` as PDF, SVG or PNG.

        Example:
            >>> result.plot().savefig("figure.pdf")
        """
        from matplotlib import pyplot

        from migrata.report import drawing

        names = self.charts()
        places = [place for place, name in enumerate(names) if str(chart).casefold() in name.casefold()]
        places = places if isinstance(chart, str) else [chart] if -len(names) <= chart < len(names) else []
        if not places:
            listed = "".join(f"\n{place}: {name}" for place, name in enumerate(names))
            raise InputError(f"There is no chart {chart!r}. This result has:{listed or ' none.'}")
        return drawing.draw(self._pictures[places[0]], pyplot.figure, self.synthetic, layer)

    @cached_property
    def _pictures(self) -> list[Picture]:
        return self.report().pictures

    def _repr_html_(self) -> str:
        from migrata.report import drawing

        page = self.report()
        png = drawing.as_png(page.pictures[0], self.synthetic) if page.pictures else None
        return page.excerpt(png, list(self.tables()))

    def __repr__(self) -> str:
        label = ["Synthetic data."] if self.synthetic else []
        return "\n".join([*label, *self.answer(), *(f"Note: {note}" for note in dict.fromkeys(self.notes))])


@singledispatch
def page_of(result: Result) -> Page:
    """A result's report. Each study registers its own pages, so that no result imports its report."""
    return result.page(type(result).__name__)


def files_among(*sources: object) -> tuple[Path, ...]:
    """The files behind those sources that are paths, or have a `path` as tables do, for `inputs`."""
    paths = (getattr(source, "path", source) for source in sources)
    return tuple(Path(path) for path in paths if isinstance(path, str | Path))

"""What `calibrate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from migrata.core import versions
from migrata.core.errors import counted
from migrata.flock.calibration import verdicts
from migrata.flock.settings.fit import FIT_FILE, Fit
from migrata.flock.settings.genes import Genes, GeneScales
from migrata.flock.settings.options import Options
from migrata.io import runs
from migrata.io.files import to_json
from migrata.report import Result
from migrata.tracks.describe import figure

MAIN_GENES = ("compass", "alignment", "cohesion", "speed")


@dataclass(frozen=True)
class FittedTracks:
    """What was calibrated against. `counts` goes into the summary; `routes` are lon and lat for the map."""

    counts: Mapping[str, Any]
    routes: np.ndarray
    files: tuple[Path, ...]
    settings: Mapping[str, Any]
    terrain: Path | None
    loft_given: bool
    loft_certain: bool = True
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration(Result):
    """Genes fitted to tracks.

    Attributes:
        fit: What `simulate` and `validate` take.
        table: A row for each gene, with its estimate, 95% interval and verdict.
        replicates: Each run's genes.
        history: The estimates as the search went on.
        fitness: Its median and quartiles by seconds since the release.
        scales: The animals' speed and spacing, as ratios to a pigeon's.
        refitted: The genes that whole flights moved.
        score: That of the estimate, from 0 to 1.
        start_score: That of the start.
    """

    fit: Fit
    table: pd.DataFrame
    replicates: pd.DataFrame
    history: pd.DataFrame
    fitness: pd.DataFrame
    scales: GeneScales
    refitted: list[str]
    score: float
    start_score: float
    options: Options
    source: FittedTracks

    @property
    def genes(self) -> Genes:
        return self.fit.genes

    def figures(self) -> dict[str, Any]:
        open_genes = ~self.table["verdict"].isin([verdicts.DETERMINED, verdicts.HELD])
        return {
            **self.source.counts,
            "preset": self.options.preset,
            "replicates": len(self.replicates),
            "loft": {
                **dict(zip("xy" if self.fit.arena else ("lon", "lat"), self.fit.loft, strict=True)),
                "given": self.source.loft_given,
            },
            "genes": self.table.set_index("gene").to_dict("index"),
            "undetermined": list(self.table["gene"][open_genes]),
            "refitted_on_whole_flights": self.refitted,
            "score": self.score,
            "start_score": self.start_score,
        }

    def stated(self, gene: str) -> tuple[str, str]:
        """A gene's value with its unit, and its interval or why it has none worth giving."""
        row = self.table.set_index("gene").loc[gene]
        interval = (
            f"95%: {figure(row['low'])} to {figure(row['high'])}" if np.isfinite(row["low"]) else "one run"
        )
        return f"{figure(row['estimate'])} {row['unit']}", interval if row[
            "verdict"
        ] == verdicts.DETERMINED else row["verdict"]

    @property
    def basis(self) -> str:
        counts = self.source.counts
        flights = counted(counts["flights"], "synthetic flight" if self.fit.synthetic else "flight")
        method = " by the paper's algorithm" if self.options.preset == "paper" else ""
        birds = counted(counts["animals"], "bird")
        replicates = counted(len(self.replicates), "run")
        loft = "" if self.source.loft_given else " The loft is where the tracks end: {:.4f},{:.4f}."
        return f"Calibrated{method} on {flights} of {birds}, in {replicates}.{loft.format(*self.fit.loft)}"

    def answer(self) -> list[str]:
        genes = ["  {:10} {} ({})".format(gene, *self.stated(gene)) for gene in MAIN_GENES]
        return [self.basis, *genes, verdicts.statement(self.table)]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "genes": self.table,
            "replicates": self.replicates,
            "history": self.history,
            "fitness": self.fitness,
        }
        return {f"{name}.csv": table for name, table in tables.items()}

    def write(self, run: runs.RunFolder) -> None:
        run.path(FIT_FILE).write_text(to_json(self.fit.to_dict(), indent=None), encoding="utf-8")
        genes = {**versions.SETTINGS.stamp, **self.genes.to_dict()}
        run.path("genes.toml").write_text(tomli_w.dumps(genes), encoding="utf-8")

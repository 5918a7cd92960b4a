"""fit.json: what a calibration hands on to simulation and validation."""

import json
from pathlib import Path
from typing import Self

from pydantic import Field

from migrata.core.errors import InputError
from migrata.core.inputs import note_reading
from migrata.core.settings import RelativePath, Settings
from migrata.core.versions import Format
from migrata.flock.settings.genes import Genes

FIT_FORMAT = Format(version=3)  # the keys that earlier versions lack have defaults
FIT_FILE = "fit.json"


class Walk(Settings):
    """Evenly spaced quantiles of speeds (m/s) and turn rates (rad/s), for fixes `step` s apart."""

    step: float = Field(gt=0)
    """The seconds between fixes."""
    speeds: tuple[float, ...] = Field(min_length=1)
    """In m/s."""
    turn_rates: tuple[float, ...] = Field(min_length=1)
    """In rad/s."""


class Fit(Settings):
    """A calibration as it is stored in `fit.json`."""

    format_version: int = FIT_FORMAT.version
    """The version of the file's layout."""
    genes: Genes
    """The estimate."""
    replicates: tuple[Genes, ...] = ()
    """Each bootstrap run's genes, which are their fitted spread."""
    loft: tuple[float, float]
    """Longitude and latitude."""
    terrain: RelativePath | None = None
    """The terrain model, if one was used."""
    walk: Walk
    """The steps and turns of the null models."""
    seen: tuple[tuple[float, float, float], ...]
    """A sample of the fixes fitted to, as seconds, longitude and latitude."""
    arena: bool = False
    """Whether the tracks were in an arena, so that places are x and y in metres."""
    synthetic: bool = False
    """Whether the flights were."""

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Read a calibration's folder, or its fit.json."""
        path = fit_file(path)
        note_reading(path)
        try:
            values = json.loads(path.read_bytes())
        except (OSError, ValueError):
            values = None
        if not isinstance(values, dict) or "format_version" not in values:
            raise InputError("this is not a fit. Give the folder of a calibration.", path)
        values = FIT_FORMAT.read(values, path) | FIT_FORMAT.stamp
        return cls.from_dict(values, folder=path.parent, source=str(path))


def fit_file(path: str | Path) -> Path:
    return Path(path) / FIT_FILE if Path(path).is_dir() else Path(path)


def read_genes(path: str | Path) -> Genes:
    """Genes from a TOML file of `name = value`, or from a calibration."""
    return Genes.from_file(path) if Path(path).suffix.lower() == ".toml" else Fit.open(path).genes

"""How to calibrate."""

from typing import Literal

from pydantic import Field, field_validator

from migrata.core.errors import InputError, suggestion
from migrata.core.settings import Settings
from migrata.flock.settings.genes import NAMES, Genes


class Options(Settings):
    """How `calibrate` searches."""

    preset: Literal["default", "paper"] = "default"
    """"default", or "paper" for the step-by-step algorithm of Oloo and Wallentin (2017)."""
    objective: Literal["bounded", "printed"] | None = None
    """"bounded", or "printed" for the paper's fitness. By default, the preset's own."""
    replicates: int = Field(8, ge=1, le=1000)
    """Independent runs, whose spread gives the intervals."""
    generations: int = Field(500, ge=1, le=100_000)
    """Generations in a run, on windows of flight."""
    candidates: int = Field(32, ge=4, le=4096)
    """Candidates in a generation."""
    seed: int = Field(0, ge=0)
    """Seed of the random numbers."""
    start: Genes | None = None
    """Where the search begins. By default the paper's start, which the default search first scales to the
    animals' speed and spacing."""
    fix: dict[str, float] = Field(default_factory=dict)
    """Genes to hold, with their values."""

    @field_validator("fix")
    @classmethod
    def _genes_in_range(cls, fix: dict[str, float]) -> dict[str, float]:
        for name in set(fix) - set(NAMES):
            raise InputError(f"'{name}' is not a gene. {suggestion(name, NAMES)}")
        Genes.from_dict(fix, source="gene")
        return fix

    @property
    def printed(self) -> bool:
        return self.objective == "printed" if self.objective else self.preset == "paper"

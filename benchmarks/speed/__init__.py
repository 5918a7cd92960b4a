"""The engine's speed and memory, beside its peers: `python3 run.py python -m benchmarks.speed`."""

from pathlib import Path
from typing import NamedTuple

SCENARIOS = Path(__file__).resolve().parents[3] / "shared/scenarios"


class Row(NamedTuple):
    work: str
    measured: str
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {None: "", True: ": met", False: ": **missed**"}[self.met]
        return f"| {self.work} | {self.measured} | {self.ratio} | {self.target}{verdict} |"

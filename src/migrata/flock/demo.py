"""The whole study on synthetic flights, whose true genes are known."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from migrata.core.progress import Progress, silent
from migrata.flock.calibration.calibrate import calibrate
from migrata.flock.calibration.result import MAIN_GENES, Calibration
from migrata.flock.settings.genes import Genes
from migrata.flock.simulate import EXAMPLE_LOFT, Simulation, simulate
from migrata.flock.validation.result import Validation
from migrata.flock.validation.validate import validate
from migrata.io import runs
from migrata.report import Result

TRUTH = Genes(
    alignment=20, cohesion=8, separation=15, compass=4, map=0, vision=60, view_angle=300, speed=16,
    speed_spread=2.5, random_turn=90, easing=20, turn_memory=0.6, speed_memory=8, speed_matching=0.4,
    catch_up=1, shared_noise=0.4, circling=20, circling_time=45,
)  # fmt: skip
FAR_START = Genes(alignment=100, cohesion=100, compass=40, map=0, vision=300, speed=30)


@dataclass(frozen=True, eq=False, kw_only=True)
class Demonstration(Result):
    """Four simulated flights: two fitted by each algorithm from a far start, and two held out."""

    simulation: Simulation
    calibration: Calibration
    paper: Calibration
    validation: Validation

    @property
    def recovery(self) -> pd.DataFrame:
        genes = {
            "true": TRUTH,
            "start": FAR_START,
            "default": self.calibration.genes,
            "paper": self.paper.genes,
        }
        table = pd.DataFrame({name: values.to_dict() for name, values in genes.items()}).loc[list(MAIN_GENES)]
        errors = {f"{name}_error": table[name] / table["true"] - 1 for name in ("default", "paper")}
        return table.assign(**errors).rename_axis("gene")

    def figures(self) -> dict[str, Any]:
        errors = self.validation.summary()["position_error"]
        return {"recovery": self.recovery.to_dict("index"), "position_error": errors}

    @property
    def verdict(self) -> str:
        worst = self.recovery[["default_error", "paper_error"]].abs().max()
        return (
            "From synthetic flights and a far start, the default search recovers compass, alignment, "
            f"cohesion and speed within {worst['default_error']:.0%}. The paper's algorithm is up to "
            f"{worst['paper_error']:.0%} out."
        )

    def answer(self) -> list[str]:
        table = self.recovery.iloc[:, :4].rename_axis(None).to_string(float_format="{:.1f}".format)
        return [self.verdict, table, self.validation.standing()]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"recovery.csv": self.recovery.reset_index()}

    def write(self, run: runs.RunFolder) -> None:
        self.simulation.save(run.path("simulate"))
        self.calibration.save(run.path("calibrate"))
        self.validation.save(run.path("validate"))


def demo(
    *, seed: int = 0, threads: int | None = None, progress: Progress = silent, **options: Any
) -> Demonstration:
    """Simulate four flights, calibrate on two of them by both algorithms, and validate on the others.

    Args:
        seed: Seed of the random numbers.
        threads: Threads to use. By default every core.
        progress: Called with a task, the part done and its total.
        **options: Those of `calibrate`.

    Returns:
        The three results, and the recovered genes beside the true ones.

    Example:
        >>> demo(replicates=1, generations=2).recovery  # a quick look
    """
    simulation = simulate(TRUTH, flights=4, seed=seed)
    made = simulation.tracks
    early = made.fixes["flight"].cat.codes < 2
    fitted, held_out = (
        replace(made, fixes=made.fixes[rows].reset_index(drop=True)) for rows in (early, ~early)
    )
    shared: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
    options = {"loft": EXAMPLE_LOFT, "start": FAR_START, "replicates": 4, **shared, **options}
    calibration = calibrate(fitted, **options)
    options.update(preset="paper", replicates=1)
    paper = calibrate(fitted, **options)
    return Demonstration(
        simulation=simulation,
        calibration=calibration,
        paper=paper,
        validation=validate(calibration, held_out, simulations=4, **shared),
        settings=calibration.options.to_dict(),
        synthetic=True,
    )

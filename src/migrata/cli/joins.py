"""`migrata fit` and `migrata otolith`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from migrata.cli import common
from migrata.cli.common import Out, Overrides, Overwrite, Seed, Threads
from migrata.cli.migration import ScenarioFile, read_scenario
from migrata.cli.tables import reads_tables
from migrata.cli.tracks import Files, reads_tracks

app = typer.Typer()
otolith = common.group("Virtual otoliths, and where fish with measured ones have been.")
app.add_typer(otolith, name="otolith")

OtolithFile = Annotated[
    Path, typer.Argument(help="The fractionation, mixing line and bands, as TOML.", metavar="OTOLITH")
]


@app.command()
@reads_tracks
def fit(
    scenario: ScenarioFile,
    files: Files,
    out: Out,
    speed: Annotated[
        str | None, typer.Option(help='Also fit the speed, within a range: "0-0.5 m/s".')
    ] = None,
    diffusivity: Annotated[
        str | None, typer.Option(help='Also fit the diffusivity, within a range: "1-5000 m2/s".')
    ] = None,
    leg: Annotated[str, typer.Option(help="The least time between the fixes that are used.")] = "3 d",
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    **layout: Any,
) -> None:
    """Fit a behaviour's parameters to tracks or tag recoveries."""
    from migrata import joins

    settings = read_scenario(scenario, overrides, seed)
    verb = partial(
        joins.fit_behaviour,
        settings,
        files,
        speed=speed,
        diffusivity=diffusivity,
        leg=leg,
        threads=threads,
        **layout,
    )
    common.carry_out(verb, out, overwrite, scenario)


@otolith.command()
def record(
    scenario: ScenarioFile,
    chemistry: OtolithFile,
    out: Out,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Swim a scenario's fish, and record the d18O that each lays down."""
    from migrata import joins

    settings = read_scenario(scenario, overrides, seed)
    verb = partial(joins.record_otoliths, settings, chemistry, threads=threads)
    common.carry_out(verb, out, overwrite, scenario)


@otolith.command()
@reads_tables
def locate(
    scenario: ScenarioFile,
    chemistry: OtolithFile,
    profiles: Annotated[Path, typer.Argument(help="Measured d18O by fish and band.", metavar="PROFILES")],
    out: Out,
    check: Annotated[
        int, typer.Option(help="Simulated fish on which to test the maps.", min=0, max=10_000)
    ] = 200,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Map where each measured fish probably was at each age."""
    from migrata import joins

    settings = read_scenario(scenario, overrides, seed)
    verb = partial(joins.locate, settings, chemistry, profiles, check=check, threads=threads, **reading)
    common.carry_out(verb, out, overwrite, scenario)

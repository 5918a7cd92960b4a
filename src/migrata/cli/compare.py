"""`migrata compare` and `explain`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from migrata.cli import common
from migrata.cli.common import Out, Overrides, Overwrite, Seed, Threads
from migrata.cli.migration import ScenarioFile, read_scenario

app = typer.Typer()


@app.command()
def compare(
    scenario: ScenarioFile,
    out: Out,
    seeds: Annotated[int, typer.Option(help="Replicates; each evolves the networks anew.", min=1)] = 3,
    objectives: Annotated[
        str | None,
        typer.Option(
            help="Objectives to evolve under, beside the scenario's, or 'none'. Default: all.", metavar="A,B"
        ),
    ] = None,
    latitude: Annotated[
        float | None, typer.Option(help="Count the fish that cross it. Default: half way to the ground.")
    ] = None,
    optimal: Annotated[bool, typer.Option(help="Solve for the fastest possible route.")] = True,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Set simple rules and evolved networks beside the fastest possible route."""
    from migrata import migration

    settings = read_scenario(scenario, overrides, seed)
    named = [name for name in common.comma_list(objectives) if name != "none"]
    verb = partial(
        migration.compare,
        settings,
        seeds=seeds,
        objectives=None if objectives is None else named,
        latitude=latitude,
        optimal=optimal,
        threads=threads,
    )
    common.carry_out(verb, out, overwrite, scenario)


@app.command()
def explain(
    scenario: ScenarioFile,
    out: Out,
    networks: Annotated[
        Path | None,
        typer.Option(
            help="A folder from `migrata evolve`. Default: behaviour.networks, or else evolve them now.",
            metavar="DIR",
        ),
    ] = None,
    date: Annotated[
        str | None, typer.Option(help="The day of the heading map. Default: when most fish are under way.")
    ] = None,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Map the heading that a network would choose, and find the senses that it relies on."""
    from migrata import migration

    settings = read_scenario(scenario, overrides, seed)
    verb = partial(migration.explain, settings, networks=networks, date=date, threads=threads)
    common.carry_out(verb, out, overwrite, scenario)

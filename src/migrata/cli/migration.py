"""`migrata simulate`, `evolve`, `init` and `demo`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from migrata.cli import common
from migrata.cli.common import Out, Overrides, Overwrite, Seed, Threads
from migrata.core.errors import InputError
from migrata.io import runs

if TYPE_CHECKING:
    from migrata.migration import Scenario

app = typer.Typer()

ScenarioFile = Annotated[
    Path, typer.Argument(help="A scenario; `migrata init` writes one.", metavar="SCENARIO")
]
Scheduler = Annotated[
    str | None, typer.Option(help="Work on the Dask cluster with this scheduler.", metavar="ADDRESS")
]
Resume = Annotated[bool, typer.Option("--resume", help="Carry on from the checkpoint in that folder.")]


def read_scenario(path: Path, overrides: list[str] | None, seed: int | None) -> "Scenario":
    from migrata.core.settings import parse_overrides
    from migrata.migration import Scenario

    return Scenario.from_file(
        path, parse_overrides(overrides or []) | ({} if seed is None else {"seed": seed})
    )


@app.command()
def simulate(
    scenario: ScenarioFile,
    out: Out,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    continue_from: Annotated[
        Path | None,
        typer.Option("--continue", help="An earlier run's folder, whose animals go on.", metavar="RUN"),
    ] = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Swim a scenario's fish through its ocean."""
    from migrata import migration

    if continue_from and out.resolve() == continue_from.resolve():
        raise InputError(f"{out} holds the run that is to be continued. Choose another --out.")
    verb = partial(
        migration.simulate,
        read_scenario(scenario, overrides, seed),
        continue_from=continue_from,
        threads=threads,
        trajectory_file=runs.working_file(out, "trajectories.nc"),
        checkpoint=out / runs.CHECKPOINT,
        scheduler=scheduler,
    )
    common.carry_out(verb, out, overwrite, scenario, resume=resume, keeps=runs.CHECKPOINT)


@app.command()
def evolve(
    scenario: ScenarioFile,
    out: Out,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Evolve the behaviour that takes the fish to their ground."""
    from migrata import migration

    verb = partial(
        migration.evolve,
        read_scenario(scenario, overrides, seed),
        threads=threads,
        checkpoint=out / runs.CHECKPOINT,
        scheduler=scheduler,
        trajectory_file=runs.working_file(out, "trajectories.nc"),
    )
    common.carry_out(verb, out, overwrite, scenario, resume=resume, keeps=runs.CHECKPOINT)


@app.command(context_settings={"allow_extra_args": True})
def init(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("scenario.toml"),
    ocean: Annotated[
        list[str] | None,
        typer.Option(help="Ocean files, to which the dates and the release are fitted.", metavar="FILES"),
    ] = None,
    kind: Annotated[
        str | None, typer.Option(help="The starting point: drift (the default), larvae, lice or migration.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", help="A key of the ocean table that the files need.", metavar="KEY=VALUE"),
    ] = None,
    with_ocean: Annotated[
        bool, typer.Option("--with-ocean", help="Also write a synthetic ocean.nc, so that it runs as it is.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Write a commented scenario to start from."""
    from migrata import migration
    from migrata.core.settings import parse_overrides

    # The shell turns `--ocean *.nc` into several arguments, of which only the first follows the option.
    if context.args and not ocean:
        raise InputError(
            f"Name one file to write. Ocean files go after --ocean, as in --ocean {context.args[0]}."
        )
    path = path / "scenario.toml" if path.is_dir() else path
    scenario = migration.init(
        path,
        [*(ocean or []), *context.args],
        kind=kind,
        overrides=parse_overrides(overrides or []),
        with_ocean=with_ocean,
        overwrite=overwrite,
    )
    verb = "evolve" if scenario.behaviour.kind == "network" else "simulate"
    if kind == "lice" and not ocean:
        first = " and, beside it, a synthetic fjord with 30 farms. Now"
    elif with_ocean or (kind and not ocean):
        first = f" and a synthetic {path.with_name('ocean.nc')}. Now"
    else:
        first = ". Now" if ocean else " as a start. Point ocean.files at your own files, then"
    if scenario.ocean.time != "dated":
        how = "holds them steady" if scenario.ocean.time == "steady" else "repeats them"
        typer.echo(f"The files do not cover the run's dates, so the scenario {how}.")
    typer.echo(f"Wrote {path}{first} run:\n  migrata {verb} {path} --out runs/first")


@app.command()
def export(
    run: Annotated[Path, typer.Argument(help="The folder of a simulation or an evolution.")],
    files: Annotated[list[Path], typer.Argument(help="Each a .geojson, .gpkg, .gif or .mp4.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Write a run's routes as lines for a GIS, or as an animation."""
    from migrata import migration

    for file in files:
        typer.echo(f"Wrote {migration.export_routes(run, file, overwrite=overwrite)}")


@common.demo.callback(invoke_without_command=True)
def demo(
    context: typer.Context,
    out: Out = Path("runs/demo"),
    threads: Threads = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
) -> None:
    if context.invoked_subcommand:
        return
    from migrata import migration

    verb = partial(migration.demo, seed=1 if seed is None else seed, threads=threads)
    common.carry_out(verb, out, overwrite)

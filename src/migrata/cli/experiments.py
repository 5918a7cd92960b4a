"""`migrata sweep`, `score` and `paper`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from migrata.cli import common
from migrata.cli.common import Out, Overrides, Overwrite, Seed, Threads
from migrata.cli.migration import ScenarioFile, Scheduler, read_scenario
from migrata.core.errors import InputError
from migrata.io import runs
from migrata.io.files import to_json

app = typer.Typer()

_SEEDS = "How many seeds, or a list such as 4,7,9."
Resume = Annotated[
    bool, typer.Option("--resume", help="Keep the finished runs in that folder, and do only the others.")
]


@app.command()
def sweep(
    scenario: ScenarioFile,
    out: Out,
    plan: Annotated[
        Path | None, typer.Argument(help="A file that says what to vary.", metavar="[PLAN]")
    ] = None,
    vary: Annotated[
        list[str] | None, typer.Option(help="A key and its values; repeatable.", metavar="KEY=A,B,C")
    ] = None,
    seeds: Annotated[str | None, typer.Option(help=_SEEDS)] = None,
    scheduler: Scheduler = None,
    threads: Threads = None,
    overrides: Overrides = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Run a scenario over lists of values and seeds. Ends with status 1 if some runs failed."""
    from migrata import migration
    from migrata.core.settings import parse_overrides

    settings = read_scenario(scenario, overrides, None)
    varied = dict(map(_key_and_values, vary or []))
    if len(varied) < len(vary or []):
        raise InputError("--vary names a key twice. List all its values at once, as in KEY=A,B,C.")
    given = {} if seeds is None else {"seeds": _seeds(seeds)}
    if plan:
        chosen = migration.SweepPlan.from_file(plan, given | {f"vary.{k}": v for k, v in varied.items()})
        typed = parse_overrides(overrides or [])  # --set has the last word over the plan's [set]
        chosen = chosen.model_copy(update={"set": {k: v for k, v in chosen.set.items() if k not in typed}})
    elif varied or given:
        chosen = migration.SweepPlan.from_dict(given | {"vary": varied}, scenario.parent, "The sweep")
    else:
        raise InputError("There is nothing to sweep. Name a plan file, or add --vary KEY=A,B,C or --seeds N.")
    options: dict[str, Any] = {"threads": threads, "finished": out / runs.FINISHED, "scheduler": scheduler}
    verb = partial(migration.sweep, settings, chosen, **options)
    result = common.carry_out(verb, out, overwrite, scenario, resume=resume, keeps=runs.FINISHED)
    if len(result.failed):
        raise typer.Exit(1)


@app.command()
def score(
    scenario: ScenarioFile,
    out: Out,
    survey: Annotated[
        Path | None,
        typer.Argument(help="A table of lon, lat and abundance. Default: survey.file.", metavar="[SURVEY]"),
    ] = None,
    threads: Threads = None,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank a scenario's fish and the simple swimmers by how well they agree with a survey."""
    from migrata import migration

    named = [f"survey.file={to_json(str(survey.resolve()))}"] if survey else []
    settings = read_scenario(scenario, [*(overrides or []), *named], seed)
    verb = partial(migration.score, settings, threads=threads)
    common.carry_out(verb, out, overwrite, scenario)


@app.command()
def paper(
    scenario: ScenarioFile,
    out: Out,
    seeds: Annotated[str, typer.Option(help=_SEEDS)] = "3",
    scheduler: Scheduler = None,
    threads: Threads = None,
    overrides: Overrides = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Run every experiment of Alrabeei, Rahman and Subbey, and set the figures beside theirs."""
    from migrata import migration

    settings = read_scenario(scenario, overrides, None)
    chosen = _seeds(seeds)
    options: dict[str, Any] = {"threads": threads, "finished": out / runs.FINISHED, "scheduler": scheduler}
    verb = partial(migration.paper, settings, seeds=chosen, **options)
    result = common.carry_out(verb, out, overwrite, scenario, resume=resume, keeps=runs.FINISHED)
    if result.failed:
        raise typer.Exit(1)


def _key_and_values(text: str) -> tuple[str, list[Any]]:
    from migrata.core.settings import parse_overrides

    key, equals, values = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--vary {text}: write it as KEY=A,B,C, such as 'fish.speed=0.2 m/s,0.3 m/s'.")
    for attempt in (values, f"[{values}]"):
        if isinstance(listed := parse_overrides([f"value={attempt}"])["value"], list):
            return key.strip(), listed
    return key.strip(), [parse_overrides([f"value={item}"])["value"] for item in common.comma_list(values)]


def _seeds(text: str) -> int | list[int]:
    items = common.comma_list(text)
    if not items or not all(item.isdecimal() for item in items) or text.strip() == "0":
        raise InputError(f"--seeds {text}: give how many, such as 5, or a list, such as 4,7,9.")
    return [int(item) for item in items] if "," in text else int(items[0])

"""The options of every command that reads tables."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from migrata.core.errors import InputError

Command = Callable[..., None]
# Each key of tables.TableOptions: its type, its help, and its flag if that is spelt otherwise.
TABLE_OPTIONS: dict[str, tuple[Any, ...]] = {
    "columns": (list[str], "ROLE=NAME gives a role, such as depth, to any column; repeatable.", "--column"),
    "where": (list[str], "COLUMN=VALUE chooses rows, as do '> 5' and 2004..2008; repeatable."),
    "ignore": (list[str], "Column to pass over; repeatable."),
    "missing": (list[str], "Code that stands for a blank, such as -999; repeatable."),
    "sheet": (list[str], "Sheet of a spreadsheet; repeat it for each spreadsheet in turn."),
    "separator": (str, "Character between cells, or tab or space."),
    "encoding": (str, "Encoding of text tables, such as cp1251."),
}
_PAIRS = {"columns": ("--column", "depth=pressure"), "where": ("--where", "species=cod")}


def with_options(command: Command, options: Mapping[str, tuple[Any, ...]]) -> Command:
    """Give a command these options. Those that the user sets arrive among its keywords."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name in options:
            if given[name] in (None, [], ()):
                del given[name]
            elif name in _PAIRS:
                flag, example = _PAIRS[name]
                given[name] = grouped_pairs(flag, given[name], example)
        command(**given)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    for name, (kind, help, *flags) in options.items():
        option = typer.Option(*flags or [f"--{name.replace('_', '-')}"], help=help, rich_help_panel="Reading")
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def reads_tables(command: Command) -> Command:
    """Give a command the options of every table, as its `**reading`."""
    return with_options(command, TABLE_OPTIONS)


def grouped_pairs(flag: str, texts: list[str] | None, example: str) -> dict[str, list[str]]:
    """The values of a repeatable option such as `--where species=cod`, by what stands before the `=`."""
    pairs: dict[str, list[str]] = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InputError(f"{flag} {text} needs two parts, as in {flag} {example}.")
        pairs.setdefault(name, []).append(value)
    return pairs

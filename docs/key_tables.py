"""The manual's tables of keys and senses, made from the code. `python docs/api.py` writes them.

A table stands between `<!-- keys: migration.Scenario.time -->` and `<!-- end -->`. The marker names a public
settings class and the way to one of its tables, and may go on to list some of that table's keys. A key's
meaning is the docstring under its field. `<!-- senses -->` is the table of the engine's senses.
"""

import ast
import importlib
import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from migrata.core.settings import Settings, models_in
from migrata.io.tables import TableOptions
from migrata.migration.engine.declarations import PROCESSES

MARKED = re.compile(r"(?ms)^<!-- (keys: .*?|senses) -->\n.*?^<!-- end -->")
_LARGER_UNITS = {"s": ("h", 3600), "m": ("km", 1000)}
_PLAIN_UNITS = {"1": "", "1e-3": "", "degree_Celsius": "°C", "K": "°C", "degree": "°"}


@cache
def _docstrings(model: type) -> dict[str, str]:
    """Those under the fields that a class declares itself."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(model))).body
    return {
        field.target.id: " ".join(text.value.value.split())
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def meaning(model: type[Settings], key: str) -> str:
    """Empty if the key has no docstring."""
    found = (_docstrings(each).get(key) for each in model.__mro__ if issubclass(each, Settings))
    return next(filter(None, found), "")


def own_keys(model: type[Settings]) -> list[str]:
    """Without the options of every table, which files.md describes."""
    shared = TableOptions.model_fields if issubclass(model, TableOptions) else {}
    return [key for key in model.model_fields if key not in shared]


def default(model: type[Settings], key: str) -> str:
    """As it would be typed in a settings file. Empty if it is nothing, or depends on other things."""
    field = model.model_fields[key]
    if field.is_required():
        return "required"
    value = model.model_construct().model_dump(mode="json", include={key})[key]
    if value in (None, []) or isinstance(value, dict):
        return ""
    unit = (field.json_schema_extra or {}).get("search", [""])[0]  # a flock's gene is a bare number
    return f"`{json.dumps(_shortened(value))}` {unit}".strip()


def _shortened(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    quantity = re.fullmatch(r"([\d.]+) (\S+)", value) if isinstance(value, str) else None
    if not quantity:
        return value
    number = float(quantity[1])
    unit = _in_words(quantity[2])
    larger, size = _LARGER_UNITS.get(unit, ("", 0))
    return f"{number / size:g} {larger}" if 0 < size <= number else f"{number:g} {unit}"


def _in_words(unit: str) -> str:
    return re.sub(r"(\w+)-1", r"per \1", unit).strip()


def listed(marker: str) -> tuple[type[Settings], list[str]]:
    """The table and the keys that a marker names."""
    path, *keys = marker.removeprefix("keys: ").split()
    package, name, *tables = path.split(".")
    model = getattr(importlib.import_module(f"migrata.{package}"), name)
    for table in tables:
        model = next(models_in(model.model_fields[table].annotation))
    return model, keys or own_keys(model)


def table(model: type[Settings], keys: list[str]) -> str:
    rows = [(f"`{key}`", default(model, key), meaning(model, key)) for key in keys]
    return _markdown(("Key", "Default", "Meaning"), rows)


def _sense_rows() -> Iterator[tuple[str, ...]]:
    """The parts of a bearing are left to the page's own words."""
    for sense in (quantity for process in PROCESSES for quantity in process.quantities):
        is_part = sense.name.endswith(("_east", "_north")) and sense.unit == "1"
        if sense.sensed and not is_part:
            unit = " ".join(_PLAIN_UNITS.get(word, word) for word in sense.unit.split())
            yield f"`{sense.name}`", _in_words(unit), sense.meaning


def _markdown(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(head, *rows, strict=True) if any(column[1:])]
    lines = ["| " + " | ".join(row) + " |" for row in zip(*columns, strict=True)]
    lines.insert(1, "|---" * len(columns) + "|")
    return "\n".join(lines)


def _between_markers(marked: re.Match[str]) -> str:
    marker = marked[1]
    if marker == "senses":
        text = _markdown(("Sense", "Unit", "Meaning"), sorted(_sense_rows()))
    else:
        text = table(*listed(marker))
    return f"<!-- {marker} -->\n{text}\n\n<!-- end -->"


def refreshed(page: Path) -> str:
    return MARKED.sub(_between_markers, page.read_text(encoding="utf-8"))

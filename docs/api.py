"""Write api.md, and the tables of keys in the other pages, from the docstrings: `python docs/api.py`."""

import doctest
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import key_tables

from migrata import InputError
from migrata.core.settings import Settings
from migrata.report import Result

PACKAGES = ("migration", "ocean", "tracks", "flock", "origin", "maturation", "fitness", "joins")
PAGE = Path(__file__).with_suffix(".md")
HEAD = """# API reference

Made from the docstrings by `python docs/api.py`. [Python](python.md) has the first steps.
Import a study with `from migrata import migration`, and so on.
"""
_SECTION = re.compile(r"(?m)^(Args|Attributes|Returns|Yields|Raises|Examples?):\n")


def public(package: str) -> Iterator[tuple[str, Any]]:
    """The functions, and then the classes, that a package exports."""
    module = importlib.import_module(f"migrata.{package}")
    items = [(f"{package}.{name}", getattr(module, name)) for name in module.__all__]
    yield from (item for item in items if inspect.isfunction(item[1]))
    yield from (item for item in items if inspect.isclass(item[1]))


def sections(item: Any) -> dict[str, str]:
    """The parts of an object's own docstring by their headings. The opening has the heading ""."""
    opening, *rest = _SECTION.split(inspect.cleandoc(item.__doc__ or ""))
    parts = {name: textwrap.dedent(text).strip() for name, text in zip(rest[::2], rest[1::2], strict=True)}
    return {"": opening.strip(), **parts}


def entries(text: str) -> list[tuple[str, str]]:
    """The names and meanings in a section such as Args."""
    return [
        (name, " ".join(meaning.split()))
        for name, meaning in re.findall(r"(?m)^(\S[^:\n]*):(.*(?:\n .*)*)", text)
    ]


def describe(name: str, item: Any, level: str = "###") -> Iterator[str]:
    yield f"{level} `{name}`"
    if inspect.isfunction(item):
        yield "```python\n" + textwrap.fill(name + _signature(item), 100, subsequent_indent="    ") + "\n```"
    for heading, text in sections(item).items():
        if heading in ("Args", "Attributes"):
            yield "\n".join(f"- `{key}`: {meaning}" for key, meaning in entries(text))
        elif heading.startswith("Example"):
            examples = doctest.DocTestParser().get_examples(text)
            code = "".join(each.source + textwrap.indent(each.want, "# ") for each in examples)
            yield f"```python\n{code}```"
        elif text:
            yield f"**{heading}:** {' '.join(text.split())}" if heading else text
    if inspect.isclass(item) and issubclass(item, Settings) and item.model_fields:
        yield key_tables.table(item, key_tables.own_keys(item))
    for method, member in list(vars(item).items()) if inspect.isclass(item) else ():
        function = getattr(member, "__func__", member)
        # Methods with an example are meant for users.
        if inspect.isfunction(function) and method[0] != "_" and "Example" in sections(function):
            yield from describe(f"{item.__name__}.{method}", function, "####")


def _signature(function: Any) -> str:
    shown = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, str | int | float | tuple | None):
            default = ...
        if parameter.name not in ("self", "cls"):
            shown.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def reference() -> str:
    parts = [HEAD.strip(), "## In every study"]
    for shared in (Result, Settings, InputError):
        parts += describe(shared.__name__, shared)
    for package in PACKAGES:
        parts.append(f"## {package}")
        for name, item in public(package):
            parts += describe(name, item)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
    for page in PAGE.parent.glob("*.md"):
        page.write_text(key_tables.refreshed(page), encoding="utf-8")

"""The error that users see, and the wording shared by its messages."""

import difflib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

_arguments: Sequence[str] | None = None  # not a context variable, which worker threads would not see


class InputError(ValueError):
    """Something that the user can put right. The message names the file, the place and the cure.

    Args:
        reason: What is wrong, and how to mend it.
        source: The file, table or setting at fault. It leads the message.

    Example:
        >>> str(InputError("line 3 has no latitude. Fill it in.", source="fish.csv"))
        'fish.csv: line 3 has no latitude. Fill it in.'
    """

    def __init__(self, reason: str, source: object = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.source = None if source is None else str(source)

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}" if self.source else self.reason


@contextmanager
def about(source: object) -> Iterator[None]:
    """Give this source to any InputError from the block that has none of its own."""
    try:
        yield
    except InputError as error:
        if error.source is None and source is not None and not error.reason.startswith(str(source)):
            error.source = str(source)
        raise


@contextmanager
def command_line(arguments: Sequence[str]) -> Iterator[None]:
    """Within the block, messages speak of flags instead of keywords."""
    global _arguments
    previous = _arguments
    _arguments = arguments
    try:
        yield
    finally:
        _arguments = previous


def command_arguments() -> Sequence[str] | None:
    """What was typed after `migrata`, or None in a Python call."""
    return _arguments


def option(name: str, value: object = None, *, flag: str | None = None) -> str:
    """An option as its reader would type it: `zone="UTC"` in Python, `--zone UTC` on the command line.

    Without a value it is `zone=` or `--zone`. `flag` is the command line's spelling, of the name or of the
    whole, where that does not follow from the keyword.
    """
    if _arguments is None:
        return f"{name}=" + ("" if value is None else repr(value).replace("'", '"'))
    if flag and " " in flag:
        return flag
    flag = flag or f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {_typed(item, f'{key}=')}" for key, item in value.items())
    return f"{flag} {_typed(value)}"


def command(typed: str, call: str) -> str:
    """A command as its reader would run it: `migrata evolve`, or `migration.evolve()` in Python."""
    return f"`{call}()`" if _arguments is None else f"`migrata {typed}`"


def _typed(value: object, prefix: str = "") -> str:
    return shlex.quote(
        prefix + (",".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
    )


def suggestion(given: str, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice, or lists them all where none is close."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    close = difflib.get_close_matches(given.casefold(), names, n=1)
    if close:
        return f"Did you mean '{names[close[0]]}'?"
    return f"Choose from: {listing(names.values(), most=30)}."


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

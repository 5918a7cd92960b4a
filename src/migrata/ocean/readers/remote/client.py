"""Requests over a connection that may fail."""

import html
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

import requests

from migrata.core.errors import InputError

WAITS = (1, 2, 4)
"""Seconds before each further attempt."""
_PATIENCE = 120  # seconds without a byte from the server
_MOST_HELD = 256 * 2**20  # bytes of replies
_LONGEST_QUOTE = 300  # characters
_TOO_LARGE = re.compile(r"too (big|large|much)|exceeds? .*\b(size|limit|max)", re.IGNORECASE)
_OPENDAP_ERROR = re.compile(rb"\s*Error\s*\{")
_afresh = ContextVar("afresh", default=False)

T = TypeVar("T")


class Absent(InputError):
    """The server has no such thing, or will not say."""


class TooLarge(InputError):
    """The server will not send so much at once."""


class _Reply(NamedTuple):
    body: bytes
    tag: str | None  # by which the server can say that it is unchanged


@contextmanager
def afresh() -> Iterator[None]:
    """Within the block, the server is asked even for what it has sent already."""
    token = _afresh.set(True)
    try:
        yield
    finally:
        _afresh.reset(token)


class Client:
    """Asks one address for things. Its latest replies stay in memory, since a chunk may hold many records.

    Attributes:
        has_news: Whether a reply has come since this was last set to False.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self.has_news = False
        self._session = requests.Session()
        self._lock = threading.Lock()
        self._held: OrderedDict[tuple[str, str], _Reply] = OrderedDict()
        self._held_bytes = 0

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Client, (self.address,)

    def get(self, ending: str, parse: Callable[[bytes], T], part: slice | None = None) -> T:
        """What `parse` makes of the first whole reply to the address with this ending, or of `part` of it."""
        key = ending, _byte_range(part) if part else ""
        with self._lock:
            held = self._held.get(key)
            if held:
                self._held.move_to_end(key)
        if held and not _afresh.get():
            return parse(held.body)
        for wait in (*WAITS, None):
            try:
                reply = self._ask(ending, part, held)
                parsed = parse(reply.body)
            except InputError:
                raise
            except Exception as error:  # a reply cut short fails in whichever library was parsing it
                if wait is None:
                    cause = error if isinstance(error, _Failure) else type(error).__name__
                    reason = f"no whole answer in {len(WAITS) + 1} attempts ({cause})."
                    cure = "Check the address and the connection, and run this again."
                    raise InputError(f"{reason} {cure}", self.address) from error
                time.sleep(wait)
            else:
                break
        self._hold(key, reply)
        self.has_news |= not _afresh.get()
        return parsed

    def _ask(self, ending: str, part: slice | None, held: _Reply | None) -> _Reply:
        headers = {"Range": _byte_range(part)} if part else {}
        if held and held.tag:
            headers["If-None-Match"] = held.tag
        response = self._session.get(self.address + ending, headers=headers, timeout=_PATIENCE)
        status = response.status_code
        if held and status == 304:
            return held
        if status < 300 and not _OPENDAP_ERROR.match(response.content):
            body = response.content[part] if part and status != 206 else response.content
            return _Reply(body, response.headers.get("ETag"))
        said = _said(response)
        if status == 413 or (status != 429 and _TOO_LARGE.search(said)):
            raise TooLarge(f"{said}.", self.address)
        if status == 401:
            raise InputError(f"{said}. Put your name and password for it in ~/.netrc.", self.address)
        if status in (400, 403, 404, 410):
            raise Absent(f"{said}.", self.address)
        raise _Failure(said)

    def _hold(self, key: tuple[str, str], reply: _Reply) -> None:
        with self._lock:
            earlier = self._held.pop(key, None)
            self._held[key] = reply
            self._held_bytes += len(reply.body) - (len(earlier.body) if earlier else 0)
            while self._held_bytes > _MOST_HELD:
                self._held_bytes -= len(self._held.popitem(last=False)[1].body)


class _Failure(Exception):
    """An answer that may be another the next time."""


def _byte_range(part: slice) -> str:
    if part.start < 0:
        return f"bytes={part.start}"
    return f"bytes={part.start}-{'' if part.stop is None else part.stop - 1}"


def _said(response: requests.Response) -> str:
    """The server's own words, from OPeNDAP's form for errors, from a page, or from plain text."""
    text = response.content[:20_000].decode(errors="replace")
    stated = re.search(r'message\s*=\s*"(.*)"', text, re.DOTALL)
    text = stated[1] if stated else re.sub(r"(?is)<(head|style|script)\b.*?</\1>|<[^>]*>", " ", text)
    words = "".join(filter(str.isprintable, " ".join(html.unescape(text).split())))[:_LONGEST_QUOTE]
    answer = f"the server answered {response.status_code}"
    return f'{answer}, "{words}"' if words else f"{answer} ({response.reason})"

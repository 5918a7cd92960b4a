"""Addresses as files, cut to the dates of a run."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.dates import to_seconds
from migrata.ocean.readers import conventions
from migrata.ocean.readers.calendars import find_time, read_stamps
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.remote.server import Server
from migrata.ocean.settings import OceanSettings


def open_addresses(settings: OceanSettings) -> list["Remote"]:
    """Only their headers and dates are fetched. One that has none of the `dates` is left out."""
    remotes = [Remote(Server(address, bool(settings.absent_chunks))) for address in settings.addresses]
    if settings.dates and settings.time != "cyclic":
        start, end = sorted(map(to_seconds, [settings.at] * 2 if settings.at else settings.dates))
        # Addresses with the same variables continue one another in time.
        series = defaultdict(list)
        for remote in remotes:
            for dim, seconds in remote.time_axes(settings):
                series[frozenset(remote.server.variables), dim].append((remote, seconds))
        for (_, dim), parts in series.items():
            first, last = _needed(np.unique(np.concatenate([seconds for _, seconds in parts])), start, end)
            for remote, seconds in parts:
                kept = np.flatnonzero((seconds >= first) & (seconds <= last))
                remote.spans[dim] = range(kept[0], kept[-1] + 1) if len(kept) else range(0)
    return [remote for remote in remotes if not remote.spans or any(remote.spans.values())]


def _needed(seconds: np.ndarray, start: float, end: float) -> tuple[float, float]:
    """The records round some dates, and one more each side, since a mean may be stamped off its middle.

    All of them where they miss the dates, so that the refusal can say what there is.
    """
    step = np.diff(seconds).max(initial=0)
    if start < seconds[0] - step or end > seconds[-1] + step:
        return seconds[0], seconds[-1]
    before, after = int(seconds.searchsorted(start, "right")) - 2, int(seconds.searchsorted(end)) + 1
    return seconds[max(before, 0)], seconds[min(after, len(seconds) - 1)]


class Remote:
    """One address. `spans` are the indices in use along some of its dimensions."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.spans: dict[str, range] = {}

    def time_axes(self, settings: OceanSettings) -> Iterator[tuple[str, np.ndarray]]:
        """Each dimension that has real dates, with their seconds since 1970."""
        whole = self.file()
        seen = set()
        conventions.amend(whole)
        for variable in whole.variables.values():
            with suppress(InputError):  # it is raised again if the variable is wanted
                time = find_time(whole, variable, settings)
                if time and time.dims and time.dims not in seen:
                    seen.add(time.dims)
                    if not (stamps := read_stamps(whole, time, settings)).climatology:
                        yield time.dims[0], stamps.seconds

    def file(self) -> File:
        address = self.server.address
        variables = {}
        for name, header in self.server.variables.items():
            spans = {dim: self.spans.get(dim, range(size)) for dim, size in header.sizes.items()}
            sizes = {dim: len(span) for dim, span in spans.items()}
            stored = _OnServer(self.server, name, tuple(spans.values()))
            variables[name] = Variable(name, address, sizes, dict(header.attrs), header.dtype.kind, stored)
        return File(address, dict(self.server.attrs), variables)


@dataclass(frozen=True, eq=False)
class _OnServer:
    server: Server
    name: str
    spans: tuple[range, ...]

    def __getitem__(self, index: tuple[int | slice, ...]) -> np.ndarray:
        wanted = [span[part] for span, part in zip(self.spans, index, strict=True)]
        shape = [len(part) for part in wanted if isinstance(part, range)]
        if not all(shape):
            return np.empty(shape)
        block = tuple(part if isinstance(part, range) else range(part, part + 1) for part in wanted)
        return self.server.fetch(self.name, block).reshape(shape)

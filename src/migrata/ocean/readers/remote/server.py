"""The dataset at an address, by whichever protocol serves it, and watched for changes."""

from typing import NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.readers.remote.client import Absent, Client, afresh
from migrata.ocean.readers.remote.datasets import Block, Dataset
from migrata.ocean.readers.remote.opendap import Opendap
from migrata.ocean.readers.remote.web_zarr import WebZarr

_SAMPLE = 16  # values


class _Sample(NamedTuple):
    """A few values that a variable was found to hold."""

    block: Block
    values: np.ndarray
    merit: tuple[bool, int]  # whether they are neither 0 nor missing, and how late their record is


class Server:
    """It gives the values of one version of a dataset, or none.

    Servers drop old records, revise forecasts and move grids, all under one address. So after each fetch it
    looks again at some values that it had before: of the dates, and of the variable's latest record.
    """

    def __init__(self, address: str, fill_absent: bool = False) -> None:
        self.address = address
        self._client = Client(address)
        self._dataset = _connect(self._client, fill_absent)
        self.attrs = self._dataset.attrs
        self.variables = self._dataset.variables
        self._times = [name for name, one in self.variables.items() if one.holds_times or name == "time"]
        self._samples: dict[str, _Sample] = {}
        self._has_changed = False

    def fetch(self, name: str, block: Block) -> np.ndarray:
        """Part of a variable, as it is stored."""
        try:
            values = self._dataset.fetch({name: block})[name]
        except InputError as error:
            self._check(list(self._samples))  # a change may be the cause
            if isinstance(error, Absent):
                error.reason = (
                    f"for '{name}', {error.reason} Run this again later, or ask the server's keepers."
                )
            raise
        if self._client.has_news or self._has_changed:
            self._client.has_news = False
            self._check([name, *self._times] if name in self._samples else list(self._samples))
        self._take_sample(name, block, values)
        return values

    def _check(self, names: list[str]) -> None:
        samples = {name: self._samples[name] for name in names if name in self._samples}
        said = ""
        if samples and not self._has_changed:
            try:
                with afresh():
                    now = self._dataset.fetch({name: sample.block for name, sample in samples.items()})
                self._has_changed = any(
                    now[name].tobytes() != one.values.tobytes() for name, one in samples.items()
                )
            except Absent as error:
                self._has_changed = True
                said = f" Now {error.reason}"
            except InputError:
                self._client.has_news = True
                if samples.keys() - self._times:
                    self._check(self._times)  # an archive that has shrunk lacks its last record
                raise
        if self._has_changed:
            raise InputError(
                f"its dates or values changed while it was being read.{said} Run this again. For a long run, "
                "first make a copy with `migrata ocean download`.",
                self.address,
            )

    def _take_sample(self, name: str, block: Block, values: np.ndarray) -> None:
        header = self.variables[name]
        if values.dtype.kind not in "fiu":
            return
        marks = [header.attrs.get(key, 0) for key in ("_FillValue", "missing_value")]
        telling = np.flatnonzero(np.isfinite(values) & ~np.isin(values, np.hstack([0, *marks])))
        place = np.unravel_index(telling[len(telling) // 2] if len(telling) else 0, values.shape)
        length = 1 if name in self._times else _SAMPLE
        part = [slice(index, index + 1) for index in place[:-1]] + [slice(i, i + length) for i in place[-1:]]
        own = tuple(span[cut] for span, cut in zip(block, part, strict=True))
        time_dims = {dim for time in self._times for dim in self.variables[time].sizes}
        record = sum(span[0] for span, dim in zip(own, header.sizes, strict=True) if dim in time_dims)
        merit = len(telling) > 0, record
        if name not in self._samples or merit > self._samples[name].merit:
            self._samples[name] = _Sample(own, np.array(values[tuple(part)]), merit)


def _connect(client: Client, fill_absent: bool) -> Dataset:
    refusals = []
    for as_zarr in (True, False) if ".zarr" in client.address else (False, True):
        try:
            dataset: Dataset = WebZarr(client, fill_absent) if as_zarr else Opendap(client)
        except Absent as refusal:
            refusals.append(f": {refusal.reason.rstrip('.')}")
            continue
        if dataset.variables:
            return dataset
    raise InputError(
        f"there is no OPeNDAP dataset or Zarr store here{''.join(refusals[:1])}. Give the 'Data URL' of a "
        "server's OPeNDAP page, or the folder of a Zarr store with consolidated metadata.",
        client.address,
    )

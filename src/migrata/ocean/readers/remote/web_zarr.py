"""A Zarr store on a web server."""

import asyncio
from collections.abc import Mapping
from typing import Any

import numpy as np
from zarr.abc.store import OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.storage import MemoryStore

from migrata.core.errors import InputError
from migrata.ocean.readers.remote import client
from migrata.ocean.readers.remote.client import Absent, Client
from migrata.ocean.readers.remote.datasets import Block, Header
from migrata.ocean.readers.zarr_stores import CheckedStore


class WebZarr:
    def __init__(self, asker: Client, fill_absent: bool) -> None:
        self._address = asker.address
        files = _WebFiles(asker)
        try:
            self._dataset = CheckedStore(files, asker.address, fill_absent, client.WAITS).dataset()
        except FileNotFoundError:
            raise files.refusal or Absent("it is empty.", asker.address) from None
        self.attrs = self._dataset.attrs
        self.variables = {
            str(name): Header({str(dim): size for dim, size in one.sizes.items()}, one.attrs, one.dtype)
            for name, one in self._dataset.variables.items()
        }

    def fetch(self, blocks: Mapping[str, Block]) -> dict[str, np.ndarray]:
        return {name: self._read(name, block) for name, block in blocks.items()}

    def _read(self, name: str, block: Block) -> np.ndarray:
        try:
            values = self._dataset.variables[name][
                tuple(slice(s.start, s.stop, s.step) for s in block)
            ].values
        except InputError:
            raise
        except Exception as error:  # each codec has errors of its own
            reason = f"a chunk does not fit the store's metadata ({error})."
            raise Absent(reason, self._address) from error
        return values.astype(str) if values.dtype.kind in "OT" else values


class _WebFiles(MemoryStore):
    """The files under an address. To Zarr it is an empty store that cannot be listed, but answers `get`."""

    def __init__(self, asker: Client) -> None:
        super().__init__(read_only=True)
        self._client = asker
        self.refusal: Absent | None = None

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        part = None
        match byte_range:
            case RangeByteRequest():
                part = slice(byte_range.start, byte_range.end)
            case OffsetByteRequest():
                part = slice(byte_range.offset, None)
            case SuffixByteRequest():
                part = slice(-byte_range.suffix, None)
        try:
            return await asyncio.to_thread(self._client.get, f"/{key}", prototype.buffer.from_bytes, part)
        except Absent as refusal:  # a bucket that may not be listed answers 403 for what it lacks
            self.refusal = refusal
            return None

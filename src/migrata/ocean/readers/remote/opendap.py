"""A dataset served by OPeNDAP, version 2.

pydap parses the replies. The NetCDF library is not used, since it gives wrong values for a reply that was cut
short, and raises no error.
"""

import io
import math
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from pydap.handlers.dap import unpack_dap2_data
from pydap.model import BaseType, GridType
from pydap.parsers.das import add_attributes, parse_das
from pydap.parsers.dds import dds_to_dataset

from migrata.ocean.readers.remote.client import Absent, Client, TooLarge
from migrata.ocean.readers.remote.datasets import Block, Header


class _WholeReads(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        found = super().read(size)
        if len(found) != size:
            raise EOFError
        return found


class Opendap:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._too_many = math.inf  # the fewest values that the server has refused to send at once
        dataset = client.get(".dds", lambda reply: dds_to_dataset(reply.decode()))
        said = client.get(".das", lambda reply: parse_das(reply.decode(errors="replace")))
        self.attrs = _plain(said.get("NC_GLOBAL", {}) | said)
        add_attributes(dataset, said)
        self.variables: dict[str, Header] = {}
        self._ids = {}
        for variable in dataset.children():
            array = variable.array if isinstance(variable, GridType) else variable
            if isinstance(array, BaseType):
                name = unquote(variable.name)
                attrs = _plain(variable.attributes)
                dims = array.dims or [f"{name}_{axis}" for axis in range(len(array.shape))]
                # The protocol has no signed byte, so servers say when they mean one.
                is_signed = array.dtype == np.uint8 and attrs.get("_Unsigned") == "false"
                dtype = np.dtype("i1") if is_signed else array.dtype.newbyteorder("=")
                self.variables[name] = Header(dict(zip(dims, array.shape, strict=True)), attrs, dtype)
                self._ids[name] = array.id

    def fetch(self, blocks: Mapping[str, Block]) -> dict[str, np.ndarray]:
        size = sum(math.prod(map(len, block)) for block in blocks.values())
        if size < self._too_many:
            try:
                return self._request(blocks)
            except TooLarge:
                if size == 1:
                    raise
                self._too_many = size
        return {name: self._in_halves(name, block) for name, block in blocks.items()}

    def _in_halves(self, name: str, block: Block) -> np.ndarray:
        axis = next((axis for axis, span in enumerate(block) if len(span) > 1), None)
        if axis is None:
            return self._request({name: block})[name]
        middle = len(block[axis]) // 2
        halves = [
            (*block[:axis], half, *block[axis + 1 :]) for half in (block[axis][:middle], block[axis][middle:])
        ]
        return np.concatenate([self.fetch({name: half})[name] for half in halves], axis)

    def _request(self, blocks: Mapping[str, Block]) -> dict[str, np.ndarray]:
        def parse(reply: bytes) -> dict[str, np.ndarray]:
            layout, values = reply.split(b"\nData:\n", 1)
            dataset = dds_to_dataset(layout.decode())
            sent = unpack_dap2_data(_WholeReads(values), dataset)
            found = {unquote(one.name): part for one, part in zip(dataset.children(), sent, strict=True)}
            return {name: self._as_array(name, found[name], block) for name, block in blocks.items()}

        wanted = ",".join(
            self._ids[name] + quote("".join(f"[{span[0]}:{span.step}:{span[-1]}]" for span in block), ":")
            for name, block in blocks.items()
        )
        return self._client.get(f".dods?{wanted}", parse)

    def _as_array(self, name: str, sent: Any, block: Block) -> np.ndarray:
        while isinstance(sent, list | tuple):
            sent = sent[0]
        if np.size(sent) != math.prod(map(len, block)):
            raise Absent("the server sent other values than were asked for.", self._client.address)
        values = np.reshape(sent, list(map(len, block)))
        dtype = self.variables[name].dtype
        return values.astype(dtype if dtype.kind in "fiu" else str)


def _plain(attrs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attrs.items() if not isinstance(value, dict)}

"""From the numbers that a file stores to the values that they stand for, in one compiled pass."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from migrata.core.compiling import kernel

# What NetCDF leaves in a value that was never written. Bytes have such a value only where they are packed.
_DEFAULT_FILL = {"i2": -32767, "u2": 2**16 - 1, "i4": 1 - 2**31, "u4": 2**32 - 1}
_DEFAULT_PACKED_FILL = _DEFAULT_FILL | {"i1": -127, "u1": 255}
_HUGE = 1e19  # anything larger is some program's mark for a missing value
_BLOCK = 2048  # values, which stay in cache while each mark is looked for


class Packing(NamedTuple):
    """Valid ranges are ignored: files often have them wrong."""

    kind: np.dtype  # as which the stored bits are read
    marks: np.ndarray  # of that kind: the numbers that stand for no value
    scale: float
    offset: float

    @classmethod
    def of(cls, attrs: Mapping[str, Any], stored: np.dtype) -> Self:
        stored = np.dtype("u1") if stored.kind == "b" else stored.newbyteorder("=")
        unsigned = str(attrs.get("_Unsigned", "")).strip().lower() == "true" and stored.kind == "i"
        default = (_DEFAULT_PACKED_FILL if "scale_factor" in attrs else _DEFAULT_FILL).get(
            stored.str[1:], np.nan
        )
        fill = attrs.get("_FillValue", -1 if unsigned and default < 0 else default)
        marks = np.r_[np.ravel(fill), np.ravel(attrs.get("missing_value", np.nan))].astype(float)
        marks = marks[np.abs(marks) <= _HUGE]
        if stored.kind != "f":
            marks = marks[
                (marks % 1 == 0) & (marks >= np.iinfo(stored).min) & (marks <= np.iinfo(stored).max)
            ]
        kind = np.dtype(f"u{stored.itemsize}") if unsigned else np.dtype("f4") if stored == "f2" else stored
        scale, offset = (
            float(np.ravel(attrs.get(key, usual))[0])
            for key, usual in (("scale_factor", 1), ("add_offset", 0))
        )
        return cls(kind, np.unique(marks.astype(stored).astype(kind)), scale, offset)

    def unpack(self, raw: np.ndarray, dtype: type) -> np.ndarray:
        """NaN where missing."""
        values: np.ndarray = np.empty(raw.shape, dtype)
        flat = np.require(raw, self.kind, ["C", "W"]).reshape(-1)
        number = values.dtype.type
        _unpack(flat, self.marks, number(self.scale), number(self.offset), values.reshape(-1))
        return values


@kernel
def _unpack(raw: np.ndarray, marks: np.ndarray, scale: float, offset: float, values: np.ndarray) -> None:
    number = values.dtype.type
    nothing = number(np.nan)
    huge = number(_HUGE)
    for first in range(0, len(raw), _BLOCK):
        block = np.uintp(first), np.uintp(min(first + _BLOCK, len(raw)))
        for at in range(*block):
            value = number(raw[at])
            values[at] = value * scale + offset if abs(value) <= huge else nothing
        for mark in marks:
            for at in range(*block):
                values[at] = nothing if raw[at] == mark else values[at]

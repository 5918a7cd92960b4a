"""What each protocol gives of the dataset at an address."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

Block = tuple[range, ...]
"""Some indices along each of a variable's dimensions."""


class Header(NamedTuple):
    sizes: dict[str, int]
    attrs: dict[str, Any]
    dtype: np.dtype

    @property
    def holds_times(self) -> bool:
        return len(self.sizes) <= 1 and " since " in str(self.attrs.get("units", "")).lower()


class Dataset(Protocol):
    attrs: dict[str, Any]
    variables: dict[str, Header]

    def fetch(self, blocks: Mapping[str, Block]) -> dict[str, np.ndarray]:
        """A block of each of some variables, as they are stored."""

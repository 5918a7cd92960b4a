"""What a `Recording` is handed, without the fish that are not at sea: to be sent, or journalled."""

from typing import NamedTuple

import numpy as np


class Records(NamedTuple):
    span: slice
    present: np.ndarray  # bool [fish, record]
    values: np.ndarray  # [x, y and the senses; those present]

    @classmethod
    def of(cls, span: slice, values: np.ndarray) -> "Records":
        present = ~np.isnan(values[0])
        flat = values.reshape(len(values), -1)
        return cls(span, present, flat if present.all() else flat.compress(present.ravel(), axis=1))

    def unpacked(self) -> np.ndarray:
        shape = len(self.values), *self.present.shape
        if self.present.all():
            return self.values.reshape(shape)
        values = np.full(shape, np.nan)
        values[:, self.present] = self.values
        return values

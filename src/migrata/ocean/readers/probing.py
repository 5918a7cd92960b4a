"""Learning what files hold from a few of their records."""

from collections.abc import Callable

import numpy as np

from migrata.ocean.fields.field import Field

_FEW = 5
_MANY = 60
_A_YEAR_OF_MONTHS = 12
_PROBED_VALUES = 20_000_000


def has_data(field: Field, record: int) -> np.ndarray:
    return np.isfinite(field.read(record, 1)[0])


def spread(records: int, count: int = _FEW) -> list[int]:
    """Some records from the first to the last."""
    return np.unique(np.linspace(0, records - 1, min(count, records)).round().astype(int)).tolist()


def ever(
    flagged: Callable[[int], np.ndarray], records: int, enough: np.ndarray | bool = True, nodes: int = 0
) -> np.ndarray:
    """Nodes flagged in any of a spread of records; of many, where the first few disagree.

    The search ends once all those in `enough` are found. `nodes` counts the files' whole grid, all of which
    may have to be decompressed for any part.
    """
    found = flagged(0)
    agree = True
    is_small = records <= _A_YEAR_OF_MONTHS and _A_YEAR_OF_MONTHS * (nodes or found.size) < _PROBED_VALUES
    first = spread(records, records if is_small else _FEW)
    for record in [*first[1:], *sorted(set(spread(records, _MANY)) - set(first))]:
        if not (enough & ~found).any() or (record not in first and agree and found.any()):
            break
        now = flagged(record)
        agree &= np.array_equal(now, found)
        found = found | now
    return found

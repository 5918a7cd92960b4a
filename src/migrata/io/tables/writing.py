"""CSV that a spreadsheet opens without running any of it."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from migrata.core.threads import parallel_map

_FORMULA, _NUMBER = r"\s*[=+\-@]|[\t\r]", r"[-+]?\d+\.?\d*"
_ROWS_AT_ONCE = 100_000


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 CSV without the index. Text that starts like a formula gains a leading apostrophe."""
    names = _as_text(pd.Series(frame.columns))
    parts = [frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame), _ROWS_AT_ONCE)]
    fractions = [
        _is_time(column) and bool((_micros(column.dropna()) % 1_000_000).any()) for _, column in frame.items()
    ]
    with path.open("wb") as stream:
        stream.write(pd.DataFrame(columns=names).to_csv(index=False, lineterminator="\n").encode())
        stream.writelines(parallel_map(partial(_rows, fractions=fractions), parts, None if parts[1:] else 1))


def _rows(frame: pd.DataFrame, fractions: list[bool]) -> pa.Buffer:
    columns = []
    quoted = False
    for (_, column), fraction in zip(frame.items(), fractions, strict=True):
        if pd.api.types.is_numeric_dtype(column):
            columns.append(pa.array(column))
        elif _is_time(column):
            columns.append(_spelt_times(column, fraction))
        else:
            # Labels repeat, so each is spelt once.
            codes, distinct = pd.factorize(column)
            texts = _as_text(pd.Series(distinct))
            quoted |= texts.str.contains('[",\r\n]').any()
            columns.append(pa.array(texts, pa.large_string()).take(pa.array(codes, mask=codes < 0)))
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    rows = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, names=list(map(str, frame.columns))), rows, options)
    return rows.getvalue()


def _is_time(column: pd.Series) -> bool:
    return pd.api.types.is_datetime64_any_dtype(column)


def _micros(times: pd.Series) -> np.ndarray:
    return pd.DatetimeIndex(times).as_unit("us").asi8


def _spelt_times(times: pd.Series, fraction: bool) -> pa.Array:
    """Such as 2016-01-31T12:00:00Z."""
    micros = _micros(times)
    blank = times.isna().to_numpy()
    stamps = pa.array(
        micros if fraction else micros // 1_000_000, pa.timestamp("us" if fraction else "s"), mask=blank
    )
    text = pc.binary_replace_slice(stamps.cast(pa.string()), 10, 11, "T")
    return pc.binary_join_element_wise(text, "Z", "")


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    # Text that already has such an apostrophe gains another, so that `as_given` can always take one off.
    return text.mask(text.str.match(f"'*(?:{_FORMULA})") & ~text.str.fullmatch(_NUMBER), "'" + text)


def as_given(text: pd.Series) -> pd.Series:
    """Text without the apostrophe that `write_csv` put before it."""
    return text.mask(text.str.match(f"'+(?:{_FORMULA})"), text.str[1:])

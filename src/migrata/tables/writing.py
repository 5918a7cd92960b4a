"""CSV that a spreadsheet opens without running any of it."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])(?![-+]?\d+\.?\d*$)"
_ROWS_AT_ONCE = 250_000


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 CSV without the index. Text that starts like a formula gains a leading apostrophe."""
    names = _as_text(pd.Series(frame.columns))
    with path.open("wb") as stream:
        stream.write(pd.DataFrame(columns=names).to_csv(index=False, lineterminator="\n").encode())
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            columns = [_writable(column) for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items()]
            texts = (column for column in columns if column.dtype == "str")
            quoted = any(column.str.contains('[",\r\n]', na=False).any() for column in texts)
            options = pyarrow.csv.WriteOptions(
                include_header=False, quoting_style="needed" if quoted else "none"
            )
            pyarrow.csv.write_csv(
                pa.table([pa.array(c) for c in columns], names=list(names)), stream, options
            )


def _writable(column: pd.Series) -> pd.Series:
    if pd.api.types.is_datetime64_any_dtype(column):
        utc = pd.to_datetime(column, utc=True)
        fraction = ".%f" if utc.dt.microsecond.gt(0).any() else ""
        return utc.dt.strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z").astype("str")
    if pd.api.types.is_numeric_dtype(column):
        return column
    # Labels repeat, so escape each one once.
    codes, labels = pd.factorize(column)
    return pd.Series(_as_text(pd.Series(labels)).array.take(codes, allow_fill=True))


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.replace(_FORMULA, "'", regex=True)

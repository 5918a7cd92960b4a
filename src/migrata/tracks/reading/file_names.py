"""Animals and flights from the names of their files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option

_FIELDS = {"{animal}": "(?P<animal>[^/]+?)", "{flight}": "(?P<flight>[^/]+?)", "*": "[^/]*?"}


def said_by(pattern: str, path: Path) -> dict[str, str]:
    """What a pattern finds in the end of a file's path, without the suffix.

    >>> said_by("{flight}/bird_{animal}", Path("2008/hf1/bird_H.txt.gz"))
    {'flight': 'hf1', 'animal': 'H'}
    """
    parts = re.split(r"(\{\w*\}|\*)", pattern)
    fields = [part for part in parts[1::2] if part != "*"]
    if not fields or len(set(fields)) < len(fields) or not set(fields) <= set(_FIELDS):
        raise InputError(
            f"{option('file_names', pattern)} needs {{animal}} or {{flight}} or both, once each."
        )
    expression = "(?:.*/)?" + "".join(_FIELDS.get(part) or re.escape(part) for part in parts)
    whole = path.absolute().as_posix()
    for name in (Path(whole.removesuffix(".gz")).with_suffix("").as_posix(), whole):
        if found := re.fullmatch(expression, name, re.IGNORECASE):
            return found.groupdict()
    raise InputError(f"this name does not fit {option('file_names', pattern)}. Write * for any text.", path)


def labelled(rows: pd.DataFrame, said: dict[str, str]) -> pd.DataFrame:
    """One file's rows under these labels. Where it has several of its own, they are kept beside them."""
    for column, label in said.items():
        own = rows[column].astype("category")
        if own.nunique() > 1:
            named = own.cat.rename_categories(lambda name, label=label: name and f"{name} ({label})")
        else:
            named = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), [label])
        rows = rows.assign(**{column: named})
    return rows

"""The reference scales and units of tracers. Values on two of them cannot be compared or pooled."""

import re
from collections.abc import Sequence

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.io.tables import Table, label_key
from migrata.io.tables.names import name_words
from migrata.io.tables.table import MISSING

_STANDARD = r"(?<![a-z])v?[- ]?(smow|pdb)(?![a-z])"
_SCALE = (
    r"(?:\w+ )*(?:cal|(?:cal|calibration|ref|reference|isotope|isotopic) (?:scale|standard|material))"
    r"|scale|standard|calibration"
)


def _scale_of(table: Table, tracer: str, used: np.ndarray) -> str | None:
    """The one reference scale that the table states for a tracer in the `used` rows, or None."""
    found: dict[str, str] = {}
    for column in (name for name in table.columns if _states_scale(table, name, tracer)):
        cells = table.cells[table.require(column)][used]
        own = {_key(text): text for text in cells.unique() if text.lower() not in MISSING}
        if len(own) > 1:
            raise InputError(
                f"column '{column}' holds {len(own)} reference scales ({listing(own.values())}), and "
                f"values of '{tracer}' on different scales cannot be pooled. Convert them to one scale, or "
                "use the rows of one.",
                table.source,
            )
        found = found or own
    stated = re.search(_STANDARD, f"{tracer} {table.units.get(tracer, '')}".lower())
    return next(iter(found.values()), stated and f"V{stated[1].upper()}")


def scales_of(table: Table, tracers: Sequence[str], values: np.ndarray) -> list[str | None]:
    """Each tracer's reference scale, in the rows that have a value of it."""
    measured = np.isfinite(values).T
    return [_scale_of(table, table.require(name), rows) for name, rows in zip(tracers, measured, strict=True)]


def check_same(source: str, tracer: str, own: str | None, other: str | None, whose: str) -> None:
    """Refuse a scale or unit that differs from that of `whose` values, where both are stated."""
    if own and other and _key(own) != _key(other):
        raise InputError(f"'{tracer}' is in {own}, but {whose} in {other}. Convert it to {other}.", source)


def check_standard(source: str, tracer: str, own: str | None, standard: str, whose: str) -> None:
    """Refuse VSMOW for VPDB, and the reverse. A laboratory's own scale may be either."""
    if own and _key(own) in ("smow", "pdb"):
        check_same(source, tracer, own, standard, whose)


def _key(scale: str) -> str:
    standard = re.fullmatch(rf"(?:‰|per ?mil\w*)?\W*{_STANDARD}\W*", scale.lower())
    return standard[1] if standard else label_key(scale).replace("μ", "u").replace("permil", "‰")


def _states_scale(table: Table, column: str, tracer: str) -> bool:
    """A column such as `H_cal`, `d18o_scale` or `standard`, or one that holds VSMOW or VPDB."""
    words = name_words(column)
    cells = table.cells[column]
    if column == tracer or cells.ndim > 1:
        return False
    own = _element(words)
    wanted = _element(name_words(tracer))
    if own and wanted and own != wanted:
        return False
    cells = cells.drop_duplicates().str.lower()
    cells = cells[~cells.isin(MISSING)]
    named = re.fullmatch(_SCALE, words) or (own and re.search(r"\b(?:scale|standard|ref|reference)$", words))
    is_text = len(cells) <= 12 and not cells.str.fullmatch(r"[-+]?\d*[.,]\d+").any()
    return bool(
        len(cells)
        and ((named and is_text) or (cells.str.fullmatch(rf"{_STANDARD}\W*(?:slap)?").any() and is_text))
    )


def _element(words: str) -> str | None:
    """The element of an isotope's name: h for `d2H`, `dD` and `H_cal`."""
    found = re.match(r"(?:d|δ|delta) ?(?:\d+ ?([a-z]{1,2})|(d))\b|([hocns]) ", words)
    return found and {"d": "h"}.get(symbol := next(filter(None, found.groups())), symbol)

"""Which columns hold the rings, and what the other columns say about each fish."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from migrata.core import units
from migrata.core.errors import InputError, listing, option
from migrata.io.tables import Role, Table, label_key, name_key, quantities
from migrata.io.tables.dates import DateOrder
from migrata.io.tables.table import MISSING
from migrata.maturation.settings import Layout

_AGE = Role(
    "age",
    "the age at capture",
    "age_at_capture capture_age agecap aac age_at_catch final_age age age_years age_yr",
    option="age",
)
_MATURATION_AGE = Role(
    "maturation_age",
    "the age at maturation",
    "maturation_age age_at_maturation age_at_maturity maturity_age age_mat",
)
_MATURITY = Role("maturity", "the maturity at capture", "mature is_mature maturity")
_RING_NUMBER = Role(
    "ring_number",
    "the ring's number",
    "ring ring_number ring_no annulus annulus_number ann zone increment_no",
)
_YEAR_CLASS = Role("year_class", "the year class", "year_class cohort birth_year brood_year")
_CAUGHT = Role(
    "capture_year",
    "the year of capture",
    "capture_year year_caught catch_year capture_date catch_date year date",
)
_SAMPLE = Role("sample", "the sample", "sample sample_id sample_no station haul")
_YES_NO = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "mature", "m"), 1.0),
    **dict.fromkeys(("0", "no", "n", "false", "f", "immature", "i"), 0.0),
}
_MEASURES = {"radii": r"radi|^rad$|^r$|cumul", "widths": r"width|increment|^incr?$|^w$"}


@dataclass(frozen=True)
class RingColumns:
    """The measurements: one column for each ring, or one column beside `number` in a row for each ring."""

    names: list[str]
    stem: str
    number: str | None = None

    @property
    def title(self) -> str:
        return self.names[0] if len(self.names) == 1 else f"{self.names[0]} to {self.names[-1]}"

    @property
    def named_measure(self) -> str | None:
        return _named_measure(self.stem)


def _named_measure(stem: str) -> str | None:
    return next((measure for measure, pattern in _MEASURES.items() if re.search(pattern, stem)), None)


def find_rings(table: Table, layout: Layout) -> RingColumns:
    """Numbered columns such as radius_1, radius_2, or else a ring number beside a measurement."""
    families: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in table.columns:
        match = re.fullmatch(r"(\D*)(\d{1,2})(\D*)", quantities.stem(name, "mm").casefold())
        if match and match[1] != "column ":
            families[name_key(match[1] + match[3])].append((int(match[2]), name))
    if layout.rings:
        stems = [stem for stem in families if stem == name_key(layout.rings)]
    else:
        stems = [stem for stem, members in families.items() if len(members) > 1 or _named_measure(stem)]
        # Radii and widths side by side say the same thing.
        for measure in filter(None, (layout.measure, *_MEASURES)):
            stems = [stem for stem in stems if _named_measure(stem) == measure] or stems
    if layout.ring_number or not stems:
        return _row_per_ring(table, layout)
    if len(stems) > 1:
        raise InputError(
            f"{table.source}: several sets of columns could be the rings ({listing(stems)}). "
            f"Name one, as in {option('rings', stems[0])}."
        )
    numbers, names = zip(*sorted(families[stems[0]]), strict=True)
    if numbers != tuple(range(1, len(numbers) + 1)):
        raise InputError(
            f"{table.source}: the ring columns ({listing(names, 12)}) must be numbered 1, 2, 3 and so on, "
            f"each once. Add the missing one, or pass over another with {table.hint('ignore')}."
        )
    return RingColumns(list(names), stems[0])


def _row_per_ring(table: Table, layout: Layout) -> RingColumns:
    number = table.column(_RING_NUMBER, layout.ring_number)
    if number is None and len(ages := table.candidates(_AGE)) > 1 and name_key(ages[-1]) == "age":
        number = table.require(ages[-1])  # beside an age at capture, it is the ring's
    stems = {name: name_key(quantities.stem(name, "mm")) for name in table.columns if name != number}
    if layout.rings:
        names = [table.require(layout.rings)]
    else:
        names = [name for name, stem in stems.items() if _named_measure(stem)]
        names = [
            name for name in names if _named_measure(stems[name]) == (layout.measure or "radii")
        ] or names
    if number is None or len(names) != 1 or names[0] == number:
        raise InputError(
            f"{table.source}: cannot tell where the rings are among {listing(table.columns, 12)}. Number "
            "their columns (radius_1, radius_2, ...), or for a row per ring give "
            f"{option('ring_number')} and {option('rings')}."
        )
    return RingColumns(names, stems[names[0]], number)


def measurements(table: Table, rings: RingColumns, layout: Layout) -> tuple[np.ndarray, str | None]:
    """The ring columns as numbers, and their unit: mm where the layout or the names give one."""
    shared = [table.cells[name].iloc[0] for name in filter(None, [table.find("unit", "units")])]
    stated = [table.units.get(name) or quantities.in_name(name, "mm") for name in rings.names]
    unit = layout.unit or next(
        (text for text in stated + shared if text and quantities.converts(text, "mm")), None
    )
    values = [
        table.numbers(name, unit="mm")
        if unit and (own or shared) and not layout.unit
        else table.numbers(name) * (units.factor(unit, "mm") if unit else 1)
        for name, own in zip(rings.names, stated, strict=True)
    ]
    return np.column_stack(values) * (layout.scale or 1), unit and "mm"


def describe_fish(table: Table, layout: Layout) -> tuple[pd.DataFrame, list[str]]:
    """What each row says about its fish, and notes on how that was read. `year` is that of the row."""
    fish = pd.DataFrame({"line": table.lines})
    age = table.needed(_AGE, layout.age)
    if not re.fullmatch(r"(?i)|a|y|yrs?|years?|w(?:inter)? ?r(?:ings)?", table.unit(age) or ""):
        raise InputError(f"'{age}' is in {table.unit(age)}. Give the age in whole years.", table.source)
    fish["age"] = table.with_text(age, table.cells[age].str.removesuffix("+")).numbers(age)
    fish["mature"], notes = _maturity(table, layout)
    fish["maturation_age"] = np.nan
    if label := table.column(_MATURATION_AGE, layout.maturation_age):
        written = table.with_text(label, table.cells[label].str.lower().replace("immature", "0")).numbers(
            label
        )
        fish["maturation_age"] = np.where(written == 0, np.nan, written)
        fish["mature"] = fish["mature"].mask(written == 0, 0.0)
    fish["year_class"] = fish["year"] = np.nan
    if born := table.column(_YEAR_CLASS, layout.year_class):
        fish["year_class"] = table.numbers(born)
    elif caught := table.column(_CAUGHT):
        fish["year"] = _years(table, caught)
        notes.append(f"Year class is the year in '{caught}' less the age in that year.")
    sample = table.column(_SAMPLE, layout.sample)
    fish["sample"] = table.text(sample).to_numpy() if sample else None
    fish["calibration"] = table.numbers(layout.calibration) if layout.calibration else 1.0
    return fish, notes


def _years(table: Table, name: str) -> np.ndarray:
    text = table.cells[name]
    years = text.str.extract(r"(?:^|\D)((?:18|19|20)\d\d)(?:\D|$)")[0].astype(float)
    if (years.notna() | text.str.lower().isin(MISSING)).all():
        return years.to_numpy()
    # Only the year is wanted, so days and months need not be told apart.
    return table.times(name, order=_either_order(text)).dt.year.to_numpy(float)


def _either_order(text: pd.Series) -> DateOrder:
    second = text.str.extract(r"^\d\d?\D(\d\d?)\D")[0].astype(float)
    return "month-first" if (second > 12).any() else "day-first"


def _maturity(table: Table, layout: Layout) -> tuple[np.ndarray, list[str]]:
    """1 for mature at capture, 0 for immature, NaN for unknown."""
    name = table.column(_MATURITY, layout.maturity)
    if name is None:
        if layout.immature or layout.mature:
            raise InputError(f"{table.source}: name the column of maturity stages with {option('maturity')}.")
        return np.full(len(table), np.nan), []
    stages = table.cells[name].map(label_key)
    present = sorted(set(stages) - set(MISSING))
    if not layout.immature:
        unknown = stages.isin(set(present) - set(_YES_NO))
        if unknown.any():
            raise InputError(
                f"{table.place(int(unknown.argmax()))}: '{name}' holds {listing(present, 12)}, not just yes "
                f"and no. Say which stages are immature, as in {option('immature', ['1', '2'])}."
            )
        return stages.map(_YES_NO).to_numpy(float), []
    immature, mature = (set(map(label_key, codes)) for codes in (layout.immature, layout.mature))
    if not mature and all(code.isdecimal() for code in immature):
        mature = {
            code for code in present if code.isdecimal() and int(code) > min(map(int, immature))
        } - immature
    elif not mature or mature & immature:
        raise InputError(
            f"{table.source}: '{name}' holds {listing(present, 12)}. List the mature stages with "
            f"{option('mature')}, and the others with {option('immature')}."
        )
    note = f"In '{name}', {listing(sorted(immature))} is immature and {listing(sorted(mature), 12)} mature"
    others = [code for code in present if code not in immature | mature]
    note += f"; {listing(others)} is unknown." if others else "."
    return stages.map(dict.fromkeys(mature, 1.0) | dict.fromkeys(immature, 0.0)).to_numpy(float), [note]

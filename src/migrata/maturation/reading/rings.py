"""From a lab's table to ring widths, leaving out by name each fish that cannot be right."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option
from migrata.io import tables
from migrata.io.tables import Table, roles, without_flagged
from migrata.maturation.reading import columns, readings
from migrata.maturation.reading.columns import RingColumns
from migrata.maturation.reading.scales import Scales
from migrata.maturation.settings import MAX_AGE, Layout

_OTHER_UNIT = 5  # times the others' size: beyond any fish, and half of the step from mm to cm
_MISREAD = 0.15  # of the fish may have a radius that falls, by a slip of reader or typist
_SLOWING = 0.8  # later growth is under this share of the first year's, if the values are radii
_FEWEST_TO_TELL = 10  # steps between rings; fewer may seem to slow by chance
_MORE_THAN_SLIPS = 0.05  # of the fish

Source: TypeAlias = tables.Source | Scales


def read_scales(source: Source, layout: Layout | None = None, **reading: Any) -> Scales:
    """Read and check a table of ring measurements, without fitting anything.

    Args:
        source: A path or a DataFrame, with a row per fish, per reading or per ring, of radii or widths.
        layout: Names of columns and what they hold, where the table does not make that plain.
        **reading: Keys of `Layout`, given by themselves.

    Returns:
        The ring widths of each usable fish. Its `problems` names those that were left out.

    Example:
        >>> table = pd.DataFrame({"age": [2], "radius_1": [1.5], "radius_2": [2.5]})
        >>> read_scales(table).widths.tolist()
        [[1.5, 1.0]]
    """
    if isinstance(source, Scales):
        return source
    layout = (layout or Layout()).changed(reading)
    whole = layout.naming(animal=",".join(layout.fish)).read_table(source)
    table = without_flagged(whole)
    table.ask_about(roles.SPECIES)
    rings = columns.find_rings(table, layout)
    if rings.number:
        table = _without_edge_rows(table, rings.number)
    fish, notes = columns.describe_fish(table, layout)
    values, unit = columns.measurements(table, rings, layout)
    calibration = fish["calibration"].where(fish["calibration"] > 0).to_numpy()
    values = values / np.nan_to_num(calibration, nan=1)[:, None]
    scales = Scales(
        fish, values, table.source, unit, synthetic=table.synthetic, path=table.path, notes=tuple(notes)
    )
    scales, table = readings.from_rows(scales, table, rings.number)
    scales = _without_padding(scales)
    measure = layout.measure or _measure(scales, rings)
    scales = readings.one_each(scales, table, measure, layout)
    scales = readings.with_excluded(scales, whole)
    scales = replace(
        scales, notes=(*scales.notes, f"Read {rings.title} as {measure}.", *table.account(roles.FLAG))
    )
    scales = _with_sound_ages(scales)
    scales = scales.without(scales.ring_counts == 0, "no rings measured")
    scales = _as_widths(_with_finished_rings(scales, layout), measure)
    return scales.without(
        np.abs(size_offsets(scales.widths)) > np.log(_OTHER_UNIT), "rings in another unit than the rest"
    )


def size_offsets(widths: np.ndarray, typical: np.ndarray | None = None) -> np.ndarray:
    """The log of each fish's size over the typical, in the first three rings."""
    first = pd.DataFrame(widths[:, :3])
    usual = first.median().to_numpy() if typical is None else typical[:3]
    first = first.iloc[:, : len(usual)]
    return np.log(first.sum(axis=1) / (first.notna() * usual[: first.shape[1]]).sum(axis=1)).to_numpy()


def _without_edge_rows(table: Table, number: str) -> Table:
    return table.select(~table.cells[number].str.lower().isin(["edge", "margin", "total", "+"]).to_numpy())


def _with_sound_ages(scales: Scales) -> Scales:
    checks = {
        "age is missing or not a whole number of years": lambda f: ~f["age"].isin(range(1, MAX_AGE + 1)),
        "maturation age is not a whole number of years": lambda f: (
            (f["maturation_age"] < 0) | (f["maturation_age"] % 1 > 0)
        ),
        "maturation after capture": lambda f: f["maturation_age"] > f["age"],
        "immature, yet has a maturation age": lambda f: f["maturation_age"].notna() & f["mature"].eq(0),
        "no calibration": lambda f: ~(f["calibration"] > 0),
    }
    for problem, check in checks.items():
        scales = scales.without(check(scales.fish).to_numpy(), problem)
    return replace(scales, fish=scales.fish.drop(columns="calibration").astype({"age": int}))


def _without_padding(scales: Scales) -> Scales:
    """Zeros after the last ring stand for blanks."""
    empty = np.nan_to_num(scales.widths) == 0
    padding = np.logical_and.accumulate(empty[:, ::-1], axis=1)[:, ::-1]
    return replace(scales, widths=np.where(padding, np.nan, scales.widths))


def _measure(scales: Scales, rings: RingColumns) -> str:
    """Radii always rise, by ever smaller steps. Yearly widths mostly fall."""
    steps = np.diff(scales.widths[scales.ring_counts >= 3], axis=1)
    falling = (steps < 0).any(axis=1).mean() if len(steps) >= 3 else np.nan
    seen = "widths" if falling > 0.5 else "radii" if falling < _MISREAD else None
    if rings.named_measure and seen in (None, rings.named_measure):
        return rings.named_measure
    if seen == "radii" and not rings.named_measure:
        ratio = pd.Series(steps[:, 1:].ravel()).median() / pd.Series(scales.widths[:, 0]).median()
        seen = seen if 0 < ratio < _SLOWING and len(steps) >= _FEWEST_TO_TELL else None
    if seen and not rings.named_measure:
        return seen
    doubt = f"are named as {rings.named_measure} but look like {seen}" if seen else "could be radii or widths"
    raise InputError(
        f"{scales.source}: the measurements in {rings.title} {doubt}. Add {option('measure', 'radii')} "
        f"if each runs from the centre of the scale, or {option('measure', 'widths')} if each is one "
        "year's growth."
    )


def _with_finished_rings(scales: Scales, layout: Layout) -> Scales:
    """Follow the lab's habit: a ring for each year, one more for the edge, or one fewer."""
    counts, ages = scales.ring_counts, scales.ages
    # Old fish say nothing of the habit where the columns run out.
    surplus = (counts - ages)[ages < counts.max()]
    habit = max((0, 1, -1), key=lambda extra: np.sum(surplus == extra))
    if habit == -1:
        scales = replace(scales, rings_short=1).noting("Most fish have one ring fewer than years.")
    if layout.last_ring == "unfinished" or (habit == 1 and layout.last_ring is None):
        edge = (counts == ages + 1)[:, None] & (np.arange(scales.widths.shape[1]) == ages[:, None])
        scales = replace(scales, widths=np.where(edge, np.nan, scales.widths))
        scales = scales.noting(f"Dropped the unfinished last ring of {edge.sum():,} fish.")
    elif np.mean(counts == ages + 1) > _MORE_THAN_SLIPS:
        scales = scales.noting(
            f"Many fish have one ring too many. If it is the edge, add {option('last_ring', 'unfinished')}."
        )
    return scales.without(scales.ring_counts > scales.ages, "more rings than years")


def _as_widths(scales: Scales, measure: str) -> Scales:
    gaps = np.isfinite(scales.widths).sum(axis=1) < np.maximum(scales.ring_counts, 1)
    scales = scales.without(gaps, "a gap in the rings")
    if measure == "radii":
        scales = replace(scales, widths=np.diff(scales.widths, axis=1, prepend=0))
    problem = "radii shrink or stand still" if measure == "radii" else "a width of zero or less"
    return scales.without(np.nanmin(scales.widths, axis=1) <= 0, problem)

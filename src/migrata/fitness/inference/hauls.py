"""Net hauls, reduced to the mean depth of the animals in each series."""

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.fitness.depths import read_depths
from migrata.io.tables import Role, Table, read_catches, roles

SERIES = Role("series", "the series of hauls", "series profile cast")
TOP = Role(
    "top",
    "the top of the layer that was fished",
    "top top_depth depth_top upper_depth depth_upper upper min_depth depth_min depth_from from_depth",
    unit="m",
)
BOTTOM = Role(
    "bottom",
    "the bottom of the layer that was fished",
    "depth_bottom lower_depth depth_lower lower max_depth depth_max depth_to to_depth bottom bottom_depth",
    unit="m",
)
_LAYER = r"^(\d+(?:[.,]\d+)?) ?(?:-|–|to) ?(\d+(?:[.,]\d+)?) ?m?$"
_MOST_OVERLAP = 0.5  # of the thinner layer; nets that open a little early overlap by less


def has_layers(table: Table) -> bool:
    return bool(table.candidates(TOP))


def mean_depths(table: Table, days: np.ndarray, dated: bool, count: str) -> tuple[pd.DataFrame, list[str]]:
    """Each series' `day`, its `depth_m`, and that depth regardless of the layers' thickness; and notes."""
    catches = read_catches(table, count)
    table.refuse(catches.values < 0, count, "cannot be negative.")
    top, bottom = _layers(table)
    density = catches.values
    if (bottom > top).all() and (not catches.per_effort or catches.per_area):
        table.note(
            "with no volume, a catch is taken for all that its layer holds, as in a vertical haul",
            f"'{count}'",
        )
        density = density / (bottom - top)
    series = table.column(SERIES)
    if series:
        table.refuse(table.text(series).isna(), series, "names no series. Fill it in.")
    hauls = pd.DataFrame(
        {"day": days, "top": top, "bottom": bottom, "density": density, "row": range(len(table))}
    )
    hauls["depth"] = (top + bottom) / 2
    hauls["series"] = pd.factorize(table.text(series) if series else days)[0]
    hauls = hauls.dropna()
    hauls["turn"] = np.exp(2j * np.pi * hauls["day"])
    times = hauls.groupby("series")[["day", "turn"]].sum()
    # Without dates, a series may span midnight.
    times = (
        times["day"] / hauls.groupby("series").size()
        if dated
        else times["turn"].map(np.angle).astype(float) / (2 * np.pi) % 1
    )
    layers = hauls.groupby(["series", "depth", "top", "bottom"]).agg({"density": "mean", "row": "first"})
    values = layers.reset_index().to_numpy()
    groups = np.split(values, np.flatnonzero(np.diff(values[:, 0])) + 1) if len(values) else []
    rows = [
        (times[own[0, 0]], *_centre(table, *own.T[1:]))
        for own in groups
        if np.ptp(own[:, 1]) and own[:, 4].any()
    ]
    if not rows:
        raise InputError(
            "no series of hauls has a catch and two depths or more. Name the column that says which hauls "
            f"make up one profile with {table.naming(SERIES)}.",
            table.source,
        )
    skipped = len(groups) - len(rows)
    notes = [f"{skipped} series with no catch, or with one depth, are left out."] if skipped else []
    return pd.DataFrame(rows, columns=["day", "depth_m", "count_weighted_depth_m"]), notes


def _layers(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each haul's top and bottom, which are the same where it has one depth."""
    if not has_layers(table):
        column = table.needed(roles.DEPTH)
        written = table.cells[column].str.extract(_LAYER)
        if written[0].isna().all():
            return (read_depths(table, allow_missing=False),) * 2
        table.refuse(written[0].isna(), column, "is not a layer like the others, such as 0-50.")
        depths = [read_depths(table.with_text(column, written[end]), False) for end in written]
    else:
        depths = [read_depths(table, False, end) for end in (TOP, BOTTOM)]
    return np.minimum(*depths), np.maximum(*depths)


def _centre(
    table: Table, depth: np.ndarray, top: np.ndarray, bottom: np.ndarray, density: np.ndarray, row: np.ndarray
) -> tuple[float, float]:
    """One series' mean depths. Each haul stands for its own layer, and for half of any gap to the next."""
    thickness = bottom - top
    overlap = bottom[:-1] - top[1:] > _MOST_OVERLAP * np.minimum(thickness[:-1], thickness[1:])
    if overlap.any():
        reason = (
            "this haul overlaps another of its series. Give each layer's own catch, or tell the series apart"
        )
        raise InputError(f"{reason} with {table.naming(SERIES)}.", table.place(int(row[1:][overlap][0])))
    edges = np.r_[top[0], (bottom[:-1] + top[1:]) / 2, bottom[-1]]
    if thickness.any():
        middles = (edges[:-1] + edges[1:]) / 2
    else:
        middles = depth
        edges[[0, -1]] = max(2 * depth[0] - edges[1], 0), 2 * depth[-1] - edges[-2]
    return np.average(middles, weights=density * np.diff(edges)), np.average(depth, weights=density)

"""The rows worth keeping, in order, and a count of the others by the first reason that applies."""

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option
from migrata.tracks.reading import reach
from migrata.tracks.reading.animals import CLASHING, FEWEST_CLASHES
from migrata.tracks.reading.layout import Layout
from migrata.tracks.reading.quality import ARGOS_CLASSES, POOR_CLASSES
from migrata.tracks.table import REASONS, TRACK


def usable(rows: pd.DataFrame, layout: Layout) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows that are whole and wanted. This needs no more than each row itself."""
    start = layout.start.timestamp() if layout.start else -np.inf
    faults = {
        "missing_position": rows["lon"].isna() | rows["lat"].isna(),
        "missing_time": rows["seconds"].isna(),
        "missing_animal": rows["animal"] == "",
        "flagged_outlier": rows["flagged"] & (not layout.keep_outliers),
        "outside_period": ~rows["seconds"].between(start, layout.end.timestamp() if layout.end else np.inf),
    }
    kept = np.ones(len(rows), bool)
    dropped = {}
    for reason, faulty in faults.items():
        dropped[reason] = int((kept & faulty.to_numpy()).sum())
        kept &= ~faulty.to_numpy()
    return rows if kept.all() else rows[kept], dropped


def sifted(rows: pd.DataFrame, layout: Layout, source: str) -> tuple[pd.DataFrame, dict[str, int]]:
    """The usable rows in order of track and time, without repeated times or unreachable places."""
    rows, dropped = usable(rows, layout)
    if rows.empty:
        losses = ", ".join(f"{count:,} {REASONS[reason]}" for reason, count in dropped.items() if count)
        raise InputError(f"no fix is left ({losses or 'no rows'}). Check the columns and options.", source)
    rows = rows.assign(**{name: _in_natural_order(rows[name]) for name in TRACK})
    track = rows["flight"].cat.codes.to_numpy("int64") << 32 | rows["animal"].cat.codes.to_numpy("int64")
    seconds = rows["seconds"].to_numpy()
    order = np.lexsort((*_worseness(rows), seconds, track))
    repeated = np.r_[False, (np.diff(track[order]) == 0) & (np.diff(seconds[order]) == 0)]
    if repeated.mean() > CLASHING and "argos_class" not in rows:  # Argos may give two solutions for each fix
        _refuse_merged(rows.iloc[order], repeated, source)
    order = order[~repeated]
    series = rows["lon"].to_numpy()[order], rows["lat"].to_numpy()[order], seconds[order], track[order]
    if layout.max_speed:
        fast = reach.faster_than(*series, layout.max_speed)
    elif layout.keep_outliers or "x" in rows:  # the default filter's scales are those of the open air
        fast = np.zeros(len(order), bool)
    else:
        classes = rows.get("argos_class")
        poor = np.zeros(len(order), bool) if classes is None else classes.isin(POOR_CLASSES).to_numpy()[order]
        fast = reach.unreachable(*series, poor)
    return rows.iloc[order[~fast]], dropped | {"duplicate": int(repeated.sum()), "too_fast": int(fast.sum())}


def _worseness(rows: pd.DataFrame) -> list[np.ndarray]:
    """Keys that sort the better of two fixes first, the weightiest last."""
    keys = [rows["error_m"].fillna(np.inf).to_numpy()] if "error_m" in rows else []
    if "argos_class" in rows:
        ranks = pd.Categorical(rows["argos_class"], ARGOS_CLASSES).codes
        keys.append(ranks)  # a fix without a class, among Argos fixes, is from GPS
    return keys


def _in_natural_order(labels: pd.Series) -> pd.Series:
    """Categories in which animal 9 comes before animal 10."""
    labels = labels.astype("category")
    present = labels.cat.categories[np.bincount(labels.cat.codes, minlength=len(labels.cat.categories)) > 0]
    return labels.cat.set_categories(
        sorted(present, key=lambda name: (name.rstrip("0123456789"), len(name), name))
    )


def _refuse_merged(rows: pd.DataFrame, repeated: np.ndarray, source: str) -> None:
    """Many different places at one time are several animals, or times cut short, rather than duplicates."""
    clashes = repeated & np.r_[False, (np.diff(rows["lon"]) != 0) | (np.diff(rows["lat"]) != 0)]
    if clashes.mean() > CLASHING and clashes.sum() >= FEWEST_CLASHES:
        raise InputError(
            f"{clashes.sum():,} of {len(rows):,} fixes put an animal in two places at one time. Name the "
            f"columns that tell them apart with {option('animal')}, {option('flight')} or {option('time')}, "
            "and check that the times have not lost their hours or seconds.",
            source,
        )

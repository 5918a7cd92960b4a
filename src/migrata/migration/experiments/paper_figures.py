"""The paper's findings, each with our figure for it and the range within which the two agree."""

import datetime as dt
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyproj
import scipy

from migrata.migration.experiments.compare_result import WIDE, Comparison
from migrata.migration.simulation.wording import percent
from migrata.migration.sweeps.sweep import Sweep
from migrata.stats.intervals import wilson

CROSSING = 72.0
MARGIN = 0.1
"""A share agrees with a figure of the paper's if it is within this much of it."""
Estimate = tuple[float, float, float]  # a value and its 95% interval
_UNKNOWN = (np.nan, np.nan, np.nan)


class Finding(NamedTuple):
    paper: str
    agrees_from: float = np.nan
    agrees_to: float = np.nan
    unit: str = "share"


def _about(text: str, low: float, high: float | None = None) -> Finding:
    return Finding(text, max(low - MARGIN, 0), min((high or low) + MARGIN, 1))


_MOST = 0.5, 1.0
_FEW = 0.0, 0.5
_TARGET = _about("90%, where it stops", 0.9)
_BY_WAVE = (
    _about("76% in mid-January", 0.76),
    *[_about("67-75%", 0.67, 0.75)] * 3,
    _about("about half that by mid-February", 0.335, 0.375),
)


def figures_of(comparison: Comparison, by_latitude: Sweep, by_date: Sweep) -> pd.DataFrame:
    rows = []
    for experiment, measure, finding, (ours, low, high) in (
        *_of_behaviours(comparison),
        *_of_starts(by_latitude, by_date),
    ):
        judged = not np.isnan(ours + finding.agrees_from)
        agrees = bool(finding.agrees_from <= ours <= finding.agrees_to) if judged else None
        own = {"ours": ours, "ours_low": low, "ours_high": high, "agrees": agrees}
        rows.append({"experiment": experiment, "measure": measure, **finding._asdict(), **own})
    return pd.DataFrame(rows).astype({"agrees": object})


def shown(row: Mapping[Any, Any]) -> str:
    """Our figure in a row of the table, with its interval."""
    show = {"share": percent, "days": "{:.1f}".format, "degrees": "{:.0f}°".format}[row["unit"]]
    interval = "" if np.isnan(row["ours_low"]) else f" ({show(row['ours_low'])} to {show(row['ours_high'])})"
    if row["unit"] == "share" and row["ours_high"] - row["ours_low"] > 3 * WIDE:
        interval = " (the seeds disagree)"
    return "no figure" if np.isnan(row["ours"]) else show(row["ours"]) + interval


def _of_behaviours(comparison: Comparison) -> Iterator[tuple[str, str, Finding, Estimate]]:
    def figure(name: str, measure: str = "arrived") -> Estimate:
        own = name == f"network_{comparison.scenario.evolution.objective}"
        return _estimate(comparison.behaviours, "behaviour", "network" if own else name, measure)

    evolved, drifted = (
        comparison.fish[comparison.fish["behaviour"] == name] for name in ("network", "passive")
    )
    landed = evolved[evolved["status"] == "arrived"]
    western = drifted.nsmallest(1, "start_lon", keep="all")
    yield "Evolved networks", "arrived", _TARGET, figure("network")
    yield (
        "Evolved networks",
        "bearing from start to end",
        Finding("south-east", 112.5, 157.5, "degrees"),
        _bearing(landed),
    )
    yield "Evolved networks", "landed east of 20 E", Finding("most", *_MOST), _share(landed["lon"] > 20)
    yield "Fitness as printed", "arrived", _TARGET, figure("network_printed")
    yield (
        "Fitness of temperature alone",
        "arrived",
        Finding("unrealistic routes"),
        figure("network_temperature"),
    )
    yield "Passive drift", "arrived", _about("almost none", 0), figure("passive")
    northward = _share(western["lat"] > western["start_lat"])
    yield "Passive drift", "westernmost fish carried north", Finding("toward Svalbard", *_MOST), northward
    yield "Up the gradient", "arrived", Finding("most fail", *_FEW), figure("gradient")
    yield "Warmest neighbour", "arrived", _about("about 14%", 0.14), figure("warmest")
    yield (
        "Warmest neighbour",
        f"crossed {CROSSING:g} N",
        Finding("under 30%", 0, 0.3),
        figure("warmest", "crossed"),
    )


def _of_starts(by_latitude: Sweep, by_date: Sweep) -> Iterator[tuple[str, str, Finding, Estimate]]:
    for latitude, share in ((74, 0.96), (76, 0.92)):
        ours = _estimate(by_latitude.means, "start_latitude", latitude, "arrived")
        yield f"Start along {latitude} N", "arrived", _about(f"{share:.0%}", share), ours
    for day, finding in zip(by_date.plan.set["start_day"], _BY_WAVE, strict=True):
        date = by_date.scenario.time.start + dt.timedelta(days=day)
        yield (
            f"Start on {date.day} {date:%B}",
            "arrived",
            finding,
            _estimate(by_date.means, "release_day", day, "arrived"),
        )
    waves = by_date.means.dropna(subset="median_days").sort_values("median_days")["release_day"].tolist() or [
        -1
    ]
    for which, day in (("quickest", waves[0]), ("slowest", waves[-1])):
        ours = _estimate(by_date.means, "release_day", day, "median_days")
        yield "Start date", f"median days of the {which} wave", Finding("22-25", 22, 25, "days"), ours


def _estimate(table: pd.DataFrame, key: str, value: object, measure: str) -> Estimate:
    found = table.loc[table[key] == value, [measure, f"{measure}_low", f"{measure}_high"]].to_numpy(float)
    return tuple(found[0]) if len(found) else _UNKNOWN


def _share(flags: pd.Series) -> Estimate:
    low, high = wilson(flags.sum(), len(flags))
    return (float(flags.mean()), float(low), float(high)) if len(flags) else _UNKNOWN


def _bearing(fish: pd.DataFrame) -> Estimate:
    if fish.empty:
        return _UNKNOWN
    bearings = pyproj.Geod(ellps="sphere").inv(*fish[["start_lon", "start_lat", "lon", "lat"]].to_numpy().T)[
        0
    ]
    return float(scipy.stats.circmean(bearings, high=360)), np.nan, np.nan

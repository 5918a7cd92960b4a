"""Describe tracks: each animal's movement, the flock's order, and the corridors that they use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, counted, option
from migrata.core.progress import Progress, silent
from migrata.io import runs
from migrata.report import Result
from migrata.tracks import geojson, movement
from migrata.tracks.arena import Arena
from migrata.tracks.corridors import LEVELS, Corridors
from migrata.tracks.flocking import FLIGHT_COLUMNS, flocks_in
from migrata.tracks.reading.reach import FASTEST
from migrata.tracks.reading.read import Sources, read
from migrata.tracks.table import Tracks

if TYPE_CHECKING:
    import xarray as xr

_MOST_PROJECTED = 500_000  # fixes; more would not change the corridors
_FLIGHTS_PRINTED = 6
# Times the travel speed; in an arena, a faster step is more likely the tracker's than the animal's.
_LEAP = 10
_NOTABLE = 0.01  # of the path
# Times the distance within which nine fixes in ten lie, as where a tag was tested at the maker's.
_OUTLYING = 20
_LEAST_OUTLYING = 10_000  # metres


@dataclass(frozen=True, eq=False, kw_only=True)
class Description(Result):
    """How tracked animals moved, alone and together.

    In an arena, each column's name ends in the unit that it has there, such as `step_px`.

    Attributes:
        tracks: The fixes that were kept.
        steps: The step that ends at each fix, row for row, and whether the animal was `moving`.
        animals: A row for each track.
        loops: Where each loop closed.
        flights: A row for each flight with animals out at once, with its measures beside chance.
        flock: Those measures at each shared instant.
        pairs: The delay of each timed pair.
        leaders: Each animal's lead over its mates, beside what chance gives the first of them.
        apart: For flights whose animals were never within each other's reach, the least distance in m.
        corridors: The kernel density of the fixes.
        travel_speed: The speed above which half of the path is covered, in m/s.
    """

    tracks: Tracks
    steps: pd.DataFrame
    animals: pd.DataFrame
    loops: pd.DataFrame
    flock: pd.DataFrame
    flights: pd.DataFrame
    pairs: pd.DataFrame
    leaders: pd.DataFrame
    apart: dict[str, float]
    corridors: Corridors
    travel_speed: float
    loop_seconds: float

    @property
    def units(self) -> Arena:
        return self.tracks.arena or Arena()

    def named(self, name: str) -> str:
        """What a column in metres and seconds is called here."""
        return self.tracks.arena.named(name) if self.tracks.arena else name

    def column(self, table: pd.DataFrame, name: str) -> pd.Series:
        return table[self.named(name)]

    def distance(self, length: float) -> str:
        """A length with its unit."""
        return f"{figure(length)} px" if self.units.length == "px" else distance(length)

    def corridor_area(self, level: float) -> float:
        """In km², or in the square of an arena's unit."""
        return self.corridors.area_km2(level) * (1e6 if self.tracks.arena else 1)

    @cached_property
    def medians(self) -> dict[str, float]:
        """Over all steps, and over those on the move, by their names for metres and seconds."""
        step, interval, speed = (self.column(self.steps, name) for name in ("step_m", "step_s", "speed_m_s"))
        moving = self.steps["moving"]
        return {
            "median_interval_s": interval.median(),
            "median_step_m": step.median(),
            "median_speed_m_s": speed.median(),
            "moving_step_m": step[moving].median(),
            "moving_speed_m_s": speed[moving].median(),
            "share_moving": moving[step.notna()].mean(),
            "median_abs_turn_deg": self.steps["turn_deg"].abs().median(),
            "median_sinuosity": self.animals["sinuosity"].median(),
        }

    def figures(self) -> dict[str, Any]:
        least = self.named("least_distance_m")
        measures = {
            **self.medians,
            "travel_speed_m_s": self.travel_speed,
            "loops": len(self.loops) if self.animals["loops"].notna().any() else None,
            "flocks": self.flights.to_dict("records"),
            "apart": [{"flight": name, least: length} for name, length in self.apart.items()],
            "corridor_bandwidth_m": self.corridors.bandwidth,
            "corridor_km2": {str(level): self.corridor_area(level) for level in LEVELS},
        }
        return self.tracks.summary() | {self.named(name): value for name, value in measures.items()}

    def answer(self) -> list[str]:
        lines = [repr(self.tracks), *self._pace()]
        flights = [self._flight_line(flight) for flight in self.flights.to_dict("records")]
        for name, length in self.apart.items():
            start = f"{name}: no" if name else "No"
            flights.append(
                f"{start} association: the animals stayed about {self.distance(length)} or more apart."
            )
        lines += flights[:_FLIGHTS_PRINTED]
        if len(flights) > _FLIGHTS_PRINTED:
            lines.append(f"And {counted(len(flights) - _FLIGHTS_PRINTED, 'more flight')} in summary.json.")
        return lines

    def _pace(self) -> list[str]:
        found = self.medians
        if np.isnan(found["median_step_m"]):
            return []
        if not found["share_moving"]:
            return ["No animal moved."]
        start = (
            "Median"
            if round(found["share_moving"], 2) == 1
            else f"On the move ({found['share_moving']:.0%} of steps): median"
        )
        interval = self.column(self.steps, "step_s")[self.steps["moving"]].median()
        every = (
            "frame"
            if (interval, self.units.time) == (1, "frames")
            else f"{figure(interval)} {self.units.time}"
        )
        step = self.distance(found["moving_step_m"])
        line = (
            f"{start} step {step} every {every}, at {figure(found['moving_speed_m_s'])} {self.units.speed}."
        )
        return [f"{line} {counted(len(self.loops), 'loop')}." if self.animals["loops"].count() else line]

    def _flight_line(self, row: dict[str, Any]) -> str:
        flight = {name: row[self.named(name)] for name in FLIGHT_COLUMNS}
        verdict = "together" if flight["together"] else "no association beyond chance"
        near = self.distance(flight["neighbour_distance_m"])
        parts = [f"nearest neighbour {near} (chance {self.distance(flight['neighbour_distance_chance_m'])})"]
        if np.isfinite(flight["polarisation"]):
            parts.append(
                f"polarisation {flight['polarisation']:.2f} (chance {flight['polarisation_chance']:.2f})"
            )
        if pd.notna(flight["leader"]):
            lead, chance = (
                f"{figure(flight[name])} {self.units.time}" for name in ("lead_s", "lead_chance_s")
            )
            parts.append(f"{flight['leader']} leads by {lead} (chance up to {chance})")
        elif pd.notna(flight["lead_s"]):
            parts.append("no leader beyond chance")
        start = f"{flight['flight']}, {verdict}" if flight["flight"] else verdict.capitalize()
        return f"{start}: {', '.join(parts)}."

    def tables(self) -> dict[str, pd.DataFrame]:
        # Further digits would only double the file.
        digits = {self.named("step_m"): 6 if self.tracks.arena else 4, self.named("speed_m_s"): 7}
        steps = self.steps.round(digits | {"heading_deg": 3, "turn_deg": 3})
        named = {
            name: getattr(self, name) for name in ("animals", "loops", "flock", "flights", "pairs", "leaders")
        }
        filled = {f"{name}.csv": table for name, table in named.items() if len(table)}
        return {"fixes.csv": pd.concat([self.tracks.to_frame(), steps], axis=1)} | filled

    def grids(self) -> dict[str, "xr.Dataset"]:
        return {} if self.tracks.arena else {"corridors.nc": self.corridors.to_dataset()}

    def write(self, run: runs.RunFolder) -> None:
        if not self.tracks.arena:
            geojson.write_tracks(run.path("tracks.geojson"), self.tracks, self.animals)
            geojson.write_corridors(run.path("corridors.geojson"), self.corridors, self.synthetic)


def figure(value: float) -> str:
    """Three significant digits, and no exponent."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def distance(metres: float) -> str:
    """In metres, or from 10 km on in kilometres."""
    return f"{figure(metres)} m" if metres < 10_000 else f"{figure(metres / 1000)} km"


def describe(
    sources: Sources,
    *,
    loop_seconds: float = movement.LOOP_SECONDS,
    bandwidth: float | None = None,
    progress: Progress = silent,
    **layout: Any,
) -> Description:
    """Measure steps, turns and loops, how the animals keep together, who leads, and their corridors.

    Args:
        sources: Tracks, or whatever `read` takes.
        loop_seconds: The time within which a full turn is a loop.
        bandwidth: The kernel width of the corridors, in metres. By default it follows from the fixes.
        progress: Called with a task, the work done and the whole.
        **layout: The options of `read`.

    Returns:
        The measures as tables, with a map and a report.

    Example:
        >>> fixes = pd.DataFrame({"frame": range(4), "x": [0, 30, 60, 90], "y": 5})
        >>> print(describe(fixes, arena="cm", fps=2).answer()[1])
        Median step 0.3 m every 0.5 s, at 0.6 m/s. 0 loops.
    """
    for name, value in (("loop_seconds", loop_seconds), ("bandwidth", bandwidth)):
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"{option(name, value)} must be above 0.")
    tracks = read(sources, **layout)
    steps = movement.steps(tracks)
    speed = movement.travel_speed_of(steps)
    animals, loops = movement.per_track(tracks, steps, loop_seconds)
    flocks = flocks_in(tracks, animals, speed, progress)
    some = tracks.fixes[tracks.axes].to_numpy()[:: 1 + len(steps) // _MOST_PROJECTED]
    xy = np.column_stack(tracks.projection(*some.T))
    xy = xy[np.isfinite(xy[:, 0])]
    corridors = Corridors.of(xy, tracks.projection, bandwidth, len(steps))
    tables: dict[str, Any] = {"steps": steps, "animals": animals, "loops": loops, **flocks.tables()}
    if tracks.arena:
        tables = {name: table.rename(columns=tracks.arena.named) for name, table in tables.items()}
    return Description(
        tracks=tracks,
        **tables,
        apart=flocks.apart,
        corridors=corridors,
        travel_speed=speed,
        loop_seconds=loop_seconds,
        settings={**tracks.settings, "loop_seconds": loop_seconds, "bandwidth": corridors.bandwidth},
        notes=[*_doubts(tracks, steps, xy, speed), *flocks.notes, *tracks.notes],
        inputs=tracks.files,
        synthetic=tracks.synthetic,
    )


def _doubts(tracks: Tracks, steps: pd.DataFrame, xy: np.ndarray, speed: float) -> Iterator[str]:
    """Signs of fixes that were kept, but that may not be the animal's."""
    limit = _LEAP * speed if tracks.arena else FASTEST
    fast = steps[steps["speed_m_s"] > limit]
    if len(fast) and (share := fast["step_m"].sum() / steps["step_m"].sum()) > _NOTABLE:
        cause = "swapped identities give" if tracks.arena else "errors of position give over short times"
        yield (
            f"{share:.0%} of the path is in {counted(len(fast), 'step')} faster than {figure(limit)} "
            f"{(tracks.arena or Arena()).speed}, as {cause}. To remove them, set {option('max_speed')}."
        )
    away = np.hypot(*(xy - np.median(xy, axis=0)).T)
    far = away > max(_OUTLYING * np.quantile(away, 0.9), _LEAST_OUTLYING)
    if far.any():
        yield (
            f"{figure(100 * far.mean())}% of the fixes lie up to {distance(away.max())} from the rest. "
            f"If the tag was not on the animal then, set {option('start')} or {option('end')}."
        )
    if not tracks.fixes["measured"].all():
        yield f"The source interpolated {1 - tracks.fixes['measured'].mean():.0%} of these fixes."

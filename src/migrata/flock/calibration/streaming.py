"""Calibrate while the fixes stream in, in bounded memory."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from migrata.core import geometry
from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.flock.calibration.calibrate import calibration_from
from migrata.flock.calibration.calibrator import Calibrator
from migrata.flock.calibration.result import Calibration, FittedTracks
from migrata.flock.reading.flights import AT_REST
from migrata.flock.reading.live import GRACE, LiveFlight
from migrata.flock.reading.terrain import landing_distance, world_with
from migrata.flock.settings import places
from migrata.flock.settings.genes import NAMES
from migrata.flock.settings.options import Options
from migrata.tracks import Layout
from migrata.tracks.stream import LineReader

GENERATIONS_PER_PIECE = 3
MAX_LIVE_FLIGHTS = 8
MAX_REMEMBERED = 2000  # names of birds, and ends of tracks


class Follower:
    """Calibrates while fixes stream in: `feed` it delimited text as it arrives, then `finish`.

    Args:
        loft: Longitude and latitude of home. Without it, the compass is left out until `finish` takes the
            loft from where the tracks end.
        terrain: A GeoTIFF of heights in metres.
        threads: Threads to use. By default every core.
        layout: How to read the columns.
        source: The stream's name in messages.
        **options: Those of `Options`.

    Example:
        >>> follower = Follower(loft=(8.92, 47.51))
        >>> list(follower.feed("bird,time_s,lon,lat\\n"))
        []
    """

    def __init__(
        self,
        *,
        loft: places.Place | None = None,
        terrain: str | Path | None = None,
        threads: int | None = None,
        layout: Layout | None = None,
        source: str = "The stream",
        **options: Any,
    ) -> None:
        self._options = Options.from_dict(options, source="Calibration")
        self._layout = layout or Layout()
        self._loft = None if loft is None else places.place(loft, "loft")
        if self._loft is None and self._options.preset == "paper":
            raise InputError(
                f"The paper's algorithm steers for the loft from its first step. Give {option('loft')}."
            )
        for name in ("max_speed", "trim", "where", "file_names", "arena", "pixel_size"):
            if getattr(self._layout, name):
                raise InputError(
                    f"{option(name)} needs whole tracks. Remove it, or read the file once it ends."
                )
        self._terrain = Path(terrain).resolve() if terrain else None
        self._threads = threads
        self._source = source
        self._reader = LineReader(self._layout, source)
        self._begun: tuple[pyproj.Proj, Calibrator] | None = None
        self._live: dict[str, LiveFlight] = {}
        self._ends: deque[np.ndarray] = deque(maxlen=MAX_REMEMBERED)
        self._cruising, self._rested = 0.0, 0.0  # m/s; seconds
        self._birds: set[str] = set()
        self._dropped: Counter[str] = Counter()
        self._fixes = 0
        self._flights = 0
        self._flown = 0.0
        self._synthetic = False

    def feed(self, chunk: bytes | str) -> Iterator[dict[str, Any]]:
        """Take in text, cut anywhere, and yield an estimate for each 10 s of flight that it completes."""
        rows = self._reader.feed(chunk.encode() if isinstance(chunk, str) else chunk)
        if rows.empty:
            return
        self._synthetic |= bool(rows["synthetic"].any())
        projection, calibrator = self._begun = self._begun or self._begin(
            rows["lon"].iloc[0], rows["lat"].iloc[0]
        )
        x, y = projection(rows["lon"].to_numpy(), rows["lat"].to_numpy())
        fixes = zip(rows["animal"], rows["seconds"], x, y, rows["measured"], strict=True)
        for name, dated, fix in zip(rows["flight"], rows["dated"], fixes, strict=True):
            live = self._flight(name, calibrator)
            if reason := live.add(*fix):
                self._dropped[reason] += 1
            else:
                self._fixes += 1
            while live.due:
                if self._take_in(live, calibrator) and calibrator.ready:
                    yield self._estimate(live, calibrator, dated)

    def finish(self, progress: Progress = silent) -> Calibration:
        """The full calibration, with its replicates, on the sample of the stream that was kept."""
        self._reader.close()
        if self._begun is None:
            raise InputError(f"{self._source} has no complete fix. Check its columns.")
        projection, calibrator = self._begun
        for name in list(self._live):
            self._retire(name, calibrator)
        notes = []
        certain = True
        if self._loft is None and self._ends:
            loft, certain = places.where_they_end(*np.swapaxes(self._ends, 0, 1))
            calibrator.world = calibrator.world._replace(loft_x=float(loft[0]), loft_y=float(loft[1]))
            calibrator.homing = True
        if self._dropped["late"] > self._fixes / 10:
            notes.append(
                f"{self._dropped['late']:,} fixes came over {GRACE:g} s late, and were not used. Send the "
                "lines in order of time, or calibrate on the whole file."
            )
        if self._rested:
            notes.append(f"The first {self._rested:.0f} s were far slower than the rest, and were left out.")
        starts = [window.start[0, :2] for window in calibrator.evidence.windows[1]]
        points = geometry.unproject(projection, np.reshape(starts, (-1, 2)))
        settings = {"reading": self._layout.to_dict(), "followed": self._source}
        source = FittedTracks(
            self.counts(), points, (), settings, self._terrain, bool(self._loft), certain, tuple(notes)
        )
        return calibration_from(calibrator, projection, source, progress)

    def counts(self) -> dict[str, Any]:
        return {
            "animals": len(self._birds),
            "flights": self._flights,
            "fixes": self._fixes,
            "dropped": dict(self._reader.dropped + self._dropped),
            "flown_s": round(self._flown, 3),
            "synthetic": self._synthetic,
        }

    def _begin(self, lon: float, lat: float) -> tuple[pyproj.Proj, Calibrator]:
        projection = geometry.local_projection(lon, lat)
        if self._loft:
            places.check_loft(self._loft, lon, lat)
        loft = np.array(projection(*self._loft) if self._loft else (0.0, 0.0))
        # With no loft to say where the birds will go, keep the terrain on every side.
        reach = np.array([[0, 0], [-1, -1], [1, 1]]) * (0.0 if self._loft else 20_000.0)
        world = world_with(self._terrain, projection, loft, reach, speed=0.0)
        return projection, Calibrator(self._options, world, self._threads, homing=bool(self._loft))

    def _flight(self, name: str, calibrator: Calibrator) -> LiveFlight:
        known = self._live.pop(name, None)  # so that the latest goes last
        self._live[name] = known or LiveFlight(self._source)
        if len(self._live) > MAX_LIVE_FLIGHTS:
            self._retire(next(iter(self._live)), calibrator)
        return self._live[name]

    def _retire(self, name: str, calibrator: Calibrator) -> None:
        live = self._live.pop(name)
        self._take_in(live, calibrator, ending=True)
        self._ends.extend(live.ends.values())

    def _take_in(self, live: LiveFlight, calibrator: Calibrator, ending: bool = False) -> bool:
        first = live.advance(ending)
        if first is None or live.flight is None:
            return False
        if live.cruising < AT_REST * self._cruising:
            return False
        if AT_REST * live.cruising > self._cruising:  # what went before was animals at rest
            calibrator.forget()
            self._rested += self._flown
            self._flights = 0
            self._flown = 0.0
        self._cruising = max(self._cruising, live.cruising)
        flight = live.flight
        calibrator.world = calibrator.world._replace(landing=landing_distance(self._cruising))
        if calibrator.homing:
            distance = np.linalg.norm(
                flight.positions - [calibrator.world.loft_x, calibrator.world.loft_y], axis=-1
            )
            flight = replace(
                flight,
                positions=np.where(distance[..., None] < calibrator.world.landing, np.nan, flight.positions),
            )
        calibrator.observe(flight, first, whole=False)
        self._flights += first == 0
        self._flown += (len(flight.positions) - first) * flight.step
        self._birds.update(flight.birds if len(self._birds) < MAX_REMEMBERED else ())
        return bool(np.isfinite(flight.positions[first:]).any())

    def _estimate(self, live: LiveFlight, calibrator: Calibrator, dated: bool) -> dict[str, Any]:
        assert live.flight is not None
        seconds = round(live.flight.start + live.flight.duration, 3)
        genes = np.where(calibrator.plan().free, calibrator.estimate_so_far(GENERATIONS_PER_PIECE), np.nan)
        return {
            "final": False,
            "time": pd.Timestamp(round(seconds * 1000), unit="ms", tz="UTC") if dated else None,
            "seconds": seconds,
            "genes": dict(zip(NAMES, genes.round(4).tolist(), strict=True)) | self._options.fix,
            **self.counts(),
        }

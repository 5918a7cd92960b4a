"""One flight as its fixes arrive: put in order, put on a clock, and forgotten once they have been used."""

from collections import deque
from dataclasses import replace
from statistics import median_low

import numpy as np
import pandas as pd

from migrata.flock.reading.flights import (
    AT_REST,
    LONGEST_PAUSE,
    MAX_BIRDS,
    Flight,
    airborne,
    cruising_speed,
    fix_interval,
    on_clock,
    path_lengths,
    speeds_over,
)
from migrata.tracks.scales import travel_speed

PIECE = 10.0  # seconds of flight taken in at once
GRACE = 5.0  # seconds by which a line may be late
MEMORY = 140.0  # seconds; longer than any window that is scored
RECENT_PIECES = 30  # whose speeds tell flight from rest
MAX_WAITING = 5000  # fixes of one bird


class LiveFlight:
    """Fixes wait until the stream has passed them by `GRACE`. `advance` then adds them to `flight`."""

    def __init__(self, source: str) -> None:
        self.flight: Flight | None = None
        self.ends: dict[str, np.ndarray] = {}  # where each bird was first and last seen in the air
        self.cruising = 0.0  # m/s, at its highest so far
        self._speeds: deque[float] = deque(maxlen=RECENT_PIECES)
        self._source = source
        self._step = 0.0
        self._closed = -np.inf
        self._waiting: dict[str, dict[float, tuple[float, float, bool]]] = {}
        # The median of the latest times is the stream's clock, which one wild time cannot move.
        self._recent: deque[float] = deque(maxlen=9)
        self._now = -np.inf

    def add(self, bird: str, seconds: float, x: float, y: float, measured: bool) -> str | None:
        """Take a fix, or give the reason not to."""
        self._recent.append(seconds)
        if len(self._recent) == self._recent.maxlen:
            self._now = max(self._now, median_low(self._recent))
        if seconds <= self._closed:
            return "late"
        if bird not in self._waiting and len(self._waiting) >= 2 * MAX_BIRDS:
            return "over_limit"
        fixes = self._waiting.setdefault(bird, {})
        if seconds in fixes:
            return "duplicate"
        if len(fixes) >= MAX_WAITING:
            del fixes[max(fixes)]
            fixes[seconds] = (x, y, measured)
            return "over_limit"
        fixes[seconds] = (x, y, measured)
        if self._closed == -np.inf and self._now > -np.inf:
            self._closed = self._earliest() - 1e-3
        return None

    def _earliest(self) -> float:
        """The first waiting fix that is neither used nor far behind the stream's clock."""
        times = (time for fixes in self._waiting.values() for time in fixes)
        return min((t for t in times if t > max(self._closed, self._now - LONGEST_PAUSE)), default=self._now)

    @property
    def due(self) -> bool:
        return self._closed > -np.inf and self._now - GRACE >= self._closed + PIECE

    def advance(self, ending: bool = False) -> int | None:
        """Take in the next piece, or all that is left. Gives the first new instant of `flight`, if any."""
        if not self._step:
            intervals = np.concatenate([[], *(np.diff(sorted(fixes)) for fixes in self._waiting.values())])
            if len(intervals) < 4 or self._closed == -np.inf:
                self._closed = -np.inf
                return None
            self._step = fix_interval(intervals, self._source)
            self._closed += 1e-3 - self._step
        if not any(self._closed < t <= self._closed + 3 * PIECE for f in self._waiting.values() for t in f):
            pending = [t for fixes in self._waiting.values() for t in fixes if t > self._closed]
            if min(pending, default=self._closed) > self._closed + LONGEST_PAUSE:
                self.flight = None
                self._closed = min(pending) - self._step
        end = min(max(self._recent), self._now + GRACE) if ending else self._closed + PIECE
        count = int((end - self._closed) / self._step + 1e-3)
        if count < 1:
            return None
        birds = [*(self.flight.birds if self.flight else ())]
        birds += [bird for bird, fixes in self._waiting.items() if len(fixes) > 2 and bird not in birds]
        start = self._closed + self._step
        piece = self._positions(birds[:MAX_BIRDS], count)
        self._closed += count * self._step
        self._waiting = {
            bird: kept
            for bird, fixes in self._waiting.items()
            if (kept := {time: fix for time, fix in fixes.items() if time > self._closed - GRACE})
        }
        return self._extend(tuple(birds[:MAX_BIRDS]), start, piece)

    def _positions(self, birds: list[str], count: int) -> np.ndarray:
        margin = round(3 / self._step)  # to tell flight from rest at both ends
        clock = self._step * np.arange(1 - margin, count + margin + 1)
        positions = np.full((len(clock), len(birds), 2), np.nan)
        for column, bird in enumerate(birds):
            if fixes := sorted(self._waiting.get(bird, {}).items()):
                rows = np.array([(time - self._closed, *fix) for time, fix in fixes])
                positions[:, column] = on_clock(rows[:, 0], rows[:, 1:3], rows[:, 3] > 0, clock, self._step)
        # In so few fixes a glitch could cover most of the distance, but not most of the time.
        mostly = pd.Series(speeds_over(positions, self._step, 4).ravel()).quantile(0.8)
        self._speeds.append(float(np.fmin(cruising_speed(positions, self._step), mostly)))
        cruising = travel_speed(np.array(self._speeds), np.ones(len(self._speeds)))
        if AT_REST * cruising > self.cruising:  # so what went before was no flight
            self.flight = None
            self.ends = {}
        self.cruising = max(self.cruising, cruising)
        return airborne(positions, self._step, self.cruising)[margin : margin + count]

    def _extend(self, birds: tuple[str, ...], start: float, piece: np.ndarray) -> int | None:
        aloft = np.isfinite(piece[..., 0]).sum(axis=1)
        if self.flight is None:
            released = (aloft > 0) & (aloft >= len(birds) / 2)
            if not released.any():
                return None
            skipped = int(released.argmax())
            flight = Flight("", birds, start + skipped * self._step, self._step, piece[skipped:])
            first = 0
        else:
            flight, first = _joined(self.flight, birds, piece)
        origins, last = flight.ends()
        if flight.origins is not None:
            origins = np.where(np.isnan(flight.origins), origins, flight.origins)
        for bird, ends in zip(birds, np.stack([origins, last], axis=1), strict=True):
            if np.isfinite(ends).all() and (bird in self.ends or len(self.ends) < MAX_BIRDS):
                self.ends[bird] = ends
        self.flight = replace(flight, origins=origins) if np.isfinite(last).any() else None
        return first if self.flight else None


def _joined(flight: Flight, birds: tuple[str, ...], piece: np.ndarray) -> tuple[Flight, int]:
    """The flight's last `MEMORY` seconds followed by a piece, and the instant at which the piece begins."""
    assert flight.origins is not None
    cut = max(0, len(flight.positions) - round(MEMORY / flight.step))
    more = len(birds) - len(flight.birds)
    kept = np.pad(flight.positions[cut:], ((0, 0), (0, more), (0, 0)), constant_values=np.nan)
    origins = np.pad(flight.origins, ((0, more), (0, 0)), constant_values=np.nan)
    flown = np.pad(flight.flown + path_lengths(flight.positions)[cut], (0, more))
    start, age = flight.start + cut * flight.step, flight.age + cut * flight.step
    return Flight("", birds, start, flight.step, np.concatenate([kept, piece]), age, origins, flown), len(
        kept
    )

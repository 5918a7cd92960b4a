"""Tracks as flights: every bird on one clock, in metres, and only while it is in the air."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyproj
from scipy.signal import lfilter

from migrata.core import geometry
from migrata.core.errors import InputError, command, listing, option
from migrata.flock.model import rules
from migrata.flock.model.whole_flights import count_loops
from migrata.tracks import Tracks, groups
from migrata.tracks.scales import travel_speed

MAX_BIRDS = 100
MAX_STEP = 2.5  # seconds between fixes; flocking is over in less
MIN_STEP = 0.1
AT_REST, IMPOSSIBLE = 0.2, 20.0  # of the cruising speed
MAX_SPEED = 100.0  # m/s
LONGEST_PAUSE = 300.0  # seconds without any fix, after which a new flight begins
LATE = 3.0  # seconds after a mate; and a mate is within this many seconds of flight
UP_TO_SPEED = 0.8  # of a bird's median speed
_LARGE_TURN = 15.0  # degrees, as errors of a sixth of a step give
_UNDOING = -0.3  # the correlation of successive turns; errors alone give -2/3
_SHORTEST_FLIGHT = 10.0  # seconds; less is a hop


@dataclass(frozen=True)
class Flight:
    """`positions` is [instant, bird, xy], NaN where unknown or on the ground; instants are `step` s apart.

    `start` is the time of the first instant, and `age` the seconds from the release to it. If earlier
    instants have been cut off, `origins` and `flown` keep each bird's first position and its path over them.
    """

    name: str
    birds: tuple[str, ...]
    start: float
    step: float
    positions: np.ndarray
    age: float = 0.0
    origins: np.ndarray | None = None
    flown: np.ndarray | float = 0.0

    @property
    def duration(self) -> float:
        return (len(self.positions) - 1) * self.step

    @cached_property
    def states(self) -> np.ndarray:
        """Each bird's state at each instant, from the fixes up to then. NaN until it has made a step."""
        moves = np.diff(self.positions, axis=0, prepend=np.nan) @ np.array([1, 1j])
        lengths = np.abs(moves)
        headings = np.angle(moves)
        turn_rates = (
            np.nan_to_num(np.angle(np.exp(1j * np.diff(headings, axis=0, prepend=np.nan)))) / self.step
        )
        states = np.zeros((*moves.shape, rules.STATE))
        states[..., [rules.X, rules.Y]] = self.positions
        states[..., rules.EAST], states[..., rules.NORTH] = np.cos(headings), np.sin(headings)
        states[..., rules.SPEED] = lengths / self.step
        states[..., rules.TURN_RATE] = turn_rates
        states[..., rules.LEAN] = _remembered(turn_rates, self.step / rules.LEAN_SECONDS)
        states[..., rules.PATH] = self.flown + path_lengths(self.positions)
        states[..., [rules.START_X, rules.START_Y]] = self.ends()[0] if self.origins is None else self.origins
        states[..., rules.AGE] = self.age + self.step * np.arange(len(moves))[:, None]
        states[np.isnan(lengths)] = np.nan
        return states

    def at_release(self) -> np.ndarray:
        """Each bird as it first comes up to speed, waiting until then. The model has no take-off.

        One whose track begins late, in a flock, sets off with its nearest mate instead. Where it was first
        seen, the simulated flock would be long gone.
        """
        speeds = pd.DataFrame(self.states[..., rules.SPEED])
        first = (speeds >= UP_TO_SPEED * speeds.median()).to_numpy().argmax(axis=0)
        flock = self.states[first, range(len(first))]
        flock[:, rules.LAUNCH] = flock[:, rules.AGE] - self.step / 2
        flock[:, rules.AGE] = self.age
        for bird in np.argsort(first):
            offsets = self.positions[first[bird], bird] - self.positions[first[bird]]
            earlier = flock[:, rules.LAUNCH] < flock[bird, rules.LAUNCH] - LATE
            distances = np.where(earlier & np.isfinite(offsets[:, 0]), np.hypot(*offsets.T), np.inf)
            if distances.min() < LATE * flock[bird, rules.SPEED]:
                mate = distances.argmin()
                flock[bird] = flock[mate]
                flock[bird, [rules.X, rules.Y]] += offsets[mate]
                flock[bird, [rules.START_X, rules.START_Y]] += offsets[mate]
        return flock

    def reflown(self, flock: np.ndarray, positions: np.ndarray) -> "Flight":
        """A flight on this one's clock, of birds that started as `flock` and then took these positions."""
        whole = np.concatenate([np.full((1, len(flock), 2), np.nan), positions])
        whole[np.isfinite(positions[..., 0]).argmax(axis=0), range(len(flock))] = flock[:, :2]
        return replace(self, positions=_trimmed(whole))

    def ends(self) -> np.ndarray:
        """Each bird's first and last position, as [end, bird, xy]."""
        known = np.isfinite(self.positions[..., 0])
        return self.positions[[known.argmax(axis=0), -1 - known[::-1].argmax(axis=0)], range(len(self.birds))]

    @property
    def turns(self) -> np.ndarray:
        """Degrees to the left, as [instant, bird]."""
        moves = np.diff(self.positions, axis=0, prepend=np.nan) @ np.array([1, 1j])
        return np.angle(moves * np.roll(moves, 1, axis=0).conj(), deg=True)

    def loops(self) -> np.ndarray:
        """Each bird's number of loops. A missing fix neither adds to a loop nor ends it."""
        return count_loops(np.nan_to_num(self.turns.T), self.step)

    def neighbour_distances(self) -> np.ndarray:
        """Metres from each bird to its nearest mate, about once a second."""
        distances = groups.nearest_neighbours(self.positions[:: max(1, round(1 / self.step))])
        return distances[np.isfinite(distances)]

    def points(self) -> np.ndarray:
        """Every known position, a row each."""
        return self.positions[np.isfinite(self.positions[..., 0])]

    def routes(self, projection: pyproj.Proj, most: int = 500) -> np.ndarray:
        """Up to `most` longitudes and latitudes for each bird, a row each, with NaN between birds."""
        thinned = self.positions[:: 1 + len(self.positions) // most]
        xy = np.pad(thinned, ((0, 1), (0, 0), (0, 0)), constant_values=np.nan).swapaxes(0, 1).reshape(-1, 2)
        return geometry.unproject(projection, xy)


def _trimmed(positions: np.ndarray) -> np.ndarray:
    return positions[: np.flatnonzero(np.isfinite(positions).any(axis=(1, 2)))[-1] + 1]


def _remembered(values: np.ndarray, pull: float) -> np.ndarray:
    """A running mean that moves a share `pull` of the way to each new value."""
    return lfilter([min(pull, 1)], [1, min(pull, 1) - 1], values, axis=0)


def path_lengths(positions: np.ndarray) -> np.ndarray:
    """Metres flown up to each instant, by [instant, bird]. A gap counts as a straight line."""
    held = pd.DataFrame(positions.reshape(len(positions), -1)).ffill().to_numpy().reshape(positions.shape)
    return np.nancumsum(np.linalg.norm(np.diff(held, axis=0, prepend=np.nan), axis=-1), axis=0)


def fix_interval(intervals: np.ndarray, source: str) -> float:
    """The model's step for fixes that are these many seconds apart."""
    step = round(float(np.median(intervals)), 4) if len(intervals) else np.inf
    if step > MAX_STEP:
        has = f"a fix every {step:g} s" if len(intervals) else "one fix for each bird"
        raise InputError(
            f"{source} has {has}, but the flock model needs one at least every {MAX_STEP:g} s. "
            f"Use {command('tracks describe', 'tracks.describe')} for these."
        )
    return step * int(np.ceil(MIN_STEP / max(step, 1e-4) - 1e-6))


def on_clock(
    seconds: np.ndarray, xy: np.ndarray, measured: np.ndarray, clock: np.ndarray, step: float
) -> np.ndarray:
    """One bird's positions at the instants of `clock`. Gaps of up to a second are bridged."""
    longest = max(1.0, 1.5 * step) + 1e-3
    real = seconds[measured]
    if len(real) < 2:
        return np.full((len(clock), 2), np.nan)
    after = np.searchsorted(real, clock - 1e-4).clip(max=len(real) - 1)
    bridged = (
        (real[after] - real[np.maximum(after - 1, 0)] <= longest) & (clock > real[0]) & (clock < real[-1])
    )
    positions = np.stack([np.interp(clock, seconds, part) for part in xy.T], axis=-1)
    positions[~bridged & (np.abs(real[after] - clock) > 1e-3)] = np.nan
    return positions


def speeds_over(positions: np.ndarray, step: float, lag: int) -> np.ndarray:
    """Metres a second made good over each `lag` steps."""
    return np.linalg.norm(positions[lag:] - positions[:-lag], axis=-1) / (lag * step)


def cruising_speed(positions: np.ndarray, step: float) -> float:
    """The animals' usual speed when on the move, in m/s, or 0 if their fixes only scatter about one spot."""
    speeds = (speeds_over(positions, step, lag).ravel() for lag in (1, 4))
    in_one, in_four = (travel_speed(speed, np.ones(len(speed))) for speed in speeds)
    return in_four if in_four > in_one / 3 else 0.0  # scatter alone gives a quarter


def is_noisy(flight: Flight) -> bool:
    """Whether errors of position rival a step: turns are then large, and each undoes the last."""
    turns = pd.Series(flight.turns.T.ravel())
    return bool(turns.abs().median() > _LARGE_TURN and turns.autocorr() < _UNDOING)


def airborne(positions: np.ndarray, step: float, cruising: float) -> np.ndarray:
    """The positions, blanked round a wild step, and where a bird rests for both the 2 s before and after."""
    wild = np.pad(speeds_over(positions, step, 1) > min(IMPOSSIBLE * cruising, MAX_SPEED), ((1, 1), (0, 0)))
    positions = np.where((wild[1:] | wild[:-1])[..., None], np.nan, positions)
    lag = max(1, round(2 / step))
    moved = speeds_over(positions, step, lag) > AT_REST * cruising
    flying = np.zeros(positions.shape[:2], bool)
    flying[lag:] |= moved
    flying[:-lag] |= moved
    return np.where(flying[..., None], positions, np.nan)


def flights_in(tracks: Tracks, projection: pyproj.Proj) -> list[Flight]:
    """The flights in some tracks, each from the instant at which its flock took off."""
    files = listing(tracks.files) or "The table"
    if tracks.arena and (tracks.arena.length, tracks.arena.time) != ("m", "s"):
        cure = f"Give {option('pixel_size')} and {option('fps')}, where the table is in pixels or frames."
        raise InputError(f"the flock model needs metres and seconds. {cure}", files)
    records = []
    for name, fixes in tracks.fixes.groupby("flight", observed=True):
        times = np.unique(fixes["seconds"])
        part = np.searchsorted(times[1:][np.diff(times) > LONGEST_PAUSE], fixes["seconds"], side="right")
        source = f"Flight '{name}'" if name else files
        intervals = fixes.groupby("animal", observed=True)["seconds"].diff().dropna().to_numpy()
        step = fix_interval(intervals, source)
        records += [_record(str(name), rows, step, projection, source) for _, rows in fixes.groupby(part)]
    # One speed for all, or a record of birds on the ground would pass for a slow flight.
    speeds = np.array([cruising_speed(record.positions, record.step) for record in records])
    cruising = np.quantile(
        speeds, 0.5, weights=speeds * [r.duration for r in records] + 1e-30, method="inverted_cdf"
    )
    flights = [flight for record in records if (flight := _in_the_air(record, cruising))]
    if not flights:
        raise InputError(
            "no animal travels for 10 s: the fixes only scatter about one spot. Check the coordinates and "
            "the unit of time, or thin the fixes until a step is longer than their error.",
            files,
        )
    parts = Counter(flight.name for flight in flights)
    numbers = Counter[str]()
    for index, flight in enumerate(flights):
        numbers[flight.name] += 1
        if parts[flight.name] > 1 or not flight.name:
            flights[index] = replace(flight, name=f"{flight.name or 'flight'} {numbers[flight.name]}")
    return flights


def _record(name: str, fixes: pd.DataFrame, step: float, projection: pyproj.Proj, source: str) -> Flight:
    birds = dict(list(fixes.groupby("animal", observed=True)))
    if len(birds) > MAX_BIRDS:
        raise InputError(
            f"{source} has {len(birds):,} birds, over the limit of {MAX_BIRDS}. Split it by flock."
        )
    start = fixes["seconds"].min()
    clock = step * np.arange(int((fixes["seconds"].max() - start) / step + 1.001))
    columns = []
    for rows in birds.values():
        xy = np.column_stack(projection(*rows.filter(["lon", "lat", "x", "y"]).to_numpy().T))
        columns.append(
            on_clock(rows["seconds"].to_numpy() - start, xy, rows["measured"].to_numpy(), clock, step)
        )
    return Flight(name, tuple(map(str, birds)), start, step, np.stack(columns, axis=1))


def _in_the_air(record: Flight, cruising: float) -> Flight | None:
    positions = airborne(record.positions, record.step, cruising)
    flying = np.isfinite(positions[..., 0])
    flew = (flying[1:] & flying[:-1]).sum(axis=0) * record.step >= _SHORTEST_FLIGHT
    if not flew.any():
        return None
    aloft = flying[:, flew].sum(axis=1)
    first = np.argmax(aloft >= aloft.max() / 2)
    last = np.flatnonzero(aloft)[-1]
    flew &= (flying[first + 1 :] & flying[first:-1]).any(axis=0)
    birds = tuple(bird for bird, kept in zip(record.birds, flew, strict=True) if kept)
    start = record.start + first * record.step
    return replace(record, birds=birds, start=start, positions=positions[first : last + 1, flew])


def until_home(flight: Flight, world: rules.Landscape) -> Flight:
    """The flight with each bird's track ended where it first comes back to the loft."""
    distance = np.linalg.norm(flight.positions - [world.loft_x, world.loft_y], axis=-1)
    home = (distance < world.landing) & np.logical_or.accumulate(distance > 2 * world.landing, axis=0)
    landed = np.r_[np.zeros((1, len(flight.birds)), bool), np.logical_or.accumulate(home, axis=0)[:-1]]
    positions = np.where(landed[..., None], np.nan, flight.positions)
    return replace(flight, positions=_trimmed(positions))

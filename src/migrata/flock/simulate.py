"""Fly the model: from a release point, or from the first fixes of real birds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj
import xarray as xr

from migrata import tracks
from migrata.core import geometry
from migrata.core.errors import InputError, command, counted, option
from migrata.core.progress import Progress, silent
from migrata.flock.model import rules
from migrata.flock.reading.flights import MAX_BIRDS, MAX_STEP, MIN_STEP, Flight, flights_in
from migrata.flock.reading.terrain import world_with
from migrata.flock.settings import places
from migrata.flock.settings.fit import Fit, fit_file, read_genes
from migrata.flock.settings.genes import PAPER, PAPER_STEP, Genes
from migrata.io import cf
from migrata.report import Result, files_among
from migrata.tracks import Tracks, movement
from migrata.tracks.describe import figure
from migrata.tracks.table import epoch_seconds

EXAMPLE_RELEASE, EXAMPLE_LOFT = (8.94, 47.52), (8.86, 47.47)
EARLIEST_RELEASE = pd.Timestamp("2000-01-01 08:00", tz="UTC")
MAX_POSITIONS = 20_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulation(Result):
    """Simulated flights.

    Attributes:
        tracks: Tracks like any others, marked synthetic.
        birds: A row for each bird on each flight.
        genes: The genes that they flew by.
        loft: Longitude and latitude of home.
    """

    tracks: Tracks
    birds: pd.DataFrame
    genes: Genes
    loft: tuple[float, float]

    @property
    def trajectories(self) -> xr.Dataset:
        """CF trajectories, one for each bird on each flight."""
        fixes = self.tracks.fixes
        lengths = np.diff(self.tracks.bounds)
        filled = np.arange(lengths.max()) < lengths[:, None]
        lon, lat = np.full((2, *filled.shape), np.nan)
        time = np.full(filled.shape, np.datetime64("NaT", "us"))
        lon[filled] = fixes["lon"]
        lat[filled] = fixes["lat"]
        time[filled] = fixes["time"].dt.tz_localize(None)
        names = self.birds["flight"].astype(str) + ", " + self.birds["animal"].astype(str)
        return cf.trajectories(lon, lat, time, ids=names.to_numpy(str), synthetic=True)

    def figures(self) -> dict[str, Any]:
        home = self.birds[self.birds["home"]]
        return self.tracks.summary() | {
            "genes": self.genes.to_dict(),
            "share_home": self.birds["home"].mean(),
            "median_duration_s": home["duration_s"].median(),
            "median_sinuosity": home["sinuosity"].median(),
        }

    def answer(self) -> list[str]:
        found = self.figures()
        text = f"{counted(found['flights'], 'synthetic flight')} of {counted(found['animals'], 'bird')}. "
        text += f"{found['share_home']:.0%} reached the loft"
        if not found["share_home"]:
            return [text + " within the time limit."]
        seconds = figure(found["median_duration_s"])
        sinuosity = found["median_sinuosity"]
        return [f"{text}, in a median {seconds} s, with sinuosity {sinuosity:.2f}."]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"tracks.csv": self.tracks.to_frame().drop(columns="measured"), "birds.csv": self.birds}

    def grids(self) -> dict[str, xr.Dataset]:
        return {"trajectories.nc": self.trajectories}


def simulate(
    genes: Genes | Fit | str | Path = PAPER,
    *,
    like: tracks.Sources | None = None,
    release: places.Place | None = None,
    loft: places.Place | None = None,
    terrain: str | Path | None = None,
    changes: Mapping[str, float] | None = None,
    birds: int = 9,
    flights: int = 1,
    step: float = PAPER_STEP,
    seconds: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Simulation:
    """Fly `birds` from `release`, or one from the first fix of each bird in `like`, `flights` times.

    Args:
        genes: Genes, a fit, or the path of a calibration or of a TOML file. By default, the paper's.
        like: Tracks whose first fixes to start from.
        release: Longitude and latitude to start from instead.
        loft: Longitude and latitude of home. By default the fit's, or where the tracks end.
        terrain: A GeoTIFF of heights in metres. By default the fit's.
        changes: Genes to replace, such as `{"compass": 4}`.
        birds: How many are released.
        flights: How many times they fly.
        step: Seconds between fixes.
        seconds: The time limit of a flight. By default, ample to get home.
        seed: Seed of the random numbers.
        progress: Called with a task, the part done and its total.

    Returns:
        Tracks, marked synthetic, and each bird's duration, sinuosity and loops.

    Example:
        >>> flown = simulate(Genes(speed=15), release=(8.94, 47.52), loft=(8.92, 47.51), birds=5)
        >>> float(flown.summary()["share_home"])
        1.0
    """
    inputs = [fit_file(genes)] if isinstance(genes, str | Path) else []
    if isinstance(genes, str | Path):
        genes = read_genes(genes) if inputs[0].suffix.lower() == ".toml" else Fit.open(genes)
    if isinstance(genes, Fit):
        loft = genes.loft if loft is None and not genes.arena else loft
        terrain = terrain or genes.terrain
        genes = genes.genes
    genes = Genes.from_dict(genes.to_dict() | dict(changes or {}), source="Genes")
    limits = {
        "birds": (birds, 1, MAX_BIRDS),
        "flights": (flights, 1, 1000),
        "step": (step, MIN_STEP, MAX_STEP),
    }
    for name, (value, low, high) in (
        limits | {"seconds": (1 if seconds is None else seconds, 1, 80_000)}
    ).items():
        if not low <= value <= high:
            raise InputError(f"{option(name)} must be from {low:g} to {high:g}, not {value:g}.")
    rng = np.random.default_rng(seed)
    notes = list[str]()
    if like is not None:
        if release is not None:
            raise InputError(f"Give tracks to start from or {option('release')}, not both.")
        read = tracks.read(like)
        if read.arena:
            raise InputError(
                "Simulated flights are on the Earth. For an arena, use "
                f"{command('flock validate', 'flock.validate')}."
            )
        inputs += read.files
        notes += read.notes
        middle = geometry.centre(read.fixes["lon"], read.fixes["lat"])
        projection = geometry.local_projection(*middle)
        real = flights_in(read, projection)
        starts = [(flight, flight.at_release()) for flight in real] * flights
        if loft is None:
            ending = places.where_they_end(*np.hstack([flight.ends() for flight in real]))[0]
            loft = geometry.unproject(projection, ending).tolist()
    else:
        if (release is None) != (loft is None):
            raise InputError(f"Give both {option('release')} and {option('loft')}, or tracks to start from.")
        middle = places.place(EXAMPLE_RELEASE if release is None else release, "release")
        projection = geometry.local_projection(*middle)
        empty = Flight("", tuple(f"bird {n + 1}" for n in range(birds)), 0.0, step, np.empty((0, birds, 2)))
        starts = [(empty, _released(birds, genes, rng)) for _ in range(flights)]
    home = places.place(EXAMPLE_LOFT if loft is None else loft, "loft")
    places.check_loft(home, *middle)
    terrain = Path(terrain).resolve() if terrain else None
    xy = np.concatenate([flock[:, :2] for _, flock in starts])
    loft_xy = np.array(projection(*home))
    world = world_with(terrain, projection, loft_xy, xy, genes.speed)
    limit = seconds or min(80_000, 600 + 4 * float(np.linalg.norm(xy - loft_xy, axis=1).max()) / genes.speed)
    if sum(len(flock) * limit / flight.step for flight, flock in starts) > MAX_POSITIONS:
        raise InputError(
            f"That is over the limit of {MAX_POSITIONS:,} positions. Lower {option('flights')} or "
            f"{option('seconds')}."
        )
    flown = []
    for flight, flock in starts:
        flown.append(_flown(flight, flock, genes, world, limit, rng))
        progress("Flying", len(flown), len(starts))
    # Each seed has dates of its own, or validation would take its flights for another seed's.
    made = _as_tracks(flown, projection, EARLIEST_RELEASE + pd.Timedelta(days=int(rng.integers(20_000))))
    table = movement.per_track(made, movement.steps(made), movement.LOOP_SECONDS)[0]
    last = made.fixes.iloc[made.bounds[1:] - 1]
    table["home"] = (
        np.hypot(*(np.array(projection(last["lon"], last["lat"])).T - loft_xy).T) < 1.001 * world.landing
    )
    settings = {
        "genes": genes.to_dict(),
        "loft": home,
        "terrain": terrain,
        "flights": flights,
        "seconds": limit,
        "landing_m": world.landing,
    }
    settings |= {"seed": seed} | ({"release": middle, "birds": birds, "step": step} if like is None else {})
    return Simulation(
        tracks=made,
        birds=table,
        genes=genes,
        loft=home,
        settings=settings,
        inputs=files_among(*inputs, terrain),
        notes=notes,
        synthetic=True,
    )


def _released(birds: int, genes: Genes, rng: np.random.Generator) -> np.ndarray:
    """Birds within sight of each other, leaving in roughly one direction, chosen at random."""
    flock = np.zeros((birds, rules.STATE))
    headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.2, birds)
    flock[:, [rules.X, rules.Y]] = flock[:, [rules.START_X, rules.START_Y]] = rng.normal(
        0, np.sqrt(birds) * min(1, genes.vision / 10), (birds, 2)
    )
    flock[:, rules.EAST] = np.cos(headings)
    flock[:, rules.NORTH] = np.sin(headings)
    flock[:, rules.SPEED] = genes.speed
    return flock


def _flown(
    like: Flight,
    flock: np.ndarray,
    genes: Genes,
    world: rules.Landscape,
    seconds: float,
    rng: np.random.Generator,
) -> Flight:
    noise = rules.draw_noise(rng, max(1, round(seconds / like.step)), len(flock) + 1)
    amounts = rules.on_one_flight(
        rules.rules_for(genes.array()[None, None], like.step), rng.standard_normal()
    )
    return like.reflown(flock, rules.fly(flock.copy(), amounts, world, noise, like.step))


def _as_tracks(flights: list[Flight], projection: pyproj.Proj, first: pd.Timestamp) -> Tracks:
    """Flights follow a day apart."""
    frames = []
    for day, flight in enumerate(flights):
        bird, instant = np.nonzero(np.isfinite(flight.positions[..., 0]).T)
        lon, lat = geometry.unproject(projection, flight.positions[instant, bird]).T
        time = first + pd.to_timedelta(np.round((86400 * day + instant * flight.step) * 1e6), unit="us")
        labels = {"flight": f"flight {day + 1}", "animal": np.array(flight.birds)[bird], "time": time}
        frames.append(
            pd.DataFrame(labels | {"seconds": epoch_seconds(pd.Series(time)), "lon": lon, "lat": lat})
        )
    fixes = pd.concat(frames, ignore_index=True).assign(measured=True)
    labelled = {name: pd.Categorical(fixes[name], fixes[name].unique()) for name in ("flight", "animal")}
    return Tracks(fixes.assign(**labelled), synthetic=True)

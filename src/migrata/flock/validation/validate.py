"""`validate`: score a fit on flights that it never saw."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from migrata import tracks
from migrata.core.errors import InputError, listing, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import thread_count
from migrata.flock.calibration.calibrator import SOCIAL_RANGES
from migrata.flock.calibration.result import Calibration
from migrata.flock.calibration.verdicts import NEGLIGIBLE
from migrata.flock.calibration.windows import Evidence
from migrata.flock.model.scoring import Scorer
from migrata.flock.reading.flights import Flight, flights_in, until_home
from migrata.flock.reading.terrain import landing_distance, world_with
from migrata.flock.settings import places
from migrata.flock.settings.fit import Fit, fit_file
from migrata.flock.settings.genes import NAMES
from migrata.flock.validation import measures
from migrata.flock.validation.measures import Habits
from migrata.flock.validation.models import CALIBRATED, DRAWN, MODELS, RANDOM, Models
from migrata.flock.validation.result import OBSERVED, Validation
from migrata.report import files_among
from migrata.tracks.corridors import Corridors

TERMS = [name for name in NAMES if name not in {*SOCIAL_RANGES, "speed", "circling_time"}]
BANDWIDTH = 0.02  # of the diagonal of the real flight's bounding box
_TOGETHER = 0.3  # of the landing distance: 3 s of travel, and 30 m at most
_MATCHING = 0.1  # of the fitted fixes at those times, since they are a sample of all the fitted flights
_FEWEST_MATCHES = 3  # one or two may be where tracks merely cross
_ROUNDING = 0.01  # metres; a fit keeps its fixes to seven decimals of a degree
_ROUNDING_IN_ARENA = 1e-5


def validate(
    fit: Calibration | Fit | str | Path,
    sources: tracks.Sources,
    *,
    loft: places.Place | None = None,
    terrain: str | Path | None = None,
    simulations: int = 10,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **layout: Any,
) -> Validation:
    """Score a fit on flights that it never saw, beside the paper's values and three null models.

    Args:
        fit: A calibration, its fit, or its folder.
        sources: Tracks of other flights, or what `tracks.read` takes.
        loft: Longitude and latitude of home. By default the fit's.
        terrain: A GeoTIFF of heights in metres. By default the fit's.
        simulations: Free flights of each random model for each real flight.
        seed: Seed of the random numbers.
        threads: Threads to use. By default every core; the numbers do not depend on it.
        progress: Called with a task, the part done and its total.
        **layout: The options of `tracks.read`.

    Returns:
        Each model's error in metres 1, 5 and 30 s ahead, and its habits in free flight.

    Example:
        >>> from migrata import flock
        >>> route = {"release": (8.94, 47.52), "loft": (8.92, 47.51), "birds": 3}
        >>> first, second = (flock.simulate(seed=seed, **route).tracks for seed in (1, 2))
        >>> fit = flock.calibrate(first, replicates=1, generations=30)
        >>> validate(fit, second, simulations=1).errors["seconds_ahead"].unique().tolist()
        [1, 5, 30]
    """
    if not 1 <= simulations <= 1000:
        raise InputError(f"{option('simulations')} must be from 1 to 1000, not {simulations}.")
    inputs = [fit_file(fit)] if isinstance(fit, str | Path) else []
    fit = Fit.open(fit) if isinstance(fit, str | Path) else fit.fit if isinstance(fit, Calibration) else fit
    read = tracks.read(sources, **layout)
    if loft is None and fit.arena != bool(read.arena):
        raise InputError(f"Only one of the fit and these tracks is in an arena. Give their {option('loft')}.")
    projection = read.projection
    home = places.home_in(read, fit.loft if loft is None else loft)
    flights = flights_in(read, projection)
    doubts = _check_unseen(flights, fit, read) if fit.arena == bool(read.arena) else []
    terrain = Path(terrain).resolve() if terrain else fit.terrain
    xy = np.concatenate([flight.positions[::10].reshape(-1, 2) for flight in flights])
    models = Models(fit, world_with(terrain, projection, np.array(projection(*home)), xy, fit.genes.speed))
    flights = [until_home(flight, models.world) for flight in flights]

    rng = np.random.default_rng(seed)
    errors = []
    habits = []
    examples: list[Any] = []
    for done, flight in enumerate(flights):
        progress("Validating", done, len(flights))
        errors.append(measures.forecast_errors(flight, models, rng))
        rows, shown = _free_flights(flight, models, projection, simulations, rng)
        habits += rows
        examples = examples or [shown]
    forecasts = pd.concat(errors)
    if not forecasts["seconds_ahead"].eq(5).any():
        raise InputError("There is too little flight to validate on. Give at least 20 s of it.")
    terms = _terms(flights, models, thread_count(threads), rng)
    progress("Validating", len(flights), len(flights))
    by_flight = forecasts.groupby(["flight", "seconds_ahead"], sort=False)[list(MODELS)].mean().reset_index()
    counts = read.summary() | {"flights": len(flights), "synthetic": read.synthetic or fit.synthetic}
    settings = {"genes": fit.genes.to_dict(), "loft": home, "terrain": terrain, "reading": read.settings}
    notes = (
        []
        if len(fit.replicates) > 1
        else ["The fit has no spread of replicates, so no genes were drawn from one."]
    )
    return Validation(
        errors=measures.error_table(forecasts, rng),
        flight_errors=by_flight,
        habits=pd.DataFrame(habits),
        terms=terms,
        examples=examples[0],
        world=models.world,
        projection=projection,
        counts=counts,
        settings=settings | {"simulations": simulations, "seed": seed},
        inputs=files_among(*inputs, *read.files, terrain),
        notes=[*read.notes, *doubts, *notes],
        synthetic=read.synthetic or fit.synthetic,
    )


def _check_unseen(flights: list[Flight], fit: Fit, read: tracks.Tracks) -> list[str]:
    """Refuse a flight that the fit saw, and give a note on any that it may have seen.

    Mates of the fitted birds, on the same flight, are no more independent than they are. But clocks without
    a date all start alike, and in one arena every trial keeps near the last, so there only the very same
    fixes are proof.
    """
    seconds, *place = np.reshape(fit.seen, (-1, 3)).T
    xy = np.column_stack(read.projection(*place))
    together = _TOGETHER * landing_distance(fit.genes.speed)
    dated = read.fixes["time"].notna().all()
    doubtful = []
    for flight in flights:
        instants = np.round((seconds - flight.start) / flight.step).astype(int)
        during = (instants >= 0) & (instants < len(flight.positions))
        offsets = np.linalg.norm(flight.positions[instants[during]] - xy[during, None], axis=-1)
        nearest = np.fmin.reduce(offsets, axis=1)
        mates = (nearest < together).sum() >= max(_FEWEST_MATCHES, _MATCHING * during.sum())
        rounding = _ROUNDING_IN_ARENA if read.arena else _ROUNDING
        if (mates and dated) or (nearest < rounding).sum() >= _FEWEST_MATCHES:
            raise InputError(
                f"The fit has already seen '{flight.name}'. Validate on flights that were left out of it."
            )
        if mates:
            doubtful.append(flight.name)
    if not doubtful:
        return []
    return [
        f"{listing(doubtful)} kept near a fitted flight, on a clock with no date. If they are the same "
        "flight, this is no independent test."
    ]


def _free_flights(
    real: Flight, models: Models, projection: pyproj.Proj, simulations: int, rng: np.random.Generator
) -> tuple[list[dict[str, Any]], dict[str, Flight]]:
    """Each model's habits when left to fly from the release, and the first run of each."""
    observed = Habits.of(real, models.world)
    points = real.points()
    corridor = Corridors.of(points, projection, BANDWIDTH * float(np.linalg.norm(np.ptp(points, axis=0))))
    rows: list[dict[str, Any]] = [{"flight": real.name, "model": OBSERVED, "run": 1, **observed.values()}]
    shown = {OBSERVED: real}
    flock = real.at_release()
    # Tracks that stop short of the loft are compared over the same time; others allow for a slow model.
    steps = round(len(real.positions) * (1.5 if observed.share_home > 0.5 else 1))
    runs = [(name, run, models) for name in MODELS for run in range(simulations if name in RANDOM else 1)]
    if len(models.fit.replicates) > 1:
        drawn = [models.fit.model_copy(update={"genes": genes}) for genes in models.fit.replicates]
        order = np.resize(rng.permutation(len(drawn)), simulations)
        runs += [(DRAWN, run, replace(models, fit=drawn[pick])) for run, pick in enumerate(order)]
    for name, run, flier in runs:
        draws = rng.uniform(-1, 1, (steps, len(flock) + 1, 2))
        kind = CALIBRATED if name == DRAWN else name
        flown = real.reflown(flock, flier.fly(kind, flock, draws, real.step, rng.standard_normal()))
        habits = Habits.of(flown, models.world)
        overlap = corridor.overlap(corridor.alike(flown.points()))
        row = {"flight": real.name, "model": name, "run": run + 1, **habits.values()}
        rows.append(row | habits.distances(observed) | {"corridor_overlap": overlap})
        shown.setdefault(name, flown)
    return rows, shown


def _terms(flights: list[Flight], models: Models, threads: int, rng: np.random.Generator) -> pd.DataFrame:
    """What the score loses on these flights when each term in use is turned off, with no refit."""
    evidence = Evidence(rng)
    genes = models.fit.genes
    for flight in flights:
        evidence.add(flight)
    used = [term for term in TERMS if getattr(genes, term) > 0]
    without = np.reshape([genes.model_copy(update={term: 0.0}).array() for term in used], (-1, len(NAMES)))
    score = Scorer(models.world, evidence.scales(), threads)
    _, loss, error = evidence.compare(score, genes.array(), without, rng)
    table = pd.DataFrame({"term": used, "loss": loss, "error": error})
    return table.assign(earns_place=loss > np.maximum(2 * error, NEGLIGIBLE)).sort_values(
        "loss", ascending=False
    )

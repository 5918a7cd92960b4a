"""`calibrate`: fit the flock's genes to tracks."""

from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from migrata import tracks
from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.flock.calibration import verdicts
from migrata.flock.calibration.calibrator import Calibrator
from migrata.flock.calibration.result import Calibration, FittedTracks
from migrata.flock.reading.flights import cruising_speed, flights_in, is_noisy, until_home
from migrata.flock.reading.terrain import world_with
from migrata.flock.settings import places
from migrata.flock.settings.fit import Fit
from migrata.flock.settings.genes import NAMES, Genes
from migrata.flock.settings.options import Options
from migrata.report import files_among
from migrata.tracks.arena import Arena


def calibrate(
    sources: tracks.Sources,
    *,
    loft: places.Place | None = None,
    terrain: str | Path | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Calibration:
    """Fit the flock's genes to tracks, and say which of them the tracks determine.

    Args:
        sources: Tracks, or what `tracks.read` takes, with a fix at least every 2.5 s.
        loft: Longitude and latitude of home. By default, where the tracks end.
        terrain: A GeoTIFF of heights in metres. Without one there is no map turn.
        threads: Threads to use. By default every core; the numbers do not depend on it.
        progress: Called with a task, the part done and its total.
        **options: Those of `Options`, such as `replicates`, `preset`, `start`, `fix` and `seed`; and
            any others that `tracks.read` takes.

    Returns:
        The genes, each with a 95% interval and a verdict, and the fit that `simulate` and `validate` take.

    Example:
        >>> from migrata import flock
        >>> flown = flock.simulate(Genes(speed=15), release=(8.94, 47.52), loft=(8.92, 47.51), birds=3)
        >>> round(calibrate(flown.tracks, replicates=1, generations=60).genes.speed)
        15
    """
    reading = tracks.Layout.model_fields.keys() - Options.model_fields.keys()
    layout = {key: options.pop(key) for key in sorted(reading & options.keys())}
    chosen = Options.from_dict(options, source="Calibration")
    read = tracks.read(sources, **layout)
    given = None if loft is None else places.home_in(read, loft)
    projection = read.projection
    flights = flights_in(read, projection)
    if given:
        home = np.array(projection(*given))
        certain = True
    else:
        home, certain = places.where_they_end(*np.concatenate([flight.ends() for flight in flights], axis=1))
    xy = np.concatenate([flight.positions[::10].reshape(-1, 2) for flight in flights])
    terrain = Path(terrain).resolve() if terrain else None
    speed = max(cruising_speed(flight.positions, flight.step) for flight in flights)
    calibrator = Calibrator(chosen, world_with(terrain, projection, home, xy, speed), threads)
    for done, flight in enumerate(flights, start=1):
        calibrator.observe(until_home(flight, calibrator.world))
        progress("Reading flights", done, len(flights))
    counts = read.summary() | {"flights": len(flights), "flown_s": sum(flight.duration for flight in flights)}
    routes = np.concatenate(
        [flight.routes(projection, 10_000 // max(len(flights), 20) + 1) for flight in flights]
    )
    notes = list(read.notes)
    if any(map(is_noisy, flights)):
        notes.append(
            "The fixes zigzag as errors of position do, which inflates `speed` and the random terms. Smooth "
            "or thin the tracks until a step is much longer than their error."
        )
    source = FittedTracks(
        counts,
        routes,
        read.files,
        {"reading": read.settings},
        terrain,
        bool(given),
        certain,
        tuple(notes),
    )
    return calibration_from(calibrator, projection, source, progress)


def calibration_from(
    calibrator: Calibrator, projection: pyproj.Proj, source: FittedTracks, progress: Progress
) -> Calibration:
    """The result, once a calibrator has seen all that there is."""
    if not calibrator.ready:
        raise InputError(
            " ".join(["There is too little flight to calibrate on. Give at least 20 s of it.", *source.notes])
        )
    estimate, replicates = calibrator.fit_replicates(progress)
    score = calibrator.scorer()._replace(printed=False)
    table, fitted, started = verdicts.gene_table(
        estimate,
        replicates,
        calibrator.plan(),
        calibrator.refitted,
        calibrator.evidence,
        score,
        calibrator.random(3),
    )
    if calibrator.options.preset == "paper":
        table["verdict"] = table["verdict"].replace(verdicts.DETERMINED, verdicts.UNCONFIRMED)
    notes = list(source.notes)
    if not source.loft_certain:
        notes.append(
            "The tracks do not end in one place, so the loft is a guess, and the compass turn with it. "
            f"Give {option('loft')}."
        )
        table.loc[table["gene"].eq("compass") & table["verdict"].ne(verdicts.HELD), "verdict"] = (
            verdicts.UNDETERMINED
        )
    fit = Fit(
        genes=Genes.from_array(table["estimate"]),
        loft=np.round(projection(calibrator.world.loft_x, calibrator.world.loft_y, inverse=True), 7).tolist(),
        terrain=source.terrain,
        replicates=tuple(map(Genes.from_array, replicates)),
        walk=calibrator.walk(),
        seen=calibrator.seen(projection),
        arena=isinstance(projection, Arena),
        synthetic=source.counts["synthetic"],
    )
    frame = pd.DataFrame(
        replicates, columns=NAMES, index=pd.RangeIndex(1, len(replicates) + 1, name="replicate")
    )
    return Calibration(
        fit=fit,
        table=table,
        replicates=frame.reset_index(),
        history=calibrator.history_table(),
        fitness=calibrator.fitness_table(fit.genes.array()),
        scales=calibrator.evidence.scales(),
        refitted=list(compress(NAMES, calibrator.refitted)),
        score=fitted,
        start_score=started,
        options=calibrator.options,
        source=source,
        settings={
            **source.settings,
            **calibrator.options.to_dict(),
            "loft": fit.loft,
            "terrain": fit.terrain,
        },
        inputs=files_among(*source.files, fit.terrain),
        notes=notes,
        synthetic=fit.synthetic,
    )

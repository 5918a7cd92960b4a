"""`migrata tracks`, and the options of every command that reads tracking files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from migrata.cli import common
from migrata.cli.tables import TABLE_OPTIONS, with_options

app = common.group("Read and describe tracking files.")

Files = Annotated[
    list[Path],
    typer.Argument(help="Tables (CSV, gzip, spreadsheet), GPX or CF trajectories.", metavar="FILE..."),
]

# Each key of tracks.Layout: its type, its help, and its flags where it has several.
_LAYOUT: dict[str, tuple[Any, ...]] = {
    "animal": (str, "Column that names the animal.", "--animal", "--id"),
    "flight": (str, "Column that names the flight or trip."),
    "time": (str, "Column of times, or DATE+TIME for two."),
    "x": (str, "Column of longitudes or eastings.", "--x", "--lon"),
    "y": (str, "Column of latitudes or northings.", "--y", "--lat"),
    "crs": (str, "Coordinate system of x and y, such as EPSG:32632."),
    "arena": (str, "Unit of x and y in an arena or tank: m, cm, mm or px."),
    "pixel_size": (str, 'Length that a pixel stands for, such as "0.4 mm".'),
    "fps": (float, "Frames a second, where the time counts frames."),
    "file_names": (str, "What the files' names say, such as '{flight}_{animal}'."),
    "trim": (str, 'Keep each track between release and loft, to within a distance such as "200 m".'),
    "trim_from": (str, "The release, as LON,LAT. Default: each track's first fix."),
    "trim_to": (str, "The loft, as LON,LAT. Default: each track's last fix."),
    "date_order": (str, "day-first or month-first, for dates such as 01/02/2024."),
    "zone": (str, "Zone of times that state none. Default: UTC."),
    "time_unit": (str, "Unit of times that are numbers: s, ms, cs, min, h or d."),
    "start": (str, "Drop fixes before this UTC time."),
    "end": (str, "Drop fixes after this UTC time."),
    "max_speed": (float, "Drop fixes that imply a higher speed, in m/s."),
    "keep_outliers": (bool, "Keep fixes that the file flags, and those too fast to reach."),
    "skip_bad_rows": (bool, "Drop and count rows that cannot be read, instead of stopping."),
    **TABLE_OPTIONS,
}


def reads_tracks(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. Those that the user sets arrive in its `**layout`."""
    return with_options(command, _LAYOUT)


@app.command()
@reads_tracks
def describe(
    files: Files,
    out: common.Out,
    loop_seconds: Annotated[float, typer.Option(help="Time limit of a loop.")] = 60.0,
    bandwidth: Annotated[float | None, typer.Option(help="Kernel width of the corridors, in metres.")] = None,
    overwrite: common.Overwrite = False,
    **layout: Any,
) -> None:
    """Steps, turns, loops, flock order and corridors, with a map and GeoJSON."""
    from migrata import tracks

    verb = partial(tracks.describe, files, loop_seconds=loop_seconds, bandwidth=bandwidth, **layout)
    common.carry_out(verb, out, overwrite)

"""`export_routes`: write the routes of a run in the format that a file's name asks for."""

import json
from contextlib import suppress
from pathlib import Path

import pandas as pd
import xarray as xr

from migrata.core.errors import InputError, listing, option
from migrata.io import runs
from migrata.io.files import replacing
from migrata.io.tables import as_given
from migrata.migration.export.lines import DRIVERS, write_lines
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.result import Simulation
from migrata.migration.world import World

FILMS = (".gif", ".mp4")
_NAMES = ("site", "ground", "stage", "season")  # columns of text, though it may look like numbers


def export_routes(run: Simulation | str | Path, path: str | Path, *, overwrite: bool = False) -> Path:
    """Write the routes of a simulation or an evolution as lines for a GIS, or as an animation.

    Args:
        run: The result of `simulate` or `evolve`, or the folder that it was saved in.
        path: The file to write. A `.geojson` or `.gpkg` has a line for each fish, with its columns of
            `final.csv` and `fish.csv`. A `.gif`, or an `.mp4` where FFmpeg is installed, shows up to 1,000.
        overwrite: Replace the file if it exists.

    Returns:
        The path.

    Example:
        >>> migration.export_routes("runs/drift", "routes.gpkg")
    """
    path = Path(path)
    kind = path.suffix.lower()
    if kind not in (*DRIVERS, *FILMS):
        raise InputError(f"end its name in one of {listing([*DRIVERS, *FILMS])}.", path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or add {option('overwrite', True)}.")
    trajectories, fish, inputs = _from_folder(Path(run)) if isinstance(run, str | Path) else _from_result(run)
    if path.resolve() in inputs:
        raise InputError("that is an input of the run, and would be lost. Choose another name.", path)
    with trajectories, replacing(path) as partial:
        # Where several seasons were scored, only the first has routes.
        fish = fish.iloc[: trajectories.sizes["trajectory"]]
        if kind in DRIVERS:
            write_lines(trajectories, fish, partial, DRIVERS[kind])
        else:
            from migrata.migration.export.animation import write_animation

            write_animation(trajectories, fish, _world_of(run), partial, kind)
    return path


def _from_result(result: Simulation) -> tuple[xr.Dataset, pd.DataFrame, list[Path]]:
    if (trajectories := result.trajectories) is None:
        raise InputError('The run has no routes, as output.every is "never". Change that, and run it again.')
    return (
        trajectories,
        result.final.merge(result.fish),
        [Path(path).resolve() for path in result.world.inputs],
    )


def _from_folder(folder: Path) -> tuple[xr.Dataset, pd.DataFrame, list[Path]]:
    for name in (runs.SUMMARY, runs.RECORD, "final.csv", "fish.csv", "trajectories.nc"):
        if not (folder / name).is_file():
            raise InputError(
                f"it has no {name}. Name the folder of a simulation or evolution with routes.", folder
            )
    final = _read_csv(folder / "final.csv")
    fish = _read_csv(folder / "fish.csv")
    fish["released"] = pd.to_datetime(fish["released"], format="ISO8601", utc=True).dt.tz_localize(None)
    inputs = [Path(name) for name in json.loads((folder / runs.RECORD).read_bytes())["inputs"]]
    return xr.open_dataset(folder / "trajectories.nc"), final.merge(fish), inputs


def _read_csv(path: Path) -> pd.DataFrame:
    """A table that a run wrote, with its names as they were given."""
    table = pd.read_csv(path, dtype=dict.fromkeys(_NAMES, str), keep_default_na=False, na_values=[""])
    return table.assign(**{column: as_given(table[column]) for column in _NAMES if column in table})


def _world_of(run: Simulation | str | Path) -> World | None:
    """None for a folder whose ocean is no longer at hand."""
    if not isinstance(run, str | Path):
        return run.world
    with suppress(InputError):
        return World.of(Scenario.from_dict(json.loads(Path(run, runs.RECORD).read_bytes())["settings"]))
    return None

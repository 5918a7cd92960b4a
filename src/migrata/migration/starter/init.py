"""`init`: write a commented scenario that runs as it stands."""

import datetime as dt
import math
import os
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import tomli_w

from migrata.core.errors import InputError, option, suggestion
from migrata.io.files import replacing
from migrata.migration.demo import example_scenario
from migrata.migration.release.depths import water_depth
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.values import divides
from migrata.migration.simulation.simulate import simulate
from migrata.migration.starter.fjord import FJORD_FILES, write_fjord
from migrata.migration.starter.sea_room import SeaRoom, covered_dates
from migrata.migration.time_step import STEPS
from migrata.migration.world import World
from migrata.ocean import Ocean, OceanSettings, open_ocean

KINDS = ("drift", "larvae", "lice", "migration")
_UNITS = {"d": 86400, "h": 3600, "min": 60}
_INTERVALS = (*STEPS[::-1], 10800, 21600, 43200, 86400, 864000)
_MOST_RECORDS = 120
_PILOT_FISH, _MOST_LOST = 50, 15  # at each of three sites; and of them all, before the run is cut short
_SLOWEST = 0.2  # m/s, of a migrating fish
_FEWEST_CELLS = 4  # between a release and its ground
_LONG_RECORD = 12  # records
_SCORED = 1 / 3  # of its dates
_PEN_DEPTH = 5  # m, down to which a farm sheds lice
_LOUSE_LIFE = 17 * _UNITS["d"]
_TIME_TO_SPARE = 3  # times as long as the swim would take in still water


def init(
    path: str | Path = "scenario.toml",
    ocean: str | Path | Iterable[str | Path] | None = None,
    *,
    kind: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    with_ocean: bool = False,
    overwrite: bool = False,
) -> Scenario:
    """Write a commented scenario to start from.

    Args:
        path: The file to write, or a folder for `scenario.toml`.
        ocean: A path, a glob or a list of them. The dates and the release are chosen to fit these files.
            With neither files nor a `kind`, the scenario is the example of capelin.
        kind: "drift" (the default), "larvae" that grow and settle, "lice" from farms, or a "migration"
            to evolve. Without `ocean`, a synthetic sea is written beside the scenario.
        overrides: Keys of the `[ocean]` table that the files need, such as `{"depth": "0-30 m"}`.
        with_ocean: Also write a synthetic Barents Sea, as `ocean.nc` beside the scenario.
        overwrite: Replace files that exist.

    Returns:
        The scenario, as it was written.

    Example:
        >>> scenario = migration.init("drift.toml", "currents/*.nc")
        >>> migration.simulate(scenario).plot()
    """
    path = Path(path) / "scenario.toml" if Path(path).is_dir() else Path(path)
    files = [ocean] if isinstance(ocean, str | Path) else list(ocean or ())
    if files and with_ocean:
        raise InputError(f"Choose one of {option('ocean')} and {option('with_ocean', True)}.")
    if kind not in (None, *KINDS):
        raise InputError(f"There is no starting point '{kind}'. {suggestion(str(kind), KINDS)}")
    in_fjord = kind == "lice" and not files
    if in_fjord and overrides:
        raise InputError(
            f"The synthetic fjord needs no settings. Name your own files with {option('ocean')}."
        )
    with_ocean = with_ocean or bool(kind and not files)
    if overrides and not (files or with_ocean):
        raise InputError(f"These settings are for ocean files. Name them with {option('ocean')}.")
    if path.exists() and path.suffix.lower() != ".toml":
        raise InputError(f"{path} is no scenario, and would be lost. Name the .toml file to write first.")
    beside = FJORD_FILES if in_fjord else ("ocean.nc",) if with_ocean else ()
    _check_free([path, *map(path.with_name, beside)], overwrite)
    if in_fjord:
        text = _text(write_fjord(path.parent) | {"kind": kind})
    else:
        synthetic = path.with_name("ocean.nc")
        if with_ocean:
            from migrata.migration.synthetic.barents import synthetic_barents

            with replacing(synthetic) as partial:
                synthetic_barents().to_netcdf(partial, engine="netcdf4")
        fitted = files or kind or overrides
        text = (
            _fitted(path, files or [synthetic], kind or "drift", overrides or {})
            if fitted
            else example_scenario()
        )
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
    return Scenario.from_file(path)


def _check_free(files: list[Path], overwrite: bool) -> None:
    for file in filter(Path.exists, files):
        if not overwrite:
            raise InputError(
                f"{file} already exists. Choose another place, or add {option('overwrite', True)}."
            )
        if file.suffix == ".nc" and not open_ocean(file).synthetic:
            raise InputError(f"{file} holds real data, and would be lost. Choose another folder.")


def _fitted(path: Path, files: list[str | Path], kind: str, overrides: Mapping[str, Any]) -> str:
    changes = {key.removeprefix("ocean."): value for key, value in overrides.items()}
    ocean = Ocean.open(OceanSettings.from_dict({"files": files}).changed(changes))
    ocean.require("east", "north")
    if not (dates := covered_dates(ocean)):
        changes["time"] = "steady" if ocean.times or ocean.records == 1 else "cyclic"
        changes |= {"at": ocean.times[0]} if ocean.times and ocean.records > 1 else {}
        ocean = Ocean.open(ocean.settings.changed(changes))
    start, last = dates or covered_dates(ocean)  # type: ignore[misc]
    sea = SeaRoom(ocean, start)
    available = (last - start).total_seconds()
    # Time for the faster water to reach the coast or the edge, and no longer.
    seconds = min(_rounded(2 * sea.room / max(sea.current, 1e-3)), available)
    spread = sea.room / 3
    values: dict[str, Any] = {
        "files": [_seen_from(path.parent, file) for file in files],
        "settings": changes,
        "diffusivity": float(f"{2.055e-4 * ocean.domain.spacing**1.15:.1g}"),  # Okubo (1971)
        "temperature": "temperature" in ocean.fields,
        "layered": len(ocean.depths) > 1,
    }
    if kind == "migration":
        # The fish are a little faster than the currents, and the ground is well within their reach.
        speed = max(_SLOWEST, math.ceil(12 * sea.current) / 10)
        cell = ocean.domain.spacing
        # Most of a long record is left to train on, so that the fish are scored on unseen dates.
        scored = available * (
            _SCORED if ocean.records >= _LONG_RECORD and ocean.settings.time == "dated" else 1
        )
        distance = min(max(speed * scored / _TIME_TO_SPARE, _FEWEST_CELLS * cell), 2 * sea.room)
        ground = sea.square(sea.clearest_at(distance), max(distance / 10, min(cell, distance / 4)))
        values |= {"speed": speed, "ground": ground}
        seconds = _rounded(_TIME_TO_SPARE * distance / speed)
        spread = min(spread, distance / 4)
        if seconds > available + 1:
            changes["time"] = "cyclic" if ocean.settings.time == "dated" else ocean.settings.time
            ocean = Ocean.open(ocean.settings.changed(changes))
    values["points"] = sea.positions(sea.middle + spread * np.exp(2j * np.pi * np.arange(3) / 3))

    def drift(seconds: float) -> Scenario:
        dates = {"start": start, "end": start + dt.timedelta(seconds=seconds)}
        return Scenario.from_dict(tomllib.loads(_text(values | dates | {"kind": "drift"})), path.parent)

    if kind == "lice":
        values |= _for_lice(ocean, values["points"])
        seconds = min(_LOUSE_LIFE, available)
    elif kind != "migration":
        lost = _pilot(drift(seconds), ocean).query("status == 'left_domain'")["days"].sort_values()
        seconds = _rounded(86400 * lost.iloc[_MOST_LOST]) if len(lost) > _MOST_LOST else seconds
    if kind == "larvae":
        # A nursery lies where each site's drifters have come to by the age when they may first settle.
        values["nurseries"] = _nurseries(sea, _pilot(drift(seconds / 2), ocean), ocean.domain.spacing)
        values["window"] = _duration(seconds / 2, seconds)
    step = min(World.of(drift(seconds), ocean).clock.step, seconds)
    fitting = (each for each in _INTERVALS if each >= seconds / _MOST_RECORDS and divides(step, each))
    values["every"] = _duration(next(fitting, step))
    return _text(values | {"kind": kind, "start": start, "end": start + dt.timedelta(seconds=seconds)})


def _for_lice(ocean: Ocean, farms: list[list[float]]) -> dict[str, Any]:
    domain = ocean.domain
    lon, lat = np.transpose(farms)
    floor = water_depth(ocean)
    # The floor slopes in some models, and is flat within each cell in others.
    shallowest = np.min(
        [domain.interpolator(*domain.to_index(lon, lat))(floor), domain.lookup(floor, lon, lat)]
    )
    in_depth = len(ocean.depths) > 1 and "depth" not in ocean.settings.model_fields_set
    return {
        "in_depth": in_depth,
        "pen_depth": int(np.clip(shallowest, 0, _PEN_DEPTH)),
        "mixes": "diffusivity" in ocean.fields,
        "radius": max(200.0, float(f"{ocean.domain.spacing / 4:.1g}")),
    }


def _pilot(drift: Scenario, ocean: Ocean) -> pd.DataFrame:
    few = drift.changed({"release.count": _PILOT_FISH, "output.every": "never"})
    return simulate(few, ocean=ocean, threads=1).final


def _nurseries(sea: SeaRoom, final: pd.DataFrame, cell: float) -> list[list[list[float]]]:
    ends = sea.place(final["lon"].to_numpy(), final["lat"].to_numpy()).reshape(-1, _PILOT_FISH)
    middles = (sea.places[np.abs(sea.places - site.mean()).argmin()] for site in ends)
    return [sea.square(middle, max(sea.room / 6, cell)) for middle in middles]


def _rounded(seconds: float) -> float:
    """Down to whole days, hours or minutes."""
    unit = next((size for size in _UNITS.values() if seconds >= 2 * size), 1)
    return unit * max((seconds + 1e-3) // unit, 1)


def _duration(*seconds: float) -> str:
    """Such as "3 h" or "5-10 d"."""
    unit = next((name for name, size in _UNITS.items() if not any(np.mod(seconds, size))), "s")
    return "-".join(f"{value / _UNITS.get(unit, 1):.10g}" for value in seconds) + f" {unit}"


def _seen_from(folder: Path, file: str | Path) -> str:
    """A path as the scenario names it: relative to its folder, unless it was given in full."""
    if "://" in str(file) or Path(file).expanduser().is_absolute():
        return str(file)
    return Path(os.path.relpath(Path(file).resolve(), folder.resolve())).as_posix()


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dt.datetime):
        return value.isoformat().replace("+00:00", "Z")
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def _text(values: Mapping[str, Any]) -> str:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["toml"] = _toml
    name = "lice.toml.jinja" if values["kind"] == "lice" else "scenario.toml.jinja"
    template = resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
    return environment.from_string(template).render(values)

"""Fetch just what a scenario needs from Copernicus Marine, a month at a time."""

import datetime as dt
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.core.settings import Settings, UtcTime
from migrata.core.versions import Format
from migrata.io.files import NETCDF_LOCK
from migrata.ocean.copying import copy_addresses
from migrata.ocean.fields.dates import month_of, to_date, to_seconds
from migrata.ocean.ocean import Ocean
from migrata.ocean.readers.files import Handles, open_file
from migrata.ocean.settings import Download, OceanSettings

_REQUEST = "migrata_request"  # the global attribute that says what a file was fetched for
_FORMAT = Format(key="version")
_SURFACE = 2.0  # m: deep enough to hold a product's top level
_Period = tuple[dt.datetime, dt.datetime]


class _Part(Settings):
    """A table of which only some keys matter here."""

    model_config = ConfigDict(extra="ignore")


class _Time(_Part):
    start: UtcTime
    end: UtcTime


class _Fish(_Part):
    depth_curve: Any = None


class _Release(_Part):
    depth: Any = None


class _Scenario(_Part):
    ocean: OceanSettings
    time: _Time
    fish: _Fish = _Fish()
    release: _Release = _Release()


def download_scenario(
    path: str | Path,
    progress: Progress = silent,
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    variables: Sequence[str] = (),
    overwrite: bool = False,
) -> list[Path]:
    """Fetch what a scenario needs: from the addresses in its `ocean.files`, or else from Copernicus Marine.

    Args:
        path: A scenario file. For Copernicus Marine, it needs an `[ocean.download]` table.
        progress: Called with a task's name, the work done and the total.
        out, variables, overwrite: For addresses, as in `copy_addresses`.
        overrides: Values, by dotted key, that replace the file's.

    Returns:
        The files. Those of Copernicus Marine lie where `ocean.files` points.

    Example:
        >>> files = download_scenario("capelin-2019.toml")  # doctest: +SKIP
    """
    scenario = _Scenario.from_file(path, overrides)
    settings = scenario.ocean
    all_depths = scenario.fish.depth_curve is not None or scenario.release.depth is not None
    if not settings.addresses:
        if out or variables or overwrite:
            raise InputError(
                f"{option('out')}, {option('variables')} and {option('overwrite', True)} are for "
                "addresses, and ocean.files has none. Remove them.",
                path,
            )
        return download(settings, scenario.time.start, scenario.time.end, all_depths, progress)
    if out is None:
        raise InputError(f"say where the copy is to go, as in {option('out', 'ocean')}.", path)
    depth = None if all_depths else settings.depth or (0.0, _SURFACE)
    if settings.download and settings.download.max_depth:
        depth = 0.0, settings.download.max_depth
    part = settings.model_copy(update={"box": settings.download or settings.box, "depth": depth})
    if not part.dates:
        part = part.model_copy(update={"dates": (scenario.time.start, scenario.time.end)})
    return copy_addresses(part, out, variables=variables, overwrite=overwrite, progress=progress)


def download(
    settings: OceanSettings,
    start: dt.datetime,
    end: dt.datetime,
    all_depths: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Fetch a box, some dates and a layer from Copernicus Marine. Files already finished are kept.

    Args:
        settings: An `[ocean]` table, with its `download`.
        start, end: The dates to cover.
        all_depths: Whether every level down to `download.max_depth` is needed.
        progress: Called with a task's name, the work done and the total.

    Returns:
        The files, which lie where `settings.files` points.

    Example:
        >>> files = download(scenario.ocean, scenario.time.start, scenario.time.end)  # doctest: +SKIP
    """
    if settings.addresses:
        raise InputError("ocean.files is an address. Copy it with `copy_addresses`.")
    box = settings.download
    if box is None:
        raise InputError(
            "Add an [ocean.download] table with the box, as in lon = [6, 53] and lat = [69, 80]."
        )
    if all_depths and box.max_depth is None:
        raise InputError('Fish that change depth need ocean.download.max_depth, such as "200 m". Add it.')
    bottom = max(settings.depth[1] if settings.depth else 0, box.max_depth or 0, _SURFACE)
    request = {
        "dataset_id": box.dataset,
        "variables": list(box.variables),
        "minimum_longitude": box.lon[0],
        "maximum_longitude": box.lon[1],
        "minimum_latitude": box.lat[0],
        "maximum_latitude": box.lat[1],
        "maximum_depth": bottom,  # from the surface, whose level shows the land
    }
    periods = _periods(settings, *sorted((to_seconds(start), to_seconds(end))))
    for path in settings.files[0].parent.glob(settings.files[0].name):
        _check_earlier(path, request)
    missing = [path for path, period in periods.items() if not _is_done(path, period, settings, box)]
    toolbox = _toolbox() if missing else None
    for done, path in enumerate(missing):
        progress("Downloading", done, len(missing))
        _fetch(toolbox, path, request, periods[path], settings, box)
    progress("Downloading", len(missing), len(missing))
    return list(periods)


def _periods(settings: OceanSettings, start: float, end: float) -> dict[Path, _Period]:
    """The file for each month where the name has a *, or else the one file."""
    target = settings.files[0] if len(settings.files) == 1 else Path()
    if (
        target.suffix != ".nc"
        or target.name.count("*") > 1
        or set("*?") & set(str(target.parent))
        or (set("?[") & set(target.name))
    ):
        raise InputError(
            'To download, ocean.files must be one .nc name with at most one *, such as "glorys/*.nc".'
        )
    if "*" not in target.name:
        return {target: (to_date(start), to_date(end))}
    periods: dict[Path, _Period] = {}
    while not periods or start < end:
        first, last = to_date(start), to_date(min(month_of(start)[1], end))
        periods[target.with_name(target.name.replace("*", f"{first:%Y%m%dT%H%M}-{last:%Y%m%dT%H%M}"))] = (
            first,
            last,
        )
        start = month_of(start)[1]
    return periods


def _check_earlier(path: Path, request: dict[str, Any]) -> None:
    """Files of another request are never replaced, nor mixed with this one's."""
    if path.name.startswith("."):
        return
    earlier = _FORMAT.read(json.loads(open_file(path, Handles()).attrs.get(_REQUEST, "{}")), path)
    earlier.pop(_FORMAT.key, None)
    if earlier != request:
        raise InputError(
            f"{path} was not downloaded for this dataset, box and depth. Move it away, or point ocean.files "
            "somewhere else."
        )


def _is_done(path: Path, period: _Period, settings: OceanSettings, box: Download) -> bool:
    if not path.exists():
        return False
    try:
        _check_covers(path, period, settings, box)
    except InputError as error:
        raise InputError(f"{error} To fetch it afresh, move {path.name} away.") from None
    return True


def _toolbox() -> Any:
    try:
        import copernicusmarine
    except ImportError:
        raise InputError("Downloading needs the 'download' extra: pip install 'migrata[download]'.") from None
    # Asked to subset without credentials, the toolbox would prompt. This check neither prompts nor stores.
    if not _call(copernicusmarine.login, check_credentials_valid=True):
        raise InputError(
            "Copernicus Marine found no valid account. Set COPERNICUSMARINE_SERVICE_USERNAME and "
            "COPERNICUSMARINE_SERVICE_PASSWORD; accounts are free at marine.copernicus.eu."
        )
    return copernicusmarine


def _call(function: Any, **arguments: Any) -> Any:
    try:
        return function(**arguments)
    except Exception as error:  # the toolbox's errors share no base class
        raise InputError(
            f"Copernicus Marine: {type(error).__name__}: {str(error).rstrip('.')}. Check the dataset, "
            "the box, the dates and the connection, and run this again: finished files are kept."
        ) from error


def _fetch(
    toolbox: Any,
    path: Path,
    request: dict[str, Any],
    period: _Period,
    settings: OceanSettings,
    box: Download,
) -> None:
    import netCDF4

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as folder:
        _call(
            toolbox.subset,
            **request,
            start_datetime=period[0],
            end_datetime=period[1],
            coordinates_selection_method="outside",  # one record, node and level beyond, to interpolate
            output_directory=folder,
            output_filename=path.name,
            overwrite=True,
            raise_if_updating=True,
            netcdf_compression_level=1,
            disable_progress_bar=True,
        )
        part = Path(folder) / path.name
        try:
            # The toolbox only warns of a range that is partly outside the dataset.
            _check_covers(part, period, settings, box)
        except InputError as error:
            raise InputError(f"what it gave is not what was asked for. {error}", box.dataset) from None
        with NETCDF_LOCK, netCDF4.Dataset(part, "a") as file:
            file.setncattr(_REQUEST, json.dumps(_FORMAT.stamp | request))
        part.replace(path)


def _check_covers(path: Path, period: _Period, settings: OceanSettings, box: Download) -> None:
    changes: dict[str, Any] = {"files": (path,), "extra": {}, "time": "dated", "at": None, "box": None}
    ocean = Ocean.open(settings.model_copy(update=changes))
    if ocean.times != [period[0]] or period[0] != period[1]:
        ocean.timeline(*period)
    if np.isnan(ocean.grid.to_index(*np.meshgrid(np.linspace(*box.lon, 5), box.lat))[0]).any():
        found = ocean.summary()["grid"]
        raise InputError(
            f"{path} covers longitude {found['lon']} and latitude {found['lat']}, not the whole box. "
            "Make the box in [ocean.download] smaller."
        )

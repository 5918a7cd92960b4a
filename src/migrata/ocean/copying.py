"""`copy_addresses`: a local copy of what some servers hold, cut to dates, a box and a depth."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from migrata.core.errors import InputError, option, suggestion
from migrata.core.memory import check_disk
from migrata.core.progress import Progress, silent
from migrata.io.files import NETCDF_LOCK, no_room, replacing
from migrata.ocean.fields.box import Box
from migrata.ocean.readers.files import Variable
from migrata.ocean.settings import OceanSettings

if TYPE_CHECKING:
    from migrata.ocean.readers.remote.addresses import Remote

_AT_ONCE = 2**23  # values in a request


def copy_addresses(
    settings: OceanSettings,
    out: str | Path,
    *,
    variables: Sequence[str] = (),
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Copy the addresses among `settings.files` into NetCDF files, with their values as they are stored.

    Args:
        settings: An `[ocean]` table. Its `dates`, `box` and `depth` choose the part to copy.
        out: A folder, which gets a file for each address; or, for one address, the name of a `.nc` file.
        variables: Of the fields that change with time, copy only these.
        overwrite: Replace files of the same names.
        progress: Called with a task's name, the work done and the total.

    Returns:
        The files. None of them appears until all are whole.

    Example:
        >>> settings = OceanSettings.from_dict({"files": "https://example.org/dodsC/sea", "depth": "10 m"})
        >>> files = copy_addresses(settings, "ocean")  # doctest: +SKIP
    """
    from migrata.ocean.readers.remote.addresses import open_addresses
    from migrata.ocean.readers.remote.cropping import crop

    if not settings.addresses:
        raise InputError("there is no address to copy. Give one that begins with https://.")
    remotes = open_addresses(settings)
    paths = _paths([remote.server.address for remote in remotes], Path(out))
    for path in (path for path in paths if path.exists() and not overwrite):
        raise InputError(f"it already exists. Choose another name, or add {option('overwrite', True)}.", path)
    if settings.box or settings.depth:
        box = Box(*settings.box.lon, *settings.box.lat) if settings.box else None
        crop(remotes, settings, box, settings.depth[1] if settings.depth else None)
    chosen = [_chosen(remote, variables) for remote in remotes]
    known = {name for remote in remotes for name in remote.server.variables}
    for name in (name for name in variables if name not in known):
        raise InputError(f"no address has a variable '{name}'. {suggestion(name, sorted(known))}")
    total = sum(_bytes(remote, one) for remote, own in zip(remotes, chosen, strict=True) for one in own)
    check_disk(paths[0], total, "The copy", "Choose fewer dates or variables, or a smaller box.")
    done = 0
    with ExitStack() as stack:
        for remote, own, path in zip(remotes, chosen, paths, strict=True):
            for size in _write(remote, own, stack.enter_context(replacing(path))):
                done += size
                progress("Downloading", done, total)
    return paths


def _paths(addresses: list[str], out: Path) -> list[Path]:
    if out.suffix.lower() == ".nc":
        if len(addresses) > 1:
            raise InputError(f"each of the {len(addresses)} addresses gets a file. Name a folder.", out)
        return [out]
    stems = [re.sub(r"\.(nc4?|ncml|zarr)$", "", address.rpartition("/")[2]) for address in addresses]
    stems = [re.sub(r"^\W|[^\w.-]", "_", stem) for stem in stems]
    if len(set(stems)) < len(stems):
        stems = [f"{number:04}_{stem}" for number, stem in enumerate(stems, 1)]
    return [out / f"{stem}.nc" for stem in stems]


def _chosen(remote: "Remote", names: Sequence[str]) -> list[Variable]:
    time_dims = {dim for one in remote.server.variables.values() if one.holds_times for dim in one.sizes}

    def is_field(variable: Variable) -> bool:
        others = [size for dim, size in variable.sizes.items() if dim not in time_dims]
        return len(others) < len(variable.dims) and math.prod(others) > 2 and variable.kind in "fiu"

    return [
        one for one in remote.file().variables.values() if not names or one.name in names or not is_field(one)
    ]


def _bytes(remote: "Remote", variable: Variable) -> int:
    return variable.size * remote.server.variables[variable.name].dtype.itemsize


def _write(remote: "Remote", variables: list[Variable], path: Path) -> Iterator[int]:
    """Gives the bytes of each piece as it is written."""
    import netCDF4

    try:
        with NETCDF_LOCK, netCDF4.Dataset(path, "w") as file:
            file.setncatts(_storable(remote.server.attrs) | {"migrata_copied_from": remote.server.address})
            for dim, size in {dim: size for one in variables for dim, size in one.sizes.items()}.items():
                file.createDimension(dim, size)
            for variable in variables:
                dtype = remote.server.variables[variable.name].dtype
                stored = _create(file, variable, dtype)
                for where in _pieces(variable):
                    values = variable.raw(where)
                    index = tuple(where.get(dim, slice(None)) for dim in variable.dims)
                    stored[index or ...] = values.astype(object if stored.dtype is str else stored.dtype)
                    yield values.size * dtype.itemsize
    except RuntimeError:  # all that the NetCDF library says of a full disk
        raise no_room(path) from None


def _create(file: Any, variable: Variable, dtype: np.dtype) -> Any:
    if dtype.kind not in "fiub":
        stored = file.createVariable(variable.name, str, variable.dims)
    else:
        dtype = np.dtype("i1") if dtype.kind == "b" else dtype
        fill = variable.attrs.get("_FillValue")
        fill = None if fill is None else np.ravel(fill).astype(dtype)[0]
        stored = file.createVariable(variable.name, dtype, variable.dims, fill_value=fill)
    stored.setncatts(_storable(variable.attrs))
    stored.set_auto_maskandscale(False)
    return stored


def _pieces(variable: Variable) -> Iterator[dict[str, slice]]:
    """Parts that are small enough to ask for, cut along the leading dimensions."""
    cuts = []
    size = variable.size
    for length in variable.sizes.values() if size else ():
        size //= length
        step = max(_AT_ONCE // size, 1)
        cuts.append([slice(start, min(start + step, length)) for start in range(0, length, step)])
    if variable.size:
        yield from (dict(zip(variable.dims, cut, strict=True)) for cut in itertools.product(*cuts))


def _storable(attrs: dict[str, Any]) -> dict[str, Any]:
    """NetCDF has no lists of tables or truth values, as Zarr has, and keeps some names for itself."""
    kept = {key: value for key, value in attrs.items() if key == "_Unsigned" or not key.startswith("_")}
    return {key: value if _is_plain(value) else json.dumps(value) for key, value in kept.items()}


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list | np.ndarray) else [value]
    return isinstance(value, str) or all(isinstance(one, Real) and not isinstance(one, bool) for one in items)

"""MARS: a C-grid on s-levels, whose formula spells its variables in another case than the file does."""

from dataclasses import replace
from functools import partial

import numpy as np

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import ON_FACES, Adapter, Where, computed, mark, supply

_TIDAL = 15.0  # m, above which the floor may be dry


def _amend(file: File) -> None:
    mark(file, {"ni_u", "nj_v"}, ON_FACES, "after")
    if "Csu_sig" in file.variables and (level := file.variables.get("level")):
        # Its own stretching curve, which need not be the one that CF's formula gives.
        supply(file, "level", standard_name="ocean_s_coordinate")
        terms = level.text("formula_terms") or "s: SIG eta: XE depth: H0 depth_c: hc"
        level.attrs["formula_terms"] = f"{terms} C: Csu_sig"
    named = {name.lower(): one for name, one in file.variables.items() if len(one.dims) > 1 and one.size}
    if not named.keys() >= {"xe", "h0"}:
        return
    surface = named["xe"]
    floor = named["h0"]
    if "sea_floor" not in floor.text("standard_name"):
        floor.attrs["standard_name"] = "sea_floor_depth"
    for u, v in ((named.get("uz"), named.get("vz")), (named.get("u"), named.get("v"))):
        if not (u and v and _plane(u) == _plane(v) == _plane(surface) == _plane(floor)):
            continue
        if ON_FACES in u.attrs or _stops_short_of_land(u, surface):
            for axis, current in ((-1, u), (-2, v)):
                read = partial(
                    _with_closed_faces, current, axis, _like(surface, current), _like(floor, current)
                )
                attrs = {ON_FACES: "after", "long_name": current.text("long_name")}
                computed(file, current.name, current, read, **attrs)


def _plane(variable: Variable) -> list[int]:
    return list(variable.sizes.values())[-2:]


def _like(variable: Variable, current: Variable) -> Variable:
    dims = variable.dims[:-2] + current.dims[-2:]
    return replace(variable, sizes=dict(zip(dims, variable.sizes.values(), strict=True)))


def _stops_short_of_land(u: Variable, surface: Variable) -> bool:
    """Older versions give the faces the nodes' coordinates. Only regridded currents run into the coast."""
    is_sea = np.isfinite(surface.arranged(surface.dims[-2:]))
    flows = np.nan_to_num(u.arranged(u.dims[-2:])) != 0
    into_land = flows[:, :-1][is_sea[:, :-1] & ~is_sea[:, 1:]]
    return bool(2 * into_land.sum() <= len(into_land))


def _with_closed_faces(
    current: Variable, axis: int, surface: Variable, floor: Variable, where: Where
) -> np.ndarray:
    """It writes no current on a face between two cells of the sea while a sill or an islet there is dry."""
    values = current.values(where, np.float32)
    if np.isnan(values).all():
        return values
    plane = current.dims[-2:]
    kept = [dim for dim in current.dims[:-2] if isinstance(where[dim], slice)]
    whole = {dim: where[dim] for dim in current.dims[:-2]}
    is_sea = np.isfinite(surface.arranged([*kept, *plane], whole)) | (floor.arranged(plane) < _TIDAL)
    between = is_sea & np.roll(is_sea, -1, axis)
    np.moveaxis(between, axis, 0)[-1] = False
    return np.where(np.isnan(values) & between[..., where[plane[0]], where[plane[1]]], 0, values)


# `U` and `V` are the means over the depth.
ADAPTER = Adapter(
    names={
        "salinity": "SAL",
        "east": "UZ",
        "north": "VZ",
        "up": "WZ",
        "diffusivity": "KZ KZM",
        "surface": "XE",
    },
    amend=_amend,
)

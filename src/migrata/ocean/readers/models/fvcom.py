"""FVCOM: currents on triangles, the rest on nodes, and a mesh that it does not describe as UGRID."""

from contextlib import suppress

import numpy as np

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import CAVEAT, OPEN_NODES, Adapter, describe_mesh, restate

_EPOCH = "1858-11-17"
_WITHOUT_COEFFICIENT = (  # viscofh.F writes it, and adv_t.F multiplies it by NN_HVC
    "is Smagorinsky's rule without the model's coefficient, and so is far too large. Use "
    'transport.diffusivity = "smagorinsky", with that coefficient in transport.smagorinsky'
)
_MEANINGS = {
    "h": "sea_floor_depth",
    "zeta": "sea_surface_height",
    "ww": "upward_sea_water_velocity",
    "kh": "ocean_vertical_salt_diffusivity",
}


def _amend(file: File) -> None:
    variables = file.variables
    if not {"nele", "node"} & {dim for variable in variables.values() for dim in variable.dims}:
        return
    if "nv" not in variables and "FVCOM" not in str(file.attrs.get("source", "")).upper():
        return
    # A model that ran in metres has its vectors along x and y, whatever it calls them.
    in_metres = _varies(variables.get("x")) and (
        not _varies(variables.get("lon")) or "cartesian" in str(file.attrs.get("CoordinateSystem")).lower()
    )
    describe_mesh(file, "nv", "x y" if in_metres else "lon lat")
    for name, meaning in _MEANINGS.items():
        restate(file, name, standard_name=meaning)
    for u, axis, ward in (("u", "x", "eastward"), ("v", "y", "northward")):
        current = f"sea_water_{axis}_velocity" if in_metres else f"{ward}_sea_water_velocity"
        restate(file, u, standard_name=current)
        restate(file, f"{u}a", standard_name=f"barotropic_{current}")
        restate(file, f"{u}wind_speed", standard_name=f"{axis if in_metres else ward}_wind", units="m/s")
    for name in ("siglay", "siglev"):
        restate(file, name, standard_name="ocean_sigma_coordinate")
    if "CoordinateProjection" in file.attrs and in_metres:
        words = str(file.attrs["CoordinateProjection"]).replace("+", " ").split()
        if any(word.startswith("proj=") for word in words):
            file.attrs.setdefault("proj4", " ".join(f"+{word}" for word in words))
    restate(file, "obc_nodes", **{OPEN_NODES: "true"})
    restate(file, "viscofh", units="m2/s", **{CAVEAT: _WITHOUT_COEFFICIENT})
    _exact_times(file)


def _varies(variable: Variable | None) -> bool:
    """The coordinates that a run did not use are written as zeros."""
    return variable is not None and bool(np.ptp(variable.values()) > 0)


def _exact_times(file: File) -> None:
    """`time` is float32 days, which is seconds to minutes off."""
    time, texts, days, rest = (file.variables.get(name) for name in ("time", "Times", "Itime", "Itime2"))
    if time is None or len(time.dims) != 1:
        return
    if days and rest and "since" in days.text("units"):
        exact = days.values() + rest.values() / 86_400_000
        attrs = {"units": days.text("units"), "time_zone": days.text("time_zone") or time.text("time_zone")}
        file.variables["time"] = Variable("time", time.source, time.sizes, attrs, "f", exact)
    elif texts:
        with suppress(ValueError):  # an idealised run has no dates
            dates = np.array(["".join(np.ravel(row).astype(str)).strip() for row in texts.raw()], "M8[ms]")
            exact = (dates - np.datetime64(_EPOCH)) / np.timedelta64(1, "D")
            attrs = {"units": f"days since {_EPOCH}", "time_zone": texts.text("time_zone")}
            file.variables["time"] = Variable("time", time.source, time.sizes, attrs, "f", exact)


ADAPTER = Adapter(
    names={"wet": "wet_cells wet_nodes", "wave_period": "tpeak", "horizontal_diffusivity": "viscofh"},
    amend=_amend,
)

"""ADCIRC: values on nodes, a missing value where they are dry, and lists of the nodes on each boundary."""

from dataclasses import replace

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import (
    MISSING_IS_DRY,
    OPEN_NODES,
    Adapter,
    describe_mesh,
    restate,
    supply,
)


def _amend(file: File) -> None:
    variables = file.variables
    said = " ".join(str(file.attrs.get(key, "")) for key in ("model", "source", "title")).upper()
    if "ADCIRC" not in said and not {"adcirc_mesh", "u-vel", "u-vel3D"} & set(variables):
        return
    describe_mesh(file, "element", "x y" if "x" in variables else "longitude latitude")
    for variable in variables.values():
        if "dry_Value" in variable.attrs:
            variable.attrs.setdefault("missing_value", variable.attrs["dry_Value"])
        if "time" in variable.dims and "node" in variable.dims:
            variable.attrs.setdefault("missing_value", -99999)
            variable.attrs[MISSING_IS_DRY] = "true"
    for u, axis in ("ux", "vy"):
        restate(file, f"{u}-vel", standard_name=f"barotropic_sea_water_{axis}_velocity")
        restate(file, f"{u}-vel3D", standard_name=f"sea_water_{axis}_velocity")
        # With some kinds of forcing, these hold the wind's stress.
        if (wind := variables.get(f"wind{axis}")) and "stress" not in wind.text("standard_name"):
            wind.attrs["standard_name"] = f"{axis}_wind"
    restate(file, "w-vel3D", standard_name="upward_sea_water_velocity")
    restate(file, "depth", standard_name="sea_floor_depth", positive="down")
    supply(file, "zeta", standard_name="sea_surface_height")
    if "sigma" in variables and variables["sigma"].values().max() > 0:  # it runs up from -1 to 1
        restate(file, "sigma", standard_name="ocean_sigma_coordinate", scale_factor=0.5, add_offset=-0.5)
    if "time" in variables:  # the unit is a line of the model's input, with its comment
        unit = variables["time"].text("units").partition("!")[0].strip()
        variables["time"] = replace(variables["time"], attrs=variables["time"].attrs | {"units": unit})
    restate(file, "nbdv", **{OPEN_NODES: "true"})


ADAPTER = Adapter(amend=_amend)

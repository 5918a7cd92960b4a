"""ROMS and CROCO: a C-grid on s-levels, with `h` as the floor and masks that may change with the tide."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import (
    ON_FACES,
    WITH_THE_LEVELS,
    ZERO_IS_LAND,
    Adapter,
    mark,
    restate,
    supply,
)


def _amend(file: File) -> None:
    mark(file, {"xi_u", "eta_v"}, ON_FACES, "after")
    mark(file, {"xi_rho", "xi_u", "eta_v"}, ZERO_IS_LAND)
    if "h" in file.variables and "xi_rho" in file.variables["h"].dims:
        # Grid files also hold `hraw` and `depthmin`, which call themselves bathymetry.
        file.variables["h"].attrs.update(standard_name="sea_floor_depth", positive="down")
        supply(file, "h", units="m")
    if "zeta" in file.variables and "xi_rho" in file.variables["zeta"].dims:
        supply(file, "zeta", units="m")
    # `w` is the water's true velocity. `omega` is its flow across the s-levels, which many files label m3/s.
    if (omega := file.variables.get("omega")) and "xi_rho" in omega.dims:
        omega.attrs[WITH_THE_LEVELS] = True
        if (unit := omega.text("units")) and "3" not in unit:
            restate(file, "omega", standard_name="upward_sea_water_velocity")
            restate(file, "w", standard_name="")
    # The model turns the wind that it is given to its own axes.
    supply(file, "Uwind", standard_name="x_wind")
    supply(file, "Vwind", standard_name="y_wind")


ADAPTER = Adapter(
    names={
        "temperature": "temp",
        "salinity": "salt",
        "east": "u",
        "north": "v",
        "up": "w",
        "diffusivity": "AKs AKt",
        "horizontal_diffusivity": "diff3d",
        "surface": "zeta",
        "wet": "wetdry_mask_rho",
        "wave_period": "Pwave_top",
        "wind_east": "Uwind_eastward",
        "wind_north": "Vwind_northward",
    },
    surface_names={
        "temperature": "temp_sur",
        "salinity": "salt_sur",
        "east": "u_sur_eastward u_sur",
        "north": "v_sur_northward v_sur",
    },
    centres=(("lon_rho", "lat_rho"),),
    sea_masks="mask_rho",
    face_masks=("mask_u", "mask_v"),
    amend=_amend,
)

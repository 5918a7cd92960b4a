"""SCHISM, in combined and in split files: values on nodes, levels from the bed up, and no units."""

import datetime as dt
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import PARTITION, Adapter, describe_mesh, restate, supply
from migrata.ocean.readers.time_units import parse_time_unit

_MEANINGS = {
    "temp temperature": ("sea_water_temperature", "degC"),
    "salt salinity": ("sea_water_salinity", "psu"),
    "hvel_x horizontalVelX": ("sea_water_x_velocity", "m/s"),
    "hvel_y horizontalVelY": ("sea_water_y_velocity", "m/s"),
    "dahv_x depthAverageVelX": ("barotropic_sea_water_x_velocity", "m/s"),
    "dahv_y depthAverageVelY": ("barotropic_sea_water_y_velocity", "m/s"),
    "wind_speed_x windSpeedX": ("x_wind", "m/s"),
    "wind_speed_y windSpeedY": ("y_wind", "m/s"),
    "vertical_velocity verticalVelocity": ("upward_sea_water_velocity", "m/s"),
    "diffusivity": ("ocean_vertical_diffusivity", "m2/s"),
    "peakPeriod": ("sea_surface_wave_period_at_variance_spectral_density_maximum", "s"),
    "elev elevation": ("sea_surface_height", "m"),
    "depth": ("sea_floor_depth", "m"),
    "zcor zCoordinates": ("altitude", "m"),
}
_DRY_FLAGS = "wetdry_elem dryFlagElement wetdry_node dryFlagNode"


@dataclass(frozen=True)
class _Component:
    """One of the two values along a stored vector's last axis.

    The library would fetch every other value one by one. So both are read, and one is left for its twin.
    """

    stored: Any
    number: int
    left: dict[tuple[int, str, str], Any]

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        time = repr(index[0])
        if (values := self.left.pop((self.number, time, repr(index)), None)) is not None:
            return values
        both = np.asarray(self.stored[(*index, slice(None))])
        if any(other != time for _, other, _ in list(self.left)):
            self.left.clear()
        self.left[1 - self.number, time, repr(index)] = both[..., 1 - self.number]
        return both[..., self.number]

    @property
    def encoding(self) -> dict[str, Any]:
        return getattr(self.stored, "encoding", {})


def _amend(file: File) -> None:
    variables = file.variables
    if not any("nSCHISM_hgrid_node" in variable.dims for variable in variables.values()):
        return
    for name in ("hvel", "dahv", "wind_speed"):
        if name in variables and variables[name].dims[-1] == "two":
            vector = variables.pop(name)
            sizes = {dim: size for dim, size in vector.sizes.items() if dim != "two"}
            left: dict[tuple[int, str, str], Any] = {}
            for number, part in enumerate((f"{name}_x", f"{name}_y")):
                stored = _Component(vector.stored, number, left)
                variables[part] = replace(
                    vector, name=part, sizes=sizes, attrs={**vector.attrs}, stored=stored
                )
    for names, (meaning, unit) in _MEANINGS.items():
        for name in set(names.split()) & set(variables):
            restate(file, name, standard_name=meaning)
            supply(file, name, units=unit)
            if variables[name].kind == "f":  # written for dry nodes
                marks = [-9999, -99999, variables[name].attrs.get("missing_value", -9999)]
                restate(file, name, missing_value=marks)
    for name in _DRY_FLAGS.split():
        restate(file, name, scale_factor=-1, add_offset=1)  # so that 1 is wet
    describe_mesh(file, "SCHISM_hgrid_face_nodes", "SCHISM_hgrid_node_x SCHISM_hgrid_node_y")
    if "coordinate_system_flag" in variables and (variables["coordinate_system_flag"].raw() == 2).all():
        restate(file, "SCHISM_hgrid_node_x", standard_name="longitude")
        restate(file, "SCHISM_hgrid_node_y", standard_name="latitude")
    if "time" in variables and len(base := variables["time"].text("base_date").split()) == 5:
        _mend_origin(variables["time"], *map(float, base))
    if re.search(r"schout_\d{4,6}_\d+\.nc$", file.source):
        file.attrs[PARTITION] = "SCHISM's combine_output11"


def _mend_origin(time: Variable, year: float, month: float, day: float, hour: float, behind: float) -> None:
    """By `base_date`, whose zone is in hours `behind` UTC.

    In `units` the model drops fractions of an hour, and from 5.11 gives the zone the wrong sign.
    """
    midnight = dt.datetime(int(year), int(month), int(day))
    step = "seconds"
    if "since" in time.text("units"):
        try:
            said = parse_time_unit(time.text("units"))
            local = dt.datetime(*said.date) + dt.timedelta(seconds=said.seconds)
        except ValueError:
            return
        written = midnight + dt.timedelta(hours=int(hour))
        in_utc = local - dt.timedelta(seconds=said.zone or 0)
        if local != written and in_utc != written - dt.timedelta(hours=int(behind)):
            return  # another program has since given the times a new origin
        step = said.step
    time.attrs["units"] = f"{step} since {midnight + dt.timedelta(hours=hour + behind)}"


ADAPTER = Adapter(names={"wet": _DRY_FLAGS, "heights": "zcor zCoordinates"}, amend=_amend)

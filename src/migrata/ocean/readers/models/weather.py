"""Weather models' GRIB files, as cfgrib, wgrib2, CDO and THREDDS turn them into NetCDF."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import POINTS, WIND_HEIGHT, Adapter


def _amend(file: File) -> None:
    for variable in file.variables.values():
        # The converters give a standard name by the parameter alone, whichever way it points.
        if (flag := variable.text("GRIB_uvRelativeToGrid")) in ("0", "1"):
            variable.attrs[POINTS] = "grid" if flag == "1" else "east-north"
        elif "GRIB_gridType" in variable.attrs:
            variable.attrs[POINTS] = ""
        if variable.text("GRIB_typeOfLevel").startswith(("isobaric", "hybrid")):
            variable.attrs[WIND_HEIGHT] = "a level aloft"


ADAPTER = Adapter(
    names={
        "wind_east": "UGRD_10maboveground ugrd10m u-component_of_wind_height_above_ground",
        "wind_north": "VGRD_10maboveground vgrd10m v-component_of_wind_height_above_ground",
    },
    amend=_amend,
)

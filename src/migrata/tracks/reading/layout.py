"""What a user can say about a tracking file where it does not speak for itself."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from migrata.core.errors import InputError, option
from migrata.core.settings import Metres, UtcTime
from migrata.io.tables import TableOptions

Length = Annotated[Metres, Field(gt=0)]
Position = Annotated[
    tuple[float, float], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)
]


class Layout(TableOptions):
    """How to read tracking files. Whatever is left out is recognised from the header.

    It also takes the keys of `TableOptions`.
    """

    animal: str | None = None
    """The column that names the animal."""
    flight: str | None = None
    """The column that names the flight or trip."""
    time: str | None = None
    """The column of times, or a date and a time of day as "DATE+TIME"."""
    x: str | None = None
    """The column of longitudes or eastings."""
    y: str | None = None
    """The column of latitudes or northings."""
    crs: str | None = None
    """The coordinate system of `x` and `y`, such as "EPSG:32632"."""
    arena: Literal["m", "cm", "mm", "px"] | None = None
    """The unit of `x` and `y` in an arena or tank: "m", "cm", "mm", or "px" for an image's pixels."""
    pixel_size: Length | None = None
    """The length that a pixel stands for, such as "0.4 mm"."""
    fps: float | None = Field(None, gt=0)
    """Frames a second, where the time is a count of frames."""
    file_names: str | None = None
    """What the files' names say, as in "{flight}_{animal}" or "{flight}/*"."""
    trim: Length | None = None
    """Keep each track from where it leaves its release until it reaches its loft, each within this distance,
    such as "200 m"."""
    trim_from: Position | None = None
    """The release, as a longitude and a latitude. By default, each track's first fix."""
    trim_to: Position | None = None
    """The loft. By default, each track's last fix."""
    date_order: Literal["day-first", "month-first"] | None = None
    """For dates such as 01/02/2024."""
    zone: str | None = None
    """The zone of times that state none."""
    time_unit: str | None = None
    """The unit of a clock that counts, such as "s", "ms" or "cs"."""
    start: UtcTime | None = None
    """Drop fixes before this UTC time."""
    end: UtcTime | None = None
    """Drop fixes after this UTC time."""
    max_speed: float | None = Field(None, gt=0)
    """Drop fixes until no step is faster than this, in m/s. It replaces the default filter."""
    keep_outliers: bool = False
    """Keep fixes that the file flags, and those that the animal could not have reached."""
    skip_bad_rows: bool = False
    """Drop and count rows with a cell that cannot be read, instead of stopping."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.crs and (self.arena or self.pixel_size):
            raise InputError(f"an arena has no place on the Earth. Remove {option('crs')}")
        if self.pixel_size and self.arena not in (None, "px"):
            raise InputError(f"{option('pixel_size')} is for pixels. Remove it, or {option('arena')}")
        if (self.trim_from or self.trim_to) and not self.trim:
            raise InputError(f"say how near counts as there, as with {option('trim', '200 m')}")
        return self

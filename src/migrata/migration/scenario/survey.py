"""The `[survey]` table of a scenario."""

from typing import Annotated, Literal

from pydantic import Field

from migrata.core.settings import Metres, RelativePath
from migrata.io.tables import TableOptions


class SurveySettings(TableOptions):
    file: RelativePath
    """The survey's table. With it, `evolve` and `sweep` score their fish too."""
    column: str | None = None
    """The column of the abundance, unless it is the only one named `abundance`, `density`, `nasc`, `sa`,
    `cpue`, `biomass`, `catch` or `count`."""
    dated: bool = True
    """With `false`, dates are passed over, and every station is at `time.end`."""
    time: str | None = None
    """The column of dates, if its name does not show it."""
    zone: str | None = None
    """The zone of its times, if they state none and are not UTC."""
    date_order: Literal["day-first", "month-first"] | None = None
    """`"day-first"` or `"month-first"`, where its dates could be either."""
    covers: Literal["stock", "part"] = "stock"
    """`"stock"` says that the survey covered the whole stock, so that fish outside its cells are misplaced.
    With `"part"`, only fish within its cells are compared. A few fish may then decide a score, so read it
    with `inside`."""
    cell: Annotated[Metres, Field(gt=0)] = 50_000.0
    """The side of the equal-area cells in which stations and fish are gathered. Make it no less than the gap
    between transects. A survey may cover 2 to 2,000 cells."""
    rows: Literal["densities", "totals"] | None = None
    """With `"densities"`, a cell's stock is the mean of its rows times its area of sea, so that more stations
    are not more fish. With `"totals"`, rows are summed. They are taken for densities unless all hold one
    value."""
    held_out: float = Field(0.5, gt=0, lt=1)
    """The share of cells that is hidden from `objective = "survey"`."""

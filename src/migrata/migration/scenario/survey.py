"""The `[survey]` table of a scenario."""

from typing import Annotated, Literal

from pydantic import Field

from migrata.core.settings import Metres, RelativePath
from migrata.io.tables import TableOptions


class SurveySettings(TableOptions):
    file: RelativePath
    column: str | None = None
    dated: bool = True
    time: str | None = None
    zone: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    covers: Literal["stock", "part"] = "stock"
    cell: Annotated[Metres, Field(gt=0)] = 50_000.0
    rows: Literal["densities", "totals"] | None = None
    held_out: float = Field(0.5, gt=0, lt=1)

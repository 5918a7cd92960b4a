"""What a model's vertical current is relative to."""

from migrata.ocean.fields.field import ACROSS_LEVELS
from migrata.ocean.readers.catalogue import Series
from migrata.ocean.readers.models.model import WITH_THE_LEVELS


def relative_to(field: str, series: Series) -> tuple[str, ...]:
    """For a field's `processing`."""
    return (ACROSS_LEVELS,) if field == "up" and WITH_THE_LEVELS in series.variable.attrs else ()

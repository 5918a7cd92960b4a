"""Work on a Dask cluster. `workers` needs Dask, so it is imported only once a scheduler is given."""

from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client | None"
"""The address of a Dask scheduler, a client of one, or None to work in this process."""

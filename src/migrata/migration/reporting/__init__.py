"""The report of a simulation or an evolution."""

from migrata.migration.reporting.page import page_of

__all__ = ["page_of"]

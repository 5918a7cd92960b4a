"""The report of a simulation or an evolution."""

from typing import TYPE_CHECKING

from migrata.report import Page

if TYPE_CHECKING:
    from migrata.migration.simulation import Simulation


def page_of(result: "Simulation") -> Page:
    return Page("Migration", str(result), synthetic=result.synthetic)

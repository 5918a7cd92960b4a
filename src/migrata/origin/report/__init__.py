"""The report pages. Each module's `draw` adds its sections to a page, and gives its part of the methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

from migrata.origin.assignment.result import Assignment
from migrata.origin.assignment.validate import Validation
from migrata.origin.classification.result import Classification
from migrata.origin.interpolation.result import Interpolation
from migrata.origin.isoscapes.result import Isoscape
from migrata.origin.report import assignment, classification, interpolation, isoscapes, validation
from migrata.origin.run import Study
from migrata.report import Page, Result, page_of


def _page(title: str, draw: Callable[[Any, Page], str], result: Result) -> Page:
    page = result.page(f"Natal origin: {title}")
    page.methods(draw(result, page))
    return page


page_of.register(Classification, partial(_page, "classification", classification.draw))
page_of.register(Isoscape, partial(_page, "otolith isoscape", isoscapes.draw))
page_of.register(Interpolation, partial(_page, "isoscape from samples", interpolation.draw))
page_of.register(Assignment, partial(_page, "maps", assignment.draw))
page_of.register(Validation, partial(_page, "validation", validation.draw))


@page_of.register
def _study(result: Study) -> Page:
    page = result.page("Natal origin")
    methods = [
        classification.draw(result.classification, page),
        isoscapes.draw(result.isoscape, page),
        assignment.draw(result.assignment, page),
    ]
    page.methods(" ".join(methods))
    return page

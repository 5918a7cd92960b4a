"""Results and their reports: one HTML file that opens offline, and the same charts in Matplotlib."""

from migrata.report.charts import COLOURS, GREY, error_bars, label, layer_menu, new_chart, new_panels
from migrata.report.maps import Map
from migrata.report.page import Page
from migrata.report.result import Result, files_among, page_of

__all__ = [
    "COLOURS",
    "GREY",
    "Map",
    "Page",
    "Result",
    "error_bars",
    "files_among",
    "label",
    "layer_menu",
    "new_chart",
    "new_panels",
    "page_of",
]

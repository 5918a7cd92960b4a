"""Report pages: one HTML file that opens offline."""

from migrata.report.figures import error_bars, layer_menu
from migrata.report.maps import Map
from migrata.report.page import COLOURS, GREY, Page, label

__all__ = ["COLOURS", "GREY", "Map", "Page", "error_bars", "label", "layer_menu"]

"""Any tracking file as one table, and its statistics."""

from migrata.tracks import report as report
from migrata.tracks.describe import Description, describe
from migrata.tracks.reading.layout import Layout
from migrata.tracks.reading.read import Sources, read
from migrata.tracks.table import Tracks

__all__ = ["Description", "Layout", "Sources", "Tracks", "describe", "read"]

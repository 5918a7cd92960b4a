"""`migrata ocean`."""

from migrata.cli.common import group

app = group("Look at ocean files, and download them.")

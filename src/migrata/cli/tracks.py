"""`migrata tracks`."""

from migrata.cli.common import group

app = group("Read and describe tracking files.")

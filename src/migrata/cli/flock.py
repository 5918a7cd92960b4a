"""`migrata flock`."""

from migrata.cli.common import group

app = group("Which behaviour explains these GPS tracks?")

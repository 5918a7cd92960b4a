"""`migrata fitness`."""

from migrata.cli.common import group

app = group("What is selection maximising?")

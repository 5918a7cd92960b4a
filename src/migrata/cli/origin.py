"""`migrata origin`."""

from migrata.cli.common import group

app = group("Where was this fish born?")

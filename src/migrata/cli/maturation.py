"""`migrata maturation`."""

from migrata.cli.common import group

app = group("When did this fish mature?")

"""The map of the example of lice."""

from migrata import migration


def picture():
    return migration.simulate(migration.init(kind="lice")).plot(layer="14 May 2020")

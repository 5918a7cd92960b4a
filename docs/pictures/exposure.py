"""The matrix of the example of lice."""

from migrata import migration


def picture():
    return migration.simulate(migration.init(kind="lice")).plot("matrix")

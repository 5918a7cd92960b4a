"""Where the demo's fish go across synthetic winters."""

from migrata import migration


def picture():
    return migration.demo().plot("corridor")

"""Where the manual's eggs were spawned."""

from migrata import migration
from tests.manual import follow


def picture():
    follow("connectivity.md", "Eggs traced back from stations")
    return migration.simulate(migration.Scenario.from_file("spawning.toml")).plot()

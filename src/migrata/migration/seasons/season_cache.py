"""Prepared fields, kept from one job to the next."""

from migrata.migration.engine import Engine
from migrata.migration.scenario import Scenario
from migrata.migration.seasons.seasons import Seasons
from migrata.ocean import Ocean


class SeasonCache:
    """Makes each scenario's seasons from what the one before left behind."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads
        self._engines: list[Engine] = []

    def seasons(self, scenario: Scenario, ocean: Ocean | None = None) -> Seasons:
        last = self._engines[0].world if self._engines else None
        if ocean is None and last and last.scenario.ocean == scenario.ocean:
            ocean = last.ocean
        seasons = Seasons.of(scenario, ocean, threads=self._threads, like=self._engines, nests=True)
        self._engines = seasons.engines
        return seasons

"""Move a scenario to another year or start."""

import datetime as dt
from typing import Any

from migrata.migration.scenario import Scenario


def moved(scenario: Scenario, season: int | dt.date) -> Scenario:
    """To another year, every date keeps its day and month. To another start, every date moves as far."""
    start = scenario.time.start

    def move(time: dt.datetime) -> dt.datetime:
        if isinstance(season, dt.datetime):
            return time + (season - start)
        if isinstance(season, dt.date):
            return time + (season - start.date())
        return years_later(time, season - start.year)

    release = scenario.release
    changes: dict[str, Any] = {
        "time.start": move(start),
        "time.end": move(scenario.time.end),
        "release.waves": [{"time": move(wave.time), "share": wave.share} for wave in release.waves],
    }
    if release.until:
        changes["release.until"] = move(release.until)
    return scenario.changed(changes)


def years_later(time: dt.datetime, years: int) -> dt.datetime:
    # Counting from the first of the month turns a missing 29 February into 1 March.
    return time.replace(year=time.year + years, day=1) + dt.timedelta(days=time.day - 1)


def name_of(season: int | dt.date) -> str:
    return f"{season:%Y-%m-%d %H:%M}" if isinstance(season, dt.datetime) else str(season)


def start_name(start: dt.datetime, run_seconds: float) -> str:
    """The day, and its time too where several runs could start in one."""
    return name_of(start if run_seconds < 7 * 86400 else start.date())

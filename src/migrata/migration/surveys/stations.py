"""Read a survey's stations: where and when each was, and how much it found."""

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError, counted, listing
from migrata.core.units import DAY
from migrata.io.tables import Role, Table, read_catches, read_positions, read_times, roles, without_flagged
from migrata.migration.clock import Clock
from migrata.migration.scenario.survey import SurveySettings
from migrata.migration.world import World

_ABUNDANCE = Role(
    "abundance", "the abundance", "abundance density nasc sa cpue biomass catch count", option="column"
)


def read_stations(
    table: Table, settings: SurveySettings, world: World
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The `lon`, `lat`, `abundance` and `elapsed` (s into the run) of those that can be scored.

    Also gives the number of the others, by reason.
    """
    table = without_flagged(table)
    named = [settings.column] if settings.column else table.candidates(_ABUNDANCE)
    if len(named) != 1:
        raise InputError(
            f"which column is the abundance? Name one of {listing(sorted(named) or table.columns, 50)} in "
            "survey.column.",
            table.source,
        )
    column = table.require(named[0])
    # Totals are meant to add up, whatever effort each took.
    abundance = table.numbers(column) if settings.rows == "totals" else read_catches(table, column).values
    table.refuse(abundance < 0, column, "must be 0 or more. Leave the cell empty if nothing was measured.")
    measured = ~np.isnan(abundance)
    if not (abundance > 0).any():
        raise InputError(f"it found no fish: '{column}' is never above 0. Check the column.", table.source)
    table = table.select(measured)
    lon, lat = read_positions(table, allow_missing=False)
    elapsed = _elapsed(table, settings, world.clock)
    stations = pd.DataFrame(
        {
            "lon": geometry.wrap_longitude(lon),
            "lat": lat,
            "abundance": abundance[measured],
            "elapsed": elapsed,
        }
    )
    in_time = np.isfinite(elapsed)
    in_reach = np.logical_or(*world.ocean.sea_and_land(lon, lat))
    left_out = {
        "without an abundance": int((~measured).sum()),
        "outside the run's dates": int((~in_time).sum()),
        "off the ocean's grid": int((in_time & ~in_reach).sum()),
    }
    reasons = "; ".join(f"{counted(count, 'station')} {why}" for why, count in left_out.items() if count)
    share = stations["abundance"][~(in_time & in_reach)].sum() / stations["abundance"].sum()
    stations = stations[in_time & in_reach].reset_index(drop=True)
    if not (stations["abundance"] > 0).any():
        cure = "Check the longitudes and latitudes"
        if not in_time.all():
            cure = "Change [time], or set survey.dated = false to compare them all with the end of the run"
        raise InputError(f"no station with fish is left to score ({reasons}). {cure}.", table.source)
    if reasons:
        table.note(f"left out {reasons}, with {share:.0%} of the summed abundance.")
    return stations, left_out


def _elapsed(table: Table, settings: SurveySettings, clock: Clock) -> np.ndarray:
    """NaN outside the run. Stations without dates are at its end, and those with only a day at its noon."""
    how = {"order": settings.date_order, "zone": settings.zone, "keys": ("zone", "date_order")}
    role = roles.TIME.named_by("time")
    times = None
    if settings.dated:
        times = read_times(table, role, settings.time, allow_missing=False, near=clock.start.year, **how)
    if times is None:
        return np.full(len(table), clock.duration)
    local = times.dt.tz_convert(settings.zone) if settings.zone else times
    slack = DAY / 2 * (local == local.dt.normalize()).all()
    elapsed = clock.direction * ((times - clock.start).dt.total_seconds().to_numpy() + slack)
    within = np.clip(elapsed, 0, clock.duration)
    return np.where(np.abs(within - elapsed) <= slack, within, np.nan)

"""Which animals were released too late for the run to show whether they settle."""

import math

import numpy as np
import pandas as pd

from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.wording import percent
from migrata.migration.world import World

_WORTH_SAYING = 0.05  # of the animals


def lateness(world: World, fish: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns `unfinished` and `late`, where a window or a stage puts an end to the chance of settling.

    An unfinished animal could still have settled when the run ended. All that were released no earlier than
    the first of those are late, even the ones that did settle: counting these would favour the quick.
    """
    if not world.grounds or world.scenario.ground is None:
        return {}
    window = world.scenario.ground.window
    stages = world.scenario.fish.stages
    settling = world.scenario.settling_stages
    last = stages[settling[-1]] if settling else None
    if not (window or (last and last.end)):
        return {}
    oldest = min((ages.high for ages in (window, last and last.until_age) if ages), default=math.inf)
    released = fish["released"].to_numpy()
    time_left = np.abs(
        (world.clock.times(np.array(world.clock.duration)) - released) / np.timedelta64(1, "s")
    )
    unfinished = (fish["status"] == "at_sea").to_numpy() & (time_left < oldest)
    if settling:
        unfinished &= fish["stage"].cat.codes.to_numpy() <= settling[-1]
    return {"unfinished": unfinished, "late": time_left <= time_left[unfinished].max(initial=-1)}


def late_note(world: World, fates: Fates) -> str:
    """How many had too little time, if any did."""
    unfinished = f"{percent(fates.unfinished)} could still have settled when the run ended"
    if fates.all_late:
        return (
            f"No release had its whole chance: {unfinished}, and the interval allows for them. Lengthen the "
            "run with time.end."
        )
    if fates.late:
        return (
            f"{percent(fates.late)} of the animals were released too late to have had their whole chance, "
            f"and are left out of the share arrived. {unfinished}."
        )
    days = fates.arrival()["median_days"] if world.grounds and "late" not in fates.fish else None
    if days is None:
        return ""
    hurried = (fates.final["status"] == "at_sea") & (fates.final["days"] < days)
    share = fates.weights[1].sum(where=hurried.to_numpy()) / fates.weights[0].sum()
    if share < _WORTH_SAYING:
        return ""
    return (
        f"{percent(share)} of the animals were still at sea after less time than the median arrival took, "
        "and count as not having arrived. To leave late releases out, say how long they have with "
        "ground.window."
    )

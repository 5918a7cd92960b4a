"""Hand the fish that have crossed a border to the model that now holds them."""

from collections.abc import Iterator, Sequence

import numpy as np

from migrata.migration.engine.carried import Values, taken
from migrata.migration.engine.declarations import LEFT_DOMAIN, SWIMMING
from migrata.migration.engine.pool import Pool
from migrata.ocean import NestedOcean


def hand_over(
    ocean: NestedOcean, pools: Sequence[Pool], source: int, crossed: Values
) -> Iterator[tuple[int, Values]]:
    """The fish for each model, with the seconds of their step that have passed.

    One for which there is no sea across the border stays where it is, or has left the domain if no model
    holds that place at all.
    """
    x, y = (
        crossed[f"cell_{axis}"].astype(float) + crossed[f"offset_{axis}"] + crossed[f"beyond_{axis}"]
        for axis in "xy"
    )
    lon, lat = ocean.models[source].domain.to_lonlat(x, y)
    leaves = crossed["leaves"] > 0
    holders, afloat = ocean.holder(lon, lat, without=np.where(leaves, source, -1))
    targets = np.where(afloat & (leaves | (holders > source)), holders, source)
    crossed = crossed | {
        "fate": np.where(leaves & (holders < 0), LEFT_DOMAIN, SWIMMING).astype(np.int32),
        "late": crossed["crossed_at"],
    }
    crossings = crossed["crossings"] + (leaves | (targets == source))
    for name in ("leaves", "beyond_x", "beyond_y"):
        del crossed[name]
    for target in np.unique(targets).tolist():
        own = np.flatnonzero(targets == target)
        values = taken(crossed, own)
        if target != source:
            values = pools[target].model.placed(values, *ocean.models[target].place(lon[own], lat[own]))
        yield target, values | {"crossings": crossings[own]}

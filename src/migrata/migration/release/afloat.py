"""Releases must be at sea. Those on the model's land are refused, or moved if the scenario allows it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.migration.release.sites import Origins
from migrata.ocean import Ocean
from migrata.ocean.summary import extent

_INSIDE = 0.1  # of the way from the shore to the node, so that a moved release is not on the coast itself


def put_afloat(origins: Origins, ocean: Ocean, within: float | None) -> tuple[Origins, pd.DataFrame | None]:
    """The origins, each at sea; and a row for each that was moved, by at most `within` metres."""
    at_sea, on_land = ocean.sea_and_land(origins.lon, origins.lat)
    rows = np.flatnonzero(~at_sea)
    if origins.areas or not len(rows):
        return origins, None
    start = origins.lon[rows], origins.lat[rows]
    lon, lat, metres = _nearest_sea(ocean, *start)
    if (wrong := ~on_land[rows] | (metres > (within or -1))).any():
        first = int(wrong.argmax())
        domain = ocean.domain
        nearest = (
            f"The nearest sea is at {lon[first]:.4f}, {lat[first]:.4f}, {metres[first] / 1000:.3g} km away"
        )
        if on_land[rows[first]]:
            problem = (
                f"is on land. {nearest}: "
                + ("raise" if within else "use that, or set")
                + " release.move_to_sea"
            )
        elif domain.cell_of(start[0][first], start[1][first]) >= 0:
            problem = f"is outside the ocean's data. {nearest}"
        else:
            box = extent(domain)
            kind = "mesh" if ocean.models[0].domain.kind == "mesh" else "grid"
            problem = f"is outside the ocean {kind} ({box}). Check that it is longitude, latitude"
        others = f" {wrong.sum() - 1:,} more releases are not in the sea either." if wrong.sum() > 1 else ""
        where = f"{origins.place(int(rows[first]))}: the release at {start[0][first]:g}, {start[1][first]:g}"
        raise InputError(f"{where} {problem}.{others}")
    moved = {
        "site": np.array(origins.site_names)[origins.sites[rows]],
        "from_lon": start[0],
        "from_lat": start[1],
    }
    moved |= {"lon": lon, "lat": lat, "moved_m": metres.round(1), "fish": origins.counts[rows]}
    afloat = replace(origins, lon=origins.lon.copy(), lat=origins.lat.copy())
    afloat.lon[rows], afloat.lat[rows] = lon, lat
    return afloat, pd.DataFrame(moved)


def _nearest_sea(ocean: Ocean, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Just off the shore on the way to the nearest sea node, and the metres to there."""
    from scipy.spatial import KDTree

    places = np.array(ocean.domain.points_at_sea(ocean.water))
    if beside := [model.shoreline.beside(lon, lat) for model in ocean.models if model.shoreline]:
        places = np.hstack([places, *beside])
        places = places[:, ocean.sea_and_land(*places)[0]]
    nodes = geometry.unit_vectors(*places)
    ashore = geometry.unit_vectors(lon, lat)
    afloat = node = nodes[KDTree(nodes).query(ashore)[1]]
    for _ in range(16):
        middle = (afloat + ashore) / 2
        wet = ocean.sea_and_land(*geometry.lon_lat(middle))[0][:, None]
        afloat, ashore = np.where(wet, middle, afloat), np.where(wet, ashore, middle)
    inside = afloat + (node - afloat) * _INSIDE
    wet = ocean.sea_and_land(*geometry.lon_lat(inside))[0][:, None]
    found = geometry.lon_lat(np.where(wet, inside, afloat))
    return *found, geometry.great_circle(lon, lat, *found)

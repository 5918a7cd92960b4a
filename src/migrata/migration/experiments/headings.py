"""The heading that a network would choose at each place, measured in the engine."""

import datetime as dt
from dataclasses import replace

import numpy as np
import xarray as xr

from migrata.core import geometry
from migrata.io import cf
from migrata.migration.behaviour.networks import Networks
from migrata.migration.clock import Clock
from migrata.migration.engine import SWIMMING, Engine, Steering
from migrata.migration.release import keys
from migrata.migration.world import World

MAP_NODES = 4000
MAP_GENOMES = 32


def heading_map(world: World, networks: Networks, moment: dt.datetime) -> xr.Dataset:
    """The stroke of a middling fish just released at each node of a lattice, for each population in use.

    It is measured in the engine: a short step without dispersion, less the same step of a drifter. For a
    population of many networks it is the mean stroke, so `effort` also falls where they disagree.
    """
    domain = world.ocean.domain
    clock = world.clock
    grid = world.ocean.gridded().grid
    seconds = float(np.clip(np.sqrt(np.quantile(domain.cell_area[world.ocean.sea], 0.01)) / 20, 10, 600))
    step = dt.timedelta(seconds=clock.direction * min(seconds, clock.step, clock.duration))
    start = min(moment, clock.end - step) if clock.direction > 0 else max(moment, clock.end - step)
    calm = world.scenario.changed({"transport.diffusivity": "0 m2/s", "compass": {}, "time.substeps": False})
    brief = replace(world, scenario=calm, clock=Clock(start, start + step, abs(step.total_seconds())))
    engine = Engine(brief, threads=1)

    cell = np.median(np.linalg.norm(grid.metres_per_index(), axis=-2), axis=(0, 1))
    stride_x, stride_y = np.maximum(np.round(np.sqrt(grid.cell_area.sum() / MAP_NODES) / cell), 1).astype(int)
    lon, lat = (part[1:-1:stride_y, 1:-1:stride_x] for part in (grid.lon, grid.lat))
    wet, _ = world.ocean.sea_and_land(lon, lat)
    sample = world.releases.draw(0, np.linspace(0, world.releases.count - 1, 101).astype(int)).fish
    fish = np.repeat(sample[:1], wet.sum())
    fish["x"], fish["y"] = domain.to_index(lon[wet], lat[wet])
    fish["release"] = 0
    fish["lifetime"] = np.inf
    fish["key"] = keys.derive(0, np.arange(len(fish)))
    fish["length"], fish["speed"] = np.median(sample["length"]), np.median(sample["speed"])
    drift = engine.swim(fish, Steering(), may_stray=1.0)
    steering = replace(networks.network.steering(brief), is_lone=True)
    drift_lon, drift_lat = domain.to_lonlat(drift["x"], drift["y"])
    degree = np.radians(geometry.EARTH_RADIUS) / (fish["speed"][0] * step.total_seconds())
    per_degree = degree * np.column_stack([np.cos(np.radians(drift_lat)), np.ones(len(fish))])

    of_site = networks.nearest(world.releases.site_positions())
    used, first_sites = np.unique(of_site, return_index=True)
    strokes = np.full((len(used), *wet.shape, 2), np.nan)
    for stroke, population in zip(strokes, used, strict=True):
        genomes = networks.populations[population]
        genomes = genomes[:: -(-len(genomes) // MAP_GENOMES)]
        shifts = np.zeros((len(fish), 2))
        for genome in genomes:
            swum = engine.swim(fish, steering, genome[None], may_stray=1.0)
            end_lon, end_lat = domain.to_lonlat(swum["x"], swum["y"])
            shift = np.column_stack([geometry.wrap_longitude(end_lon - drift_lon), end_lat - drift_lat])
            shifts += np.where((swum["fate"] == SWIMMING)[:, None], shift, np.nan) / len(genomes)
        stroke[wet] = per_degree * shifts
    names = [world.releases.site_names[site] for site in first_sites] if len(used) > 1 else ["all"]
    east, north = strokes[..., 0], strokes[..., 1]
    dimensions = "population", "y", "x"
    bearing = {"long_name": "heading, clockwise from north", "units": "degree"}
    return xr.Dataset(
        {
            "bearing": (dimensions, np.degrees(np.arctan2(east, north)) % 360, bearing),
            "effort": (
                dimensions,
                np.minimum(np.hypot(east, north), 1),
                {"long_name": "share of full speed", "units": "1"},
            ),
        },
        {
            "population": np.array(names, object),
            "time": np.datetime64(moment.replace(tzinfo=None), "s"),
            "lon": (("y", "x"), lon, cf.LON),
            "lat": (("y", "x"), lat, cf.LAT),
        },
    )

"""How far default results are from converged ones, in seeded synthetic scenarios.

    python -m benchmarks.convergence [SCENARIOS [ANIMALS [FIRST SEED]]]

Each runs with no step given, and again with a step 32 times shorter that is divided further where need be.
A measure passes if the two are within 3% of each other, or within their noise: 3.5 standard errors, which
some hundreds of comparisons would seldom pass by chance.
"""

import datetime as dt
import sys

import numpy as np
import pandas as pd

from migrata import migration
from migrata.ocean import Ocean
from tests.migration import c_grids, seas
from tests.migration.seas import DEGREE
from tests.ocean import meshes

SIDE, HOURS, LEVELS = 48, 36, 10
TIDE = 2 * np.pi / 44712
SHORTER, TOLERANCE, NOISE = 32, 0.03, 3.5


class Sea:
    """A basin of 48 by 48 cells with islands, eddies, a tide and a shear. x and y are in cells."""

    def __init__(self, random):
        self.kind = random.choice(["grid", "C-grid", "mesh"])
        self.cell = float(np.exp(random.uniform(np.log(150), np.log(4000))))
        self.speed = random.uniform(0.05, 0.4) * min(self.cell / 800, 1.5) ** 0.5
        self.tide = random.choice([0, random.uniform(0.5, 2)])
        self.in_depth, self.floor = random.random() < 0.5, random.uniform(15, 120)
        self.fading = random.uniform(0.5, 5)
        self.sizes, self.phases = random.uniform(1.5, 6, 2), random.uniform(0, 6, 4)
        self.islands = random.choice([2, random.uniform(0.8, 0.97)])
        self.seconds = np.arange(HOURS + 2) * 3600.0 - random.choice([0, 1800])

    def land(self, x, y):
        outside = np.maximum(np.abs(x - SIDE / 2), np.abs(y - SIDE / 2)) > SIDE / 2 - 1.5
        middle = np.hypot(x - SIDE / 2, y - SIDE / 2) < 3
        return (
            outside
            | (np.sin(x / 2.3 + self.phases[2]) * np.sin(y / 1.9 + self.phases[3]) > self.islands) & ~middle
        )

    def stream(self, x, y, seconds):
        eddies = (
            self.sizes.mean()
            * np.sin(x / self.sizes[0] + self.phases[0])
            * np.sin(y / self.sizes[1] + self.phases[1])
        )
        tide = (
            self.tide
            * np.cos(TIDE * seconds)
            * SIDE
            / np.pi
            * np.sin(np.pi * x / SIDE)
            * np.sin(np.pi * y / SIDE * 2)
            / 2
        )
        return self.speed * (eddies + tide)

    def east(self, x, y, seconds, down):
        return (self.stream(x, y - 0.5, seconds) - self.stream(x, y + 0.5, seconds)) * np.exp(
            -self.fading * down
        )

    def north(self, x, y, seconds, down):
        return (self.stream(x + 0.5, y, seconds) - self.stream(x - 0.5, y, seconds)) * np.exp(
            -self.fading * down
        )

    def temperature(self, x, y, seconds, down):
        return 9 + 3 * np.sin(x / 7) * np.cos(y / 9) - 5 * down + 0 * seconds

    def depth(self, x, y):
        return self.floor * (1 + 0.4 * np.sin(x / 6 + y / 11))

    def degrees(self, cells):
        return np.multiply(cells, self.cell / DEGREE)

    def ocean(self):
        data = {"grid": self._grid, "C-grid": self._c_grid, "mesh": self._mesh}[self.kind]()
        return Ocean.from_dataset(data, **({"open_rim": False} if self.kind == "mesh" else {}))

    def _in_degrees(self, field):
        per = DEGREE / self.cell
        return lambda lon, lat, t, z: field(lon * per, lat * per, t / 24 + self.seconds[0], z / self.floor)

    def _grid(self):
        fields = {name: self._in_degrees(getattr(self, name)) for name in ("east", "north", "temperature")}
        span, per = (0, self.degrees(SIDE)), DEGREE / self.cell
        depths = self.floor * 1.4 * np.linspace(0, 1, LEVELS) ** 2
        data = seas.dataset(
            span,
            span,
            self.degrees(1),
            HOURS + 1,
            lambda x, y: self.land(x * per, y * per),
            depths,
            0,
            **fields,
        )
        data["deptho"] += self.depth(data["longitude"] * per, data["latitude"] * per).T.astype("f4")
        return data.assign(time=np.datetime64("2020-01-01", "ns") + self.seconds.astype("m8[s]"))

    def _c_grid(self):
        y, x = np.mgrid[: SIDE + 1, : SIDE + 1]
        sea = ~self.land(x, y)
        data = c_grids.roms(self.depth(x, y), sea, LEVELS, stretched=True).drop_dims("ocean_time")
        for name in ("lon_rho", "lat_rho"):
            data[name] = data[name].copy(data=data[name].values * self.cell / c_grids.METRES)
        seconds, down = self.seconds[:, None, None, None], data["s_rho"].values[:, None, None] ** 2
        corners = sea[1:, 1:] & sea[1:, :-1] & sea[:-1, 1:] & sea[:-1, :-1]
        stream = self.stream(x[1:, 1:] - 0.5, y[1:, 1:] - 0.5, seconds) * np.exp(-self.fading * down)
        # The tide's stream is far from 0 at an island, which would make a jet round it.
        stream = np.pad(stream * (corners if not self.tide else 1), ((0, 0), (0, 0), (1, 1), (1, 1)), "edge")
        speed, axes = {"units": "meter second-1"}, ("ocean_time", "s_rho")
        data["u"] = (*axes, "eta_u", "xi_u"), -np.diff(stream, axis=2)[..., 1:-1], speed
        data["v"] = (*axes, "eta_v", "xi_v"), np.diff(stream, axis=3)[..., 1:-1, :], speed
        data["temp"] = (*axes, *c_grids.PLANE), self.temperature(x, y, seconds, down), {"units": "Celsius"}
        return data.assign_coords(
            ocean_time=("ocean_time", self.seconds, {"units": "seconds since 2020-01-01"})
        )

    def _mesh(self):
        span, per = (0, self.degrees(SIDE)), DEGREE / self.cell
        lon, lat, faces = meshes.lattice(
            SIDE + 1, SIDE + 1, span, span, lambda x, y: self.land(x * per, y * per)
        )
        time = "time", self.seconds / 3600, meshes.hours(1)[2]
        data = meshes.ugrid(lon, lat, faces, time, h=lambda x, y, t: self.depth(x * per, y * per))
        y = data["node_lat"] * per
        fields = {"u": self.east, "v": self.north, "temp": self.temperature}
        return meshes.on_sigma(
            data,
            **{
                name: lambda x, t, down, field=field: field(x * per, y, t * 3600, down)
                for name, field in fields.items()
            },
        )


def scenario_in(sea, random, animals):
    """Keys by their dotted names."""
    middle, hours = SIDE / 2, random.uniform(12, HOURS)
    diffusivity = random.choice([0, 1, 1]) * np.exp(random.uniform(-1, 2)) * sea.cell / 400
    keys = {
        "time": {"start": seas.START, "end": seas.START + dt.timedelta(hours=round(hours))},
        "release": {"polygon": seas.box(*sea.degrees([middle - 1.5, middle + 1.5] * 2)), "count": animals},
        "output.every": "never",
        "transport.diffusivity": f"{diffusivity} m2/s",
        "transport.coast": random.choice(["slide", "slide", "strand"]),
    }
    if sea.in_depth:
        keys["release.depth"] = f"0-{0.5 * sea.floor} m"
        keys["transport.vertical_diffusivity"] = (
            f"{random.choice([0, 1, 1]) * np.exp(random.uniform(-8, -3))} m2/s"
        )
        hourly = {
            "sense": "hour",
            "at": [5, 7, 17, 19],
            "values": [f"{share * sea.floor} m" for share in (0.05, 0.5, 0.5, 0.05)],
        }
        warm = {"sense": "temperature", "at": [6, 10], "values": ["2 mm/s", "-2 mm/s"]}
        keys |= random.choice(
            [
                {},
                {"fish.rise": "0.2-1 mm/s"},
                {"fish.rise": warm},
                {"fish.preferred_depth": hourly, "fish.vertical_speed": "5 mm/s"},
            ]
        )
    if random.random() < 0.85:
        keys["ground.polygons"] = {
            f"reef {number}": _reef(sea, random) for number in range(random.integers(1, 12))
        }
        if random.random() < 0.4:
            opens = random.uniform(0.1, 0.6) * hours
            keys["ground.window"] = f"{opens:.3f}-{opens + random.uniform(0.3, 8):.3f} h"
    if random.random() < 0.4:
        kinds = (
            ["heading", "gradient", *["straight"] * 2]
            if "ground.polygons" in keys
            else ["heading", "gradient"]
        )
        kind = random.choice(kinds)
        keys["behaviour"] = {"kind": kind} | (
            {"bearing": random.uniform(0, 360)} if kind == "heading" else {}
        )
        keys["fish.speed"] = f"{0.3 * sea.speed:.3f}-{1.2 * sea.speed:.3f} m/s"
    if random.random() < 0.35:
        ends = random.choice([{"until_age": f"{0.3 * hours:.3f} h"}, {"until_degree_days": hours / 10}])
        keys["fish.stages"] = [{"name": "early", **ends}, {"name": "late", "mortality": "0.3 per day"}]
    if diffusivity and random.random() < 0.5:  # a cloud from one point shows what a wide one hides
        point = sea.degrees(middle + random.uniform(-1.5, 1.5, 2)).tolist()
        keys["release"] = {"points": [point], "count": animals}
    return keys


def _reef(sea, random):
    near = np.mgrid[-1:2, -1:2].reshape(2, -1).T
    while True:
        centre = SIDE / 2 + random.uniform(2.5, 8) * np.exp(1j * random.uniform(0, 7)) * np.array([1, -1j])
        if not sea.land(*(centre.real.round() + near).T).any():
            break
    turns = np.linspace(0, 2 * np.pi, random.choice([4, 5, 24]), endpoint=False) + random.uniform(0, 7)
    reach = np.exp(random.uniform(np.log(0.05), np.log(2))) * np.array([1, random.uniform(0.3, 1)])
    return sea.degrees(centre.real + reach * np.column_stack([np.cos(turns), np.sin(turns)])).tolist()


def measures(final):
    """By name: the value and its standard error."""
    found, count = {}, len(final)
    for status in ("arrived", "stranded", "died"):
        share = (final["status"] == status).mean()
        found[status] = share, np.sqrt(max(share * (1 - share), 1 / count) / count)
    squares = (final["lon"] - final["lon"].mean()) ** 2 + (final["lat"] - final["lat"].mean()) ** 2
    spread = np.sqrt(squares.mean())
    found["spread, km"] = spread * DEGREE / 1000, squares.sem() / (2 * spread) * DEGREE / 1000
    if len(days := final["days"][final["status"] == "arrived"]) >= 100:
        low, median, high = days.quantile(0.5 + np.array([-1, 0, 1]) / np.sqrt(len(days)))
        found["median days"] = median, (high - low) / 4
    return found


def compare(seed, animals):
    random = np.random.default_rng(seed)
    sea = Sea(random)
    ocean, keys = sea.ocean(), scenario_in(sea, random, animals)
    scenario = migration.Scenario.from_dict(
        {"time": keys.pop("time"), "release": keys.pop("release")}
    ).changed(keys)
    default = migration.simulate(scenario, ocean=ocean, threads=1)
    finer = {
        "time.step": f"{default.world.clock.step / SHORTER} s",
        "time.substeps": True,
        "seed": scenario.seed + 1,
    }
    converged = measures(migration.simulate(scenario.changed(finer), ocean=ocean, threads=1).final)
    what = f"{sea.kind}, {sea.cell:.0f} m" + "".join(
        f", {word}" for word, key in _WORDS.items() if key in keys
    )
    for name, (value, error) in measures(default.final).items():
        if name in converged and (right := converged[name][0]):
            errors = (value - right) / np.hypot(error, converged[name][1] + 1e-12)
            yield {
                "seed": seed,
                "sea": what,
                "measure": name,
                "default": value,
                "converged": right,
                "off": value / right - 1,
                "errors": errors,
            }


_WORDS = {
    "3-D": "release.depth",
    "floating": "fish.rise",
    "diving": "fish.preferred_depth",
    "swimming": "behaviour",
    "stages": "fish.stages",
    "window": "ground.window",
}


def main(scenarios=100, animals=20_000, first=0):
    table = pd.DataFrame([row for seed in range(first, first + scenarios) for row in compare(seed, animals)])
    failed = (table["off"].abs() > TOLERANCE) & (table["errors"].abs() > NOISE)
    print(f"Synthetic data: {scenarios} scenarios of {animals:,} animals.")
    print(f"{failed.sum()} of {len(table)} measures fail.")
    print("The furthest off, of those beyond their noise:")
    clear = table[table["errors"].abs() > NOISE]
    print(clear.sort_values("off", key=abs, ascending=False).head(12).round(4).to_string(index=False))
    print("The furthest off, of those whose standard error is under 2%:")
    precise = table[table["off"].abs() < 0.02 * table["errors"].abs()]
    print(precise.sort_values("off", key=abs, ascending=False).head(3).round(4).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

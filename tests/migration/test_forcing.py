"""Only the part of the sea that animals need is read, and which part that is changes no result."""

import numpy as np
import pandas as pd
import pytest

from migrata.migration.engine import forcing
from migrata.ocean import Ocean
from migrata.ocean.readers.files import Variable
from tests.migration import seas
from tests.ocean import analytic, meshes

HOURS = np.arange(0, 49, 6) * 3600.0
WATER = {
    "east": lambda lon, lat, t, z: 0.6 * np.sin(9 * lat + t / 4e4) * np.exp(-z / 60),
    "north": lambda lon, lat, t, z: 0.5 * np.cos(5 * lon) + 0 * z,
    "temperature": lambda lon, lat, t, z: 8 + np.sin(7 * lon) - z / 30,
    "land": lambda lon, lat: np.sin(11 * lon) * np.sin(17 * lat) > 0.85,
    "lon": (0, 3),
    "lat": (60, 61.5),
    "km": 1.5,
    "seconds": HOURS,
}
DEPTHS = [0, 2, 5, 10, 15, 20, 30, 40, 60, 80, 120, 160]
DIVING = {
    "release__depth": "1-4 m",
    "transport__vertical_diffusivity": "0.002 m2/s",
    "fish__preferred_depth": {"sense": "hour", "at": [0, 12, 23], "values": ["2 m", "70 m", "2 m"]},
    "fish__vertical_speed": "3 mm/s",
}


def mesh():
    tide = {"h": lambda lon, lat, t: 100 + 20 * lon, "zeta": lambda lon, lat, t: np.sin(t / 2) + 0 * lon}
    data = meshes.ugrid(*meshes.lattice(90, 80, (0, 3), (60, 61.5)), meshes.hours(9, 6), **tide)
    fields = {
        "u": lambda lon, t, down: 0.5 * np.sin(5 * lon + t / 9) * (1 - down),
        "v": lambda lon, t, down: 0.3 * np.cos(4 * lon),
        "w": lambda lon, t, down: 1e-4 * np.sin(9 * lon) * down,
        "temp": lambda lon, t, down: 8 + np.sin(7 * lon) - down,
    }
    return Ocean.from_dataset(meshes.on_sigma(data, **fields))


def roms(**settings):
    data = analytic.roms(levels=12, floor=lambda lon, lat: 100 + 20 * lon, **WATER)
    data["w"] = (
        ("ocean_time", "s_w", "eta_rho", "xi_rho"),
        np.full((9, 13, *data["h"].shape), 1e-4),
        {"units": "m/s"},
    )
    return Ocean.from_dataset(data, **settings)


RUNS = {
    "a layer of z levels": (
        lambda: Ocean.from_dataset(analytic.regular(depths=DEPTHS, **WATER), depth="0-12 m"),
        {},
    ),
    "z levels": (lambda: Ocean.from_dataset(analytic.regular(depths=DEPTHS, **WATER)), DIVING),
    "a layer of ROMS": (
        lambda: roms(depth="0-12 m"),
        {"behaviour__kind": "warmest", "fish__speed": "0.4 m/s"},
    ),
    "ROMS": (roms, DIVING),
    "a mesh": (mesh, DIVING),
}


@pytest.mark.parametrize("step", [None, "3 h"])
@pytest.mark.parametrize("run", RUNS)
def test_a_part_of_the_sea_gives_what_the_whole_does(monkeypatch, run, step):
    ocean, keys = RUNS[run][0](), RUNS[run][1]
    keys = keys | {"release__count": 40, "transport__diffusivity": "30 m2/s", "output__every": "6 h"}
    widened, widen = [], forcing.Forcing.widen
    monkeypatch.setattr(forcing.Forcing, "widen", lambda *asked: widened.append(asked) or widen(*asked))

    def swim(small_sea, threads):
        monkeypatch.setattr(forcing, "SMALL_SEA", small_sea)
        return seas.swim(ocean, [[0.6, 60.4], [2.3, 61.1]], days=2, step=step, threads=threads, **keys)

    whole = swim(np.inf, 1)
    assert not widened
    for part in (swim(0, 1), swim(0, 2)):
        pd.testing.assert_frame_equal(part.final, whole.final, check_exact=True)
        assert part.trajectories.equals(whole.trajectories)
    assert widened


def test_a_far_site_changes_no_track():
    ocean = Ocean.from_dataset(
        analytic.regular(**WATER | {"km": 0.8, "east": lambda lon, lat, t: 0.05 + lon / 3})
    )
    keys = {"days": 2, "step": None, "release__count": 20, "transport__diffusivity": "5 m2/s"}
    alone, both = (
        seas.swim(ocean, points, **keys).final for points in ([[0.1, 60.2]], [[0.1, 60.2], [2.3, 61.1]])
    )
    pd.testing.assert_frame_equal(both[:20], alone, check_exact=True)


def test_what_is_read_follows_the_animals(monkeypatch, tmp_path):
    slow = WATER | {"km": 0.7, "land": None, "east": 0.02, "north": 0.01, "seconds": HOURS[:5]}
    data = analytic.regular(depths=DEPTHS, **slow).assign(deptho=lambda data: 0 * data["uo"][0, 0] + 160)
    data["deptho"].attrs = {"standard_name": "sea_floor_depth", "units": "m"}
    ocean, read, raw = Ocean.from_dataset(data), {}, Variable.raw

    def count(variable, where=None):
        values = raw(variable, where)
        if (where or {}).get("time") == 3:
            read[variable.name] = read.get(variable.name, 0) + values.size
        return values

    monkeypatch.setattr(Variable, "raw", count)
    seas.swim(ocean, [[0.1, 60.1], [2.9, 61.4]], days=1, release__depth="3 m")

    assert set(read) == {"uo", "vo", "thetao"}
    assert max(read.values()) < 0.02 * data["uo"][0].size

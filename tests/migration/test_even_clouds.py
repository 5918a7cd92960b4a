"""Dispersion keeps an even cloud even over a sloping floor, and nothing crosses dry land."""

import numpy as np
import pandas as pd
import pytest

from migrata.ocean import Ocean
from tests.migration import seas
from tests.ocean import meshes

WIDE, TALL = 0.2, 0.05


def floor(lon):
    return 10 + 90 * np.clip(lon / WIDE, 0, 1)


def sloping_grid():
    def land(x, y):
        return (x < 0) | (x > WIDE) | (y < 0) | (y > TALL)

    data = seas.dataset(
        lon=(-0.005, WIDE + 0.005),
        lat=(-0.005, TALL + 0.005),
        spacing=0.01,
        land=land,
        depths=[0, 50, 100],
        floor=0,
    )
    data["deptho"] += floor(data["longitude"]).astype("f4")
    return Ocean.from_dataset(data)


def sloping_mesh():
    data = meshes.ugrid(
        *meshes.lattice(lon=(0, WIDE), lat=(0, TALL), ny=6),
        meshes.hours(2, 240),
        h=lambda lon, lat, t: floor(lon),
    )
    return Ocean.from_dataset(meshes.on_sigma(data, u=lambda *_: 0, v=lambda *_: 0), open_rim=False)


@pytest.mark.parametrize("sea", [sloping_grid, sloping_mesh])
@pytest.mark.parametrize("mixing", ["0 m2/s", "0.01 m2/s"])
def test_a_cloud_over_a_slope_stays_even_for_each_cubic_metre(tmp_path, sea, mixing):
    cloud = pd.DataFrame(
        np.random.default_rng(1).uniform(1e-5, [WIDE - 1e-5, TALL - 1e-5, 100], (40_000, 3)),
        columns=["lon", "lat", "depth"],
    )
    ocean = sea()
    beneath = ocean.sample(cloud["lon"], cloud["lat"], seas.START)["floor"]
    cloud = cloud[cloud["depth"] < beneath]
    cloud.to_csv(tmp_path / "cloud.csv", index=False)
    transport = {"diffusivity": "50 m2/s", "vertical_diffusivity": mixing}

    final = seas.swim(
        ocean,
        step=None,
        release={"file": str(tmp_path / "cloud.csv")},
        transport=transport,
        output__every="never",
    ).final

    before, after = (np.histogram(table["lon"], 6, (0, WIDE))[0] for table in (cloud, final))
    assert np.abs(final["lon"] - cloud["lon"].values).median() > WIDE / 8
    assert np.abs((after - before) / np.sqrt(2 * before)).max() < 3
    assert final["depth"].mean() == pytest.approx(cloud["depth"].mean(), rel=0.015)


def bar(lon):
    return np.where(np.abs(lon - 0.1) < 0.011, -3.0, 5.0)


def barred_grid():
    data = seas.dataset(lon=(0, WIDE), lat=(-0.1, 0.1), spacing=0.02, days=2, floor=0, north=0.001)
    data["deptho"] += bar(data["longitude"]).astype("f4")
    data["zos"] = (0 * data["uo"]).drop_attrs().assign_attrs(units="m")
    return Ocean.from_dataset(data)


def barred_mesh():
    fields = {"u": 0.0, "v": 0.001, "zeta": 0.0, "h": lambda lon, lat, t: bar(lon)}
    return Ocean.from_dataset(
        meshes.ugrid(*meshes.lattice(lon=(0, WIDE), lat=(-0.1, 0.1), jitter=0), **fields), open_rim=False
    )


@pytest.mark.parametrize("sea", [barred_grid, barred_mesh])
@pytest.mark.parametrize("step", [None, "6 h"])
@pytest.mark.parametrize("moving", [seas.heading(90, "0.2-0.6 m/s"), {"transport__diffusivity": "200 m2/s"}])
def test_nothing_crosses_a_dry_bar(sea, step, moving):
    final = seas.swim(sea(), [[0.07, 0]], days=2, step=step, release__count=300, **moving).final
    assert 0.08 < final["lon"].max() < 0.1

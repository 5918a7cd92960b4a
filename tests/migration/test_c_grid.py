"""Animals go with a C-grid's own water: across its faces, and through its levels."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from migrata import migration
from migrata.core.errors import InputError
from migrata.core.geometry import great_circle
from migrata.ocean import Ocean
from tests.migration import c_grids, seas
from tests.migration.c_grids import SPACING

PARCELS = pd.read_csv(Path(__file__).with_name("stored") / "parcels_on_c_grids.csv", parse_dates=["start"])
REAL = {
    "lofoten": ["ocean/layouts/roms_nordic4km_lofoten.nc"],
    "norfjords": ["ocean/layouts/roms_norfjords.nc"],
    "norwegian_sea": [
        f"real_seas/long/nemo_orca025_norwegian_sea_{part}.nc" for part in ("U", "V", "coordinates")
    ],
    "ionian": [
        "ocean/layouts/nemo_orca12",
        *(f"real_seas/vertical/nemo_orca12/W_2020-01-0{day}.nc" for day in (4, 5)),
    ],
}


def release(tmp_path, lon, lat, depth=None):
    table = pd.DataFrame({"lon": lon, "lat": lat} | ({} if depth is None else {"depth": depth}))
    table.to_csv(tmp_path / "starts.csv", index=False)
    return {"file": str(tmp_path / "starts.csv")}


@pytest.mark.parametrize("transport", [{"coast": "strand"}, {"diffusivity": "0.3 m2/s"}])
def test_an_even_cloud_stays_even_among_islands_and_none_strands(tmp_path, transport):
    ocean, each = c_grids.among_islands(), 12
    cells = np.argwhere(ocean.sea).repeat(each, axis=0)
    lat, lon = (cells + np.random.default_rng(1).uniform(-0.49, 0.49, cells.shape)).T * SPACING

    final = seas.swim(
        ocean,
        step=None,
        release=release(tmp_path, lon, lat),
        transport=transport,
        output__every="never",
    ).final

    counts = np.bincount(ocean.domain.cell_of(final["lon"], final["lat"]), minlength=ocean.sea.size)[
        ocean.sea.ravel()
    ]
    assert (final["status"] == "at_sea").all()
    assert np.median(great_circle(lon, lat, final["lon"], final["lat"])) > 2000
    assert counts.var() < 1.15 * each and counts.max() < 2.5 * each


@pytest.mark.parametrize("mixing", ["0 m2/s", "0.02 m2/s"])
def test_an_overturning_cloud_stays_even_for_each_cubic_metre(tmp_path, mixing):
    data, random = c_grids.overturning(), np.random.default_rng(1)
    x, depth = random.uniform(0.51, 28.49, 30_000), random.uniform(0, 90, 30_000)

    def floor(x):
        return np.interp(np.clip(x, 1, 28), np.arange(30), data["h"][2])

    x, depth = x[depth < floor(x)], depth[depth < floor(x)]
    starts = release(tmp_path, x * SPACING, 2 * SPACING, depth)
    keys = {"release": starts, "transport__vertical_diffusivity": mixing, "output__every": "never"}

    final = seas.swim(Ocean.from_dataset(data), step=None, **keys).final

    def counts(x, depth):
        return np.histogram2d(x, depth / floor(x), (7, 5), ((0.5, 28.5), (0, 1)))[0]

    before, after = counts(x, depth), counts(final["lon"] / SPACING, final["depth"])
    assert np.median(np.abs(final["lon"] / SPACING - x)) > 5
    assert np.abs((after - before) / np.sqrt(2 * before)).max() < 3.5


@pytest.mark.parametrize("variable", ["w", "omega"])
@pytest.mark.parametrize("level", [0, 3, 7, 10])
def test_an_animal_keeps_to_its_level_down_a_slope(variable, level):
    """ROMS's `w` is what keeps water on a sloping level. Its `omega` is then nothing."""
    floor = np.tile(np.linspace(20, 200, 40), (3, 1))
    depths = c_grids.interfaces(c_grids.roms(floor, levels=10, stretched=True))
    true = -0.1 * np.gradient(depths, axis=2) / c_grids.METRES
    vertical = {variable: true if variable == "w" else 0 * true}
    data = c_grids.roms(floor, levels=10, stretched=True, u=np.full((10, 3, 39), 0.1), **vertical)
    start = {"release__depth": f"{depths[level, 1, 4] * (1 - 1e-6)} m", "step": None}

    final = seas.swim(Ocean.from_dataset(data), [[4 * SPACING, SPACING]], days=3, **start).final.iloc[0]

    assert final["lon"] / SPACING == pytest.approx(4 + 25.92, abs=0.15)
    expected = np.interp(final["lon"] / SPACING, np.arange(40), depths[level, 1])
    assert final["depth"] == pytest.approx(expected, rel=3e-3, abs=1e-3)


def test_a_swimmer_keeps_its_depth_where_the_water_keeps_its_level():
    floor = np.tile(np.linspace(20, 200, 40), (3, 1))
    data = c_grids.roms(
        floor, levels=10, stretched=True, u=np.zeros((10, 3, 39)), omega=np.zeros((11, 3, 40))
    )
    swimmer = seas.heading(90, "0.1 m/s") | {"release__depth": "15 m"}

    final = seas.swim(Ocean.from_dataset(data), [[4 * SPACING, SPACING]], days=3, **swimmer).final.iloc[0]

    assert (final["lon"] / SPACING, final["depth"]) == pytest.approx((4 + 25.92, 15), abs=0.01)


@pytest.mark.parametrize(("own", "layer"), [(None, None), (None, "5-25 m"), (None, "12 m"), ("12 m", None)])
def test_a_sample_is_what_the_animals_sense(own, layer):
    ocean = Ocean.from_dataset(c_grids.overturning(), **{"depth": layer} if layer else {})
    points = np.random.default_rng(1).uniform([1, 1], [28, 3], (50, 2)) * SPACING
    keys = {"output__senses": ["current_east"]} | ({"release__depth": own} if own else {})

    sensed = seas.swim(ocean, points, days=0.25, **keys).trajectories["current_east"][:, 0]

    sampled = ocean.sample(*points.T, seas.START, own)["east"]
    assert np.ptp(sampled) > 0.02
    np.testing.assert_allclose(sensed, sampled, atol=2e-5)


@pytest.mark.parametrize("sea", REAL)
def test_real_files_agree_with_parcels(shared, tmp_path, sea):
    """`benchmarks/peers/parcels_c_grid.py` stored where Parcels 3.1.4 takes these particles."""
    theirs = PARCELS[PARCELS["sea"] == sea]
    start, depth = theirs["start"].iloc[0].to_pydatetime(), theirs["depth"] if sea == "ionian" else None
    scenario = {
        "ocean": {"files": [shared(f"data/{name}") for name in REAL[sea]]},
        "time": {"start": start, "end": start + dt.timedelta(hours=int(theirs["hours"].iloc[0]))},
        "release": release(tmp_path, theirs["lon"], theirs["lat"], depth),
    }

    ours = migration.simulate(migration.Scenario.from_dict(scenario)).final

    ends = theirs[["end_lon", "end_lat"]].values.T
    apart = great_circle(*ours[["lon", "lat"]].values.T, *ends) / np.median(
        great_circle(*theirs[["lon", "lat"]].values.T, *ends)
    )
    assert len(ours) > 25 and np.median(apart) < 0.01 and np.quantile(apart, 0.9) < 0.02
    if depth is not None:
        assert (
            np.abs(ours["depth"] - theirs["end_depth"].values).median()
            < 0.02
            < np.abs(theirs["end_depth"] - depth).median() / 5
        )


def test_releases_meet_the_same_steps_of_floor_as_animals_do(tmp_path):
    """On fixed levels, a cell of 40 m lies beside one of 10 m, with no slope between them."""
    centres = np.arange(6) * 0.01
    wet = np.ones((2, 4, 6, 6))
    wet[:, 1:, :, 3:] = np.nan
    levels = ("time", "depth")
    data = xr.Dataset(
        {
            "uo": ((*levels, "lat", "lon_u"), 0 * wet, {"units": "m/s"}),
            "vo": ((*levels, "lat_v", "lon"), 0 * wet, {"units": "m/s"}),
            "thetao": ((*levels, "lat", "lon"), 5 * wet, {"units": "degC"}),
        },
        {
            "time": pd.to_datetime(["2020-01-01", "2020-01-11"]),
            "depth": ("depth", [5.0, 15, 25, 35], {"units": "m", "positive": "down"}),
            "lon": ("lon", centres, {"units": "degrees_east"}),
            "lon_u": ("lon_u", centres + 0.005, {"units": "degrees_east"}),
            "lat": ("lat", centres, {"units": "degrees_north"}),
            "lat_v": ("lat_v", centres + 0.005, {"units": "degrees_north"}),
        },
    )
    data.to_netcdf(tmp_path / "steps.nc")

    def released_at(lon, depth):
        scenario = {
            "ocean": {"files": str(tmp_path / "steps.nc")},
            "time": {"start": "2020-01-01", "end": "2020-01-02"},
            "release": {"points": [[lon, 0.02]], "depth": depth},
        }
        return migration.simulate(migration.Scenario.from_dict(scenario)).final["depth"].item()

    assert released_at(0.024, "38 m") == pytest.approx(38)
    with pytest.raises(InputError, match="below the floor, which lies at 10 m"):
        released_at(0.026, "18 m")

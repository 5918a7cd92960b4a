"""Drift, swimming and dispersion against closed forms, other grids and a peer."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from migrata import InputError, migration
from migrata.core import geometry
from migrata.ocean import Ocean, OceanSettings
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean import analytic


def metres_from(result, lon, lat):
    return geometry.great_circle(result.final["lon"], result.final["lat"], lon, lat)


def rhumb_line(lon, lat, east, north):
    """Where steady east and north displacements, in metres, lead."""
    end = lat + north / DEGREE
    if abs(north) < 1e-6:
        return lon + east / DEGREE / np.cos(np.radians(lat)), end
    stretch = np.arcsinh(np.tan(np.radians(end))) - np.arcsinh(np.tan(np.radians(lat)))
    return lon + np.degrees(east / north * stretch), end


@pytest.mark.parametrize(("scheme", "error"), [("rk4", 1), ("euler", 15)])
def test_uniform_flow(scheme, error):
    ocean = seas.sea(lon=(0, 8), lat=(58, 62), east=0.3, north=0.1)
    result = seas.swim(ocean, [[1, 60]], transport__scheme=scheme)
    assert metres_from(result, *rhumb_line(1, 60, 0.3 * 5 * DAY, 0.1 * 5 * DAY)) < error
    assert result.final[["days", "status"]].values.tolist() == [[5, "at_sea"]]


def rotating():
    """The sphere turning once in four days about the point 0 E, 0 N."""
    speed = 2 * np.pi / (4 * DAY) * geometry.EARTH_RADIUS
    return seas.sea(
        lon=(-1, 1),
        lat=(-1, 1),
        spacing=0.05,
        east=lambda x, y, t: -speed * np.sin(np.radians(y)) * np.cos(np.radians(x)),
        north=lambda x, y, t: speed * np.sin(np.radians(x)),
    )


def test_solid_body_rotation():
    assert metres_from(seas.swim(rotating(), [[0.5, 0]], days=1), 0, 0.5) < 0.5
    assert metres_from(seas.swim(rotating(), [[0.5, 0]], days=8), 0.5, 0) < 1


@pytest.mark.parametrize(
    ("scheme", "steps", "order"), [("euler", ("20 min", "10 min"), 1), ("rk4", ("12 h", "6 h"), 4)]
)
def test_order_of_convergence(scheme, steps, order):
    runs = [seas.swim(rotating(), [[0.5, 0]], days=4, step=step, transport__scheme=scheme) for step in steps]
    coarse, fine = (metres_from(result, 0.5, 0)[0] for result in runs)
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.1)


def test_currents_are_linear_in_time_and_a_last_step_may_be_short():
    result = seas.swim(seas.sea(east=lambda x, y, t: 1e-6 * t), days=4.1, step="6 h")
    assert metres_from(result, 1 + 0.5e-6 * (4.1 * DAY) ** 2 / DEGREE, 0) < 0.1
    assert result.trajectories["time"][-1] == np.datetime64("2020-01-05T02:24")


def test_release_between_steps_loses_no_time():
    waves = [{"time": "2020-01-02T02:30:00Z", "share": 1}]
    result = seas.swim(seas.sea(east=0.2), step="6 h", release__waves=waves)
    seconds = 4 * DAY - 9000
    assert metres_from(result, 1 + 0.2 * seconds / DEGREE, 0) < 0.1
    assert result.final["days"][0] == pytest.approx(seconds / DAY)
    assert result.trajectories["lon"][0].notnull().values.tolist() == [False] * 2 + [True] * 4


@pytest.mark.parametrize("bearing", range(0, 360, 45))
def test_swimmer_at_75_north(bearing):
    ocean = seas.sea(lon=(20, 40), lat=(73, 77), days=2)
    result = seas.swim(ocean, [[30, 75]], days=2, step="6 h", **seas.heading(bearing, "1 m/s"))
    east, north = 2 * DAY * np.sin(np.radians(bearing)), 2 * DAY * np.cos(np.radians(bearing))
    assert metres_from(result, *rhumb_line(30, 75, east, north)) < 3


def test_slow_drift_far_from_the_origin_does_not_stall():
    ocean = seas.sea(lon=(0, 300), lat=(-0.1, 0.1), days=1, east=0.001)
    result = seas.swim(ocean, [[290, 0]], days=1, step="10 s")
    assert metres_from(result, 290, 0) == pytest.approx(86.4, rel=0.01)
    assert result.fish["mean_temperature"][0] == pytest.approx(5, rel=1e-6)


@pytest.mark.parametrize("step", ["1 h", "1 d"])
def test_variance_grows_as_2dt(step):
    keys = {"release__count": 20_000, "transport__diffusivity": "100 m2/s", "output__every": "1 d"}
    tracks = seas.swim(seas.sea(lon=(0, 8), lat=(68, 72)), [[4, 70]], step=step, **keys).trajectories
    east, north = geometry.local_projection(4, 70)(tracks["lon"].values, tracks["lat"].values)
    expected = 2 * 100 * DAY * np.arange(1, 6)
    np.testing.assert_allclose([east.var(axis=0)[1:], north.var(axis=0)[1:]], [expected] * 2, rtol=0.04)
    assert abs(np.corrcoef(east[:, 1], north[:, 1])[0, 1]) < 0.025
    assert abs(np.corrcoef(east[:-1, 1], east[1:, 1])[0, 1]) < 0.025
    assert stats.kstest(north[:, 1] / north[:, 1].std(), "norm").pvalue > 0.001


FLOW = {
    "east": lambda x, y, t: 0.25 + 0.1 * np.sin(y + t / 1e5),
    "north": lambda x, y, t: 0.15 * np.cos(x / 3),
    "seconds": np.arange(6) * DAY,
}
STARTS = [[14, 72], [17, 73], [20, 74]]


@pytest.mark.parametrize("swimming", [{}, seas.heading(130, "0.2 m/s")])
def test_one_flow_on_three_grids(swimming):
    oceans = [
        Ocean.from_dataset(build(**FLOW))
        for build in (analytic.regular, analytic.polar_stereographic, analytic.roms)
    ]
    assert [ocean.grid.kind for ocean in oceans] == ["regular", "projected", "curvilinear"]
    regular, *others = (seas.swim(ocean, STARTS, **swimming) for ocean in oceans)
    assert metres_from(regular, *np.transpose(STARTS)).min() > 80_000
    # A C-grid's current changes in steps along a face, so it is the less accurate for a smooth flow.
    for other, most in zip(others, (80, 100), strict=True):
        assert metres_from(other, regular.final["lon"], regular.final["lat"]).max() < most


@pytest.mark.parametrize("build", [analytic.polar_stereographic, analytic.roms])
def test_due_east_on_a_turned_grid(build):
    result = seas.swim(Ocean.from_dataset(build(east=0.5)), [[13, 72]], days=2)
    assert metres_from(result, *rhumb_line(13, 72, DAY, 0)) < 10


@pytest.mark.parametrize("swimming", [{}, seas.heading(130, "0.2 m/s")])
@pytest.mark.parametrize(("build", "most"), [(analytic.polar_stereographic, 1), (analytic.roms, 15)])
def test_forward_then_backward_returns_to_the_start(swimming, build, most):
    ocean = Ocean.from_dataset(build(**FLOW))
    there = seas.swim(ocean, STARTS, **swimming).final[["lon", "lat"]].values
    time = {"start": seas.START + dt.timedelta(5), "end": seas.START, "backward": True}
    back = seas.swim(ocean, there, time=time, **swimming)
    assert metres_from(back, *np.transpose(STARTS)).max() < most
    assert back.trajectories["time"][-1] == np.datetime64("2020-01-01")


@pytest.mark.parametrize(("lon", "start"), [((0, 359), -1.2), ((-180, 179), 178.8), ((170, 190), 178.8)])
@pytest.mark.parametrize("way", [1, -1])
def test_crossing_the_seam(lon, start, way):
    ocean = seas.sea(lon=lon, lat=(-5, 5), spacing=1, east=way * 1.0)
    start += 2.4 * (way < 0)
    result = seas.swim(ocean, [[start, 0]], output__senses=["longitude"])
    assert metres_from(result, start + way * 5 * DAY / DEGREE, 0) < 2
    assert np.abs(result.trajectories["lon"]).max() <= 180
    np.testing.assert_allclose(result.trajectories["longitude"], result.trajectories["lon"], atol=1e-4)


def test_no_leap_calendar():
    data = seas.dataset(days=4, east=0.1)
    data["time"] = "time", np.arange(5), {"units": "days since 2021-02-27", "calendar": "noleap"}
    time = {"start": "2021-02-27T00:00:00Z", "end": "2021-03-03T00:00:00Z"}
    assert metres_from(seas.swim(Ocean.from_dataset(data), time=time), 1 + 0.4 * DAY / DEGREE, 0) < 0.1


def test_a_step_that_skips_records_is_refused():
    with pytest.raises(InputError, match="a record every 24 h"):
        seas.swim(seas.sea(), step="3 d")


def test_fish_feel_what_ocean_sample_prints(shared):
    ocean = Ocean.open(
        OceanSettings(files=shared("data/ocean/barents/Arctic20_1to5Feb_2016.nc"), depth="0-30 m")
    )
    time = {"start": "2016-02-01T15:00:00Z", "end": "2016-02-03T15:00:00Z"}
    senses = ["salinity", "current_east", "current_north"]
    tracks = seas.swim(ocean, [[14, 76], [20, 70.6]], time=time, output__senses=senses).trajectories
    for fish in range(2):
        felt = tracks.isel(trajectory=fish, obs=1)
        when = pd.Timestamp(felt["time"].values, tz="UTC").to_pydatetime()
        sample = ocean.sample(float(felt["lon"]), float(felt["lat"]), when)
        expected = [sample[name] for name in ("temperature", "salinity", "east", "north")]
        np.testing.assert_allclose([felt[name] for name in ("temperature", *senses)], expected, atol=2e-5)


def test_ten_days_agree_with_parcels(shared):
    parcels = pd.read_csv(Path(__file__).with_name("stored") / "parcels_ten_days.csv")
    starts = {"release": {"points": parcels[["start_lon", "start_lat"]].values.tolist()}}
    scenario = migration.Scenario.from_file(shared("scenarios/drift.toml"), starts)
    apart = metres_from(migration.simulate(scenario), parcels["lon"], parcels["lat"])
    # Parcels takes a degree as 111,120 m. One track passes a saddle, which magnifies any difference.
    assert np.median(apart) < 60
    assert np.quantile(apart, 0.99) < 250


@pytest.mark.parametrize("kept", [slice(None), [0, 1, 3, 4, 8, 15, 16, 25, 31, 40]], ids=["even", "uneven"])
def test_fish_sense_where_they_are(kept):
    ocean = Ocean.from_dataset(seas.dataset(east=0.3, north=0.1).isel(longitude=kept, latitude=kept))
    routes = seas.swim(ocean, [[0.2, -1]], output__senses=["longitude", "latitude"]).trajectories
    assert np.ptp(routes["lon"].values) > 0.2
    np.testing.assert_allclose(routes["longitude"], routes["lon"], atol=1e-5)
    np.testing.assert_allclose(routes["latitude"], routes["lat"], atol=1e-5)

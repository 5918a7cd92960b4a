"""Windage and Stokes drift, from files on grids and times of their own."""

import numpy as np
import pytest
from scipy import integrate, special

from migrata import InputError, migration
from migrata.ocean import Ocean, open_ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE

COARSE = {
    "lon": (-1, 5),
    "lat": (-3, 3),
    "spacing": 1,
    "east": None,
    "north": None,
    "temperature": None,
    "salinity": None,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wind")
    parts = {
        "sea": seas.dataset(spacing=0.5, depths=[0, 5, 20, 50]),
        "wind": seas.dataset(**COARSE, wind_east=lambda x, y, t: 10 * t / (5 * DAY), wind_north=0),
        "waves": seas.dataset(**COARSE, stokes_east=0, stokes_north=0.1, wave_period=8),
        "bare waves": seas.dataset(**COARSE, stokes_east=0, stokes_north=0.1),
    }
    for name, data in parts.items():
        data.to_netcdf(folder / f"{name}.nc")
    return lambda *names, **keys: open_ocean([folder / f"{name}.nc" for name in ("sea", *names)], **keys)


def speeds(result):
    return (result.final[["lon", "lat"]].to_numpy()[0] - [1, 0]) * DEGREE / (5 * DAY)


def decay(depth, period=8):
    x = 2 * depth * (2 * np.pi / period) ** 2 / 9.81
    return np.exp(-x) - np.sqrt(np.pi * x) * special.erfc(np.sqrt(x))


@pytest.mark.parametrize(("depth", "share"), [(None, 1), ("0 m", 1), ("0.05 m", 0.5), ("1 m", 0)])
def test_windage_pushes_only_at_the_surface(files, depth, share):
    result = seas.swim(files("wind"), transport__windage=0.02, release__depth=depth)
    assert speeds(result) == pytest.approx([0.02 * 5 * share, 0], abs=1e-6)


def test_wind_that_is_not_asked_for_is_reported_as_unused(files):
    result = seas.swim(files("wind"))
    assert speeds(result) == pytest.approx([0, 0], abs=1e-9)
    assert any("wind.nc" in note for note in result.notes)


@pytest.mark.parametrize("depth", [0, 0.5, 3, 12])
def test_stokes_drift_decays_by_breiviks_profile(files, depth):
    own = seas.swim(files("waves"), release__depth=f"{depth} m")
    layer = seas.swim(files("waves", depth=f"{depth} m"))
    for result in (own, layer):
        assert speeds(result) == pytest.approx([0, 0.1 * decay(depth)], abs=2e-6)


def test_with_wave_heights_the_drift_of_all_depths_sums_to_the_stokes_transport():
    data = seas.dataset(spacing=0.5, depths=[0, 200], stokes_east=0, stokes_north=0.1)
    data = data.assign({name: data[name].isel(depth=0, drop=True) for name in ("ust", "vst")})
    for name, value, unit in (("significant_height", 2, "m"), ("mean_period", 6, "s")):
        described = {"standard_name": f"sea_surface_wave_{name}", "units": unit}
        data[name] = data["ust"].dims, np.full(data["ust"].shape, value, "f4"), described
    release = {"points": [[1, 0]], "count": 3000, "depth": "0-40 m"}
    final = seas.swim(Ocean.from_dataset(data), release=release).final.sort_values("depth")
    transport = np.trapezoid(final["lat"] * DEGREE / (5 * DAY), final["depth"])
    assert transport == pytest.approx(np.pi * 2**2 / (8 * 6), rel=0.02)


def test_a_layer_takes_the_mean_stokes_drift(files):
    mean = integrate.quad(decay, 0, 20)[0] / 20
    assert speeds(seas.swim(files("waves", depth="0-20 m")))[1] == pytest.approx(0.1 * mean, rel=0.005)


def test_stokes_drift_can_be_given_a_period_or_be_left_out(files):
    given = seas.swim(files("bare waves"), release__depth="2 m", transport__wave_period="5 s")
    assert speeds(given)[1] == pytest.approx(0.1 * decay(2, 5), rel=1e-3)
    assert speeds(seas.swim(files("bare waves")))[1] == pytest.approx(0.1, rel=1e-4)
    assert speeds(seas.swim(files("waves"), transport__stokes=False))[1] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("names", "layer", "keys", "message"),
    [
        ([], None, {"transport__windage": 0.02}, "wind"),
        ([], None, {"transport__stokes": True}, "(?i)stokes"),
        (["wind"], "10 m", {"transport__windage": 0.02}, "at the surface"),
        (["wind"], None, {"transport__windage": 2}, "transport.windage"),
        (["bare waves"], "5 m", {}, "transport.wave_period"),
    ],
)
def test_what_the_files_lack_is_refused(files, names, layer, keys, message):
    with pytest.raises(InputError, match=message):
        seas.swim(files(*names, **{"depth": layer} if layer else {}), **keys)


def test_real_wind_and_waves_add_their_manifests_drift(shared):
    vertical = shared("data/real_seas/vertical")
    paths = [shared("data/ocean/layouts/nemo_orca12"), *sorted(vertical.glob("era5_*.nc"))]
    time = {"start": "2020-01-04T23:55:00Z", "end": "2020-01-05T00:05:00Z"}
    scenario = migration.Scenario.from_dict(
        {"ocean": {"files": paths}, "time": time, "release": {"points": [[18.5, 35]]}}
    )

    def velocity(**transport):
        final = migration.simulate(scenario.changed({"transport": transport})).final
        return (final[["lon", "lat"]].to_numpy()[0] - [18.5, 35]) * DEGREE * [np.cos(np.radians(35)), 1] / 600

    calm = velocity(stokes=False)
    assert velocity() - calm == pytest.approx([0.133, -0.044], abs=0.002)
    assert (velocity(stokes=False, windage=0.02) - calm) / 0.02 == pytest.approx([9.045, -3.235], abs=0.1)

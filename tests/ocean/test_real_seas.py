"""The long series, the turtle's currents and the vertical, wind and wave files, against their manifest."""

import json

import numpy as np
import pytest
import xarray as xr

from migrata.ocean import open_ocean


@pytest.fixture
def seas(shared):
    return shared("data/real_seas")


@pytest.fixture
def sample(cli, seas):
    def run(files, lon, lat, time, *more):
        paths = [seas / name for name in files.split()]
        ran = cli("ocean", "sample", *paths, "--lon", lon, "--lat", lat, "--time", time, "--json", *more)
        assert ran.status == 0, ran.err
        return json.loads(ran.out)

    return run


@pytest.mark.parametrize(
    ("files", "lon", "lat", "time", "east", "north"),
    [
        ("long/globcurrent_agulhas_2002.nc", 28.125, -33.625, "2002-07-01", -0.5855, -0.9655),
        ("long/globcurrent_native", 20.125, -38.125, "2002-01-01", -1.0807, 0.2379),
        ("long/duacs_med_geostrophic_2005q2.nc", 7.0625, 40.5625, "2005-06-01", 0.060, 0.002),
        ("long/nemo_*", 3.988, 63.045, "2000-01-02T12:00", 0.386, 0.068),
        ("long/nemo_*", 14.011, 69.053, "1999-12-31", 0.367, 0.206),
        ("tracks/turtle_currents_utm.nc", -74.130, 35.470, "2012-12-01", 0.725, 0.448),
    ],
)
def test_currents(sample, files, lon, lat, time, east, north):
    felt = sample(files, lon, lat, time)
    assert [felt["east"], felt["north"]] == pytest.approx([east, north], abs=2.5e-3)


def test_land_is_land(seas):
    assert open_ocean(seas / "tracks/turtle_currents_utm.nc").land.sum() == 351
    assert open_ocean(seas / "long/globcurrent_agulhas_2002.nc").land.sum() == 769
    ocean = open_ocean(seas / "long/nemo_*", depth="150-200 m")
    lillehammer, vatnajokull, north_sea = (10.5, 61.1), (-17, 64.5), (3, 57)
    assert ocean.sea_and_land(*np.transpose([lillehammer, vatnajokull, north_sea]))[1].tolist() == [
        True,
        True,
        False,
    ]
    assert 40 < ocean.domain.lookup(ocean.water_depth(), *north_sea) < 90
    assert ocean.feel(*north_sea, "2000-01-10")["east"] != 0  # the deepest water, not the rock's 0


@pytest.mark.parametrize(
    ("level", "z", "up", "diffusivity"), [(30, -1.88, 1.8e-4, 1.378e-3), (10, -26.73, 1.6e-4, 1.046e-4)]
)
def test_norfjords(sample, seas, level, z, up, diffusivity):
    """The manifest gives `w`. By default it is `omega` that is read, as the flow across the levels."""
    name = "vertical/roms_norfjords_aks.nc"
    node = xr.load_dataset(seas / name).isel(eta_rho=1, xi_rho=1, ocean_time=1)
    felt = sample(
        name, node.lon_rho.item(), node.lat_rho.item(), "2015-09-07T02:00", "--depth", node.zeta.item() - z
    )
    across = node.omega[level].item()
    assert [felt["up"], felt["diffusivity"]] == pytest.approx([across, diffusivity], rel=0.02, abs=4e-6)
    true = open_ocean(seas / name, variables={"up": "w"})
    at = node.lon_rho.item(), node.lat_rho.item(), "2015-09-07T02:00", node.zeta.item() - z
    assert true.feel(*at)["up"] == pytest.approx(up, rel=0.02)
    assert open_ocean(seas / name).up_is_across_levels and not true.up_is_across_levels
    ocean = open_ocean(seas / name)
    assert ocean.read_columns("diffusivity", 1)[35 - level, 1, 1] == pytest.approx(diffusivity, rel=1e-3)
    assert np.isnan(ocean.read_columns("diffusivity", 1)[:, ocean.land]).all()


def test_doppio_gives_its_top_level_and_its_tide(sample, seas):
    felt = sample("vertical/roms_doppio_tides.nc", -68.752, 43.473, "2017-11-01T01:00")
    current = complex(-0.018, -0.029) * np.exp(1j * np.radians(36))
    assert [felt["temperature"], felt["east"], felt["north"]] == pytest.approx(
        [12.268, current.real, current.imag], abs=2e-3
    )
    ocean = open_ocean(seas / "vertical/roms_doppio_tides.nc")
    tide = [ocean.read("surface", record)[5, 15] for record in range(ocean.records)]
    assert [min(tide), max(tide)] == pytest.approx([-1.352, 1.108], abs=1e-3)


@pytest.mark.parametrize("more", ["", "../ocean/layouts/nemo_orca12 vertical/era5*"])
def test_nemo_vertical_current_and_mixing(sample, more):
    felt = sample(f"vertical/nemo_orca12 {more}", 18.414, 34.770, "2020-01-04T12:00", "--depth", 5.745)
    assert [felt["up"], felt["diffusivity"]] == pytest.approx([1.651e-6, 2.356e-2], rel=0.01)


@pytest.mark.parametrize("more", ["", "../ocean/layouts/nemo_orca12"])
def test_era5(sample, more):
    felt = sample(f"vertical/era5* {more}", 18.5, 35, "2020-01-05")
    assert [felt["wind_east"], felt["wind_north"]] == pytest.approx([9.045, -3.235], abs=1e-3)
    assert [felt["stokes_east"], felt["stokes_north"]] == pytest.approx([0.133, -0.044], abs=1e-3)

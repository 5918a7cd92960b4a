"""A horizontal diffusivity that varies: from the files, or by Smagorinsky's rule."""

import datetime as dt

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from migrata import InputError, migration
from migrata.core.geometry import great_circle
from migrata.migration.engine import Engine, forcing
from migrata.migration.optimal.solve import NoOptimum, solve
from migrata.migration.world import World
from migrata.ocean import Ocean, open_ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.migration.test_meshes import bay, on_island
from tests.ocean import analytic
from tests.ocean.meshes import hours, lattice, ugrid

FILES = {"transport__diffusivity": "files", "output__every": "never", "step": None}
SMAGORINSKY = FILES | {"transport__diffusivity": "smagorinsky"}


def rough(lon, lat, *rest):
    """Unrelated from node to node, over a sevenfold range."""
    return 10 * np.exp(np.sin(977 * lon * lon + 1311 * lat * lat + 40 * lon))


def walled(lon, lat):
    return (abs(lon - 0.2) > 0.205) | (abs(lat) > 0.105) | ((abs(lon - 0.2) < 0.025) & (abs(lat) < 0.045))


def walled_bay(**fields):
    return seas.sea(lon=(-0.01, 0.41), lat=(-0.11, 0.11), spacing=0.01, land=walled, **fields)


def stays_even(before, after, bins=8):
    """Whether some measure of the animals' places has kept its distribution."""
    edges = np.quantile(before, np.linspace(0, 1, bins + 1)[1:-1])
    counts = [np.bincount(np.searchsorted(edges, values), minlength=bins) for values in (before, after)]
    return stats.chi2_contingency(counts).pvalue > 0.002


@pytest.mark.parametrize("kind", ["grid", "mesh"])
@pytest.mark.parametrize("step", [None, "6 h"])
def test_an_even_cloud_stays_even_beside_coasts(kind, step):
    def steep_at_the_coast(lon, lat, seconds):
        return rough(lon, lat) * (1 + 4 * (abs(lat) > 0.095))

    if kind == "grid":
        ocean, area = (
            walled_bay(horizontal_diffusivity=steep_at_the_coast),
            seas.box(-0.005, 0.405, -0.105, 0.105),
        )
    else:
        ocean, area = bay(land=on_island, kh=steep_at_the_coast, open_rim=False), seas.box(0, 0.4, -0.1, 0.1)
    release = {"polygon": area, "count": 12_000}
    final = seas.swim(ocean, days=0.5, release=release, **FILES | {"step": step}).final
    places = [final[[f"{when}lon", f"{when}lat"]].to_numpy().T for when in ("start_", "")]
    assert great_circle(*places[0], *places[1]).mean() > 700 and (final["status"] == "at_sea").all()
    assert stays_even(*(ocean.sample(*each, "2020-01-01")["horizontal_diffusivity"] for each in places))
    assert stays_even(*(abs(lat) for _, lat in places), bins=40)


@pytest.mark.parametrize("backward", [False, True])
def test_a_cloud_drifts_up_a_gradient_and_spreads_as_the_closed_form_says(backward):
    """Under K = g x, the mean moves at g, and x is g t / 2 times a noncentral chi-squared of two degrees."""
    slope, seconds = 0.002, 4 * DAY
    ocean = seas.sea(
        lon=(0, 0.4), lat=(-0.2, 0.2), spacing=0.02, horizontal_diffusivity=lambda x, y, t: slope * x * DEGREE
    )
    times = {"start": seas.START + dt.timedelta(days=4), "end": seas.START, "backward": True}
    keys = {"time": times} if backward else {}
    final = seas.swim(ocean, [[0.04, 0]], days=4, release__count=20_000, **FILES, **keys).final
    scale = slope * seconds / 2
    expected = stats.ncx2(2, 0.04 * DEGREE / scale, scale=scale)
    assert stats.kstest(final["lon"] * DEGREE, expected.cdf).pvalue > 0.01


def test_mixing_across_a_sawtooth_goes_by_its_harmonic_mean():
    ocean = seas.sea(
        lon=(0, 1),
        lat=(-0.5, 0.5),
        spacing=0.01,
        horizontal_diffusivity=lambda x, y, t: np.where(np.round(x * 100) % 2, 4, 20),
    )
    release = {"polygon": seas.box(0.49, 0.51, -1e-4, 1e-4), "count": 6000}
    final = seas.swim(ocean, days=5, release=release, **FILES).final
    across = ((final["lon"] - final["start_lon"]) * DEGREE).var() / (10 * DAY)
    assert across == pytest.approx(16 / np.log(5), rel=0.1)
    assert (final["lat"] * DEGREE).var() / (10 * DAY) == pytest.approx(12, rel=0.05)


def test_an_even_cloud_stays_even_per_cubic_metre_over_a_slope(tmp_path):
    def floor(lon, lat):
        return 10 + 90 * np.clip(lon - 1.5, 0, 1)

    def diffusivity(lon, lat, seconds, share, depth):
        return (300 + 2000 * share) * (1.3 + np.sin(20 * lon))

    ocean = seas.on_sigma(floor, hours=24, stretched=True, horizontal_diffusivity=diffusivity)
    lon, depth = np.random.default_rng(0).uniform([0.3, 0], [3.7, 100], (80_000, 2)).T
    rows = np.column_stack([lon, 0 * lon, depth])[depth < floor(lon, 0)]
    np.savetxt(tmp_path / "cloud.csv", rows, delimiter=",", header="lon,lat,depth", comments="")
    final = seas.swim(ocean, days=2, release={"file": tmp_path / "cloud.csv"}, **FILES).final
    np.testing.assert_allclose(final["depth"], rows[:, 2], atol=1e-3)
    before, after = (lon[abs(lon - 2) < 1] for lon in (rows[:, 0], final["lon"].to_numpy()))
    assert stays_even(before, after, bins=20) and stays_even(np.sin(20 * before), np.sin(20 * after))


def test_each_animal_has_the_diffusivity_of_its_own_depth():
    ocean = seas.sea(depths=[0, 10, 20, 40], horizontal_diffusivity=lambda x, y, t, z: 10 + 5 * z)
    for keys in ({"release__depth": "15 m"}, {"release__depth": "0 m"}):
        final = seas.swim(ocean, [[2, 0]], days=2, release__count=8000, **FILES, **keys).final
        expected = 10 + 5 * final["depth"][0]
        assert (final["lat"] * DEGREE).var() / (4 * DAY) == pytest.approx(expected, rel=0.05)


def sheared(kind, rate):
    """A current that grows toward the north, and the area of a cell at 20 E, 73 N."""

    def east(lon, lat, *rest):
        return rate * (lat - 73) * DEGREE

    if kind == "mesh":
        mesh = lattice(41, 41, lon=(18, 22), lat=(72.4, 73.6), jitter=0)
        ocean = Ocean.from_dataset(ugrid(*mesh, hours(3, 24), "face", u=east, v=0.0))
        return ocean, ocean.domain.cell_area.sum() / 40**2
    flow = {"lon": (18, 22), "lat": (72.4, 73.6), "km": 4, "east": lambda lon, lat, seconds: east(lon, lat)}
    ocean = Ocean.from_dataset(analytic.BUILDERS[kind](**flow))
    return ocean, ocean.domain.lookup(ocean.domain.cell_area, 20, 73)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("regular", {}),
        ("polar_stereographic", {"transport__smagorinsky": 0.3}),
        ("roms", {}),
        ("roms", {"release__depth": "50 m"}),
        ("mesh", {}),
    ],
)
def test_smagorinskys_rule_in_a_shear(kind, keys):
    ocean, area = sheared(kind, 2e-5)
    release = {"polygon": seas.box(19.6, 20.4, 72.9, 73.1), "count": 10_000}
    final = seas.swim(ocean, days=0.5, release=release, **SMAGORINSKY, **keys).final
    expected = keys.get("transport__smagorinsky", 0.1) * area * 2e-5 / np.sqrt(2)
    assert ((final["lat"] - final["start_lat"]) * DEGREE).var() / DAY == pytest.approx(expected, rel=0.05)


def test_water_that_turns_as_one_body_does_not_mix():
    ocean = seas.sea(lon=(-1, 1), lat=(-1, 1), east=lambda x, y, t: -y, north=lambda x, y, t: x)
    final = seas.swim(ocean, [[0.5, 0]], release__count=100, **SMAGORINSKY).final
    assert final["lon"].std() * DEGREE < 200  # a shear as strong would give 27 km


def test_an_even_cloud_stays_even_in_the_eddies_of_a_c_grid():
    data = analytic.roms(lon=(19, 21), lat=(72.7, 73.3), km=4)
    stream = np.pad(np.random.default_rng(0).normal(0, 0.1, np.array(data["h"].shape) - 5), 2)
    data["mask_rho"][:] = np.pad(np.ones(np.array(data["h"].shape) - 2), 1)
    data["u"][:] = -np.diff(np.pad(stream, ((1, 1), (0, 0))), axis=0)
    data["v"][:] = np.diff(np.pad(stream, ((0, 0), (1, 1))), axis=1)
    ocean = Ocean.from_dataset(data)
    places = np.random.default_rng(1).uniform(0.501, np.array(ocean.sea.shape[::-1]) - 1.501, (30_000, 2))
    starts = np.column_stack(ocean.domain.to_lonlat(*places.T))
    final = seas.swim(ocean, starts, days=2, **SMAGORINSKY).final
    cells = ocean.domain.cell_of(final["lon"], final["lat"])
    assert stats.chisquare(np.bincount(cells, minlength=ocean.sea.size)[ocean.sea.ravel()]).pvalue > 0.002


@pytest.mark.parametrize("keys", [FILES, SMAGORINSKY])
def test_neither_threads_nor_the_part_that_is_prepared_change_a_track(keys, monkeypatch):
    ocean = seas.sea(
        spacing=0.04,
        days=3,
        depths=[0, 5, 10, 20, 40, 80],
        land=lambda x, y: np.sin(30 * x) * np.sin(23 * y) > 0.9,
        east=lambda x, y, t, z: 0.4 + 0.3 * np.sin(20 * y + z / 20),
        horizontal_diffusivity=rough,
    )
    keys = keys | {"release__count": 600, "release__depth": "3 m", "fish__rise": "-0.1 mm/s"}
    whole = seas.swim(ocean, days=3, **keys).final
    monkeypatch.setattr(forcing, "SMALL_SEA", 0)
    assert seas.swim(ocean, days=3, threads=2, **keys).final.equals(whole)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(InputError, match="has no horizontal diffusivity"):
        seas.swim(seas.sea(diffusivity=0.01), **FILES)
    with pytest.raises(InputError, match="needs the currents"):
        seas.scenario(transport={"diffusivity": "Smagorinsky", "currents": False})
    with pytest.raises(InputError, match="neither a value"):
        seas.scenario(transport__diffusivity="smagorinski")
    keys = {"fish__speed": "1 m/s", "ground__polygon": seas.box(2, 3, 0, 1), **SMAGORINSKY}
    with pytest.raises(NoOptimum, match="one diffusivity everywhere"):
        solve(Engine(World.of(seas.scenario(**keys), seas.sea())))


def test_the_report_says_which_diffusivity(tmp_path):
    result = seas.swim(seas.sea(), **SMAGORINSKY)
    result.save(tmp_path / "run")
    assert "Smagorinsky (1963), with a coefficient of 0.1" in (tmp_path / "run/report.html").read_text()
    assert migration.Scenario.from_dict(result.settings).transport == result.scenario.transport


def test_dflows_diffusivity_moves_from_its_edges_to_its_faces(shared, tmp_path):
    with xr.open_dataset(shared("data/real_seas/mesh/dflowfm_box_idealised.nc"), decode_cf=False) as data:
        data = data.load()
    data["mesh2d_diu"][:] = 1 + data["mesh2d_edge_x"].values / 1000
    data.to_netcdf(tmp_path / "map.nc")
    faces = open_ocean(tmp_path / "map.nc", projection="EPSG:32631").on_faces
    expected = 1 + np.ma.masked_outside(data["mesh2d_face_x_bnd"], -900, 1e9).mean(axis=1) / 1000
    np.testing.assert_allclose(faces.read("horizontal_diffusivity", 1), expected, rtol=1e-5)

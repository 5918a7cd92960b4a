"""Fish on meshes. All but the files of ../shared are synthetic."""

import datetime as dt

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from migrata import InputError, migration
from migrata.core.geometry import great_circle
from migrata.migration.engine import Engine
from migrata.migration.optimal.solve import solve
from migrata.migration.world import World
from migrata.ocean import Ocean, open_ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box, heading, swim
from tests.ocean.meshes import hours, lattice, on_sigma, ugrid

ISLAND = shapely.box(0.18, -0.04, 0.22, 0.04)


def on_island(lon, lat):
    return shapely.contains_xy(ISLAND, lon, lat)


def headland(lon, lat):
    return (abs(lon - 0.2) < 0.02) & (lat < 0.06)


def bay_file(land=None, time=None, on="node", **fields):
    """44 by 22 km on the equator, with nodes 2.2 km apart. By default the water is still."""
    mesh = lattice(lon=(0, 0.4), lat=(-0.1, 0.1), land=land)
    return ugrid(*mesh, time or hours(11, 24), on, **{"u": 0.0, "v": 0.0, "temp": 5.0} | fields)


def bay(open_rim=(), **description):
    return Ocean.from_dataset(bay_file(**description), open_rim=open_rim)


def scattered(count, land=on_island):
    lon, lat = np.random.default_rng(1).uniform([0, -0.1], [0.4, 0.1], (count, 2)).T
    return np.column_stack([lon, lat])[~land(lon, lat)]


@pytest.mark.parametrize(("west", "south"), [(0, -1), (179, 69)])
def test_one_flow_as_a_grid_and_as_a_mesh_gives_the_same_tracks(west, south):
    def east(lon, lat, seconds):
        return -0.5 * (lat - south - 1) + 0.1 * seconds / (5 * DAY)

    def north(lon, lat, seconds):
        return 0.3 * (lon - west - 1)

    extent = {"lon": (west, west + 2), "lat": (south, south + 2)}
    currents = {"u": lambda x, y, h: east(x, y, h * 3600), "v": lambda x, y, h: north(x, y, h * 3600)}
    mesh = Ocean.from_dataset(ugrid(*lattice(41, 41, **extent), hours(11, 24), **currents))
    grid = seas.sea(**extent, spacing=0.05, east=east, north=north)
    starts = np.random.default_rng(0).uniform(0.8, 1.2, (40, 2)) + np.array([west, south])
    keys = {"output__every": "6 h", **heading(45, "0.02 m/s")}
    ours, theirs = (swim(ocean, starts, **keys).trajectories for ocean in (mesh, grid))
    assert great_circle(ours["lon"][:, -1], ours["lat"][:, -1], *starts.T).mean() > 15_000
    assert great_circle(ours["lon"], ours["lat"], theirs["lon"], theirs["lat"]).max() < 20


def test_a_face_carries_fish_at_its_own_speed():
    ocean = bay(on="face", u=lambda lon, lat, hours: np.where(lat > 0, 0.2, 0.1))
    lat = np.array([0.012, -0.012])
    final = swim(ocean, np.c_[[0.05, 0.05], lat], days=1).final
    assert final["lon"].to_numpy() == pytest.approx(0.05 + np.array([0.2, 0.1]) * DAY / DEGREE, abs=1e-5)


@given(bearing=st.floats(0, 360), step=st.sampled_from(["10 min", "2 h", "12 h"]), seed=st.integers(0, 99))
@settings(max_examples=12)
def test_no_fish_stands_on_an_island_or_leaves_through_a_coast(bearing, step, seed):
    keys = {"transport__diffusivity": "30 m2/s", "output__every": step, "seed": seed}
    ocean = bay(land=on_island, u=0.2, v=-0.1, open_rim=False)
    result = swim(ocean, scattered(200), days=2, step=step, **keys, **heading(bearing))
    lon, lat = result.trajectories["lon"].values, result.trajectories["lat"].values
    assert (result.final["status"] == "at_sea").all()
    assert not on_island(lon, lat).any() and (abs(lon - 0.2) < 0.2).all() and (abs(lat) < 0.1).all()


def test_no_fish_leaps_a_strip_of_land_in_a_long_step():
    ocean = bay(land=lambda lon, lat: abs(lon - 0.21) < 0.01)
    keys = {"release__count": 2000, "transport__diffusivity": "300 m2/s"}
    assert swim(ocean, [[0.19, 0]], step="1 d", **keys, **heading(90, "1 m/s")).final["lon"].max() < 0.2


def test_an_even_cloud_stays_even():
    starts = scattered(40_000)
    final = swim(bay(land=on_island), starts, days=2, step="2 h", transport__diffusivity="50 m2/s").final
    water = shapely.box(0, -0.1, 0.4, 0.1) - ISLAND
    offshore = shapely.distance(water.boundary, shapely.points(final["lon"], final["lat"]))
    bands = np.array([0, 2e-4, 1e-3, 3e-3, 0.01, 0.03, 1])
    shares = -np.diff([water.buffer(-band).area for band in bands]) / water.area
    assert stats.chisquare(np.histogram(offshore, bands)[0], shares * len(starts)).pvalue > 0.01


def test_fish_slide_along_a_coast_or_strand_on_it():
    ocean = bay(u=0.1, v=0.3, open_rim=False)
    final = swim(ocean, [[0.05, 0.09]], days=2, step="6 h").final.iloc[0]
    assert (final["lon"], final["lat"]) == pytest.approx((0.05 + 0.2 * DAY / DEGREE, 0.1), abs=1e-4)
    final = swim(ocean, [[0.05, 0.09]], step="6 h", transport__coast="strand").final.iloc[0]
    assert (final["status"], final["days"]) == (
        "stranded",
        pytest.approx(0.01 * DEGREE / 0.3 / DAY, rel=5e-3),
    )


def test_a_fish_that_reaches_the_open_rim_has_left_the_domain():
    final = swim(bay(u=0.5), [[0.1, 0.03]]).final.iloc[0]
    assert final["status"] == "left_domain"
    assert (final["lon"], final["days"]) == pytest.approx((0.4, 0.3 * DEGREE / 0.5 / DAY), abs=1e-4)


def test_a_release_off_the_mesh_is_refused_or_moved():
    ocean = bay(land=on_island, u=0.1)
    with pytest.raises(InputError, match=r"on land.*move_to_sea"):
        swim(ocean, [[0.185, 0]])
    with pytest.raises(InputError, match="outside"):
        swim(ocean, [[0.5, 0]])
    result = swim(ocean, [[0.185, 0.01]], days=1, release__move_to_sea="1 km", output__every="1 d")
    assert result.trajectories["lon"][0, 0] == pytest.approx(0.18, abs=2e-3)


def test_a_flat_holds_its_animals_until_it_floods():
    ebb = {
        "h": lambda lon, lat, _: np.where(lon < 0.11, 1.0, 20),
        "zeta": lambda lon, lat, h: -2.0 * (h < 12.5),
    }
    ocean = bay(time=hours(49), u=0.1, **ebb)
    result = swim(ocean, [[0.05, 0], [0.2, 0]], days=1, step="10 min")
    hours_adrift = (result.final["lon"] - [0.05, 0.2]) * DEGREE / 0.1 / 3600
    assert hours_adrift.to_numpy() == pytest.approx([11.4, 24], abs=0.15)


@pytest.mark.parametrize("coast", ["slide", "strand"])
def test_fish_slide_along_the_edge_of_dry_ground(coast):
    mesh = lattice(lon=(0, 0.4), lat=(-0.1, 0.1), jitter=0)
    flats = {"h": lambda lon, lat, _: np.where(lat > 0.06, -1.0, 5), "zeta": 0.0}
    ocean = Ocean.from_dataset(ugrid(*mesh, hours(3, 24), "face", u=0.1, v=0.3, **flats))
    final = swim(ocean, [[0.05, 0.05]], days=2, step="10 min", transport__coast=coast).final.iloc[0]
    assert (final["status"], final["lat"]) == ("at_sea", pytest.approx(0.06, abs=1e-4))
    # Two of the four stages look ahead onto the flat, where nothing flows.
    assert final["lon"] == pytest.approx(0.05 + 0.1 * DAY / DEGREE, abs=3e-3)


def test_a_ground_is_entered_at_its_edge():
    final = swim(
        bay(u=0.5), [[0.1, 0.03]], step="3 h", ground__polygon=box(0.303, 0.304, 0.02, 0.04)
    ).final.iloc[0]
    assert final["status"] == "arrived"
    assert (final["lon"], final["days"]) == pytest.approx((0.303, 0.203 * DEGREE / 0.5 / DAY), abs=1e-4)


GROUND = box(0.3, 0.34, -0.1, -0.06)


def way_round(lon, lat):
    """Metres from a point west of the headland to the ground."""
    return DEGREE * (np.hypot(lon - 0.18, lat - 0.06) + 0.04 + np.hypot(0.08, 0.12))


def test_distance_goes_by_water_and_straight_fish_follow_it():
    ocean = bay(land=headland)
    world = World.of(seas.scenario([[0.1, -0.05]], ground__polygon=GROUND), ocean)
    lon, lat = ocean.domain.lon, ocean.domain.lat
    west = (lon < 0.18) & (lat < 0.06)
    assert world.distance[west] * 1000 == pytest.approx(way_round(lon[west], lat[west]), rel=0.06)
    keys = {"ground__polygon": GROUND, "behaviour__kind": "straight", "fish__speed": "0.5 m/s"}
    starts = scattered(300, lambda lon, lat: (lon > 0.17) | (lat > 0.06))
    final = swim(ocean, starts, step="10 min", **keys).final
    assert (final["status"] == "arrived").all()
    assert final["days"].to_numpy() * DAY * 0.5 == pytest.approx(way_round(*starts.T), rel=0.06)


ROUND = {"ground__polygon": GROUND, "fish__speed": "0.5 m/s", "step": "20 min", "days": 2}


def test_the_optimum_is_the_way_round():
    tidal = {"on": "face", "h": 5.0, "zeta": 0.0}
    scenario, ocean = (
        seas.scenario([[0.1, -0.05]], behaviour__kind="network", **ROUND),
        bay(land=headland, **tidal),
    )
    optimum = solve(Engine(World.of(scenario, ocean)))
    assert optimum.doubt is None and optimum.swam.arrived == 1
    assert optimum.swam.days * DAY * 0.5 == pytest.approx(way_round(0.1, -0.05), rel=0.02)


def test_default_evolution_brings_fish_home_round_a_headland(tmp_path):
    keys = {"behaviour__kind": "network", "release__count": 200, "transport__diffusivity": "5 m2/s"}
    ocean = bay(land=headland, temp=lambda lon, lat, _: 5 - 10 * lon - 10 * lat)
    evolved = migration.evolve(seas.scenario([[0.1, -0.05]], **ROUND, **keys), ocean=ocean, threads=1)
    assert evolved.summary()["arrived"] >= 0.97
    evolved.save(tmp_path)
    assert "mesh of" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_density_lies_on_the_nodes_and_counts_every_fish():
    lon, lat, faces = lattice(lon=(0, 0.4), lat=(-0.1, 0.1), land=on_island)
    stray = ugrid(np.r_[lon, 0.2], np.r_[lat, 0], faces, hours(11, 24), u=0.0, v=0.0)
    starts = scattered(500)
    with np.errstate(all="raise"):
        density = swim(Ocean.from_dataset(stray), starts, days=1).density
    assert density["final"].attrs["mesh"] == "mesh" and np.isnan(density["final"][-1])
    assert float((density["final"] * density["cell_area"]).sum()) == pytest.approx(len(starts))


def test_running_backward_retraces_a_track():
    ocean = bay(u=lambda lon, lat, hours: 0.1 + lat, v=lambda lon, lat, hours: 0.01 * np.cos(hours / 20))
    there = swim(ocean, [[0.1, 0.02]], days=1).final[["lon", "lat"]].to_numpy()
    back = {"time__start": seas.START + dt.timedelta(days=1), "time__end": seas.START, "time__backward": True}
    final = swim(ocean, there, **back).final.iloc[0]
    assert (final["lon"], final["lat"]) == pytest.approx((0.1, 0.02), abs=1e-6)


def test_senses_are_those_of_the_linear_fields():
    ocean = bay(temp=lambda lon, lat, _: 5 + 30 * lon + 40 * lat, u=0.01, h=lambda lon, *_: 10 + 100 * lon)
    starts = scattered(50) * 0.7 + [0.05, 0]
    lon, lat = starts.T
    expected = {
        "temperature": 5 + 30 * lon + 40 * lat,
        "floor": 10 + 100 * lon,
        "gradient": 50e3 / DEGREE,
        "gradient_bearing": np.degrees(np.arctan2(3, 4)),
        "longitude": lon,
        "latitude": lat,
        "current_east": 0.01,
    }
    keys = {"output__every": "1 d", "output__senses": [*expected, "warmest_bearing"]}
    felt = swim(ocean, starts, days=1, **keys).trajectories.isel(obs=0)
    for name, values in expected.items():
        assert felt[name].values == pytest.approx(values, rel=2e-3, abs=1e-5), name
    assert np.median(np.cos(np.radians(felt["warmest_bearing"] - expected["gradient_bearing"]))) > 0.9


def test_fish_at_their_own_depths_feel_the_shear_and_ride_the_tide():
    flat = bay_file(
        time=hours(25), h=lambda lon, *_: 20 + 0 * lon, zeta=lambda lon, lat, h: h / 12
    ).drop_vars("temp")
    ocean = Ocean.from_dataset(on_sigma(flat, u=lambda lon, h, down: 0.2 * (1 - down), v=lambda *_: 0))
    final = swim(ocean, [[0.05, 0]], days=1, release__depth="15 m").final.iloc[0]
    assert final["depth"] == pytest.approx(0.75 * 22, abs=1e-3)
    assert final["lon"] == pytest.approx(0.05 + 0.05 * DAY / DEGREE, abs=1e-5)


def test_vertical_mixing_evens_a_cloud_out():
    ocean = Ocean.from_dataset(on_sigma(bay_file(h=20.0).drop_vars("temp"), u=lambda *_: 0, v=lambda *_: 0))
    keys = {"release__depth": "2 m", "release__count": 2000, "transport__vertical_diffusivity": "0.01 m2/s"}
    assert stats.kstest(swim(ocean, [[0.1, 0]], days=1, **keys).final["depth"] / 20, "uniform").pvalue > 0.01


def test_threads_change_nothing():
    ocean, keys = bay(land=on_island, u=0.05), {"transport__diffusivity": "30 m2/s", "days": 2}
    one, two = (swim(ocean, scattered(1000), threads=threads, **keys).final for threads in (1, 2))
    assert one.equals(two)


def test_no_track_depends_on_which_fish_swim_beside_it():
    ocean = bay(land=on_island, u=lambda lon, lat, t: 0.3 * np.sin(60 * lat), v=lambda lon, lat, t: lon - 0.2)
    starts = scattered(1000)
    together, apart = (swim(ocean, some, days=2).final for some in (starts, starts[::7]))
    assert (together[["lon", "lat"]].to_numpy()[::7] == apart[["lon", "lat"]].to_numpy()).all()


@pytest.mark.parametrize(
    ("name", "depth", "least"),
    [("fvcom_san_francisco", None, 200), ("fvcom_san_francisco", "1 m", 200), ("adcirc_guanabara", None, 30)]
    + [("schism_new_zealand", depth, 200) for depth in (None, "1 m")],
)
def test_fish_drift_in_the_real_meshes(shared, name, depth, least):
    projection = {"projection": "EPSG:2193"} if name.startswith("schism") else {}
    ocean = open_ocean(shared(f"data/real_seas/mesh/{name}.nc"), **projection)
    mesh = ocean.domain
    deep = mesh.triangles[(ocean.water_depth()[mesh.triangles] > (1.1 if depth else -9)).all(axis=1)]
    middles = mesh.points[deep].mean(axis=1)[:: len(deep) // 300]
    starts = np.column_stack(mesh.to_lonlat(middles.real, middles.imag))
    time = {"start": ocean.times[0], "end": min(ocean.times[-1], ocean.times[0] + dt.timedelta(hours=6))}
    release = {"points": starts.tolist()} | ({"depth": depth} if depth else {})
    final = migration.simulate(
        migration.Scenario.from_dict({"time": time, "release": release}), ocean=ocean
    ).final
    assert np.quantile(great_circle(final["lon"], final["lat"], *starts.T), 0.75) > least
    assert ocean.sea_and_land(final["lon"], final["lat"])[0].all()
    left = final[final["status"] == "left_domain"]
    start, end = (mesh.points[nodes] for nodes in mesh.sides(mesh.neighbours == -2))
    rim = shapely.multilinestrings(np.stack([start, end], 1).view(float).reshape(-1, 2, 2))
    assert (shapely.distance(rim, shapely.points(*mesh.to_index(left["lon"], left["lat"]))) < 5).all()
    assert set(final["status"]) <= {"at_sea", "left_domain"}

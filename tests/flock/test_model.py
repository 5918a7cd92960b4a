import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

from migrata import InputError, flock, tracks
from migrata.core import geometry
from migrata.flock.model import rules as model
from migrata.flock.reading.flights import Flight, flights_in
from migrata.flock.reading.terrain import world_with
from migrata.flock.settings import genes as genome
from tests.flock.conftest import LOFT, RELEASE, short_flights
from tests.flock.plain import plain_step

STILL = dict.fromkeys(
    ["alignment", "cohesion", "separation", "compass", "map", "random_turn", "speed_spread"], 0
)


def headings_flown(world, steps, step=0.25, birds=1, heading=0.0, **genes):
    """Headings in degrees, as [step, bird], of birds too far apart to see each other."""
    states = np.zeros((birds, model.STATE))
    states[:, model.Y], states[:, model.EAST] = 500 * np.arange(birds), np.cos(np.radians(heading))
    states[:, model.NORTH] = np.sin(np.radians(heading))
    start, rules = (
        states[None, :, :2].copy(),
        model.rules_for(flock.Genes(**STILL | genes).array()[None, None], step),
    )
    noise = model.draw_noise(np.random.default_rng(0), steps, birds + 1)
    positions = np.concatenate([start, model.fly(states, rules, world, noise, step)])
    return np.angle(np.diff(positions, axis=0) @ [1, 1j], deg=True)


@given(st.integers(0, 10_000), st.booleans())
def test_the_compiled_step_is_the_plain_one(seed, as_published):
    rng = np.random.default_rng(seed)
    genes = genome.GeneScales().from_search(rng.uniform(genome.SEARCH_LOW, genome.SEARCH_HIGH))
    genes = flock.Genes.from_array(np.where(genome.ADDED & as_published, flock.PAPER.array(), genes))
    states, angles = np.zeros((7, model.STATE)), rng.uniform(-3, 3, 7)
    states[:, :2], states[:, model.EAST], states[:, model.NORTH] = (
        rng.normal(0, 3, (7, 2)) * rng.choice([1, 1, 20], (7, 1)),
        np.cos(angles),
        np.sin(angles),
    )
    states[:, [model.TURN_RATE, model.LEAN]] = rng.normal(0, 0.2, (7, 2))
    states[:, model.SPEED], states[:, model.AGE] = rng.uniform(10, 20, 7), rng.uniform(0, 100)
    noise = model.draw_noise(rng, 1, 8)
    expected = plain_step(states, genes, 900 - 400j, noise[0], 0.2)
    rules = model.rules_for(genes.array()[None, None], 0.2)
    moved = model.fly(states, rules, model.Landscape(900.0, -400.0), noise, 0.2)[0] @ [1, 1j]
    np.testing.assert_allclose(moved, expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("step", [0.1, 0.25, 1.0])
def test_turns_mean_the_same_at_any_fix_rate(step):
    north = model.Landscape(0.0, 1e9)
    assert headings_flown(north, round(5 / step), step, compass=8)[-1, 0] == pytest.approx(40, abs=0.01)
    wandering = np.unwrap(
        headings_flown(north, round(400 / step), step, 20, random_turn=40), period=360, axis=0
    )
    # Four chances a second, of 0.3 each, of a turn uniform within 10 degrees.
    assert np.diff(wandering[:: round(1 / step)], axis=0).var() == pytest.approx(4 * 0.3 * 100 / 3, rel=0.07)


def terrain_file(path, crs, slope):
    """Ground that rises to the north-east at the release, so that contours run north-west."""
    centre = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*RELEASE)
    cell = 0.001 if crs == 4326 else 50
    corner = rasterio.Affine(cell, 0, centre[0] - 50 * cell, 0, -cell, centre[1] + 50 * cell)
    x, y = np.reshape(rasterio.transform.xy(corner, *np.indices((100, 100))), (2, 100, 100))
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    east, north = geometry.local_projection(*RELEASE)(lon, lat)
    with rasterio.open(path, "w", "GTiff", 100, 100, 1, f"EPSG:{crs}", corner, "float32") as file:
        file.write(500 + slope * (east + north), 1)
    return path


@pytest.mark.parametrize("crs", [4326, 2056, 3413])
@pytest.mark.parametrize(("heading", "slope", "expected"), [(100, 0.1, 135), (0, 0.1, -45), (100, 0.0, 100)])
def test_the_map_turn_follows_the_nearer_way_along_the_contour(tmp_path, crs, heading, slope, expected):
    projection = geometry.local_projection(*RELEASE)
    world = world_with(
        terrain_file(tmp_path / "dem.tif", crs, slope), projection, np.zeros(2), np.zeros((1, 2)), speed=0
    )
    assert headings_flown(world, 40, heading=heading, map=20)[-1, 0] == pytest.approx(expected, abs=1)


def test_terrain_from_elsewhere_is_refused(shared):
    assert short_flights(
        0, terrain=shared("data/tracks/pigeons_santos_srtm_dem.tif"), seconds=10
    ).tracks.synthetic
    with pytest.raises(InputError, match="no heights under the birds"):
        short_flights(0, terrain=shared("data/tracks/roedeer_srtm_dem.tif"))


def test_the_papers_birds_have_the_papers_steps_and_get_home():
    flown = flock.simulate(release=RELEASE, loft=LOFT)
    steps = tracks.describe(flown.tracks).steps["step_m"]
    assert (steps.min(), steps.mean(), steps.max()) == pytest.approx((2.45, 4.76, 7.07), abs=0.06)
    assert flown.summary()["share_home"] == 1


def test_simulated_birds_start_where_real_ones_did(flown):
    again = flock.simulate(like=flown.tracks, seed=5)
    first, second = (made.tracks.fixes.groupby("animal")[["lon", "lat"]] for made in (flown, again))
    starts = first.nth([1, 2, 3, 4]).to_numpy()
    assert np.abs(second.nth(0).to_numpy()[:, None] - starts).max(axis=2).min(axis=1).max() < 1e-7


def test_a_bird_whose_logger_starts_late_sets_off_with_its_mate_but_a_distant_one_waits():
    east = 15 * np.arange(200.0)[:, None] * [1, 1, 1]
    positions = np.stack([east, 0 * east + [0, 4, 900]], axis=-1)
    positions[:60, 1:] = np.nan
    start = Flight("", ("early", "late", "distant"), 0.0, 1.0, positions).at_release()
    assert start[:, [model.X, model.Y, model.LAUNCH]].tolist() == [
        [15, 0, 0.5],
        [15, 4, 0.5],
        [915, 900, 60.5],
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loft": "47.512,8.92"}, "longitude first"),
        ({"loft": "home"}, "not a place"),
        ({"birds": 0}, "birds= must"),
        ({"changes": {"compas": 3}}, "Did you mean 'compass'"),
        ({"terrain": __file__}, "GeoTIFF"),
    ],
)
def test_bad_requests(changes, message):
    with pytest.raises(InputError, match=message):
        short_flights(0, **changes)


# A fit to real pigeons by the first release, whose one radius for every social rule was 9 m.
FIRST_FIT = """format_version = 1
alignment = 72.6
cohesion = 2.52
separation = 1.17
compass = 2.43
map = 0.0
vision = 9.44
view_angle = 325.4
speed = 17.2
speed_spread = 1.57
random_turn = 92.4
easing = 11.1
turn_memory = 4.54
anticipation = 0.73
speed_memory = 39.5
speed_matching = 0.212
catch_up = 0.103
shared_noise = 0.371
circling = 2.08
unrest = 0.814
circling_time = 43.2
"""


def spacing(simulation):
    flights = flights_in(simulation.tracks, geometry.local_projection(*simulation.loft))
    return np.array([np.median(flight.neighbour_distances()) for flight in flights])


def test_strays_rejoin_also_under_genes_from_before_there_was_attraction(tmp_path):
    (tmp_path / "genes.toml").write_text(FIRST_FIT)
    # Nine birds abreast, each further from the next than it can see.
    seconds, bird = np.tile(np.arange(70) / 5, 9), np.repeat(np.arange(9), 70)
    start = pd.DataFrame(
        {"bird": bird, "time_s": seconds, "lon": 19.14 + 2e-4 * bird, "lat": 47.69 - 1.53e-4 * seconds}
    )
    route = {"like": start, "loft": (19.0898, 47.5666), "flights": 5, "seconds": 300}
    assert spacing(flock.simulate(tmp_path / "genes.toml", **route)).max() < 5
    assert spacing(flock.simulate(tmp_path / "genes.toml", changes={"attraction": 0}, **route)).max() > 20


def test_circling_varies_by_flight():
    genes = flock.Genes(circling=20, circling_time=40, turn_memory=1, easing=30, cohesion=5, random_turn=30)
    route = {"release": RELEASE, "loft": (8.86, 47.47), "birds": 1, "flights": 30, "seconds": 300}
    same, varied = (
        flock.simulate(genes, changes={"circling_spread": spread}, **route).birds["loops"]
        for spread in (0, 1)
    )
    assert same.max() - same.min() <= 3
    assert varied.min() == 0 and varied.max() >= 6

"""Land, the edge of the domain, and missing data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from migrata import InputError
from migrata.migration.engine import Engine, Steering
from migrata.migration.engine.declarations import LEFT_DOMAIN
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean import meshes


def is_node(x, y, lon, lat):
    return np.isclose(x, lon) & np.isclose(y, lat)


def test_no_fish_crosses_a_thin_peninsula():
    ocean = seas.sea(land=lambda x, y: np.isclose(x, 2) & (y < 1.55), east=0.3)
    keys = {"release__count": 2000, "transport__diffusivity": "100 m2/s", "output__every": "1 d"}
    result = seas.swim(ocean, [[1.7, 0]], days=10, step="1 d", **keys, **seas.heading(90, "1 m/s"))
    assert result.trajectories["lon"].max() < 1.95
    assert (result.final["status"] == "at_sea").all()


def test_a_diagonal_chain_of_land_holds():
    ocean = seas.sea(land=lambda x, y: np.isclose(x - 2, y))
    keys = {"release__count": 500, "transport__diffusivity": "300 m2/s"}
    final = seas.swim(ocean, [[1.5, 0.5]], step="12 h", **keys, **seas.heading(135, "1 m/s")).final
    assert (final["lon"] - 2 < final["lat"]).all()


def test_fish_slide_along_a_coast_in_an_onshore_current():
    result = seas.swim(seas.sea(land=lambda x, y: y > 0.25, east=0.2, north=0.5), step="6 h")
    assert result.final["lat"][0] == pytest.approx(0.25, abs=2e-4)
    assert result.final["lon"][0] == pytest.approx(1 + 0.2 * 5 * DAY / DEGREE, abs=1e-4)


def test_fish_slide_round_a_one_cell_island():
    ocean = seas.sea(land=lambda x, y: is_node(x, y, 1.5, 0), east=0.5, north=0.02)
    result = seas.swim(ocean, [[1, -0.03]], days=7, output__every="1 h")
    lon, lat = result.trajectories["lon"][0], result.trajectories["lat"][0]
    assert not ((abs(lon - 1.5) < 0.05) & (abs(lat) < 0.05)).any()
    assert 1.6 < lon[-1] < 1 + 0.5 * 7 * DAY / DEGREE - 0.5


def test_stranding_stops_at_the_coast():
    ocean = seas.sea(land=lambda x, y: x > 1.55, east=0.5)
    final = seas.swim(ocean, step="1 d", transport__coast="strand").final.iloc[0]
    assert (final["status"], final["lon"]) == ("stranded", pytest.approx(1.55, abs=2e-4))
    assert final["days"] == pytest.approx(0.55 * DEGREE / 0.5 / DAY, abs=1e-5)


@pytest.mark.parametrize(("bearing", "end"), [(0, (2, 2)), (90, (4, 0)), (180, (2, -2)), (270, (0, 0))])
def test_leaving_the_domain_is_recorded(bearing, end):
    result = seas.swim(seas.sea(), [[2, 0]], step="6 h", **seas.heading(bearing, "1 m/s"))
    final = result.final.iloc[0]
    assert final["status"] == "left_domain"
    assert (final["lon"], final["lat"], final["days"]) == pytest.approx((*end, 2 * DEGREE / DAY), abs=2e-4)
    assert result.trajectories["lon"][0].notnull().values.tolist() == [True] * 4 + [False] * 2


def test_a_fish_released_on_the_edge_leaves_at_once():
    final = seas.swim(seas.sea(east=0.1, north=0.1), [[4, 0], [2, 2]]).final
    assert final[["days", "status"]].values.tolist() == [[0, "left_domain"]] * 2


def test_with_a_land_mask_sea_without_data_is_outside():
    data = seas.dataset(land=lambda x, y: abs(x - 2) > 0.95)
    data["land"] = (data["longitude"] < 1.05).broadcast_like(data["uo"].isel(time=0, drop=True)).astype("i1")
    data["land"].attrs["standard_name"] = "land_binary_mask"
    fates = [
        seas.swim(Ocean.from_dataset(data), [[2, 0]], **seas.heading(b)).final["status"][0] for b in (270, 90)
    ]
    assert fates == ["at_sea", "left_domain"]


@pytest.mark.parametrize("field", ["east", "temperature"])
def test_a_hole_in_one_day_is_not_still_water(field):
    def holed(x, y, t):
        return np.where((t == 3 * DAY) & (y > 0.5), np.nan, 0.2)

    data = seas.dataset(**{"east": 0.2, field: holed})
    assert seas.swim(Ocean.from_dataset(data), [[1, 0]]).final["status"][0] == "at_sea"
    refusal = rf'hole in .*{field[:4]}.* latitude 1.0000, on 2020-01-03 0.*ocean.holes = "outside"'
    with pytest.raises(InputError, match=refusal.replace("east", "current")):
        seas.swim(Ocean.from_dataset(data), [[1, 1], [1, 0]])
    result = seas.swim(Ocean.from_dataset(data, holes="outside"), [[1, 1], [1, 0]])
    assert result.final["status"].tolist() == ["left_domain", "at_sea"]
    assert result.final["days"][0] == pytest.approx(2, abs=0.05)
    assert result.fish["mean_temperature"].notna().all()
    one_of_many = seas.swim(Ocean.from_dataset(data), [[1, 1], *[[1, -n / 200] for n in range(100)]]).final
    assert one_of_many["status"].tolist() == ["left_domain", *["at_sea"] * 100]


@pytest.mark.parametrize("on_mesh", [False, True])
def test_holes_that_are_tidal_flats_hold_their_animals(on_mesh):
    def east(lon, lat, seconds):
        return np.where((seconds >= 2 * DAY) & (seconds <= 3 * DAY) & (abs(lon - 1.2) < 0.6), np.nan, 0.1)

    mesh = meshes.lattice(41, 21, (0, 4), (-1, 1))
    data = seas.dataset(east=east, temperature=None, salinity=None)
    if on_mesh:
        data = meshes.ugrid(*mesh, meshes.hours(11, 24), u=lambda x, y, h: east(x, y, h * 3600), v=0.0)
    with pytest.raises(InputError, match=r'ocean\.holes = "dry"'):
        seas.swim(Ocean.from_dataset(data))
    final = seas.swim(Ocean.from_dataset(data, holes="dry")).final
    # The current falls to nothing over the days before and after, of which half are dry.
    assert final["status"][0] == "at_sea"
    assert final["lon"][0] == pytest.approx(1 + 2.75 * 0.1 * DAY / DEGREE, abs=0.005)


def test_a_few_fish_may_stray_into_a_hole_in_training():
    ocean = seas.sea(east=lambda x, y, t: np.where((t == 3 * DAY) & (y > 0.5), np.nan, 0.1))
    world = World.of(seas.scenario([[1, 1], [1, 0], [2, 0], [1, -1]]), ocean)
    fish = world.releases.draw(0, np.arange(4)).fish
    assert Engine(world).swim(fish, Steering(), may_stray=0.25)["fate"].tolist() == [LEFT_DOMAIN, 0, 0, 0]
    with pytest.raises(InputError, match="hole in"):
        Engine(world).swim(fish, Steering(), may_stray=0.2)


def test_a_hole_within_a_column_stops_only_the_animals_that_feel_it():
    def holed(x, y, t, depth):
        return np.where((t == 3 * DAY) & (depth == 20), np.nan, 0.1)

    ocean = seas.sea(depths=[0, 10, 20, 30, 40, 50], east=holed)
    assert seas.swim(ocean, release__depth="45 m").final["status"][0] == "at_sea"
    with pytest.raises(InputError, match="hole in"):
        seas.swim(ocean, release__depth="25 m")


@pytest.mark.parametrize(("title", "from_lon"), [("Synthetic HF radar", 1.2), ("Synthetic model", 3.95)])
def test_a_hole_at_the_edge_of_a_radars_reach_or_of_the_grid_is_that_edge(title, from_lon):
    data = seas.dataset(east=lambda x, y, t: np.where((x > from_lon) & (t > DAY), np.nan, 0.2))
    final = seas.swim(Ocean.from_dataset(data.assign_attrs(title=title)), [[from_lon - 0.5, 0]]).final
    assert final["status"][0] == "left_domain"


def test_water_does_not_cool_near_land():
    ocean = seas.sea(land=lambda x, y: is_node(x, y, 1.1, 0))
    result = seas.swim(ocean, release__count=500, transport__diffusivity="50 m2/s", output__every="1 h")
    np.testing.assert_allclose(result.trajectories["temperature"], 5, rtol=1e-6)


@given(seed=st.integers(0, 10**6), bearing=st.floats(0, 360), periodic=st.booleans())
def test_fish_stay_in_their_own_water_among_random_islands(seed, bearing, periodic):
    spacing = 15 if periodic else 0.1
    land = np.random.default_rng(seed).random((9, 24)) < 0.45
    land[4, 0 if periodic else 12] = False
    box = {"lon": (0, 23 * spacing), "lat": (-4 * spacing, 4 * spacing), "spacing": spacing}
    ocean = seas.sea(**box, days=5, land=lambda x, y: np.broadcast_to(land, x.shape))
    start = [0 if periodic else 1.2, 0]
    keys = {
        "release__count": 50,
        "transport__diffusivity": f"{1e5 * spacing**2} m2/s",
        "output__every": "6 h",
    }
    tracks = seas.swim(
        ocean, [start], step="6 h", **keys, **seas.heading(bearing, f"{10 * spacing} m/s")
    ).trajectories
    seen = tracks["lon"].notnull().values
    rows, columns = ocean.grid.nearest(tracks["lon"].values[seen], tracks["lat"].values[seen])
    waters = ndimage.label(np.tile(~land, 9 if periodic else 1))[0].reshape(9, -1, 24)
    home = waters[4, 4 if periodic else 0, 0 if periodic else 12]
    assert (waters[rows, :, columns] == home).any(axis=1).all()


def test_an_even_cloud_stays_even_beside_a_coast():
    def land(x, y):
        return (abs(x - 2) > 0.55) | (abs(y) > 0.55) | (np.isclose(x, 2) & (y < 0.25))

    release = {"polygon": seas.box(1.3, 2.7, -0.7, 0.7), "count": 40_000}
    final = seas.swim(
        seas.sea(land=land), days=10, step="6 h", release=release, transport__diffusivity="100 m2/s"
    ).final
    from_coast = 0.55 - final["lat"].abs()
    for width in (0.002, 0.02):
        expected = 40_000 * width * 2.1 / 1.13
        assert abs((from_coast < width).sum() - expected) < 4 * np.sqrt(expected)


def test_a_release_on_land_moves_to_the_nearest_sea_only_when_asked():
    ocean, points = seas.sea(land=lambda x, y: x > 1.55), [[1, 0], [1.58, 0.5]]
    result = seas.swim(ocean, points, release__move_to_sea="5 km")
    moved = result.moved.iloc[0]
    assert (len(result.moved), moved["from_lon"], result.summary()["moved_releases"]) == (1, 1.58, 1)
    assert (moved["lon"], moved["lat"], moved["moved_m"]) == pytest.approx(
        (1.545, 0.5, 0.035 * DEGREE), rel=1e-3
    )
    assert result.final["start_lon"].tolist() == [1, moved["lon"]]
    for keys in ({}, {"release__move_to_sea": "2 km"}):
        with pytest.raises(InputError, match=r"is on land.*release\.move_to_sea"):
            seas.swim(ocean, points, **keys)


def test_a_dry_cell_holds_its_animals_until_it_floods_and_lets_none_in():
    def dry(x, y, t):
        return (x > 1.95) & (t >= DAY) & (t <= 2 * DAY)

    ocean = seas.on_sigma(floor=lambda x, y: 10, dry=dry, days=3)
    result = seas.swim(ocean, [[1.5, 0], [2, 0]], days=3, output__every="1 d", **seas.heading(90, "0.4 m/s"))
    outside, inside = result.trajectories["lon"].values
    day = 0.4 * DAY / DEGREE
    assert inside[2] == inside[1] == pytest.approx(2 + day, abs=0.015)
    assert 1.93 < outside[2] < 1.95
    assert np.diff([outside, inside])[:, 2] == pytest.approx(day, abs=0.015)


def test_a_swimmer_slides_along_dry_ground():
    ocean = seas.on_sigma(floor=lambda x, y: 10, dry=lambda x, y, t: (x > 1.95) & (t >= 0))
    end = seas.swim(ocean, [[1.9, 0]], days=2, **seas.heading(45, "0.4 m/s")).final.iloc[0]
    assert 1.93 < end["lon"] < 1.95
    assert end["lat"] == pytest.approx(0.4 * 2 * DAY / DEGREE / 2**0.5, abs=1e-3)


def test_a_flat_takes_a_release_as_deep_as_its_high_tide():
    def tide(x, y, t):
        return 3 * np.cos(2 * np.pi * t / 43200)

    ocean = seas.on_sigma(lambda x, y: 7 - 2 * x, tide, dry=lambda x, y, t: 7 - 2 * x + tide(x, y, t) < 0.1)
    assert len(seas.swim(ocean, [[3.8, 0]], days=1, release__depth="2 m").final) == 1
    with pytest.raises(InputError, match=r"below the floor, which lies at 2\.4 m"):
        seas.swim(ocean, [[3.8, 0]], days=1, release__depth="3 m")

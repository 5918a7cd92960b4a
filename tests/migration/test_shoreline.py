"""A shoreline of the user's own, on grids and meshes."""

import json

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from migrata import InputError
from migrata.core.geometry import great_circle
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.migration.test_meshes import bay_file
from tests.migration.test_substeps import caught_by_a_disc, disc
from tests.ocean import analytic

KINDS = ["grid", "mesh"]


def written(folder, *shapes):
    features = [{"type": "Feature", "properties": {}, "geometry": each.__geo_interface__} for each in shapes]
    path = folder / "shore.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def bay(kind, shoreline, east=0.0, north=0.0, land=None):
    """44 by 22 km on the equator, with nodes 2.2 km apart."""
    if kind == "mesh":
        return Ocean.from_dataset(bay_file(land, u=east, v=north), open_rim=False, shoreline=shoreline)

    def walls(lon, lat):
        return (abs(lon - 0.2) > 0.2) | (abs(lat) > 0.1) | (land(lon, lat) if land else False)

    data = seas.dataset((-0.01, 0.41), (-0.11, 0.11), 0.02, land=walls, east=east, north=north)
    return Ocean.from_dataset(data, shoreline=shoreline)


def star(rng, lon, lat, radius, corners):
    turns = np.sort(rng.uniform(0, 2 * np.pi, corners))
    points = lon + 1j * lat + radius * rng.uniform(0.2, 1, corners) * np.exp(1j * turns)
    return shapely.Polygon(np.column_stack([points.real, points.imag]))


@pytest.mark.parametrize("kind", KINDS)
def test_an_animal_strands_on_a_skerry_far_smaller_than_a_cell(kind, tmp_path):
    ocean = bay(kind, written(tmp_path, shapely.box(0.2031, 0.0030, 0.2033, 0.0034)), east=0.5)
    final = seas.swim(ocean, [[0.05, 0.0032], [0.05, 0.0035]], 0.5, "6 h", transport__coast="strand").final
    assert final["status"].tolist() == ["stranded", "at_sea"]
    assert final["lon"][0] == pytest.approx(0.2031, abs=1e-6)
    assert final["days"][0] == pytest.approx(0.1531 * DEGREE / 0.5 / DAY, rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("corners", [2, 3000])
def test_an_animal_slides_along_a_slanting_shore_by_the_part_of_the_current_along_it(kind, corners, tmp_path):
    shore = shapely.LineString(np.linspace([0.1, -0.1], [0.4, 0.05], corners))
    final = seas.swim(bay(kind, written(tmp_path, shore), east=0.2), [[0.2 - 1e-5, -0.05]], 1).final
    along = 0.2 * DAY / DEGREE * np.array([0.8, 0.4])
    np.testing.assert_allclose(final[["lon", "lat"]].iloc[0] - [0.2, -0.05], along, atol=3e-5)


def test_sliding_and_reflection_keep_true_angles_on_narrow_cells(tmp_path):
    shore = written(tmp_path, shapely.LineString([(0, 69.9), (2, 70.1)]))
    data = seas.dataset((0, 2), (69.5, 70.5), north=0.1)
    final = seas.swim(Ocean.from_dataset(data, shoreline=shore), [[1, 70 - 1e-6]], 1).final.iloc[0]
    slope = 0.1 / np.cos(np.radians(70))
    assert great_circle(1, 70, final["lon"], final["lat"]) == pytest.approx(
        0.1 * DAY * slope / np.hypot(1, slope), rel=0.005
    )


@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 999), step=st.sampled_from([None, "6 h"]))
@settings(max_examples=10)
def test_no_animal_ever_stands_on_a_ragged_shore(tmp_path_factory, kind, seed, step):
    rng = np.random.default_rng(seed)
    land = [star(rng, *rng.uniform([0, -0.1], [0.4, 0.1]), 0.03, rng.integers(20, 300)) for _ in range(10)]
    shoreline = written(tmp_path_factory.mktemp("shore"), *land)
    ocean = bay(kind, shoreline, *rng.normal(0, 0.2, 2), land=lambda x, y: (abs(x - 0.2) < 0.02) & (y < 0))
    release = {"polygon": seas.box(0.01, 0.39, -0.09, 0.09), "count": 500}
    keys = {"transport__diffusivity": f"{rng.choice([0, 0.1, 30])} m2/s", "output__every": "6 h"}
    result = seas.swim(ocean, days=2, step=step, release=release, **keys)
    lon, lat = (
        result.trajectories[name].values[result.final["status"] == "at_sea"] for name in ("lon", "lat")
    )
    assert not any(shapely.contains_xy(each, lon, lat).any() for each in land)
    assert set(result.final["status"]) <= {"at_sea", "left_domain"}


@pytest.mark.parametrize("kind", KINDS)
def test_an_even_cloud_stays_even_beside_it(kind, tmp_path):
    land = star(np.random.default_rng(0), 0.2, 0, 0.08, 60)
    release = {"polygon": seas.box(0, 0.4, -0.1, 0.1), "count": 40_000}
    ocean = bay(kind, written(tmp_path, land))
    final = seas.swim(ocean, days=1, release=release, transport__diffusivity="30 m2/s").final
    offshore = shapely.distance(land, shapely.points(final["lon"], final["lat"]))
    bands = np.array([0, 2e-4, 1e-3, 3e-3, 0.01, 1])
    areas = np.diff([land.buffer(band).intersection(shapely.box(0, -0.1, 0.4, 0.1)).area for band in bands])
    assert stats.chisquare(np.histogram(offshore, bands)[0], areas / areas.sum() * 40_000).pvalue > 0.01


@pytest.mark.parametrize("as_line", [False, True])
def test_water_that_the_model_lacks_takes_releases_and_strandings(as_line, tmp_path):
    """The model's coast is at 0.3 E. The true one slants from 0.28 to 0.315."""
    corners = [(0.28, -0.12), (0.315, 0.12), (1, 0.12), (1, -0.12)]
    shore = shapely.LineString(corners[1::-1]) if as_line else shapely.Polygon(corners)
    ocean = bay("grid", written(tmp_path, shore), east=0.2, land=lambda x, y: x > 0.3)
    points = [[0.2, -0.06], [0.2, 0.08], [0.302, 0.08]]
    final = seas.swim(ocean, points, transport__coast="strand").final
    np.testing.assert_allclose(final["lon"], 0.28 + (final["lat"] + 0.12) * 0.035 / 0.24, atol=1e-6)
    with pytest.raises(InputError, match="is on land"):
        seas.swim(ocean, [[0.295, -0.06]])
    moved = seas.swim(ocean, [[0.295, -0.06]], release__move_to_sea="1 km").moved.iloc[0]
    gap = shapely.distance(shapely.Polygon(corners).exterior, shapely.Point(0.295, -0.06)) * DEGREE
    assert gap < moved["moved_m"] < gap + 5
    grounds = {"ground__polygon": seas.box(0.303, 0.305, 0.07, 0.09)}
    assert seas.swim(ocean, [[0.2, 0.08]], **grounds).final["status"][0] == "arrived"


def test_the_models_coast_holds_where_the_shoreline_says_nothing(tmp_path):
    ocean = bay(
        "grid", written(tmp_path, shapely.box(0.1, 0, 0.101, 0.001)), east=0.2, land=lambda x, y: x > 0.3
    )
    assert seas.swim(ocean, [[0.2, 0]]).final["lon"][0] == pytest.approx(0.3, abs=1e-4)


def test_a_ring_is_an_island_or_the_edge_of_a_lake_and_a_breakwater_has_no_land(tmp_path):
    lake, island = shapely.box(0.002, -0.098, 0.398, 0.098), shapely.box(0.2, 0, 0.204, 0.004)
    pieces = [shapely.LineString(island.exterior.coords[part]) for part in (slice(3), slice(2, None))]
    lines = [shapely.LineString(lake.exterior), *pieces, shapely.LineString([(0.1, -0.03), (0.1, 0.03)])]
    ocean = bay("grid", written(tmp_path, *lines))
    lon = np.array([0.001, 0.003, 0.099, 0.101, 0.202, 0.205, 0.3985])
    assert ocean.sea_and_land(lon, 0.002)[1].tolist() == [True, False, False, False, True, False, True]


def test_a_projected_shapefile_on_a_turned_c_grid(tmp_path):
    to_utm = pyproj.Transformer.from_crs(4326, 32634, always_xy=True)
    island = shapely.Point(to_utm.transform(20.3, 73)).buffer(1500, 64)
    path = tmp_path / "land.shp"
    pyogrio.raw.write(path, shapely.to_wkb([island]), [], [], geometry_type="Polygon", crs="EPSG:32634")
    ocean = Ocean.from_dataset(analytic.roms(lon=(19, 22), lat=(72.5, 73.5), east=0.2), shoreline=path)
    result = seas.swim(ocean, [[20, 73]], 1, transport__coast="strand", release__depth="5 m")
    final = result.final.iloc[0]
    assert final["status"] == "stranded" and path in result.inputs
    assert island.distance(shapely.Point(to_utm.transform(final["lon"], final["lat"]))) < 0.5


@pytest.mark.parametrize("lon", [(170, 190), (-180, 179), (0, 359)])
@pytest.mark.parametrize("west", [179.7, -0.3])
def test_across_the_date_line_and_the_seam_of_a_global_grid(lon, west, tmp_path):
    east = (west + 0.6 + 180) % 360 - 180
    shore = written(tmp_path, shapely.Polygon([(west, 1), (east, 1.2), (east, 2), (west, 2)]))
    ocean = Ocean.from_dataset(seas.dataset(lon, (-3, 3), 1, north=0.5), shoreline=shore)
    starts = (
        [[179.7 + way, 0] for way in (0.1, 0.5)] if lon == (170, 190) else [[west + 0.1, 0], [west + 0.5, 0]]
    )
    final = seas.swim(ocean, starts, 4, transport__coast="strand").final
    beyond = lon == (170, 190) and west < 0
    np.testing.assert_allclose(
        final["lat"], 2 * DAY / DEGREE if beyond else [1 + 0.2 / 6, 1 + 1 / 6], atol=1e-4
    )


def test_polygons_of_the_water_and_points_are_refused(tmp_path):
    with pytest.raises(InputError, match="If its polygons are the water"):
        bay("grid", written(tmp_path, shapely.box(0, -0.1, 0.4, 0.1)))
    with pytest.raises(InputError, match="must hold polygons or lines"):
        bay("grid", written(tmp_path, shapely.Point(0, 0)))


def test_a_geopackage_may_hold_plain_tables_but_no_second_layer(tmp_path):
    path = tmp_path / "coast.gpkg"

    def add_island(layer, lon):
        island = shapely.to_wkb([shapely.Point(lon, 0).buffer(0.01)])
        pyogrio.raw.write(path, island, [], [], layer=layer, geometry_type="Polygon", crs="EPSG:4326")

    pyogrio.raw.write(path, None, [np.array([1])], ["style"], layer="layer_styles")
    add_island("mainland", 0.1)
    assert bay("grid", path).sea_and_land([0.1, 0.3], [0, 0])[1].tolist() == [True, False]
    add_island("skerries", 0.3)
    with pytest.raises(InputError, match=r"several layers: mainland.*skerries"):
        bay("grid", path).sea_and_land([0.3], [0])


DISPERSING = {"release__count": 20_000, "transport__coast": "strand", "output__every": "never"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_shoreline_is_touched_between_steps(kind, tmp_path):
    """By reflection, twice as many have touched it as would now lie beyond it."""
    ocean = bay(kind, written(tmp_path, shapely.box(0.213, -1, 1, 1)))
    final = seas.swim(ocean, [[0.203, 0]], 0.25, None, transport__diffusivity="20 m2/s", **DISPERSING).final
    touched = 2 * stats.norm.sf(0.01 * DEGREE / np.sqrt(40 * 0.25 * DAY))
    assert (final["status"] == "stranded").mean() == pytest.approx(touched, rel=0.04)


@pytest.mark.parametrize("kind", KINDS)
def test_a_skerry_catches_its_share_of_a_cloud(kind, tmp_path):
    skerry = shapely.Polygon(disc(0.1 + 4000 / DEGREE, 0, 50))
    ocean = bay(kind, written(tmp_path, skerry), east=0.1)
    final = seas.swim(ocean, [[0.1, 0]], 1.5, None, transport__diffusivity="10 m2/s", **DISPERSING).final
    caught = caught_by_a_disc(50, 4000, 0.1, 10)
    assert (final["status"] == "stranded").mean() == pytest.approx(caught, rel=0.05)

"""Grounds, from a scenario or a GIS file, and who reaches which."""

import json

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from migrata import InputError
from migrata.io.shapes import read_shapes
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean import analytic


def geojson(path, **rings):
    features = [
        {"type": "Feature", "properties": {"Name": name}, "geometry": shapely.Polygon(ring).__geo_interface__}
        for name, ring in rings.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_a_ground_thinner_than_a_step_and_a_cell_is_not_missed():
    final = seas.swim(seas.sea(east=1), step="1 d", ground__polygon=seas.box(2.32, 2.33, -1, 1)).final.iloc[0]
    assert final["status"] == "arrived" and 2.32 < final["lon"] < 2.33
    assert final["days"] == pytest.approx(1.32 * DEGREE / DAY, abs=3e-4)


def test_a_fish_released_on_the_ground_has_arrived():
    final = seas.swim(seas.sea(east=1), ground__polygon=seas.box(0, 2, -1, 1)).final
    assert final[["lon", "days", "status"]].values.tolist() == [[1, 0, "arrived"]]


@given(seed=st.integers(0, 10**6), corners=st.integers(3, 14))
def test_fish_arrive_exactly_where_their_path_enters_any_polygon(seed, corners):
    rng = np.random.default_rng(seed)
    angles, radii = np.linspace(0, 2 * np.pi, corners, endpoint=False), rng.uniform(0.1, 0.8, corners)
    ring = np.column_stack([2.5 + radii * np.cos(angles), radii * np.sin(angles)])
    lats = rng.uniform(-1, 1, 60)
    starts = np.column_stack([np.ones(60), lats])
    final = seas.swim(seas.sea(east=1, days=5), starts, step="12 h", ground__polygon=ring.tolist()).final
    paths = shapely.linestrings([[[1, lat], [4, lat]] for lat in lats])
    entries = shapely.bounds(shapely.intersection(paths, shapely.Polygon(ring)))[:, 0]
    arrived = final["status"] == "arrived"
    np.testing.assert_array_equal(arrived, np.isfinite(entries))
    np.testing.assert_allclose(final["lon"][arrived], entries[arrived], atol=2e-4)


def test_fish_arrive_at_the_first_of_many_grounds_that_share_cells():
    rng = np.random.default_rng(1)
    centres = shapely.points(rng.uniform([1.5, -1], [3.5, 1], (300, 2)))
    shapes = [shapely.buffer(each, 0.02, quad_segs=1 + n % 4) for n, each in enumerate(centres)]
    rings = {str(n): shapely.get_coordinates(each).tolist() for n, each in enumerate(shapes)}
    lats = rng.uniform(-0.95, 0.95, 200)
    starts = np.column_stack([np.ones(200), lats])
    fish = seas.swim(seas.sea(east=1, days=5), starts, step="12 h", ground__polygons=rings).fish
    paths = shapely.linestrings([[[1, lat], [4, lat]] for lat in lats])
    entries = np.nan_to_num(shapely.bounds(shapely.intersection(paths[:, None], shapes))[..., 0], nan=np.inf)
    arrives = np.isfinite(entries).any(axis=1)
    assert arrives.sum() > 150
    np.testing.assert_array_equal(fish["ground"][arrives].astype(int), entries.argmin(axis=1)[arrives])


def test_a_ground_on_a_turned_grid():
    ocean = Ocean.from_dataset(analytic.polar_stereographic(east=1.0))
    final = seas.swim(ocean, [[14, 73]], days=2, ground__polygon=seas.box(17, 19, 72, 74)).final
    assert final["lon"][0] == pytest.approx(17, abs=0.002)


@pytest.mark.parametrize("lon", [(170, 190), (-180, 179)])
def test_a_ground_across_the_date_line(lon):
    ocean = seas.sea(lon=lon, lat=(-5, 5), spacing=1)
    keys = {
        "behaviour__kind": "straight",
        "fish__speed": "1 m/s",
        "ground__polygon": seas.box(179.5, -179.5, -2, 2),
    }
    final = seas.swim(ocean, [[177, 0], [-177, 0]], **keys).final
    np.testing.assert_allclose(final["lon"], [179.5, -179.5], atol=0.002)


def test_connectivity_matches_the_normal_distribution(tmp_path):
    file = geojson(
        tmp_path / "grounds.geojson", **{"north": seas.box(3, 4, 0, 2), "=south": seas.box(3, 4, -2, 0)}
    )
    keys = {"release__count": 4000, "release__names": ["a", "b"], "transport__diffusivity": "100 m2/s"}
    table = seas.swim(seas.sea(east=1), [[1, 0], [1, 0.05]], ground__file=file, **keys).connectivity
    north = stats.norm.cdf(0.05 * DEGREE / np.sqrt(2 * 100 * 2 * DEGREE))
    assert table[["site", "ground"]].values.tolist() == [[s, g] for s in "ab" for g in ("north", "=south")]
    np.testing.assert_allclose(table["share"], [0.5, 0.5, north, 1 - north], atol=0.025)
    interval = stats.binomtest(table["arrived"][2], 4000).proportion_ci(method="wilson")
    assert (table["low"][2], table["high"][2]) == pytest.approx(interval)


def test_density_adds_up_to_the_fish():
    result = seas.swim(seas.sea(), release__count=300, transport__diffusivity="100 m2/s")
    totals = (result.density * result.density["cell_area"]).sum()
    assert (totals["final"], totals["visits"]) == pytest.approx((300, 6 * 300), rel=1e-5)


def test_a_projected_shapefile_with_a_hole(tmp_path):
    to_utm = pyproj.Transformer.from_crs(4326, 32631, always_xy=True).transform
    ring = shapely.transform(
        shapely.Polygon(seas.box(1, 3, -1, 1), [seas.box(1.5, 2.5, -0.5, 0.5)]), to_utm, interleaved=False
    )
    path = tmp_path / "bank.shp"
    pyogrio.raw.write(
        path,
        shapely.to_wkb([ring]),
        [np.array(["reef"], object)],
        ["label"],
        geometry_type="Polygon",
        crs="EPSG:32631",
    )
    result = seas.swim(seas.sea(east=1), [[2, 0]], ground={"file": path, "name_field": "label"})
    assert (result.final["lon"][0], result.fish["ground"][0]) == (pytest.approx(2.5, abs=0.001), "reef")
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match="names no projection"):
        seas.swim(seas.sea(), ground__file=path)


@pytest.mark.parametrize(
    ("ground", "message"),
    [
        ({"polygon": seas.box(3.2, 3.8, 0, 1)}, "no sea in it"),
        ({"polygon": seas.box(30, 40, 0, 1)}, "no sea in it"),
        ({"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "not a simple polygon"),
        ({"file": "nowhere.geojson"}, "nowhere.geojson cannot be read"),
    ],
)
def test_bad_grounds(ground, message):
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(land=lambda x, y: x > 3), ground=ground)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"Feature"', '"feature"', "feature 2 needs"),
        ('"type": "Feature", ', "", "feature 2 needs"),
        ('"Polygon"', '"MultiPolygon"', "feature 2 or an earlier"),
        ("[2.6, 0.6]", '["2.6", "0.6"]', "feature 2 or an earlier"),
    ],
)
def test_no_ground_or_hole_is_dropped_for_a_slip_in_its_geojson(right, wrong, message, tmp_path):
    file = geojson(tmp_path / "grounds.geojson", a=seas.box(0, 1, 0, 1), b=seas.box(2, 3, 0, 1))
    grounds = json.loads(file.read_text())
    grounds["features"][1]["geometry"]["coordinates"].append([*seas.box(2.4, 2.6, 0.4, 0.6), [2.4, 0.4]])
    file.write_text(text := json.dumps(grounds))
    assert read_shapes(file)["b"].area == pytest.approx(0.96)
    file.write_text(wrong.join(text.rsplit(right, 1)))
    with pytest.raises(InputError, match=f"{message}|must hold polygons"):
        read_shapes(file)


def test_names_are_read_without_their_odd_spaces_and_a_blank_one_joins_no_grounds(tmp_path):
    file = geojson(tmp_path / "g.geojson", **{name: seas.box(k, k + 1, 0, 1) for k, name in enumerate("abc")})
    text = file.read_text()
    file.write_text(text.replace('"a"', '"Rost bank"').replace('"b"', '"Rost\\u00a0bank "'))
    assert list(read_shapes(file)) == ["Rost bank", "c"]
    file.write_text(text.replace('"a"', "7.5").replace('"b"', "null").replace('"c"', "null"))
    assert list(read_shapes(file)) == ["7.5", "g 2", "g 3"]


def test_a_site_is_at_home_on_the_ground_of_its_name_however_that_is_spelt():
    grounds = {"North bank": seas.box(2, 3, 0, 1), "other": seas.box(0, 1.5, -1, 1)}
    result = seas.swim(seas.sea(), days=1, release__names=["north_bank"], ground__polygons=grounds)
    assert result.exchange.sites["home"].tolist() == ["North bank"]

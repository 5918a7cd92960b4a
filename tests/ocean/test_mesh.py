import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata.core.errors import InputError
from migrata.core.geometry import EARTH_RADIUS, great_circle, lon_lat
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.domains.rim import Rim
from migrata.ocean.domains.triangles import doubled_area
from tests.ocean.meshes import lattice, mesh_of


def island(lon, lat):
    return (abs(lon - 5.2) < 0.04) & (abs(lat - 60.05) < 0.02)


MESH = mesh_of(land=island)


def rim_length(mesh):
    return np.abs(Rim(mesh).along).sum()


def box_area(width, south, north):
    return EARTH_RADIUS**2 * np.radians(width) * (np.sin(np.radians(north)) - np.sin(np.radians(south)))


@given(lon=st.floats(5.001, 5.399), lat=st.floats(60.001, 60.099))
def test_a_position_is_found_unless_it_is_on_the_island(lon, lat):
    x, y = MESH.to_index(lon, lat)
    if abs(lon - 5.2) < 0.0399 and abs(lat - 60.05) < 0.0199:
        assert np.isnan(x) and MESH.cell_of(lon, lat) == -1
    elif abs(lon - 5.2) > 0.0401 or abs(lat - 60.05) > 0.0201:
        assert great_circle(*MESH.to_lonlat(x, y), lon, lat) < 1e-6
        assert MESH.interpolator(x, y)(3 * MESH.points.real - MESH.points.imag) == pytest.approx(3 * x - y)


def test_the_triangle_found_holds_the_point_in_a_steeply_graded_mesh():
    lon, lat, faces = lattice(61, 41, land=island)
    mesh = Mesh(5 + 0.4 * ((lon - 5) / 0.4) ** 3 + (lon - 5) / 100, lat, faces)
    random = np.random.default_rng(1)
    triangles = random.integers(len(mesh.triangles), size=3000)
    weights = random.dirichlet([1, 1, 1], len(triangles))
    points = (mesh.points[mesh.triangles[triangles]] * weights).sum(axis=1)

    found, found_weights = mesh.locate(points.real, points.imag)

    assert (found == triangles).all()
    assert found_weights == pytest.approx(weights, abs=1e-9)


def test_each_node_lies_in_its_own_cell_and_the_cells_fill_the_water():
    assert (MESH.cell_of(MESH.lon, MESH.lat) == np.arange(len(MESH.lon))).all()
    water = box_area(0.4, 60, 60.1) - box_area(0.08, 60.03, 60.07)
    assert MESH.cell_area.sum() == pytest.approx(water, rel=1e-5)


@pytest.mark.parametrize("lon, lat", [((170, 190), (-60, -40)), ((-30, 60), (75, 89))])
def test_east_is_a_metre_toward_the_east(lon, lat):
    mesh = mesh_of(lon=lon, lat=lat)
    stepped = mesh.points + 10 * mesh.east
    lon, lat = mesh.to_lonlat(stepped.real, stepped.imag)
    assert great_circle(lon, lat, mesh.lon, mesh.lat) == pytest.approx(10, rel=1e-5)
    assert lat == pytest.approx(mesh.lat, abs=1e-7)
    assert (np.sin(np.radians(lon - mesh.lon)) > 0).all()


def test_a_mesh_may_go_round_the_earth():
    from scipy.spatial import ConvexHull

    points = np.random.default_rng(1).normal(size=(3000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    faces = ConvexHull(points).simplices
    mesh = Mesh(*lon_lat(points), faces[points[faces, 0].max(axis=1) < 0.9])
    assert (mesh.cell_of([180, 0, 0, 90, 0], [0, 90, -90, 0, 0]) >= 0).tolist() == [True] * 4 + [False]


def test_clockwise_repeated_and_empty_faces_change_nothing():
    lon, lat, faces = lattice(land=island)
    faces[::3] = faces[::3, ::-1]
    mesh = Mesh(lon, lat, np.r_[faces, faces[:4], [[3, 3, 4], [7, 7, 7], [-1, -1, -1]]])
    assert (doubled_area(mesh.points, mesh.triangles) > 0).all()
    assert mesh.cell_area == pytest.approx(MESH.cell_area)
    assert rim_length(mesh) == pytest.approx(rim_length(MESH))


def test_faces_with_nodes_of_their_own_are_joined():
    lon, lat, faces = lattice(land=island)
    mesh = Mesh(lon[faces].ravel(), lat[faces].ravel(), np.arange(faces.size).reshape(-1, 3))
    assert rim_length(mesh) == pytest.approx(rim_length(MESH))


def test_a_flat_face_leaves_no_slit():
    lon, lat = np.array([[0, 2, 1, 1, 1], [0, 0, 0, 1, -1]]) * 0.01
    mesh = Mesh(lon, lat + 60, [[0, 2, 3], [2, 1, 3], [0, 1, 2], [0, 4, 1]])
    assert len(mesh.triangles) == 4 and (mesh.neighbours < 0).sum() == 4
    assert sorted(mesh.faces) == [0, 1, 3, 3]


def test_polygons_are_cut_within_their_outline():
    lon, lat = np.array([[0, 2, 4, 2, 2, 6, 6, 6], [0, 1, 0, 4, 9, 0, 2, 4]]) * 0.01
    mesh = Mesh(lon, lat, [[0, 1, 2, 3, -1], [2, 5, 6, 7, 3]])
    assert np.bincount(mesh.faces, mesh.triangle_area) / box_area(0.01, 0, 0.01) == pytest.approx(
        [6, 12], 1e-4
    )
    assert mesh.cell_of(0.02, 0.005) == -1 and not mesh.used[4]


def test_overlapping_faces_are_refused():
    with pytest.raises(InputError, match=r"faces 0 and 1 .* overlap"):
        Mesh([0, 1, 0, 0.5], [0, 0, 1, 0.8], [[0, 1, 2], [0, 1, 3]])


def test_water_opens_the_outer_rim_that_it_crosses_but_no_island():
    rim = Rim(MESH)
    crossed = rim.flowed_through(0.3 * MESH.east[None, rim.start], 0.3)
    lon, _ = MESH.to_lonlat(rim.middle.real, rim.middle.imag)
    assert (crossed == (abs(lon - 5.2) > 0.199)).all()
    assert not rim.flowed_through(np.zeros((1, len(lon))), 0).any()

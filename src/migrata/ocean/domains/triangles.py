"""From a model's faces to clean triangles in a plane: cut, turned, ordered and joined."""

from functools import reduce

import numpy as np

from migrata.core.errors import InputError

NO_NEIGHBOUR = -1
_FLAT = 2e-3  # height over length: corners in line, to rounding and the curve of the Earth


def doubled_area(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Of triangles [..., 3] among complex `points`; positive where the corners run anticlockwise."""
    first, second, third = (points.take(corners[..., k]) for k in range(3))
    return (np.conj(second - first) * (third - first)).imag


def over_corners(join: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Reduce `values` [face, corner] to [face]. Along so short an axis, NumPy's own way is far slower."""
    return reduce(join, values.T)


def side_ends(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes [triangle, 3] at which each side starts and ends. Side k faces corner k."""
    return triangles[:, [1, 2, 0]], triangles[:, [2, 0, 1]]


def weight_slopes(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """[triangle, 3]: the gradient of each corner's weight, as a complex number."""
    start, end = side_ends(triangles)
    return 1j * (points[end] - points[start]) / doubled_area(points, triangles)[:, None]


def triangulate(points: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Anticlockwise triangles [triangle, 3], near ones together, and the face that each is part of.

    `faces` [face, corner] are polygons of either sense, with -1 for corners that they lack. Nodes at one
    place become one, and faces that are repeated or have no area go, without leaving a slit.
    """
    _, first, same = np.unique(points, return_index=True, return_inverse=True)
    faces = np.where(faces >= 0, first[same][faces], -1)
    for corner in range(1, faces.shape[1]):
        faces[over_corners(np.logical_or, faces[:, :corner] == faces[:, corner, None]), corner] = -1
    sides = over_corners(np.add, (faces >= 0).astype(int))
    triangles, owners = [np.empty((0, 3), np.intp)], [np.empty(0, np.intp)]
    for count in np.unique(sides[sides >= 3]):
        numbers = np.flatnonzero(sides == count)
        polygons = faces.take(numbers, axis=0)
        polygons = polygons[polygons >= 0].reshape(-1, count)
        distinct = _distinct(polygons)
        triangles.append(_fans(points, polygons.take(distinct, axis=0)))
        owners.append(numbers[distinct].repeat(count - 2))
    cut, owner = _without_slivers(points, np.concatenate(triangles), np.concatenate(owners))
    if not len(cut):
        raise InputError("none of the mesh's faces has an area. Check the file's table of faces.")
    clockwise = doubled_area(points, cut) < 0
    cut[clockwise] = cut[clockwise, ::-1]
    order = np.argsort(along_a_curve(over_corners(np.add, points.take(cut)) / 3), kind="stable")
    return cut.take(order, axis=0).astype(np.int32), owner[order]


def _distinct(polygons: np.ndarray) -> np.ndarray:
    nodes = np.sort(polygons, axis=1)
    order = np.lexsort(nodes.T)
    differs = over_corners(np.logical_or, np.diff(nodes.take(order, axis=0), axis=0) != 0)
    return np.sort(order[np.r_[True, differs]])


def _fans(points: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Each polygon cut from its first corner, or from another where that leaves a thin or folded part."""
    count = polygons.shape[1]
    if count == 3:
        return polygons
    pattern = np.array([(0, k, k + 1) for k in range(1, count - 1)])
    fans = np.stack([polygons[:, (pattern + apex) % count] for apex in range(count)], axis=1)
    areas = doubled_area(points, fans)
    least = (areas * np.sign(areas.sum(axis=2, keepdims=True))).min(axis=2)
    apex = (least >= 0.3 * least.max(axis=1, keepdims=True)).argmax(axis=1)
    return fans[np.arange(len(fans)), apex].reshape(-1, 3)


def _without_slivers(
    points: np.ndarray, triangles: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A flat triangle's middle corner lies on its long side, and splits the triangle beyond that side."""
    start, end = side_ends(points.take(triangles))
    lengths = np.abs(end - start)
    longest = over_corners(np.maximum, lengths)
    flat = np.abs(doubled_area(points, triangles)) < _FLAT * longest**2
    # A needle, with one very short side, is thin but sound.
    flat &= over_corners(np.minimum, lengths) > 10 * _FLAT * longest
    near = np.flatnonzero(over_corners(np.logical_or, np.isin(triangles, triangles[flat])))
    kept = np.ones(len(triangles), bool)
    for sliver in sorted(np.flatnonzero(flat), key=lambda number: -longest[number]):
        middle, left, right = np.roll(triangles[sliver], -lengths[sliver].argmax())
        shares_side = np.isin(triangles[near], (left, right)).sum(axis=1) == 2
        beyond = near[shares_side & kept[near] & (near != sliver)]
        if not len(beyond):
            kept[sliver] = False
            continue
        whole = triangles[beyond[0]]
        halves = np.where(whole == left, middle, whole), np.where(whole == right, middle, whole)
        triangles[sliver], triangles[beyond[0]] = halves
        owners[sliver] = owners[beyond[0]]
    kept &= doubled_area(points, triangles) != 0
    return triangles.compress(kept, axis=0), owners[kept]


def along_a_curve(points: np.ndarray) -> np.ndarray:
    """Each point's place along a Hilbert curve through the box that holds them all."""
    side = 2**16
    scale = (side - 1) / max(np.ptp(points.real), np.ptp(points.imag), 1e-9)
    x, y = (((part - part.min()) * scale).astype(np.int32) for part in (points.real, points.imag))
    place = np.zeros(len(points), np.int64)
    for bit in range(15, -1, -1):
        right, up = (x >> bit) & 1, (y >> bit) & 1
        place = 4 * place + ((3 * right) ^ up)
        mirror = (right & (1 - up)) * (side - 1)
        x, y = np.where(up, x, y ^ mirror), np.where(up, y, x ^ mirror)
    return place


def find_neighbours(triangles: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """int32 [triangle, 3]: the triangle across each side, or NO_NEIGHBOUR. Raises where faces overlap."""
    start, end = (nodes.ravel().astype(np.int64) for nodes in side_ends(triangles))
    keys = (np.minimum(start, end) << 32) + (np.maximum(start, end) << 1) + (start < end)
    order = np.argsort(keys)
    keys = keys[order]
    for twice in np.flatnonzero(keys[1:] == keys[:-1])[:1]:
        first, second = sorted(owners[order[twice : twice + 2] // 3])
        raise InputError(
            f"faces {first} and {second} of the mesh (counted from 0) overlap. Check the file's table of "
            "faces, and whether it counts nodes from 0 or 1, which ocean.start_index states."
        )
    pairs = np.flatnonzero(keys[1:] >> 1 == keys[:-1] >> 1)
    neighbours = np.full(len(keys), NO_NEIGHBOUR, np.int32)
    neighbours[order[pairs]], neighbours[order[pairs + 1]] = order[pairs + 1] // 3, order[pairs] // 3
    return neighbours.reshape(-1, 3)

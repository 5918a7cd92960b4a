"""Synthetic meshes, and files in the layouts of the models that use them."""

import numpy as np
import xarray as xr

from migrata.ocean.domains.mesh import Mesh


def lattice(nx=21, ny=11, lon=(5.0, 5.4), lat=(60.0, 60.1), land=None, jitter=0.25):
    """Longitudes, latitudes and triangles of a box with uneven nodes, less those on `land(lon, lat)`."""
    rng = np.random.default_rng(0)
    row, column = np.indices((ny, nx)).astype(float)
    number = np.arange(nx * ny).reshape(ny, nx)
    a, b, c, d = (
        part.ravel() for part in (number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1])
    )
    turned = rng.random(len(a))[:, None] < 0.5
    faces = np.r_[
        np.where(turned, np.c_[a, b, c], np.c_[a, b, d]), np.where(turned, np.c_[a, c, d], np.c_[b, c, d])
    ]

    def degrees():
        return np.interp(column, [0, nx - 1], lon).ravel(), np.interp(row, [0, ny - 1], lat).ravel()

    free = np.pad(np.ones((ny - 2, nx - 2), bool), 1).ravel()
    if land:
        ashore = land(*(values[faces].mean(axis=1) for values in degrees()))
        free[faces[ashore]] = False
        faces = faces[~ashore]
    for index in (row, column):
        index += (rng.uniform(-jitter, jitter, nx * ny) * free).reshape(ny, nx)
    used, faces = np.unique(faces, return_inverse=True)
    return *(values[used] for values in degrees()), faces.reshape(-1, 3)


def mesh_of(**shape):
    return Mesh(*lattice(**shape))


def hours(count, step=1.0):
    return "time", np.arange(count) * step, {"units": "hours since 2020-01-01", "standard_name": "time"}


_ATTRS = {
    "u": {"standard_name": "eastward_sea_water_velocity", "units": "m s-1"},
    "v": {"standard_name": "northward_sea_water_velocity", "units": "m s-1"},
    "temp": {"standard_name": "sea_water_temperature", "units": "degC"},
    "w": {"standard_name": "upward_sea_water_velocity", "units": "m s-1"},
    "h": {"standard_name": "sea_floor_depth_below_geoid", "units": "m"},
    "kh": {"standard_name": "ocean_tracer_xy_laplacian_diffusivity", "units": "m2 s-1"},
    "zeta": {"standard_name": "sea_surface_height_above_geoid", "units": "m"},
}


def ugrid(lon, lat, faces, time=None, on="node", **fields):
    """Plain UGRID. A field is a number, or a function of longitude, latitude and hours."""
    topology = {"cf_role": "mesh_topology", "topology_dimension": 2}
    topology |= {"node_coordinates": "node_lon node_lat", "face_node_connectivity": "face_nodes"}
    dataset = xr.Dataset(
        {
            "mesh": ((), 0, topology),
            "face_nodes": (("face", "corner"), faces, {"start_index": 0}),
            "node_lon": ("node", lon, {"standard_name": "longitude", "units": "degrees_east"}),
            "node_lat": ("node", lat, {"standard_name": "latitude", "units": "degrees_north"}),
        },
        {"time": time or hours(3, 24)},
        {"title": "Synthetic mesh"},
    )
    places = (lon, lat) if on == "node" else (lon[faces].mean(axis=1), lat[faces].mean(axis=1))
    for name, field in fields.items():
        when = dataset["time"].values[:, None]
        values = (field(*places, when) if callable(field) else field) + 0 * when + 0 * places[0]
        attrs = _ATTRS[name] | {"mesh": "mesh", "location": on}
        dataset[name] = (on, values[0], attrs) if name == "h" else (("time", on), values, attrs)
    return dataset


def on_sigma(dataset, **fields):
    """The same with these fields on eleven levels. Each is of longitude, hours and the share down."""
    share = xr.DataArray(np.linspace(0, 1, 11), dims="sigma")
    dataset = dataset.assign_coords(
        sigma=("sigma", -share.values, {"standard_name": "ocean_sigma_coordinate"})
    )
    for name, field in fields.items():
        values = (
            field(dataset["node_lon"], dataset["time"], share)
            + 0 * dataset["time"] * share * dataset["node_lon"]
        )
        dataset[name] = values.drop_attrs(deep=False).assign_attrs(_ATTRS[name])
    return dataset

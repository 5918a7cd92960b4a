"""Synthetic ROMS files whose water obeys continuity, since their currents come from stream functions."""

import numpy as np
import xarray as xr

from migrata.ocean import Ocean
from tests.migration.seas import DAY, DEGREE

METRES, HC = 1000.0, 10.0
SPACING = METRES / DEGREE
PLANE = "eta_rho", "xi_rho"


def roms(floor, sea=None, levels=2, stretched=False, **fields):
    """Cells of a kilometre on the equator, for 10 days. Fields are [level, y, x], from the floor up."""
    rows, columns = floor.shape
    lon, lat = np.meshgrid(np.arange(columns) * SPACING, np.arange(rows) * SPACING)
    s_w = np.linspace(-1, 0, levels + 1)
    s_rho = (s_w[1:] + s_w[:-1]) / 2
    data = xr.Dataset(
        {
            "lon_rho": (PLANE, lon, {"units": "degree_east"}),
            "lat_rho": (PLANE, lat, {"units": "degree_north"}),
            "mask_rho": (PLANE, np.ones(floor.shape) if sea is None else sea * 1.0),
            "h": (PLANE, floor * 1.0, {"units": "meter"}),
            "Cs_r": ("s_rho", -(s_rho**2) if stretched else s_rho),
            "Cs_w": ("s_w", -(s_w**2) if stretched else s_w),
            "hc": HC,
            "Vtransform": 2,
        },
        {
            "s_rho": s_rho,
            "s_w": s_w,
            "ocean_time": ("ocean_time", [0, 10 * DAY], {"units": "seconds since 2020-01-01"}),
        },
        {"synthetic": "true"},
    )
    axes = {"u": ("s_rho", "eta_u", "xi_u"), "v": ("s_rho", "eta_v", "xi_v"), "temp": ("s_rho", *PLANE)}
    for name, values in ({"v": np.zeros((levels, rows - 1, columns))} | fields).items():
        unit = "Celsius" if name == "temp" else "meter second-1"
        data[name] = ("ocean_time", *axes.get(name, ("s_w", *PLANE))), np.stack([values] * 2), {"units": unit}
    return data


def interfaces(data):
    """[level, y, x] depths in metres of the cells' feet and tops, from the floor up."""
    return (
        (-data["h"] * (HC * data["s_w"] + data["h"] * data["Cs_w"]) / (HC + data["h"]))
        .transpose("s_w", ...)
        .values
    )


def among_islands(rows=30, columns=40):
    """Eddies of up to half a metre a second, in a closed basin with ragged islands."""
    y, x = np.mgrid[:rows, :columns]
    sea = np.sin(x / 2.1) * np.sin(y / 1.7 + x / 9) < 0.8
    sea[[0, -1]] = sea[:, [0, -1]] = False
    open_corner = sea[1:, 1:] & sea[1:, :-1] & sea[:-1, 1:] & sea[:-1, :-1]
    stream = np.pad(0.4 * (np.sin(x / 2.9) * np.cos(y / 2.3))[1:, 1:] * open_corner, 1)
    u, v = -np.diff(stream, axis=0)[:, 1:-1], np.diff(stream, axis=1)[1:-1]
    return Ocean.from_dataset(roms(np.full(sea.shape, 50), sea, u=np.stack([u, u]), v=np.stack([v, v])))


def overturning(columns=30, levels=16):
    """One cell that turns over in the vertical, in a closed channel whose floor falls from 30 to 90 m."""
    floor = np.tile(np.linspace(30, 90, columns), (5, 1))
    sea = np.pad(np.ones((3, columns - 2), bool), 1)
    data = roms(floor, sea, levels, stretched=True)
    thickness = -np.diff(interfaces(data), axis=0)
    # Square metres a second that pass each face beneath each interface.
    stream = 4 * np.outer(
        np.sin(np.pi * np.linspace(0, 1, levels + 1)), np.sin(np.pi * np.linspace(0, 1, columns - 1))
    )
    u = np.diff(stream, axis=0)[:, None] / ((thickness[..., 1:] + thickness[..., :-1]) / 2)
    omega = np.pad(-np.diff(stream, axis=1) / METRES, ((0, 0), (1, 1)))[:, None] * np.ones((5, 1))
    return roms(floor, sea, levels, stretched=True, u=u, omega=omega)

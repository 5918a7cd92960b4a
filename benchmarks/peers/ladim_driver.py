"""LADiM 2, on the currents rewritten as a ROMS file.

LADiM reads only ROMS, in three dimensions, and takes cells to be square. So the currents are interpolated to
a Mercator C-grid with as many nodes as the original, on the fewest levels that it can interpolate between.

Timed: `Tracker.update`, which is the RK4 step and the test for land. Release, the removal of particles that
left the grid, the forcing's update and output are not. Steps are counted as the particles present at each.
"""

import numpy as np
import xarray as xr
from job import Job

EARTH_RADIUS = 6_371_000.0


def as_roms(job: Job) -> xr.Dataset:
    lon, lat = (np.radians(job.currents[axis].values.astype(float)) for axis in ("longitude", "latitude"))
    south, north = np.arcsinh(np.tan(lat[[0, -1]]))
    spacing = np.sqrt(np.ptp(lon) * (north - south) / job.sea.size)
    # Cell centres and faces alternate along each axis.
    x = np.degrees(np.arange(lon[0], lon[-1], spacing / 2))
    y = np.degrees(np.arctan(np.sinh(np.arange(south, north, spacing / 2))))
    lon_rho, lat_rho = np.meshgrid(x[::2], y[::2])
    rows, columns = lon_rho.shape

    def sample(field: xr.DataArray, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        values = field.interp(longitude=lon, latitude=lat, kwargs={"fill_value": None})
        return values.values.astype(np.float32)

    u = sample(job.currents.uo, x[1::2][: columns - 1], y[::2])
    v = sample(job.currents.vo, x[::2], y[1::2][: rows - 1])
    rho = ("eta_rho", "xi_rho")
    per_metre = 1 / (EARTH_RADIUS * spacing * np.cos(np.radians(lat_rho)))
    roms = xr.Dataset(
        {
            "u": (("ocean_time", "s_rho", "eta_u", "xi_u"), np.stack([u, u], axis=1)),
            "v": (("ocean_time", "s_rho", "eta_v", "xi_v"), np.stack([v, v], axis=1)),
            "lon_rho": (rho, lon_rho),
            "lat_rho": (rho, lat_rho),
            "mask_rho": (rho, sample(job.sea.astype(float), x[::2], y[::2]).round()),
            "pm": (rho, per_metre),
            "pn": (rho, per_metre),
            "h": (rho, np.full_like(lon_rho, 100)),
            "angle": (rho, np.zeros_like(lon_rho)),
            "hc": 0.0,
            "Cs_r": ("s_rho", [-0.75, -0.25]),
            "Cs_w": ("s_w", [-1, -0.5, 0]),
        },
        coords={"ocean_time": job.currents.time.values},
    )
    roms.ocean_time.encoding = {"units": "seconds since 1970-01-01", "dtype": "float64"}
    return roms


def main(job: Job) -> None:
    from ladim.model import Model

    as_roms(job).to_netcdf("roms.nc", unlimited_dims=["ocean_time"])
    # LADiM also takes a step from the stop time.
    stop = job.start + np.timedelta64(job.duration - job.step_seconds, "s")
    starts = {"release_time": job.start, "lon": job.lon, "lat": job.lat, "Z": 0.0}
    period = {"start_time": job.start, "stop_time": stop, "dt": job.step_seconds}
    model = Model.create(
        {
            "solver": {"start": job.start, "stop": stop, "step": job.step_seconds},
            "grid": {"file": "roms.nc", "legacy_module": "ladim.gridforce.ROMS.Grid"},
            "forcing": {"file": "roms.nc", "num_threads": 1, **period},
            "release": {"file": starts},
            "tracker": {"method": "RK4", "diffusion": 0},
            "output": {"file": "out.nc", "variables": {}, "frequency": job.duration},
            "ibm": {},
        }
    )
    update = model.tracker.update

    def timed_update(model: Model) -> None:
        job.start_lap()
        update(model)
        job.end_lap(model.state.size)

    model.tracker.update = timed_update
    model.run()
    model.close()
    job.finish("ladim", model.state["pid"], *model.grid.xy2ll(model.state["X"], model.state["Y"]))


if __name__ == "__main__":
    main(Job())

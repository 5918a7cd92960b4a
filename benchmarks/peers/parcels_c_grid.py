"""Store where Parcels' C-grid scheme takes particles in real ROMS and NEMO files, for tests to compare with.

    benchmarks/.peers/bin/python benchmarks/peers/parcels_c_grid.py

It runs in the peers' environment, and reads the files with xarray alone. Parcels wants the corners of the
cells, with each current indexed by the corner at the north-east of its own cell, as NEMO has them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import parcels
import xarray as xr

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared/data"
STORED = ROOT / "tests/migration/stored/parcels_on_c_grids.csv"
PARTICLES = 60


def DeleteIfLost(particle, fieldset, time):  # Parcels turns this into C
    if particle.state >= 50:  # the error codes
        particle.delete()


def roms(name):
    data = xr.load_dataset(DATA / f"ocean/layouts/roms_{name}.nc").isel(s_rho=-1)
    rows, columns = np.array(data["h"].shape) - 1
    lon, lat = (
        (at[1:, 1:] + at[1:, :-1] + at[:-1, 1:] + at[:-1, :-1]) / 4
        for at in (data.lon_rho.values, data.lat_rho.values)
    )
    flow = {
        part.upper(): np.where(data[f"mask_{part}"] > 0.5, data[part], 0)[:, :rows, :columns] for part in "uv"
    }
    return flow, {"lon": lon, "lat": lat, "time": data["ocean_time"].values}


def norwegian_sea():
    u, v, mesh = (
        xr.load_dataset(
            DATA / f"real_seas/long/nemo_orca025_norwegian_sea_{part}.nc", decode_times=part != "coordinates"
        )
        for part in ("U", "V", "coordinates")
    )
    places = {"lon": mesh.glamf.values[0], "lat": mesh.gphif.values[0], "time": u["time_counter"].values}
    return {"U": u.uo.values[:, 0], "V": v.vo.values[:, 0]}, places


def ionian():
    def days(folder, letter):
        return [xr.load_dataset(path) for path in sorted((DATA / folder).glob(f"{letter}_*.nc"))]

    u, v = (days("ocean/layouts/nemo_orca12", letter) for letter in "UV")
    w = days("real_seas/vertical/nemo_orca12", "W")
    mesh = xr.load_dataset(DATA / "ocean/layouts/nemo_orca12/ocean_mesh_hgr.nc", decode_times=False)
    flow = {
        "U": [day.vozocrtx for day in u],
        "V": [day.vomecrty for day in v],
        "W": [day.vovecrtz for day in w],
    }
    places = {"lon": mesh.glamf.values[0], "lat": mesh.gphif.values[0], "depth": w[0]["depthw"].values}
    times = np.array([day["time_counter"].values for day in u])
    return {name: np.array(values) for name, values in flow.items()}, places | {"time": times}


def drift(flow, places, hours, step):
    """Particles start well within cells that have some flow, away from the edge of the grid."""
    start = places["time"][0]
    places = places | {"time": (places["time"] - start) / np.timedelta64(1, "s")}
    grid = parcels.Grid.create_grid(
        places["lon"], places["lat"], places.get("depth"), places["time"], None, "spherical"
    )
    method = {"grid": grid, "interp_method": "cgrid_velocity", "gridindexingtype": "nemo"}
    fields = {
        name: parcels.Field(name, np.nan_to_num(values), fieldtype=name if name != "W" else None, **method)
        for name, values in flow.items()
    }
    if "W" in fields:
        fields["W"].set_scaling_factor(-1)  # Parcels counts depth downward
    fields = parcels.FieldSet(fields.pop("U"), fields.pop("V"), fields)

    random, top = np.random.default_rng(1), np.nan_to_num(flow["U"]).reshape(-1, *places["lon"].shape)[0]
    margin = np.array(top.shape) // 4
    wet = np.argwhere(top[margin[0] : -margin[0], margin[1] : -margin[1]] != 0) + margin
    (j, i), (s, t) = (
        wet[random.integers(len(wet), size=PARTICLES)].T,
        random.uniform(0.1, 0.9, (2, PARTICLES)),
    )
    lon, lat = (
        (at[j, i] * s + at[j, i - 1] * (1 - s)) * t
        + (at[j - 1, i] * s + at[j - 1, i - 1] * (1 - s)) * (1 - t)
        for at in (places["lon"].astype(float), places["lat"].astype(float))
    )
    depth = random.uniform(2, 9, PARTICLES) if "W" in flow else np.zeros(PARTICLES)
    particles = parcels.ParticleSet(
        fields, parcels.JITParticle, lon=lon, lat=lat, depth=depth, time=0, lonlatdepth_dtype=np.float64
    )
    first = particles.id[0]
    scheme = parcels.AdvectionRK4_3D if "W" in flow else parcels.AdvectionRK4
    particles.execute([scheme, DeleteIfLost], runtime=3600 * hours, dt=step, verbose_progress=False)
    starts = pd.DataFrame({"lon": lon, "lat": lat, "depth": depth}).iloc[particles.id - first]
    # After a run, `lon` and `lat` are a step behind.
    ends = {f"end_{name}": getattr(particles, f"{name}_nextloop") for name in ("lon", "lat", "depth")}
    return starts.assign(start=start, hours=hours, **ends)


if __name__ == "__main__":
    runs = {
        "lofoten": drift(*roms("nordic4km_lofoten"), hours=48, step=120),
        "norfjords": drift(*roms("norfjords"), hours=1, step=5),
        "norwegian_sea": drift(*norwegian_sea(), hours=480, step=600),
        "ionian": drift(*ionian(), hours=24, step=300),
    }
    table = pd.concat(runs, names=["sea", None]).reset_index("sea")
    table.to_csv(STORED, index=False, float_format="%.6f")
    print(f"Parcels {parcels.__version__}:", table["sea"].value_counts().to_dict())

"""The cost of reading ocean files, and of converting positions.

    python benchmarks/ocean_reading.py [FILE]

FILE is a NetCDF file in the Copernicus layout; by default, the composite winter beside the repository.
Times are processor seconds on one thread, the best of three.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import netCDF4
import numpy as np

from migrata.ocean import open_ocean

OCEANS = Path(__file__).resolve().parents[2] / "shared/data/ocean"
GRIDS = [
    "barents/winter_composite.nc",
    "barents/Arctic20_1to5Feb_2016.nc",
    "layouts/nemo_orca1_sst_360day.nc",
]
VARIABLES = {"thetao": "degC", "so": "psu", "uo": "m/s", "vo": "m/s"}
READ_ALL = """
import sys
from migrata.ocean import open_ocean
ocean = open_ocean(sys.argv[1])
for record in range(ocean.records):
    for name in ocean.fields:
        ocean.fill(ocean.read(name, record))
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def reading(path):
    def decompress():
        with netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(False)
            for record in range(len(file["time"])):
                for name in VARIABLES:
                    file[name][record]

    def read(finish):
        ocean.close()
        for record in range(ocean.records):
            for name in ocean.fields:
                finish(ocean.read(name, record))

    ocean = open_ocean(path)
    print(f"{path.name}: {ocean.records} records of {len(ocean.fields)} fields")
    for label, work in {
        "open": lambda: open_ocean(path),
        "netCDF4, still packed": decompress,
        "read": lambda: read(len),
        "read and fill": lambda: read(ocean.fill),
    }.items():
        print(f"  {label:<24}{seconds(work):6.2f} s")


def positions(path, count=1_000_000):
    grid = open_ocean(path).grid
    y, x = np.random.default_rng(0).random((2, count)) * (np.array(grid.shape)[:, None] - 1)
    lon, lat = grid.to_lonlat(x, y)
    there, back = seconds(lambda: grid.to_lonlat(x, y)), seconds(lambda: grid.to_index(lon, lat))
    print(f"  {grid.kind:<14}to_lonlat {there:5.2f} s   to_index {back:5.2f} s")


def write_days(path, days):
    with netCDF4.Dataset(path, "w") as file:
        axes = {
            "time": (days, "days since 2020-01-01"),
            "lat": (np.linspace(69, 80, 133), "degrees_north"),
            "lon": (np.linspace(6, 53, 565), "degrees_east"),
        }
        for name, (values, unit) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
            file[name].units = unit
        for name, unit in VARIABLES.items():
            file.createVariable(name, "f4", tuple(axes), zlib=True, complevel=1, chunksizes=(1, 133, 565))
            file[name][:], file[name].units = 1, unit


def peak_megabytes(days, per_file):
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, days, per_file):
            write_days(Path(folder) / f"{first}.nc", np.arange(first, first + per_file))
        return int(subprocess.check_output([sys.executable, "-c", READ_ALL, folder])) / 1024


if __name__ == "__main__":
    reading(Path(sys.argv[1]) if len(sys.argv) > 1 else OCEANS / GRIDS[0])
    print("A million positions")
    for name in GRIDS:
        positions(OCEANS / name)
    print("Peak memory to read every record, 36 days and 360 (Linux only)")
    for label, per_file in (("one file", 360), ("a file a day", 1)):
        short, long = (peak_megabytes(days, min(per_file, days)) for days in (36, 360))
        print(f"  {label:<14}{short:5.0f} MB {long:5.0f} MB")

"""Print the table. Name some parts to run only those."""

import compileall
import os
import platform
import sys

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import llvmlite.binding

import migrata
from benchmarks.speed import (
    SCENARIOS,
    coastal,
    commands,
    depth,
    farms,
    footprint,
    large_seas,
    open_water,
    rates,
    schools,
    searching,
    service,
)

PARTS = {
    "command": commands.beside_parcels,
    "ladim": coastal.beside_ladim,
    "deflated": coastal.deflated,
    "far-sites": coastal.two_far_sites,
    "oceantracker": coastal.beside_oceantracker,
    "open-water": open_water.beside_release,
    "service": service.all_three,
    "depth": depth.beside_parcels,
    "depth-threads": depth.on_two_threads,
    "mesh": large_seas.on_a_mesh,
    "evolving": searching.evolving,
    "optimum": searching.solving,
    "compare": commands.comparing,
    "regional": large_seas.regional,
    "grounds": large_seas.many_grounds,
    "exposure": farms.exposure,
    "tables": commands.large_tables,
    "first": commands.first_run,
    "peers": rates.beside_peers,
    "released": searching.stepping,
    "network": rates.beside_numpy,
    "avx2": rates.with_only_avx2,
    "evolution": rates.of_evolution,
    "threads": rates.on_two_threads,
    "grids": rates.on_other_grids,
    "custom": rates.of_a_custom_rule,
    "schools": schools.beside_scipy,
    "particles": footprint.by_particles,
    "streaming": footprint.by_days_and_records,
}

if not SCENARIOS.exists():
    sys.exit(f"The benchmark needs the scenarios and the composite winter in {SCENARIOS.parent}.")
if set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"The parts are: {', '.join(PARTS)}.")
# As installing does, and as was done for the peers: a checkout may have no bytecode.
compileall.compile_dir(migrata.__path__[0], quiet=1)
print(f"{platform.machine()} {llvmlite.binding.get_host_cpu_name()}, {os.cpu_count()} cores\n")
print("| Work | Measured | Ratio | Target |\n|---|---|---|---|")
for name in sys.argv[1:] or PARTS:
    for row in PARTS[name]():
        print(row, flush=True)

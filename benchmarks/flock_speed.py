"""How much faster than the birds flew it is a whole flight calibrated?

Usage: python benchmarks/flock_speed.py [FILE]
With no file, a synthetic flight of nine birds, 16 km at 5 Hz. Reading and compiling are not timed.
"""

import sys
import time

from migrata import flock, tracks
from migrata.core.threads import thread_count
from migrata.flock.demo import TRUTH

if len(sys.argv) > 1:
    flight = tracks.read(sys.argv[1])
else:
    flight = flock.simulate(TRUTH, release=(19.14, 47.71), loft=(19.09, 47.57), step=0.2).tracks
print(flight)
flock.calibrate(flight, replicates=1, generations=1)

print("replicates  threads  flown s  wall s  CPU s  times faster")
for replicates, threads in dict.fromkeys([(1, 1), (1, thread_count(None)), (8, thread_count(None))]):
    wall, cpu = time.perf_counter(), time.process_time()
    found = flock.calibrate(flight, replicates=replicates, threads=threads)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    flown = found.summary()["flown_s"]
    print(
        f"{replicates:10}  {threads:7}  {flown:7.0f}  {wall:6.1f}  {cpu:5.1f}  {flown / wall:12.0f}",
        flush=True,
    )

"""A whole run of OceanTracker in a SCHISM file, as a user would write it: RK4 in 3-D, with tracks every 6 h.

python oceantracker_script.py FOLDER_OF_THE_FILE STARTS.npy HOURS
"""

import os
import sys

import numpy as np

# OceanTracker fixes Numba's options on import, so these mirror the settings below.
os.environ.update(NUMBA_FASTMATH="1", OCEANTRACKER_USE_PARALLEL_THREADS="0", OCEANTRACKER_NUMBA_CACHING="1")

from oceantracker.main import OceanTracker
from oceantracker.util.message_logger import MessageLogger

if __name__ == "__main__":
    folder, starts, hours = sys.argv[1], np.load(sys.argv[2]), int(sys.argv[3])
    # The logger looks its own documentation up on the web.
    MessageLogger._add_doc_html_link = lambda self, message, *_: message
    tracker = OceanTracker()
    tracker.settings(
        run_output_dir="output",
        time_step=600,
        max_run_duration=3600 * hours,
        processors=1,
        NUMBA_fastmath=True,
        NUMBA_cache_code=True,
        use_dispersion=False,
        use_resuspension=False,
        particle_buffer_initial_size=len(starts) + 1,
    )
    tracker.add_class("reader", "SCHISMreader", input_dir=folder, file_mask="*.nc", geographic_coords=False)
    tracker.add_class("tracks_writer", update_interval=6 * 3600)
    tracker.add_class("release_groups", "PointRelease", name="all", points=starts)
    if tracker.run() is None:
        raise SystemExit("The run did not complete.")

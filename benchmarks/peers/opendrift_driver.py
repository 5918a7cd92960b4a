"""OpenDrift's OceanDrift, trimmed as its page on performance advises.

The fields are in memory. Vertical motion, Stokes drift, the global coastline and logging are off, every other
variable is a constant, and only first and last positions are kept.

Timed: each pass of the main loop, from the release of elements to the end of `update`, less the copy to the
output buffer. Steps are counted as the elements active at each.
"""

from datetime import timedelta

from job import Job

CURRENTS = ("x_sea_water_velocity", "y_sea_water_velocity")


def main(job: Job) -> None:
    from opendrift.models.oceandrift import OceanDrift
    from opendrift.readers.reader_netCDF_CF_generic import Reader

    class TimedDrift(OceanDrift):
        def release_elements(self) -> None:
            job.start_lap()
            super().release_elements()

        def state_to_buffer(self, *args: object, **kwargs: object) -> None:
            job.untimed(super().state_to_buffer, *args, **kwargs)

        def update(self) -> None:
            super().update()
            job.end_lap(self.num_elements_active())

    model = TimedDrift(loglevel=50)
    model.add_reader(Reader(job.currents))
    model.set_config("drift:advection_scheme", "runge-kutta4")
    model.set_config("general:coastline_action", "none")
    model.set_config("general:use_auto_landmask", False)
    for process in ("vertical_advection", "vertical_mixing", "stokes_drift"):
        model.set_config(f"drift:{process}", False)
    for name, variable in OceanDrift.required_variables.items():
        if name in CURRENTS:  # without a fallback, an element that leaves the grid is retired
            model.set_config(f"environment:fallback:{name}", None)
        else:
            model.set_config(f"environment:constant:{name}", variable["fallback"] or 0)

    model.seed_elements(job.lon, job.lat, time=job.start.item(), wind_drift_factor=0)
    first_id = model.elements_scheduled.ID[0]
    duration = timedelta(seconds=job.duration)
    model.run(duration=duration, time_step=job.step_seconds, time_step_output=duration, export_variables=[])
    job.finish("opendrift", model.elements.ID - first_id, model.elements.lon, model.elements.lat)


if __name__ == "__main__":
    main(Job())

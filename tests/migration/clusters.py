"""A Dask cluster that listens on this machine's loopback alone."""


def on_loopback(workers, **options):
    import distributed  # an extra, without which the tests that call this skip

    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
        **options,
    )

"""The `migrata` program."""

import os


def run() -> None:
    # We share work among threads ourselves. OpenBLAS's own would only take time and address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would keep what a table has freed, where the fields and the animals cannot use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

    from migrata.cli import main

    main()


if __name__ == "__main__":
    run()

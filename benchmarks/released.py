"""The last release, and this one as users install it, each in an environment of its own."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

COMMIT = "51e4f7d"
_ROOT = Path(__file__).resolve().parents[1]
FOLDER = _ROOT / "benchmarks/.released" / COMMIT


@cache
def python() -> list[str]:
    """The command that starts the last release's Python. The first call unpacks and installs it."""
    if not FOLDER.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(FOLDER, filter="data")
    return _install(FOLDER, FOLDER / ".venv")


@cache
def present_python() -> list[str]:
    return _install(_ROOT, _ROOT / "benchmarks/.released/present")


def _install(project: Path, target: Path) -> list[str]:
    """Without extras: xarray would import Dask wherever it is installed."""
    subprocess.run(
        [sys.executable, _ROOT / "run.py", "uv", "sync", "--quiet", "--frozen", "--no-dev"],
        cwd=project,
        check=True,
        env=environment() | {"UV_PROJECT_ENVIRONMENT": str(target)},
    )
    compileall.compile_dir(project / "src", quiet=1)
    return [str(target / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))]


def environment() -> dict[str, str]:
    """Ours, without what would lead its Python to our source."""
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}

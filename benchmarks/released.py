"""The last release, in an environment of its own, for ratios measured side by side."""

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
FOLDER = _ROOT / "benchmarks/.released"


@cache
def python() -> list[str]:
    """The command that starts its Python. The first call unpacks and installs it."""
    if not FOLDER.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(FOLDER, filter="data")
    subprocess.run(
        [sys.executable, FOLDER / "run.py", "uv", "sync", "--quiet", "--frozen"],
        cwd=FOLDER,
        check=True,
        env=environment(),
    )
    compileall.compile_dir(FOLDER / "src", quiet=1)
    return [str(FOLDER / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))]


def environment() -> dict[str, str]:
    """Ours, without what would lead its Python to our source."""
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}

"""Run a command in the project's locked environment, setting up whatever is missing.

python3 run.py migrata demo
python3 run.py pytest
python3 run.py uv lock   # uv itself
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def find_uv() -> str:
    """The machine's uv, or a private copy installed with pip."""
    scripts = ROOT / ".tools" / ("Scripts" if os.name == "nt" else "bin")
    found = shutil.which("uv") or shutil.which("uv", path=scripts)
    if found:
        return found
    venv.create(scripts.parent, with_pip=True)
    subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
    return str(scripts / "uv")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    arguments = (
        sys.argv[2:] if sys.argv[1] == "uv" else ["run", "--frozen", "--project", str(ROOT), *sys.argv[1:]]
    )
    sys.exit(subprocess.call([find_uv(), *arguments]))

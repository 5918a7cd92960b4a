"""Carrying on from earlier work, and only from work on the very same settings, inputs and rule."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from migrata.core.errors import InputError, option
from migrata.core.fingerprints import checksum, fingerprint
from migrata.core.versions import Format
from migrata.io.files import replacing, write_json
from migrata.io.runs.claims import claim_on
from migrata.io.runs.records import SUMMARY, read_record

_FIRST = Format()


class AlreadyFinished(Exception):
    """The folder to be resumed holds the whole result of this very work."""


def content_key(settings: object, inputs: Iterable[Path] = (), rule: object = None) -> str:
    """A checksum of settings (plain JSON values), of the contents of files, and of all that a rule uses."""
    # Stored checkpoints hold keys of this layout.
    parts = [
        settings,
        [checksum(path) for path in inputs],
        None if rule is None else fingerprint(rule),
        None,
        [],
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Checkpoint:
    """The state of one long piece of work, as plain arrays in a .npz file.

    In a claimed folder it goes once the result is whole. Overwriting leaves it alone until the first `save`.
    """

    def __init__(self, path: str | Path, key: str, layout: Format = _FIRST) -> None:
        self._path = Path(path)
        self._key = key
        self._layout = layout
        self._claim = claim_on(self._path.parent)
        if self._claim:
            self._claim.key = key
            self._claim.spent.add(self._path)

    def load(self, is_ours: Callable[[dict[str, Any]], bool] = lambda arrays: False) -> dict[str, Any] | None:
        """The arrays to carry on from, or None to start. Another key is refused unless `is_ours`."""
        afresh = f"or start afresh with {option('overwrite', True)}" if self._claim else "or remove it"
        if not self._path.exists():
            self._check_result()
            return None
        arrays = self._read()
        if arrays is not None and "fingerprint" not in arrays:
            raise InputError(f"{self._path} is no checkpoint of migrata's, and would be replaced. Move it.")
        if self._claim and self._claim.afresh:
            return None
        if arrays is None:
            raise InputError(f"{self._path} is damaged. Restore it, {afresh}.")
        arrays = self._layout.read(arrays, self._path)
        if arrays["fingerprint"] != self._key and not is_ours(arrays):
            raise InputError(
                f"{self._path} comes from other settings or input files. Resume with the same ones, {afresh}."
            )
        return arrays

    def save(self, arrays: Mapping[str, Any]) -> None:
        import numpy as np

        marked = {**self._layout.stamp, "fingerprint": self._key, **arrays}
        with replacing(self._path) as partial, partial.open("wb") as stream:
            np.savez(stream, **marked)

    def _read(self) -> dict[str, Any] | None:
        import numpy as np

        try:
            with self._path.open("rb") as stream:
                return dict(np.load(stream, allow_pickle=False))
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            return None

    def _check_result(self) -> None:
        held = self._claim
        if held is None or held.afresh or not (held.out / SUMMARY).exists():
            return
        if read_record(held.out).get("fingerprint") == self._key:
            raise AlreadyFinished
        if not held.may_replace:
            raise InputError(
                "holds a result of other settings or input files, so there is nothing to resume. "
                f"Choose another {option('out')}, or start afresh with {option('overwrite', True)}.",
                self._path.parent,
            )


class FinishedRuns:
    """A folder with a JSON file for each finished piece of work, named by its `content_key`.

    In a claimed folder, overwriting passes over the earlier files, and removes them once the result is whole.
    """

    def __init__(self, folder: str | Path, layout: Format = _FIRST) -> None:
        self._folder = Path(folder).resolve()
        self._layout = layout
        self._release = metadata.version("migrata")
        held = claim_on(self._folder.parent)
        self._spent = held.spent if held else set()

    def load(self, key: str) -> dict[str, Any] | None:
        """What was stored, or None if the work has to be done, which a damaged file also calls for."""
        return self._read(self._path(key))

    def count_of_other_releases(self) -> int:
        """How many pieces of work in the folder another release of migrata finished."""
        pieces = filter(None, map(self._read, self._folder.glob("[0-9a-f]" * 24 + ".json")))
        return sum(piece.get("release") != self._release for piece in pieces)

    def _read(self, path: Path) -> dict[str, Any] | None:
        try:
            stored = json.loads(path.read_bytes())
        except (OSError, ValueError):
            return None
        return (
            self._layout.read(stored, path) if isinstance(stored, dict) and path not in self._spent else None
        )

    def save(self, key: str, values: Mapping[str, Any]) -> None:
        path = self._path(key)
        with replacing(path) as partial:
            write_json(partial, {**self._layout.stamp, "release": self._release, **values})
        self._spent.discard(path)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key[:24]}.json"

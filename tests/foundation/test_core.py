"""Messages, versions, threads and fingerprints."""

import hashlib
import os
import pickle
import time
from functools import partial
from types import SimpleNamespace

import numba
import numpy as np
import pandas as pd
import pytest

from migrata.core import fingerprints
from migrata.core.errors import InputError, about, command_line, option
from migrata.core.fingerprints import fingerprint
from migrata.core.threads import parallel_map
from migrata.core.versions import Format


@pytest.mark.parametrize(
    ("given", "python", "typed"),
    [
        (("zone", "Europe/Vienna"), 'zone="Europe/Vienna"', "--zone Europe/Vienna"),
        (("date_order",), "date_order=", "--date-order"),
        (("overwrite", True), "overwrite=True", "--overwrite"),
        (("features", ["a", "b c"]), 'features=["a", "b c"]', "--features 'a,b c'"),
    ],
)
def test_an_option_is_spelt_as_its_reader_types_it(given, python, typed):
    with command_line([]):
        assert option(*given) == typed
    assert option(*given) == python


def test_an_error_keeps_its_nearest_source_between_processes():
    with pytest.raises(InputError) as raised, about("s.toml"), about("fish.csv"):
        raise InputError("is empty.")
    assert str(pickle.loads(pickle.dumps(raised.value))) == "fish.csv: is empty."


def test_older_versions_are_upgraded_and_newer_ones_refused():
    third = Format(3, upgrades={1: lambda old: old | {"metres": old["km"] * 1000}})
    assert third.read({"km": 2}, "a")["metres"] == 2000
    assert third.read({"format_version": 2, "metres": 5}, "a")["metres"] == 5
    for stated, cause in ((4, "newer migrata"), ("one", "whole number"), (0, "whole number")):
        with pytest.raises(InputError, match=cause):
            third.read({"format_version": stated}, "a")


def test_threads_keep_order_and_pass_errors_on():
    mapper = partial(parallel_map, threads=3)
    assert list(mapper(abs, range(0, -50, -1))) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        list(mapper(lambda number: 1 / number, range(-5, 5)))


def closing_over(value):
    return lambda: value


def from_source(text):
    names = {"__name__": "__main__"}
    exec(f"{text}\ndef rule(): return helper()", names)
    return names["rule"]


@pytest.mark.parametrize(
    "make",
    [
        closing_over,
        lambda n: closing_over(np.arange(2000) == 1000 + n),
        lambda n: closing_over({"a": [SimpleNamespace(speed=n)]}),
        lambda n: closing_over(pd.DataFrame({"a": [n]})),
        lambda n: closing_over(numba.njit(closing_over(n))),
        lambda n: partial(closing_over, n),
        lambda n: lambda speed=n: speed,
        lambda n: from_source(f"SPEED = {n}\ndef helper(): return [SPEED for _ in 'ab']"),
        lambda n: from_source(f"class Own:\n speed = {n}\ndef helper(): return Own.speed"),
        lambda n: from_source(f"def helper(): return 'text {n}' or helper()"),
    ],
)
def test_a_fingerprint_follows_all_that_a_function_uses(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_a_remembered_checksum_goes_with_any_change_to_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(fingerprints, "_LARGE", 1)
    monkeypatch.setattr(fingerprints, "_SETTLED", 0.02)
    path = tmp_path / "ocean.nc"
    for entries, contents in enumerate((b"warm", b"cold"), start=1):
        path.write_bytes(contents)
        os.utime(path, (0, 0))  # as when a file is replaced by a copy that keeps its date
        time.sleep(0.03)
        assert (
            fingerprints.checksum(path) == fingerprints.checksum(path) == hashlib.sha256(contents).hexdigest()
        )
        assert len(list(tmp_path.glob("checksums/*"))) == entries

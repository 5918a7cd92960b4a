import hashlib
import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import pytest

from migrata import InputError
from migrata.core.errors import command_line
from migrata.io import runs
from migrata.io.files import to_json, write_json
from migrata.io.tables import read_table
from migrata.report.result import ReportFault, Result


def write(out, name="a.csv", **options):
    with runs.run_folder(out, settings={"k": 1}, **options) as run:
        run.table(name, pd.DataFrame({"x": [1]}))
        run.summary({"answer": 1})


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_run_records_how_to_repeat_it(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"abc")
    write(tmp_path / "out", inputs=[tmp_path / "in.csv"], seed=7)
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["seed"], record["settings"]) == (7, {"k": 1})
    assert list(record["inputs"].values()) == [hashlib.sha256(b"abc").hexdigest()]


def test_a_huge_archive_is_sampled_and_labelled_so(tmp_path):
    sums = []
    for ending in (b"warm", b"cold"):
        with (tmp_path / "global.nc").open("wb") as sparse:
            sparse.seek(3 * 10**9)
            sparse.write(ending)
        write(tmp_path / "out", inputs=[tmp_path / "global.nc"], overwrite=True)
        sums += json.loads((tmp_path / "out/run.json").read_text())["inputs"].values()
    assert sums[0] != sums[1] and all(each.startswith("sampled:") for each in sums)


def test_overwriting_is_asked_for_and_removes_only_the_stored_runs_files(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "stored/run-1", tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds a result"):
        write(out)
    write(out, "b.csv", overwrite=True)
    assert names(out) == ["b.csv", "notes.txt", "run.json", "summary.json"]


@pytest.mark.parametrize("record", ['{"files": ["notes.txt"]}', "[1]", "{broken"])
def test_another_programs_record_deletes_nothing(tmp_path, record):
    (tmp_path / "run.json").write_text(record)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"run\.json would be replaced"):
        write(tmp_path, overwrite=True)
    assert names(tmp_path) == ["notes.txt", "run.json"]


def test_a_newer_run_is_left_alone(tmp_path):
    write_json(tmp_path / "run.json", {"format_version": 99, "versions": {"migrata": "9"}, "files": []})
    with pytest.raises(InputError, match="newer migrata"):
        write(tmp_path, overwrite=True)


def test_an_interrupted_run_leaves_the_earlier_one_whole(tmp_path):
    write(tmp_path)
    with pytest.raises(KeyboardInterrupt), runs.run_folder(tmp_path, settings={}, overwrite=True) as run:
        run.summary({"answer": 2})
        raise KeyboardInterrupt
    assert names(tmp_path) == ["a.csv", "run.json", "summary.json"]
    assert json.loads((tmp_path / "summary.json").read_text())["answer"] == 1


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path, inputs=[tmp_path / "a.csv"], overwrite=True)
    assert (tmp_path / "a.csv").read_text() == "mine"


def test_json_is_strict():
    values = [np.array([1, np.nan]), np.float32("inf"), pd.NA, pd.NaT, np.datetime64("2016-01-10", "ns")]
    assert json.loads(to_json(values)) == [[1, None], None, None, None, "2016-01-10T00:00:00"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Count(Result):
    streamed: Path | None = None
    fault: BaseException | None = None

    def answer(self):
        return ["One fish."]

    def figures(self):
        return {"fish": 1}

    def tables(self):
        return {"fish.csv": pd.DataFrame({"x": [1]})}

    def grids(self):
        return {"tracks.nc": self.streamed} if self.streamed else {}

    def report(self):
        if self.fault:
            raise self.fault
        return self.page("A count")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_file_of_the_users_own_is_named_and_nothing_changes(tmp_path):
    (tmp_path / "fish.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"fish\.csv would be replaced"):
        Count().save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_long_work_is_kept_when_its_place_is_taken(tmp_path):
    (tmp_path / "fish.csv").write_text("mine")
    with pytest.raises(InputError, match="was kept in"), runs.claim(tmp_path, overwrite=True) as held:
        held.started -= 3600
        Count().save(tmp_path)
    assert len(list(tmp_path.glob("result-*/summary.json"))) == 1


@pytest.mark.parametrize("named_in", ["inputs", "settings", "command"])
def test_an_earlier_runs_file_survives_as_an_input(tmp_path, named_in):
    write(tmp_path)
    path = tmp_path / "a.csv"
    given = {"inputs": {"inputs": [path]}, "settings": {"settings": {"a": [str(path)]}}}.get(named_in, {})
    with command_line([f"--table={path}"] if named_in == "command" else []):
        Count(**given).save(tmp_path, overwrite=True)
    assert names(tmp_path) == ["a.csv", "fish.csv", "report.html", "run.json", "summary.json"]


def test_a_folder_in_use_is_refused_until_its_run_dies(tmp_path):
    code = "import sys; from migrata.io import runs\nwith runs.claim(sys.argv[1]): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=PIPE, stdout=PIPE) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="in use by another run"):
            Count().save(tmp_path, overwrite=True)
        other.kill()
    Count().save(tmp_path)
    assert names(tmp_path) == ["fish.csv", "report.html", "run.json", "summary.json"]


def test_a_refused_run_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), runs.claim(tmp_path / "runs/first"):
        raise InputError("a typing error")
    assert names(tmp_path) == []


def test_no_fault_in_a_report_costs_the_results(tmp_path):
    with pytest.warns(ReportFault, match="IndexError"):
        Count(fault=IndexError("in the map")).save(tmp_path / "a")
    assert "in the map" in (tmp_path / "a/report.html").read_text()
    with pytest.raises(KeyboardInterrupt):
        Count(fault=KeyboardInterrupt()).save(tmp_path / "b")
    assert (
        names(tmp_path / "a")
        == names(tmp_path / "b")
        == ["fish.csv", "report.html", "run.json", "summary.json"]
    )


@pytest.mark.parametrize("place", ["elsewhere.nc", "out/tracks.nc", "out/.unfinished/work/tracks.nc"])
def test_a_streamed_file_joins_the_result(tmp_path, place):
    with runs.claim(tmp_path / "out") if "work" in place else nullcontext():
        (tmp_path / place).parent.mkdir(exist_ok=True)
        (tmp_path / place).write_text("positions")
        Count(streamed=tmp_path / place).save(tmp_path / "out")
    assert (tmp_path / "out/tracks.nc").read_text() == "positions"
    assert len(names(tmp_path / "out")) == 5


def count_to_three(out, source, stop_at=None, rule=None, **how):
    """Resumable work, which gives the steps that it took."""
    with runs.claim(out, keeps=runs.CHECKPOINT, **how):
        checkpoint = runs.Checkpoint(out / runs.CHECKPOINT, runs.content_key({}, [source], rule))
        steps = range(int((checkpoint.load() or {"done": 0})["done"]), 3)
        for step in steps:
            if step == stop_at:
                raise KeyboardInterrupt
            checkpoint.save({"done": step + 1})
        Count().save(out)
    return list(steps)


def test_resuming_goes_by_content(tmp_path):
    out, source = tmp_path / "out", tmp_path / "ocean"
    source.write_text("warm")

    def rule(speed):
        return lambda: speed

    with pytest.raises(KeyboardInterrupt):
        count_to_three(out, source, stop_at=2, rule=rule(1))
    before = contents(out)
    with pytest.raises(InputError, match="unfinished run"):
        count_to_three(out, source, rule=rule(1))
    with pytest.raises(InputError, match="other settings"):
        count_to_three(out, source, rule=rule(2), resume=True)
    with pytest.raises(FileNotFoundError):
        count_to_three(out, tmp_path / "typo", overwrite=True)
    assert contents(out) == before
    assert count_to_three(out, source, rule=rule(1), resume=True) == [2]
    assert runs.CHECKPOINT not in names(out)
    with pytest.raises(runs.AlreadyFinished):
        count_to_three(out, source, rule=rule(1), resume=True)
    source.write_text("cold")
    with pytest.raises(InputError, match="other settings or input files"):
        count_to_three(out, source, rule=rule(1), resume=True)
    assert count_to_three(out, source, overwrite=True) == [0, 1, 2]


def test_finished_runs_go_only_once_the_new_result_is_whole(tmp_path):
    old, new = runs.content_key("old"), runs.content_key("new")
    runs.FinishedRuns(tmp_path / runs.FINISHED).save(old, {"rows": 1})
    with runs.claim(tmp_path, overwrite=True, keeps=runs.FINISHED):
        finished = runs.FinishedRuns(tmp_path / runs.FINISHED)
        assert finished.load(old) is None
        finished.save(new, {"rows": 2})
        assert len(names(tmp_path / runs.FINISHED)) == 2
        Count().save(tmp_path)
    finished = runs.FinishedRuns(tmp_path / runs.FINISHED)
    assert (finished.load(old), finished.load(new)["rows"]) == (None, 2)


@pytest.mark.parametrize("how", ["raise KeyboardInterrupt", "os.kill(os.getpid(), 15)", "os._exit(9)"])
def test_an_interruption_at_any_moment_of_overwriting_leaves_one_whole_result(tmp_path, how):
    """A child is stopped at each of its operations on files in turn."""
    code = f"""
import os, pathlib, sys
from migrata.io import runs

def write(out, mark):
    with runs.run_folder(out, settings={{"mark": mark}}, overwrite=True) as run:
        for name in ("a.txt", f"sub/{{mark}}.txt", "summary.json"):
            run.path(name).write_text(mark)

def stop(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.link", "os.rmdir") and (left := left - 1) == -1:
        {how}

for left in range(24):
    out = pathlib.Path(sys.argv[1], str(left))
    write(out, "old")
    if not os.fork():
        sys.addaudithook(stop)
        try:
            write(out, "new")
        finally:
            os._exit(0)
    os.wait()
"""
    if not hasattr(os, "fork"):
        pytest.skip("it needs fork")
    subprocess.run([sys.executable, "-W", "ignore", "-c", code, tmp_path], check=True)

    def mark_of(folder):
        record = json.loads((folder / "run.json").read_text())
        [mark] = {record["settings"]["mark"], *((folder / name).read_text() for name in record["files"])}
        assert names(folder / "sub") == [f"{mark}.txt"]
        return mark

    marks = set()
    for out in tmp_path.iterdir():
        if how == "os._exit(9)" and (out / ".unfinished/whole/.plan.json").exists():
            assert mark_of(out / ".unfinished/whole") == "new"
            with pytest.raises(InputError, match="already holds a result"):
                write(out)
        marks.add(mark_of(out))
    assert marks == ({"new"} if "kill" in how else {"old", "new"})  # a signal waits for the swap


def test_the_record_is_of_what_was_read_and_a_run_reads_one_version(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("x,y\n1,2\n")
    read_table(path)
    result = Count(inputs=[path])
    path.write_text("x,y\n1,22\n")
    read_table(path)
    with pytest.warns(UserWarning, match="has changed since it was read"):
        result.save(tmp_path / "out")
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["inputs"] == {str(path): hashlib.sha256(b"x,y\n1,2\n").hexdigest()}
    assert record["changed_since_read"] == [str(path)]
    with runs.claim(tmp_path / "other"):
        read_table(path)
        path.write_text("x,y\n1,222\n")
        with pytest.raises(InputError, match="changed while it was being read"):
            read_table(path)

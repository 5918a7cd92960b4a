import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from migrata import migration
from migrata.core.errors import InputError
from migrata.io.runs import FinishedRuns
from migrata.migration import SweepPlan
from migrata.migration.sweeps import sweep as sweep_module
from migrata.ocean import Ocean
from tests.migration import seas

EXAMPLES = Path(__file__).parents[2] / "examples"
STORED = Path(__file__).parent / "stored"
SPEEDS = {"vary": {"fish.speed": ["0.1 m/s", "0.5 m/s", "1 m/s"]}}


def eastward(**keys):
    """Fish that swim one degree along the equator to their ground."""
    return seas.scenario(**{**seas.heading(90), "ground__polygon": seas.box(2, 3, -1, 1), **keys})


def noisy(**keys):
    return eastward(transport__diffusivity="500 m2/s", release__count=40, **keys)


@pytest.fixture(scope="module")
def ocean():
    return seas.sea()


@pytest.fixture
def scenario_file(tmp_path):
    seas.dataset().to_netcdf(tmp_path / "sea.nc")
    (tmp_path / "s.toml").write_text(tomli_w.dumps(noisy().to_dict() | {"ocean": {"files": "sea.nc"}}))
    return tmp_path / "s.toml"


@pytest.fixture
def measured(monkeypatch):
    """The scenario of each run that is really done."""
    done, measure = [], sweep_module.measure

    def noting(by, rule, seasons):
        done.append(seasons.scenario)
        return measure(by, rule, seasons)

    monkeypatch.setattr(sweep_module, "measure", noting)
    return done


def test_days_are_distance_over_speed_plus_current():
    plan = {"vary": {"fish": {"speed": ["0.1 m/s", "0.5 m/s"]}, "transport.currents": [True, False]}}

    runs = migration.sweep(eastward(), plan, ocean=seas.sea(east=0.2)).runs

    assert runs["transport.currents"].tolist() == [True, False, True, False]
    assert runs["arrived"].tolist() == [1, 0, 1, 1]
    expected = seas.DEGREE / np.array([0.3, np.nan, 0.7, 0.5]) / seas.DAY
    np.testing.assert_allclose(runs["median_days"], expected, rtol=1e-3)


def test_without_a_ground_the_answer_is_how_far_they_drift(tmp_path):
    ends = ["2020-01-02T00:00:00Z", "2020-01-03T00:00:00Z"]

    result = migration.sweep(seas.scenario(), {"vary": {"time.end": ends}}, ocean=seas.sea(east=0.5))
    result.save(tmp_path)

    assert result.runs["displacement_km"].tolist() == pytest.approx([43.2, 86.4], rel=1e-4)
    assert "a median of 86.4 km from the start" in str(result)
    assert "(km): 43.2 to 86.4, over 2 settings" in (tmp_path / "report.html").read_text()


def test_a_sweep_passes_on_the_notes_of_its_runs():
    result = migration.sweep(
        seas.scenario(days=2), {"vary": {"time.step": ["1 h", "1 d"]}}, ocean=seas.sea(east=1)
    )

    [note] = result.notes
    assert "time.step is too long" in note and "notes" not in result.runs


def test_a_run_gives_what_simulate_and_evolve_give(ocean):
    cases = {"fixed": {}, "evolved": {"behaviour.kind": "network", "evolution.generations": 3}}

    runs = migration.sweep(noisy(step="6 h"), {"cases": cases, "seeds": [7]}, ocean=ocean).runs.set_index(
        "case"
    )

    simulated = migration.simulate(noisy(step="6 h", seed=7), ocean=ocean).summary()
    evolved = migration.evolve(noisy(step="6 h", seed=7).changed(cases["evolved"]), ocean=ocean).summary()
    assert runs["median_days"].to_dict() == {
        "fixed": simulated["median_days"],
        "evolved": evolved["median_days"],
    }
    assert runs.loc["evolved", "straight_median_days"] == evolved["baselines"]["straight"]["median_days"]


def test_intervals_over_seeds_are_students_and_never_claim_certainty(ocean):
    result = migration.sweep(noisy(), {"seeds": 4}, ocean=ocean)

    means = result.means.iloc[0]
    expected = stats.ttest_1samp(result.runs["median_days"], 0).confidence_interval()
    assert (means["median_days_low"], means["median_days_high"]) == pytest.approx(tuple(expected))
    assert means["arrived"] == 1
    assert means["arrived_low"] == pytest.approx(stats.binomtest(160, 160).proportion_ci(method="wilson").low)


def test_runs_that_share_fields_read_them_once(monkeypatch):
    ocean, reads, read = seas.sea(), [], Ocean.read_at
    monkeypatch.setattr(Ocean, "read_at", lambda self, *what: reads.append(what[:2]) or read(self, *what))
    ends = ["2020-01-04T00:00:00Z", "2020-01-06T00:00:00Z"]

    migration.sweep(noisy(), {"vary": SPEEDS["vary"] | {"time.end": ends}, "seeds": 2}, ocean=ocean)

    assert (
        reads.count(("east", 4)) == 1
    )  # by the six longer runs together; the step is judged on earlier days


def test_an_interrupted_sweep_resumes_where_it_stopped(ocean, tmp_path, measured):
    def interrupt(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migration.sweep(noisy(), SPEEDS, ocean=ocean, finished=tmp_path, progress=interrupt)
    resumed = migration.sweep(noisy(), SPEEDS, ocean=ocean, finished=tmp_path)

    assert (len(measured), resumed.reused) == (3, 2)
    pd.testing.assert_frame_equal(
        resumed.runs, migration.sweep(noisy(), SPEEDS, ocean=ocean).runs, check_exact=True
    )


def test_finished_runs_are_not_reused_for_another_ocean_or_scenario(ocean, tmp_path):
    def reused(scenario, ocean):
        return migration.sweep(scenario, SPEEDS, ocean=ocean, finished=tmp_path).reused

    assert reused(noisy(), ocean) == 0
    assert reused(noisy(), seas.sea()) == 3
    assert reused(noisy(), seas.sea(east=0.1)) == 0
    assert reused(noisy(behaviour__bearing=80), ocean) == 0


def test_one_failure_loses_nothing_else_and_is_tried_again(ocean, tmp_path, measured):
    plan = {"vary": {"network.senses": [["smell"], ["longitude"]]}}
    scenario = noisy(step="6 h", behaviour={"kind": "network"}, evolution__generations=2)

    first = migration.sweep(scenario, plan, ocean=ocean, finished=tmp_path)
    again = migration.sweep(scenario, plan, ocean=ocean, finished=tmp_path)

    assert first.runs["arrived"].isna().tolist() == [True, False]
    assert "there is no sense 'smell'" in str(first)
    assert (len(first.means), len(measured), again.reused) == (1, 3, 1)


def test_the_shipped_experiments_move_the_start():
    scenario = migration.Scenario.from_file(EXAMPLES / "capelin-2019.toml")

    latitudes = SweepPlan.from_file(EXAMPLES / "start-latitude.toml").runs(scenario)
    dates = SweepPlan.from_file(EXAMPLES / "start-date.toml").runs(scenario)

    assert latitudes[-1].scenario.release.points == tuple((lon, 76) for lon, _ in scenario.release.points)
    waves = dates[0].scenario.release.waves
    assert [f"{wave.time:%d %b}" for wave in waves] == ["15 Jan", "23 Jan", "31 Jan", "08 Feb", "16 Feb"]
    assert {wave.share for wave in waves} == {0.2}


def test_late_waves_run_out_of_time(ocean):
    plan = {"set": {"start_day": [0, 2, 4]}, "by": "release_day"}

    runs = migration.sweep(eastward(release__count=30), plan, ocean=ocean).runs

    assert runs[["release_day", "fish", "arrived"]].to_numpy().tolist() == [
        [0, 10, 1],
        [2, 10, 1],
        [4, 10, 0],
    ]


@given(
    st.lists(st.integers(1, 99), min_size=1, max_size=4, unique=True), st.integers(1, 3), st.integers(1, 3)
)
def test_a_plan_holds_every_combination_once(counts, cases, seeds):
    named = {f"case {number}": {"behaviour.bearing": number} for number in range(cases)}

    runs = SweepPlan.from_dict({"vary": {"release.count": counts}, "cases": named, "seeds": seeds}).runs(
        eastward()
    )

    found = [(run.scenario.release.count, run.scenario.behaviour.bearing, run.scenario.seed) for run in runs]
    assert sorted(found) == sorted((c, b, s + 1) for c in counts for b in range(cases) for s in range(seeds))


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"vary": {"fish.sped": ["1 m/s"]}}, "Did you mean 'speed'"),
        ({"vary": {"fish.speed": ["1 m/s", "fast"]}}, "at fish.speed = fast"),
        ({"vary": {"fish.speed": "1 m/s"}}, "in a list"),
        ({"vary": {"release.count": [5, 5]}}, "lists a value twice"),
        ({"vary": {"seed": [1, 2]}}, "give the seeds by themselves"),
        ({"vary": {"start_day": [9]}}, "from 0 to below 5"),
        ({"seeds": 0}, "seeds needs one value or more"),
        ({"seeds": 10**9}, "the limit is 20,000"),
        ({"vary": {"ocean.depth": ["5 m"]}}, "an open ocean was given"),
        ({"vary": {"start_latitude": [50, 60]}}, "outside the ocean grid"),
    ],
)
def test_a_bad_plan_is_refused(ocean, plan, message):
    with pytest.raises(InputError, match=message):
        migration.sweep(eastward(), plan, ocean=ocean)


def test_the_command_extends_a_sweep_and_notices_changed_files(scenario_file, cli, tmp_path, measured):
    def run(speeds, *flags):
        return cli(
            "sweep", scenario_file, "--vary", f"fish.speed={speeds}", "--out", tmp_path / "out", *flags
        )

    assert run("0.3 m/s, 0.5 m/s").status == 0
    assert "Add --resume" in run("0.3 m/s").err
    assert run("0.3 m/s,slow", "--overwrite").status == 2
    assert "2 finished before" in run('["0.3 m/s", "0.4 m/s", "0.5 m/s"]', "--resume").out
    assert len(pd.read_csv(tmp_path / "out" / "runs.csv")) == len(measured) == 3
    seas.dataset(east=0.1).to_netcdf(tmp_path / "sea.nc")
    assert "finished before" not in run("0.3 m/s", "--resume").out
    assert "finished before" not in run("0.3 m/s", "--overwrite").out


def test_the_report_shows_failures_and_keeps_names_as_text(scenario_file, cli, tmp_path, open_report):
    plan = tmp_path / "plan.toml"
    cases = {"<b>=near</b>": {}, "=far": {"start_latitude": 60}, "north": {"start_latitude": 0.5}}
    plan.write_text(
        tomli_w.dumps({"seeds": 2, "cases": cases, "vary": {"behaviour.bearing": [60, 75, 90, 120]}})
    )

    ended = cli("sweep", scenario_file, plan, "--out", tmp_path / "out")

    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (ended.status, summary["runs"], len(summary["failed"]), summary["synthetic"]) == (1, 24, 8, True)
    assert "'=far" in (tmp_path / "out" / "runs.csv").read_text()
    page = open_report(tmp_path / "out" / "report.html", 390)
    assert page.locator(".legendtext").first.text_content() == "<b>=near</b>"
    assert "Some runs failed" in page.inner_text("body")


def test_set_on_the_command_line_beats_set_in_the_plan(scenario_file, cli, tmp_path):
    (tmp_path / "plan.toml").write_text('[set]\nrelease.count = 5\nfish.speed = "0.01 m/s"')

    cli("sweep", scenario_file, tmp_path / "plan.toml", "--set", "release.count=7", "--out", tmp_path / "out")

    assert pd.read_csv(tmp_path / "out" / "runs.csv")[["fish", "arrived"]].to_numpy().tolist() == [[7, 0]]


def test_a_stored_run_opens_and_a_newer_one_is_refused(tmp_path):
    store, key = FinishedRuns(tmp_path), "0" * 24
    stored = Path(shutil.copy(STORED / "sweep_run.json", tmp_path / f"{key}.json"))
    assert store.load(key)["rows"][0]["fish"] == 320
    stored.write_text(stored.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(InputError, match="newer"):
        store.load(key)
    stored.write_text("{")
    assert store.load(key) is None


def test_the_runs_of_another_release_are_kept_but_not_used(tmp_path, monkeypatch):
    def swept():
        return migration.sweep(seas.scenario(days=1), {"seeds": 2}, ocean=seas.sea(), finished=tmp_path)

    shutil.copy(STORED / "sweep_run.json", tmp_path / f"{'0' * 24}.json")
    with monkeypatch.context() as earlier:
        earlier.setattr("importlib.metadata.version", lambda name: "0.0.1")
        swept()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    resumed = swept()

    assert resumed.reused == 0 and "holds 3 runs from another release" in resumed.notes[0]
    assert all(path.read_bytes() == stored for path, stored in before.items())
    assert swept().reused == 2


def test_a_refused_sweep_changes_nothing(scenario_file, cli, tmp_path):
    command = ("sweep", scenario_file, "--seeds", "2", "--out", tmp_path / "out")
    cli(*command)
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}

    assert cli(*command, "--overwrite", "--set", "ocean.files=typo.nc").status == 2

    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
    assert "2 finished before" in cli(*command, "--resume").out


def test_finished_runs_are_not_reused_once_a_value_that_the_rule_closes_over_changes(ocean, tmp_path):
    def reused(bearing):
        def rule(senses, parameters, memory):
            return bearing

        return migration.sweep(eastward(), {"seeds": 1}, ocean=ocean, rule=rule, finished=tmp_path).reused

    assert [reused(90.0), reused(90.0), reused(80.0)] == [0, 1, 0]

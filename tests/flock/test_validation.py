import json

import numpy as np
import pandas as pd
import pytest

from migrata import InputError, flock, tracks
from migrata.core import geometry
from tests.flock.conftest import LOFT, short_flights
from tests.manual import follow


def test_forecast_errors_and_loops_on_a_circle(fitted):
    seconds, radius, speed = np.arange(0, 200, 0.25), 100, 15
    points = 3000 + radius * np.exp(1j * seconds * speed / radius)
    lon, lat = geometry.local_projection(*LOFT)(points.real, points.imag, inverse=True)
    found = flock.validate(fitted, pd.DataFrame({"time_s": seconds, "lon": lon, "lat": lat}), simulations=1)
    turn = speed / radius
    last_step = (1 - np.exp(-1j * turn * 0.25)) / 0.25
    expected = [radius * abs(np.exp(1j * turn * ahead) - 1 - last_step * ahead) for ahead in (1, 5, 30)]
    assert list(found.errors.query("model == 'keep going'")["error_m"]) == pytest.approx(expected, rel=1e-4)
    assert list(found.comparison["loops_per_bird"][["observed", "straight home"]]) == [4, 0]
    assert found.comparison["sinuosity"]["straight home"] == pytest.approx(1)


def test_the_true_kind_of_model_wins_on_other_flights(fitted):
    found = flock.validate(fitted, short_flights(seed=9, flights=2).tracks, simulations=2)
    rivals = found.errors.query("seconds_ahead == 5").set_index("model")
    assert (rivals["excess_low"][["paper's values", "keep going", "random walk"]] > 0).all()
    assert found.comparison["step_distance_m"].idxmin() in ("calibrated", "drawn genes", "random walk")
    assert list(found.habits.query("model == 'drawn genes'")["run"]) == [1, 2, 1, 2]
    assert found.terms.set_index("term")["earns_place"][["alignment", "cohesion", "compass"]].all()


def test_flights_that_the_fit_saw_are_refused_under_any_name(fitted, flown):
    with pytest.raises(InputError, match="already seen 'renamed'"):
        flock.validate(fitted, flown.tracks.to_frame().assign(flight="renamed").query("animal != 'bird 1'"))


def test_on_real_pigeons_the_fit_beats_its_rivals_five_seconds_ahead(shared):
    fit = flock.calibrate(shared("data/tracks/pigeons_nagy_hf2.csv.gz"), replicates=1, generations=120)
    assert geometry.great_circle(*fit.fit.loft, 19.0898, 47.5666) < 100
    found = flock.validate(fit, shared("data/tracks/pigeons_nagy_hf4.csv.gz"), simulations=1)
    assert (found.errors.query("seconds_ahead == 5 and model != 'calibrated'")["excess_low"] > 0).all()
    observed = found.comparison.loc["observed"]
    assert (observed["step_m"], observed["neighbour_m"]) == pytest.approx((3.23, 1.70), abs=0.03)


def test_the_commands_feed_each_other_and_their_reports_open(cli, tmp_path, open_report):
    place = ["--release", "8.94,47.52", "--loft", "8.92,47.512", "--birds", 4, "--set", "compass=15"]
    quick = ["--replicates", 2, "--generations", 3]
    for arguments in (
        ["simulate", *place, "--out", tmp_path / "a"],
        ["simulate", *place, "--seed", 1, "--out", tmp_path / "b"],
        ["calibrate", tmp_path / "a/tracks.csv", *quick, "--fix", "unrest=0", "--out", tmp_path / "fit"],
        [
            "validate",
            tmp_path / "b/tracks.csv",
            "--fit",
            tmp_path / "fit",
            "--simulations",
            1,
            "--out",
            tmp_path / "v",
        ],
        [
            "simulate",
            tmp_path / "b/tracks.csv",
            "--genes",
            tmp_path / "fit/genes.toml",
            "--out",
            tmp_path / "c",
        ],
    ):
        ran = cli("flock", *arguments)
        assert (ran.status, ran.err) == (0, "")
        assert "synthetic" in ran.out
        assert json.loads((arguments[-1] / "summary.json").read_text())["synthetic"] is True
    as_csv, as_netcdf = (
        tracks.read(tmp_path / "a" / name).fixes for name in ("tracks.csv", "trajectories.nc")
    )
    np.testing.assert_allclose(
        as_csv[["seconds", "lon", "lat"]], as_netcdf[["seconds", "lon", "lat"]], atol=1e-5, rtol=0
    )
    for name in ("a", "fit", "v"):
        page = open_report(tmp_path / name / "report.html", width=390)
        assert "Synthetic data" in page.inner_text("body")
    birds = "document.querySelector('.plot')._fullData.at(-3).x[0]"
    before = page.evaluate(birds)
    page.locator(".updatemenu-button").first.click()
    page.wait_for_function(f"{birds} != {before}", timeout=120_000)


def test_the_demonstration(tmp_path, open_report):
    flock.demo(replicates=1, generations=2).save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["synthetic"], summary["recovery"]["compass"]["true"]) == (True, 4)
    assert flock.Fit.open(tmp_path / "calibrate").synthetic
    assert "Recovery" in open_report(tmp_path / "report.html").inner_text("body")


def test_the_manuals_worked_example(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("flock.md", "A worked example", cli)
    speed = json.loads((tmp_path / "fit/summary.json").read_text())["genes"]["speed"]
    assert speed["estimate"] == pytest.approx(15, abs=0.5) and speed["verdict"] == "determined"


def test_in_an_arena_another_trial_on_the_same_clock_is_unseen(tmp_path):
    def trial(seed):
        moves = np.random.default_rng(seed).normal([0.3, 0], 0.03, (4, 200, 2)).cumsum(axis=1)
        xy = (moves + [[[0, 1.5 * sheep]] for sheep in range(4)]).reshape(-1, 2)
        table = pd.DataFrame({"id": np.arange(800) // 200, "time_s": np.arange(800) % 200 / 5})
        return tracks.read(table.assign(x=xy[:, 0] + 400, y=xy[:, 1]), arena="m")

    fit = flock.calibrate(trial(0), loft=(500, 2), replicates=1, generations=5)
    assert fit.summary()["loft"] == {"x": 500, "y": 2, "given": True}
    fit.save(tmp_path / "fit")
    flock.validate(tmp_path / "fit", trial(1), simulations=1).save(tmp_path / "check")
    with pytest.raises(InputError, match="already seen"):
        flock.validate(fit, trial(0), simulations=1)

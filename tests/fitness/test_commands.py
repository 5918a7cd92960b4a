import json

import numpy as np
import pandas as pd
import pytest

from migrata import fitness
from migrata.fitness.competition.compete import DEMO_HABITAT
from tests.fitness.cases import ROOT, example, normal_traits, play
from tests.manual import follow


def summary(out):
    return json.loads((out / "summary.json").read_text())


def test_learn_writes_weights_whose_plain_sum_is_the_fitness(cli, tmp_path, open_report):
    odd = "<img src=x onerror=boom()>"
    traits = normal_traits(40).rename(columns={"b": odd}).replace({"s0": "=1+1"})
    traits.to_csv(tmp_path / "traits.csv", index=False)
    play(traits, traits.a, 1200).to_csv(tmp_path / "contests.csv", index=False)
    command = (
        "fitness",
        "learn",
        tmp_path / "traits.csv",
        tmp_path / "contests.csv",
        "--out",
        tmp_path / "out",
    )
    assert "Synthetic" in cli(*command, "--degree", 2, "--features", f"A,{odd}", "--synthetic").out
    weights, strategies = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("weights", "strategies")
    )
    assert list(weights)[:2] == ["term", "weight"]
    assert list(weights["term"]) == ["a", odd, "a^2", f"a*{odd}", f"{odd}^2"]
    a, b = traits.a, traits[odd]
    assert strategies["fitness"].to_numpy() == pytest.approx(
        np.c_[a, b, a * a, a * b, b * b] @ weights["weight"]
    )
    assert strategies["strategy"][0] == "'=1+1"
    assert summary(tmp_path / "out")["weights"]["a"] == pytest.approx(1, abs=0.2)
    assert summary(tmp_path / "out")["accuracy"] > 0.65
    assert odd in open_report(tmp_path / "out/report.html", width=390).inner_text("body")
    again = cli(*command)
    assert again.status == 2 and "--overwrite" in again.err


def test_an_optimised_depth_curve_goes_back_through_infer(cli, tmp_path, open_report):
    assert cli("fitness", "optimise", example("hyperbolic"), "--out", tmp_path / "best").status == 0
    curve = pd.read_csv(tmp_path / "best/depth_curve.csv")
    assert list(curve) == ["hour", "depth_m"]
    assert curve["hour"].is_monotonic_increasing and curve["hour"].between(0, 24, inclusive="left").all()
    assert curve["hour"][curve["depth_m"].idxmax()] == 12 and curve["depth_m"].min() > 0
    assert open_report(tmp_path / "best/report.html").locator(".plot").count() == 3

    ran = cli(
        "fitness",
        "infer",
        tmp_path / "best/depth_curve.csv",
        example("hyperbolic"),
        "--out",
        tmp_path / "back",
    )
    assert "determine 6 of the 6" in ran.out
    assert summary(tmp_path / "back")["ratios"]["predation/food"]["estimate"] == pytest.approx(
        333 / 2.5, rel=1e-4
    )
    assert "The weights that fit" in open_report(tmp_path / "back/report.html", width=390).inner_text("body")


def test_an_echogram_needs_no_habitat(cli, tmp_path, shared, open_report):
    assert (
        "A daily cycle"
        in cli("fitness", "infer", shared("data/life/dvm_adcp_hawaii_2011.csv"), "--out", tmp_path).out
    )
    assert "504 m by day" in open_report(tmp_path / "report.html").inner_text("body")


def test_the_demo_learns_paths_that_are_nearly_the_best(cli, tmp_path, open_report):
    assert cli("demo", "fitness", "--out", tmp_path).out.startswith("Synthetic")
    figures = summary(tmp_path)
    assert figures["synthetic"] and figures["accuracy"] > 0.98 and figures["agreement_with_growth_rate"] == 1
    growth = figures["growth_rate"]
    assert figures["winner_growth_rate"] < growth["learned_paths"] <= growth["best_paths"]
    for stage in ("juvenile", "adult"):
        assert list(pd.read_csv(tmp_path / stage / "depth_curve.csv")) == ["hour", "depth_m"]
    assert "Entropy" in open_report(tmp_path / "report.html").inner_text("body")


def test_the_two_stage_example_is_the_demos_habitat():
    assert fitness.Habitat.from_file(example("two_stage")) == fitness.Habitat.from_dict(
        DEMO_HABITAT | {"synthetic": True}
    )


def test_compete_takes_a_table_of_rates(cli, tmp_path):
    (tmp_path / "rates.csv").write_text("name;p;q;r;s\nslow;0,05;0,002;0,2;0,04\nfast;0,15;0,02;0,2;0,1\n")
    assert "slow wins" in cli("fitness", "compete", tmp_path / "rates.csv", "--out", tmp_path / "out").out


def test_unbounded_weights_end_with_one_message(cli, tmp_path):
    ran = cli(
        "fitness",
        "optimise",
        example("hyperbolic"),
        "--set",
        "weights.swimming=-1",
        "--out",
        tmp_path / "out",
    )
    assert ran.status == 2 and "habitat_hyperbolic.toml" in ran.err and "unbounded" in ran.err
    assert not (tmp_path / "out").exists()


def test_the_manuals_worked_example(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("fitness.md", "A worked example", cli)
    learned = summary(tmp_path / "learned")
    assert (
        learned["weights"]["size"] == pytest.approx(0.42, abs=0.005) and learned["intervals"]["size"][0] > 0.1
    )
    assert np.prod(learned["intervals"]["colour=red"]) < 0
    assert set(summary(tmp_path / "abilities")["abilities"]) == {"Ali", "Bo", "Cy", "Dee"}


def test_the_manuals_python_runs(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = follow("fitness.md", "Python", cli)
    assert names["inferred"].identifiable

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from migrata import origin
from tests.origin import cases

FAST = ["--models", "lda,qda", "--folds", 3, "--inner-folds", 2]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return origin.write_demo(tmp_path_factory.mktemp("demo")).parent


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_demo_recovers_its_truth(cli, tmp_path, open_report):
    done = cli("demo", "origin", "--out", tmp_path, "--threads", 1)
    assert done.status == 0 and done.out.startswith("Synthetic data.")
    found, truth = summary(tmp_path), pd.read_csv(tmp_path / "inputs/adults.csv", index_col="fish_id")
    assert found["synthetic"] and len(found["models"]) == 12
    assert found["models"]["ensemble"]["log_loss"] < found["models"]["null"]["log_loss"] / 2
    assert (
        found["mixture"]["north"]["low"]
        < (truth["true_contingent"] == "north").mean()
        < found["mixture"]["north"]["high"]
    )
    maps = xr.load_dataset(tmp_path / "posteriors.nc")
    truth, hits = truth.loc[maps["animal"].values], []
    for chance, lon, lat in zip(maps["probability"], truth["true_lon"], truth["true_lat"], strict=True):
        hits.append(
            chance.copy(data=origin.smallest_region(chance, maps["area"], 0.75)).sel(lon=lon, lat=lat)
        )
    assert np.mean(hits) == pytest.approx(0.75, abs=0.05)
    assert "Synthetic data" in open_report(tmp_path / "report.html", width=390).inner_text("body")
    assert cli("demo", "origin", "--out", tmp_path).status == 2


def test_the_steps_one_by_one_equal_the_chain(cli, inputs, tmp_path, open_report):
    columns = ["--group", "contingent", "--features", "d18o,d13c", "--cohort", "year_class"]
    isoscape = f"d18o={tmp_path / 'isoscape'}"
    for name, *arguments in (
        ("classify", inputs / "juveniles.csv", *columns, *FAST, "--unknown", inputs / "adults.csv"),
        ("isoscape", inputs / "study.toml"),
        ("assign", tmp_path / "classify/unknown.csv", "--isoscape", isoscape, "--maps", 2),
        ("validate", inputs / "age0.csv", "--isoscape", isoscape, "--group", "contingent"),
    ):
        done = cli("origin", name, *arguments, "--out", tmp_path / name)
        assert done.status == 0, done.err
    changes = ['classify.models=["lda","qda"]', "classify.folds=3", "classify.inner_folds=2", "assign.maps=0"]
    assert (
        cli(
            "origin",
            "run",
            inputs / "study.toml",
            "--out",
            tmp_path / "run",
            *(f"--set={c}" for c in changes),
        ).status
        == 0
    )
    assert summary(tmp_path / "run")["mixture"] == summary(tmp_path / "classify")["mixture"]
    assert (
        summary(tmp_path / "run")["assignment"]["validation"].items()
        <= summary(tmp_path / "validate").items()
    )
    xr.testing.assert_allclose(
        *(xr.load_dataset(tmp_path / name / "heat_maps.nc") for name in ("run", "assign"))
    )
    for name in ("isoscape", "assign", "validate"):
        assert "Synthetic data" in open_report(tmp_path / name / "report.html").inner_text("body")


def test_names_stay_text(cli, tmp_path, open_report):
    names = ["<script>alert(1)</script>", "=1+1", "<b>x</b>"]
    table = cases.fish(dict.fromkeys(names, 12)).assign(c=np.arange(36) % 5)
    table.to_csv(path := tmp_path / "fish.csv", index=False)
    arguments = ["--group", "stock", "--features", "a,b,c", "--unknown", path, *FAST]
    assert cli("origin", "classify", path, *arguments, "--out", tmp_path / "out").status == 0
    page = open_report(tmp_path / "out/report.html")
    assert (
        names[0] in page.inner_text("p.answer")
        and names[2] in page.locator(".legendtext").all_text_contents()
    )
    assert "'=1+1" in (tmp_path / "out/mixture.csv").read_text()


def test_feathers_with_a_given_line_and_a_box(cli, tmp_path):
    (tmp_path / "birds.csv").write_text("id,x\nfirst,-13.5\n")
    isoscape = f"x={cases.gradients(tmp_path)['x']}"
    options = [
        "--tissue",
        "x=-20,2,1",
        "--range",
        "0,2,10,2.5",
        "--probability",
        0.5,
        "--out",
        tmp_path / "out",
    ]
    assert cli("origin", "assign", tmp_path / "birds.csv", "--isoscape", isoscape, *options).status == 0
    assert pd.read_csv(tmp_path / "out/origins.csv").loc[0, ["lon", "lat"]].tolist() == [3.25, 2.25]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "study.toml", "--set", "isoscape.shelf.max_dept=3"], "Did you mean 'max_depth'"),
        (["run", "study.toml", "--set", "classify.group=year_class"], "but isoscape.groups has north, south"),
        (["assign", "adults.csv", "--isoscape", "ocean.nc"], "needs two parts"),
        (["assign", "adults.csv", "--isoscape", "d18o=ocean.nc"], "was not made by"),
        (["assign", "adults.csv", "--isoscape", "d18o=x.tif", "--area", 25], "area: should be less than 1"),
        (["isoscape", "ocean.nc"], "TOML"),
    ],
)
def test_bad_input_ends_with_one_message(cli, inputs, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(inputs)
    done = cli("origin", *arguments, "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err and not (tmp_path / "out").exists()


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual, names = (Path(__file__).parents[2] / "docs/origin.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, names)
    assert summary(tmp_path / "runs/maps")["mapped"] > 590
    (tmp_path / "isoscape.toml").write_text(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0])
    assert len(origin.IsoscapeSettings.from_file("isoscape.toml").mixing) == 2

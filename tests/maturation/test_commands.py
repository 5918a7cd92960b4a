import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from migrata import InputError, maturation

STORED = Path(__file__).parent / "stored/model-1.json"
RADII = [f"radius_{ring}" for ring in range(1, 10)]


@pytest.fixture(scope="module")
def fitted():
    return maturation.fit(maturation.simulate(900, ages=range(3, 9), labelled=400, year_classes=4))


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_demo_and_then_predict(cli, tmp_path, open_report):
    demo = cli("demo", "maturation", "--out", tmp_path / "demo")
    found = summary(tmp_path / "demo")
    assert found["synthetic"] and "Synthetic" in demo.out
    for name in ("pooled", "discriminant", "network"):
        assert found["models"][name]["exact"] > found["models"]["majority"]["exact"] + 0.1
        assert found["models"][name]["mean_error_years"] < 0.5
    assert found["trend"]["high"] < 0
    page = open_report(tmp_path / "demo/report.html", width=390)
    assert page.locator(".plot").count() == 6
    assert "little or nothing" not in page.inner_text("body")

    fish = tmp_path / "demo/synthetic_fish.csv"
    assert cli("maturation", "predict", tmp_path / "demo", fish, "--out", tmp_path / "more").status == 0
    first, again = (pd.read_csv(tmp_path / name / "predictions.csv").iloc[1000:] for name in ("demo", "more"))
    pd.testing.assert_frame_equal(first.drop(columns="line"), again.drop(columns="line"))
    assert "Synthetic data" in open_report(tmp_path / "more/report.html").inner_text("body")


def test_sitka_rings_add_little_or_nothing(cli, shared, tmp_path, open_report):
    life, label = shared("data/life"), ("--maturity", "maturation_status_histology", "--immature", 1)
    cli("maturation", "fit", life / "herring_sitka_2017_histology.csv", *label, "--out", tmp_path / "fit")
    assert sum(summary(tmp_path / "fit")["left_out"].values()) == 11
    assert "rings add little or nothing" in open_report(tmp_path / "fit/report.html").inner_text(".answer")
    archive = life / "herring_sitka_archive_increments.csv"
    printed = cli("maturation", "predict", tmp_path / "fit", archive, "--out", tmp_path / "archive").out
    assert "mostly repeat the labelled fish's schedule" in printed


def test_a_table_without_labels_is_refused_with_the_cure(cli, tmp_path):
    maturation.simulate(50, labelled=0).to_csv(tmp_path / "fish.csv", index=False)
    ended = cli("maturation", "fit", tmp_path / "fish.csv", "--out", tmp_path / "out")
    assert ended.status == 2
    assert "fish.csv" in ended.err and "--maturation-age" in ended.err
    assert not (tmp_path / "out").exists()


def test_results_repeat_and_do_not_depend_on_the_unit(fitted):
    table = maturation.simulate(900, ages=range(3, 9), labelled=400, year_classes=4)
    assert maturation.fit(table).model.to_json() == fitted.model.to_json()
    scaled = maturation.fit(table, maturation.Layout(scale=1000))
    np.testing.assert_allclose(scaled.predictions["expected"], fitted.predictions["expected"], atol=0.01)
    np.testing.assert_allclose(scaled.overlap["overlap"], fitted.overlap["overlap"])


def test_labelled_fish_get_their_held_out_predictions(fitted):
    labelled = fitted.predictions.dropna(subset="label")
    assert np.mean(labelled["predicted"] == labelled["label"]) == fitted.model.scores["pooled"]["exact"]


def test_odd_fish_and_unseen_ages_are_flagged(fitted):
    table = maturation.simulate(100, ages=6, labelled=0)
    table.loc[5, "radius_6"] += 9
    table = pd.concat([table, maturation.simulate(1, ages=11, labelled=0).assign(fish=101)])
    found = maturation.predict(fitted.model, table)
    flags = found.predictions["flag"]
    assert list(flags.index[flags != ""]) == [5, 100]
    assert "unlike" in flags[5] and "capture age" in flags[100]
    assert found.cohorts.means["fish"].iloc[0] == 99


def test_every_fish_has_a_row(fitted, tmp_path):
    table = maturation.simulate(8, ages=6, labelled=0).assign(exclude=np.arange(8) == 7)
    table.loc[1, "radius_2"], table.loc[2, "age"], table.loc[3, "maturation_age"] = np.nan, np.nan, 0
    found = maturation.predict(fitted.model, table)
    assert list(found.predictions["fish"]) == list("12345678")
    assert list(found.predictions["predicted"].isna()) == [0, 1, 1, 1, 0, 0, 0, 1]
    assert found.predictions["flag"][1] == "a gap in the rings" and "4 of 8 fish" in str(found)
    found.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 8


def test_the_models_are_compared_as_statsmodels_and_scipy_do(fitted):
    fish = fitted.predictions.dropna(subset="label")
    one, other = ((fish[name] - fish["label"]).abs().to_numpy(float) for name in ("discriminant", "network"))
    [found] = [row for row in fitted.summary()["comparisons"] if row["first"] == "discriminant"]
    assert found["exact_p"] == pytest.approx(mcnemar(pd.crosstab(one == 0, other == 0)).pvalue)
    assert found["mean_error_p"] == pytest.approx(stats.wilcoxon(one, other, method="approx").pvalue)


def test_another_unit_is_refused_and_a_smaller_shift_is_flagged(fitted):
    table = maturation.simulate(100, ages=6, labelled=0)
    microns = table.assign(**(table[RADII] * 1000))
    with pytest.raises(InputError, match="another unit"):
        maturation.predict(fitted.model, microns)
    assert "unit" not in str(maturation.predict(fitted.model, microns, maturation.Layout(unit="um")))
    assert "Check the unit" in str(maturation.predict(fitted.model, table.assign(**(table[RADII] * 1.4))))
    forced = maturation.predict(fitted.model, microns, maturation.Layout(scale=1))
    assert sum(forced.flagged.values()) == 100
    assert forced.cohorts.means["mean_age"].isna().all()


def test_a_stored_model_still_predicts():
    fish = pd.DataFrame({"age": 5, "width_1": [1.7, 1.6], "width_2": 1, "width_3": 1, "width_4": [0.4, 1]})
    found = maturation.predict(STORED, fish.assign(width_5=[0.3, 0.7]))
    assert list(found.predictions["predicted"]) == [4, 5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade migrata"),
        ({"kind": "other"}, "not a maturation model"),
        ({"typical_widths": [1, 2]}, "damaged"),
        ({"pooled": None}, "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(InputError, match=message):
        maturation.Model.load(tmp_path)


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/maturation.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names := {})
    assert len(names["predicted"].predictions) == 1000

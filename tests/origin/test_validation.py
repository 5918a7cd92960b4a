import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

from migrata import InputError, origin
from migrata.stats.outliers import line_residuals, wild_residuals
from tests.cures import asked
from tests.origin import cases


def animals(count, noise):
    """Spread evenly over the gradients, with tissue = 2 + 3 * isoscape + noise."""
    rng = np.random.default_rng(0)
    lon, lat = rng.integers(20, size=(2, count)) / 2 + 0.25
    x, y = 2 + 3 * np.array([lon, lat]) + noise(rng).T
    return pd.DataFrame({"lon": lon, "lat": lat, "x": x, "y": y})


@pytest.mark.parametrize("freedom", [np.inf, 3])
def test_regions_hold_what_they_claim_with_correlated_or_heavy_tailed_tracers(tmp_path, freedom):
    scatter = stats.multivariate_t([0, 0], [[16, 13], [13, 16]], df=freedom)
    result = origin.validate(animals(1200, lambda rng: scatter.rvs(1200, rng)), cases.gradients(tmp_path))
    assert result.calibration["slope"].tolist() == pytest.approx([3, 3], abs=0.15)
    assert result.calibration["student_df"].fillna(np.inf).iloc[0] == pytest.approx(freedom, abs=0.7)
    assert abs(result.coverage["coverage"] - result.coverage["probability_held"]).max() < 0.04
    for chance in ("random_map", "other_animal"):
        assert abs(result.curve[chance] - result.curve["area"]).max() < 0.025


def test_a_useless_tracer_scores_as_a_random_map(tmp_path):
    known = animals(600, lambda rng: np.zeros((600, 2)))
    curve = origin.validate(
        known.assign(x=known["y"] / 3), {"x": cases.gradients(tmp_path)["x"]}, tissue={"x": {"sd": 2}}
    ).curve
    assert abs(curve["accuracy"] - curve["random_map"]).max() < 0.06


def test_a_site_is_held_out_of_its_own_calibration(tmp_path):
    known = animals(60, lambda rng: rng.normal(size=(60, 2))).assign(site=np.arange(60) % 6)
    known.loc[known["site"] == 0, "x"] += 100
    result = origin.validate(known, {"x": cases.gradients(tmp_path)["x"]})
    assert result.animals["area_needed"].isna().tolist() == (known["site"] == 0).tolist()
    assert result.curve["accuracy"].max() <= 5 / 6 and "count as wrong" in str(result)


def test_touching_a_subregion_is_easy_by_chance(tmp_path):
    boxes = {"West": (0, 0, 1, 1), "East": (9, 0, 10, 1)}  # four cells each
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.box(*box).__geo_interface__}
        for name, box in boxes.items()
    ]
    (tmp_path / "parts.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    known = pd.DataFrame({"x": [0.4, 9.6, 9.6], "subregion": ["west", "East", "West"]})
    options = {"subregions": tmp_path / "parts.geojson", "tissue": {"x": {"sd": 1}}}
    isoscape = {"x": cases.gradients(tmp_path)["x"]}
    result = origin.validate(known, isoscape, **options)
    quarter = result.summary()["accuracy_by_area"]["0.25"]
    assert quarter["accuracy"] == pytest.approx(2 / 3) and result.coverage is None
    assert quarter["random_map"] == pytest.approx(stats.hypergeom.sf(0, 400, 4, 100), abs=1e-4)
    result.save(tmp_path / "out")
    with pytest.raises(InputError, match=r"no subregion 'Eest'\. Did you mean"):
        origin.validate(known.assign(subregion="Eest"), isoscape, **options)


def test_shrike_feathers_held_out_by_site(shared):
    known = shared("data/origin/d2h_known_origin.csv")
    isoscape = {"d2H": shared("data/origin/d2h_precip_north_america.tif")}
    with pytest.raises(InputError, match='"Taxon": "Lanius ludovicianus"'):
        origin.validate(known, isoscape)
    result = origin.validate(known, isoscape, where={"taxon": "lanius ludovicianus"})
    row = result.summary()["coverage_by_probability"]["0.75"]
    assert row["low"] < 0.75 < row["high"] < row["low"] + 0.1
    assert len(result.animals) == 524 and len(result.notes.left_out) == 32
    assert (result.animals.groupby("site")["fold"].nunique() == 1).all()


def placed(count, rng):
    table = pd.DataFrame(rng.uniform(1, 9, (count, 2)), columns=["lon", "lat"])
    return table.assign(x=-40 - 5 * table["lon"] + rng.normal(0, 2, count))


def test_an_animal_with_many_rows_is_one_animal_and_is_held_out_whole(tmp_path):
    rng = np.random.default_rng(0)
    rows = placed(12, rng).loc[np.arange(120) // 10].rename_axis("seal").reset_index()
    rows[["lon", "lat", "x"]] += rng.normal(0, 0.3, (120, 3))
    found = origin.validate(rows, {"x": cases.gradients(tmp_path)["x"]}, id="seal")
    assert (found.summary()["animals"], found.calibration["animals"].item()) == (12, 12)
    assert found.animals.groupby("id")["fold"].nunique().max() == 1
    assert (found.coverage["high"] - found.coverage["low"]).min() > 0.2


@pytest.mark.parametrize("slips", [[17], [17, 30, 44]])
def test_a_lost_minus_sign_stops_a_calibration(tmp_path, slips):
    known = placed(60, np.random.default_rng(0))
    known.loc[slips, "x"] *= -1
    validate = partial(origin.validate, known, {"x": cases.gradients(tmp_path)["x"]})
    [kept] = asked(validate, "line 18: ")
    assert kept.calibration["sd"].item() > 10


@pytest.mark.parametrize("count", [8, 15, 60])
def test_ordinary_scatter_is_seldom_called_wild(count):
    rng = np.random.default_rng(0)
    draws = [line_residuals(rng.normal(size=count), rng.standard_t(8, count)) for _ in range(200)]
    assert sum(wild_residuals(residuals).any() for residuals in draws) <= 2

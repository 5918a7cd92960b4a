"""Tests of a sample as a whole, reference scales, priors and odds."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from scipy import stats

from migrata import InputError, origin
from migrata.origin.classification.misfit import mixture_p
from migrata.origin.classification.reading import Fish
from tests.origin import cases
from tests.origin.cases import QUICK
from tests.origin.test_assignment import GIVEN, STORED


@pytest.fixture
def slope(tmp_path):
    return {"x": cases.gradients(tmp_path)["x"]}


@pytest.mark.parametrize("place", [(3.5, 0.7), (1.06, 1.06), (9, -9)], ids=["beside", "between", "far"])
def test_an_unsampled_stock_leaves_no_shares(place, tmp_path):
    stock = cases.fish({"z": 120}, 2)
    stock[["a", "b"]] = stock[["a", "b"]] * 0.5 + np.array(place)
    catch = pd.concat([cases.fish({"x": 60, "y": 60}, 1), stock])
    result = origin.classify(cases.fish({"x": 80, "y": 80}), unknown=catch, **QUICK)
    assert result.mixture is None and "does not fit any mixture" in result.answer()[1]
    assert not result.unknown.filter(like="in_mixture").size
    result.save(tmp_path)
    assert not result.summary()["mixture_test"]["fits"] and not (tmp_path / "mixture.csv").exists()


def test_sound_catches_of_skewed_fish_pass_at_the_stated_rate():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        group = np.r_[np.arange(100) % 2, rng.random(150) < 0.3].astype(int)
        values = rng.gamma(3, size=(250, 2)) + 3 * group[:, None]
        fish = Fish(values, np.full(250, -1), group, np.arange(250))
        chance = np.column_stack([stats.gamma.pdf(values[100:] - shift, 3).prod(axis=1) for shift in (0, 3)])
        known = np.arange(250) < 100
        found.append(mixture_p(fish[known], fish[~known], chance / chance.sum(axis=1, keepdims=True), 0, rng))
    assert np.mean(np.array(found) < 0.05) < 0.08 and 0.3 < np.median(found) < 0.75


def test_shares_that_one_tracer_cannot_settle_weight_nothing(tmp_path):
    baseline, catch = (cases.fish(dict.fromkeys("xyz", 25), seed, apart=0.7) for seed in (0, 1))
    result = origin.classify(baseline, unknown=catch, **QUICK | {"features": ["a"]})
    middle = result.mixture.loc["y"]
    assert np.isnan(middle["share"]) and middle["low"] < 1 / 3 < middle["high"]
    result.save(tmp_path)
    assert "cannot be told apart" in str(result) and not result.unknown.filter(like="in_mixture").size


def test_a_small_catch_has_wide_shares_but_is_not_undetermined():
    result = origin.classify(cases.fish({"x": 40, "y": 40}), unknown=cases.fish({"x": 3, "y": 3}, 1), **QUICK)
    assert not result.undetermined


@pytest.mark.parametrize("centre", [-1.0, 11.0])
def test_a_sample_beyond_the_isoscape_is_not_mapped(slope, centre, tmp_path):
    fish = pd.DataFrame({"x": np.random.default_rng(0).normal(centre, 0.7, 50)})
    result = origin.assign(fish, slope, **GIVEN)
    assert result.mapped.empty and result.answer()[0].startswith("The sample lies beyond the isoscape")
    result.save(tmp_path / "out")
    assert not list((tmp_path / "out").rglob("*.nc")) and len(pd.read_csv(tmp_path / "out/origins.csv")) == 50
    assert len(origin.assign(fish, slope, misfit_below=0, **GIVEN).mapped) > 45


def test_animals_from_the_very_edge_and_a_few_strays_are_sound(slope):
    values = np.r_[np.random.default_rng(0).normal(0.25, 1, 200), [-20] * 8]
    assert len(origin.assign(pd.DataFrame({"x": values}), slope, **GIVEN).mapped) >= 199


def test_a_pair_of_tracers_that_no_place_has(slope):
    x = np.random.default_rng(0).uniform(2, 5, 40)
    lines = {"x": {"sd": 1}, "y": {"sd": 1}}
    assert origin.assign(pd.DataFrame({"x": x, "y": x + 3.5}), slope | {"y": slope["x"]}, tissue=lines).misfit


def known_animals(west=0.25, east=9.75, count=120):
    rng = np.random.default_rng(0)
    lon = rng.choice(np.arange(west, east + 0.1, 0.5), count)
    return pd.DataFrame({"lon": lon, "lat": rng.uniform(0, 10, count), "x": lon + rng.normal(0, 0.4, count)})


def test_a_given_line_that_known_animals_contradict_maps_nothing(slope):
    known = known_animals()
    result = origin.assign(pd.DataFrame({"x": [5]}), slope, known=known.assign(x=known["x"] + 2), **GIVEN)
    assert result.mapped.empty and "off by +1.9" in result.answer()[0]


def test_a_calibration_beyond_its_range_is_flagged(slope):
    result = origin.assign(pd.DataFrame({"x": [2, 8]}), slope, known=known_animals(east=4.25))
    assert result.animals["extrapolated"].round(2).tolist() == [0, 1] and "extrapolated" in str(result)
    assert result.calibration.loc["x", ["lowest", "highest"]].tolist() == [0.25, 4.25]


def test_the_headline_has_another_animals_map(slope):
    result = origin.validate(known_animals(4.25, 4.75), slope, tissue={"x": {"sd": 0.4}})
    quarter = result.curve.set_index("area").loc[0.25]
    assert quarter.other_animal > 0.9 > 0.3 > quarter.random_map
    assert f"Another animal's map scores {quarter.other_animal:.1%}" in result.answer()[0]
    assert "not shown to be better" in result.answer()[1]


@pytest.mark.parametrize("column", ["H_cal", "Reference scale", "d2H_scale", "standard"])
def test_reference_scales_are_not_pooled_or_crossed(slope, column):
    known, isoscape = known_animals().rename(columns={"x": "d2H"}), {"d2H": slope["x"]}
    known = known.assign(**{column: ["old", "new"] * 60}, O_cal=["a", "b", "c"] * 40)
    with pytest.raises(InputError, match=f"'{column}' holds 2 reference scales"):
        origin.validate(known, isoscape)
    with pytest.raises(InputError, match="is in new, but the known animals are in old"):
        origin.assign(pd.DataFrame({"d2H": [5], column: "new"}), isoscape, known=known, where={column: "old"})


def test_vsmow_is_not_taken_for_vpdb():
    baseline = cases.fish({"x": 20, "y": 20})
    with pytest.raises(InputError, match="in V-SMOW, but the baseline is in VPDB"):
        origin.classify(baseline.assign(ref="VPDB"), unknown=baseline.assign(ref="V-SMOW"), **QUICK)
    with pytest.raises(InputError, match="its isoscape is in VPDB"):
        origin.assign(pd.DataFrame({"d18o": [0.5], "cohort": 2000, "ref": "VSMOW"}), {"d18o": STORED})
    with pytest.raises(InputError, match="mixing line is in VSMOW"):
        origin.fit_mixing_line(pd.DataFrame({"salinity": range(30, 36), "d18o (‰ VPDB)": range(6)}))


def named_bands(path, **bands):
    with rasterio.open(cases.geotiff(path, *bands.values()), "r+") as file:
        file.descriptions = tuple(bands)
    return {"x": path}


def test_a_band_is_read_by_its_name(tmp_path):
    mean, sd = np.random.default_rng(0).uniform(1, 3, (2, 5, 5))

    def found(**bands):
        isoscape = named_bands(tmp_path / "x.tif", **bands)
        return origin.assign(pd.DataFrame({"id": ["f"], "x": [2]}), isoscape, **GIVEN).posterior("f")[
            "probability"
        ]

    for bands in (
        {"mean": mean, "mean_predVar": sd**2},
        {"var1.pred": mean, "var1.var": sd**2},
        {"se": sd, "x": mean},
    ):
        np.testing.assert_allclose(found(**bands), found(mean=mean, sd=sd), rtol=1e-5)
    for bands in ({"mean": mean, "CI95": sd}, {"variance": sd}):
        with pytest.raises(InputError, match=r"may not be one standard deviation|holds only variance"):
            found(**bands)


def test_a_prior_multiplies_the_map_and_a_finer_one_is_averaged(slope, tmp_path):
    fine = np.random.default_rng(0).exponential(size=(40, 40))
    fine[:, :4] = np.nan
    prior = cases.geotiff(tmp_path / "prior.tif", fine, step=0.25)
    fish = pd.DataFrame({"id": ["f"], "x": [2]})
    even, weighted = (
        origin.assign(fish, slope, prior=each, **GIVEN).posterior("f") for each in (None, prior)
    )
    expected = even["probability"] * fine[::-1].reshape(20, 2, 20, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(weighted["probability"], expected / expected.sum(), rtol=2e-3)


def test_odds_between_regions_follow_the_normal(cli, slope, tmp_path):
    boxes = {"West": (0, 0, 4, 10), "Middle": (4, 0, 5.25, 10), "East": (6, 0, 10, 10)}
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.box(*box).__geo_interface__}
        for name, box in boxes.items()
    ]
    (regions := tmp_path / "r.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    (tmp_path / "fish.csv").write_text("id,x\nf,4.5\n")
    options = [
        "--isoscape",
        f"x={slope['x']}",
        "--tissue",
        "x=0,1,1",
        "--regions",
        regions,
        "--out",
        tmp_path / "out",
    ]
    assert "Middle for 1" in cli("origin", "assign", tmp_path / "fish.csv", *options).out
    odds = pd.read_csv(tmp_path / "out/odds.csv").set_index(["first", "second"])
    assert odds.loc[("West", "East"), "odds"] == pytest.approx(
        stats.norm.cdf(-0.5) / stats.norm.cdf(-1.5), rel=0.03
    )
    assert odds.loc[("West", "Middle"), "area_ratio"] == pytest.approx(4 / 1.25)
    turned = origin.assign(tmp_path / "fish.csv", slope, regions=regions, **GIVEN).odds("East", "West")
    assert turned["odds"].item() == pytest.approx(1 / odds.loc[("West", "East"), "odds"])

import json

import numpy as np
import pandas as pd
import pytest

from migrata import InputError, origin

FLAT = origin.MixingLine(slope=0.5, intercept=-17.5)


def test_the_mackerel_equation_by_hand():
    found = origin.otolith_d18o([[20], [np.nan]], [35, 33], FLAT, "nakamura2020")
    np.testing.assert_allclose(found, [[-0.54, -1.54], [np.nan, np.nan]])
    assert origin.otolith_d18o(20, 35, FLAT, origin.Fractionation(a=-0.2, b=4)) == pytest.approx(0)


@pytest.mark.parametrize(("preset", "a", "b"), [("hoie2004", 16.75, -27.09), ("kim2007", 17.88, -31.14)])
def test_alpha_is_between_otolith_and_water_on_one_scale(preset, a, b):
    on_vsmow = 1.03091 * origin.otolith_d18o(10, 33, FLAT, preset) + 30.91
    assert 1000 * np.log((1000 + on_vsmow) / (1000 - 1)) == pytest.approx(a * 1000 / 283.15 + b)


def test_the_presets_agree_roughly_where_they_overlap():
    found = [origin.otolith_d18o(18, 35, FLAT, name) for name in ("nakamura2020", "hoie2004", "kim2007")]
    assert np.ptp(found) < 0.25


def test_kelvin_and_unknown_presets_are_refused():
    with pytest.raises(InputError, match="not in Celsius"):
        origin.otolith_d18o(283, 35, FLAT, "kim2007")
    with pytest.raises(InputError, match="Did you mean 'hoie2004'"):
        origin.otolith_d18o(10, 35, FLAT, "hoie")


@pytest.mark.parametrize(
    ("name", "box", "least"),
    [
        ("gulf_of_st_lawrence", (-70, 45.5, -59, 51), 20),
        ("st_lawrence_with_estuary", (-72, 45.5, -59, 51), 0),
        ("scotian_shelf_and_south", (-76, 36, -57, 45.4999), 30),
        ("open_north_atlantic", (315, 30, 350, 60), 30),
    ],
)
def test_fitted_lines_match_the_reference(shared, name, box, least):
    expected = json.loads(shared("data/origin/reference/mixing_line_fits.json").read_text())[name]
    samples = shared("data/origin/seawater_d18o_north_atlantic.csv")
    line = origin.fit_mixing_line(samples, origin.Outline(box=box), min_salinity=least)
    wanted = [expected[key] for key in ("n", "slope", "intercept", "residual_sd")]
    assert [line.samples, line.slope, line.intercept, line.sd] == pytest.approx(wanted, abs=1e-4)


def test_a_lost_minus_sign_stops_a_mixing_line():
    water = pd.DataFrame({"salinity": np.linspace(20, 34, 30)})
    water["d18o"] = np.random.default_rng(0).normal(water["salinity"] / 2 - 17, 0.2)
    water.loc[4, "d18o"] *= -1
    with pytest.raises(InputError, match="line 5: "):
        origin.fit_mixing_line(water)
    assert origin.fit_mixing_line(water, keep_outliers=True).sd > 1

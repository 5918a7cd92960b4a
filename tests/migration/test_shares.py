"""What shares of arrival count, how sure they are, and how they are written."""

import numpy as np
import pytest

from migrata import migration
from migrata.migration.simulation.wording import interval_text, percent
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box
from tests.migration.test_report import figure, words

SPEED = DEGREE / DAY  # a degree a day
WALL = box(1.9, 3.9, -1.5, 1.5)
STEADY = {"points": [[1, 0]], "rate": "240 per day"}


@pytest.fixture(scope="module")
def ocean():
    return seas.sea(east=SPEED)


def test_a_small_weighted_share_has_the_interval_that_the_seeds_show(ocean):
    keys = {"release__count": 300, "release__weight": 1e6, "fish__mortality": "8 per day", "days": 2}
    keys |= {"transport__diffusivity": "300 m2/s", "ground": {"polygon": WALL}}
    swept = migration.sweep(seas.scenario(**keys), {"seeds": 30}, ocean=ocean)
    runs = swept.runs
    width = (runs["arrived_high"] - runs["arrived_low"]).mean()
    assert width == pytest.approx(3.92 * runs["arrived"].std(), rel=0.35)
    [mean] = swept.means.itertuples()
    assert mean.arrived_high - mean.arrived_low == pytest.approx(width / np.sqrt(30), rel=0.1)
    result = seas.swim(ocean, **keys)
    low, high = result.summary()["arrived_interval"]
    assert result.connectivity[["low", "high"]].to_numpy()[0] == pytest.approx([low, high])
    assert (
        high < 0.001 and interval_text(low, high) in str(result) and interval_text(low, high) in words(result)
    )


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0, "0.0%"),
        (0.482, "48.2%"),
        (0.0067, "0.67%"),
        (1.24e-6, "0.00012%"),
        (3e-12, "3.0e-10%"),
        (0.9999, ">99.9%"),
    ],
)
def test_a_share_is_written_so_that_it_can_be_read(share, text):
    assert percent(share) == text


def test_the_ends_of_a_narrow_interval_differ():
    assert interval_text(0.000671, 0.000674) == "0.0671% to 0.0674%"


@pytest.mark.parametrize(
    "limit",
    [
        {"ground__window": "24-30 h"},
        {"fish__stages": [{"name": "egg", "until_age": "24 h"}, {"name": "larva", "until_age": "30 h"}]},
        {
            "fish__stages": [
                {"name": "egg", "until_degree_days": 5},
                {"name": "larva", "until_degree_days": 7},
            ]
        },
    ],
    ids=["window", "ages", "degree-days"],
)
def test_all_that_had_time_to_settle_did(ocean, limit):
    result = seas.swim(ocean, days=2, release=STEADY, ground={"polygon": WALL}, **limit)
    summary = result.summary()
    assert summary["arrived"] == 1 and summary["arrived_interval"][0] > 0.98
    assert summary["unfinished"] == pytest.approx(0.5, abs=0.025) == summary["status"]["at_sea"]
    [link] = result.connectivity.itertuples()
    assert (link.share, link.released + link.late, link.unfinished) == (
        1,
        480,
        round(480 * summary["unfinished"]),
    )
    assert "Of those released in time, 100.0% arrived" in str(result)
    assert "100.0% of those released in time reached" in words(result)


def test_the_quick_among_the_late_do_not_swell_the_share(ocean):
    """The near site settles in hours, and the far one never. Counting all that finished would give 80%."""
    release = STEADY | {"points": [[1.8, 0], [0.1, 1.8]], "weight": 10}
    result = seas.swim(ocean, days=2, release=release, ground={"polygon": WALL, "window": "0-36 h"})
    assert result.summary()["arrived"] == pytest.approx(0.5)
    assert result.summary()["late"] == pytest.approx(0.75, abs=0.025)


def test_a_run_as_long_as_the_window_has_nobody_late(ocean):
    result = seas.swim(ocean, [(1, 0), (1, 1.8)], days=2, ground={"polygon": WALL, "window": "1-2 d"})
    assert (result.summary()["arrived"], result.summary()["late"]) == (0.5, 0)


def test_a_run_that_is_too_short_for_all_gives_bounds(ocean):
    keys = {"release__count": 500, "ground": {"polygon": WALL, "window": "0-3 d"}}
    result = seas.swim(ocean, [(1.5, 0), (0.1, 0)], days=1, **keys)
    assert result.summary()["arrived_interval"] == pytest.approx([0.469, 1], abs=0.001)
    assert "So far, 50.0% arrived" in str(result)


def test_a_sweep_gives_no_share_for_a_day_that_was_too_late(ocean):
    scenario = seas.scenario(days=3, release=STEADY, ground={"polygon": WALL, "window": "30-40 h"})
    swept = migration.sweep(scenario, {"by": "release_day", "seeds": 2}, ocean=ocean)
    assert swept.means["arrived"].tolist() == pytest.approx([1, 1, np.nan], nan_ok=True)
    assert "released too late to tell" in str(swept) and "released too late" in words(swept)


def test_a_share_that_a_few_lucky_particles_decide_says_so_until_there_are_more(ocean):
    keys = {"release__weight": 1e6, "fish__mortality": "40 per day", "days": 2, "output__every": "never"}
    keys |= {"transport__diffusivity": "600 m2/s", "ground": {"polygon": WALL}}
    few, many = (seas.swim(ocean, release__count=count, **keys) for count in (300, 200_000))
    assert "Release more particles" in str(few) and "Release more particles" in words(few)
    assert "Release more particles" not in str(many)


def test_without_a_window_the_late_are_pointed_out(ocean):
    assert "ground.window" in str(seas.swim(ocean, days=2, release=STEADY, ground={"polygon": WALL}))


def test_shares_of_very_unlike_size_are_drawn_on_a_logarithmic_scale(ocean):
    keys = {"release__weight": 1, "fish__mortality": "6 per day", "ground": {"polygon": WALL}}
    result = seas.swim(ocean, [(1.7, 0), (0.5, 0)], release__count=20, **keys)
    chart = figure(result, "Whiskers")
    low, high = 10 ** np.array(chart["layout"]["xaxis"]["range"])
    assert low < min(chart["data"][0]["x"]) < 1e-3 < max(chart["data"][0]["x"]) < high


@pytest.mark.parametrize(
    ("sea", "keys", "says"),
    [
        ({}, {"release__depth": "5 m"}, True),
        ({}, {"release__depth": "5 m", "transport__vertical_diffusivity": "0 m2/s"}, False),
        ({"diffusivity": 0.01}, {"release__depth": "5 m"}, False),
        ({}, {}, False),
    ],
)
def test_a_run_in_which_depth_matters_says_when_nothing_mixes(sea, keys, says):
    keys = keys or {"ocean__depth": "5 m"}
    data = seas.dataset(depths=[0, 10, 50], spacing=0.5, days=1, **sea)
    ocean = seas.Ocean.from_dataset(data, **({"depth": "5 m"} if "ocean__depth" in keys else {}))
    assert ("no vertical mixing" in str(seas.swim(ocean, days=1, **keys))) == says

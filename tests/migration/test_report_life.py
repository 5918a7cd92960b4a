"""The report, sweeps and scores of animals with a depth, stages and weights."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import label

from migrata import migration
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box
from tests.migration.test_report import matrix_of, words

STAGES = [
    {"name": "egg", "until_age": "2 d", "rise": "-0.1 mm/s"},
    {"name": "<b>larva", "mortality": "0.5 per day"},
]


def chart(result, start):
    return next(picture.chart for picture in result.report().pictures if picture.caption.startswith(start))


@pytest.fixture(scope="module")
def sinking():
    keys = {"release__count": 20, "release__weight": 50, "release__depth": "10 m", "fish__stages": STAGES}
    return seas.swim(seas.sea(east=0.2, depths=[0, 50, 100]), days=4, **keys)


@pytest.fixture
def unequal(tmp_path):
    """A fish that stands for 900 arrives in 1.3 days, one for 100 in 2.6, and two for 500 never do."""
    starts = {"lon": [2, 1, 1, 1], "lat": [-0.4, 0.4, 1.5, 1.5], "weight": [900, 100, 500, 500]}
    pd.DataFrame(starts).assign(site=list("ABBA")).to_csv(tmp_path / "starts.csv", index=False)
    grounds = {"polygons": {"south": box(3, 3.2, -0.5, 0), "north": box(3, 3.2, 0, 0.5)}}
    return seas.scenario(days=3, release={"file": tmp_path / "starts.csv"}, ground=grounds)


def test_depth_and_stages_through_time(sinking):
    sunk = 10 + 1e-4 * DAY * np.array([0, 1, 2, 2, 2])
    eggs, larvae = (bars["y"] for bars in chart(sinking, "Animals under way, by stage").data)

    assert chart(sinking, "The depth of").data[1]["y"] == pytest.approx(sunk, abs=0.4)
    assert (eggs[0], eggs[1], eggs[2]) == pytest.approx((1000, 1000, 0))
    assert larvae[2:] == pytest.approx(-2000 * np.diff(np.exp([0, -0.5, -1])), rel=1e-3)


def test_the_methods_name_each_process(sinking):
    methods = words(sinking).split("Methods")[-1]

    assert "at the start, at 10 m. Each stood for a number of animals" in methods
    assert "In the stage egg, until an age of 2 days, they rose at -0.1 mm/s." in methods
    assert "they died at a rate of 0.5 a day" in methods and "There was no vertical mixing" in methods


def test_the_slider_carries_the_concentration_downstream(sinking, tmp_path, open_report):
    drawn, easts = chart(sinking, "Animals under way (egg)"), []
    for frame in drawn.frames[:2]:
        source = frame["layout"]["images"][0]["source"]
        picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))))
        easts.append(picture.nonzero()[1].mean() / picture.shape[1] * drawn.layout["images"][0]["sizex"])
    assert easts[1] - easts[0] == pytest.approx(0.2 * DAY / 1000, abs=0.05 * DEGREE / 1000)

    sinking.save(tmp_path)
    page = open_report(tmp_path / "report.html")
    plot = page.locator("figure", has_text="under way (egg)").locator(".plot")
    plot.scroll_into_view_if_needed()
    before = plot.locator("image").first.evaluate("image => image.href.baseVal")
    plot.locator(".updatemenu-button", has_text="Play").click()
    page.wait_for_function(
        "([p, old]) => p.querySelector('image').href.baseVal != old", arg=[plot.element_handle(), before]
    )
    assert "<b>larva" in page.inner_text("body")


def test_every_share_counts_by_weight(unequal):
    result = migration.simulate(unequal, ocean=seas.sea(east=1))

    text = words(result)
    assert "stood for 2,000 animals, 50.0% reached a ground" in text and "median of 1.3 days" in text
    assert "From 16.7% (B) to 64.3% (A)" in text and "with 90.0% of arrivals" in text
    assert np.ravel(matrix_of(result)) == pytest.approx([9 / 14, 0, 0, 1 / 6], abs=1e-6)


def test_sweeps_and_scores_count_by_weight(unequal):
    ocean = seas.sea(east=1)
    survey = pd.DataFrame({"lon": [3, 3, 3.33], "lat": [-0.4, 0.4, 1.5], "abundance": [9, 1, 10]})
    dated = survey.assign(time=["2020-01-03 20:00", "2020-01-03 20:00", "2020-01-04 00:00"])

    [run] = migration.sweep(unequal, {}, ocean=ocean).runs.itertuples()

    assert (run.arrived, run.at_sea) == (0.5, 0.5) and run.effective_fish == pytest.approx(2000**2 / 1.32e6)
    for table in (survey, dated):
        settings = {"file": "x", "cell": "20 km", "covers": "part"}
        scores = migration.score(unequal.changed({"survey": settings}), table, ocean=ocean).scores
        assert scores.set_index("swimmer").loc["passive", "overlap"] == pytest.approx(1, abs=0.01)


def test_fish_in_cells_far_smaller_than_a_pixel_are_not_lost_from_the_map():
    ocean = seas.sea(spacing=0.004, days=1, temperature=None, salinity=None)
    points = [(0.1 + 0.2 * n, -1.9 + 0.2 * n) for n in range(20)]

    source = chart(seas.swim(ocean, points, days=1), "Recorded positions").layout["images"][0]["source"]

    assert label(np.asarray(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1])))))[1] == 20

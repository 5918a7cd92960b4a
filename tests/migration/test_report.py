"""The report of `simulate` and `evolve`, its maps, and positions along the coast."""

import base64
import datetime as dt
import html
import io
import json
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

from migrata import migration
from migrata.migration.coastline import Coastline
from migrata.migration.evolution.verdict import ranked, verdict
from migrata.migration.report import rasters, sampling
from migrata.migration.report.answer import median_interval
from migrata.migration.report.routes import RouteSample
from migrata.migration.report.sea_map import sea_map
from migrata.migration.simulation.fates import Fates
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.report import page_of
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, START, box
from tests.ocean import analytic

SCRIPT = "<script>window.hacked=1</script>"
EAST_COAST = {"ground": {"polygon": box(3, 4, -1.5, 1.5)}}
# At 1 m/s a degree takes 1.29 days: from 1 E the ground is 2.57 days off, and from 2 E half that.
EASTWARD = {**seas.heading(90, "1 m/s"), **EAST_COAST}


def later(days):
    return START + dt.timedelta(days=days)


def words(result):
    page = re.sub(r"<script.*?</script>|<style.*?</style>", "", page_of(result).html(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def figures(result):
    """Each figure by its caption."""
    found = re.findall(r'json">(.*?)</script>\n<figcaption>(.*?)</figcaption>', page_of(result).html())
    return {html.unescape(caption): json.loads(spec) for spec, caption in found}


def figure(result, start):
    return next(spec for caption, spec in figures(result).items() if caption.startswith(start))


def matrix_of(result):
    """The shares that the connectivity chart shows."""
    [chart] = [each.chart for each in page_of(result).pictures if "settled on each ground" in each.caption]
    shades = chart.data[0].z
    return np.nan_to_num(10**shades if chart.layout.coloraxis.colorbar.tickvals else shades)


def colour_at(chart, layer, lon, lat):
    image, (x, y) = chart.figure.layout.images[layer], chart.project(lon, lat)
    picture = Image.open(io.BytesIO(base64.b64decode(image.source.split(",")[1]))).convert("RGBA")
    place = (x - image.x) / image.sizex * picture.width, (image.y - y) / image.sizey * picture.height
    return picture.getpixel(tuple(map(int, place)))


@pytest.fixture(scope="module")
def ocean():
    return seas.sea(temperature=lambda x, y, t: 2 + x + t / DAY, land=lambda x, y: x > 3.55)


@pytest.fixture(scope="module")
def two_waves(ocean):
    """The second wave has two days: time enough from 2 E, but not from 1 E."""
    waves = [{"time": START, "share": 0.5}, {"time": later(3), "share": 0.5}]
    return seas.swim(ocean, [(1, -1.2), (2, 0.9)], release__count=20, release__waves=waves, **EASTWARD)


@pytest.fixture(scope="module")
def evolved(ocean):
    keys = {"behaviour__kind": "network", "fish__speed": "1 m/s", "transport__diffusivity": "50 m2/s"}
    search = {"generations": 2, "candidates": 4, "trials": 2, "train_on": "own"}
    scenario = seas.scenario([(1, -1), (2, 1)], release__count=30, evolution=search, **keys, **EAST_COAST)
    return migration.evolve(scenario, ocean=ocean, threads=1)


def test_leads_with_the_share_its_interval_and_the_days(two_waves):
    # Wilson's interval for 30 of 40 is 59.8% to 85.8%.
    answer = "75.0% reached the ground (95% interval 59.8% to 85.8%), in a median of 1.3 days."
    assert answer in words(two_waves)[:350]
    assert "fixed heading of 90°" in words(two_waves)


def test_arrival_by_site_wave_and_stretch(two_waves):
    text = words(two_waves)
    assert "From 50.0% (1E 1.2S) to 100.0% (2E 0.9N)" in text
    assert "From 50.0% (4 Jan) to 100.0% (1 Jan)" in text
    assert re.search(r"The busiest stretch was 0\.75-1\.12 N, with 66\.7% of arrivals", text)
    shares = figure(two_waves, "Stretches of")["data"][0]["x"]
    np.testing.assert_allclose(shares, [1 / 3, 0, 0, 0, 0, 0, 2 / 3, 0])


def test_dots_are_where_the_fish_are_on_the_day(two_waves):
    under_way, arrived, stopped = RouteSample.of(two_waves).dots(2)
    np.testing.assert_allclose(under_way[0], np.full(10, 1 + 2 * DAY / DEGREE), atol=1e-3)
    np.testing.assert_allclose(arrived[0], np.full(10, 3), atol=0.04)
    assert not len(stopped[0])


def test_routes_from_a_file_are_those_from_memory(ocean, tmp_path):
    scenario = seas.scenario(release__count=700, transport__diffusivity="200 m2/s")
    held, streamed = (
        RouteSample.of(migration.simulate(scenario, ocean=ocean, trajectory_file=file, threads=1))
        for file in (None, tmp_path / "routes.nc")
    )
    assert held.values["lon"].shape == (300, 6)
    for name in ("lon", "lat", "temperature"):
        np.testing.assert_array_equal(held.values[name], streamed.values[name])


@pytest.mark.parametrize("width", [1200, 380])
def test_the_slider_moves_the_fish_and_the_temperature(evolved, tmp_path, open_report, width):
    evolved.save(tmp_path / "run")
    page = open_report(tmp_path / "run" / "report.html", width)
    plot = page.locator(".plot").first

    def shown():
        pictures = plot.evaluate("p => [...p.querySelectorAll('image')].map(i => i.href.baseVal)")
        dots = plot.evaluate("p => [...p.querySelectorAll('.point')].map(i => i.getAttribute('transform'))")
        return pictures, dots

    def slide_to(end, date):
        rail = plot.locator(".slider-rail-touch-rect")
        rail.click(position={"x": 3 + end * (rail.bounding_box()["width"] - 6), "y": 8}, force=True)
        plot.locator(".slider-group > .slider-label", has_text=date).wait_for()
        page.wait_for_function("p => p._transitionData._frameQueue?.length === 0", arg=plot.element_handle())
        page.wait_for_timeout(300)
        return shown()

    ((late, coast), ends), ((early, same_coast), starts) = slide_to(1, "Jan"), slide_to(0, "1 Jan 2020")
    assert early != late and coast == same_coast and starts != ends
    plot.locator(".updatemenu-button", has_text="Play").click()
    page.wait_for_function(
        "([p, late]) => p.querySelector('image').href.baseVal == late", arg=[plot.element_handle(), late]
    )


def test_an_evolution_shows_its_rivals_and_says_that_it_was_cut_short(evolved):
    text = words(evolved)
    assert "2 of 2 populations ran out of generations (2)" in text.split("Routes")[0]
    assert "On the optimal route" in text.split("Routes")[0]
    assert "taught to follow the optimal route" in text
    assert "4 candidates a generation, each tried on 2 fish" in text
    rivals = [evolved.baselines[name]["arrived"] for name in ranked(evolved.baselines)]
    assert figure(evolved, "The same fish")["data"][0]["x"] == [evolved.summary()["arrived"], *rivals]
    assert len(figure(evolved, "Measured during training")["data"]) == 6


def test_a_rule_shows_its_parameters_in_a_held_out_season(ocean):
    def rule(senses, parameters, memory):
        return parameters.bearing

    search = {"generations": 2, "candidates": 4, "trials": 2, "score_on": ["2020-01-06"]}
    keys = {"behaviour": {"kind": "custom", "parameters": {"bearing": [80, 100]}}, "evolution": search}
    scenario = seas.scenario(days=4, release__count=5, fish__speed="1 m/s", **keys, **EAST_COAST)
    result = migration.evolve(scenario, ocean=ocean, rule=rule, threads=1)
    text = words(result)
    assert f"bearing {result.parameters['bearing'].iloc[0]:.4g} 80 to 100" in text
    assert "06 held out 100.0%" in text and "held-out seasons (2020-01-06" in text


def test_pooled_seasons_line_up_on_the_first(ocean):
    search = {"generations": 1, "candidates": 4, "trials": 2, "train_on": ["2020-01-01", "2020-01-06"]}
    keys = {"behaviour__kind": "network", "fish__speed": "1 m/s", "evolution": search}
    result = migration.evolve(seas.scenario(days=4, release__count=5, **keys, **EAST_COAST), ocean=ocean)
    text = words(result)
    assert "Of 10 evolved fish" in text and "all the fish of the first season" in text
    assert "Arrival by release date" not in text


@pytest.mark.parametrize(
    ("ours", "theirs", "fish", "expected"),
    [
        ((0.97, 20), (0.62, 18), 1000, "Evolution beat the best fixed heading (62.0% arrived"),
        ((0.62, 15), (0.97, 20), 1000, "did worse"),
        ((0.8, 20), (0.6, 20), 10, "did not beat"),
        ((1, 17), (1, 20), 1000, "in speed only"),
        ((1, 19.9), (1, 20), 1000, "did not beat"),
        ((1, 23), (1, 20), 1000, "were slower"),
        ((0, None), (0, None), 1000, "did not beat"),
    ],
)
def test_the_verdict_claims_no_more_than_the_figures_show(ours, theirs, fish, expected):
    ours, theirs = ({"arrived": share, "median_days": days} for share, days in (ours, theirs))
    assert expected in verdict(ours, "heading", theirs, fish, days_error=0.25)


def test_the_interval_of_the_median_covers_it():
    intervals = np.array(
        [median_interval(row, np.ones(60)) for row in np.random.default_rng(1).normal(size=(2000, 60))]
    )
    assert 0.94 < np.mean((intervals[:, 0] < 0) & (intervals[:, 1] > 0)) < 0.98
    assert median_interval(np.arange(5.0), np.ones(5)) is None


def test_warns_of_unevolved_networks(ocean):
    result = seas.swim(ocean, behaviour__kind="network", fish__speed="0.1 m/s", **EAST_COAST)
    assert "These networks are unevolved" in words(result).split("Routes")[0]


def test_warns_of_fish_that_left(ocean, two_waves):
    lost = words(seas.swim(ocean, **seas.heading(270)))
    assert "100.0% of the fish left the domain" in lost
    assert "use files that reach further" in lost
    assert "larger" not in lost
    assert "left the domain" not in words(two_waves)


def test_one_fish_with_no_ground_temperature_or_trajectories(tmp_path, open_report):
    result = seas.swim(seas.sea(east=0.1, temperature=None, salinity=None), output__every="never")
    result.save(tmp_path / "run")
    text = open_report(tmp_path / "run" / "report.html").inner_text("body")
    assert "43.2 km from its start" in text
    assert not re.search(r"\bnan\b|None|emperature|Arrival", text)


def test_a_fish_that_never_moves(ocean):
    assert "100.0% reached the ground" in words(seas.swim(ocean, [(3.2, 0)], **EAST_COAST))
    assert "0.0% reached the ground (95% interval 0.0% to 79.3%)." in words(seas.swim(ocean, **EAST_COAST))


def test_a_backward_run_counts_its_dates_down():
    time = {"start": later(8), "end": later(3), "step": "1 h", "backward": True}
    ocean = seas.sea(east=-1, temperature=lambda x, y, t: t / DAY)
    result = seas.swim(ocean, time=time, **EAST_COAST)
    steps = figure(result, "The routes")["layout"]["sliders"][0]["steps"]
    assert [step["label"] for step in steps] == [f"{day} Jan 2020" for day in (9, 8, 7, 6)]
    assert "backward in time" in words(result) and "The median date was 6 Jan 2020" in words(result)
    assert sea_map(result.world, temperature_at=1.5 * DAY).figure.data[-1]["marker"]["cmin"] == pytest.approx(
        6
    )


def test_a_hundred_named_sites_each_with_its_own_time(ocean, tmp_path, open_report):
    starts = pd.DataFrame(
        {"lon": 2, "lat": np.linspace(-1, 1, 100), "site": [f"{SCRIPT}{n}" for n in range(100)]}
    )
    starts.assign(time=pd.date_range("2020-01-01", periods=100, freq="13min")).to_csv(
        tmp_path / "s.csv", index=False
    )
    grounds = {"polygons": {"<b>south": box(3, 4, -1.5, 0), SCRIPT: box(3, 4, 0, 1.5)}}
    growing = {"fish__length": "10 mm", "fish__growth": {"rate": "1 mm/d"}, "ground": grounds}
    result = seas.swim(ocean, release={"file": tmp_path / "s.csv"}, **(EASTWARD | growing))
    assert matrix_of(result).tolist() == [[1, 0]] * 50 + [[0, 1]] * 50
    assert re.search(r"grew by 1\.(29|3)\d? mm", words(result))
    result.save(tmp_path / "run")
    page = open_report(tmp_path / "run" / "report.html", 380)
    assert page.evaluate("window.hacked") is None
    assert "<b>south" in page.locator(".xtick").all_text_contents()
    assert sum(text.startswith("from 1 Jan") for text in page.locator(".ytick").all_text_contents()) == 8


def test_thousands_of_sites_and_grounds_are_pooled_with_their_neighbours(ocean, tmp_path):
    lat = np.random.default_rng(0).permutation(np.linspace(-1.49, 1.49, 3000))
    starts = pd.DataFrame({"lon": 2.9, "lat": lat, "site": [f"s{number}" for number in range(3000)]})
    starts.to_csv(tmp_path / "s.csv", index=False)
    strips = {
        f"g{n}": box(3, 3.4, south, south + 0.02) for n, south in enumerate(np.arange(-1.5, 1.49, 0.02))
    }
    keys = EASTWARD | {"ground": {"polygons": strips}}

    result = seas.swim(ocean, days=1, release={"file": tmp_path / "s.csv"}, **keys)

    matrix = matrix_of(result)
    assert matrix.shape == (16, 16) and matrix.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.diag(matrix).mean() > 0.9  # they swim due east, and both axes run from south to north
    assert len(figure(result, "Each site, coloured")["data"][-1]["text"]) == 3000


def test_millions_of_fish_are_counted_exactly_in_little_memory(two_waves, monkeypatch):
    page_of(two_waves)  # which imports the libraries
    copies = 50_000
    final, fish = (table.iloc[np.tile(np.arange(40), copies)] for table in (two_waves.final, two_waves.fish))
    tables = (table.assign(id=np.arange(len(table))).reset_index(drop=True) for table in (final, fish))
    monkeypatch.setattr(two_waves.world.releases, "count", 40 * copies)
    many = replace(two_waves, fates=Fates(*tables, two_waves.fates.ends * copies), recorded=None)
    tracemalloc.start()
    page = page_of(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (final.memory_usage().sum() + fish.memory_usage().sum()) / 3
    assert "From 50.0% (1E 1.2S) to 100.0%" in page.html() and "sample of 50,000" in page.html()
    assert len(page.html()) < 7e6


@given(st.integers(1, 10**8), st.integers(1, 500))
def test_a_sample_is_in_order_and_without_repeats(total, most):
    rows = sampling.spread(total, most)
    assert len(rows) == min(total, most) and (np.diff(rows) > 0).all() and 0 <= rows[0] <= rows[-1] < total


@pytest.mark.parametrize("layout", ["regular", "polar_stereographic", "roms"])
@pytest.mark.parametrize("west", [10, 170])
def test_land_and_temperature_lie_in_their_places_on_any_grid(layout, west):
    fields = {"land": lambda lon, lat: (lon - west) % 360 > 14, "temperature": lambda lon, lat, t: lat - 70}
    data = getattr(analytic, layout)(lon=(west, west + 20), km=20, **fields)
    world = World.of(seas.scenario([(west + 5, 72)], days=1), Ocean.from_dataset(data))
    chart = sea_map(world, [west + 4, west + 17], [71.5, 74.5], temperature_at=0)
    assert colour_at(chart, 1, west + 15.5, 73)[3] == 255 and colour_at(chart, 1, west + 12.5, 73)[3] == 0
    scale, stops = (
        chart.figure.data[-1].marker,
        np.array([ImageColor.getrgb(c) for c in rasters.THERMAL]),
    )
    for lon, lat in (west + 6, 72), (west + 12, 74):
        places = np.linspace(scale.cmin, scale.cmax, len(stops))
        expected = [np.interp(lat - 70, places, part) for part in stops.T]
        np.testing.assert_allclose(colour_at(chart, 0, lon, lat)[:3], expected, atol=8)


@pytest.mark.parametrize(
    ("west", "ground", "names"),
    [
        (0, box(0, 8, -0.5, 0.5), ["0-2 E", "2-4 E", "4-6 E", "6-8 E"]),
        (175, box(175, -177, -0.5, 0.5), ["175-177 E", "177-179 E", "179 E-179 W", "179-177 W"]),
        (0, box(3, 4, -4, 4), ["4-2 S", "2-0 S", "0-2 N", "2-4 N"]),
    ],
)
def test_sectors_read_as_places(west, ground, names):
    ocean = seas.sea(lon=(west - 1, west + 9), lat=(-5, 5), spacing=0.25, days=1)
    world = World.of(seas.scenario([(west + 1, 2)], days=1, ground={"polygon": ground}), ocean)
    coast = Coastline(world)
    assert coast.sector_names(4) == names
    corners = np.array(ground)[[0, 2]].T
    assert coast.sector_of(*corners, 4).tolist() == [0, 3]
    assert coast.along(*corners) == pytest.approx([0, 8 * DEGREE / 1000], rel=0.01, abs=2)


def test_sectors_of_a_ragged_coast_are_in_order_and_hold_what_they_name():
    ocean = seas.sea(days=1, land=lambda x, y: np.sin(9 * x) + np.cos(7 * y) + x - y > 3)
    world = World.of(seas.scenario(days=1, ground={"polygon": box(1.5, 3.5, -1, 1.1)}), ocean)
    coast = Coastline(world)
    names = coast.sector_names(8)
    signed = [[float(n) * (-1 if side in "SW" else 1) for n, side in ends(name)] for name in names]
    assert all(low < high for low, high in signed)
    middles = np.mean(signed, axis=1)
    assert coast.sector_of(middles, middles, 8).tolist() == list(range(8))


def ends(name):
    return [(n, side or name[-1]) for n, side in re.findall(r"([\d.]+)(?: (\w))?", name)]


@pytest.mark.parametrize(
    "points", [[(-170, 0), (-60, 40), (20, -50), (120, 10)], [(0, 86), (180, 86)], [(-45, -40), (-45, 75)]]
)
def test_a_map_round_the_world_or_over_the_pole_holds_its_routes(points):
    ocean = seas.sea(
        lon=(-180, 178), lat=(-80, 88), spacing=2, days=5, east=0.2, temperature=lambda x, y, t: y
    )
    spec = figure(seas.swim(ocean, points), "The routes")
    for axis in "xy":
        drawn = np.frombuffer(base64.b64decode(spec["data"][0][axis]["bdata"]), "<f4")
        low, high = spec["layout"][f"{axis}axis"]["range"]
        assert np.isnan(drawn).sum() == len(points) and low <= np.nanmin(drawn) <= np.nanmax(drawn) <= high


def test_an_evolution_with_a_survey_shows_its_agreement(evolved, ocean, tmp_path):
    stations = pd.DataFrame({"lon": 3.1, "lat": np.linspace(-1.4, 1.4, 8), "density": np.arange(1, 9)})
    stations.to_csv(tmp_path / "survey.csv", index=False)
    scenario = evolved.scenario.changed({"survey": {"file": tmp_path / "survey.csv"}})
    text = words(migration.evolve(scenario, ocean=ocean, threads=1))
    assert "Against the survey" in text and "the survey's 8 rows" in text.split("Methods")[-1]

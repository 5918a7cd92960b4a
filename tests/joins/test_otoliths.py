import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from migrata import joins, migration
from migrata.core.errors import InputError
from migrata.joins.otoliths.chemistry import BandErrors
from tests.cures import asked
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE

# With salinity 35 the water is at 0 permil, so the otolith is at -0.25 times the temperature.
SIMPLE = {"fractionation": {"a": -0.25, "b": 0}, "mixing": {"slope": 0.5, "intercept": -17.5, "sd": 0}}
PRECISE = SIMPLE | {"analytical_sd": 0.05, "population_sd": 0, "bands": {"A": "0-4 d", "B": "4-8 d"}}
EVERYWHERE = {"polygon": seas.box(0.8, 3.2, -1, 1), "count": 6000}


@pytest.fixture(scope="module")
def ramp():
    """Still water that warms by 4 C a degree eastward, so the otolith reads minus the longitude."""
    return seas.sea(temperature=lambda x, y, t: 4 * x)


def profile(**columns):
    return pd.DataFrame({"fish_id": "a", "age_range": ["A", "B"], "d18o": [-2.0, -2.0]} | columns)


def locate(ocean, table, settings=PRECISE, check=0, threads=1, **keys):
    scenario = seas.scenario(days=8, step="6 h", **{"release": EVERYWHERE} | keys)
    return joins.locate(scenario, settings, table, ocean=ocean, check=check, threads=threads)


@pytest.mark.parametrize("step", ["1 h", "7 h", "30 h"])
def test_a_band_is_the_mean_along_the_route_from_the_fishs_own_release(ramp, step):
    late = [{"time": "2020-01-02T05:00:00Z", "share": 1}]
    scenario = seas.scenario(days=10, step=step, release__waves=late, **seas.heading(90, "0.25 m/s"))
    settings = SIMPLE | {"age_at_release": "10 d", "bands": {"A": "12-14 d", "B": "14-18 d"}}

    recorded = joins.record_otoliths(scenario, settings, ocean=ramp)

    middles = 1 + 0.25 * np.array([3, 6]) * DAY / DEGREE
    assert recorded.profiles["true_d18o"].tolist() == pytest.approx(-middles, abs=1e-4)
    assert recorded.profiles["true_lon"].tolist() == pytest.approx(middles, abs=1e-4)


def test_a_fish_that_arrives_goes_on_recording_where_it_landed_and_a_lost_one_stops():
    ocean = seas.sea(temperature=lambda x, y, t: 4 * x + t / DAY)
    ground = {"polygon": seas.box(1.5, 2, -0.5, 0.5)}
    scenario = seas.scenario([(1, 0), (3.5, 1)], days=8, ground=ground, **seas.heading(90))

    profiles = joins.record_otoliths(scenario, SIMPLE | {"bands": {"B": "4-8 d"}}, ocean=ocean).profiles

    assert profiles["fish_id"].tolist() == [0]
    assert profiles.loc[0, ["true_lon", "true_d18o"]].tolist() == pytest.approx(
        [1.5, -(1.5 + 6 / 4)], abs=1e-3
    )


def test_a_daily_dive_is_averaged_over_the_whole_day(tmp_path):
    (tmp_path / "dive.csv").write_text("hour,depth_m\n0,0\n10,0\n12,100\n14,0\n")
    ocean = seas.sea(depths=[0, 100], temperature=lambda x, y, t, z: 12 - 0.12 * z)
    scenario = seas.scenario([(0, 0)], step="30 min", fish__depth_curve=tmp_path / "dive.csv")

    profiles = joins.record_otoliths(scenario, SIMPLE, ocean=ocean).profiles

    assert profiles["true_d18o"].tolist() == pytest.approx([-0.25 * 11], abs=1e-3)


def test_each_region_has_its_own_mixing_line():
    west = {"region": {"box": [0, -2, 2, 2]}, "slope": 0.5, "intercept": -16.5}
    scenario, settings = seas.scenario([(1, 0), (3, 0)]), SIMPLE | {"mixing": [west, SIMPLE["mixing"]]}
    profiles = joins.record_otoliths(scenario, settings, ocean=seas.sea()).profiles
    assert profiles["true_d18o"].tolist() == pytest.approx([-0.25, -1.25], abs=1e-5)
    with pytest.raises(InputError, match="has no mixing line"):
        joins.record_otoliths(scenario, SIMPLE | {"mixing": [west]}, ocean=seas.sea())


@given(st.floats(0.01, 2), st.floats(0, 2), st.lists(st.floats(-3, 3), min_size=2, max_size=7))
def test_the_scatter_is_a_normal_with_a_shared_part(own, shared, residuals):
    r, scatter = np.array(residuals), BandErrors(own, shared)
    covariance, others = own * np.eye(len(r)) + shared, len(r) - 1
    assert scatter.misfit(r.sum(), r @ r, len(r)) == pytest.approx(
        r @ np.linalg.solve(covariance, r), abs=1e-8
    )
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    assert scatter.offset(r[1:].sum(), others) == pytest.approx(slopes @ r[1:], abs=1e-8)
    assert scatter.sd_of_another(others) ** 2 == pytest.approx(own + shared - slopes @ covariance[0, 1:])


def test_in_still_water_the_map_is_the_normal_posterior(ramp):
    located = locate(ramp, profile(d18o=[-1.9, -2.1]), PRECISE | {"analytical_sd": 0.2})

    along, sd = located.maps["probability"].isel(animal=0, age=1).sum("lat"), 0.2 / np.sqrt(2)
    assert float(along @ along["lon"]) == pytest.approx(2, abs=0.01)
    assert float(along @ (along["lon"] - 2) ** 2) ** 0.5 == pytest.approx(sd, rel=0.06)
    exact = 2 * stats.norm.ppf(0.95) * sd * 2 * (DEGREE / 1000) ** 2
    assert located.positions["region_km2"].tolist() == pytest.approx([exact] * 3, rel=0.15)


def test_a_capture_and_a_hatch_date_narrow_the_routes():
    ocean = seas.sea(temperature=lambda x, y, t: 4 * x + t / DAY)
    waves = [{"time": f"2020-01-0{day}T00:00:00Z", "share": 0.5} for day in (1, 5)]
    known = {"capture_day": 4, "capture_lon": 2, "capture_lat": 0.5, "hatch_date": "2020-01-05"}
    table = pd.DataFrame([{"fish_id": "a", "age_range": "0-4", "d18o": -3.5} | known])

    located = locate(ocean, table, PRECISE | {"hatch_sd": "0.5 d"}, release=EVERYWHERE | {"waves": waves})

    assert located.positions[["lon", "lat"]].mean().tolist() == pytest.approx([2, 0.45], abs=0.07)


def test_regions_hold_new_fish_as_often_as_they_say_also_across_the_date_line():
    ocean = seas.sea(lon=(177, 183), temperature=lambda x, y, t: 12 + 4 * np.sin(2 * x) + 3 * y, east=0.1)
    scenario = seas.scenario(
        days=8,
        step="6 h",
        release={"polygon": seas.box(178.5, 181, -1, 1), "count": 400},
        transport__diffusivity="500 m2/s",
    )
    caught = joins.record_otoliths(scenario, PRECISE, ocean=ocean).profiles

    located = joins.locate(
        scenario.changed({"release.count": 40_000}), PRECISE, caught, check=100, ocean=ocean
    )

    likely = located.maps["likely"].reindex(animal=caught["fish_id"].astype(str).unique(), fill_value=0)
    held = [
        likely.sel(animal=str(row.fish_id), age=(row.from_day + row.to_day) / 2)
        .sel(lon=row.true_lon % 360, lat=row.true_lat, method="nearest")
        .item()
        for row in caught.itertuples()
    ]
    assert np.mean(held) == pytest.approx(0.9, abs=0.035)
    assert located.held_out["coverage"] == pytest.approx(0.9, abs=0.035)
    own, routes, isoscape = located.check["median_km2"]
    assert own < 0.5 * min(routes, isoscape)


def test_an_error_model_that_is_too_tight_is_found_out(ramp):
    noisy = np.random.default_rng(1).normal(-2, 0.15, 120)
    table = profile(fish_id=np.arange(120) // 2, age_range=["A", "B"] * 60, d18o=noisy)
    assert any("regions are too small" in note for note in locate(ramp, table).notes)


def test_fish_that_cannot_be_mapped_are_kept_with_their_reason(ramp, tmp_path):
    rows = [
        ("=1+1", "A", -2, 2020),
        ("=1+1", "b ", None, 2020),
        ("hot", "A", -9, 2020),
        ("old", "8-20", -2, 2020),
        ("past", "A", -2, 2015),
        ("blank", "A", None, 2020),
    ]
    located = locate(ramp, pd.DataFrame(rows, columns=["fish_id", "age_range", "d18o", "year_class"]))
    located.save(tmp_path)

    flags = ["", "like no route", "older than the run", "of another year class", "no d18o"]
    assert located.fish["flag"].tolist() == flags
    assert pd.read_csv(tmp_path / "fish.csv")["fish_id"][0] == "'=1+1"
    assert len(pd.read_csv(tmp_path / "left_out.csv")) == 2


def test_a_name_stays_text_in_the_report(ramp, tmp_path, open_report):
    name = "<script>document.title='run'</script><b>x</b>"
    locate(ramp, pd.concat([profile(fish_id=name), profile()])).save(tmp_path)
    page = open_report(tmp_path / "report.html")
    assert page.title() != "run" and name in page.inner_text("table")
    assert page.locator(".updatemenu-item-text").first.text_content() == f"Fish {name}"


@pytest.mark.parametrize("column", ["otolith_id", "Kala"])
def test_a_profile_is_its_fishs_whatever_names_the_samples(ramp, column):
    table = profile(d18o=[-1.9, -2.1])
    named = table.rename(columns={"fish_id": column}).assign(sample_id=["s1", "s2"])

    def located(**reading):
        return locate(ramp, named, PRECISE | reading)

    [found] = asked(located) if column == "Kala" else [located()]
    assert found.maps.equals(locate(ramp, table).maps)


def test_repeats_of_a_band_are_averaged(ramp):
    twice = pd.concat([profile(d18o=[-1.75, -2.25]), profile(d18o=[-2.25, -2.0])])
    found = locate(ramp, twice)
    assert found.bands["d18o"].tolist() == [-2, -2.125] and "averaged" in str(found)


def test_threads_and_the_order_of_rows_change_nothing(ramp):
    table = profile(d18o=[-1.9, -2.1])
    one, two = locate(ramp, table, check=20), locate(ramp, table[::-1], check=20, threads=2)
    assert one.maps.equals(two.maps) and one.check.equals(two.check)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"age_range": ["A", "Z"]}, "line 2: the ages of band 'Z' are unknown"),
        ({"age_range": ["A", "2-6"]}, "line 2: this band of 'a' overlaps"),
        ({"d18o": [28.1, 28.3]}, "VPDB"),
        ({"d18o": [-2, -999]}, "missing value"),
        ({"d18o": [5, 5]}, "like no route"),
        ({"fish_id": ["a", ""]}, "line 2: .*'fish_id' names no fish"),
        ({"region_id": ["JP", "CA"]}, "where="),
        ({"capture_lon": 2}, "give all of capture_day"),
        ({"hatch_date": ["2020-01-01", "2020-01-03"]}, "differ in hatch_date"),
    ],
)
def test_bad_profiles_are_refused_by_line(ramp, columns, message):
    with pytest.raises(InputError, match=message):
        locate(ramp, profile(**columns))


def test_the_real_sardines_move_into_cooler_water(shared, open_report, tmp_path):
    """A random walk from the spawning ground south of Japan, in a climatology without currents."""
    waves = [{"time": f"2010-0{month}-15T00:00:00Z", "share": 0.5} for month in (3, 4)]
    scenario = migration.Scenario.from_dict(
        {
            "ocean": {"files": str(shared("data/origin/ocean_north_pacific.nc")), "time": "cyclic"},
            "time": {"start": "2010-03-15T00:00:00Z", "end": "2010-08-15T00:00:00Z", "step": "1 d"},
            "release": {"polygon": seas.box(135, 143, 31, 35), "count": 20_000, "waves": waves},
            "transport": {"currents": False, "diffusivity": "20000 m2/s"},
            **{"behaviour": {"kind": "heading", "bearing": 70}, "fish": {"speed": "0.1-0.3 m/s"}},
        }
    )
    bands = {"A": "0-30 d"} | {name: f"{30 + 15 * k}-{45 + 15 * k} d" for k, name in enumerate("BCDEFG")}
    settings = {
        "fractionation": {"a": -0.18, "b": 2.69},
        "mixing": {"slope": 0.56, "intercept": -19.06, "sd": 0.1},
        "bands": bands,
        "where": {"region_id": "JP", "year_class": 2010},
    }

    located = joins.locate(scenario, settings, shared("data/origin/sardine_profiles.csv"), check=20)
    located.save(tmp_path)

    table = pd.read_csv(shared("data/origin/sardine_profiles.csv")).query(
        "region_id == 'JP' & year_class == 2010"
    )
    assert (
        len(located.bands) == len(table) and (located.fish["flag"] == "").sum() == table["fish_id"].nunique()
    )
    assert located.positions.groupby("age")["lat"].mean().is_monotonic_increasing
    assert located.held_out["rmse"] < located.held_out["routes_alone_rmse"]
    assert not located.synthetic and "synthetic fish" in open_report(tmp_path / "report.html").inner_text(
        "body"
    )


def transect(ramp, settings=None, **columns):
    """The bands that a fish's transect becomes."""
    table = pd.DataFrame({"fish_id": "a", "d18o": -2.0} | columns)
    found = locate(ramp, table, PRECISE | {"band_length": "2 d"} | (settings or {}))
    return found.bands[["from_day", "to_day"]].to_numpy()


EDGE = {"otolith_radius": 80, "capture_day": 8}
GROWTH = {"growth": {"0 d": "10 um", "4 d": "30 um", "8 d": "110 um"}}


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"from_distance": [0, 40], "to_distance": [40, 80]} | EDGE, {}),
        ({"from_distance_mm": [0, 0.04], "to_distance_mm": [0.04, 0.08]} | EDGE, {}),
        ({"distance": [20, 60]} | EDGE, {"spot_size": "40 um"}),
        ({"distance_from_edge": [60, 20]} | EDGE, {"spot_size": "40 um"}),
        ({"from_distance": [10, 30], "to_distance": [30, 110]}, GROWTH),
        # An otolith that grew twice as much as the typical one.
        ({"from_distance": [10, 50], "to_distance": [50, 210], "radius": 210, "capture_day": 8}, GROWTH),
        (
            {
                "from_date": ["2020-01-01", "2020-01-05"],
                "to_date": ["2020-01-04", "2020-01-08"],
                "hatch_date": "2020-01-01",
            },
            {},
        ),
        (
            {
                "date": [f"0{day}/01/2020" for day in range(1, 9)],
                "capture_date": "09/01/2020",
                "capture_day": 8,
            },
            {"date_order": "day-first", "band_length": "4 d"},
        ),
        ({"age_days": np.arange(8) + 0.5}, {"band_length": "4 d"}),
    ],
)
def test_a_transect_becomes_the_bands_that_it_spans(ramp, columns, settings):
    np.testing.assert_allclose(transect(ramp, settings, **columns), [[0, 4], [4, 8]], atol=1e-9)


def test_counted_ages_mark_a_transect(ramp):
    bands = transect(ramp, distance=[10, 20, 60, 100], age_days=[None, 3, None, 7])
    np.testing.assert_allclose(bands[:, 1], [1.5, 3, 5, 7])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"distance": [20, 60]}, "no age is known as far out as 20 um"),
        ({"distance": [20, 90]} | EDGE, "line 2: '90' .* beyond the otolith's radius"),
        ({"distance": [20, 60], "age_days": [5, None], "radius": 80, "capture_day": 4}, "do not rise"),
        ({"date": ["2020-01-02", "2020-01-03"]}, "Give the fish a hatch_date"),
        (
            {"date": ["2020-01-02", "2020-01-05"], "hatch_date": "2020-01-04"},
            "line 1: .* before the fish hatched",
        ),
    ],
)
def test_a_transect_that_cannot_be_dated_is_refused(ramp, columns, message):
    with pytest.raises(InputError, match=message):
        transect(ramp, **columns)


def coverage_of_transects(power, dating_sd, fish=40, routes=4000):
    """How often the 90% regions at 15, 30 and 45 days hold fish whose radius goes as a `power` of age."""
    ocean = seas.sea(
        lon=(0, 12),
        lat=(-3, 3),
        spacing=0.25,
        days=60,
        east=0.15,
        temperature=lambda x, y, t: 22 - 1.2 * x - y,
    )
    release = {"polygon": seas.box(0.5, 3.5, -1.5, 1.5), "count": routes}
    scenario = seas.scenario(days=60, step="12 h", release=release, transport__diffusivity="200 m2/s")
    settings = SIMPLE | {"population_sd": 0.15, "ages": ["15 d", "30 d", "45 d"], "dating_sd": dating_sd}
    caught = joins.record_otoliths(scenario.changed({"release.count": fish}), settings, ocean=ocean)
    spots = caught.profiles[["fish_id", "d18o"]].assign(otolith_radius=300, capture_day=60)
    spots[["from_distance", "to_distance"]] = 300 * (caught.profiles[["from_day", "to_day"]] / 60) ** power
    located = joins.locate(scenario, settings, spots, ocean=ocean, check=0, threads=1)
    held = []
    for name in located.maps["animal"].values:
        for age in (15, 30, 45):
            lon, lat = (axis[int(name)] for axis in caught.routes.position(age))
            held.append(
                located.maps["likely"].sel(animal=name, age=age).sel(lon=lon, lat=lat, method="nearest")
            )
    return np.sum(held) / (3 * spots["fish_id"].nunique()), located.positions["region_km2"].median()


def test_the_maps_allow_for_an_otolith_that_grew_unevenly():
    assert coverage_of_transects(2, dating_sd=0)[0] < 0.5 < 0.8 < coverage_of_transects(2, None)[0]

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from migrata import joins, tracks
from migrata.core.errors import InputError
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, START

HEADING = {"behaviour": {"kind": "heading"}}


@pytest.fixture(scope="module")
def stream():
    return seas.sea(lon=(0, 6), lat=(-3, 3), east=0.05, land=lambda x, y: x < 0.25)


def recoveries(bearing=0.0, speed=0.2, diffusivity=400, count=150, seed=1):
    """Tags in that stream, drawn from the closed form and not by the engine."""
    rng = np.random.default_rng(seed)
    start, seconds = rng.uniform(0, 3 * DAY, count), rng.uniform(3 * DAY, 6.5 * DAY, count)
    velocity = 0.05 + speed * np.sin(np.radians(bearing)), speed * np.cos(np.radians(bearing))
    east, north = (rng.normal(v * seconds, np.sqrt(2 * diffusivity * seconds)) / DEGREE for v in velocity)
    lon, lat = rng.uniform(2, 4, count), rng.uniform(-1, 0, count)
    released, caught = (START + pd.to_timedelta(t.round(), "s") for t in (start, start + seconds))
    return pd.DataFrame(
        {"tag": np.arange(count), "release_date": released, "release_lon": lon, "release_lat": lat}
        | {"recapture_date": caught, "recapture_lon": lon + east, "recapture_lat": lat + north}
    )


def fit(ocean, observed, keys=HEADING, **options):
    scenario = seas.scenario(days=10, step="12 h", **keys)
    return joins.fit_behaviour(scenario, observed, **{"ocean": ocean, "threads": 1} | options)


def test_tag_recoveries_give_back_bearing_speed_and_diffusivity(stream):
    found = fit(stream, recoveries(bearing=359.5), speed="0-1 m/s", diffusivity="1-10000 m2/s")

    bearing, speed, diffusivity = found.parameters.itertuples()
    assert (bearing.estimate - 359.5 + 180) % 360 - 180 == pytest.approx(0, abs=2)
    assert bearing.high - bearing.low < 5  # and not the whole way round
    assert speed.estimate == pytest.approx(0.2, rel=0.03)
    assert diffusivity.low < 400 < diffusivity.high < 2 * diffusivity.low
    # The mean of a velocity over 150 legs of about 4.75 days.
    assert speed.high - speed.low == pytest.approx(2 * 1.96 * np.sqrt(800 / (4.75 * DAY) / 150), rel=0.4)
    assert set(found.parameters["status"]) == {"determined"}
    assert found.scenario.fish.speed.low == speed.estimate
    assert found.scores.set_index("model").loc["passive drift", "excess_low"] > 0


def test_drifters_do_not_pass_for_swimmers(stream):
    found = fit(stream, recoveries(speed=0, count=60), speed="0-1 m/s", diffusivity="1-10000 m2/s")
    assert found.parameters["status"].tolist()[1] == "at the end of its range"
    assert "not clearly better than passive drift" in found.verdict()


def test_errors_of_position_are_not_taken_for_dispersion(stream):
    rng, days, error = np.random.default_rng(3), np.arange(10), 8000
    steps = rng.normal(0, np.sqrt(2 * 300 * DAY), (2, 30, 10)) + np.array([0.05 * DAY, 0])[:, None, None]
    east, north = (steps.cumsum(axis=2) + rng.normal(0, error, steps.shape)).reshape(2, -1) / DEGREE
    times = START + pd.to_timedelta(np.tile(days, 30), "D")
    fixes = pd.DataFrame(
        {"animal": np.repeat(np.arange(30), 10), "time": times, "lon": 2 + east, "lat": north}
    )

    def diffusivity(table):
        return fit(stream, table, {}, diffusivity="10-10000 m2/s", leg="1 d").parameters.iloc[0]

    allowed, ignored = diffusivity(fixes.assign(error_m=error)), diffusivity(fixes)

    assert allowed["low"] < 300 < allowed["high"] < ignored["low"]
    assert ignored["estimate"] == pytest.approx(300 + error**2 / DAY, rel=0.25)


def test_the_report_states_a_count_of_over_a_thousand_legs_whole(stream, tmp_path):
    found = fit(stream, recoveries(count=20), speed="0-1 m/s", diffusivity="1-10000 m2/s")
    replace(found, legs=pd.concat([found.legs] * 60)).save(tmp_path)
    assert "Fitted to 1,200 legs of 20 animals." in (tmp_path / "report.html").read_text("utf-8")


def _late_turn(senses, parameters, memory):
    return 0.0 if senses.days < parameters.turn_on else 90.0 + 0 * parameters.unused


def test_a_rule_with_a_past_is_swum_from_the_first_fix_and_an_idle_parameter_is_undetermined(
    stream, tmp_path
):
    keys = {"fish__speed": "0.2 m/s", "transport__diffusivity": "50 m2/s", "release__count": 12}
    true = {"kind": "custom", "parameters": {"turn_on": 4.2, "unused": 0}}
    seas.swim(stream, [(2, -1)], days=10, step="12 h", rule=_late_turn, behaviour=true, **keys).save(tmp_path)
    free = {"kind": "custom", "parameters": {"turn_on": [0, 10], "unused": [0, 1]}}

    found = fit(stream, tmp_path / "trajectories.nc", keys | {"behaviour": free}, rule=_late_turn)

    assert found.legs["start_lat"].tolist() == pytest.approx([-1] * 36)
    assert 4 < found.parameters["estimate"][0] <= 4.5  # the heading is chosen once a step
    assert found.parameters["status"].tolist() == ["determined", "undetermined"]
    assert found.synthetic


def _effort(senses, parameters, memory):
    return 0.0, parameters.effort


def test_two_parameters_that_act_only_as_a_product_get_wide_intervals(stream):
    keys = {
        "behaviour": {"kind": "custom", "parameters": {"effort": [0, 1]}},
        "transport__diffusivity": "400 m2/s",
    }
    effort, speed = fit(
        stream, recoveries(count=60), keys, rule=_effort, speed="0-1 m/s"
    ).parameters.itertuples()
    assert effort.estimate * speed.estimate == pytest.approx(0.2, rel=0.05)
    assert (effort.status, speed.status) == ("undetermined", "undetermined")


def test_what_is_left_out_is_counted_and_threads_change_nothing(stream):
    table = recoveries(count=30)
    table.loc[0, ["recapture_date", "recapture_lon", "recapture_lat"]] = None
    table.loc[1, "recapture_date"] += pd.Timedelta(days=30)
    table.loc[[2, 3], "release_lon"] = 0.02, 0.24  # far inland, and on the shore
    keys = HEADING | {"fish__speed": "0.2 m/s", "transport__diffusivity": "400 m2/s"}

    one, two = (fit(stream, table, keys, threads=threads) for threads in (1, 2))

    assert list(one.left_out.values()) == [1, 1, 1] and len(one.legs) == 27
    assert one.parameters.equals(two.parameters) and one.scores.equals(two.scores)


def test_one_long_track_is_resampled_in_stretches(stream):
    keys = {"transport__diffusivity": "100 m2/s", **seas.heading(45, "0.2 m/s"), "output__every": "12 h"}
    track = seas.swim(stream, [(2, -1)], days=10, step="12 h", **keys).trajectories.to_dataframe()

    found = fit(stream, track[["time", "lon", "lat"]].reset_index(drop=True), keys | HEADING, leg="12 h")

    # One track strays from its bearing by chance, so the fit is held to the bearing that it made good.
    east, north = (track[["lon", "lat"]].iloc[-1] - track[["lon", "lat"]].iloc[0]) * DEGREE
    made_good = np.degrees(np.arctan2(east - 0.05 * 10 * DAY, north))
    assert found.parameters["estimate"][0] == pytest.approx(made_good, abs=4)
    assert "not for their population" in found.notes[-1]


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, {}, "0 things to fit"),
        ({}, {"speed": "0-1 m/s"}, "Passive fish do not swim"),
        ({}, {"diffusivity": "100 m2/s"}, "diffusivity= needs a range"),
        ({}, {"diffusivity": "1-100"}, "diffusivity=: .* unit"),
        ({}, {"diffusivity": "1-100 m2/s", "leg": "8 d"}, "0 usable legs"),
        ({}, {"diffusivity": "1-100 m2/s", "leg": "1 h"}, "time.step or more"),
        (HEADING, {}, "need a speed"),
        ({"behaviour": {"kind": "network"}}, {}, "network's weights"),
    ],
)
def test_a_fit_that_cannot_work_says_why(stream, keys, options, message):
    with pytest.raises(InputError, match=message):
        fit(stream, recoveries(count=20), keys, **options)


def test_recoveries_are_read_as_people_write_them(tmp_path):
    path = tmp_path / "tags.csv"
    header = (
        "Tag No;Date released;Lat released;Lon released;Recovery date;Recovery latitude;Recovery longitude\n"
    )
    path.write_text(header + "T1;02.01.2020;70,5;20,25;25.01.2020;71;21\nT2;03.01.2020;70,5;20,25;;;\n")

    read = tracks.read(path)

    assert read.fixes[["animal", "lon"]].to_numpy().tolist() == [["T1", 20.25], ["T1", 21], ["T2", 20.25]]
    assert read.fixes["time"].dt.day.tolist() == [2, 25, 3] and read.dropped["missing_position"] == 1
    path.write_text(header + "T1;2020-02-01;70;20;2020-01-25;71;21\n")
    with pytest.raises(InputError, match="line 2: the recapture is before the release"):
        tracks.read(path)


def test_with_substeps_a_leg_lasts_exactly_as_long_as_it_did(stream):
    scenario = seas.scenario(days=10, step="12 h", time__substeps=True, **seas.heading(0))
    tags = recoveries(diffusivity=1e-6, count=20)
    found = joins.fit_behaviour(scenario, tags, speed="0-1 m/s", ocean=stream, threads=1)
    assert found.parameters["estimate"][0] == pytest.approx(0.2, rel=0.003)


def oriented(aim, error, hours, count=120):
    """Tags that swam for four days at 0.2 m/s in the stream, read hourly by NumPy and not by the engine."""
    rng = np.random.default_rng(5)
    start = rng.uniform(1, 3, count) + 1j * rng.uniform(-1, 1, count)
    place = start.copy()
    for hour in range(96):
        if hour % hours == 0:
            wrong, anywhere = rng.normal(0, np.radians(error), count), rng.uniform(0, 2 * np.pi, count)
        way = aim(place)
        stroke = np.where(way == 0, np.exp(1j * anywhere), way * np.exp(1j * wrong))
        place += (0.05 + 0.2 * stroke) * 3600 / DEGREE
    return pd.DataFrame(
        {"tag": np.arange(count), "release_date": START, "release_lon": start.real, "release_lat": start.imag}
        | {"recapture_date": START + pd.Timedelta(days=4), "recapture_lon": place.real}
        | {"recapture_lat": place.imag}
    )


def test_tags_give_back_the_error_of_a_compass_and_how_long_it_lasts(stream):
    compass = {"error": [0, 120], "interval": ["1 h", "48 h"]}
    keys = {"behaviour__kind": "upstream", "compass": compass, "fish__speed": "0.2 m/s"}

    found = fit(stream, oriented(lambda place: -np.ones(len(place)), error=55, hours=6), keys)

    error, interval = found.parameters.itertuples()
    assert error.low < 55 < error.high < error.low + 10
    assert interval.low < 6 < interval.high < 2.5 * interval.low
    assert found.scenario.compass.interval == pytest.approx(interval.estimate)


def test_tags_give_back_a_sensing_distance(stream):
    behaviour = {"kind": "homing", "sensing_distance": ["10 km", "400 km"]}
    keys = {"behaviour": behaviour, "ground__polygon": seas.box(4, 5, -2.9, 2.9), "fish__speed": "0.2 m/s"}
    tags = oriented(lambda place: (4 - place.real) * DEGREE < 220e3, error=0, hours=1)
    scenario = seas.scenario(days=10, step="2 h", **keys)

    found = joins.fit_behaviour(scenario, tags, ocean=stream, threads=1)

    assert found.parameters["estimate"][0] == pytest.approx(220, abs=5)


def test_tracks_give_back_the_value_that_a_kinesis_seeks():
    ocean = seas.sea(temperature=lambda x, y, t: 3 * x)
    true = {"kind": "kinesis", "sense": "temperature", "preferred": 6.3, "tolerance": 0.5}
    keys = {"fish__speed": "0.3 m/s", "compass__interval": "3 h", "step": "3 h", "days": 4}
    starts = [(lon, 0) for lon in np.linspace(1.5, 2.7, 60)]
    final = seas.swim(ocean, starts, behaviour=true, seed=7, **keys).final
    tags = final[["id", "start_lon", "start_lat", "lon", "lat"]].set_axis(
        ["tag", "release_lon", "release_lat", "recapture_lon", "recapture_lat"], axis=1
    )
    tags = tags.assign(release_date=START, recapture_date=START + pd.Timedelta(days=4))
    scenario = seas.scenario(behaviour=true | {"preferred": [3, 9], "tolerance": [0.1, 2]}, **keys)

    preferred, tolerance = joins.fit_behaviour(scenario, tags, ocean=ocean, threads=1).parameters.itertuples()

    assert preferred.estimate == pytest.approx(6.3, abs=0.05)
    assert tolerance.low < 0.5 < tolerance.high


def test_tracked_schools_give_back_the_heed_that_they_pay(stream):
    starts = [(2, lat) for lat in np.arange(-2.7, 2.8, 0.6)]
    keys = {
        "compass": {"error": 70, "interval": "6 h"},
        "step": "3 h",
        "days": 2,
        **seas.heading(90, "0.2 m/s"),
    }
    school = {"radius": "18 km", "lag": "24 h", "heed": 0.5}
    swum = seas.swim(stream, starts, release__count=6, school=school, output__every="2 d", seed=4, **keys)
    fixes = swum.trajectories.to_dataframe().reset_index()[["trajectory", "time", "lon", "lat"]]
    scenario = seas.scenario(school=school | {"heed": [0, 1]}, **keys)

    found = joins.fit_behaviour(
        scenario, fixes.rename(columns={"trajectory": "animal"}), leg="2 d", ocean=stream
    )

    heed = found.parameters.iloc[0]
    assert 0.3 < heed["low"] < 0.5 < heed["high"] < 0.75
    assert found.legs["group"].nunique() == len(starts)
    with pytest.raises(InputError, match="a school shares its luck"):
        joins.fit_behaviour(
            scenario, fixes[:24].rename(columns={"trajectory": "animal"}), leg="2 d", ocean=stream
        )

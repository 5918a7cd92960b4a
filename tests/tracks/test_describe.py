import json

import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from migrata import tracks
from migrata.tracks import groups, movement, report
from migrata.tracks.corridors import Corridors

PLANE = pyproj.Proj(proj="aeqd", lon_0=10, lat_0=50, ellps="WGS84")


def frame_of(paths, step=1.0):
    """Fixes from each animal's points, given as metres east plus i metres north."""
    frames = []
    for animal, points in paths.items():
        lon, lat = PLANE(np.real(points), np.imag(points), inverse=True)
        frames.append(
            pd.DataFrame({"animal": animal, "time_s": np.arange(len(lon)) * step, "lon": lon, "lat": lat})
        )
    return pd.concat(frames)


def test_a_right_angle():
    found = tracks.describe(frame_of({"a": np.array([0, 30j, 40 + 30j])}, step=10))
    np.testing.assert_allclose(found.steps["step_m"], [np.nan, 30, 40], rtol=1e-6)
    np.testing.assert_allclose(found.steps["speed_m_s"], [np.nan, 3, 4], rtol=1e-6)
    np.testing.assert_allclose(found.steps["turn_deg"], [np.nan, np.nan, 90], atol=1e-3)
    assert found.animals["sinuosity"][0] == pytest.approx(70 / 50)


def test_a_great_circle_has_no_turns_even_across_the_date_line():
    lon, lat = np.array(pyproj.Geod(ellps="WGS84").npts(150, 70, -140, 72, 6)).T
    found = tracks.describe(pd.DataFrame({"time_s": np.arange(6) * 1e5, "lon": lon, "lat": lat}))
    assert found.steps["turn_deg"].abs().max() < 1e-6
    assert found.animals["sinuosity"][0] == pytest.approx(1)
    assert found.summary()["loops"] is None


@pytest.mark.parametrize(("period", "side", "loops"), [(20, 1, 5), (20, -1, 5), (70, 1, 0)])
def test_loops_are_full_turns_within_the_limit(period, side, loops):
    circle = 100 * np.exp(side * 2j * np.pi * np.arange(110) / period)
    assert tracks.describe(frame_of({"a": circle})).summary()["loops"] == loops


@given(st.lists(st.floats(0, 40), min_size=1, max_size=80), st.integers(5, 60))
def test_loops_agree_with_a_plain_count(turns, limit):
    turns, expected, since = np.array([np.nan, *turns]), [], 0
    for now in range(1, len(turns)):
        if turns[max(since, now - limit) + 1 : now + 1].sum() >= 360 - 1e-6:
            expected.append(since := now)
    assert list(movement.loops(np.arange(len(turns)), turns, np.full(len(turns), 9.0), limit)) == expected


def test_the_animal_that_turns_first_leads():
    seconds = np.arange(0, 120, 0.2)
    paths = {
        name: np.cumsum(3 * np.exp(1j * np.sin((seconds - delay) / 2) / 2)) + 10j * place
        for place, (name, delay) in enumerate({"middle": 0.3, "first": 0.0, "last": 0.9}.items())
    }
    found = tracks.describe(frame_of(paths, step=0.2))
    assert list(found.leaders["animal"]) == ["first", "middle", "last"]
    assert sorted(found.pairs["delay_s"]) == pytest.approx([0.3, 0.6, 0.9], abs=0.03)


def test_neighbours_and_polarisation():
    line = np.arange(30) * 10.0
    side_by_side = tracks.describe(frame_of({"a": line, "b": line + 3j, "c": line + 10j})).flights.iloc[0]
    assert (side_by_side["neighbour_distance_m"], side_by_side["polarisation"]) == pytest.approx(
        (3, 1), rel=1e-4
    )
    assert pd.isna(side_by_side["leader"])
    parting = tracks.describe(frame_of({"a": line, "b": line * 1j})).flights.iloc[0]
    assert parting["polarisation"] == pytest.approx(0.5**0.5, rel=1e-4)


def test_corridors_of_a_normal_cloud_have_its_areas_and_overlap():
    cloud = np.random.default_rng(0).normal(0, 1000, (100_000, 2))
    corridors = Corridors.of(cloud, PLANE, bandwidth=200)
    variance = 1 + 0.2**2
    for level in (0.5, 0.95):
        assert corridors.area_km2(level) == pytest.approx(-2 * np.pi * variance * np.log(1 - level), rel=0.02)
    shifted = corridors.alike(cloud + np.array([1000, 0]))
    assert corridors.overlap(shifted) == pytest.approx(np.exp(-1 / (8 * variance)), abs=0.01)


@pytest.mark.parametrize(
    ("name", "interval", "step", "speed"),
    [
        ("fisher_movebank_hyphen.csv.gz", 902, 29.8, 0.029),
        ("roedeer_semicolon.csv", 14_400, 129.1, 0.0094),
        ("seal_argos_locations.csv", 1199, 1015, 0.770),
        ("walk_multitrack.gpx", 11, 10.5, 0.958),
    ],
)
def test_medians_of_real_files(shared, name, interval, step, speed):
    found = tracks.describe(shared(f"data/tracks/{name}"), keep_outliers=True).summary()
    assert (found["median_interval_s"], found["median_step_m"]) == pytest.approx((interval, step), rel=0.005)
    assert found["median_speed_m_s"] == pytest.approx(speed, rel=0.02)


def test_flights_in_movebank_comments_stay_apart(shared):
    found = tracks.describe(shared("data/tracks/pigeons_santos_excerpt.csv"))
    assert list(1 / found.animals["sinuosity"]) == pytest.approx([0.258, 0.266, 0.671, 0.668], abs=0.001)
    assert list(found.flights["neighbour_distance_m"]) == pytest.approx([4.38, 4.50], abs=0.01)


def test_thousands_of_fish_are_described_without_pairs(tmp_path):
    lon = np.arange(3000)[:, None] * 0.01 + np.zeros(4)
    variables = {
        "lon": (("trajectory", "obs"), lon),
        "lat": (("trajectory", "obs"), lon * 0 + np.arange(4) * 1e-3),
        "time": ("obs", np.arange(4), {"units": "days since 2016-01-01"}),
        "id": ("trajectory", np.arange(3000), {"cf_role": "trajectory_id"}),
    }
    xr.Dataset(variables).to_netcdf(tmp_path / "trajectories.nc")
    found = tracks.describe(tmp_path / "trajectories.nc")
    assert found.flights["neighbour_distance_m"][0] == pytest.approx(1113.2, rel=1e-3)
    assert found.pairs.empty


def test_geojson_is_cut_at_the_date_line(tmp_path):
    frame = pd.DataFrame({"time_s": [0, 1e5, 2e5], "lon": [179, -179, -178], "lat": [60, 62, 61]})
    tracks.describe(frame, bandwidth=40_000).save(tmp_path)
    line = json.loads((tmp_path / "tracks.geojson").read_text())["features"][0]["geometry"]
    assert line["coordinates"] == [[[179, 60], [180, 61]], [[-180, 61], [-179, 62], [-178, 61]]]
    region = shapely.from_wkb(pyogrio.raw.read(tmp_path / "corridors.geojson")[2])[1]
    assert region.is_valid
    assert list(shapely.contains_xy(region, [179, -179, 0], [60, 62, 61])) == [True, True, False]


def test_a_single_fix_is_described(tmp_path):
    tracks.describe(pd.DataFrame({"time_s": [0], "lon": [5.0], "lat": [60.0]})).save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["fixes"], summary["median_step_m"]) == (1, None)


def test_the_command_writes_a_report_in_which_names_stay_text(cli, tmp_path, open_report):
    path = np.cumsum(10 * np.exp(1j * np.sin(np.arange(200) / 5)))
    names = ["<script>document.title='x'</script>", "=1+1"]
    frame = frame_of({names[0]: path[1:], names[1]: path[:-1] + 5j}).rename(columns={"animal": "who"})
    frame.to_csv(tmp_path / "in.csv", index=False)
    out = tmp_path / "out"
    ran = cli("tracks", "describe", tmp_path / "in.csv", "--animal", "who", "--out", out)
    assert (ran.status, ran.err) == (0, "")
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["animals"], summary["fixes"], sum(summary["dropped"].values())) == (2, 398, 0)
    assert "'=1+1" in (out / "animals.csv").read_text()
    assert len(tracks.read(out / "fixes.csv").fixes) == 398
    page = open_report(out / "report.html", width=390)
    assert page.title() == "Tracks"
    assert names[0] in page.inner_text("body")
    assert cli("tracks", "describe", tmp_path / "in.csv", "--out", out).status == 2


def wander(rng, fixes, speed=1.0):
    """A synthetic path whose heading drifts smoothly, a fix a unit of time."""
    turns = np.convolve(rng.normal(0, 0.06, fixes + 9), np.ones(10) / 3, "valid")
    return np.cumsum(speed * np.exp(1j * (rng.uniform(0, 7) + turns.cumsum())))


@pytest.mark.parametrize(("speed", "interval"), [(0.03, 0.5), (0.9, 1), (0.2, 60), (17, 0.2)])
def test_fish_goats_and_pigeons_are_timed_alike(speed, interval):
    rng, step = np.random.default_rng(1), speed * interval
    path = wander(rng, 410, step)
    jitter = rng.normal(0, 0.01 * step, (4, 400))
    herd = {f"g{n}": path[10 - 2 * n : 410 - 2 * n] + 2j * n * step + jitter[n] for n in range(4)}
    flight = tracks.describe(frame_of(herd, interval)).flights.iloc[0]
    assert (flight["together"], flight["leader"]) == (True, "g0")
    assert flight["lead_s"] == pytest.approx((2 + 4 + 6) / 3 * interval, rel=0.05)
    assert flight["polarisation"] > 0.95
    # Kluyver's distribution of four unit steps has its median at 1.76.
    assert flight["polarisation_chance"] == pytest.approx(0.44, abs=0.01)


def test_strangers_far_apart_have_no_association():
    rng = np.random.default_rng(0)
    found = tracks.describe(frame_of({"a": wander(rng, 300), "b": wander(rng, 300) + 1e6}, 3600))
    assert (found.summary()["flocks"], list(found.apart)) == ([], [""])
    assert "No association" in repr(found)


def test_migrants_on_distant_routes_are_not_together_for_turning_at_one_time():
    there_and_back = 1.5e6j * np.sin(np.linspace(0, 4 * np.pi, 300))
    found = tracks.describe(frame_of({"a": there_and_back, "b": there_and_back + 1.1e6}, 86_400))
    assert not found.flights["together"][0]


def test_independent_animals_in_one_range_are_seldom_called_together():
    rng = np.random.default_rng(0)
    frames = [
        frame_of({name: wander(rng, 300) + 30 * rng.normal(size=2) @ [1, 1j] for name in "abc"}).assign(
            flight=n
        )
        for n in range(40)
    ]
    flights = tracks.describe(pd.concat(frames)).flights
    assert flights["together"].sum() <= 4
    assert flights["leader"].isna().all()


def test_a_lead_that_passes_from_bird_to_bird_names_no_leader():
    rng, fixes = np.random.default_rng(0), np.arange(20, 1620)
    headings = np.diff(wander(rng, 1650))
    lags = np.repeat(rng.permuted(np.tile(np.arange(5), (20, 1)), axis=1), 80, axis=0)
    found = tracks.describe(
        frame_of({f"b{n}": headings[fixes - lags[:, n]].cumsum() + 3j * n for n in range(5)})
    )
    assert found.flights["together"][0]
    assert pd.isna(found.flights["leader"][0])
    assert "no leader beyond chance" in repr(found)


def test_real_pigeons_have_a_leader(shared):
    flight = tracks.describe(shared("data/tracks/pigeons_nagy_hf4.csv.gz")).flights.iloc[0]
    assert (flight["leader"], flight["neighbour_distance_m"]) == ("A", pytest.approx(1.70, abs=0.02))


def test_one_wild_fix_leaves_the_corridors_as_they_were():
    clean = frame_of({"a": wander(np.random.default_rng(0), 400, 0.5)})
    wild = clean.assign(lat=clean["lat"] + 0.2 * (clean["time_s"] == 100))
    areas = [tracks.describe(frame).corridors.area_km2(0.95) for frame in (clean, wild)]
    assert areas[1] == pytest.approx(areas[0], rel=0.01)


@given(st.floats(-89, 89), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3))
def test_steps_agree_with_proj(lat, east, north):
    lons, lats = np.array([179.9, 179.9 + east]), np.array([lat, lat + north])
    read = tracks.Tracks(
        pd.DataFrame({"flight": "", "animal": "a", "seconds": [0.0, 1], "lon": lons, "lat": lats})
    )
    step = movement.steps(read).iloc[1]
    heading, _, length = pyproj.Geod(ellps="WGS84").inv(lons[0], lats[0], lons[1], lats[1])
    assert step["step_m"] == pytest.approx(length, rel=1e-6, abs=1e-6)
    assert length < 1 or (step["heading_deg"] - heading + 180) % 360 == pytest.approx(180, abs=1e-4)


@pytest.mark.parametrize("animals", [5, 40])
def test_nearest_neighbours_agree_with_all_pairs(animals):
    places = np.random.default_rng(0).integers(0, 9, (6, animals, 2)).astype(float)
    places[0, 1:], places[1, 0] = np.nan, np.nan
    gaps = np.linalg.norm(places[:, :, None] - places[:, None], axis=-1)
    gaps[:, range(animals), range(animals)] = np.nan
    np.testing.assert_allclose(groups.nearest_neighbours(places), np.fmin.reduce(gaps, axis=2))


def test_the_map_has_a_coast_and_a_colour_for_each_animal():
    fixes = pd.DataFrame({"animal": np.arange(60) // 2, "time_s": np.arange(60) % 2 * 1e5})
    found = tracks.describe(fixes.assign(lon=np.linspace(3, 7, 60), lat=np.linspace(59, 61, 60)))
    traces = report._map(found).to_dict()["data"]
    assert len({trace["line"]["color"] for trace in traces if trace.get("name", "").isdigit()}) == 30
    assert any(trace.get("fill") and "name" not in trace for trace in traces)

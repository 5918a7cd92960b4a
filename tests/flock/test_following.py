import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from migrata import flock
from migrata.core import geometry
from migrata.flock.calibration import windows as evidence
from migrata.flock.reading.flights import flights_in
from migrata.flock.reading.live import MEMORY, LiveFlight
from tests.flock.conftest import LOFT, TRUTH, short_flights

QUICK = {"loft": LOFT, "replicates": 1, "generations": 2}


@pytest.fixture(scope="module")
def lines(flown):
    frame = flown.tracks.to_frame().sort_values("time", kind="stable")
    return frame.to_csv(index=False).splitlines(keepends=True)


def followed(lines, chunk=100_000, **options):
    follower, text = flock.Follower(**QUICK | options), "".join(lines)
    estimates = [one for at in range(0, len(text), chunk) for one in follower.feed(text[at : at + chunk])]
    return estimates, follower.finish()


def test_slightly_late_lines_and_other_cuts_change_nothing(lines):
    jumbled = [
        *lines[:100],
        *(line for at in range(100, len(lines), 30) for line in lines[at : at + 30][::-1]),
    ]
    (first, one), (second, other) = followed(lines), followed(jumbled, chunk=33_333)
    assert len(first) >= 9
    assert np.array([e["genes"]["speed"] for e in first]) == pytest.approx(
        [e["genes"]["speed"] for e in second]
    )
    assert one.genes == other.genes
    assert first[-1]["genes"]["speed"] == pytest.approx(TRUTH.speed, rel=0.15)


def test_a_damaged_stream_is_accounted_for(lines):
    far_future = lines[500].replace("2000-01-01", "2030-01-01")
    damaged = [
        *lines[:500],
        lines[499],
        far_future,
        lines[500][:30] + "\n",
        *lines[600:1500],
        lines[550],
        *lines[1500:],
    ]
    estimates, found = followed([*damaged, lines[-1][:-9]])
    summary = found.summary()
    assert summary["dropped"] == {"half_written": 2, "duplicate": 1, "late": 1}
    assert summary["fixes"] + 4 == len(damaged)
    assert (summary["flights"], summary["animals"]) == (1, 5)
    assert len(estimates) >= 9


def test_a_live_flight_has_the_states_of_a_whole_one_and_forgets_the_old():
    made, projection = short_flights(2, loft=(8.86, 47.47), birds=3).tracks, geometry.local_projection(*LOFT)
    [whole], live = flights_in(made, projection), LiveFlight("test")
    for fix in made.fixes.sort_values("seconds").itertuples():
        assert live.add(fix.animal, fix.seconds, *projection(fix.lon, fix.lat), True) is None
        while live.due:
            live.advance()
    assert whole.duration > 3 * MEMORY > 2.5 * live.flight.duration
    instant = round((live.flight.start + live.flight.duration - whole.start) / whole.step)
    order = [whole.birds.index(bird) for bird in live.flight.birds]
    np.testing.assert_allclose(live.flight.states[-1], whole.states[instant, order], atol=1e-5)


def test_the_evidence_is_a_bounded_and_even_sample(flown, monkeypatch):
    monkeypatch.setattr(evidence, "SPANS", (evidence.WindowSpan(1.5, 0.5, 100, 1, 1.0),))
    kept, [flight] = (
        evidence.Evidence(np.random.default_rng(0)),
        flights_in(flown.tracks, geometry.local_projection(*LOFT)),
    )
    kept.add(flight)
    assert len(kept.windows[0]) == 100 < flight.duration / 0.5 / 2
    assert np.mean([w.time - flight.start for w in kept.windows[0]]) == pytest.approx(
        flight.duration / 2, rel=0.15
    )


def test_flights_a_day_apart_and_the_papers_algorithm():
    frame = (
        short_flights(1, flights=2, seconds=40).tracks.to_frame().drop(columns="flight").sort_values("time")
    )
    estimates, found = followed([frame.to_csv(index=False)], preset="paper")
    assert found.summary()["flights"] == 2
    assert found.summary()["flown_s"] == pytest.approx(80, abs=25)
    assert estimates[-1]["genes"]["vision"] == pytest.approx(100, abs=1)


def test_lines_in_order_of_bird_are_pointed_out(flown):
    _, found = followed([flown.tracks.to_frame().to_csv(index=False)])
    assert "order of time" in str(found)


@pytest.mark.parametrize("piped", [True, False])
def test_the_command_prints_json_lines(cli, lines, tmp_path, monkeypatch, piped):
    (tmp_path / "log.csv").write_text("".join(lines))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("".join(lines).encode())))
    source = [] if piped else [tmp_path / "log.csv", "--idle", 0, "--out", tmp_path / "out"]
    ran = cli("flock", "calibrate", *source, "--follow", "--replicates", 1, "--generations", 2)
    *running, last = map(json.loads, ran.out.splitlines())
    assert (ran.status, last["final"], last["synthetic"], last["fixes"]) == (0, True, True, len(lines) - 1)
    assert running[0]["genes"]["compass"] is None  # no loft is known until the tracks end
    assert geometry.great_circle(last["loft"]["lon"], last["loft"]["lat"], *LOFT) < 101
    assert piped or (tmp_path / "out" / "fit.json").exists()


def test_a_wait_on_the_ground_before_the_release_is_not_learned_from(flown):
    frame = flown.tracks.to_frame()
    first = frame.groupby("animal", observed=True).head(1)
    shuffles = [
        first.assign(time=first["time"] - pd.Timedelta(seconds=back / 4), lon=first["lon"] + back * 5e-7)
        for back in range(1, 240)
    ]
    _, found = followed([pd.concat([*shuffles, frame]).sort_values("time").to_csv(index=False)])
    assert found.scales.speed == 1 and min(found.fit.walk.speeds[2:]) > 5
    assert found.summary()["flights"] == 1


def test_a_glitch_of_a_few_fixes_does_not_make_the_flight_look_like_rest(flown):
    frame = flown.tracks.to_frame().sort_values("time", kind="stable")
    glitch = frame.index[frame["animal"] == "bird 1"][200:212]
    frame.loc[glitch, "lon"] += 0.01 * np.r_[1:7, 6:0:-1]
    _, found = followed([frame.to_csv(index=False)])
    assert found.summary()["flown_s"] > 100 and max(found.fit.walk.speeds) < 30

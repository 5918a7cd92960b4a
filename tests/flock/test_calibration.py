import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from migrata import InputError, flock, tracks
from migrata.core import geometry
from migrata.flock.calibration.refitting import Refitting
from migrata.flock.calibration.result import MAIN_GENES
from migrata.flock.calibration.search import Plan
from migrata.flock.calibration.windows import Evidence, whole_flight
from migrata.flock.demo import FAR_START
from migrata.flock.model.rules import Landscape
from migrata.flock.model.scoring import Scorer, printed_fitness
from migrata.flock.model.whole_flights import measure
from migrata.flock.reading.flights import flights_in
from migrata.flock.settings.genes import NAMES, GeneScales
from migrata.search import genetics
from tests.flock.conftest import LOFT, RELEASE, TRUTH, short_flights

QUICK = {"replicates": 1, "generations": 2}


def main_genes(genes):
    return np.array([getattr(genes, name) for name in MAIN_GENES])


def test_the_default_recovers_genes_from_far_away_and_the_papers_algorithm_stays_put():
    made = short_flights(seed=3, flights=3, birds=7).tracks
    found = flock.calibrate(made, loft=LOFT, start=FAR_START, replicates=1)
    assert main_genes(found.genes) == pytest.approx(main_genes(TRUTH), rel=0.15)
    assert found.score > found.start_score
    paper = flock.calibrate(made, loft=LOFT, start=FAR_START, replicates=1, preset="paper")
    assert main_genes(paper.genes)[:3] == pytest.approx(main_genes(FAR_START)[:3], rel=0.1)
    assert "compass" in paper.summary()["undetermined"]


def test_genes_that_leave_no_trace_are_said_to_be_undetermined(fitted):
    verdict = fitted.table.set_index("gene")["verdict"]
    assert verdict["speed"] == "determined"
    assert verdict["map"] == "held"
    assert verdict["vision"] != "determined"  # no bird ever strays far enough to lose sight of the others
    assert "vision" in str(fitted)


def test_the_score_is_best_at_the_true_noise(flown):
    rng, projection = np.random.default_rng(0), geometry.local_projection(*LOFT)
    evidence = Evidence(rng)
    evidence.add(flights_in(flown.tracks, projection)[0])
    changes = [{"random_turn": 0}, {"random_turn": 150}, {"speed_spread": 0}, {"speed_spread": 10}]
    others = np.array([TRUTH.changed(change).array() for change in changes])
    score, losses, errors = evidence.compare(
        Scorer(Landscape(0.0, 0.0), evidence.scales(), 1), TRUTH.array(), others, rng
    )
    assert 0 < score < 1
    assert (losses > 2 * errors).all()


def test_threads_do_not_change_the_numbers(flown):
    one, three = (
        flock.calibrate(flown.tracks, replicates=2, generations=3, candidates=40, threads=n) for n in (1, 3)
    )
    pd.testing.assert_frame_equal(one.table, three.table, check_exact=True)


def test_the_loft_is_where_the_tracks_end_unless_they_scatter(flown):
    found = flock.calibrate(flown.tracks, **QUICK)
    assert geometry.great_circle(*found.fit.loft, *LOFT) < 101
    assert not found.summary()["notes"]
    cut_short = flock.calibrate(short_flights(seed=1, flights=8, seconds=25).tracks, **QUICK).summary()
    assert "the loft is a guess" in cut_short["notes"][0]
    assert "compass" in cut_short["undetermined"]


def test_fixed_genes_stay_and_a_lone_bird_has_no_social_genes():
    found = flock.calibrate(short_flights(0, birds=1).tracks, fix={"speed": 13}, objective="printed", **QUICK)
    assert (found.genes.speed, found.genes.alignment) == (13, 0)
    assert found.summary()["genes"]["cohesion"]["verdict"] == "held"


def test_rests_gaps_and_wild_fixes_are_not_flight():
    seconds = np.arange(0, 100, 0.25)
    projection = geometry.local_projection(*LOFT)
    lon, lat = projection(15 * np.clip(seconds - 20, 0, None), np.where(seconds == 50, 900, 0), inverse=True)
    frame = pd.DataFrame({"time_s": seconds, "lon": lon, "lat": lat})
    made = tracks.read(frame[~frame["time_s"].between(70, 75) & (seconds != 40)], keep_outliers=True)
    [flight] = flights_in(made, projection)
    unknown = flight.start + flight.step * np.flatnonzero(np.isnan(flight.positions[:, 0, 0]))
    assert 18 <= flight.start <= 20
    assert list(unknown) == [49.75, 50, 50.25, *np.arange(70, 75.25, 0.25)]


def test_tracks_too_sparse_or_too_still_are_refused():
    frame = pd.DataFrame(
        {"time_s": np.arange(99), "lon": 8 + np.random.default_rng(0).normal(0, 1e-5, 99), "lat": 47.5}
    )
    with pytest.raises(InputError, match="no animal travels"):
        flock.calibrate(frame)
    with pytest.raises(InputError, match="a fix every 900 s"):
        flock.calibrate(frame.assign(time_s=frame["time_s"] * 900))


@pytest.mark.parametrize(
    ("distance", "sinuosity", "expected"), [(0, 0, 2), (4, 0.1, 0.35), (2000, 0.75, -20.0025)]
)
def test_the_printed_fitness(distance, sinuosity, expected):
    assert printed_fitness(float(distance), float(sinuosity)) == pytest.approx(expected)


def test_mutation_changes_at_most_one_gene():
    mutated = genetics.mutate_one_gene(np.zeros((20_000, 4)), 0.25, 0.1, np.random.default_rng(0))
    assert np.count_nonzero(mutated, axis=1).max() == 1
    assert np.count_nonzero(mutated, axis=0) == pytest.approx([1250] * 4, rel=0.1)
    assert mutated[mutated != 0].std() == pytest.approx(0.1, rel=0.05)


def test_a_fit_that_the_second_release_stored_opens_whole():
    stored = Path(__file__).parent / "stored" / "version-2" / "fit.json"
    written = json.loads(stored.read_text())
    assert written["format_version"] == 2
    opened = flock.Fit.open(stored.parent).model_dump(mode="json")
    assert opened == written | {"format_version": opened["format_version"], "terrain": None, "arena": False}


def test_a_stored_fit_opens_and_a_newer_one_is_refused(tmp_path):
    stored = Path(__file__).parent / "stored" / "fit.json"
    assert flock.Fit.open(stored.parent).genes.compass == 4
    (tmp_path / "fit.json").write_text(json.dumps(json.loads(stored.read_text()) | {"format_version": 4}))
    with pytest.raises(InputError, match="newer migrata"):
        flock.Fit.open(tmp_path)


@pytest.mark.parametrize(("speed", "spacing"), [(1 / 16, 1), (1 / 128, 1 / 16)], ids=["goats", "fish"])
def test_slow_animals_are_fitted_as_pigeons_are(speed, spacing):
    truth = flock.Genes.from_array(TRUTH.array() * GeneScales(speed, spacing).factors)
    goal = RELEASE[0] + 0.02 * speed, RELEASE[1]
    made = flock.simulate(truth, release=RELEASE, loft=goal, birds=5, step=0.5, flights=2)
    found = flock.calibrate(made.tracks, loft=goal, replicates=3, generations=250)
    assert main_genes(found.genes) == pytest.approx(main_genes(truth), rel=0.25)
    assert found.genes.speed == pytest.approx(truth.speed, rel=0.05)


def test_whole_flights_bring_back_loops_and_spacing_that_the_genes_lack():
    truth = TRUTH.changed(
        {"circling": 25, "circling_time": 60, "vision": 10, "catch_up": 1, "speed_memory": 5}
    )
    made = flock.simulate(truth, release=RELEASE, loft=LOFT, birds=4, flights=2).tracks
    flights = [whole_flight(flight) for flight in flights_in(made, geometry.local_projection(*LOFT))]
    world, rng = Landscape(0.0, 0.0, 100.0), np.random.default_rng(0)
    wrong = truth.changed({"circling": 0, "circling_time": 0, "attraction": 0, "cohesion": 0, "catch_up": 0})
    refitting = Refitting(flights, world, lambda genes: np.zeros(len(genes)), flock.Options(), rng)
    refitted = refitting.refit(Plan(wrong.array(), np.ones(len(NAMES), bool), GeneScales()))
    runs = [measure(np.array([wrong.array(), refitted]), flight, world, rng) for flight in flights * 4]
    for name, missed in (("looping", 0.5), ("closeness", 0.5)):
        errors = np.mean([run[name] for run in runs], axis=0) - np.mean([getattr(f, name) for f in flights])
        assert errors[0] < -missed < errors[1] < missed


def test_fitness_through_time_is_given_for_both_algorithms(flown, fitted):
    paper = flock.calibrate(
        flown.tracks, loft=LOFT, preset="paper", objective="bounded", replicates=2
    ).fitness
    assert paper["seconds"].is_monotonic_increasing and paper["seconds"].iloc[-1] > 90
    assert paper["fitness"].between(0, 2).all() and (paper["low"] <= paper["high"]).all()
    assert fitted.fitness["fitness"].mean() == pytest.approx(fitted.score, abs=0.1)


def test_errors_of_position_as_large_as_a_step_are_pointed_out(flown, fitted):
    frame = flown.tracks.to_frame()
    frame["lon"] += np.random.default_rng(0).normal(0, 2e-5, len(frame))
    assert "zigzag" in str(flock.calibrate(frame, **QUICK)) and "zigzag" not in str(fitted)

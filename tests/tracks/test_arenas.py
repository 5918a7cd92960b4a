"""Tracks in arenas, labels from file names, trimming, and speed on the move."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

from migrata import InputError, tracks
from tests.cures import asked, flags

DEGREE = 111_319.49

# Twice round a square of 30 by 40 pixels, clockwise on the screen.
SQUARE = pd.DataFrame({"frame": range(9), "x": [10, 40, 40, 10] * 2 + [10], "y": [5, 5, 45, 45] * 2 + [5]})


@pytest.mark.parametrize(
    ("options", "name", "speed", "turn"),
    [
        ({"arena": "px"}, "moving_speed_px_frame", 35, 90),
        ({"arena": "px", "fps": 10}, "moving_speed_px_s", 350, 90),
        ({"pixel_size": "2 mm", "fps": 10}, "moving_speed_m_s", 0.7, 90),
        ({"arena": "cm", "fps": 10}, "moving_speed_m_s", 3.5, -90),
    ],
)
def test_every_measure_has_the_unit_that_its_name_says(options, name, speed, turn):
    found = tracks.describe(SQUARE, **options)
    assert [found.summary()[name], found.animals[name][0]] == pytest.approx([speed] * 2)
    assert found.steps["turn_deg"].median() == turn
    assert "lon" not in found.tracks.fixes


def test_saved_fixes_in_pixels_are_read_back_unasked(tmp_path, open_report):
    pair = pd.concat([SQUARE.assign(id=1), SQUARE.assign(id=2, x=SQUARE["x"] + 3)])
    found = tracks.describe(pair, arena="px")
    found.save(tmp_path)
    assert not list(tmp_path.glob("*.geojson")) and "px/frame" in open_report(
        tmp_path / "report.html"
    ).inner_text("body")
    assert tracks.describe(tmp_path / "fixes.csv").answer() == found.answer()
    wide = SQUARE.rename(columns={"x": "x1", "y": "y1"}).assign(x2=SQUARE["x"] + 3, y2=SQUARE["y"])
    assert tracks.describe(wide, arena="px").answer() == found.answer()


def test_real_fish_and_sheep(shared):
    fish = tracks.describe(shared("data/tracks/tank_100_fish.csv.gz"), arena="px")
    assert fish.flights["polarisation"][0] == pytest.approx(0.68, abs=0.03)
    path = shared("data/tracks/sheep_drives.csv.gz")
    [sheep] = asked(partial(tracks.read, path, arena="m"), "trial")
    assert (sheep.summary()["flights"], sheep.summary()["animals"]) == (20, 14)


def trials(count=3):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [range(count), ["a", "b"], range(20)], names=["Versuch", "id", "time_s"]
    )
    table = index.to_frame(index=False)
    return table.assign(
        x=table["time_s"] + rng.normal(0, 0.1, len(table)), y=table["Versuch"] + 3 * (table["id"] == "b")
    )


def test_trials_on_one_clock_are_asked_about(cli, tmp_path):
    trials().to_csv(tmp_path / "t.csv", index=False)
    command = ["tracks", "describe", tmp_path / "t.csv", "--arena", "m", "--out", tmp_path / "run"]
    [cure] = flags(cli(*command).err)
    assert cure == ["--flight", "Versuch"] and cli(*command, *cure).status == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["flights"] == 3


def test_animals_and_flights_from_file_names(tmp_path):
    for (trial, animal), rows in trials().groupby(["Versuch", "id"]):
        (tmp_path / f"day{trial}").mkdir(exist_ok=True)
        rows[["time_s", "x", "y"]].assign(hdop=1).to_csv(
            tmp_path / f"day{trial}/gps_{animal}.csv", index=False
        )
    files = sorted(tmp_path.glob("*/*.csv"))
    read = tracks.read(files, arena="m", file_names="{flight}/gps_{animal}")
    assert list(read.fixes["flight"].unique()) == ["day0", "day1", "day2"] and set(read.fixes["animal"]) == {
        "a",
        "b",
    }
    assert len(read.notes) == 1
    with pytest.raises(InputError, match="does not fit"):
        tracks.read(files, arena="m", file_names="bird{animal}")


def test_one_name_with_separate_tracks_in_two_files_is_asked_about(tmp_path):
    for trial, rows in trials(2).groupby("Versuch"):
        rows.drop(columns="Versuch").to_csv(tmp_path / f"t{trial}.csv", index=False)
    read = asked(partial(tracks.read, sorted(tmp_path.iterdir()), arena="m"), "separate tracks")
    assert [(each.summary()["flights"], each.summary()["animals"]) for each in read] == [(2, 2), (1, 4)]


def pigeon(rest):
    """It waits, flies 3 km east at 15 m/s, and sits at the loft, while its tag jitters by half a metre."""
    east = np.r_[np.zeros(rest), 15 * np.arange(1, 201), np.full(rest, 3000)]
    jitter = np.random.default_rng(0).normal(0, 0.5, (2, len(east)))
    return pd.DataFrame(
        {"time_s": range(len(east)), "lon": (east + jitter[0]) / DEGREE, "lat": jitter[1] / DEGREE}
    )


@pytest.mark.parametrize("rest", [1, 600, 10_000])
def test_speed_is_that_of_animals_on_the_move(rest):
    found = tracks.describe(pigeon(rest))
    assert found.summary()["moving_speed_m_s"] == pytest.approx(15, abs=0.2)
    assert found.steps["moving"].sum() == pytest.approx(200, abs=8) and "at 15" in found.answer()[1]


def test_a_flight_is_trimmed_to_its_release_and_loft():
    read = tracks.read(pigeon(600), trim="100 m")
    assert (read.fixes["lon"].iloc[[0, -1]] * DEGREE).tolist() == pytest.approx([90, 2910], abs=2)
    assert read.dropped["outside_journey"] + len(read.fixes) == 1400
    # Carried out from the loft by car, with the logger running.
    carried = pd.concat([pigeon(50)[::-1], pigeon(600)]).assign(time_s=range(1700))
    read = tracks.read(carried, trim="100 m", trim_from="0,0", trim_to=(3000 / DEGREE, 0))
    assert read.fixes["seconds"].iloc[[0, -1]].tolist() == [905, 1093]


@pytest.mark.parametrize("label", ["GPS", "FastGPS", "7", "User"])
def test_one_strange_class_leaves_the_others_in_force(label):
    fixes = pd.DataFrame(
        {"id": "a", "time_s": 3600 * np.arange(20), "lc": "2", "lon": np.arange(20) / 100, "lat": 60.0}
    )
    fixes.loc[3, "lc"] = label
    fixes.loc[10, ["lc", "lon"]] = ["B", 0.5]
    read = tracks.read(fixes)
    assert read.dropped["too_fast"] == 1
    assert (
        read.fixes["argos_class"].isna().sum() == ("no Argos class" in str(read.notes)) == (label == "User")
    )


def test_fastloc_rows_count_satellites():
    kinds = {"Type": ["Argos", "FastGPS", "FastGPS", "Argos"], "Quality": ["A", "7", "3", "3"]}
    fixes = pd.DataFrame(
        {"Ptt": 1, "time_s": 3600 * np.arange(4), "lon": np.arange(4) / 100, "lat": 60.0, **kinds}
    )
    assert tracks.read(fixes).fixes["argos_class"].tolist() == ["A", "G", "G", "3"]

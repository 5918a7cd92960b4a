"""Routes as lines for a GIS, and as an animation."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import shapely
from PIL import Image, ImageColor

from migrata import migration
from migrata.core.errors import InputError
from migrata.report import COLOURS
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Two fish swim east across the date line, and the first of them arrives."""
    folder = tmp_path_factory.mktemp("export")
    seas.dataset(lon=(177, 185)).to_netcdf(folder / "sea.nc")
    release = {"points": [[179, 0], [178, 1]], "names": ["007", "NA"]}
    keys = {"release": release, "ground__polygon": box(-179, -178, -0.5, 0.5), **seas.heading(90, "1 m/s")}
    scenario = seas.scenario(days=4, ocean__files=folder / "sea.nc", **keys)
    result = migration.simulate(scenario)
    result.save(folder / "run")
    return result, folder / "run"


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_lines_run_from_release_to_end_and_are_cut_at_the_date_line(saved, tmp_path, suffix):
    for number, run in enumerate(saved):
        about, _, shapes, columns = pyogrio.raw.read(
            migration.export_routes(run, tmp_path / f"{number}{suffix}")
        )

        fields, shapes = (
            pd.DataFrame(dict(zip(about["fields"], columns, strict=True))),
            shapely.from_wkb(shapes),
        )
        assert about["crs"] == "EPSG:4326" and fields["synthetic"].all()
        assert fields[["site", "status"]].to_numpy().tolist() == [["007", "arrived"], ["NA", "at_sea"]]
        assert shapely.length(shapes) == pytest.approx([2, 4 * DAY / DEGREE], rel=0.005)
        assert shapely.get_num_geometries(shapes).tolist() == [2, 2]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_fish_that_never_moves_has_a_line_too(tmp_path):
    path = migration.export_routes(seas.swim(seas.sea()), tmp_path / "still.geojson")

    [feature] = json.loads(path.read_text())["features"]
    assert np.array(feature["geometry"]["coordinates"]) == pytest.approx(np.array([[[1, 0], [1, 0]]]))


def test_the_animation_has_a_frame_a_record_in_which_the_fish_move_on(saved, cli, tmp_path):
    assert cli("export", saved[1], tmp_path / "routes.gif", tmp_path / "routes.gpkg").status == 0

    film, easternmost = Image.open(tmp_path / "routes.gif"), []
    for frame in range(film.n_frames):
        film.seek(frame)
        blue = np.abs(np.asarray(film.convert("RGB"), int) - ImageColor.getrgb(COLOURS[0])).sum(axis=2) < 60
        easternmost.append(blue[: len(blue) // 3].any(axis=0).nonzero()[0].max())
    assert film.n_frames == 5 and np.diff(easternmost) == pytest.approx(np.ptp(easternmost) / 4, rel=0.05)
    assert "already exists" in cli("export", saved[1], tmp_path / "routes.gif").err


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="FFmpeg is not installed")
def test_an_mp4_has_a_frame_a_record(saved, tmp_path):
    film = migration.export_routes(saved[0], tmp_path / "routes.mp4")

    probed = subprocess.check_output(["ffprobe", "-show_streams", "-of", "json", film])
    [stream] = json.loads(probed)["streams"]
    assert (stream["nb_frames"], stream["pix_fmt"]) == ("5", "yuv420p")


def test_a_run_whose_ocean_is_gone_is_animated_all_the_same(tmp_path):
    seas.swim(seas.sea(east=0.3)).save(tmp_path / "run")

    assert Image.open(migration.export_routes(tmp_path / "run", tmp_path / "routes.gif")).n_frames == 6


def test_refusals(tmp_path):
    ground = tmp_path / "ground.geojson"
    ground.write_text(shapely.to_geojson(shapely.box(2, -1, 3, 1)))
    ocean = seas.sea()
    for run, name, message in [
        (seas.swim(ocean), "routes.kml", "one of .geojson, .gpkg, .gif, .mp4"),
        (seas.swim(ocean, output__every="never"), "routes.gif", "has no routes"),
        (seas.swim(ocean, ground={"file": ground}), "ground.geojson", "an input of the run"),
        (tmp_path, "routes.gif", "it has no summary.json"),
    ]:
        with pytest.raises(InputError, match=message):
            migration.export_routes(run, tmp_path / name, overwrite=True)


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_names_are_exported_as_they_were_given(tmp_path, suffix):
    names = ["-5 m reef", "=1+1", "'=2", "1.10", "[1]", "-5", "'t Horntje"]
    release = {"points": [[1, 0]] * len(names), "names": names}
    stages = [{"name": "01", "until_age": "1 d"}, {"name": "1.10"}]
    seas.swim(seas.sea(), days=2, release=release, fish__stages=stages).save(tmp_path / "run")

    about, _, _, columns = pyogrio.raw.read(
        migration.export_routes(tmp_path / "run", tmp_path / f"x{suffix}")
    )
    fields = dict(zip(about["fields"], columns, strict=True))
    assert fields["site"].tolist() == names
    assert set(fields["stage"]) == {"1.10"}


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit works fully on Linux alone")
@pytest.mark.parametrize("name", ["x.gpkg", "x.geojson", "x.gif", "x.mp4"])
def test_a_limit_on_file_size_gives_one_message_and_no_file(saved, cli, tmp_path, name):
    import resource

    if name == "x.mp4" and not shutil.which("ffmpeg"):
        pytest.skip("FFmpeg is not installed")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, before[1]))
    try:
        ran = cli("export", saved[1], tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (ran.status, len(ran.err.splitlines())) == (2, 1)
    assert f"{name}: could not be written" in ran.err
    assert not list(tmp_path.iterdir())

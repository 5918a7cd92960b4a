"""Releases from points, tables and areas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from migrata import InputError
from tests.migration import seas
from tests.migration.test_grounds import geojson


def from_table(tmp_path, text, ocean=None, **release):
    (tmp_path / "starts.csv").write_text(text)
    return seas.swim(ocean or seas.sea(), release={"file": tmp_path / "starts.csv", **release})


def test_waves_take_their_shares_at_every_point_and_sizes_are_uniform():
    waves = [
        {"time": f"2020-01-0{day}T00:00:00Z", "share": share}
        for day, share in ((1, 0.1), (2, 0.65), (4, 0.25))
    ]
    fish = {"length": "14-20 cm", "speed": "1.5-1.7 BL/s"}
    result = seas.swim(
        seas.sea(),
        [[1, 0], [2, 1]],
        release__count=1000,
        release__waves=waves,
        **seas.heading(0) | {"fish": fish},
    )
    assert pd.crosstab(result.fish["site"], result.fish["released"]).values.tolist() == [[100, 650, 250]] * 2
    assert result.final["start_lon"].tolist() == [1] * 1000 + [2] * 1000
    assert stats.kstest(result.fish["length_m"], "uniform", (0.14, 0.06)).pvalue > 0.001
    assert (
        stats.kstest(result.fish["speed_m_s"] / result.fish["length_m"], "uniform", (1.5, 0.2)).pvalue > 0.001
    )


@pytest.mark.parametrize(
    "text",
    [
        "lon,lat,time,site\n2.5,0.25,2020-01-03T12:00:00Z,b\n1,-1,2020-01-01,a\n",
        "Our stations\n\nSite;Latitude;Longitude;Release date\n"
        "b;0,25;2,5;03.01.2020 12:00\n;;;\na;-1;1;01.01.2020\n",
    ],
)
def test_a_table_keeps_its_order(tmp_path, text):
    result = from_table(tmp_path, text)
    assert result.final[["start_lon", "start_lat", "days"]].values.tolist() == [[2.5, 0.25, 2.5], [1, -1, 5]]
    assert result.fish["site"].tolist() == ["b", "a"]


def test_counts_multiply(tmp_path):
    result = from_table(tmp_path, "lon,lat,count\n1,0,2\n2,0,1\n", count=2)
    assert result.fish["site"].tolist() == ["1E 0N"] * 4 + ["2E 0N"] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat\n1,0\n3.5,0\n", r"line 3: the release at 3.5, 0 is on land. The nearest sea is at 3.0"),
        ("lon,lat\n1,50\n", "line 2.*outside the ocean grid"),
        ("lon,lat\n1,\n", "line 2.*no value"),
        ("lon,lat,time\n1,0,2021-01-01\n", "No release lies between"),
        ("lon,lat,time\n1,0,02/01/2020\n", "day first or month first"),
        ("lon,lat,count\n1,0,0.5\n", "whole number"),
        ("x,y\n1,0\n", "no column is recognised as the longitude"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_table(tmp_path, text, seas.sea(land=lambda x, y: x > 3.05))


def test_a_release_outside_one_variables_coverage_is_refused():
    with pytest.raises(InputError, match=r"points\[1\].*outside the ocean's data"):
        seas.swim(seas.sea(east=lambda x, y, t: np.where(x < 2, np.nan, 0.1)))


def test_a_polygon_is_filled_evenly_by_area_and_only_at_sea():
    ocean = seas.sea(lon=(0, 40), lat=(30, 80), spacing=1, land=lambda x, y: x > 20)
    final = seas.swim(ocean, release={"polygon": seas.box(10, 30, 40, 78), "count": 20_000}).final
    assert stats.kstest(final["start_lon"], "uniform", (10, 10.5)).pvalue > 0.001
    low, high = np.sin(np.radians([40, 78]))
    assert stats.kstest(np.sin(np.radians(final["start_lat"])), "uniform", (low, high - low)).pvalue > 0.001


def test_named_areas(tmp_path):
    file = geojson(tmp_path / "reefs.geojson", west=seas.box(0.5, 1, 0, 1), east=seas.box(3, 3.01, 0, 0.01))
    result = seas.swim(seas.sea(), release={"areas": file, "count": 30})
    assert (result.fish["site"] == np.where(result.final["start_lon"] > 2, "east", "west")).all()


@pytest.mark.parametrize(
    ("box", "message"), [((3.2, 3.8, 0, 1), "on land"), ((-1, 1, 0, 1), "reaches outside")]
)
@pytest.mark.parametrize("count", [1, 500])
def test_bad_areas(box, message, count):
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(land=lambda x, y: x > 3), release={"polygon": seas.box(*box), "count": count})


def test_animals_go_on_from_where_an_earlier_run_left_them(tmp_path):
    ocean = seas.sea(east=0.5)
    first = seas.swim(ocean, [[1, 0], [3.9, 0]], days=1)
    first.save(tmp_path)
    release = {"file": tmp_path / "final.csv", "ignore": ["days"]}
    with pytest.raises(InputError, match="'status' may be the fate"):
        seas.swim(ocean, release=release)
    first.final[:1].to_csv(tmp_path / "final.csv", index=False)
    second = seas.swim(ocean, days=1, release=release)
    assert second.final["lon"][0] == pytest.approx(1 + seas.DAY / seas.DEGREE, abs=1e-4)


def test_they_go_on_with_the_weight_that_they_had_left(tmp_path):
    dying = {"days": 2, "fish__mortality": "0.5 per day"}
    seas.swim(seas.sea(), release__weight=1000, **dying).save(tmp_path)
    second = seas.swim(seas.sea(), release={"file": tmp_path / "final.csv"}, **dying)
    assert second.fish["final_weight"][0] == pytest.approx(1000 * np.exp(-2), rel=1e-5)
    assert any("start anew" in note for note in second.notes)


@pytest.mark.parametrize("weight", ["about 3", "-999"])
def test_a_cell_that_is_needed_is_not_said_to_be_emptied(weight, tmp_path):
    with pytest.raises(InputError, match=r"line 2.*Correct it, or remove the row\.$"):
        from_table(tmp_path, f"lon,lat,weight\n1,0,{weight}\n2,0,5\n")

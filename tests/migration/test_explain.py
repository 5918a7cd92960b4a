"""Networks built by hand, whose workings are known."""

import numpy as np
import pytest

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.behaviour.network import Network
from tests.migration import seas

SENSES = ("temperature", "salinity")


def to_five_degrees(*sides):
    """For each side, a population that swims east or west, and north where it is colder than 5 C."""
    network = Network(SENSES, np.array([[3.0, 7.0], [30.0, 40.0]]), (-2.0, 2.0), 1, "continuous", False)
    genomes = np.zeros((len(sides), network.gene_count), np.float32)
    parts = network.parts(genomes)
    parts["input_weight"][:, 0, 0], parts["output_weight"][:, 0, 1] = -2, 4
    parts["output_bias"][:] = [(side, -2) for side in sides]
    return migration.Networks(
        network, list(genomes[:, None]), np.array([(2 - 1.5 * side, 60) for side in sides])
    )


def explain(networks, points=((0.5, 59.5), (0.5, 60.5)), names=None, **options):
    ocean = seas.sea(
        lat=(58, 62),
        east=0.1,
        temperature=lambda lon, lat, t: 5 + (lat - 60) + 0.2 * np.clip(t / seas.DAY - 8, 0, 1),
        salinity=lambda lon, lat, t: 33 + lon,
    )
    keys = {"release__count": 50, "fish__speed": "0.5 m/s", "transport__diffusivity": "20 m2/s"}
    scenario = seas.scenario(
        points, 10, ground__polygon=seas.box(3, 3.3, 59.8, 60.2), release__names=names, **keys
    )
    return migration.explain(scenario, networks=networks, ocean=ocean, threads=1, **options)


def test_only_the_sense_that_steers_is_missed():
    summary = explain(to_five_degrees(1)).summary()
    assert summary["arrived"] == 1
    assert list(summary["scrambled"]) == ["temperature", "salinity"]
    assert summary["scrambled"]["temperature"]["arrival_lost_interval"][0] > 0.7
    assert (
        summary["scrambled"]["salinity"]["arrival_lost"] == summary["scrambled"]["salinity"]["days_lost"] == 0
    )


@pytest.mark.parametrize(("date", "warming"), [("2020-01-02", 0), ("2020-01-11", 0.2)])
def test_the_map_shows_the_stroke_without_the_current(date, warming):
    headings = explain(to_five_degrees(1), date=date).headings.squeeze("population")
    north = -2 * np.tanh(headings["lat"] - 60 + warming)
    known = headings["bearing"].notnull().values
    assert 0.95 < known.mean() < 1  # all but the ground
    np.testing.assert_allclose(
        headings["bearing"].values[known], np.degrees(np.arctan2(1, north)).values[known], atol=1
    )
    np.testing.assert_allclose(headings["effort"].values[known], 1, atol=0.005)


def test_each_population_has_a_map_and_names_stay_text(tmp_path, open_report):
    stored, names = tmp_path / "networks.nc", ["<script>alert(1)</script>", "east"]
    to_five_degrees(1, -1).to_dataset().to_netcdf(stored)
    result = explain(stored, [(0.5, 60), (3.9, 60)], names)
    assert (result.headings["bearing"].sel(population="east").fillna(270) > 180).all()
    assert (result.headings["bearing"].sel(population=names[0]).fillna(90) < 180).all()
    result.save(tmp_path / "out")
    page = open_report(tmp_path / "out/report.html", width=390)
    assert names[0] in page.text_content(".updatemenu-header")


@pytest.mark.parametrize(
    ("date", "message"), [("2021-01-01", "2020-01-01 to 2020-01-11"), ("soon", "not a date")]
)
def test_a_bad_date_is_refused(date, message):
    with pytest.raises(InputError, match=message):
        explain(to_five_degrees(1), date=date)


def test_a_continuous_release_can_be_explained():
    keys = {"fish__speed": "0.5 m/s", "ground__polygon": seas.box(2, 3, -1, 1), "evolution__generations": 1}
    scenario = seas.scenario(
        step="6 h", release__rate="5 per day", release__until="2020-01-02T00:00Z", **keys
    )

    bearing = migration.explain(scenario, ocean=seas.sea(days=5), date="2020-01-04").headings["bearing"]

    assert bearing.where(
        (abs(bearing["lon"] - 1.5) < 0.3) & (abs(bearing["lat"]) < 0.1)
    ).median() == pytest.approx(90, abs=15)

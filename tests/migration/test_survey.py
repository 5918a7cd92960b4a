import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from migrata import migration
from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.migration.scenario.scenario import SurveySettings
from migrata.migration.surveys import agreement as agreement_module
from migrata.migration.surveys.agreement import agreement
from migrata.migration.surveys.earth_movers import earth_movers_distance
from migrata.migration.surveys.survey import Survey
from migrata.migration.surveys.whereabouts import Whereabouts
from migrata.migration.world import World
from tests.migration import seas

KM = seas.DEGREE / 1000
SEA = {"temperature": lambda x, y, t: 5 + y - 0.3 * x, "north": -0.05}


def scenario(**keys):
    return seas.scenario(
        points=[(1, -0.3), (1, 0.3)],
        step="6 h",
        **{
            "fish__speed": "0.4 m/s",
            "transport__diffusivity": "600 m2/s",
            "release__count": 200,
            "ground__polygon": seas.box(2.2, 2.6, -1.9, 1.9),
            "evolution__populations": "shared",
            **keys,
        },
    )


@pytest.fixture(scope="module")
def ocean():
    return seas.sea(**SEA)


@pytest.fixture(scope="module")
def world(ocean):
    return World.of(scenario(), ocean)


@pytest.fixture(autouse=True)
def few_replicates(monkeypatch):
    monkeypatch.setattr(agreement_module, "REPLICATES", 40)


def world_in(ocean):
    return World.of(seas.scenario(days=1), ocean)


def at(places):
    lon, lat = np.array(places, float).reshape(-1, 2).T[..., None]
    return Whereabouts(lon, lat, np.ones_like(lon))


def survey(ocean, stations, **settings):
    frame = pd.DataFrame(stations, columns=["lon", "lat", "abundance"])
    return Survey.read(SurveySettings.from_dict({"file": "survey", **settings}), world_in(ocean), frame)


def drawn_from(ocean, behaviour, **keys):
    """A synthetic survey: stations every tenth of a degree count the fish of a run with another seed."""
    surveyed = scenario(behaviour=behaviour, seed=99, release__count=1000, **keys)
    final = migration.simulate(surveyed, ocean=ocean).final
    counts, lon, lat = np.histogram2d(final["lon"], final["lat"], 40, [[-0.001, 4.001], [-2.001, 2.001]])
    lon, lat = np.meshgrid(lon[:-1] + 0.05, lat[:-1] + 0.05, indexing="ij")
    return pd.DataFrame({"lon": lon.ravel(), "lat": lat.ravel(), "abundance": counts.ravel()})


def scores(world, found, places, **options):
    return agreement(world, found, {"fish": at(places)}, 1, **options).summary()["scores"]["fish"]


def test_scores_of_a_case_worked_by_hand(world, ocean):
    found = survey(ocean, [(2.4, -1, 3), (2.4, 1, 1)])

    # Of four fish, one must move two degrees south, and one must move a degree east.
    figures = scores(world, found, [(2.4, -1), (1.4, -1), (2.4, 1), (2.4, 1)])

    assert figures["distance_km"] == pytest.approx(KM * (2 + 1) / 4, rel=1e-3)
    assert figures["along_coast_km"] == pytest.approx(KM * 2 / 4, rel=0.02)
    assert (figures["overlap"], figures["inside"]) == pytest.approx((0.5, 0.75))


PLACES = st.lists(st.tuples(st.integers(1, 7), st.integers(-3, 3)), min_size=5, max_size=5, unique=True)


@given(PLACES, PLACES)
def test_the_distance_is_that_of_the_best_pairing(world, ocean, stations, fish):
    stations, fish = np.array(stations) / 2, np.array(fish) / 2
    kilometres = geometry.great_circle(*stations.T[..., None], *fish.T) / 1000

    figures = scores(world, survey(ocean, [(*place, 1) for place in stations], cell="10 km"), fish)

    assert figures["distance_km"] == pytest.approx(
        kilometres[optimize.linear_sum_assignment(kilometres)].mean(), abs=1e-3
    )
    assert figures["overlap"] == pytest.approx((kilometres < 1).sum() / 5)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 12))
def test_the_distance_is_that_of_a_linear_programme_even_among_ties(seed, sources, sinks):
    rng = np.random.default_rng(seed)
    supply, demand = (rng.integers(3, size=size) + np.eye(size)[0] for size in (sources, sinks))
    cost = rng.integers(4, size=(sources, sinks))
    sums = np.vstack([np.kron(np.eye(sources), np.ones(sinks)), np.tile(np.eye(sinks), sources)])

    best = optimize.linprog(cost.ravel(), A_eq=sums, b_eq=[*supply / supply.sum(), *demand / demand.sum()])

    assert earth_movers_distance(supply, demand, cost) == pytest.approx(best.fun, abs=1e-9)


def test_more_stations_in_a_cell_are_not_more_fish_unless_rows_are_totals(ocean):
    rows = [(1, 0, 2), (1, 0, 2), (1, 0, 2), (3, 0, 6), (3, 0, np.nan)]

    assert survey(ocean, rows).share == pytest.approx([0.25, 0.75])
    assert survey(ocean, rows, rows="totals").share == pytest.approx([0.5, 0.5])


def test_a_density_counts_for_the_sea_in_its_cell():
    half_land = seas.sea(spacing=0.02, days=1, land=lambda x, y: (x > 2.5) & (y > 0))

    share = survey(half_land, [(1, 0.01, 1), (1, -0.01, 3), (3, 0.01, 1), (3, -0.01, 3)]).share

    assert share == pytest.approx([2 / 3, 1 / 3], abs=0.04)


@pytest.mark.parametrize("kind", ["passive", "gradient", "straight"])
def test_the_behaviour_that_a_survey_was_drawn_from_ranks_first(ocean, kind):
    # The ground is small. Toward one that spans the sea, to swim straight is to hold a fixed heading.
    ground = {"ground__polygon": seas.box(2.2, 2.6, -0.2, 0.2)}
    own = scenario(behaviour={"kind": "heading", "bearing": 135}, **ground)

    ranked = migration.score(own, drawn_from(ocean, {"kind": kind}, **ground), ocean=ocean).scores

    assert ranked["swimmer"].iloc[0] == ranked.loc[ranked["overlap"].idxmax(), "swimmer"] == kind
    assert ranked["overlap"].iloc[0] > 0.85


def test_evolving_against_half_of_a_survey_predicts_the_other_half(ocean):
    table = drawn_from(ocean, {"kind": "heading", "bearing": 125})
    fitting = scenario(
        behaviour__kind="network",
        evolution__objective="survey",
        evolution__generations=30,
        survey={"file": "x", "cell": "25 km"},
    )

    result = migration.score(fitting, table, ocean=ocean)

    ranked = result.scores.set_index("swimmer")
    rivals = ranked.drop(["evolved", "interpolation"])
    assert result.agreement.held_out
    assert result.agreement.cells["scored"].mean() == pytest.approx(0.5, abs=0.03)
    assert ranked.loc["evolved", "distance_km_high"] < rivals["distance_km_low"].min()
    assert ranked.loc["evolved", "overlap"] > 0.6 > rivals["overlap"].max()


def test_what_evolution_sees_does_not_depend_on_the_held_out_abundances(ocean):
    table = drawn_from(ocean, {"kind": "straight"})
    found = survey(ocean, table)
    hidden = found.held_out[found.index(found.grid.of(table["lon"], table["lat"]))]

    other = survey(ocean, table.assign(abundance=np.where(hidden, np.arange(len(table)), table["abundance"])))

    np.testing.assert_allclose(other.censored().share, found.censored().share)
    np.testing.assert_allclose(other.censored().centres, found.censored().centres)
    assert not np.allclose(other.share, found.share)


def on_the_way(**keys):
    """Fish that swim east along the equator at half a degree a day, from 1 E."""
    speed = f"{0.5 * seas.DEGREE / seas.DAY} m/s"
    return seas.scenario(
        days=4, step="6 h", **seas.heading(90, speed), survey={"file": "x", "cell": "10 km"}, **keys
    )


def stations(*rows):
    table = pd.DataFrame(rows, columns=["lon", "day", "abundance"])
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.pop("day"), "D")
    return table.assign(lat=0.0, time=dates)


def distances(scenario, table):
    result = migration.score(scenario, table, ocean=seas.sea(temperature=None))
    return result, result.scores.set_index("swimmer")["distance_km"]


def test_each_station_meets_the_fish_on_its_own_date():
    # The ship keeps pace with the fish. Its third station is where they were, on a day when they had gone.
    table = stations((1.25, 0.5, 1), (2.75, 3.5, 1), (2, 0.5, 0), (3, 9.5, 7), (9, 0.5, 7))
    partial = on_the_way().changed({"survey.covers": "part"})

    result, dated = distances(partial, table)
    _, undated = distances(on_the_way().changed({"survey.dated": False}), table[:3])

    assert dated["given heading"] == pytest.approx(0, abs=0.1)
    assert undated["given heading"] == pytest.approx(KM * (1.75 + 0.25) / 2, rel=0.01)
    assert undated["stay where they were"] == pytest.approx(KM * (0.25 + 1.75) / 2, rel=0.01)
    assert list(result.summary()["left_out"].values()) == [0, 1, 1]
    assert "88% of the summed abundance" in str(result)


def test_a_day_without_a_time_is_its_noon_and_arrived_fish_stay():
    ground = {"ground": {"polygon": seas.box(2, 3, -1, 1)}, "behaviour.kind": "straight"}
    table = stations((1.25, 0, 2), (2, 3, 1), (2, 4, 3))

    _, found = distances(on_the_way().changed(ground | {"survey.covers": "part"}), table)

    assert found["straight"] == pytest.approx(0, abs=1)


def test_the_dead_and_the_unreleased_are_not_found():
    waves = [{"time": seas.START + dt.timedelta(days=day), "share": 0.5} for day in (0, 2)]
    keys = {"release__count": 4000, "release__waves": waves, "fish__mortality": "0.3 per day"}
    table = stations((1.25, 0.5, 1), (2.75, 3.5, 1), (1.75, 3.5, 1))

    result, _ = distances(on_the_way(**keys), table)

    found = result.agreement.cells.sort_values("lon")["given heading"].to_numpy()
    surviving = np.exp(-0.3 * np.array([0.5, 1.5, 3.5]))
    assert found / found.sum() == pytest.approx(surviving / surviving.sum(), abs=0.02)


def test_rows_are_picked_by_a_condition():
    table = stations((1.25, 0.5, 1), (2, 0.5, 1), (2.5, 0.5, 1), (3, 0.5, 1))
    table = table.assign(ship=["A", "A", "A", "B"], floor=[200, 150, 50, 200])

    result, _ = distances(on_the_way().changed({"survey.where": {"ship": "A", "floor": "> 100"}}), table)

    assert result.agreement.survey.stations["lon"].tolist() == [1.25, 2]


def test_a_swimmer_with_no_living_fish_comes_last(world, ocean):
    found = survey(ocean, [(1, 0, 1), (3, 0, 2)])

    scored = agreement(world, found, {"dead": at([])}, 1)

    assert scored.scores["swimmer"].tolist() == ["even spread", "dead"]
    assert "dead: no fish to compare" in str(scored)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat,abundance\n1,0,5\n2,1,-999\n", "line 3: .*looks like a code for a missing value"),
        ("lon,lat,abundance\n0,3,5\n-1,3,1\n", "2 stations off the ocean's grid.*Check the longitudes"),
        ("lon,lat,abundance,date\n1,0,5,2019-01-02\n", "outside the run's dates.*survey.dated = false"),
        ("lon,lat,abundance\n1,0,0\n2,1,0\n", "found no fish"),
        ("lon,lat,count,biomass\n1,0,1,2\n2,1,3,4\n", "Name one of biomass, count in survey.column"),
        ("lon,lat,abundance\n1,0,1\n1,0.01,2\n", "Make survey.cell smaller"),
    ],
)
def test_a_bad_survey_is_refused(ocean, tmp_path, text, message):
    (tmp_path / "survey.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        migration.score(scenario(), tmp_path / "survey.csv", ocean=ocean)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"evolution__populations": "per-point"}, 'populations = "shared"'),
        ({"evolution__target": 0.9}, 'target = "plateau"'),
        ({"evolution__preset": "paper"}, 'preset = "default"'),
        ({"evolution__score_on": 2021}, "belongs to one season"),
        ({}, "too few cells to hold some out"),
    ],
)
def test_an_evolution_that_cannot_fit_a_survey_is_refused(ocean, keys, message):
    table = pd.DataFrame({"lon": [1, 3], "lat": 0, "abundance": [1, 2]})

    with pytest.raises(InputError, match=message):
        migration.score(
            scenario(behaviour__kind="network", evolution__objective="survey", **keys), table, ocean=ocean
        )


def test_score_and_evolve_agree_and_report(ocean, tmp_path, cli, open_report):
    seas.dataset(**SEA).to_netcdf(tmp_path / "sea.nc")
    table = drawn_from(ocean, {"kind": "heading", "bearing": 125}).set_axis(
        ["Longitude", "Latitude", "NASC"], axis=1
    )
    table.to_csv(tmp_path / "survey.csv", sep=";", decimal=",", index=False)
    settings = scenario(
        behaviour__kind="heading", evolution__objective="survey", evolution__generations=8
    ).to_dict()
    (tmp_path / "s.toml").write_text(tomli_w.dumps(settings | {"ocean": {"files": "sea.nc"}}))

    scored = cli("score", tmp_path / "s.toml", tmp_path / "survey.csv", "--out", tmp_path / "score")
    evolved = cli(
        "evolve", tmp_path / "s.toml", "--set", "survey.file=survey.csv", "--out", tmp_path / "evolve"
    )

    assert (scored.status, evolved.status) == (0, 0)
    first, second = (json.loads((tmp_path / out / "summary.json").read_text()) for out in ("score", "evolve"))
    assert first["synthetic"]
    assert first["scores"]["evolved"]["distance_km"] == second["survey"]["scores"]["evolved"]["distance_km"]
    page = open_report(tmp_path / "score" / "report.html", 390)
    assert "held out of the evolution" in page.inner_text("body")
    assert page.locator(".plot").first.locator("image").count() == 2  # the sea, and the coast
    assert "Against the survey" in (tmp_path / "evolve" / "report.html").read_text()

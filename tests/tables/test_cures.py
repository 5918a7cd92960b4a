"""Each option that a message of the lab studies offers cures its fault, and is a flag of the command too."""

import re
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import typer

from migrata import InputError, fitness, flock, joins, maturation, origin, tracks
from migrata.cli import app
from migrata.core.errors import command_line
from tests.cures import keywords
from tests.fitness import cases as fit_cases
from tests.flock.conftest import LOFT, RELEASE, TRUTH, short_flights
from tests.joins.test_fitting import HEADING, recoveries
from tests.joins.test_otoliths import PRECISE, profile
from tests.migration import seas
from tests.origin import cases
from tests.origin.test_interpolation import samples

AS_OFFERED = "as the message spells it"


class Case(NamedTuple):
    """A command's call, the words of its refusal, the options that provoke it, and each cure.

    In a cure, None takes an option away.
    """

    command: str
    call: object
    words: str
    options: dict
    cures: tuple


def cases_of(command, call, *rows):
    """Each row has the words, a function that makes the input, the options, and the cures."""

    def calling(make):
        return lambda **options: call(make(), **options)

    return [
        Case(command, calling(make), words, options, tuple(cures)) for words, make, options, *cures in rows
    ]


def fish(**columns):
    return lambda: cases.fish({"A": 30, "B": 30}).drop(columns="year").assign(**columns)


def classify(table, **options):
    return origin.classify(table, **cases.QUICK | {"models": ["lda"], "bootstraps": 100} | options)


def known():
    return samples(30, 1)


def assign(table, **options):
    return origin.assign(table, {"v": isoscape()}, **options)


def isoscape():
    lon, lat = np.meshgrid(np.arange(0.25, 10, 0.5), np.arange(9.75, 0, -0.5))
    return cases.geotiff("v.tif", 10 * np.sin(lon / 3) + 3 * lat, step=0.5)


def scales(change=lambda table: table, **columns):
    return lambda: change(maturation.simulate(120, ages=6).dropna(axis=1, how="all")).assign(**columns)


def renamed(pattern, name):
    return lambda table: table.rename(columns=lambda column: re.sub(pattern, name, column))


def in_two_sets(table):
    return renamed("radius", "left")(table).join(renamed("radius", "right")(table.filter(like="radius")))


def by_ring(number="ring", value="radius", name="fish"):
    def change(table):
        rings = table.filter(regex="radius").set_axis(range(1, 7), axis=1).rename_axis(columns=number)
        rows = table[["fish", "age", "maturation_age"]].join(rings.stack().rename(value).reset_index(1))
        return rows.rename(columns={"fish": name}).reset_index(drop=True)

    return change


def fit_scales(table, **options):
    return maturation.fit(table, options=maturation.Options(folds=2), **options)


@cache
def scale_model():
    return fit_scales(scales()(), unit="mm").model


def fixes(drop=(), **columns):
    def make():
        step = np.arange(40)
        times = pd.Timestamp("2020-01-01") + pd.to_timedelta(step, "s")
        table = pd.DataFrame({"animal": "a", "time": times, "lon": 9 + step / 1e4, "lat": 47.0})
        return table.assign(**columns).drop(columns=list(drop))

    return make


def two_tracks(column, drop=()):
    return lambda: pd.concat(
        [fixes(drop, **{column: name}, lat=lat)() for name, lat in (("p", 47), ("q", 48))]
    )


def in_plane(x=None, drop=(), **columns):
    return fixes(("lon", "lat", *drop), x=np.arange(40.0) + 1 if x is None else x, y=5.0, **columns)


def dive(drop=(), **columns):
    return lambda: fit_cases.tag(fit_cases.migrating, 2).assign(**columns).drop(columns=list(drop))


def hauls(catch="count", minutes=0, **columns):
    def make():
        hour, depth = (axis.ravel() for axis in np.mgrid[0:24:2, 10:130:20])
        caught = (100 * np.exp(-(((depth - fit_cases.migrating(hour)) / 30) ** 2))).round()
        table = {"solar_hour": hour + minutes * depth / 1200, "depth_m": depth, catch: caught}
        return pd.DataFrame(table).assign(**columns)

    return make


MATRIX = {"id": ["a", "b", "c"], "a": [0, 1, 2], "b": [3, 0, 1], "c": [4, 2, 0]}
CLOCK = {"time": lambda table: table["time"].dt.strftime("%H:%M")}


def traits(**columns):
    return fit_cases.normal_traits(12).assign(strategy=list("abcdefghijkl"), **columns)


def contests():
    return fit_cases.play(traits(), traits()["a"], 60)


def matches(**columns):
    return lambda: contests().set_axis(["player1", "player2"], axis=1).assign(**columns)


def learn(table, strategies=None, **options):
    return fitness.learn(traits() if strategies is None else strategies, table, **options)


def censuses(trials=1, until=12):
    rows = [
        (day, "abcd"[k], np.exp(0.1 * k * min(day, until)), t)
        for day in range(12)
        for k in range(4)
        for t in "xy"[:trials]
    ]
    return pd.DataFrame(rows, columns=["time", "strategy", "abundance", "kar"]).iloc[:, : 2 + trials]


def rates():
    return pd.DataFrame({"p": [0.05, 0.15], "q": [0.002, 0.02], "r": 0.2, "s": [0.04, 0.1]})


@cache
def flown():
    return short_flights(1, birds=3).tracks


def in_a_tank():
    rng = np.random.default_rng(0)
    frame, animal = (axis.ravel() for axis in np.mgrid[:400, :3])
    x, y = (frame * pace + 20 * animal + rng.normal(0, 0.3, 1200) + 1 for pace in (9, 2))
    return pd.DataFrame({"frame": frame, "animal": animal, "x_px": x, "y_px": y})


def calibrate(table, **options):
    return flock.calibrate(table, **{"replicates": 1, "generations": 1, "threads": 1} | options)


@cache
def flock_fit():
    return calibrate(short_flights(2, birds=3).tracks, loft=LOFT).fit


def validate(table, **options):
    return flock.validate(flock_fit(), table, **{"simulations": 1, "threads": 1} | options)


def fit_tags(table, behaviour=HEADING, **options):
    scenario = seas.scenario(days=10, step="12 h", fish__speed="0.2 m/s", **behaviour)
    return joins.fit_behaviour(scenario, table, ocean=seas.sea(lon=(0, 6), lat=(-3, 3)), threads=1, **options)


def locate(table, **options):
    scenario = seas.scenario(days=8, step="1 d", release={"polygon": seas.box(1, 3, -1, 1), "count": 1500})
    ramp = seas.sea(temperature=lambda x, y, t: 4 * x)
    return joins.locate(scenario, PRECISE, table, ocean=ramp, check=0, threads=1, **options)


CASES = [
    *cases_of(
        "origin classify",
        classify,
        ("divides a catch", fish(), {"by": ["stock"]}, {"unknown": fish()()}),
        ("is empty", fish(c=""), {"features": ["a", "c"]}, {"features": ["a"]}),
        ("same in every fish", fish(c=1), {"features": ["c"]}, {"features": ["a"]}),
        ("follows exactly", fish(c=lambda t: 2 * t["a"]), {"features": ["a", "c"]}, {"features": ["a"]}),
        ("no logarithm", fish(), {"log": ["a"]}, {"log": None}),
        ("not among the features", fish(c=2), {"log": ["c"]}, {"log": None}),
        ("two groups or more", fish(sea="N"), {"group": "sea"}, {"group": "stock"}),
        (
            "one column for each",
            fish(),
            {"unknown": fish()(), "unknown_features": ["a"]},
            {"unknown_features": ["a", "b"]},
        ),
        ("must be mean", fish(fish=np.arange(60) // 2), {"id": "fish", "spots": "best"}, {"spots": "mean"}),
        (
            "no row has",
            fish(fish=np.arange(60) // 2, spot=[1, 2] * 30),
            {"id": "fish", "spots": "spot=3"},
            {"spots": "spot=2"},
        ),
        ("neither yes nor no", fish(valid=["yes", "so-so"] * 30), {}, AS_OFFERED),
        ("code for a missing", fish(a=lambda t: t["a"].mask(t.index == 3, -999)), {}, AS_OFFERED),
        ("flag on rows", fish(qc=["good", "good", "poor"] * 20), {}, AS_OFFERED),
        ("names no role", fish(kar=1), {"columns": {"animl": "kar"}}, {"columns": None}),
    ),
    *cases_of(
        "origin assign",
        assign,
        (
            "needs a calibration",
            lambda: known()[["v"]][:2],
            {},
            {"known": known()},
            {"tissue": {"v": {"sd": 1}}},
        ),
    ),
    *cases_of(
        "origin interpolate",
        partial(origin.interpolate, tracer="v", folds=2),
        ("over the limit", known, {"cell": 0.001, "synthetic": True}, {"cell": 1}),
        (
            "No cell is left",
            known,
            {"cell": 1, "range": {"box": [-30, 20, -28, 22]}, "surface": "land"},
            {"surface": "both"},
            {"range": None},
        ),
    ),
    *cases_of(
        "maturation fit",
        fit_scales,
        ("several sets", scales(in_two_sets), {}, AS_OFFERED),
        ("must be numbered", scales(radius_12=3), {}, {"ignore": ["radius_12"]}),
        ("where the rings are", scales(by_ring("sone", "mm")), {}, {"ring_number": "sone", "rings": "mm"}),
        ("recognised as the fish", scales(by_ring(name="fisk")), {}, AS_OFFERED),
        (
            "names no fish",
            scales(by_ring(), fisk=lambda t: t["fish"], fish=lambda t: t["fish"].mask(t.index == 3)),
            {},
            {"fish": "fisk"},
        ),
        ("look like radii", scales(renamed("radius", "width")), {}, {"measure": "radii"}),
        ("none with a label", scales(renamed("maturation_age", "gytt")), {}, {"maturation_age": "gytt"}),
        ("column of maturity", scales(modning=[1, 4] * 60), {"immature": ["1"]}, {"maturity": "modning"}),
        ("not just yes", scales(maturity=[1, 2, 4] * 40), {}, AS_OFFERED),
        ("List the mature", scales(maturity=["I", "IV"] * 60), {"immature": ["I"]}, {"mature": ["IV"]}),
        ("whole samples", scales(tow=[1, 2] * 60), {"sample": "tow"}, {"sample": None}),
    ),
    *cases_of(
        "maturation predict",
        lambda table, **options: maturation.predict(scale_model(), table, **options),
        (
            "another unit",
            scales(lambda t: t.assign(**t.filter(like="radius") * 1000)),
            {},
            {"scale": 0.001},
            {"unit": "um"},
        ),
    ),
    *cases_of(
        "tracks describe",
        tracks.describe,
        ("need a coordinate system", in_plane(), {}, AS_OFFERED),
        ("no coordinate system", in_plane(), {"crs": "UTM"}, {"crs": "EPSG:32632"}),
        ("too far out", in_plane(np.arange(40) + 5e5), {"arena": "m"}, {"crs": "EPSG:32632", "arena": None}),
        ("is in px", in_plane(x_px=np.arange(40), drop=["x"]), {"arena": "m"}, {"arena": "px"}),
        ("no place on the Earth", in_plane(), {"arena": "m", "crs": "EPSG:32632"}, {"crs": None}),
        (
            "is for pixels",
            in_plane(),
            {"arena": "m", "pixel_size": "1 cm"},
            {"pixel_size": None},
            {"arena": None},
        ),
        ("counts frames", fixes(["time"], frame=range(40)), {}, AS_OFFERED),
        ("does not count frames", fixes(["time"], seconds=range(40)), {"fps": 25}, {"fps": None}),
        ("numbers, not dates", fixes(time=range(40)), {}, AS_OFFERED),
        ("day-first", fixes(time=[f"01/02/2020 10:00:{k:02}" for k in range(40)]), {}, AS_OFFERED),
        ("zone", fixes(["time"], **{"time (local)": lambda t: t["time"]}), {}, AS_OFFERED),
        ("is empty", fixes(animal=["a"] * 39 + [""], ring="r"), {}, {"animal": "ring"}),
        ("several places at one time", two_tracks("slipp"), {}, AS_OFFERED),
        ("fall into tracks", two_tracks("due", ["animal"]), {}, AS_OFFERED),
        ("drop and count", fixes(lat=["47.0"] * 39 + ["x"]), {}, AS_OFFERED),
        ("how near counts", fixes(lon=9 + np.arange(40) / 1e3), {"trim_from": (9, 47)}, AS_OFFERED),
        ("No track goes", fixes(), {"trim": "5 km"}, {"trim": "20 m"}),
        ("needs files", fixes(), {"file_names": "{animal}"}, {"file_names": None}),
        ("above 0", fixes(), {"bandwidth": 0}, {"bandwidth": 50}),
    ),
    *cases_of(
        "fitness infer",
        fitness.infer,
        ("no date and no time zone", dive(**CLOCK), {}, AS_OFFERED),
        ("needs a longitude", dive(["lon"], ost=0), {}, {"longitude": 0}, {"columns": {"lon": "ost"}}),
        ("several depths at a time", hauls("Calanus"), {}, {"count": "Calanus"}),
        (
            "no series of hauls",
            hauls(minutes=5, trekk=np.arange(72) // 6),
            {},
            {"columns": {"series": "trekk"}},
        ),
        ("one stage for each", dive(), {"stages": ["juvenile", "adult"]}, {"stages": ["adult"]}),
        ("positive number of metres", dive(), {"tolerance": 0}, {"tolerance": 1}),
    ),
    *cases_of(
        "fitness infer",
        lambda table, **options: fitness.infer(
            [table, table], [fit_cases.habitat("two_stage")] * 2, **options
        ),
        ("whose they are", dive(), {}, AS_OFFERED),
    ),
    *cases_of(
        "fitness learn",
        learn,
        ("never differ", contests, {"strategies": traits(c=1), "features": ["c"]}, {"features": ["a"]}),
        ("no contest has all", contests, {"strategies": traits(c=[1] + [None] * 11)}, {"features": ["a"]}),
        ("whole number from", contests, {"degree": 0}, {"degree": "auto"}),
        ("1e-8 or more", contests, {"ridge": 0}, {"ridge": 1e-8}),
        ("share of the record", censuses, {"burn_in": 1}, {"burn_in": 0}),
        ("gains clearly", lambda: censuses(until=5), {}, {"burn_in": 0}),
        ("repeats a time", lambda: censuses(2), {}, {"columns": {"trial": "kar"}}),
        (
            "column of abundances",
            lambda: censuses().rename(columns={"abundance": "antall"}),
            {},
            {"columns": {"strategy": "strategy", "abundance": "antall"}},
        ),
        ("count wins", matches(seier=2, losses=1), {}, {"columns": {"count": "seier"}}),
        ("does not say who won", matches(utfall=[1, 1, 0] * 20), {}, {"columns": {"outcome": "utfall"}}),
        ("has no row", lambda: pd.DataFrame(MATRIX | {"kull": 1}), {}, AS_OFFERED),
    ),
    *cases_of(
        "fitness compete",
        fitness.compete,
        ("positive number", rates, {"days": 0}, {"days": 400}),
        ("over the limit", rates, {"days": 1e9}, {"days": 400}),
        ("changes a habitat", rates, {"overrides": {"path.steps": 8}}, {"overrides": None}),
    ),
    *cases_of(
        "fitness optimise",
        fitness.optimise,
        (
            "has no weights",
            lambda: fitness.Habitat.from_dict({"water": {"kind": "linear-quadratic"}}),
            {},
            {"weights": fit_cases.ROOT / "tests/fitness/stored/weights_v1.csv"},
        ),
    ),
    *cases_of(
        "flock simulate",
        lambda genes, **options: flock.simulate(genes, **{"seconds": 5} | options),
        ("Give both", lambda: TRUTH, {"release": RELEASE}, {"loft": LOFT}),
        ("not a place", lambda: TRUTH, {"release": RELEASE, "loft": (8, 147)}, {"loft": LOFT}),
        ("from the birds", lambda: TRUTH, {"release": RELEASE, "loft": LOFT[::-1]}, {"loft": LOFT}),
        ("must be from", lambda: TRUTH, {"birds": 0}, {"birds": 2}),
        ("over the limit", lambda: TRUTH, {"flights": 100, "seconds": 80_000}, {"seconds": 2}),
    ),
    *cases_of(
        "flock calibrate",
        calibrate,
        ("metres and seconds", in_a_tank, {"loft": (0, 0)}, {"pixel_size": "5 cm", "fps": 4}),
        ("Fewer than two genes", flown, {"loft": LOFT, "fix": TRUTH.to_dict()}, {"fix": {"speed": 14}}),
    ),
    *cases_of(
        "flock validate",
        validate,
        ("from 1 to 1000", flown, {"simulations": 0}, {"simulations": 1}),
        ("metres and seconds", in_a_tank, {"loft": (0, 0)}, {"pixel_size": "5 cm", "fps": 4}),
    ),
    *cases_of(
        "fit",
        fit_tags,
        ("things to fit", lambda: recoveries(count=12), {"behaviour": {}}, {"diffusivity": "1-5000 m2/s"}),
    ),
    *cases_of(
        "otolith locate",
        locate,
        (
            "when each sample",
            lambda: profile().rename(columns={"age_range": "sone"}),
            {},
            {"columns": {"age_range": "sone"}},
        ),
    ),
]

NOTES = [
    *cases_of(
        "origin classify",
        classify,
        (
            "these stations only",
            fish(station=np.arange(60) // 5, a=lambda t: t["a"] + t["station"] % 3 * 3),
            {},
            AS_OFFERED,
        ),
        (
            "no mixture of the baseline",
            fish(),
            {"unknown": fish(a=lambda t: t["a"] + 3, b=lambda t: t["b"] - 3)()},
            AS_OFFERED,
        ),
    ),
    *cases_of(
        "origin interpolate",
        partial(origin.interpolate, tracer="v", folds=2, cell=2),
        (
            "deeper than",
            lambda: known().assign(depth=[5] * 29 + [80]),
            {"synthetic": True},
            {"max_depth": "90 m"},
        ),
        (
            "Only the sea",
            lambda: known().assign(lon=lambda t: t["lon"] - 40, lat=lambda t: t["lat"] + 20),
            {},
            AS_OFFERED,
        ),
    ),
    *cases_of(
        "maturation fit",
        maturation.read_scales,
        (
            "one ring too many",
            scales(radius_7=lambda t: (t["radius_6"] + 0.1).where(t.index % 3 == 0)),
            {},
            AS_OFFERED,
        ),
    ),
    *cases_of(
        "tracks describe",
        tracks.describe,
        (
            "To remove them",
            fixes(lat=[47] * 20 + [47.003] + [47] * 19),
            {"keep_outliers": True},
            {"max_speed": 50},
        ),
    ),
]


def cures_in(message, case):
    """The options under each cure, which the message must name."""
    cures = keywords(message) if case.cures == (AS_OFFERED,) else case.cures
    assert cures and all(f"{name}=" in message for cure in cures for name in cure)
    return [
        {name: value for name, value in (case.options | cure).items() if value is not None} for cure in cures
    ]


def flags_of(command):
    found = typer.main.get_command(app)
    for word in command.split():
        found = found.commands[word]
    return {flag for parameter in found.params for flag in (*parameter.opts, *parameter.secondary_opts)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.command}: {case.words}")
def test_each_cure_works(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=case.words) as refusal:
        case.call(**case.options)
    for options in cures_in(str(refusal.value), case):
        case.call(**options)
    with command_line([]), pytest.raises(InputError) as refusal:
        case.call(**case.options)
    assert set() < set(re.findall(r"--[a-z-]+", str(refusal.value))) <= flags_of(case.command)


@pytest.mark.parametrize("case", NOTES, ids=lambda case: f"{case.command}: {case.words}")
def test_each_note_goes_once_its_advice_is_taken(case):
    def said(options):
        result = case.call(**options)
        lines = [*result.notes, *(result.answer() if hasattr(result, "answer") else ())]
        return " ".join({line for line in lines if case.words in line})

    for options in cures_in(said(case.options), case):
        assert not said(options)
    with command_line([]):
        assert set() < set(re.findall(r"--[a-z-]+", said(case.options))) <= flags_of(case.command)

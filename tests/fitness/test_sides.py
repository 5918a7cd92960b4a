"""Being first or at home, dominance matrices, and hauls with layers and volumes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from migrata import InputError, fitness
from tests.cures import asked, keywords

TRAITS = pd.DataFrame({"id": [f"m{n}" for n in range(10)], "size": np.arange(10.0)})


def matches(count, advantage, slope=0.0, larger_first=0.5, seed=0):
    rng = np.random.default_rng(seed)
    pairs = np.sort([rng.choice(10, 2, replace=False) for _ in range(count)])
    first, second = np.where(rng.random((count, 1)) < larger_first, pairs[:, ::-1], pairs).T
    return first, second, rng.random(count) < expit(advantage + slope * (first - second))


def test_a_trait_does_not_take_the_credit_for_being_first():
    first, second, won = matches(900, 1.2, larger_first=0.9)
    table = pd.DataFrame(
        {"player1": TRAITS["id"].array[first], "player2": TRAITS["id"].array[second], "outcome": 1.0 * won}
    )
    peer = sm.Logit(won, sm.add_constant(first - second)).fit(disp=0)
    found = fitness.learn(TRAITS, table)
    assert [found.advantage.weight, found.weights["weight"].item()] == pytest.approx(peer.params, abs=1e-4)
    assert found.weights["low"].item() < 0 < found.weights["high"].item()
    assert (
        found.summary()["chance_accuracy"] == pytest.approx(won.mean())
        and not found.summary()["better_than_chance"]
    )
    assert fitness.learn(TRAITS, table, advantage=False).weights["low"].item() > 0
    assert "first side wins" in str(found) and found.report()


def test_an_arbitrary_order_changes_nothing():
    first, second, won = matches(300, 0, slope=0.3)
    names = TRAITS["id"].array
    sides = pd.DataFrame(
        {"player1": names[first], "player2": names[second], "outcome": np.where(won, "win", "loss")}
    )
    plain = pd.DataFrame(
        {"winner": names[np.where(won, first, second)], "loser": names[np.where(won, second, first)]}
    )
    pd.testing.assert_frame_equal(fitness.learn(TRAITS, sides).weights, fitness.learn(TRAITS, plain).weights)


FORMS = {
    "goals": lambda home, away, won: {"HomeTeam": home, "AwayTeam": away, "FTHG": 2 * won, "FTAG": 1},
    "letters": lambda home, away, won: {"home": home, "away": away, "result": np.where(won, "H", "A")},
    "a score": lambda home, away, won: {"home": home, "away": away, "score": np.where(won, "10-9", "0:3")},
    "residents": lambda home, away, won: {
        "resident": home,
        "intruder": away,
        "winner": np.where(won, home, away),
    },
    "tallies": lambda home, away, won: {
        "home.team": home,
        "away.team": away,
        "home.wins": 1 * won,
        "away.wins": 1 - won,
    },
    "a host": lambda home, away, won: {
        "winner": np.where(won, home, away),
        "loser": np.where(won, away, home),
        "home": home,
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_abilities_at_home_and_away_are_those_of_a_logistic_regression(form):
    home, away, won = matches(400, 0.5, slope=0.2)
    names = TRAITS["id"].to_numpy()
    peer = sm.Logit(won, sm.add_constant((np.eye(10)[home] - np.eye(10)[away])[:, 1:])).fit(disp=0)
    found = fitness.learn(None, pd.DataFrame(FORMS[form](names[home], names[away], won)))
    assert found.advantage[1:] == pytest.approx([peer.params[0], *peer.conf_int()[0]], abs=1e-4)
    ability = found.weights.set_index("term")["weight"][names]
    np.testing.assert_allclose(ability.iloc[1:] - ability.iloc[0], peer.params[1:], atol=1e-4)


def test_draws_and_neutral_ground():
    # At home each wins 6, draws 2 and loses 2. On neutral ground they are even.
    rows = [(*pair, result, "no") for pair in ("ab", "ba") for result in "HHHHHHDDAA"]
    rows += [("a", "b", result, "yes") for result in "HA" * 20]
    found = fitness.learn(None, pd.DataFrame(rows, columns=["home", "away", "result", "neutral"]))
    assert found.summary()["advantage"]["wins"] == pytest.approx(0.7)


MATRIX = "{corner},{0},{1},{2},Total\n{0},-,5,7,12\n{1},2,x,4,6\n{2},1,,0,1\nTotal,3,5,11,19\n"


@pytest.mark.parametrize(
    ("corner", "names"), [("", "ABC"), ("winner/loser", ["Al", "Bo", "Cy"]), ("id", "123"), ("", "123")]
)
def test_a_dominance_matrix_is_its_list_of_contests(tmp_path, corner, names):
    (tmp_path / "m.csv").write_text(MATRIX.format(*names, corner=corner))
    a, b, c = names
    listed = pd.DataFrame(
        [(a, b, 5), (a, c, 7), (b, a, 2), (b, c, 4), (c, a, 1)], columns=["winner", "loser", "count"]
    )
    expected = fitness.learn(None, listed).weights
    found = fitness.learn(None, tmp_path / "m.csv")
    pd.testing.assert_frame_equal(found.weights, expected)
    turned = fitness.learn(None, tmp_path / "m.csv", **keywords(" ".join(found.notes))[0])
    assert turned.weights["term"].tolist() == expected["term"].tolist()[::-1]
    frame = listed.pivot(index="winner", columns="loser", values="count").rename_axis(index=None)
    pd.testing.assert_frame_equal(fitness.learn(None, frame).weights, expected)


def hauls(**columns):
    """Through three days, the animals are evenly spread over 0 to 20 m at night, and 20 to 100 m by day."""
    rows = pd.MultiIndex.from_product(
        [range(3), range(0, 24, 4), range(3)], names=["day", "hour", "net"]
    ).to_frame(index=False)
    top = np.array([0, 20, 40])[rows["net"]]
    bottom = np.array([20, 40, 100])[rows.pop("net")]
    density = 1 * ((top == 0) == rows["hour"].isin([0, 4, 20]))
    return rows.assign(**{name: make(top, bottom, density) for name, make in columns.items()})


LAYERS = {"top": lambda top, bottom, density: top, "bottom": lambda top, bottom, density: bottom}


@pytest.mark.parametrize(
    "columns",
    [
        LAYERS
        | {
            "volume_m3": lambda top, bottom, density: top + 7,
            "count": lambda top, bottom, density: density * (top + 7),
        },
        LAYERS | {"density": lambda top, bottom, density: density},
        LAYERS | {"count": lambda top, bottom, density: density * (bottom - top)},
        LAYERS | {"abundance (ind/m2)": lambda top, bottom, density: density * (bottom - top) / 7},
        {
            "depth_m": lambda top, bottom, density: [f"{b}-{t}" for t, b in zip(top, bottom, strict=True)],
            "cpue": lambda top, bottom, density: density,
        },
    ],
)
def test_hauls_give_the_mean_depth_of_the_animals(columns):
    samples = fitness.infer(hauls(**columns)).tables()["observations.csv"]
    np.testing.assert_allclose(
        samples.groupby(samples["hour"].round())["depth_m"].mean(), [10, 10, 60, 60, 60, 10]
    )


def test_a_strange_effort_is_asked_about_and_overlapping_hauls_are_refused():
    table = hauls(
        **LAYERS,
        count=lambda top, bottom, density: density * (top + 7),
        minutes=lambda top, bottom, density: top + 7,
    )
    assert asked(partial(fitness.infer, table))[0].tables()["observations.csv"][
        "depth_m"
    ].max() == pytest.approx(60)
    with pytest.raises(InputError, match="overlaps"):
        fitness.infer(table.drop(columns="minutes").assign(top=0))


@pytest.mark.parametrize("names", [("white", "black"), ("1", "2")])
def test_abundances_are_not_taken_for_sides_or_a_matrix(names):
    table = pd.DataFrame({"time": [1, 2], names[0]: [10, 30], names[1]: [10, 5]})
    assert fitness.learn(None, table).weights["term"].tolist() == list(names)


def test_hauls_without_any_catch_are_refused():
    with pytest.raises(InputError, match="no series of hauls has a catch"):
        fitness.infer(hauls(**LAYERS).assign(count=None))

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from migrata import fitness
from migrata.core.errors import InputError
from migrata.fitness.competition import population
from migrata.fitness.vertical import stages
from migrata.fitness.vertical.water_column import WaterColumn
from tests.fitness.cases import example, habitat

RATES = np.array(
    [
        [0.1195, 0.0075, 0.2344, 0.1086],
        [0.15, 0.02, 0.2, 0.1],
        [0.08, 0.005, 0.3, 0.12],
        [0.05, 0.002, 0.2, 0.04],
    ]
)
GROWTH = np.array([0.04981694, 0.04170597, 0.05340462, 0.05417984])


def test_growth_rates():
    assert fitness.growth_rate(*RATES.T) == pytest.approx(GROWTH, abs=5e-9)


@given(st.tuples(*[st.floats(0.001, 2)] * 4))
def test_the_growth_rate_is_the_leading_eigenvalue(rates):
    p, q, r, s = rates
    assert fitness.growth_rate(*rates) == pytest.approx(
        np.linalg.eigvals([[-p - q, r], [p, -s]]).max(), abs=1e-9
    )


def test_derivatives_reproduce_the_papers_table():
    point = np.array([0.117937, 0.0075, 0.235280, 0.109673])
    gradient = stages.growth_gradient(point)
    hessian = np.array([stages.growth_gradient(point + step) - gradient for step in 1e-8 * np.eye(4)]) / 1e-8
    printed = [-4.7742, 3.9474, 4.1073, -3.9474, 4.2301, -0.1417, -4.2301, -2.1204, 0.1417, 4.2301]
    assert gradient / gradient[2] == pytest.approx([0.6478, -1.3472, 1, -1.4809], abs=1e-4)
    assert hessian[np.triu_indices(4)] / gradient[2] == pytest.approx(printed, abs=1e-4)


def test_four_strategies_compete_as_their_growth_rates_say():
    result = fitness.compete(pd.DataFrame(RATES, columns=list("pqrs")))
    logs = np.log(result.shares)
    slopes = (logs.loc[400] - logs.loc[200]).to_numpy() / 200
    assert slopes - slopes[0] == pytest.approx(GROWTH - GROWTH[0], abs=1e-8)
    entropy = result.history["entropy"][[0, 100, 1000, 4000]]
    assert list(entropy) == pytest.approx([1.386294, 1.283680, 0.662558, 0.175928], abs=1e-6)
    assert result.history["total"].iloc[-1] == pytest.approx(GROWTH.max(), abs=1e-4)
    assert (result.winner, result.agreement) == ("s4", 1)


def test_entropy_can_rise():
    logs = np.log([0.01, 0.99]) + np.outer([0, np.log(99)], [1, 0])
    assert population.entropy(logs) == pytest.approx([0.056002, np.log(2)], abs=1e-6)


def test_learned_slopes_match_the_exact_ones():
    rates = RATES[0] * np.random.default_rng(0).uniform(0.7, 1.3, (100, 4))
    result = fitness.compete(pd.DataFrame(rates, columns=list(stages.RATES)))
    assert result.gradients["learned"].to_numpy() == pytest.approx(result.gradients["exact"], rel=0.05)
    assert result.rank_correlation > 0.999


def test_the_best_pair_of_paths_matches_a_direct_search():
    settings = habitat("two_stage", path={"steps": 48, "harmonics": 1})
    juvenile, adult = settings.stage_weights()

    def gain_and_loss(weights, a, b):
        parts = weights * [
            0.25 * (a + 140),
            -0.003 * (a + 140 + b / 2),
            -2 * np.pi**2 * b**2,
            -((a + 60) ** 2 + b**2 / 2),
        ]
        return parts.sum() - parts[1], -parts[1]

    def decline(x):
        return -fitness.growth_rate(*gain_and_loss(juvenile, *x[:2]), *gain_and_loss(adult, *x[2:]))

    peer = minimize(
        decline,
        [-50, -9, -50, -9],
        method="Nelder-Mead",
        options={"xatol": 1e-5, "fatol": 1e-15, "maxfev": 5000},
    )
    best = fitness.optimise(settings).summary()
    assert best["fitness"] == pytest.approx(-peer.fun, abs=1e-10)
    assert [best[stage][key] for stage in ("juvenile", "adult") for key in "AB"] == pytest.approx(
        peer.x, abs=0.01
    )


def test_a_population_that_cannot_grow_is_refused():
    settings = habitat("two_stage", path__steps=24, adult__food=0)
    with pytest.raises(InputError, match="cannot grow"):
        stages.best_pair(WaterColumn.of(settings), settings.stage_weights(), None)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame(RATES * [1, -1, 1, 1], columns=list("pqrs")), "line 1: .* 'q' is a rate"),
        (pd.DataFrame(RATES[[0, 0]], columns=list("pqrs")), "No strategy gains"),
        (pd.DataFrame(RATES * 1e4, columns=list("pqrs")), "Lower days="),
        (example("hyperbolic"), "two stages"),
    ],
)
def test_bad_competitions(source, message):
    with pytest.raises(InputError, match=message):
        fitness.compete(source)

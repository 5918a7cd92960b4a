"""One contract, which every search must keep."""

import numpy as np
import pytest

from migrata.search import CMA, DifferentialEvolution, GeneticAlgorithm, SeparableCMA

GENES = 6
PEAK = np.linspace(0.1, 0.9, GENES)
SEARCHES = {
    "genetic": lambda size: GeneticAlgorithm(lambda uniform: 4 * uniform - 2, size, GENES, 0.3),
    "separable": lambda size: SeparableCMA(lambda rng: rng.normal(size=GENES), size, 0.3),
    "cma": lambda size: CMA(lambda rng: rng.normal(size=GENES), size, 0.3),
    "differential": lambda size: DifferentialEvolution(np.arange(GENES) == 0, size),
}


@pytest.fixture(params=SEARCHES)
def make(request):
    return SEARCHES[request.param]


def hill(genomes):
    return -((genomes - PEAK) ** 2).sum(axis=1)


def advance(search, state, generations, fitness=hill):
    for generation in generations:
        rng = np.random.default_rng(generation)
        genomes = search.ask(state, rng)
        state = search.tell(state, genomes, fitness(genomes), rng)
    return state


def started(search):
    return search.start(np.random.default_rng(0))


def test_it_climbs_a_hill(make):
    search = make(200)
    assert np.median(hill(search.answer(advance(search, started(search), range(60))))) > -0.01


@pytest.mark.parametrize("size", [4, 5, 32])
def test_it_asks_for_as_many_genomes_as_its_size(make, size):
    search = make(size)
    genomes = search.ask(advance(search, started(search), range(3)), np.random.default_rng(1))
    assert genomes.shape == (size, GENES)
    assert np.isfinite(genomes).all()


def test_its_stored_arrays_are_all_that_it_remembers(make, tmp_path):
    search = make(16)
    midway = advance(search, started(search), range(5))
    np.savez(tmp_path / "state.npz", allow_pickle=False, **midway)
    unbroken = advance(search, midway, range(5, 10))
    with np.load(tmp_path / "state.npz") as stored:
        np.testing.assert_equal(midway, dict(stored))  # telling left the old state as it was
        np.testing.assert_equal(advance(make(16), dict(stored), range(5, 10)), unbroken)


def test_only_the_order_of_fitness_matters(make):
    search = make(16)
    stretched = advance(search, started(search), range(8), lambda genomes: 7 + hill(genomes) ** 3)
    plain = advance(search, started(search), range(8))
    np.testing.assert_equal(search.answer(stretched), search.answer(plain))


def test_it_stays_finite_where_nothing_is_better(make):
    search = make(8)
    state = advance(search, started(search), range(200), lambda genomes: np.zeros(len(genomes)))
    assert np.isfinite(search.answer(state)).all()


def test_the_strategy_learns_a_scale_for_each_gene():
    search, scales = SEARCHES["separable"](16), np.logspace(0, 3, GENES)
    state = advance(search, started(search), range(200), lambda g: -((scales * (g - PEAK)) ** 2).sum(axis=1))
    np.testing.assert_allclose(search.answer(state)[0], PEAK, atol=1e-4)


def test_cma_follows_a_narrow_ridge_that_lies_along_no_gene():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(GENES, GENES)))[0] * np.logspace(0, 3, GENES)
    search = SEARCHES["cma"](16)
    state = advance(search, started(search), range(150), lambda g: -(((g - PEAK) @ turn) ** 2).sum(axis=1))
    np.testing.assert_allclose(search.answer(state)[0], PEAK, atol=1e-4)


def test_cma_keeps_every_gene_between_its_spreads():
    search = CMA(lambda rng: np.zeros(2), 8, 0.3, spreads=(0.05, 1.5))
    state = advance(search, started(search), range(100), lambda g: g[:, 0] - 1e4 * g[:, 1] ** 2)
    spread = state["step"] * np.sqrt(state["covariance"].diagonal())
    assert 0.05 - 1e-9 <= spread[1] < spread[0] <= 1.5 + 1e-9


def test_differential_evolution_answers_each_weighting():
    search, peaks = DifferentialEvolution(np.array([False]), 32), np.array([0.5, 0.2, 0.7])
    state = advance(search, started(search), range(10), lambda points: -((points - peaks) ** 2))
    np.testing.assert_allclose(search.answer(state)[:, 0], peaks, atol=2e-3)


def test_the_genetic_algorithm_breeds_from_the_best_quarter_and_mutates_one_gene_in_a_hundred():
    search = GeneticAlgorithm(np.asarray, 4000, GENES, 0.3)
    genomes = np.repeat(np.arange(4000.0)[:, None], GENES, axis=1)
    children = search.tell({}, genomes, genomes[:, 0], np.random.default_rng(0))["genomes"]
    mutated = children % 1 != 0
    assert mutated.mean() == pytest.approx(0.01, abs=0.002)
    intact = children[~mutated.any(axis=1)]
    assert intact.min() >= 3000
    assert ((np.diff(intact, axis=1) != 0).sum(axis=1) == 1).all()


def test_a_separable_search_keeps_its_least_step():
    def last_step(**options):
        search = SeparableCMA(lambda rng: rng.normal(size=GENES), 32, 0.3, **options)
        return advance(search, started(search), range(60))["step"]

    assert last_step() < 0.05
    assert last_step(least_step=0.15) == pytest.approx(0.15)

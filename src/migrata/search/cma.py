"""Evolution strategies that adapt their mutations (CMA-ES), with the learning rates of Hansen (2016)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from migrata.search.genetics import fittest
from migrata.search.protocol import Rng, State


@dataclass(frozen=True)
class _Strategy:
    """`size` offspring scatter round a mean, which moves toward the better half of them."""

    first_genome: Callable[[Rng], np.ndarray]
    size: int
    mutation_size: float

    def answer(self, state: State) -> np.ndarray:
        return state["mean"][None]

    def _started(self, rng: Rng) -> State:
        mean = self.first_genome(rng).astype(float)
        zeros = np.zeros_like(mean)
        return {"mean": mean, "path": zeros, "step_path": zeros, "step": np.array(self.mutation_size)}

    def _weights(self) -> tuple[np.ndarray, float]:
        """The weight of each parent by rank, and the number of equal parents that they are worth."""
        parents = self.size // 2
        weights = np.log(parents + 0.5) - np.log(np.arange(1, parents + 1))
        weights /= weights.sum()
        return weights, 1 / np.sum(weights**2)


def _moved(state: State, move: np.ndarray, whitened: np.ndarray, mass: float) -> State:
    """The mean, the paths that it has taken, and a step that grows while successive moves agree."""
    genes = len(move)
    step_rate = (mass + 2) / (genes + mass + 5)
    path_rate = (4 + mass / genes) / (genes + 4 + 2 * mass / genes)
    damping = 1 + step_rate + 2 * max(np.sqrt((mass - 1) / (genes + 1)) - 1, 0)
    step_path = (1 - step_rate) * state["step_path"] + np.sqrt(step_rate * (2 - step_rate) * mass) * whitened
    lengthening = np.sqrt(np.mean(step_path**2)) / (1 - 1 / (4 * genes) + 1 / (21 * genes**2)) - 1
    return {
        "mean": state["mean"] + state["step"] * move,
        "path": (1 - path_rate) * state["path"] + np.sqrt(path_rate * (2 - path_rate) * mass) * move,
        "step_path": step_path,
        "step": state["step"] * np.exp(step_rate / damping * lengthening),
    }


def _learning_rates(genes: int, mass: float, haste: float = 1.0) -> tuple[float, float]:
    """How fast mutations learn from the mean's path, and from one generation's offspring."""
    from_path = haste * 2 / ((genes + 1.3) ** 2 + mass)
    return from_path, min(haste * 2 * (mass - 2 + 1 / mass) / ((genes + 2) ** 2 + mass), 1 - from_path)


@dataclass(frozen=True)
class SeparableCMA(_Strategy):
    """Learns a size of mutation for each gene (Ros and Hansen 2008). It suits hundreds of genes.

    Offspring come in mirrored pairs. `mutation_size` is the first standard deviation of every gene, and
    the step that they share never falls below `least_step`.
    """

    least_step: float = 1e-6

    def start(self, rng: Rng) -> State:
        state = self._started(rng)
        return state | {"variance": np.ones_like(state["mean"])}

    def ask(self, state: State, rng: Rng) -> np.ndarray:
        half = rng.standard_normal((-(-self.size // 2), len(state["mean"])))
        half *= state["step"] * np.sqrt(state["variance"])
        return state["mean"] + np.concatenate([half, -half])[: self.size]

    def tell(self, state: State, genomes: np.ndarray, fitness: np.ndarray, rng: Rng) -> State:
        genes, (weights, mass) = genomes.shape[1], self._weights()
        moves = (genomes[fittest(fitness, len(weights))] - state["mean"]) / state["step"]
        move = np.einsum("p,pg->g", weights, moves)
        new = _moved(state, move, move / np.sqrt(state["variance"]), mass)
        from_path, from_offspring = _learning_rates(genes, mass, haste=(genes + 2) / 3)
        variance = (1 - from_path - from_offspring) * state["variance"] + from_path * new["path"] ** 2
        variance += from_offspring * np.einsum("p,pg->g", weights, moves**2)
        step = np.clip(new["step"], self.least_step, 10 * self.mutation_size)
        return new | {"variance": np.maximum(variance, 1e-12), "step": step}


@dataclass(frozen=True)
class CMA(_Strategy):
    """Learns how genes vary together, from the worse offspring too (Hansen 2016). It suits tens of genes.

    Every gene's standard deviation starts at `mutation_size`, and is kept between the two `spreads`.
    """

    spreads: tuple[float, float] = (1e-9, 1e9)

    def start(self, rng: Rng) -> State:
        state = self._started(rng)
        return state | {"covariance": np.eye(len(state["mean"]))}

    def ask(self, state: State, rng: Rng) -> np.ndarray:
        normal = rng.standard_normal((self.size, len(state["mean"])))
        return state["mean"] + state["step"] * normal @ _power(state["covariance"], 0.5)

    def tell(self, state: State, genomes: np.ndarray, fitness: np.ndarray, rng: Rng) -> State:
        genes, (weights, mass) = genomes.shape[1], self._weights()
        moves = (genomes[fittest(fitness, self.size)] - state["mean"]) / state["step"]
        whitened = moves @ _power(state["covariance"], -0.5)
        parents = len(weights)
        new = _moved(state, weights @ moves[:parents], weights @ whitened[:parents], mass)
        from_path, from_offspring = _learning_rates(genes, mass)
        # The worse half count against their directions, as far as the covariance is sure to stay positive.
        against = np.log(parents + 0.5) - np.log(np.arange(parents + 1, self.size + 1))
        against /= -against.sum()
        against *= min(
            1 + from_path / from_offspring,
            1 + 2 / np.sum(against**2) / (mass + 2),
            (1 - from_path - from_offspring) / (genes * from_offspring),
        )
        covariance = (1 - from_path - from_offspring * (1 + against.sum())) * state["covariance"]
        covariance += from_path * np.outer(new["path"], new["path"])
        weights = np.r_[weights, against * genes / (np.sum(whitened[parents:] ** 2, axis=1) + 1e-30)]
        covariance += from_offspring * (weights * moves.T) @ moves
        spread = new["step"] * np.sqrt(covariance.diagonal())
        stretch = spread.clip(*self.spreads) / spread
        # The step takes the overall size, or the two would drift apart without end at a limit of spread.
        size = np.sqrt(np.mean(covariance.diagonal() * stretch**2))
        stretch /= size
        return new | {
            "covariance": covariance * np.outer(stretch, stretch),
            "path": new["path"] / size,
            "step": new["step"] * size,
        }


def _power(covariance: np.ndarray, exponent: float) -> np.ndarray:
    values, axes = np.linalg.eigh(covariance)
    return (axes * np.maximum(values, 1e-14 * values[-1]) ** exponent) @ axes.T

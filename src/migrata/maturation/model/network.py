"""The paper's network: one hidden layer of logistic units, and one output that is rounded to a class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, ndtr

from migrata.core.compiling import kernel
from migrata.maturation.model.design import Design, Sample
from migrata.maturation.model.discriminant import class_shares, hedged

# As in Engelhard, Dieckmann and Godø (2003).
FEWEST_UNITS = 14
MOST_UNITS = 19
LEARNING_RATE = 0.1
START_WEIGHT = 0.1
TRAINING_SHARE = 0.67
_BATCH = 8
_MOST_ROUNDS = 400
_PATIENCE = 20  # rounds without a gain on the fish that are set aside
_FISH_A_ROUND = 500  # a small sample is repeated, so that a round is always worth judging
_FEWEST_FISH = 6  # four to learn from, and two to stop on


@dataclass(frozen=True)
class RingNetwork:
    """One network per capture age. The last input of each layer is a constant 1."""

    hidden: np.ndarray
    output: np.ndarray
    error: np.ndarray
    """Root mean square error on the stopping set, in classes."""
    fish: np.ndarray

    @classmethod
    def fit(cls, design: Design, sample: Sample, rng: np.random.Generator) -> Self:
        groups = len(design.ages)
        hidden = np.zeros((groups, MOST_UNITS, design.most_rings + 1))
        output = np.zeros((groups, MOST_UNITS + 1))
        output[:, -1] = class_shares(design, sample).argmax(axis=1)
        error = np.full(groups, 0.5)
        for group, rings in enumerate(design.rings):
            fish = sample[rng.permutation(np.flatnonzero(sample.group == group))]
            if len(fish) < _FEWEST_FISH or np.ptp(fish.label) == 0:
                error[group] = error[group] if len(fish) < _FEWEST_FISH else 0.01
                continue
            x = fish.log_widths[:, :rings]
            centre = x.mean(axis=0)
            spread = np.maximum(x.std(axis=0), 1e-6)
            mean = fish.label.mean()
            sd = fish.label.std()
            first, second, rmse = _train((x - centre) / spread, (fish.label - mean) / sd, rng)
            # Fold the standardising into the weights.
            units = len(first)
            hidden[group, :units, :rings] = first[:, :-1] / spread
            hidden[group, :units, -1] = first[:, -1] - first[:, :-1] @ (centre / spread)
            output[group, :units] = second[:-1] * sd
            output[group, -1] = second[-1] * sd + mean
            error[group] = max(rmse * sd, 0.01)  # a perfect fit must still give probabilities
        return cls(hidden, output, error, np.maximum(design.counts(sample).sum(axis=1), 1))

    def classify(self, design: Design, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Each fish's class, and the probabilities of a normal error around the output."""
        value = np.empty(len(sample))
        for group, (first, second) in enumerate(zip(self.hidden, self.output, strict=True)):
            value[sample.group == group] = _forward(first, second, sample.log_widths[sample.group == group])
        possible = design.possible[sample.group]
        last = possible.sum(axis=1) - 1
        labels = np.arange(len(design.classes))
        if design.target == "mature":  # the mean of a label of 0 or 1 is a probability already
            below = np.column_stack([1 - np.clip(value, 0, 1), np.ones(len(value))])
        else:
            below = ndtr((labels + 0.5 - value[:, None]) / self.error[sample.group, None])
        shares = np.diff(np.where(labels >= last[:, None], 1, below), axis=1, prepend=0)
        return np.clip(np.rint(value), 0, last).astype(int), hedged(shares, self.fish[sample.group], possible)


def _forward(hidden: np.ndarray, output: np.ndarray, x: np.ndarray) -> np.ndarray:
    return expit(x @ hidden[:, :-1].T + hidden[:, -1]) @ output[:-1] + output[-1]


def _train(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Learn from the first fish, and keep the weights that did best on the rest."""
    units = int(np.clip(10 + x.shape[1], FEWEST_UNITS, MOST_UNITS))
    hidden = rng.uniform(-START_WEIGHT, START_WEIGHT, (units, x.shape[1] + 1))
    output = rng.uniform(-START_WEIGHT, START_WEIGHT, units + 1)
    split = round(TRAINING_SHARE * len(x))
    inputs = np.column_stack([x, np.ones(len(x))])
    best = (hidden.copy(), output.copy(), np.inf)
    best_round = 0
    for this_round in range(_MOST_ROUNDS):
        # Small weights learn slowly at first, so a small table is passed over several times between checks.
        order = rng.permutation(max(_FISH_A_ROUND // split, 1) * split) % split
        _back_propagate(hidden, output, inputs, y, order)
        rmse = float(np.sqrt(np.mean((_forward(hidden, output, x[split:]) - y[split:]) ** 2)))
        if rmse < best[2]:
            best = (hidden.copy(), output.copy(), rmse)
            best_round = this_round
        elif this_round - best_round >= _PATIENCE:
            break
    return best


@kernel
def _back_propagate(
    hidden: np.ndarray, output: np.ndarray, inputs: np.ndarray, targets: np.ndarray, order: np.ndarray
) -> None:
    units, width = hidden.shape
    active = np.ones((_BATCH, units + 1))
    errors = np.empty(_BATCH)
    for start in range(0, len(order), _BATCH):
        size = min(_BATCH, len(order) - start)
        for slot in range(size):
            fish = order[start + slot]
            value = output[units]
            for unit in range(units):
                total = 0.0
                for ring in range(width):
                    total += hidden[unit, ring] * inputs[fish, ring]
                active[slot, unit] = 1 / (1 + np.exp(-total))
                value += output[unit] * active[slot, unit]
            errors[slot] = LEARNING_RATE * (value - targets[fish]) / _BATCH
        for slot in range(size):
            for unit in range(units):
                step = errors[slot] * output[unit] * active[slot, unit] * (1 - active[slot, unit])
                for ring in range(width):
                    hidden[unit, ring] -= step * inputs[order[start + slot], ring]
        for slot in range(size):
            for unit in range(units + 1):
                output[unit] -= errors[slot] * active[slot, unit]

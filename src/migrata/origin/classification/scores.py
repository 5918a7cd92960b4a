"""Scores of held-out probabilities, with their uncertainty."""

import numpy as np
import pandas as pd

from migrata.stats.bootstrap import bootstrap_weights
from migrata.stats.intervals import percentile_interval, wilson

SCORES = ("accuracy", "balanced_accuracy", "auc", "log_loss")
_REPLICATES = 300


def best_guess(chance: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The likeliest group. A tie goes to the largest, so the null scores that group's share."""
    by_size = np.argsort(-np.bincount(group, minlength=chance.shape[1]), kind="stable")
    return by_size[chance[:, by_size].argmax(axis=1)]


def score(chance: np.ndarray, group: np.ndarray, weight: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Each score for each row of `weight`, which is (replicate, fish).

    All but plain accuracy count the groups equally, as the probabilities do.
    """
    weight = np.ones((1, len(group))) if weight is None else weight
    present = np.unique(group)
    totals = weight @ (group[:, None] == np.arange(chance.shape[1]))
    balanced = weight / totals[:, group] / len(present)
    right = best_guess(chance, group) == group
    return {
        "accuracy": weight @ right / weight.sum(axis=1),
        "balanced_accuracy": balanced @ right,
        "auc": np.mean([_auc(chance[:, code], group == code, balanced) for code in present], axis=0),
        "log_loss": balanced @ -np.log(np.maximum(chance[np.arange(len(group)), group], 1e-15)),
    }


def _auc(chance: np.ndarray, member: np.ndarray, weight: np.ndarray) -> np.ndarray:
    order = np.argsort(chance)
    ties = np.unique(chance[order], return_index=True)[1]
    inside, outside = (np.add.reduceat((weight * side)[:, order], ties, axis=1) for side in (member, ~member))
    beaten = outside.cumsum(axis=1) - outside / 2
    return (inside * beaten).sum(axis=1) / (inside.sum(axis=1) * outside.sum(axis=1))


def score_table(
    held_out: dict[str, np.ndarray], group: np.ndarray, unit: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """A row per model: each score, and its 95% interval from a Bayesian bootstrap of units."""
    weight = bootstrap_weights(unit, rng, _REPLICATES, bayesian=True)
    rows: dict[str, dict[str, float]] = {}
    for name, chance in held_out.items():
        point = score(chance, group)
        replicates = score(chance, group, weight)
        rows[name] = {}
        for key in SCORES:
            value = float(point[key][0])
            low, high = percentile_interval(replicates[key])
            if key.endswith("accuracy"):  # no resampling shows that a perfect record may be luck
                binomial = wilson(value * len(group), len(group))
                low, high = np.minimum(low, binomial[0]), np.maximum(high, binomial[1])
            rows[name] |= {
                key: value,
                f"{key}_low": min(value, float(low)),
                f"{key}_high": max(value, float(high)),
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def reliability(chance: np.ndarray, group: np.ndarray, bins: int = 8) -> pd.DataFrame:
    """How often a group is the true one, by the probability given to it, with the groups counted equally."""
    truth = (group[:, None] == np.arange(chance.shape[1])).ravel()
    weight = np.repeat(1 / np.bincount(group)[group], chance.shape[1])
    place = np.minimum((chance.ravel() * bins).astype(int), bins - 1)
    parts = {
        "stated": weight * chance.ravel(),
        "observed": weight * truth,
        "total": weight,
        "square": weight**2,
    }
    sums = pd.DataFrame(parts).groupby(place).sum()
    table = sums[["stated", "observed"]].div(sums["total"], axis=0)
    size = sums["total"] ** 2 / sums["square"]
    table["low"], table["high"] = wilson(table["observed"] * size, size)
    return table.reset_index(drop=True)

"""The whole set of weights that fit: those with the very same paths, and those within the noise."""

from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import pandas as pd
from scipy.optimize import linprog

from migrata.core.progress import Progress
from migrata.fitness.inference.matching import Match, Matcher
from migrata.fitness.vertical.habitat import PARTS

_FLAT = 1e-6
_FARTHEST = 16.0  # a log ratio of shares; beyond it a part has no effect that could be seen
_SAME_RATIO = 0.01  # ratios within 1% differ only by the solver's error


@dataclass(frozen=True)
class WeightSet:
    """Every mixture of `corners` has the best match's paths. `ends` are the members that bound each ratio."""

    singular_values: np.ndarray
    null_dimensions: int
    corners: list[Match]
    ends: dict[str, Match]
    ratios: pd.DataFrame


def explore(matcher: Matcher, best: Match, progress: Progress) -> WeightSet:
    singular, null_dimensions, corners = _same_paths(matcher, best)
    scale = matcher.units.max(axis=0)
    rows = []
    ends = {}
    pairs = list(combinations(range(len(scale)), 2))
    for done, (below, above) in enumerate(pairs, start=1):
        name = f"{PARTS[matcher.parts[above]]}/{PARTS[matcher.parts[below]]}"
        by_ratio = sorted(corners, key=lambda match: _log_ratio(match, above, below))
        limits = []
        for side, sign, start in (("low", -1, by_ratio[0]), ("high", 1, by_ratio[-1])):
            limit, ends[f"{name} {side}"] = _edge(matcher, start, above, below, sign, best.misfit)
            limits.append(limit)
        exact = _log_ratio(by_ratio[-1], above, below) - _log_ratio(by_ratio[0], above, below) < _SAME_RATIO
        status = (
            ("undetermined", "one-sided", "determined")[np.isfinite(limits).sum()]
            if exact
            else "unidentifiable"
        )
        estimate = _log_ratio(best, above, below) if status == "determined" else np.nan
        rows.append((name, status, *np.exp([estimate, *limits]) * scale[above] / scale[below]))
        progress("Tracing the set of weights", done, len(pairs))
    ratios = pd.DataFrame(rows, columns=["ratio", "status", "estimate", "low", "high"])
    return WeightSet(singular, null_dimensions, corners, ends, ratios)


def _log_ratio(match: Match, above: int, below: int) -> float:
    logs = np.log(np.maximum(match.shares, 1e-15))
    return float(np.clip(logs[above] - logs[below], -_FARTHEST, _FARTHEST))


def _same_paths(matcher: Matcher, best: Match) -> tuple[np.ndarray, int, list[Match]]:
    """Weights for which the parts' slopes cancel along the paths, and press outward at any limit."""
    balanced, pressing = [], []
    for record, depth in zip(matcher.records, best.depths, strict=True):
        slopes = record.column.slopes(depth).T @ matcher.units
        at_top, at_bottom = record.column.at_limits(depth)
        balanced.append(slopes[~(at_top | at_bottom)])
        pressing += [slopes[at_top], -slopes[at_bottom]]
    count = len(best.shares)
    rows = np.vstack([*balanced, np.zeros((count, count))])
    limits = np.vstack(pressing)
    lengths = np.linalg.norm(rows, axis=0)
    lengths = np.where(lengths > 1e-9 * lengths.max(), lengths, 1.0)
    _, singular, directions = np.linalg.svd(rows / lengths, full_matrices=False)
    null = (directions[singular <= max(_FLAT * singular[0], singular[-1])] / lengths).T
    null = np.linalg.qr(null)[0]
    corners: list[Match] = []
    axes = np.eye(count)
    for aim in [*axes, *-axes, *(a - b for a, b in permutations(axes, 2))] if null.shape[1] > 1 else []:
        walls = np.vstack([-null, limits @ null])
        found = linprog(
            aim @ null, walls, np.full(len(walls), 1e-9), [null.sum(axis=0)], [1], bounds=(None, None)
        )
        if found.success:
            shares = np.maximum(null @ found.x, 0)
            if all(np.abs(shares - corner.shares).max() > 1e-6 for corner in corners):
                corners.append(Match(shares, best.depths, best.misfit))
    # Balanced slopes make a path stationary. It must also beat every other path.
    corners = [_still_best(matcher, best, corner) for corner in corners]
    return singular, null.shape[1], corners if len(corners) > 1 else [best]


def _still_best(matcher: Matcher, best: Match, corner: Match) -> Match:
    """The farthest point toward a corner at which the paths hold."""

    def holds(way: float) -> bool:
        shares = best.shares + way * (corner.shares - best.shares)
        rivals = matcher.match(shares, best.depths, search=True).depths
        # Fitness is compared, not depth: at a corner, quite different paths may tie.
        for record, depth, rival in zip(matcher.records, best.depths, rivals, strict=True):
            column = record.column
            gain = matcher.units @ shares @ (column.parts(rival) - column.parts(depth)).mean(axis=1)
            if gain > _FLAT * (column.bottom - column.top):
                return False
        return True

    if holds(1):
        return corner
    way = 0.0
    for step in 0.5 ** np.arange(1, 9):
        way += step * holds(way + step)
    return Match(best.shares + way * (corner.shares - best.shares), best.depths, best.misfit)


def _edge(
    matcher: Matcher, start: Match, above: int, below: int, sign: int, least: float
) -> tuple[float, Match]:
    """Push a log ratio, refitting the other weights, until the misfit has risen by 1."""

    def at(ratio: float, near: Match) -> Match:
        rays = np.eye(len(near.shares))
        rays[[above, below], above] = 1 / (1 + np.exp([-ratio, ratio]))
        mix = near.shares + 1e-12
        mix[above] += mix[below]
        return matcher.refine(
            near, np.delete(rays, below, axis=1), np.delete(mix, below), enough=least + 0.05
        )

    inside = _log_ratio(start, above, below)
    member = start
    outside, rise, step = None, 0.0, 0.05
    for _ in range(40):
        if sign * inside >= _FARTHEST:
            return sign * np.inf, member
        if outside is None:
            ratio = float(np.clip(inside + sign * step, -_FARTHEST, _FARTHEST))
            step = 3 * step
        else:
            # The root of the rise is nearly linear in the ratio.
            reached = np.sqrt(max(member.misfit - least, 0))
            ratio = inside + (outside - inside) * np.clip((1 - reached) / (rise - reached), 0.02, 0.9)
        match = at(ratio, member)
        # A range ends where the misfit has risen by 1. That is found to within a twentieth.
        if abs(match.misfit - least - 1) < 0.05:
            return ratio, match
        if match.misfit - least < 1:
            inside, member = ratio, match
        else:
            outside = ratio
            rise = np.sqrt(match.misfit - least)
        if outside is not None and abs(outside - inside) < 1e-3 * abs(
            outside - _log_ratio(start, above, below)
        ):
            break
    return inside if outside is None else outside, member

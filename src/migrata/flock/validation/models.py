"""The flock model and the null models beside it, each able to fly a flock on from any state."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from migrata.flock.model import rules
from migrata.flock.settings.fit import Fit, Walk
from migrata.flock.settings.genes import PAPER, Genes

CALIBRATED, PUBLISHED = "calibrated", "paper's values"
STRAIGHT, KEEP_GOING, WALK = "straight home", "keep going", "random walk"
MODELS = (CALIBRATED, PUBLISHED, STRAIGHT, KEEP_GOING, WALK)
DRAWN = "drawn genes"  # flies freely beside them, with one replicate's genes in each run
RANDOM = (CALIBRATED, PUBLISHED, WALK)


@dataclass(frozen=True)
class Models:
    """All that the models need. The null models take their steps and turns from the fit's own flights."""

    fit: Fit
    world: rules.Landscape

    def fly(self, name: str, flock: np.ndarray, draws: np.ndarray, step: float, deviate: float) -> np.ndarray:
        """Positions as [step, bird, xy], given uniform draws from -1 to 1 as [step, bird + 1, 2].

        `deviate` is a standard normal draw, which sets how long this flight circles.
        """
        if name in (CALIBRATED, PUBLISHED):
            amounts = rules.on_one_flight(
                _rules(self.fit.genes if name == CALIBRATED else PAPER, step), deviate
            )
            return rules.fly(flock.copy(), amounts, self.world, rules.as_noise(draws), step)
        # Complex numbers are points and velocities: east, plus i north.
        loft = self.world.loft_x + 1j * self.world.loft_y
        here = flock[:, rules.X] + 1j * flock[:, rules.Y]
        heading = flock[:, rules.EAST] + 1j * flock[:, rules.NORTH]
        flying = flock[:, rules.AGE] + step * np.arange(len(draws))[:, None] >= flock[:, rules.LAUNCH]
        if name == STRAIGHT:
            velocity = np.mean(self.fit.walk.speeds) * np.exp(1j * np.angle(loft - here))
        elif name == KEEP_GOING:
            velocity = flock[:, rules.SPEED] * heading
        else:
            velocity = heading * _walked(self.fit.walk, draws[:, :-1], flying, step)
        moves = velocity * step * flying
        path = here + np.cumsum(moves, axis=0)
        landed = np.logical_or.accumulate(np.abs(path - moves - loft) < self.world.landing, axis=0)
        return np.where((flying & ~landed)[..., None], np.stack([path.real, path.imag], axis=-1), np.nan)


@lru_cache(maxsize=8)
def _rules(genes: Genes, step: float) -> np.ndarray:
    return rules.rules_for(genes.array()[None, None], step)


def _walked(walk: Walk, draws: np.ndarray, flying: np.ndarray, step: float) -> np.ndarray:
    """A correlated random walk's velocities, relative to its first heading."""
    turn_rates, speeds = (
        np.interp(draws[..., axis], np.linspace(-1, 1, len(values)), values)
        for axis, values in enumerate((walk.turn_rates, walk.speeds))
    )
    return speeds * np.exp(1j * np.cumsum(turn_rates * np.sqrt(step * walk.step) * flying, axis=0))

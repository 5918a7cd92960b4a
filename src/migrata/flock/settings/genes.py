"""The genes of a bird, in units that do not depend on the fix rate, and the paper's values."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from migrata.core.settings import Settings

PAPER_STEP = 0.25
"""Seconds between the fixes of Oloo and Wallentin (2017), whose turns are degrees per step."""


PIGEON_SPEED, PIGEON_SPACING = 16.0, 2.0  # m/s, and metres from the nearest mate
_SMALLEST, _LARGEST = 2.0**-10, 2.0**7  # other animals' speed and spacing, as ratios to those
_SPEED_UNITS = ("m/s", "m/s²")


def _gene(default: float, unit: str, low: float, knee: float, high: float, spread: float = 1.0) -> Any:
    """`low`, `knee` and `high` are for pigeons. Speeds and lengths may go far beyond them."""
    least, most = (_SMALLEST, _LARGEST) if unit in ("m", *_SPEED_UNITS) else (1, 1)
    search: list[Any] = [unit, low, knee, high, spread]
    return Field(default, ge=low * least, le=high * most, json_schema_extra={"search": search})


class Genes(Settings):
    """One animal's rules of movement. The manual's page on the flock gives each gene's rule and unit.

    The defaults make the model that of Oloo and Wallentin (2017), with their results. `attraction` acts only
    between `vision` and `attraction_range`, so a shorter `vision` brings it into play.

    Example:
        >>> Genes(speed=15, vision=10).attraction_range
        100.0
    """

    alignment: float = _gene(32.04, "°/s", 0, 3, 200)
    """The turn toward the near mates' mean heading."""
    cohesion: float = _gene(43.72, "°/s", 0, 3, 200)
    """The turn toward their centre."""
    separation: float = _gene(9.44, "°/s", 0, 3, 200)
    """The turn away from a near mate that is too close. It takes the place of `alignment` and `cohesion`."""
    compass: float = _gene(7.76, "°/s", 0, 1, 100)
    """The turn toward the loft."""
    map: float = _gene(14.52, "°/s", 0, 1, 100)
    """The turn toward the nearer way along the contour."""
    vision: float = _gene(100.05, "m", 2, 2, 1000)
    """The distance within which birds are *near* mates."""
    view_angle: float = _gene(340.0, "°", 30, 300, 360, spread=0.25)
    """The angle within which it sees them."""
    speed: float = _gene(19.04, "m/s", 1, 1, 60, spread=0.3)
    """The mean speed."""
    speed_spread: float = _gene(9.24, "m/s", 0, 1, 30)
    """Speed is uniform within this of the mean, which gives the paper's least and greatest step."""
    random_turn: float = _gene(58.88, "°/s", 0, 10, 720)
    """With chance 0.3, a bird takes a uniform turn up to this. Its variance per second does not depend on the
    step."""
    easing: float = _gene(0.0, "°", 0, 10, 120)
    """Below this error of heading, a turn is proportional to the error instead of at its cap."""
    turn_memory: float = _gene(0.0, "s", 0, 0.3, 20)
    """The turn rate relaxes toward the wanted one over this time."""
    anticipation: float = _gene(0.0, "s", 0, 0.3, 5)
    """A bird aims where its mates will be heading this much later."""
    speed_memory: float = _gene(0.0, "s", 0, 0.5, 120)
    """Speed relaxes toward its mean over this time. `speed_matching` and `catch_up` act through it."""
    speed_matching: float = _gene(0.0, "1/s", 0, 0.1, 4)
    """The rate at which speed relaxes toward the mates'."""
    catch_up: float = _gene(0.0, "m/s²", 0, 0.3, 10)
    """The acceleration toward the mates' centre."""
    shared_noise: float = _gene(0.0, "", 0, 0.5, 1, spread=0.5)
    """The share of the random variance that is common to the flock."""
    circling: float = _gene(0.0, "°/s", 0, 5, 90)
    """While it is lost, a bird keeps turning the way that it leans."""
    unrest: float = _gene(0.0, "", 0, 0.5, 5)
    """While birds are lost, their shared random turns grow by this share."""
    circling_time: float = _gene(0.0, "s", 0, 20, 600)
    """At time t after its release a bird is lost by 1 / (1 + (t / `circling_time`)⁴), which weakens its
    compass and its weaving."""
    circling_spread: float = _gene(0.0, "", 0, 0.5, 2)
    """The standard deviation, from flight to flight, of the logarithm of that time."""
    weaving: float = _gene(0.0, "", 0, 0.3, 10)
    """A bird turns against its lean, this many times as fast. That fades for leans beyond 5°/s."""
    attraction: float = _gene(15.0, "°/s", 0, 3, 200)
    """The turn toward where its *far* mates will be in 3 s. A bird also keeps their pace, both weighted by
    their share of all its mates, so that strays rejoin."""
    attraction_range: float = _gene(100.0, "m", 50, 2, 5000)
    """Birds beyond `vision` but within this distance, on any side, are far mates."""
    min_separation: float = _gene(1.25, "m", 0, 0.5, 10, spread=0.25)
    """The distance that is too close."""
    catch_up_distance: float = _gene(10.0, "m", 0.5, 0.5, 200)
    """The distance ahead or behind at which that acts in full."""

    def array(self) -> np.ndarray:
        return np.array([getattr(self, name) for name in NAMES])

    @classmethod
    def from_array(cls, values: ArrayLike) -> Self:
        return cls(**dict(zip(NAMES, np.asarray(values, float).tolist(), strict=True)))


class _Search(NamedTuple):
    """A gene is searched evenly below its `knee` and by ratios above it; `spread` scales its mutations."""

    unit: str
    low: float
    knee: float
    high: float
    spread: float


_SEARCH = {n: _Search(*gene["search"]) for n, gene in Genes.model_json_schema()["properties"].items()}
NAMES = tuple(_SEARCH)
UNITS = {name: search.unit for name, search in _SEARCH.items()}
LOW, KNEE, HIGH, _SPREAD = np.array([search[1:] for search in _SEARCH.values()], float).T

PAPER = Genes()
ADDED = np.arange(len(NAMES)) > NAMES.index("random_turn")
"""The genes that the paper lacks."""
PAPER_START = Genes(
    alignment=32, cohesion=44, separation=14, compass=7.6, map=14.8, vision=100, speed=18, speed_spread=10
)


class GeneScales(NamedTuple):
    """Some animals' speed and spacing, as ratios to a pigeon's. Genes are searched in proportion to them."""

    speed: float = 1.0
    spacing: float = 1.0

    @classmethod
    def of(cls, speed: float, spacing: float) -> "GeneScales":
        """From m/s and metres. Powers of two, so that a little more data seldom changes them."""
        ratios = np.array([speed / PIGEON_SPEED, spacing / PIGEON_SPACING])
        ratios = np.where(np.isnan(ratios), ratios[0], ratios).clip(_SMALLEST, _LARGEST)
        return cls(*(2 ** np.log2(ratios).round()).tolist())

    @property
    def factors(self) -> np.ndarray:
        """What turns each of a pigeon's genes into these animals'."""
        by_unit = {"m": self.spacing} | dict.fromkeys(_SPEED_UNITS, self.speed)
        return np.array([by_unit.get(unit, 1.0) for unit in UNITS.values()])

    def to_search(self, values: ArrayLike) -> np.ndarray:
        """Genes on the scale on which one mutation size suits them all."""
        return np.arcsinh(np.asarray(values) / self.factors / KNEE) / _SPREAD

    def from_search(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_search`, kept within each gene's range."""
        return np.clip(np.sinh(points * _SPREAD) * KNEE, LOW, HIGH) * self.factors


SEARCH_LOW, SEARCH_HIGH = GeneScales().to_search([LOW, HIGH])

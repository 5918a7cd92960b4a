"""`validate`: map animals of known origin as if unknown, and see how often their regions hold them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from migrata.core.errors import InputError, suggestion
from migrata.core.progress import Progress, silent
from migrata.io.shapes import read_shapes
from migrata.io.tables import Source
from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.calibration import Isoscapes, Setup, set_up
from migrata.origin.assignment.posterior import Mapper, Posterior
from migrata.origin.assignment.reading import Known
from migrata.origin.columns import codes_of
from migrata.origin.isoscapes.outlines import contains
from migrata.origin.notes import Notes
from migrata.report import Result
from migrata.stats.bootstrap import bootstrap_interval
from migrata.stats.folds import assign_folds
from migrata.stats.intervals import mean_interval, wilson
from migrata.stats.regions import ROUNDING

LEVELS = np.arange(5, 100, 5) / 100
_TOO_FEW_HELD = 0.7  # by the 75% regions; five points short is a fault that matters


@dataclass(frozen=True, eq=False, kw_only=True)
class Validation(Result):
    """What `validate` found.

    Attributes:
        animals: For each known animal and place, the size of region that it takes to reach its origin.
        curve: Accuracy by share of the area, beside another animal's map and a random one.
        coverage: How often regions of each probability hold the origin, or None without positions.
        calibration: Each tracer's line from isoscape to tissue.
        individuals: How many animals there are.
        misfit: What is wrong, where the animals contradict a line that was given.
    """

    notes: Notes
    animals: pd.DataFrame
    curve: pd.DataFrame
    coverage: pd.DataFrame | None
    calibration: pd.DataFrame
    individuals: int
    sites: int
    held_out: bool
    misfit: str | None

    def answer(self) -> list[str]:
        quarter = self.curve.set_index("area").loc[0.25]
        who = f"{self.individuals:,} animals of known origin"
        if self.individuals < len(self.animals):
            who += f" ({len(self.animals):,} samples)"
        if self.held_out:
            who += ", held out by site"
        lines = [
            f"Of {who}, {quarter.accuracy:.1%} are right with the likeliest quarter of the area (95% "
            f"interval {quarter.low:.1%} to {quarter.high:.1%}). Another animal's map scores "
            f"{quarter.other_animal:.1%}, and a random map {quarter.random_map:.1%}."
        ]
        if not quarter.gain_low > 0:
            lines.append("An animal's own map is not shown to be better than another's.")
        if self.coverage is not None:
            row = self.coverage.set_index("probability").loc[0.75]
            lines.append(
                f"The 75% regions hold the true origin of {row.coverage:.1%} of known animals "
                f"({row.low:.1%} to {row.high:.1%})."
            )
            if row.high < _TOO_FEW_HELD:
                lines.append("So the regions are too small.")
        return [self.misfit, *lines] if self.misfit else lines

    def figures(self) -> dict[str, Any]:
        def by_level(table: pd.DataFrame) -> dict:
            return table.set_index(table.columns[0]).rename("{:g}".format).to_dict("index")

        return {
            "animals": self.individuals,
            "samples": len(self.animals),
            "sites": self.sites,
            "held_out_by_site": self.held_out,
            "beyond_isoscape": self.animals["area_needed"].isna().sum(),
            "fits": not self.misfit,
            "calibration": self.calibration.to_dict("index"),
            "accuracy_by_area": by_level(self.curve),
            "coverage_by_probability": None if self.coverage is None else by_level(self.coverage),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"known_origin.csv": self.animals, "accuracy_by_area.csv": self.curve} | self.notes.tables()
        return tables if self.coverage is None else tables | {"coverage.csv": self.coverage}


def validate(
    known: Source, isoscapes: Isoscapes, *, progress: Progress = silent, **options: Any
) -> Validation:
    """Score maps on animals of known origin. A calibration is fitted afresh without each fold of sites.

    Args:
        known: A table of animals with the tracers, and `lon` and `lat` in degrees: a path or a DataFrame.
        isoscapes: For each tracer's column, its GeoTIFF, its `isoscape.nc` or its `Isoscape`.
        progress: Called as the work goes on.
        **options: The keys of `MapSettings`.

    Returns:
        Accuracy beside two nulls, and how often the regions hold the true origin.

    Example:
        >>> from migrata import origin
        >>> rng = np.random.default_rng(0)
        >>> birds = pd.DataFrame(rng.uniform(40, 50, (60, 2)), columns=["lon", "lat"])
        >>> birds["d2H"] = rng.normal(-5 * birds["lat"], 2)
        >>> feathers = {"d2H": origin.interpolate(birds[:40], tracer="d2H", cell=0.5, synthetic=True)}
        >>> validate(birds[40:], feathers).summary()["animals"]
        20
    """
    return validated(set_up(isoscapes, known, options), progress)


def validated(setup: Setup, progress: Progress) -> Validation:
    known, atlas, settings = setup.known, setup.atlas, setup.settings
    assert known is not None
    animals = known.animals
    rng = np.random.default_rng(settings.seed)
    fold = assign_folds(int(known.unit.max()) + 1, settings.folds if setup.fits else 1, rng)[known.unit]
    homes, home = _homes(known, atlas, settings.subregions)
    home_cells = np.concatenate(homes)
    starts = np.cumsum([0, *map(len, homes[:-1])])
    placed = bool((known.cell >= 0).all())
    # An animal beyond the isoscape gets no map, and so counts as wrong at every level.
    area_needed, probability_needed = np.full((2, len(animals)), np.nan)
    random_map, other_animal, held, taken = np.zeros((4, len(animals), len(LEVELS)))
    done = 0
    for (left_out, layer), rows in pd.DataFrame({"fold": fold, "layer": animals.layer}).groupby(
        ["fold", "layer"]
    ):
        mapper = Mapper(atlas, setup.model(fold != left_out), layer)
        for row in rows.index:
            values, group = animals.values[row], animals.group[row]
            posterior = mapper.within(values, group) if group >= 0 else mapper.across(values, None)
            progress("Validating", done := done + 1, len(animals))
            if posterior is None:
                continue
            ranking = _Ranking(posterior, atlas)
            needed = ranking.least(ranking.area_before, home_cells, starts)
            area_needed[row] = needed[home[row]]
            others = home[(animals.group == group) & (known.individual != known.individual[row])]
            other_animal[row] = _inside(needed[others]).mean(axis=0) if len(others) else np.nan
            own = np.sum(ranking.rank[homes[home[row]]] < len(posterior.cells))
            drawn = len(posterior.cells) * ranking.area[ranking.sizes(ranking.area_before) - 1]
            random_map[row] = _chance_of_touching(len(posterior.cells), own, drawn)
            if placed:
                probability_needed[row] = ranking.least(
                    ranking.probability_before, known.cell[[row]], starts[:1]
                )[0]
                last = ranking.sizes(ranking.probability_before) - 1
                held[row], taken[row] = ranking.probability[last], ranking.area[last]

    mapped = ~np.isnan(area_needed)
    if not mapped.any():
        raise InputError(
            f"{animals.table.source}: every value is beyond the isoscape. Check units and scales."
        )
    if not mapped.all():
        setup.notes.append(
            f"{np.sum(~mapped)} animals of known origin are beyond the isoscape, and count as wrong."
        )
    curve = _shares(area_needed, known, rng, "area", "accuracy")
    curve["random_map"] = _by_animal(random_map[mapped], known.individual[mapped]).mean()
    curve["other_animal"] = _by_animal(other_animal[mapped], known.individual[mapped]).mean()
    gain = _by_animal(_inside(area_needed) - np.nan_to_num(other_animal, nan=1), known.individual)
    bounds = [mean_interval(gain[level], _units(known)) for level in gain]
    curve["gain_low"], curve["gain_high"] = np.transpose(bounds)
    coverage = _shares(probability_needed, known, rng, "probability", "coverage")
    coverage["probability_held"], coverage["area_share"] = held[mapped].mean(0), taken[mapped].mean(0)
    table = {"id": animals.ids, "cohort": animals.cohorts, "site": known.site + 1, "fold": fold + 1}
    table |= {"area_needed": area_needed, "probability_needed": probability_needed}
    for index, name in enumerate(atlas.tracers):
        table |= {name: animals.values[:, index], f"{name}_isoscape": known.mean[:, index]}
    return Validation(
        notes=setup.notes,
        settings=setup.record,
        inputs=setup.inputs,
        synthetic=setup.record["synthetic"],
        animals=pd.DataFrame(table),
        curve=curve,
        coverage=coverage if placed else None,
        calibration=setup.calibration_table(setup.model()),
        individuals=int(known.individual.max()) + 1,
        sites=int(known.site.max()) + 1,
        held_out=setup.fits,
        misfit=setup.misfit(),
    )


class _Ranking:
    """A map's cells from likeliest to least, with running shares of area and probability."""

    def __init__(self, posterior: Posterior, atlas: Atlas) -> None:
        order = np.argsort(-posterior.score)
        ranked = posterior.score[order]
        places = np.arange(len(order))
        # Equal cells enter a region together.
        first_equal = np.maximum.accumulate(places * np.r_[True, ranked[1:] != ranked[:-1]])
        self.area, self.area_before = _running(posterior.area[order], first_equal)
        self.probability, self.probability_before = _running(posterior.probability[order], first_equal)
        self.rank = np.full(atlas.raster.size, len(order))
        self.rank[posterior.cells[order]] = places

    def least(self, before: np.ndarray, cells: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The level beyond which a region reaches each set of `cells`. The sets begin at `starts`."""
        rank = np.minimum.reduceat(self.rank[cells], starts)
        return np.where(rank < len(before), before.take(rank, mode="clip"), 1.0)

    @staticmethod
    def sizes(before: np.ndarray) -> np.ndarray:
        """The number of cells in the region of each level."""
        return np.searchsorted(before, LEVELS * (1 - ROUNDING))


def _running(values: np.ndarray, first_equal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the total up to each cell, and that before the cells equal to it."""
    shares = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=float, out=shares[1:])
    shares /= shares[-1]
    return shares[1:], shares[first_equal]


def _homes(known: Known, atlas: Atlas, subregions: Path | None) -> tuple[list[np.ndarray], np.ndarray]:
    """The distinct sets of cells that count as right, and which is each animal's."""
    if subregions is None or known.subregion is None:
        cells, home = np.unique(known.cell, return_inverse=True)
        return list(cells[:, None]), home
    shapes = read_shapes(subregions, "name", repair=True)
    codes = codes_of(known.subregion, list(shapes))
    if (codes < 0).any():
        name = known.subregion[codes.argmin()]
        place = known.animals.table.place(int(codes.argmin()))
        raise InputError(f"{place}: {subregions} has no subregion '{name}'. {suggestion(name, shapes)}")
    used, home = np.unique(codes, return_inverse=True)
    homes = []
    for name in np.array(list(shapes))[used]:
        homes.append(
            np.flatnonzero(contains(shapes[name], *atlas.raster.centres()).ravel() & (atlas.area > 0))
        )
        if not len(homes[-1]):
            raise InputError(
                f"{subregions}: subregion '{name}' holds the centre of no mapped cell. Widen it."
            )
    return homes, home


def _inside(needed: np.ndarray) -> np.ndarray:
    return needed[:, None] < LEVELS * (1 - ROUNDING)


def _chance_of_touching(cells: int, own: int, drawn: np.ndarray) -> np.ndarray:
    """The chance that `drawn` cells picked at random include any of an animal's `own`."""
    others = cells - own
    log_miss = gammaln(others + 1) - gammaln(np.maximum(others - drawn + 1, 1e-12))
    log_miss -= gammaln(cells + 1) - gammaln(cells - drawn + 1)
    return -np.expm1(np.minimum(log_miss, 0))


def _by_animal(values: np.ndarray, individual: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).groupby(individual).mean()


def _units(known: Known) -> np.ndarray:
    """The unit of each animal."""
    return known.unit[np.unique(known.individual, return_index=True)[1]]


def _shares(
    needed: np.ndarray, known: Known, rng: np.random.Generator, level: str, name: str
) -> pd.DataFrame:
    """The share of animals inside at each level. Its interval is the wider of Wilson's and a bootstrap."""
    inside = _by_animal(_inside(needed), known.individual).to_numpy()
    low, high = bootstrap_interval(inside, rng, _units(known), bayesian=True)
    binomial = wilson(inside.sum(axis=0), len(inside))
    bounds = {"low": np.minimum(low, binomial[0]), "high": np.maximum(high, binomial[1])}
    return pd.DataFrame({level: LEVELS, name: inside.mean(axis=0), **bounds})

"""Map many animals in bounded memory: each map is summed into the heat maps, then forgotten."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from scipy import sparse

from migrata.core.geometry import wrap_longitude
from migrata.core.progress import Progress
from migrata.core.threads import parallel_map
from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.odds import Regions
from migrata.origin.assignment.posterior import Mapper, Posterior
from migrata.origin.assignment.reading import Animals
from migrata.origin.assignment.settings import MapSettings
from migrata.origin.assignment.tissue import TissueModel
from migrata.stats.regions import cutoff

DESCRIPTION = ["lon", "lat", "region_km2", "region_area_share", "region_probability"]
CHECKS = ["typicality", "extrapolated"]
_BATCH = 64  # fixed, so that sums are added in one order whatever the number of threads


@dataclass
class Heat:
    """Sums over animals on the flat grid: how many find a cell likely, and their probabilities."""

    likely: np.ndarray
    probability: np.ndarray
    animals: int = 0


@dataclass
class MapTotals:
    """`heat` is by group (-1 for the joint map) and cohort.

    `rows` has `DESCRIPTION`, `CHECKS` and the probability of any named regions, or NaN if unmapped.
    """

    rows: np.ndarray
    heat: dict[tuple[int, str], Heat] = field(default_factory=dict)


class Maps:
    """Any animal's map, worked out when asked for. A `joint` map spans the groups; another keeps to one."""

    def __init__(self, atlas: Atlas, model: TissueModel, animals: Animals, settings: MapSettings) -> None:
        self.atlas = atlas
        self.animals = animals
        self._settings = settings
        self._mapper = lru_cache(maxsize=1)(partial(Mapper, atlas, model))

    def posterior(self, row: int, joint: bool) -> Posterior | None:
        animals = self.animals
        group = animals.group[row]
        if animals.flag[row] or (group < 0 and not joint):
            return None
        mapper = self._mapper(animals.layer[row])
        values = animals.values[row]
        if not joint:
            return mapper.within(values, group)
        if animals.weights is not None:
            return mapper.across(values, animals.weights[row])
        return mapper.across(values, np.eye(len(self.atlas.groups))[group] if group >= 0 else None)

    def region(self, posterior: Posterior) -> np.ndarray:
        """Which of a map's cells are likely. Cells of equal density are in or out together."""
        weight = posterior.probability if self._settings.probability else posterior.area
        inside = posterior.score >= cutoff(posterior.score, weight, self._settings.level)
        return inside if len(self.atlas.groups) < 2 else inside & (posterior.probability > 0)

    def each(self, rows: np.ndarray, joint: bool) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """The position in `rows`, the whole map and the likely region of mapped animals, cohort by cohort."""
        for place in np.argsort(self.animals.layer[rows], kind="stable"):
            if (posterior := self.posterior(rows[place], joint)) is not None:
                spread = partial(self.atlas.spread, posterior.cells)
                yield int(place), spread(posterior.probability), spread(self.region(posterior))

    def survey(
        self, joint: bool, threads: int | None, progress: Progress, regions: Regions | None = None
    ) -> MapTotals:
        animals = self.animals
        keys = {"layer": animals.layer, "group": -1 if joint else animals.group, "cohort": animals.cohorts}
        wanted = pd.DataFrame(keys)[(animals.flag == "") & (joint | (animals.group >= 0))]
        share = regions.share if regions else sparse.csc_array((0, self.atlas.raster.size))
        survey = MapTotals(np.full((len(animals), len(DESCRIPTION + CHECKS) + share.shape[0]), np.nan))
        done = 0
        for (layer, group, cohort), members in wanted.groupby(list(keys)):
            self._mapper(layer)
            cells = self.atlas.cells(group, layer)
            count = 0
            likely, probability = np.zeros((2, len(cells)))
            batches = np.split(members.index.to_numpy(), np.arange(_BATCH, len(members), _BATCH))
            work = partial(self._sum, joint=joint, share=share[:, cells].tocsr(), out=survey.rows)
            for batch, part in zip(batches, parallel_map(work, batches, threads), strict=True):
                likely += part.likely
                probability += part.probability
                count = count + part.animals
                done = done + len(batch)
                progress("Mapping" if joint else "Mapping within groups", done, len(wanted))
            if count:
                spread = partial(self.atlas.spread, cells)
                survey.heat[group, cohort] = Heat(spread(likely).ravel(), spread(probability).ravel(), count)
        return survey

    def _sum(self, rows: np.ndarray, joint: bool, share: sparse.csr_array, out: np.ndarray) -> Heat:
        cells = share.shape[1]
        heat = Heat(np.zeros(cells, np.uint8), np.zeros(cells, np.float32))
        raster = self.atlas.raster
        for row in rows:
            if (posterior := self.posterior(row, joint)) is None:
                continue
            inside = self.region(posterior)
            heat.likely += inside
            heat.probability += posterior.probability
            heat.animals += 1
            y, x = divmod(posterior.cells[posterior.score.argmax()], raster.shape[1])
            area, held = ((values * inside).sum() for values in (posterior.area, posterior.probability))
            out[row] = (
                wrap_longitude(raster.lon[x]),
                raster.lat[y],
                area,
                area / posterior.area.sum(),
                min(held, 1),
                posterior.typicality,
                posterior.extrapolated,
                *(share @ posterior.probability if share.nnz else np.zeros(share.shape[0])),
            )
        return heat

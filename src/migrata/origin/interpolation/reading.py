"""Read samples at points, with the covariates there."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.io.repeats import find_repeats, one_value_each
from migrata.io.tables import Table, read_positions, roles, without_flagged
from migrata.origin import columns, references
from migrata.origin.interpolation.covariates import Covariate
from migrata.origin.interpolation.kriging import Samples
from migrata.origin.interpolation.settings import InterpolationSettings
from migrata.origin.notes import Notes
from migrata.stats.likeness import codes, joined

MIN_SITES = 12  # three for each of the model's four numbers
MAX_SITES = 5000


def read_samples(
    table: Table, settings: InterpolationSettings, grids: Mapping[str, Covariate], notes: Notes
) -> tuple[Samples, np.ndarray, Table, str | None]:
    """The usable samples, a code for those that are held out together, their rows, and their reference scale.

    A site is one position. Sites that share a name, or an animal, are held out together.
    """
    table = without_flagged(table)
    table.ask_about(roles.SPECIES)
    values = columns.read_tracers(table, [settings.tracer])
    [scale] = references.scales_of(table, [settings.tracer], values)
    lon, lat = read_positions(table)
    # A grid is read even where the table has measurements of its own, since the map can only have the grid.
    covariates = {
        name: grids[name].at(lon, lat) if name in grids else table.numbers(name)
        for name in settings.covariates
    }
    position = codes(lon % 360, lat)
    repeats = find_repeats(table, values, taken=[settings.tracer], facts=[position], seek_unnamed=False)
    animal = repeats.animal
    repeats = replace(repeats, animal=codes(animal, position, *covariates.values()))
    values = one_value_each(table, values, repeats, None, None)[repeats.animal, 0]
    kept = repeats.first.copy()
    needs = {f"with no '{settings.tracer}'": values, "with no position": lon + lat}
    for reason, needed in (
        needs | {f"with no '{name}' there": own for name, own in covariates.items()}
    ).items():
        notes.leave_out(table, kept & np.isnan(needed), reason)
        kept &= ~np.isnan(needed)
    chosen = {table.find(name) for name in (*settings.covariates, *(settings.where or ()))}
    if (column := table.column(roles.DEPTH)) and column not in chosen:
        deep = kept & (np.abs(table.numbers(column, unit="m")) > settings.max_depth)
        notes.leave_out(
            table, deep, f"deeper than {settings.max_depth:g} m, which {table.hint('max_depth')} sets"
        )
        kept &= ~deep
    ties = [position, animal]
    if column := table.column(columns.SITE):
        names = columns.read_labels(table, column)
        ties.append(codes(names, np.where(names == "", position, -1)))
    notes += table.account(columns.FLAG)

    site = codes(position[kept])
    unit = joined(*(codes(tie[kept]) for tie in ties)) if kept.any() else site
    if len(set(unit)) < MIN_SITES or np.ptp(values[kept]) == 0:
        reason = f"{len(set(unit))} sites are usable, and a map takes {MIN_SITES} or more that differ."
        raise InputError(f"{reason} Add samples, or check that the covariates cover them.", table.source)
    if site.max() >= MAX_SITES:
        reason = f"it is over the limit of {MAX_SITES:,} positions."
        raise InputError(f"{reason} Round them, so that neighbours become one site.", table.source)
    terms = pd.DataFrame(covariates, range(len(table)))[kept]
    for name in terms.columns[terms.nunique() < 2]:
        raise InputError(f"the covariate '{name}' is the same at every sample. Leave it out.", table.source)
    return (
        Samples(values[kept], lon[kept], lat[kept], terms.to_numpy(float), site),
        unit,
        table.select(kept),
        scale,
    )

"""`isoscape`: the otolith d18O that a fish would lay down in each cell, by group and year."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import InputError, listing
from migrata.core.progress import Progress, silent
from migrata.ocean import Ocean, OceanSettings
from migrata.origin.isoscapes.outlines import contains
from migrata.origin.isoscapes.oxygen import MixingLine
from migrata.origin.isoscapes.raster import Raster
from migrata.origin.isoscapes.result import EVERY, Isoscape
from migrata.origin.isoscapes.seasons import SeasonalField, raster_for, shelf_share
from migrata.origin.isoscapes.settings import IsoscapeSettings
from migrata.origin.notes import Notes
from migrata.report import files_among

MAX_VALUES = 200_000_000
_AXES = ("group", "cohort", "lat", "lon")


def isoscape(
    settings: IsoscapeSettings | Mapping[str, Any] | str | Path, progress: Progress = silent
) -> Isoscape:
    """Predict otolith d18O in each cell, by group and year, from an ocean's temperature and salinity.

    Args:
        settings: `IsoscapeSettings`, or a mapping or a TOML file of them.
        progress: Called as the work goes on.

    Returns:
        The grids, in permil VPDB, ready for `assign`.

    Example:
        >>> from tempfile import mkdtemp
        >>> from migrata import origin
        >>> study = origin.StudySettings.from_file(origin.write_demo(mkdtemp()))
        >>> isoscape(study.isoscape).dataset["d18o"].dims
        ('group', 'cohort', 'lat', 'lon')
    """
    given = files_among(settings)
    settings = IsoscapeSettings.of(settings)
    notes = Notes()
    ocean = _at_depth(settings.ocean)
    salty = _at_depth(settings.salinity, settings.ocean.depth) if settings.salinity else ocean
    floor = Ocean.open(settings.shelf.bathymetry) if settings.shelf else None
    shapes = {name: group.range.shape() for name, group in settings.groups.items() if group.range}
    raster = raster_for(ocean, list(shapes.values()) if len(shapes) == len(settings.groups) else [])
    fields = [
        SeasonalField(ocean, "temperature", raster, notes),
        SeasonalField(salty, "salinity", raster, notes),
    ]
    years = _years(settings, fields, notes)
    if len(settings.groups) * len(years) * raster.size > MAX_VALUES:
        raise InputError(f"Groups × years × cells is over the limit of {MAX_VALUES:,}. Ask for fewer years.")

    means = np.empty((2, len(settings.groups), len(years), *raster.shape), np.float32)
    for done, (g, y) in enumerate(np.ndindex(means.shape[1:3]), start=1):
        means[:, g, y] = [field.mean(list(settings.groups.values())[g].months, years[y]) for field in fields]
        progress("Averaging seasons", done, means.shape[1] * means.shape[2])
    known = np.isfinite(means[0] + means[1])
    lon, lat = raster.centres()
    in_range = np.array(
        [
            contains(shapes[name], lon, lat) if name in shapes else known.any((0, 1))
            for name in settings.groups
        ]
    )
    area = np.array(raster.area)
    if floor and settings.shelf:
        area *= shelf_share(floor, raster, settings.shelf.max_depth)
        beyond = np.isnan(area) & (known & in_range[:, None]).any(axis=(0, 1))
        cure = "Use a wider bathymetry, or give each group a range within it."
        _refuse_cells(beyond, raster, f"lie beyond the bathymetry. {cure}")
        area = np.nan_to_num(area)
    habitat = in_range[:, None] & (area > 0)
    _check_coverage(settings, years, habitat * area, known, notes)
    temperature, salinity = np.where(habitat & known, means, np.nan)

    lines = [regional.line(notes) for regional in settings.mixing]
    seawater, spread = _seawater(settings, lines, raster, salinity, notes)
    d18o = settings.fractionation.otolith_d18o(temperature, seawater)
    # In the equations with alpha, an error in the water passes on not quite one for one.
    sd = settings.fractionation.otolith_d18o(temperature, seawater + spread) - d18o
    equation = settings.fractionation.equation
    notes.extrapolation(temperature, equation.celsius, f"temperatures (°C) behind {equation.citation}")

    synthetic = settings.synthetic or any(source.synthetic for source in (ocean, salty))
    dataset = raster.dataset(group=list(settings.groups), cohort=[str(year or EVERY) for year in years])
    for name, values, unit, meaning in (
        ("d18o", d18o, "1e-3", "expected otolith d18O against VPDB"),
        ("d18o_sd", sd, "1e-3", "standard deviation of d18o that comes from the mixing line"),
        ("temperature", temperature, "degree_Celsius", "mean temperature of the growing season"),
        ("salinity", salinity, "1", "mean practical salinity of the growing season"),
        ("area", area, "km2", "area of the cell that is habitat"),
        ("sea", known.any(axis=(0, 1)), "1", "1 where the ocean files have data"),
    ):
        dataset[name] = (
            _AXES[-values.ndim :],
            values.astype(np.float32),
            {"units": unit, "long_name": meaning},
        )
        dataset[name].encoding["zlib"] = True
    dataset.attrs = {
        "title": "Otolith d18O isoscape (synthetic)" if synthetic else "Otolith d18O isoscape",
        "fractionation": equation.citation,
        "individual_sd": float(np.hypot(settings.analytical_sd, settings.population_sd)),
    } | ({"synthetic": "true"} if synthetic else {})
    outlines = [group.range for group in settings.groups.values()]
    outlines += [outline for line in settings.mixing for outline in (line.region, line.samples_within)]
    inputs = [*given] + [path for source in (ocean, salty, floor) if source for path in source.paths]
    inputs += files_among(*(line.samples for line in settings.mixing), *(o.file for o in outlines if o))
    return Isoscape(
        notes=notes,
        settings=settings.to_dict() | {"synthetic": synthetic},
        inputs=list(dict.fromkeys(inputs)),
        synthetic=synthetic,
        dataset=dataset,
        ranges=_ranges(dataset),
        mixing_lines=lines,
    )


def _at_depth(settings: OceanSettings, depth: tuple[float, float] | None = None) -> Ocean:
    return Ocean.open(settings.model_copy(update={"depth": settings.depth or depth or (5.0, 5.0)}))


def _years(settings: IsoscapeSettings, fields: list[SeasonalField], notes: Notes) -> list[int | None]:
    """The years asked for, or else those whose seasons are whole. A climatology has the one year None."""
    present = sorted({year for field in fields for year in field.years})
    if not present:
        return [None]
    if settings.years:
        return [*sorted(set(settings.years))]
    seasons = [group.months for group in settings.groups.values()]
    whole = [year for year in present if not any(f.lacks(months, year) for f in fields for months in seasons)]
    if whole and whole != present:
        notes.append(
            f"No isoscape for {listing(sorted({*present} - {*whole}))}: the files lack part of a season."
        )
    return [*whole] or [present[0]]  # which then names the months that it lacks


def _refuse_cells(wrong: np.ndarray, raster: Raster, reason: str) -> None:
    if wrong.any():
        lon, lat = (axis[wrong][0] for axis in raster.centres())
        raise InputError(f"{wrong.sum():,} cells, such as that at lon {lon:g}, lat {lat:g}, {reason}")


def _check_coverage(
    settings: IsoscapeSettings, years: list[int | None], area: np.ndarray, known: np.ndarray, notes: Notes
) -> None:
    covered = (area * known).sum(axis=(2, 3)) / np.maximum(area.sum(axis=(2, 3)), 1e-300)
    for name, shares in zip(settings.groups, covered, strict=True):
        if shares.min() == 0:
            year = years[shares.argmin()]
            raise InputError(
                f"Group '{name}' has no cell with temperature and salinity{f' in {year}' if year else ''}. "
                "Check its range against the ocean files, and the depth of the shelf."
            )
        if settings.shelf and shares.min() < 0.99:
            notes.append(
                f"{1 - shares.min():.0%} of the shelf of '{name}' has no ocean data, and is not mapped."
            )


def _seawater(
    settings: IsoscapeSettings, lines: list[MixingLine], raster: Raster, salinity: np.ndarray, notes: Notes
) -> tuple[np.ndarray, np.ndarray]:
    """Seawater d18O and its scatter, each cell by the first line whose region holds it."""
    seawater = np.full(salinity.shape, np.nan)
    spread = np.zeros(raster.shape)
    left = np.isfinite(salinity).any(axis=(0, 1))
    for number, (regional, line) in enumerate(zip(settings.mixing, lines, strict=True), start=1):
        cells = left & contains(regional.region.shape(), *raster.centres()) if regional.region else left
        if not cells.any():
            notes.append(f"Mixing line {number} applies to no cell.")
        seawater[..., cells] = line.seawater_d18o(salinity[..., cells])
        spread[cells] = line.sd
        notes.extrapolation(
            salinity[..., cells], line.salinity_range, f"salinities behind mixing line {number}"
        )
        left = left & ~cells
    _refuse_cells(left, raster, "have no mixing line. Add a last line without a region.")
    return seawater, spread


def _ranges(dataset: xr.Dataset) -> pd.DataFrame:
    plane = ("lat", "lon")
    mapped = dataset["d18o"].notnull()
    means = dataset[["d18o", "d18o_sd", "temperature", "salinity"]].weighted(dataset["area"]).mean(plane)
    table = means.rename(d18o="mean", d18o_sd="sd").assign(
        lowest=dataset["d18o"].min(plane),
        highest=dataset["d18o"].max(plane),
        cells=mapped.sum(plane),
        area_km2=(mapped * dataset["area"]).sum(plane),
    )
    return table.to_dataframe(["group", "cohort"]).reset_index()

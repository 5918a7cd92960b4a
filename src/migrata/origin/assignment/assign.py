"""`assign`: where each animal grew up, and where each cohort did."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import InputError, counted, listing, option
from migrata.core.progress import Progress, silent
from migrata.io.tables import Source, without_flagged
from migrata.origin import columns, references
from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.calibration import Isoscapes, set_up
from migrata.origin.assignment.heat_maps import CHECKS, DESCRIPTION, Heat, Maps
from migrata.origin.assignment.misfit import isoscape_misfit
from migrata.origin.assignment.odds import Regions
from migrata.origin.assignment.reading import read_animals
from migrata.origin.assignment.result import Assignment
from migrata.origin.assignment.validate import validated
from migrata.origin.columns import in_order
from migrata.origin.isoscapes.isoscape import MAX_VALUES
from migrata.origin.isoscapes.result import EVERY
from migrata.report import files_among

BEYOND, MISFIT = "beyond the isoscape", "the sample does not fit the isoscape"
_STORED_VALUES, _STORED_MAPS = 100_000_000, 10_000


def assign(
    samples: Source,
    isoscapes: Isoscapes,
    *,
    known: Source | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Assignment:
    """Map where each animal grew up.

    Args:
        samples: A table of animals: a path or a DataFrame, such as `unknown` from `classify`.
        isoscapes: For each tracer's column, its GeoTIFF, its `isoscape.nc` or its `Isoscape`.
        known: A table of animals with `lon` and `lat` in degrees. They calibrate any isoscape that needs it,
            and validate the maps.
        threads: How many to use. By default, every core.
        progress: Called as the work goes on.
        **options: The keys of `MapSettings`.

    Returns:
        Each animal's map and likely region, heat maps by cohort, and the odds between any named regions.

    Example:
        >>> from migrata import origin
        >>> rng = np.random.default_rng(0)
        >>> birds = pd.DataFrame(rng.uniform(40, 50, (60, 2)), columns=["lon", "lat"])
        >>> birds["d2H"] = rng.normal(-5 * birds["lat"], 2)
        >>> feathers = {"d2H": origin.interpolate(birds[:40], tracer="d2H", cell=0.5, synthetic=True)}
        >>> found = assign(pd.DataFrame({"bird": ["A7"], "d2H": [-225]}), feathers)
        >>> round(found.animals["lat"][0])
        45
    """
    setup = set_up(isoscapes, known, options, samples)
    assert setup.samples is not None
    table = without_flagged(setup.samples)
    atlas = setup.atlas
    notes = setup.notes
    source = Path(table.source).name
    animals = read_animals(table, atlas, setup.settings, notes)
    model = setup.model()
    if setup.known:
        for stated in zip(atlas.tracers, animals.scales, setup.known.animals.scales, strict=True):
            references.check_same(table.source, *stated, "the known animals are")
    notes += table.account(columns.FLAG)
    regions = Regions.read(setup.settings.regions, atlas) if setup.settings.regions else None
    if len(set(animals.cohorts)) * (len(atlas.groups) + 1) * atlas.raster.size > MAX_VALUES:
        raise InputError(
            f"{source}: cohorts × groups × cells is over the limit of {MAX_VALUES:,}. Split it by cohort."
        )
    maps = Maps(atlas, model, animals, setup.settings)
    survey = maps.survey(True, threads, progress, regions)
    flag = np.where(np.isnan(survey.rows[:, 0]) & (animals.flag == ""), BEYOND, animals.flag)
    if (flag != "").all():
        raise InputError(
            f"{table.source}: no animal can be mapped ({listing(pd.unique(flag))}). Check the columns, and "
            "that the values are on the isoscape's scale."
        )
    described, checks, in_regions = np.split(survey.rows, np.cumsum([len(DESCRIPTION), len(CHECKS)]), axis=1)
    tested = animals.flag == ""
    p, beyond = isoscape_misfit(atlas, model, animals.values[tested], checks[tested, 0])
    misfit = setup.misfit() or (beyond if p < setup.settings.misfit_below else None)
    if misfit:
        notes.append(f"{misfit} To see the maps regardless, add {option('misfit_below', 0)}.")
        flag[flag == ""], described[:], checks[:, 1], survey.heat = MISFIT, np.nan, np.nan, {}
    for reason in pd.unique(flag[flag != ""]):
        names = animals.ids[flag == reason]
        notes.append(f"{source}: {len(names):,} of {len(flag):,} not mapped, {reason} ({listing(names)}).")
    groups = np.array([*atlas.groups, ""], object)[animals.group]
    rows = pd.DataFrame({"id": animals.ids, "cohort": animals.cohorts, "group": groups, "flag": flag})
    rows[DESCRIPTION], rows[CHECKS] = described, checks
    if len(names := animals.ids[rows["extrapolated"] > 0.5]):
        notes.append(
            f"{source}: most of the map of {counted(len(names), 'animal')} lies where a calibration is "
            f"extrapolated beyond its range ({listing(names, 3)}). See `extrapolated` in origins.csv."
        )
    animals.flag[:] = flag
    mapped = flag == ""
    if len(atlas.groups) > 1 and (animals.group >= 0).any():
        within = maps.survey(False, threads, progress)
        rows[[f"{name}_in_group" for name in DESCRIPTION]] = within.rows[:, : len(DESCRIPTION)]
        survey.heat |= within.heat
        lost = np.isnan(within.rows[:, 0]) & (animals.group >= 0) & (flag == "")
        if lost.any():
            notes.append(
                f"{source}: only on the joint map, being beyond their own group's range: "
                f"{listing(animals.ids[lost])}."
            )
    room = min(max(_STORED_VALUES // atlas.raster.size, 1), _STORED_MAPS)
    stored = min(room if setup.settings.maps is None else setup.settings.maps, int(np.sum(flag == "")))
    if stored < np.sum(flag == ""):
        notes.append(
            f"The heat maps count every mapped animal, but only the first {stored:,} maps are saved "
            f"({option('maps')})."
        )
    heat_maps = _heat_maps(atlas, survey.heat)
    heat_maps.attrs = {"title": "Maps of origin"} | (
        {"synthetic": "true"} if setup.record["synthetic"] else {}
    )
    return Assignment(
        notes=notes,
        settings=setup.record,
        inputs=[*files_among(samples), *setup.inputs],
        synthetic=setup.record["synthetic"],
        animals=rows,
        heat_maps=heat_maps,
        calibration=setup.calibration_table(model),
        validation=validated(setup, progress) if setup.known else None,
        regions=regions.table(atlas, animals.ids[mapped], animals.layer[mapped], in_regions[mapped])
        if regions and not misfit
        else None,
        isoscape_p=p,
        misfit=misfit,
        maps=maps,
        stored=stored,
    )


def _heat_maps(atlas: Atlas, heat: dict[tuple[int, str], Heat]) -> xr.Dataset:
    """Means over the animals of each cohort, and over all of them."""
    cohorts = [*(name for name in in_order([cohort for _, cohort in heat]) if name != EVERY), EVERY]
    grouped = any(group >= 0 for group, _ in heat)
    layers = 1 + grouped * len(atlas.groups)
    counts = np.zeros((layers, len(cohorts)), np.int32)
    sums = np.full((2, layers, len(cohorts), atlas.raster.size), np.nan, np.float32)
    for (group, cohort), part in heat.items():
        for place in {cohorts.index(cohort or EVERY), len(cohorts) - 1}:
            counts[group + 1, place] += part.animals
            for total, more in zip(sums[:, group + 1, place], (part.likely, part.probability), strict=True):
                total[:] = np.where(np.isnan(total), more, total + np.nan_to_num(more))
    sums /= np.maximum(counts, 1)[..., None]
    likely, probability = sums.reshape(*sums.shape[:-1], *atlas.raster.shape)
    dataset = atlas.dataset(cohort=cohorts, **({"group": atlas.groups} if grouped else {}))
    for name, values, meaning in (
        ("animals", counts, "number of animals"),
        ("likely_share", likely, "share of animals for which the cell is likely"),
        ("probability", probability, "mean posterior probability that the origin is in the cell; sums to 1"),
    ):
        axes = ("group", "cohort", "lat", "lon")[: values.ndim]
        marks = {"long_name": meaning, "units": "1"}
        dataset[name] = xr.Variable(axes[1:], values[0], marks, {"zlib": True})
        if grouped:
            dataset[f"{name}_in_group"] = xr.Variable(axes, values[1:], marks, {"zlib": True})
    return dataset

"""The report of `isoscape`."""

import numpy as np
import pandas as pd

from migrata.origin.isoscapes.raster import Raster
from migrata.origin.isoscapes.result import Isoscape
from migrata.origin.report.charts import add_maps
from migrata.report import Page


def draw(result: Isoscape, page: Page) -> str:
    dataset, settings = result.dataset, result.settings
    page.section("The isoscapes")
    d18o = dataset["d18o"]
    groups = dataset["group"].values
    layers = {}
    for cohort in dataset["cohort"].values:
        year = d18o.sel(cohort=cohort)
        when = "" if cohort == "all" else f", {cohort}"
        if len(groups) > 1 and year.count("group").max() == 1:
            layers[f"Every group{when}"] = year.max("group").values
        else:
            layers |= {f"{group}{when}": year.sel(group=group).values for group in groups}
    low, high = np.nanquantile(d18o, [0.005, 0.995])
    scale = {"title": "δ18O (‰ VPDB)", "colorscale": "Viridis", "cmin": low, "cmax": high}
    caption = "Expected otolith δ18O. Pale blue is sea outside the habitat; grey has no ocean data."
    add_maps(page, Raster.of(dataset), layers, dataset["sea"].values, caption, scale, not result.synthetic)
    names = {"mean": "δ18O (‰)", "sd": "sd (‰)", "temperature": "°C", "area_km2": "km²"}
    table = result.ranges[
        ["group", "cohort", "mean", "lowest", "highest", "sd", "temperature", "salinity", "area_km2"]
    ]
    table = table.rename(columns=names)
    formats = dict.fromkeys(table.columns[2:], ".2f") | {"km²": ",.0f"}
    page.table(table, "Means are weighted by area. The sd is the mixing line's.", formats)
    lines = pd.DataFrame([line.model_dump(exclude={"salinity_range"}) for line in result.mixing_lines])
    lines.insert(0, "line", range(1, len(lines) + 1))
    page.table(lines, "Mixing lines: seawater δ18O (‰ VSMOW) on salinity. A line with no samples was given.")

    seasons = "; ".join(
        f"{name}: {', '.join(map(str, g['months']))}" for name, g in settings["groups"].items()
    )
    shelf = (
        f" Habitat was the sea no deeper than {settings['shelf']['max_depth']}."
        if "shelf" in settings
        else ""
    )
    return (
        f"Temperature and salinity at {settings['ocean'].get('depth', '5 m')} were averaged over the months "
        f"of each group's first growing season ({seasons}). Seawater δ18O followed from salinity by the "
        f"mixing lines above, and otolith δ18O by the equation of {dataset.attrs['fractionation']}.{shelf}"
    )

"""The report of `assign`."""

import numpy as np

from migrata.core.errors import listing
from migrata.origin.assignment.result import Assignment
from migrata.origin.report import validation
from migrata.origin.report.charts import add_maps
from migrata.report import COLOURS, GREY, Page, label, new_chart

_EXAMPLES = 6
_WARM = ["#FFF7E0", "#FBC96B", "#EC7A2C", "#B5252F", "#4A0C35"]


def draw(result: Assignment, page: Page) -> str:
    atlas = result.maps.atlas
    heat = result.heat_maps
    if result.misfit:
        _values(result, page)
        return "The sample was tested against the isoscape as a whole, and did not fit it. No maps were made."
    area = result.mapped["region_km2"].median()
    page.headline("Animals mapped", f"{len(result.mapped):,}", f"median region {area:,.0f} km²")
    page.section("Where they grew up", f"An animal's likely region is {result.region_name}.")
    scale = {"title": "Share of animals", "colorscale": _WARM, "cmin": 0}
    cohorts = np.roll(heat["cohort"].values, 1)  # "all" goes first
    layers = {
        f"{_cohort(cohort)} (n = {int(layer['animals']):,})": layer["likely_share"].values
        for cohort in cohorts
        for layer in [heat.sel(cohort=cohort)]
    }
    joint = " Each animal's map spans the groups, weighted by their probabilities."
    joint = joint if len(atlas.groups) > 1 else ""
    caption = f"The share of animals for which each cell is likely. Grey has no data.{joint}"
    add_maps(page, atlas.raster, layers, atlas.backdrop, caption, scale, not result.synthetic)
    if "group" in heat.dims:
        layers = {
            f"{group}, {_cohort(cohort).lower()} (n = {int(layer['animals_in_group']):,})": layer[
                "likely_share_in_group"
            ].values
            for cohort in cohorts
            for group in atlas.groups
            for layer in [heat.sel(cohort=cohort, group=group)]
            if layer["animals_in_group"]
        }
        caption = "The same for assigned animals only, each mapped within its own group's range."
        add_maps(page, atlas.raster, layers, atlas.backdrop, caption, scale, not result.synthetic)

    rows = result.mapped.index.to_numpy()[:_EXAMPLES]
    layers = {}
    for place, probability, _ in result.maps.each(rows, joint=True):
        density = probability / np.where(atlas.area > 0, atlas.area, np.nan).reshape(probability.shape)
        layers[str(result.animals["id"].iloc[rows[place]])] = density / np.nanmax(density)
    caption = (
        f"Single animals: probability per area, as a share of its peak. The first {len(layers)} are shown."
    )
    add_maps(
        page,
        atlas.raster,
        layers,
        atlas.backdrop,
        caption,
        scale | {"title": "Relative probability"},
        not result.synthetic,
    )
    if result.regions is not None:
        table = result.likeliest_regions().reset_index().rename(columns=lambda name: name.replace("_", " "))
        caption = (
            "Named regions: the animals' mean probability, beside the share of the range. odds.csv has pairs."
        )
        page.table(table, caption, dict.fromkeys(("probability", "area share"), ".1%"))
    _values(result, page)
    lines = (
        result.calibration.reset_index()
        .dropna(axis=1, how="all")
        .rename(columns={"student_df": "Student's df"})
    )
    page.table(lines, "Tissue = intercept + slope × isoscape, with the scatter (sd) of one animal.")

    prior = "followed a map of relative abundance" if atlas.prior is not None else "was even over the range"
    freedom = result.calibration["student_df"].iloc[0]
    shape = "normal" if np.isnan(freedom) else f"Student's t ({freedom:.1f} degrees of freedom)"
    return (
        f"Each animal's {listing(atlas.tracers)} was taken as {shape} about the value expected in a cell, "
        f"with the variance of individuals and of the isoscape. The prior {prior}. A likely region was "
        f"{result.region_name}.{joint} The sample as a whole was tested against the edges of the isoscape "
        f"(p = {result.isoscape_p:.2g})."
    ) + (f" {validation.draw(result.validation, page)}" if result.validation else "")


def _values(result: Assignment, page: Page) -> None:
    page.section("Do the animals fit the isoscape?")
    atlas = result.maps.atlas
    measured = result.maps.animals.values.T
    for tracer, (name, line) in enumerate(result.calibration.iterrows()):
        expected = line["intercept"] + line["slope"] * atlas.values(tracer)
        values = measured[tracer]
        parts = {"Expected in the cells": expected, "Animals": values[np.isfinite(values)]}
        ends = [np.quantile(part, [0.005, 0.995]) for part in parts.values() if len(part)]
        edges = np.histogram_bin_edges(ends, 40)
        figure = new_chart()
        for (title, part), shade in zip(parts.items(), (GREY, COLOURS[0]), strict=True):
            shares = np.histogram(part, edges)[0] / max(len(part), 1)
            figure.add_scatter(
                x=np.repeat(edges, 2),
                y=np.r_[0, np.repeat(shares, 2), 0],
                mode="lines",
                name=title,
                line_color=shade,
            )
        figure.update_xaxes(title=label(name)).update_yaxes(title="Share", tickformat=".0%")
        page.figure(figure, f"Animals scatter about their own cell's value by {line['sd']:.2g} or more.", 300)


def _cohort(name: str) -> str:
    return "All cohorts" if name == "all" else name

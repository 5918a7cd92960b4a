"""The report of `interpolate`."""

import numpy as np

from migrata.core.errors import listing
from migrata.origin.interpolation.result import NULLS, Interpolation
from migrata.origin.isoscapes.raster import Raster
from migrata.origin.report.charts import add_maps, colour
from migrata.report import GREY, Page, label, new_chart

_MOST_POINTS = 5000


def draw(result: Interpolation, page: Page) -> str:
    dataset = result.dataset
    tracer = label(result.settings["tracer"])
    errors = result.scores["rmse"]
    page.headline(
        "Held-out error",
        f"{errors['isoscape']:.3g}",
        f"nearest site {errors['nearest']:.3g}; mean {errors['mean']:.3g}",
    )
    page.headline(
        "Within 95% intervals",
        f"{result.coverage['share']:.1%}",
        "{low:.1%} to {high:.1%}".format(**result.coverage),
    )
    page.section("The isoscape")
    views = {
        "mean": (tracer, "Viridis", "The value that a sample is expected to have."),
        "sd": ("Standard deviation", "Oranges", "The error of the map for one new sample."),
    }
    for name, (title, colours, caption) in views.items():
        values = dataset[name].values
        low, high = np.nanquantile(values, [0.005, 0.995])
        scale = {"title": title, "colorscale": colours, "cmin": low, "cmax": high}
        add_maps(
            page,
            Raster.of(dataset),
            {title: values},
            np.isfinite(values),
            caption,
            scale,
            not result.synthetic,
        )

    page.section("Sites that it never saw")
    shown = result.held_out[:: 1 + len(result.held_out) // _MOST_POINTS]
    ends = [shown["value"].min(), shown["value"].max()]
    chart = new_chart().add_scatter(x=ends, y=ends, mode="lines", line={"color": GREY, "dash": "dot"})
    marker = {"color": colour(0), "size": 5, "opacity": 0.6}
    chart.add_scatter(x=shown["isoscape"], y=shown["value"], mode="markers", marker=marker)
    chart.update_layout(showlegend=False, xaxis_title=f"Predicted {tracer}", yaxis_title=f"Measured {tracer}")
    page.figure(chart, "Each sample, predicted without its fold of sites.")
    table = result.scores.rename(NULLS).reset_index().rename(columns=lambda name: name.replace("_", " "))
    page.table(
        table,
        "Root mean square errors, and each null's excess, with 95% intervals from a bootstrap of sites.",
    )
    trend = f"a line in {listing(result.slopes, 20)}" if result.slopes else "a constant"
    return (
        f"{result.settings['tracer']} was mapped by universal kriging: {trend}, and a Gaussian process on "
        "each site's mean residual (scikit-learn), with a Matérn kernel of length scale "
        f"{result.range_km:,.0f} km and a nugget. The variance was scaled by the leave-one-out errors of the "
        f"nearest sites. The map was scored on {result.held_out['fold'].max()} folds of sites, and fitted "
        "and tuned afresh without each."
    )

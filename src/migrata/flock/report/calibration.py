"""The report page of `migrata flock calibrate`."""

import numpy as np
import plotly.graph_objects as go

from migrata.flock.calibration import verdicts
from migrata.flock.calibration.result import MAIN_GENES, Calibration
from migrata.flock.calibration.windows import BLOCK_SECONDS, SPANS
from migrata.flock.report.simulation import MODEL, map_with_loft
from migrata.flock.settings.genes import NAMES, SEARCH_HIGH, SEARCH_LOW, UNITS
from migrata.report import COLOURS, GREY, Page, new_chart, new_panels, page_of


@page_of.register
def page(found: Calibration) -> Page:
    report = found.page("Flock calibration", f"{found.basis} {verdicts.statement(found.table)}")
    for gene in MAIN_GENES:
        report.headline(gene.capitalize(), *found.stated(gene))
    report.section(
        "Genes",
        f"On a score from 0 to 1, the start gets {found.start_score:.3f} and the estimate {found.score:.3f}.",
    )
    caption = "Each dot is a replicate run, and the cross is the start."
    report.figure(_replicates(found), caption, 640)
    columns = ["gene", "estimate", "unit", "low", "high", "verdict", "start"]
    report.table(found.table[columns], "Estimates, with 95% intervals.", dict.fromkeys(columns, ".3g"))
    report.section("Sensitivity")
    caption = "The score lost when one gene is moved fourfold (mean of both ways), with two standard errors."
    report.figure(_sensitivity(found), caption, 600)
    report.section("The search")
    report.figure(_history(found), "Each line is a replicate run.", 440)
    report.section("Fitness through time")
    whose = (
        "the evolving birds' fitness"
        if found.options.preset == "paper"
        else "the estimate's score in 6 s windows"
    )
    report.figure(_fitness(found), f"The median and quartiles of {whose}, by time since the release.", 300)
    report.section("The flights")
    routes = found.source.routes
    chart = map_with_loft(routes, found.fit.loft, found.fit.arena)
    draw = chart.lines if np.isnan(routes).any() else chart.points
    draw(*routes.T, name="flights", line={"width": 1, "color": COLOURS[0]}, marker={"size": 3})
    report.figure(
        chart.figure,
        f"The loft was {'given' if found.source.loft_given else 'taken from where the tracks end'}.",
        520,
    )
    report.methods(
        f"{MODEL} {_search(found)} A gene counts as determined when a fourfold move either way lowers the "
        "score by two standard errors, and its interval lies within a factor of two (more for values "
        "near zero)."
    )
    return report


def _search(found: Calibration) -> str:
    options = found.options
    objective = "the fitness as printed there" if options.printed else "a bounded score"
    if options.preset == "paper":
        return (
            f"Genes were evolved by their step-by-step genetic algorithm, with {objective}, in "
            f"{options.replicates} runs. Its intervals reflect only its own randomness."
        )
    refitted = (
        "Free flights from the release lacked the real ones' loops or spacing, so "
        f"{', '.join(found.refitted)} were then refitted on whole flights. "
        if found.refitted
        else ""
    )
    spans = ", ".join(f"{span.seconds:g}" for span in SPANS)
    return (
        f"Genes were fitted by CMA-ES ({options.candidates} candidates, {options.generations} generations). "
        f"Candidates were restarted from observed states and compared with the next {spans} s of flight by "
        f"{objective}. {refitted}Intervals come from {options.replicates} runs, each on a Bayesian bootstrap "
        f"of {BLOCK_SECONDS:g} s blocks, and so describe these flights rather than all flights."
    )


def _replicates(found: Calibration) -> go.Figure:
    chart = new_chart()
    table = found.table
    values = found.replicates[list(NAMES)].to_numpy()

    def add(genes: np.ndarray, shown: np.ndarray, name: str, marker: dict[str, object]) -> None:
        along = (found.scales.to_search(genes) - SEARCH_LOW) / (SEARCH_HIGH - SEARCH_LOW)
        texts = [
            f"{value:.3g} {unit}"
            for row in genes
            for value, unit in zip(row[shown], table["unit"][shown], strict=True)
        ]
        names = np.tile(table["gene"][shown], len(genes))
        chart.add_scatter(
            x=along[:, shown].ravel(),
            y=names,
            text=texts,
            hoverinfo="text",
            mode="markers",
            name=name,
            marker=marker,
        )

    free = table["verdict"].ne(verdicts.HELD).to_numpy()
    sure = table["verdict"].eq(verdicts.DETERMINED).to_numpy()
    add(
        table["start"].to_numpy()[None],
        free,
        "start",
        {"symbol": "x-thin", "line": {"width": 1.5, "color": "#222"}},
    )
    add(values, sure, "determined", {"color": COLOURS[0], "opacity": 0.6, "size": 8})
    add(values, free & ~sure, "not determined", {"color": GREY, "opacity": 0.6, "size": 8})
    chart.update_xaxes(title="Place in the gene's range", range=[-0.03, 1.03], tickformat=".0%")
    return chart.update_yaxes(autorange="reversed", dtick=1)


def _sensitivity(found: Calibration) -> go.Figure:
    table = found.table[found.table["verdict"] != verdicts.HELD].sort_values("sensitivity")
    colours = np.where(table["verdict"] == verdicts.DETERMINED, COLOURS[0], GREY)
    errors = {"array": 2 * table["sensitivity_error"], "thickness": 1, "width": 0}
    bars = go.Bar(
        x=table["sensitivity"], y=table["gene"], error_x=errors, marker_color=colours, orientation="h"
    )
    return new_chart(bars).update_xaxes(title="Loss of score").update_yaxes(dtick=1)


def _fitness(found: Calibration) -> go.Figure:
    table = found.fitness
    chart = new_chart(x="Minutes since the release", y="Fitness", showlegend=False)
    for column, width in (("low", 0.6), ("high", 0.6), ("fitness", 2)):
        line = {"width": width, "color": COLOURS[0]}
        chart.add_scatter(x=table["seconds"] / 60, y=table[column], mode="lines", line=line, name=column)
    return chart


def _history(found: Calibration) -> go.Figure:
    chart = new_panels(rows=2, cols=2, shared_xaxes=True, horizontal_spacing=0.18, vertical_spacing=0.07)
    for place, gene in enumerate(MAIN_GENES):
        cell = {"row": place // 2 + 1, "col": place % 2 + 1}
        for _, run in found.history[found.history["replicate"] <= 50].groupby("replicate"):
            line = {"width": 1, "color": COLOURS[0]}
            chart.add_scatter(x=run["generation"], y=run[gene], mode="lines", line=line, name=gene, **cell)
        chart.update_yaxes(title=f"{gene}, {UNITS[gene]}", **cell)
    return chart.update_xaxes(title="Generation", row=2).update_layout(showlegend=False)

"""The report on a competition."""

import plotly.graph_objects as go

from migrata.fitness.competition.result import Competition, PathComparison
from migrata.fitness.report import ranking, vertical
from migrata.report import COLOURS, GREY, Page, label, new_chart, page_of

_LEADERS = 5


@page_of.register
def competition_page(result: Competition) -> Page:
    answer = f"{len(result.strategies)} strategies competed, and fitness was learned from who won."
    page = result.page("Fitness learned from competition", f"{answer} {result.learned.verdict()}")
    ranking.accuracy_headline(page, result.learned)
    page.headline(
        "Rank correlation", f"{result.rank_correlation:.3f}", "learned fitness with exact growth rate"
    )
    if result.paths:
        detail = f"a day; the exact best is {result.paths.exact:.4g}"
        page.headline("Growth on learned paths", f"{result.paths.achieved:.4g}", detail)
    page.section("Who wins", result.answer()[0])
    page.figure(_shares(result), "Shares of the whole population, for the strategies that end with the most.")
    entropy = new_chart(go.Scatter(x=result.history.index, y=result.history["entropy"], mode="lines"))
    page.figure(
        entropy.update_xaxes(title="Day").update_yaxes(title="Entropy (nats)", rangemode="tozero"),
        "The entropy of the shares. It ends at zero when one strategy is left, though it can rise on the "
        "way.",
        height=260,
    )
    page.section("The learned fitness beside the exact growth rate")
    page.figure(
        _learned_against_exact(result),
        f"Each point is a strategy. The exact growth rate agrees with {result.agreement:.1%} of the "
        "simulated rankings.",
    )
    page.table(
        result.gradients.assign(rate=result.gradients["rate"].map(vertical.spoken)),
        "Slopes of fitness at the mean strategy, relative to that of reproduction. The error is largest "
        "for a rate that varies little, or together with another; a higher degree lessens it.",
    )
    if result.paths:
        page.section("The learned paths beside the exact ones", " ".join(result.answer()[2:]))
        page.figure(
            _paths(result.paths),
            "The best paths under the learned slopes at the winning strategy, and under the exact growth "
            "rate.",
        )
        vertical.draw_paths(page, result.paths.learned)
    page.methods(
        f"{len(result.strategies)} strategies, each with juveniles and adults, competed for "
        f"{result.settings['days']:g} days under crowding that raised every death rate alike. One beat "
        "another if the logarithm of their ratio rose, beyond drift, in the second half of that time. "
        f"{ranking.methods(result.learned)} {vertical.methods(result.paths.learned) if result.paths else ''}"
    )
    return page


def _shares(result: Competition) -> go.Figure:
    shares = result.shares
    figure = new_chart()
    leaders = shares.iloc[-1].nlargest(_LEADERS).index
    for name in leaders:
        figure.add_scatter(x=shares.index, y=shares[name], name=label(name), mode="lines")
    if shares.shape[1] > _LEADERS:
        rest = shares.drop(columns=leaders).sum(axis=1)
        figure.add_scatter(
            x=shares.index, y=rest, name="all others", mode="lines", line={"color": GREY, "dash": "dot"}
        )
    return figure.update_xaxes(title="Day").update_yaxes(title="Share", tickformat=".0%")


def _learned_against_exact(result: Competition) -> go.Figure:
    table = result.strategies
    points = go.Scatter(
        x=table["growth_rate"], y=table["learned_fitness"], text=table.index.map(label), mode="markers"
    )
    return (
        new_chart(points)
        .update_xaxes(title="Exact growth rate (per day)")
        .update_yaxes(title="Learned fitness")
    )


def _paths(paths: PathComparison) -> go.Figure:
    figure = new_chart()
    hours = paths.learned.column.hours
    for (stage, path), exact, colour in zip(
        paths.learned.paths.items(), paths.exact_depths, COLOURS, strict=False
    ):
        for name, depth, dash in (("learned", path.depth, "solid"), ("exact", exact, "dot")):
            figure.add_scatter(
                x=hours, y=depth, name=f"{stage}, {name}", mode="lines", line={"color": colour, "dash": dash}
            )
    figure.update_xaxes(title=vertical.HOUR_TITLE, **vertical.HOUR_AXIS)
    return figure.update_yaxes(title="Depth (m)", autorange="reversed")

"""The report on a learned fitness."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import expit

from migrata.fitness.ranking.estimates import MANY_STRATEGIES
from migrata.fitness.ranking.result import Abilities, LearnedFitness, Ranking
from migrata.fitness.ranking.validation import HeldOut, group_count
from migrata.report import COLOURS, GREY, Page, label, new_chart, page_of


@page_of.register
def learning_page(learned: LearnedFitness) -> Page:
    contests, held_out = learned.contests, learned.held_out
    answer = f"Fitness was learned from {len(contests):,} contests. {learned.verdict()}"
    page = learned.page("Fitness from rankings", answer)
    accuracy_headline(page, learned)
    page.headline("Contests", f"{len(contests):,}", f"{contests.left_out:,} more left out")
    page.headline("Strategies", f"{contests.contestants:,}")
    page.section("Weights")
    page.figure(
        _effects(learned),
        "Each weight times the typical difference in its term between rivals, so that terms can be compared. "
        + (
            "Bars: the range that fits every ranking."
            if learned.separation == "complete"
            else "Bars: 95% intervals."
        ),
        height=min(140 + 30 * len(learned.weights), 900),
    )
    weights_table(page, learned)
    page.section(
        "What the data cannot tell",
        f"The differences between rivals span {learned.rank} of the "
        f"{len(learned.weights) + bool(learned.advantage)} terms, with a condition number of "
        f"{learned.condition_number:.3g}. Any increasing function of this fitness ranks the strategies in "
        "the same order, and a trait that predicts winning need not cause it.",
    )
    if held_out.tested:
        page.section("Strategies never seen")
        page.figure(
            _calibration(held_out),
            "Held-out contests, grouped by the chance given to the favourite. Points on the line mean that "
            "the odds can be taken at face value.",
        )
        page.table(
            learned.models.rename(columns={"log_loss": "log loss"}),
            "Held-out accuracy with its 95% interval. Guessing scores 50%, with a log loss of 0.693.",
            dict.fromkeys(("accuracy", "low", "high"), ".1%"),
        )
    page.methods(methods(learned))
    return page


@page_of.register
def abilities_page(found: Abilities) -> Page:
    answer = f"Each strategy's ability was learned from {len(found.contests):,} contests. {found.verdict()}"
    page = found.page("Abilities from contests", answer)
    accuracy_headline(page, found)
    shown = found.weights.head(40)
    chart = _intervals(shown, 1).update_xaxes(title="Ability (log-odds above the mean)")
    page.figure(chart, f"The {len(shown)} ablest, with 95% intervals.", height=140 + 19 * len(shown))
    page.table(
        found.strategies.sort_values("fitness", ascending=False), "Each strategy's ability and record."
    )
    page.methods(
        "Abilities were those of the Bradley and Terry (1952) model, with a mean of zero, "
        f"{_side_term(found)}, and a draw as half a win for each side. Intervals came from its information "
        "matrix. Each tenth of the contests was predicted from the others."
    )
    return page


def accuracy_headline(page: Page, learned: Ranking) -> None:
    if learned.held_out.tested:
        low, high = learned.held_out.interval
        page.headline(
            "Accuracy, held out",
            f"{learned.accuracy:.1%}",
            f"{low:.1%} to {high:.1%}; chance {learned.held_out.chance:.0%}",
        )
    if side := learned.advantage:
        share, low, high = expit(side[1:])
        page.headline(
            f"The {side.side} side wins", f"{share:.0%}", f"between equals; {low:.0%} to {high:.0%}"
        )


def weights_table(page: Page, learned: LearnedFitness) -> None:
    caption = "Log-odds of winning per unit of each raw term."
    table = learned.weights.dropna(axis=1, how="all")
    if learned.reference:
        table = table[["term", "ratio", "ratio_low", "ratio_high"]]
        caption = f"Weights relative to that of {learned.reference}, with the range that fits every ranking."
    page.table(table.rename(columns=lambda name: name.replace("_", " ")), caption)


def methods(learned: LearnedFitness) -> str:
    intervals = (
        "The rankings were separable, so linear programming gave the range of weights that reproduce them "
        "all."
        if learned.separation == "complete"
        else "Intervals were the wider of the model's own and ones that allowed for contests sharing a "
        + (
            "contestant (Aronow, Samii and Assenova 2015)."
            if learned.contests.contestants >= MANY_STRATEGIES
            else "contestant, where a score test found abilities beyond the traits."
        )
    )
    return (
        f"Fitness was a polynomial of degree {learned.degree} in {', '.join(learned.polynomial.traits)}, "
        f"fitted to {len(learned.contests):,} ranked pairs by logistic regression on differences in its "
        f"terms, with {_side_term(learned)} and a ridge of at most {learned.settings['ridge']:g} on the "
        f"scaled weights (the single-layer network of Kuzenkov, Morozov and Kuzenkova 2021). {intervals} "
        f"Strategies were dealt into {group_count(learned.contests)} groups, and each contest was predicted "
        "from the contests that involved neither contestant's group."
    )


def _side_term(learned: Ranking) -> str:
    return f"a term for the {learned.advantage.side} side" if learned.advantage else "no intercept"


def _effects(learned: LearnedFitness) -> go.Figure:
    contests, table = learned.contests, learned.weights
    some = slice(None, None, 1 + len(contests) // 20_000)
    winner, loser = (
        learned.polynomial.raw_terms(s[some]) for s in (contests.winner_traits, contests.loser_traits)
    )
    typical = np.sqrt(((winner - loser) ** 2).mean(axis=0))
    return _intervals(table, typical).update_xaxes(title="Log-odds per typical difference")


def _intervals(table: pd.DataFrame, typical: np.ndarray | float) -> go.Figure:
    bars = {
        "array": (table["high"] - table["weight"]) * typical,
        "arrayminus": (table["weight"] - table["low"]) * typical,
    }
    colours = np.where(table["low"] * table["high"] > 0, COLOURS[0], GREY)
    points = go.Scatter(
        x=table["weight"] * typical,
        y=table["term"].map(label),
        error_x={**bars, "color": GREY},
        mode="markers",
        marker={"size": 10, "color": colours},
    )
    figure = new_chart(points).update_yaxes(range=[len(table) - 0.5, -0.5], type="category")
    return figure.update_xaxes(rangemode="tozero", zerolinewidth=2)


def _calibration(held_out: HeldOut) -> go.Figure:
    calls = pd.DataFrame({"given": expit(np.abs(held_out.margins)), "won": held_out.hits}).dropna()
    groups = calls.groupby(np.minimum(calls["given"] // 0.1, 9))
    means = groups.mean()
    figure = new_chart(go.Scatter(x=[0.5, 1], y=[0.5, 1], mode="lines", line={"color": GREY, "dash": "dot"}))
    counts = [f"n = {size:,}" for size in groups.size()]
    look = {"mode": "markers+text", "textposition": "top center", "marker": {"size": 10, "color": COLOURS[0]}}
    figure.add_scatter(x=means["given"], y=means["won"], text=counts, cliponaxis=False, **look)
    figure.update_xaxes(title="Chance given to the favourite", tickformat=".0%")
    return figure.update_yaxes(title="Favourite won", tickformat=".0%").update_layout(showlegend=False)

"""The report of `classify`."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from contourpy import contour_generator
from scipy.special import chdtri

from migrata.core.errors import listing
from migrata.origin.classification.models import TITLES
from migrata.origin.classification.result import Classification
from migrata.origin.columns import codes_of, in_order
from migrata.origin.report.charts import against_diagonal, colour
from migrata.report import GREY, Page, error_bars, label, new_chart

_MAX_POINTS = 3000


def draw(result: Classification, page: Page) -> str:
    best, null = result.models.loc["ensemble"], result.models.loc["null"]
    interval = f"{best.accuracy_low:.1%} to {best.accuracy_high:.1%}; null {null.accuracy:.1%}"
    page.headline("Held-out accuracy", f"{best.accuracy:.1%}", interval)
    if result.mixture is None:
        page.headline("AUC", f"{best.auc:.3f}", f"{best.auc_low:.3f} to {best.auc_high:.3f}; null 0.5")
    else:
        _shares(result, result.mixture, page)

    page.section("The baseline")
    menu = " The menu shows one cohort." if len(in_order(result.baseline.cohort_labels)) > 1 else ""
    caption = (
        "Each ellipse holds 95% of a group, if it is normal. The black line is the ensemble's boundary "
        f"between groups, and fish between the dotted lines are not assigned.{menu}"
    )
    page.figure(_ellipses(result), caption, 460)
    digits = {"pillai": ".3f", "F": ".2f", "p": ".2g", "p_adjusted": ".2g", "df1": ".0f", "df2": ".0f"}
    page.table(result.manova, "MANOVA with Pillai's trace. Terms enter in this order.", digits)
    page.table(result.pairwise, "Pairs of groups, with Bonferroni's adjustment.", digits)

    page.section(
        "The classifiers", "Every score is on fish that the model, its tuning and its selection never saw."
    )
    page.figure(_side_by_side(result.models), "Scores with 95% intervals. Groups count equally in both.", 440)
    table = result.models.rename(TITLES)[
        ["accuracy", "balanced_accuracy", "auc", "log_loss", "weight", "tuning"]
    ]
    table["weight"] = table["weight"].where(table["weight"] > 0)
    table = table.reset_index().rename(columns=lambda name: name.replace("_", " ").replace("auc", "AUC"))
    formats = {
        "accuracy": ".1%",
        "balanced accuracy": ".1%",
        "AUC": ".3f",
        "log loss": ".3f",
        "weight": ".2f",
    }
    page.table(
        table, "Weights and tuning are those of the final ensemble, fitted to the whole baseline.", formats
    )
    page.figure(_confusion(result.confusion), "The ensemble's likeliest group for held-out fish.", 340)
    if result.accuracy_by_cohort is not None:
        caption = (
            "The ensemble's held-out accuracy in each cohort, with a 95% interval, and among assigned fish."
        )
        by_cohort = result.accuracy_by_cohort.rename(columns={"accuracy_assigned": "their accuracy"})
        page.table(
            by_cohort, caption, dict.fromkeys(("accuracy", "low", "high", "null", "their accuracy"), ".1%")
        )
    curve = result.calibration
    figure = against_diagonal("Stated probability", "Share that is right", "Perfect")
    bars = error_bars(curve["observed"], curve["low"], curve["high"])
    figure.add_scatter(
        x=curve["stated"], y=curve["observed"], error_y=bars, name="Ensemble", marker_color=colour(0)
    )
    page.figure(
        figure, "Calibration of held-out probabilities, with 95% intervals and groups counted equally."
    )
    return _methods(result)


def _shares(result: Classification, overall: pd.DataFrame, page: Page) -> None:
    for row in overall.head(4).itertuples():
        page.headline(
            f"Share of {row.Index}",
            f"{row.share:.1%}" if row.determined else "unclear",
            f"{row.low:.1%} to {row.high:.1%}",
        )
    page.section(
        "The mixture",
        "Counting assigned fish pulls a mixture towards even shares, since the common group's mistakes swell "
        "the rare one. The estimate allows for that.",
    )
    whole = overall.reset_index().assign(cohort="all")
    _shares_by(pd.concat([whole, result.mixture_by_cohort]), ["cohort"], page)
    if result.strata is not None:
        _shares_by(result.strata, list(result.strata.columns[: result.strata.columns.get_loc("group")]), page)


def _shares_by(table: pd.DataFrame, columns: list[str], page: Page) -> None:
    table = table.reset_index(drop=True)
    stratum, names = pd.factorize(table[columns].replace("", "blank").agg(", ".join, axis=1))
    groups = table["group"].nunique()
    figure = new_chart()
    for index, (name, rows) in enumerate(table.groupby("group", sort=False)):
        x = stratum[rows.index] + 0.5 * ((index + 0.5) / groups - 0.5)
        style = {"x": x, "mode": "markers", "marker_color": colour(index), "legendgroup": str(index)}
        middle = rows["share"].fillna((rows["low"] + rows["high"]) / 2)
        bars = error_bars(middle, rows["low"], rows["high"])
        sizes = np.where(rows["determined"], 9, 0)
        figure.add_scatter(y=middle, error_y=bars, name=label(name), marker_size=sizes, **style)
        style |= {"x": x + 0.2 / groups, "marker_line": {"color": colour(index), "width": 1.5}}
        figure.add_scatter(
            y=rows["counted_share"], name="counted", marker_symbol="x-thin", showlegend=False, **style
        )
    figure.update_xaxes(tickvals=list(range(len(names))), ticktext=[label(name) for name in names])
    figure.update_xaxes(
        title=label(", ".join(columns)), range=[-0.5, len(names) - 0.5], showgrid=False, zeroline=False
    )
    figure.update_yaxes(title="Share", range=[-0.03, 1.03], tickformat=".0%")
    page.figure(
        figure, "Estimates with 95% intervals; an undetermined one has no dot. Crosses count assigned fish."
    )
    shown = table[[*columns, "group", "fish", "share", "low", "high", "counted_share"]]
    formats = dict.fromkeys(("share", "low", "high", "counted"), ".1%")
    page.table(shown.rename(columns={"counted_share": "counted"}), "", formats)


def _titles(result: Classification) -> list[str]:
    features = result.baseline.features
    if len(features) <= 2:
        return [label(f"ln {name}" if name in result.settings["log"] else name) for name in features]
    second = "Canonical variate 2" if len(result.baseline.groups) > 2 else "A direction across it"
    return ["Canonical variate 1", second]


def _add_boundaries(figure: go.Figure, result: Classification, cohort: str) -> None:
    """Where the likeliest group changes, and where its probability reaches the threshold."""
    plane = result.boundaries
    assert plane.chance is not None
    code = codes_of([cohort], result.baseline.cohorts)[0]
    chance = plane.chance[code + 1 if code in plane.cohorts else 0]
    groups = range(chance.shape[-1])
    leads = [chance[..., group] - np.delete(chance, group, axis=-1).max(axis=-1) for group in groups]
    sure = [chance[..., group] - result.settings["threshold"] for group in groups]
    for name, surfaces, dash in (("boundary", leads, "solid"), ("threshold", sure, "dot")):
        pieces: list = [piece for z in surfaces for piece in contour_generator(plane.x, plane.y, z).lines(0)]
        if pieces:
            x, y = np.vstack([np.vstack([piece, [np.nan, np.nan]]) for piece in pieces]).T
            line = {"color": "black", "width": 1, "dash": dash}
            figure.add_scatter(x=x, y=y, mode="lines", line=line, name=name, visible=not cohort)


def _ellipses(result: Classification) -> go.Figure:
    baseline = result.baseline
    titles = _titles(result)
    rng = np.random.default_rng(0)

    def placed(values: np.ndarray) -> np.ndarray:
        points = (values - result.boundaries.centre) @ result.boundaries.axes[:, :2]
        return points if len(titles) == 2 else np.column_stack([points, rng.uniform(size=len(points))])

    points = placed(baseline.fish.values)
    figure = new_chart()
    owners = []
    asked = np.empty((0, 2))
    asked_cohorts = np.empty(0, object)
    if result.unknown is not None and result.unknown_values is not None:
        asked = placed(result.unknown_values)
        asked_cohorts = result.unknown["cohort"].to_numpy(object)
    cohorts = in_order(baseline.cohort_labels)
    views = ["", *(cohorts if len(cohorts) > 1 else [])]
    for view in views:
        before = len(figure.data)
        style = {"visible": not view}
        x, y = rng.permutation(asked[(asked_cohorts == view) | (not view)])[:_MAX_POINTS].T
        if len(x):
            marker = {"color": GREY, "size": 4, "opacity": 0.5}
            figure.add_scatter(x=x, y=y, mode="markers", name="unknown", marker=marker, **style)
        for code, name in enumerate(baseline.groups):
            own = points[(baseline.fish.group == code) & ((baseline.cohort_labels == view) | (not view))]
            shared = {"name": label(name), "legendgroup": str(code), **style}
            x, y = rng.permutation(own)[:_MAX_POINTS].T
            figure.add_scatter(x=x, y=y, mode="markers", marker={"color": colour(code), "size": 6}, **shared)
            if len(own) > 2 and len(titles) == 2:
                x, y = ellipse(own).T
                figure.add_scatter(
                    x=x, y=y, mode="lines", line_color=colour(code), showlegend=False, **shared
                )
        _add_boundaries(figure, result, view)
        owners += [view] * (len(figure.data) - before)
    if len(views) > 1:
        buttons = [
            {"label": label(view or "All cohorts"), "method": "restyle", "args": [{"visible": shown}]}
            for view in views
            for shown in [[owner == view for owner in owners]]
        ]
        menu = {"buttons": buttons, "x": 1, "xanchor": "right", "y": 1, "yanchor": "top", "bgcolor": "white"}
        figure.update_layout(updatemenus=[menu])
    figure.update_xaxes(title=titles[0], zeroline=False)
    return figure.update_yaxes(title=titles[-1], zeroline=False, visible=len(titles) == 2)


def ellipse(points: np.ndarray, level: float = 0.95) -> np.ndarray:
    """Points round the ellipse that holds `level` of a normal fitted to (x, y) points."""
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    angle = np.linspace(0, 2 * np.pi, 73)
    radii = np.sqrt(np.maximum(spreads, 0) * chdtri(2, 1 - level))
    return points.mean(axis=0) + np.column_stack([np.cos(angle), np.sin(angle)]) * radii @ axes.T


def _side_by_side(models: pd.DataFrame) -> go.Figure:
    models = models.sort_values("balanced_accuracy")
    figure = new_chart()
    for index, (key, title) in enumerate((("balanced_accuracy", "Balanced accuracy"), ("auc", "AUC"))):
        bars = error_bars(models[key], models[f"{key}_low"], models[f"{key}_high"])
        y = np.arange(len(models)) + 0.15 - 0.3 * index
        figure.add_scatter(
            x=models[key], y=y, error_x=bars, mode="markers", name=title, marker_color=colour(index)
        )
    names = [f"<b>{TITLES[name]}</b>" if name == "ensemble" else TITLES[name] for name in models.index]
    return figure.update_yaxes(tickvals=list(range(len(models))), ticktext=names, zeroline=False)


def _confusion(counts: pd.DataFrame) -> go.Figure:
    names = [label(name) for name in counts.index]
    shares = counts.div(counts.sum(axis=1), axis=0)
    cells = {"text": counts.to_numpy(), "texttemplate": "%{text}", "hovertemplate": "%{z:.1%}<extra></extra>"}
    scale = {"colorscale": ["#FFFFFF", "#56B4E9"], "zmin": 0, "zmax": 1, "showscale": False}
    figure = new_chart(go.Heatmap(z=shares.to_numpy(), x=names, y=names, **cells, **scale))
    figure.update_xaxes(title="Classified as", type="category", constrain="domain")
    return figure.update_yaxes(title="True group", type="category", autorange="reversed", scaleanchor="x")


def _methods(result: Classification) -> str:
    settings, baseline = result.settings, result.baseline
    members = [TITLES[name].lower() for name in result.models.index[result.models["weight"] > 0]]
    by_cohort = " within each cohort" if baseline.cohorts else ""
    whole = f", holding out each {settings['fold_by']} whole" if "fold_by" in settings else ""
    text = (
        f"Following Arai et al. (2023), we compared {len(result.models) - 2} classifiers on "
        f"{listing(baseline.features, 30)} in {len(baseline.fish):,} fish of known origin, by "
        f"{result.held_out['fold'].max()}-fold cross-validation{whole}. Inside each training fold, tracers "
        f"were centred{by_cohort} and scaled, groups were given equal weight{by_cohort}, and "
        f"{settings['inner_folds']} inner folds tuned each model by log loss and ranked the models by "
        f"balanced accuracy. The ensemble averaged the best {len(members)}, weighted by that accuracy "
        f"(finally: {listing(members, 10)})."
    )
    if result.mixture is not None:
        text += (
            " A fish was assigned where its probability, with equal priors, exceeded "
            f"{settings['threshold']:g}, unless its Mahalanobis distance from every group had p < "
            f"{settings['unlike_below']:g}. Shares solve the likelihood equation of the mixture, corrected "
            "by the held-out probabilities of the baseline. Their intervals come from "
            f"{settings['bootstraps']:,} Bayesian bootstraps of baseline and mixture."
        )
    if result.mixture_p is not None:
        text += (
            " The catch was tested against every mixture of the groups by minimum chi-squared on kernel "
            f"principal components of the tracers (p = {result.mixture_p:.2g})."
        )
    return text

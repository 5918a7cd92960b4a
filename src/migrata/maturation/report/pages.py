"""The report pages of `fit` and `predict`."""

import math

import pandas as pd

from migrata.maturation.cohorts.estimates import ALL, FEWEST_FISH, MOST_UNSEEN
from migrata.maturation.report import charts
from migrata.maturation.result import Fit, Prediction
from migrata.report import Page, page_of


@page_of.register
def fit_page(fit: Fit) -> Page:
    page = _opening(fit)
    design = fit.model.design
    unit = fit.scales.unit or "table's unit"
    held_out = "fish" if fit.held_out_by == "fish" else f"one {fit.held_out_by} or more at a time"
    page.section(
        "How well the models do",
        f"Every score is from {fit.folds}-fold cross-validation, holding out {held_out}. It measures "
        "agreement with the labels, and cannot show whether those are right. The majority class is the "
        "commonest label at each capture age.",
    )
    _score_table(page, fit)
    page.figure(charts.accuracy(fit.scores), "Exact agreement by age at capture, with 95% intervals.")
    _comparison_table(page, fit)
    rows = math.ceil(fit.confusion["capture_age"].nunique() / 2)
    caption = "Held-out fish under the pooled model. Shading is the share of each row."
    page.figure(charts.confusion(fit.confusion, design), caption, height=230 * rows, keep_height=True)
    page.section("What the rings show")
    page.figure(
        charts.ring_profiles(fit.profiles, design, unit),
        "Geometric mean ring widths of the labelled fish, with 95% intervals. "
        + ("Large dots mark the year of maturation." if design.target == "age" else "All ages are together."),
    )
    page.figure(
        charts.overlap(fit.overlap, unit),
        "The overlap curve: the share of a fish's neighbours that have its label, where at least 20 fish "
        "have neighbours. It is not a ceiling on accuracy, which can reach its square root.",
    )
    _methods(page, fit, f"Models were compared by {fit.folds}-fold cross-validation by {fit.held_out_by}. ")
    return page


@page_of.register
def prediction_page(prediction: Prediction) -> Page:
    page = _opening(prediction)
    design = prediction.model.design
    page.section("Predictions", "The scores above were measured on the fish that the model was fitted to.")
    fish = prediction.predictions.dropna(subset="predicted").astype({"age": int})
    names = {f"p_{name}": name for name in design.class_names}
    summed = fish.groupby(fish["age"].clip(upper=design.plus_age))[list(names)].sum().rename(columns=names)
    summed.index = pd.Index(
        [design.age_names[age - design.first_age] for age in summed.index], name="Caught at"
    )
    caption = "Expected numbers of fish in each class: the sums of their probabilities in predictions.csv."
    page.table(summed.reset_index(), caption, dict.fromkeys(design.class_names, ",.1f"))
    _methods(page, prediction, "")
    return page


def _opening(result: Prediction) -> Page:
    model, found = result.model, result.cohorts
    answer = result.answer()
    page = result.page(model.subject.capitalize(), " ".join([answer[0], *answer[2:]]))
    for name, title in (("pooled", "Exactly right"), ("majority", "From capture age alone")):
        scores = model.scores[name]
        page.headline(
            title,
            f"{scores['exact']:.1%}",
            f"{scores['exact_low']:.1%} to {scores['exact_high']:.1%}, held out",
        )
    overall = found.means.iloc[0]
    if overall["complete"]:
        page.headline(
            "Mean age at maturation",
            f"{overall['mean_age']:.2f}",
            f"{overall['low']:.2f} to {overall['high']:.2f} years",
        )
    if trend := found.trend:
        detail = f"{trend['low']:+.2f} to {trend['high']:+.2f} years"
        page.headline("Change per decade", f"{trend['years_per_decade']:+.2f}", detail)
    _year_classes(page, result)
    return page


def _score_table(page: Page, fit: Fit) -> None:
    columns = {
        "exact": ("Exact", ".1%"),
        "log_loss": ("Log loss", ".3f"),
        "mean_error_years": ("Mean error (years)", ".3f"),
        "over_one_year": ("Over a year out", ".1%"),
        "bias_years": ("Bias (years)", "+.3f"),
        "wilcoxon_p": ("Wilcoxon p", ".2g"),
    }
    scores = fit.scores[fit.scores["capture_age"] == ALL].set_index("model")[list(columns)].dropna(axis=1)
    scores = scores.rename(
        index=charts.MODEL_NAMES, columns={key: name for key, (name, _) in columns.items()}
    )
    caption = "Lower log loss means better probabilities."
    if fit.model.design.target == "age":
        caption += " Mean error is absolute; bias is prediction less label, and p tests it against zero."
    page.table(scores.rename_axis("Model").reset_index(), caption, dict(columns.values()))


def _comparison_table(page: Page, fit: Fit) -> None:
    columns = {
        "exact": ("Exact", "+.1%"),
        "exact_p": ("p (exact)", ".2g"),
        "over_one_year": ("Over a year out", "+.1%"),
        "over_one_year_p": ("p (over a year)", ".2g"),
        "mean_error_years": ("Mean error (years)", "+.3f"),
        "mean_error_p": ("p (error)", ".2g"),
    }
    rows = fit.comparisons[fit.comparisons["capture_age"] == ALL]
    table = rows.filter(list(columns)).rename(columns={key: name for key, (name, _) in columns.items()})
    table.insert(0, "Difference", rows["first"].map(charts.MODEL_NAMES) + " less " + rows["second"])
    caption = "On the same held-out fish: McNemar's test for shares, and Wilcoxon's signed ranks for errors."
    page.table(table, caption, dict(columns.values()))


def _year_classes(page: Page, result: Prediction) -> None:
    found = result.cohorts
    by_age = result.model.design.target == "age"
    corrected = "Labels count as given, and other fish by their probabilities, corrected for model error"
    page.section(
        "Year classes",
        f"{corrected} and for young catches, which hold only early maturers." if by_age else f"{corrected}.",
    )
    if len(found.means) == 1:
        page.text("The table gives no year class or capture year, so all fish are taken together.")
    if not found.means["complete"].all():
        page.text(
            f"No mean is given for a year class with fewer than {FEWEST_FISH} fish, or where "
            + (
                f"over {MOST_UNSEEN:.0%} would mature after the ages"
                if by_age
                else "much maturing falls outside the ages"
            )
            + " at which it was caught."
        )
    if found.means["complete"].iloc[1:].any():
        caption = "Mean age at maturation by year class, with 95% intervals."
        page.figure(
            charts.cohort_trend(found),
            caption + (" “As caught” is the plain mean, uncorrected." if by_age else ""),
        )
    if len(found.ogives):
        page.figure(
            charts.ogives(found.ogives),
            "The maturity ogive of each year class. ogives.csv has every interval.",
        )
    names = {
        "year_class": "Year class",
        "fish": "Fish",
        "labelled": "Labelled",
        "mean_age": "Mean age",
        "low": "From",
        "high": "To",
    }
    table = found.means[list(names)].rename(columns=names).dropna(axis=1, how="all")
    page.table(
        table,
        "Means are in years, with 95% intervals." if "Mean age" in table else "",
        dict.fromkeys(("Mean age", "From", "To"), ".2f"),
    )


def _methods(page: Page, result: Prediction, validation: str) -> None:
    model = result.model
    page.methods(
        f"We predicted {model.subject} from the log widths of up to {model.design.most_rings} "
        f"scale rings, using {model.labelled_by_age.sum():,} labelled fish, with those aged "
        f"{model.design.plus_age} and over as one group. Predictions came from a Student t discriminant "
        "model whose mean ring profiles and covariance were shared across capture ages, with calibrated "
        "probabilities. It was compared with the linear discriminant analysis and one-output neural "
        "network of Engelhard, Dieckmann and Godø (2003), each fitted by capture age, and with the "
        f"majority class. {validation}The maturation schedule of each year class was estimated by penalised "
        "maximum likelihood from the fish's probabilities, conditional on age at capture and allowing for "
        "differences in growth between year classes. Intervals combine sampling error with "
        f"{len(model.replicates)} bootstrap refits of the model, and treat fish as independent. The "
        "software's predictions of age at maturation have been tested against known ages in simulated fish "
        "only."
    )

"""`plot()` shows the numbers that the report's charts hold."""

from dataclasses import dataclass

import matplotlib.dates
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from matplotlib import pyplot

from migrata import InputError
from migrata.report import Result, error_bars, label, layer_menu, new_chart, new_panels, page_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Shown(Result):
    drawn: dict

    def answer(self):
        return ["Fish <b>swam</b>."]

    def figures(self):
        return {}


@page_of.register
def _(result: Shown):
    page = result.page("Shown")
    for caption, chart in result.drawn.items():
        page.figure(chart, caption)
    return page


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    pyplot.close("all")


def axes_of(chart, **choice):
    figure = Shown(drawn={"": chart}).plot(**choice)
    figure.draw_without_rendering()
    return figure.axes


def test_bars_keep_their_names_lengths_and_intervals():
    names, shares = ["$a^$", "b & <c>"], np.array([0.2, 0.6])
    spread = error_bars(shares, [0.1, 0.3], [0.4, 0.7])
    bars = go.Bar(x=shares, y=list(map(label, names)), orientation="h", error_x=spread)
    [axes] = axes_of(new_chart(bars, x="Share", xaxis_tickformat=".0%", yaxis_autorange="reversed"))
    assert [text.get_text() for text in axes.get_yticklabels()] == [r"\$a^\$", "b & <c>"]
    assert [bar.get_width() for bar in axes.patches] == [0.2, 0.6]
    np.testing.assert_allclose(axes.collections[0].get_segments()[1], [[0.3, 1], [0.7, 1]])
    assert (axes.get_xlabel(), axes.yaxis_inverted()) == ("Share", True)


def test_stacked_bars_stand_on_each_other_at_their_dates():
    days = pd.date_range("2020-01-01", periods=2)
    [axes] = axes_of(new_chart([go.Bar(x=days, y=[1, 2]), go.Bar(x=days, y=[3, 4])], barmode="stack"))
    assert [bar.get_y() for bar in axes.patches] == [0, 0, 1, 2]
    assert matplotlib.dates.num2date(axes.patches[1].get_center()[0]).day == 2


def test_panels_share_axes_and_a_heat_map_keeps_its_scale():
    chart = new_panels(2, shared_xaxes=True, subplot_titles=["Top", "Bottom"])
    chart.add_heatmap(
        row=1, col=1, z=[[1, 2, 3], [4, 5, None]], zmin=0, zmax=10, colorscale="Greens", colorbar_title="Food"
    )
    chart.add_scatter(row=2, col=1, x=[0, 9], y=[5, 6])
    top, bottom, bar = axes_of(chart)
    assert (top.get_title(), bottom.get_title(), bar.get_ylabel()) == ("Top", "Bottom", "Food")
    assert top.get_xlim() == bottom.get_xlim() and top.get_position().y0 > bottom.get_position().y1
    assert top.collections[0].get_array().tolist() == [[1, 2, 3], [4, 5, None]]
    assert bar.get_ylim() == (0, 10)


def test_charts_and_layers_are_chosen_by_name():
    layered = new_chart([go.Scatter(y=[1, 1]), go.Scatter(y=[2, 2])])
    layer_menu(layered, {"North": [0], "South": [1]})
    result = Shown(drawn={"Routes.": new_chart(go.Scatter(y=[7, 7])), "Stocks.": layered}, synthetic=True)
    for choice, level in (((), 7), ((1,), 1), (("stocks", "South"), 2), ((-1,), 1)):
        figure = result.plot(*choice)
        assert [line.get_ydata()[0] for line in figure.axes[0].lines] == [level]
        assert figure.get_suptitle() == "Synthetic data"
    with pytest.raises(InputError, match="1: Stocks"):
        result.plot("depth")
    with pytest.raises(InputError, match="Did you mean 'South'"):
        result.plot(1, "Suoth")


def test_a_notebook_shows_the_answer_as_text_with_a_picture():
    shown = Shown(
        drawn={"Routes.": new_chart(go.Scatter(y=[7, 7]))}, notes=["Two rows were left out."]
    )._repr_html_()
    assert "Fish &lt;b&gt;swam" in shown and "Two rows" in shown and "data:image/png;base64,iVBOR" in shown
    assert not pyplot.get_fignums()

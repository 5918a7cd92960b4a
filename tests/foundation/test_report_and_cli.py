import subprocess
import sys

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import shapely

from migrata.report import Map, Page, label, new_chart

HOSTILE = "</script><b id='injected'>x</b>"


def test_a_page_draws_offline_on_a_phone_and_keeps_text_as_text(tmp_path, open_report):
    page, chart = Page(HOSTILE, HOSTILE, synthetic=True), Map([179, -179], [60, 61])
    chart.points([179, -179], [60, 61], name=label(HOSTILE), showlegend=True)
    page.figure(chart.figure, HOSTILE)
    page.figure(new_chart(go.Bar(x=[HOSTILE], y=[1])), "Bars")
    page.table(pd.DataFrame({HOSTILE: [HOSTILE], "share": [0.256]}), formats={"share": ".0%"})
    (tmp_path / "report.html").write_text(page.html(), encoding="utf-8")
    shown = open_report(tmp_path / "report.html", width=390)
    assert shown.locator("#injected").count() == 0
    assert shown.locator(".legendtext").text_content() == HOSTILE
    assert shown.locator("td").all_text_contents() == [HOSTILE, "26%"]
    assert "Synthetic data" in shown.inner_text("body")


def test_no_control_of_a_report_sends_anything(tmp_path, open_report):
    page = Page("Positions", "")
    page.figure(new_chart(go.Scatter(x=[1, 2], y=[3, 4])), "")
    page.save(tmp_path / "report.html")
    shown, requests = open_report(tmp_path / "report.html"), []
    shown.on("request", lambda request: requests.append(request.url))
    shown.hover(".plot")
    buttons = shown.locator(".modebar-btn").all()
    titles = [button.get_attribute("data-title").split()[0] for button in buttons]
    assert titles == ["Download", "Zoom", "Pan", "Zoom", "Zoom", "Reset"]
    with shown.expect_download():
        buttons[0].click()
    for button in buttons[1:]:
        button.click()
    assert [url for url in requests if not url.startswith(("blob:", "data:"))] == []
    assert shown.locator("a[href], form").count() == 0
    # The page may not fetch even what it holds itself.
    assert shown.evaluate("fetch('data:,x').then(() => 'sent', () => 'refused')") == "refused"


@pytest.mark.parametrize(
    ("frame", "ashore", "at_sea"),
    [
        (([-25, -12], [63, 67]), (-19, 65), (-19, 63)),  # Iceland
        (([170, -170], [62, 72]), (-178, 67), (-175, 64)),  # Chukotka
        (([0, 90, 180, -90], [-62] * 4), (100, -80), (-40, -66)),  # Antarctica
    ],
)
def test_a_map_draws_land_where_it_is(frame, ashore, at_sea):
    chart = Map(*frame)
    chart.add_land()
    land = next(trace for trace in chart.figure.data if trace.fill)
    points = np.column_stack([land["x"], land["y"]])
    rings = [ring[np.isfinite(ring[:, 0])] for ring in np.split(points, np.flatnonzero(np.isnan(land["x"])))]
    shapes = [shapely.Polygon(ring) for ring in rings if len(ring)]
    assert shapely.contains_xy(shapes, *chart.project(*ashore)).any()
    assert not shapely.contains_xy(shapes, *chart.project(*at_sea)).any()


def test_a_map_across_the_date_line_is_as_small_as_its_data():
    x, _ = Map([179, -179], [0, 0]).project([179, -179], [0, 0])
    assert x[1] - x[0] == pytest.approx(2 * 111.32, rel=1e-3)


def test_help_imports_no_heavy_library():
    code = "import sys, migrata.cli as c; c.app(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    heavy = {"numpy", "pandas", "scipy", "numba", "xarray", "plotly", "sklearn", "pydantic", "pint", "pyproj"}
    assert "maturation" in printed
    assert not heavy & set(printed.splitlines()[-1].split())

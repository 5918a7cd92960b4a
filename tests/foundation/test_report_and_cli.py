import subprocess
import sys

import pandas as pd
import pytest

from migrata.report import Map, Page, label

HOSTILE = "</script><b id='injected'>x</b>"


def test_a_page_draws_offline_on_a_phone_and_keeps_text_as_text(tmp_path, open_report):
    page, chart = Page(HOSTILE, HOSTILE, synthetic=True), Map([179, -179], [60, 61])
    chart.points([179, -179], [60, 61], name=label(HOSTILE), showlegend=True)
    page.figure(chart.figure, HOSTILE)
    page.figure({"data": [{"type": "bar", "x": [HOSTILE], "y": [1]}]}, "A plain dict")
    page.table(pd.DataFrame({HOSTILE: [HOSTILE], "share": [0.256]}), formats={"share": ".0%"})
    (tmp_path / "report.html").write_text(page.html(), encoding="utf-8")
    shown = open_report(tmp_path / "report.html", width=390)
    assert shown.locator("#injected").count() == 0
    assert shown.locator(".legendtext").text_content() == HOSTILE
    assert shown.locator("td").all_text_contents() == [HOSTILE, "26%"]
    assert "Synthetic data" in shown.inner_text("body")


def test_a_map_across_the_date_line_is_as_small_as_its_data():
    x, _ = Map([179, -179], [0, 0]).project([179, -179], [0, 0])
    assert x[1] - x[0] == pytest.approx(2 * 111.32, rel=1e-3)


def test_help_imports_no_heavy_library():
    code = "import sys, migrata.cli as c; c.app(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    heavy = {"numpy", "pandas", "scipy", "numba", "xarray", "plotly", "sklearn", "pydantic", "pint", "pyproj"}
    assert "maturation" in printed
    assert not heavy & set(printed.splitlines()[-1].split())

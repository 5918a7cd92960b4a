"""A report page: the answer first, then pictures and tables, then the methods."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from migrata.io.files import replacing

MAX_TABLE_ROWS = 200


@dataclass(frozen=True)
class Picture:
    """A chart in its place on a page. `height` is in pixels."""

    chart: go.Figure
    section: str
    caption: str
    height: int


class Page:
    """Build a report in reading order. All text is escaped, so pass it plain."""

    def __init__(self, title: str, answer: str, *, synthetic: bool = False) -> None:
        self._head = {"title": title, "answer": answer, "synthetic": synthetic}
        self._blocks: list[dict[str, Any]] = []
        self.pictures: list[Picture] = []

    def headline(self, name: str, value: str, detail: str = "") -> None:
        """A key figure under the answer; `detail` holds its uncertainty or its baseline."""
        self._blocks.append({"kind": "headline", "name": name, "value": value, "detail": detail})

    def section(self, title: str, text: str = "") -> None:
        self._blocks.append({"kind": "section", "text": title})
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        self._blocks.append({"kind": "text", "text": text})

    def note(self, text: str) -> None:
        """Something that the reader must not miss."""
        self._blocks.append({"kind": "note", "text": text})

    def figure(self, chart: go.Figure, caption: str, height: int = 380, keep_height: bool = False) -> None:
        """A tall chart shrinks on a narrow screen, as suits a map. `keep_height` is for stacked panels."""
        section = next((block["text"] for block in self._blocks[::-1] if block["kind"] == "section"), "")
        self.pictures.append(Picture(chart, section, caption, height))
        style = f"{height}px" if keep_height else f"min({height}px, max(380px, 120vw))"
        self._blocks.append({"kind": "figure", "chart": chart, "caption": caption, "height": style})

    def table(self, frame: pd.DataFrame, caption: str = "", formats: Mapping[str, str] | None = None) -> None:
        """`formats` maps a column to a format such as ".1%". Other numbers get four significant digits."""
        specs = [(formats or {}).get(column) for column in frame.columns]
        rows = [
            [_cell(value, spec) for value, spec in zip(row, specs, strict=True)]
            for row in frame.head(MAX_TABLE_ROWS).itertuples(index=False)
        ]
        if len(frame) > MAX_TABLE_ROWS:
            caption += f" The first {MAX_TABLE_ROWS} of {len(frame):,} rows."
        self._blocks.append({"kind": "table", "columns": list(frame), "rows": rows, "caption": caption})

    def methods(self, text: str) -> None:
        """The closing paragraph, ready to adapt for a paper."""
        self.section("Methods", text)

    def save(self, path: Path) -> None:
        with replacing(path) as partial:
            self._stream().dump(str(partial), encoding="utf-8")

    def html(self) -> str:
        return "".join(self._stream())

    def _stream(self) -> Any:
        library = resources.files("plotly").joinpath("package_data", "plotly.min.js")
        plotly_js = library.read_text(encoding="utf-8") if self.pictures else ""
        parts = {"plotly": plotly_js, "version": metadata.version("migrata")}
        return _template("page.html").stream(**self._head, blocks=self._blocks, **parts)

    def excerpt(self, png: str | None, files: list[str]) -> str:
        """The top of the page with one picture, in base64, as a fragment for a notebook."""
        caption = self.pictures[0].caption if png else ""
        parts = {"png": png, "caption": caption, "files": files}
        return _template("excerpt.html").render(**self._head, blocks=self._blocks, **parts)


def _cell(value: Any, spec: str | None) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if spec is None and not isinstance(value, Integral):
        spec = ",.0f" if 1e4 <= abs(float(value)) < 1e9 else ".4g"
    return re.sub(r"^-(?=[0.]+%?$)", "", format(value, spec or ""))  # no "-0.00"


@cache
def _template(name: str) -> Any:
    import jinja2

    source = resources.files("migrata.report").joinpath(name).read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)

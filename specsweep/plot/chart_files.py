"""Save a chart with no network and no browser."""

import io
import json
import os
import re
from pathlib import Path
from typing import Any

import vl_convert

from specsweep.plot.panels import Chart
from specsweep.plot.styles import caption, styled, svg_size
from specsweep.tables.latex import as_latex
from specsweep.tables.saving import checked_suffix, write_file

CHART_FORMATS = (".png", ".svg", ".pdf", ".html")
_DOTS_AN_INCH = 600


class ScriptSafeEncoder(json.JSONEncoder):
    """JSON that can stand inside a <script> element, whatever its strings hold."""

    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")


def _rendered(chart: Chart, kind: Any) -> bytes:
    options: dict[str, Any] = {
        "png": {"scale_factor": 2.5},
        "html": {"inline": True, "json_kwds": {"cls": ScriptSafeEncoder}},
    }
    buffer = io.BytesIO() if kind in ("png", "pdf") else io.StringIO()
    chart.save(buffer, format=kind, **options.get(kind, {}))
    content = buffer.getvalue()
    return content.encode() if isinstance(content, str) else content


def _at_print_size(chart: Chart, kind: str, points: float) -> bytes:
    svg = _rendered(chart, "svg").decode()
    width, height = svg_size(svg)
    unit = "pt" if kind == "svg" else ""  # the converters take a pixel for a point
    size = f'width="{points}{unit}" height="{height * points / width:.2f}{unit}"'
    svg = re.sub(r'width="[\d.]+" height="[\d.]+"', size, svg, count=1)
    if kind == "svg":
        return svg.encode()
    if kind == "pdf":
        return vl_convert.svg_to_pdf(svg)
    return vl_convert.svg_to_png(svg, ppi=_DOTS_AN_INCH)


def save(chart: Chart, path: str | os.PathLike[str], style: str = "screen") -> None:
    """Write a chart as PNG, SVG, PDF or self-contained HTML, as the name's ending says.

    A chart in a paper style is written at its print size. Its caption goes beside it as LaTeX:
    `figure.pdf` gets `figure.caption.tex`.

    Args:
        style: "paper" or "paper-wide" restyles the chart first, even one of your own.

    Example:
        specsweep.plot.save(specsweep.plot.bias("results/quickstart"), "bias.pdf", style="paper")
    """
    path = Path(path)
    kind, chart = checked_suffix(path, CHART_FORMATS)[1:], styled(chart, style)
    points = chart.usermeta.get("points") if isinstance(chart.usermeta, dict) else None
    if points and kind != "html":
        write_file(path, _at_print_size(chart, kind, points))
    else:
        write_file(path, _rendered(chart, kind))
    if points:
        write_file(caption_path(path), f"\\caption{{{as_latex(caption(chart))}}}\n".encode())


def caption_path(figure: Path) -> Path:
    return figure.with_suffix(".caption.tex")

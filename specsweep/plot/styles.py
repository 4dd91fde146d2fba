"""Restyle any chart for a journal: its width, its labels, and a caption in place of its title."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any

import altair as alt
import vl_convert

from specsweep.errors import InputError, chosen_from
from specsweep.plot.captions import as_caption
from specsweep.plot.panels import Chart
from specsweep.tables.naming import label_in_words

_POINTS = {"paper": 246, "paper-wide": 510}  # one column of Physical Review, and both
STYLES = ("screen", *_POINTS)
# Charts are laid out in pixels and shrunk when saved, so that 12-pixel labels print at 7.2 points.
_POINTS_A_PIXEL = 0.6
_NARROWEST_SHARE, _LOWEST_PANEL, _PIXELS_A_LETTER = 0.36, 160, 6.2
_NARROWEST_PANEL = 110
_LABELS = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"}
_Spec = dict[str, Any]


def caption(chart: Chart) -> str:
    """The text to put under a chart in a paper: what it shows, how, and with which settings.

    Example:
        print(specsweep.plot.caption(specsweep.plot.bias("results/quickstart")))
    """
    if isinstance(chart.usermeta, dict) and "caption" in chart.usermeta:
        return str(chart.usermeta["caption"])
    if isinstance(chart.title, alt.Title):
        title = chart.title.to_dict()
        parts = (title.get(name, []) for name in ("text", "subtitle"))
        return as_caption([p if isinstance(p, str) else " ".join(p) for p in parts if p])
    return as_caption([chart.title]) if isinstance(chart.title, str) else ""


def _reworded(part: Any, reword: Callable[[str], str]) -> Any:
    if isinstance(part, dict):
        return {key: _reworded(each, reword) for key, each in part.items()}
    if isinstance(part, list):
        return [_reworded(each, reword) for each in part]
    return reword(part) if isinstance(part, str) else part


def _in_words(spec: _Spec, letters: int | None) -> tuple[_Spec, int]:
    """The chart with readable labels, broken into lines of so many letters, and their longest."""
    made: dict[str, str] = {}

    @functools.cache
    def reword(text: str) -> str:
        if not (phrases := label_in_words(text)):
            return text
        label = ", ".join(phrases).replace(", (", " (")
        if letters:
            lines = (textwrap.wrap(each, letters, break_long_words=False) for each in phrases)
            label = "|".join(line for part in lines for line in part)
        # Rounding must not make one label of two.
        return label if made.setdefault(label, text) == text else text

    worded = _reworded(spec | {"datasets": {}}, reword)
    longest = max(map(len, made.keys() - {"frequency"}), default=12)  # rows also have tooltips
    return worded | {"datasets": _reworded(spec.get("datasets", {}), reword)}, longest


def _pixels(spec: _Spec) -> float:
    return svg_size(vl_convert.vegalite_to_svg(spec))[0]


def svg_size(svg: str) -> tuple[float, float]:
    found = re.search(r'width="([\d.]+)" height="([\d.]+)"', svg)
    assert found
    return float(found[1]), float(found[2])


def _with_labels_in_lines(original: _Spec, letters: int) -> _Spec:
    spec, _ = _in_words(original, letters)
    rows = (row for rows in spec["datasets"].values() for row in rows)
    lines = max((str(row.get("design")).count("|") + 1 for row in rows), default=1)
    axis = {
        "labelExpr": "split(datum.label, '|')",
        "labelOffset": {"expr": "-7 * (length(split(datum.value, '|')) - 1)"},
    }
    config = spec.get("config", {}) | {"axisYDiscrete": axis}
    return spec | {"height": {"step": 14 * lines + 10}, "config": config}


def _fitted(original: _Spec, pixels: float, columns: int) -> _Spec:
    is_facet = "facet" in original
    is_list = not is_facet and "height" not in original  # with a row for each design
    letters = int((pixels - 50) / columns / _PIXELS_A_LETTER) - 2 if is_facet else None
    spec, longest = _in_words(original, letters)
    if is_list and longest * _PIXELS_A_LETTER > pixels / 2:
        spec = _with_labels_in_lines(original, int(pixels / 2 / _PIXELS_A_LETTER))
    legend = {"orient": "top", "direction": "horizontal", "titleOrient": "left", "offset": 8}
    legend |= {"layout": {"expr": "{direction: 'vertical', margin: 4}"}, "gradientThickness": 9}
    legend["gradientLength"] = 260
    legend["columns"] = max(1, int((pixels - 60) // (longest * _PIXELS_A_LETTER + 24)))
    spec["config"] = spec.get("config", {}) | {"axis": _LABELS, "legend": _LABELS | legend}
    spec["padding"], panel = 2, spec.get("spec", spec)
    if is_facet:
        spec |= {"columns": columns, "spacing": 12}
        spec["facet"].setdefault("header", {})["labelLimit"] = 0
    if not isinstance(width := panel.setdefault("width", 300), int | float):
        return spec
    panel["width"] = pixels / columns
    for _ in range(2):  # the labels on the axes move with the panels' width
        panel["width"] = max(20, panel["width"] + (pixels - _pixels(spec)) / columns)
    height = panel.get("height")
    if isinstance(height, int | float) and not spec["usermeta"].get("keeps_height"):
        in_proportion = height * min(1, panel["width"] / width)
        panel["height"] = max(in_proportion, min(height, _LOWEST_PANEL))
    return spec


def styled(chart: Chart, style: str) -> Chart:
    """The chart in a style: "screen" as it is, "paper" for a column, or "paper-wide" for two."""
    style = chosen_from(STYLES, style, "style")
    if style == "screen":
        return chart
    original, pixels = chart.to_dict(), _POINTS[style] / _POINTS_A_PIXEL
    original.pop("title", None)
    about = {"caption": caption(chart), "points": _POINTS[style]}
    original["usermeta"] = original.get("usermeta", {}) | about
    count = len(original.get("facet", {}).get("sort", [0]))
    share = original["usermeta"].get("narrowest_share", _NARROWEST_SHARE)
    narrowest = share * original.get("spec", {}).get("width", 0)
    # As many panels side by side as stay wide enough, in rows that are about equally full.
    for columns in sorted({-(-count // rows) for rows in range(1, count + 1)}, reverse=True):
        if columns == 1 or columns * (narrowest + 12) < pixels:
            spec = _fitted(original, pixels, columns)
            if spec.get("spec", {}).get("width", 0) >= narrowest:
                break
    if isinstance(width := spec.get("width"), int | float) and width < _NARROWEST_PANEL:
        raise InputError(
            f"the labels leave no room for the chart in the {style} style; draw it against a "
            "setting with --by, keep fewer designs with --where, or use paper-wide"
        )
    datasets = spec.pop("datasets", alt.Undefined)  # which need not be checked once more
    fitted: Chart = type(chart).from_dict(spec)
    fitted.datasets, fitted.usermeta = datasets, spec["usermeta"]
    return fitted


def takes_style(draw: Callable[..., Chart]) -> Callable[..., Chart]:
    """Give a chart's function the keyword `style`."""

    @functools.wraps(draw)
    def drawn(*arguments: Any, style: str = "screen", **options: Any) -> Chart:
        style = chosen_from(STYLES, style, "style")
        return styled(draw(*arguments, **options), style)

    signature = inspect.signature(draw)
    keyword = inspect.Parameter("style", inspect.Parameter.KEYWORD_ONLY, default="screen")
    drawn.__dict__["__signature__"] = signature.replace(
        parameters=[*signature.parameters.values(), keyword]
    )
    return drawn

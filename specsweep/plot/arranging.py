"""Lay out one figure a design: in a list, along one setting, or as a map over two."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from specsweep.analysis.selection import Selection, sort_key
from specsweep.analysis.study import Study
from specsweep.errors import InputError
from specsweep.plot import estimates
from specsweep.plot.captions import described
from specsweep.plot.estimates import Quantity
from specsweep.plot.panels import (
    MOST_LINES,
    MOST_PANELS,
    Chart,
    colour_by,
    design_labels,
    inline,
    labels_by,
    side_by_side,
    too_many_designs,
)
from specsweep.settings.catalogue import setting_text
from specsweep.tables.naming import axis_title, value_words
from specsweep.values import as_text

_MOST_CELLS_A_SIDE = 40
_PIXELS_ASIDE = 5


def axes_of(study: Study) -> list[str]:
    """Those that the user named. Otherwise the only one, or of two the one that is a number."""
    designs, keys = study.selection.designs, study.keys
    if named := [key for key in study.selection.first_keys if key in keys]:
        if len(named) > 2:
            raise InputError("by: name one setting for lines, or two for a map")
        return named
    if len(keys) == 2:
        numeric = [key for key in keys if designs[key].dtype.is_numeric()][-1:]
        others = (designs[key].n_unique() for key in keys if key not in numeric)
        return numeric if max(others) <= MOST_LINES else keys
    return keys if len(keys) == 1 else []


def _named_places(key: str, cells: pl.Series) -> tuple[pl.Series, list[str]]:
    """Each cell in words, and those words in order."""
    ordered = sorted(cells.unique(), key=sort_key)
    texts = [setting_text(key, cell) for cell in ordered]
    words = ["no effect" if text == "-" else value_words(key, text) for text in texts]
    if len(set(words)) < len(words):
        words = [setting_text(key, cell, as_text) for cell in ordered]
    by_cell = dict(zip(ordered, words, strict=True))
    return pl.Series(by_cell[cell] for cell in cells), words


def numeric_axis(title: str, cells: pl.Series, quantity: Quantity) -> alt.X | None:
    """For the field `place`. None if the cells are better drawn evenly spaced."""
    if not cells.dtype.is_numeric() or cells.has_nulls() or cells.n_unique() < 2:
        return None
    numbers = sorted(cells.unique())
    sizes = [number for number in numbers if number > 0] or [1]
    is_wide = sizes[-1] >= 6 * sizes[0] and len(set(cells.unique().sort().diff()[1:])) > 1
    if is_wide and len(sizes) < len(numbers):
        return None
    if quantity.is_logarithmic and len(sizes) == len(numbers):  # a power law is then straight
        is_wide = True
    axis = alt.Axis(grid=False, format=",.3~r", labelOverlap="greedy", labelSeparation=4)
    if len(numbers) <= 12:
        axis["values"] = numbers
    ends = [numbers[0], numbers[-1]]
    scale = alt.Scale(type="log" if is_wide else "linear", domain=ends, padding=20, nice=False)
    return alt.X("place:Q", title=title, scale=scale, axis=axis)


def lines(
    selection: Selection,
    quantity: Quantity,
    series: pl.DataFrame,
    x: alt.X,
    heading: Sequence[str],
) -> Chart:
    """The rows have a `place` on `x`, and `series` names the line of each `design_id`."""
    order = series["series"].unique(maintain_order=True).to_list()
    colour = colour_by("series", order, selection) if len(order) > 1 else None
    step = min(_PIXELS_ASIDE, 30 / len(order))
    shifts = {name: step * (at - (len(order) - 1) / 2) for at, name in enumerate(order)}
    rows = series.join(quantity.rows, "design_id", maintain_order="left_right").with_columns(
        shift=pl.col("series").replace_strict(shifts, return_dtype=pl.Float64)
    )
    layers, rows, notes = estimates.points(quantity._replace(rows=rows), x, colour)
    chart: Chart = layers.properties(
        data=inline(design_labels(selection, rows), rows),
        width=400,
        height=260,
        **described(selection, [*heading, *notes], 560),
    )
    return chart


def _against(study: Study, quantity: Quantity, key: str, heading: Sequence[str]) -> Chart:
    selection, designs = study.selection, study.selection.designs
    places = designs[key]
    if (x := numeric_axis(axis_title(key), places, quantity)) is None:
        places, order = _named_places(key, places)
        angle = 0 if sum(map(len, order)) < 50 else -35
        x = alt.X("place:N", title=axis_title(key))
        if designs[key].dtype.is_numeric() and len(order) > 1:
            x = alt.X("place:O", title=f"{axis_title(key)} (not to scale)")
        x = x.scale(domain=order).axis(labelAngle=angle)
    placed = designs.select("design_id", place=places).join(quantity.rows, "design_id")
    others = labels_by(designs, [other for other in study.keys if other != key])
    series = designs.select("design_id", series=others)
    return lines(selection, quantity._replace(rows=placed), series, x, heading)


def _listed(selection: Selection, quantity: Quantity, heading: Sequence[str]) -> Chart:
    if len(selection.designs) > MOST_PANELS:
        raise too_many_designs(selection, MOST_PANELS)
    labels = design_labels(selection, quantity.rows)
    y = alt.Y("design:N", title=None, sort=labels["design"].to_list())
    y = y.axis(labelLimit=0, grid=True, gridColor="#eee")
    layers, rows, notes = estimates.points(quantity, y)
    chart: Chart = layers.properties(
        data=inline(labels, rows), width=360, **described(selection, [*heading, *notes], 640)
    )
    return chart


def _mapped(study: Study, quantity: Quantity, keys: list[str], heading: Sequence[str]) -> Chart:
    selection, designs = study.selection, study.selection.designs
    (across, columns), (up, rows) = (_named_places(key, designs[key]) for key in keys)
    others = labels_by(designs, [key for key in study.keys if key not in keys])
    names = others.unique(maintain_order=True).to_list()
    if max(len(columns), len(rows)) > _MOST_CELLS_A_SIDE or len(names) > MOST_LINES:
        raise too_many_designs(selection, MOST_LINES * _MOST_CELLS_A_SIDE**2)
    placed = designs.select("design_id", across=across, up=up, series=others)
    x = alt.X("across:N", title=axis_title(keys[0])).scale(domain=columns).axis(labelAngle=0)
    y = alt.Y("up:N", title=axis_title(keys[1])).scale(domain=rows[::-1])
    panel, drawn, notes = estimates.cells(
        quantity._replace(rows=placed.join(quantity.rows, "design_id")), x, y
    )
    size, data = (76 * len(columns), 40 * len(rows)), inline(design_labels(selection, drawn), drawn)
    count = max(1, min(len(names), 1100 // size[0]))
    if len(names) > 1:
        chart: Chart = side_by_side(panel, data, "series", names, size, count)
        chart = chart.resolve_axis(x="independent")
    else:
        chart = panel.properties(data=data, width=size[0], height=size[1])
    title, _, *rest = heading
    about = described(selection, [title, "Median", *rest, *notes], count * size[0] + 120)
    about["usermeta"] |= {"keeps_height": True, "narrowest_share": 0.65}  # cells hold text
    titled: Chart = chart.properties(**about)
    return titled


def arranged(study: Study, quantity: Quantity, heading: Sequence[str]) -> Chart:
    keys = axes_of(study)
    if len(keys) == 2:
        return _mapped(study, quantity, keys, heading)
    if keys:
        return _against(study, quantity, keys[0], heading)
    return _listed(study.selection, quantity, heading)

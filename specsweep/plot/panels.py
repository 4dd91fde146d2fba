"""What all charts share: their data, and a label and a panel or a colour for each design."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from specsweep.analysis.caveats import explained
from specsweep.analysis.gathering import Source
from specsweep.analysis.selection import By, Selection, Where, select
from specsweep.data.description import unit_of
from specsweep.errors import InputError
from specsweep.plot.captions import described
from specsweep.settings.catalogue import setting_text
from specsweep.tables.naming import FREQUENCY_TITLE, LABEL_BREAKS
from specsweep.values import as_label, as_text

type Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart
type Marks = Mapping[str, str] | None
"""For a chart of training, the caveats of designs: see `Study.marks`."""

MOST_PANELS, MOST_LINES = 64, 20
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8c8c8c"
_COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222"]
"""Okabe and Ito's, which colour-blind readers can tell apart too."""
_LINE_BREAKS = f"{LABEL_BREAKS}| (?=[(])"


def inline(labels: pl.DataFrame, rows: pl.DataFrame) -> Any:
    """Labelled rows as Altair takes them past its limit of 5,000 for data frames.

    A chart has this one table, at its top level: the report's selectors filter it by `design_id`.
    """
    # A field of the chart, such as `split` or `loss`, goes before a setting of the same name.
    labels = labels.drop(set(rows.columns) - {"design_id"}, strict=False)
    return {"values": labels.join(rows, "design_id", maintain_order="left_right").to_dicts()}


def period_title(selection: Selection) -> str | None:
    """If all designs are of data sets with one feature, whose frequencies are shown as periods."""
    runs = selection.runs
    if runs["dataset"].has_nulls() or runs["target_frequency_vectors"].count():
        return None
    units = sorted({unit_of(run.parts.data) for run in selection.settings.values()})
    return f"period ({' or '.join(units)})"


def with_periods(selection: Selection, rows: pl.DataFrame) -> pl.DataFrame:
    if "frequency" not in rows.columns or not period_title(selection):
        return rows
    periods = selection.frequencies.with_data_units(rows)["data_period"]
    return rows.with_columns(period=periods.round_sig_figs(4))


def frequency_axis(selection: Selection, order: Any = None) -> alt.X:
    """Slow to fast. Rows get their `period` from `panels`."""
    axis = alt.Axis(labelAngle=0, labelOverlap=True)
    if heading := period_title(selection):
        return alt.X("period:O", sort="descending", title=heading, axis=axis)
    return alt.X("frequency:O", sort=order, title=FREQUENCY_TITLE, axis=axis)


def labels_by(designs: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """Each design by some of its settings."""
    for show in (as_label, as_text):  # in full only where rounding would merge two designs
        labels = []
        for row in designs.iter_rows(named=True):
            shown = {key: setting_text(key, row[key], show) for key in keys}
            labels.append(
                ", ".join(f"{key} = {text}" for key, text in shown.items() if text != "-")
            )
        if not keys or len(set(labels)) == designs.n_unique(keys):
            break
    return pl.Series(labels, dtype=pl.String)


def design_labels(selection: Selection, rows: pl.DataFrame, marks: Marks = None) -> pl.DataFrame:
    """`design_id`, the keys, and a `design` label for the designs in `rows`, in display order."""
    labels = labels_by(selection.designs, selection.keys).to_list()
    for at, design_id in enumerate(selection.designs["design_id"]):
        if marks and design_id in marks:
            labels[at] = f"{labels[at]} ({marks[design_id]})".lstrip()
    labelled = selection.designs.with_columns(design=pl.Series(labels, dtype=pl.String))
    return labelled.join(rows, "design_id", "semi", maintain_order="left")


def too_many_designs(selection: Selection, limit: int) -> InputError:
    return InputError(
        f"{len(selection.designs):,} designs are too many for one chart (the limit is "
        f"{limit:,}); choose some with --where, such as --where {selection.keys[-1]}=..."
    )


def charted(results: Source, by: By, where: Where) -> Selection:
    """The chosen runs, unless they are too many designs to draw."""
    selection = select(results, by, where)
    if len(selection.designs) > MOST_PANELS:
        raise too_many_designs(selection, MOST_PANELS)
    return selection


def colour_by(field: str, order: list[str], selection: Selection) -> alt.Color:
    """The domain is fixed, so that a line keeps its colour when the report filters others out."""
    if len(order) > MOST_LINES:
        raise InputError(
            f"{len(order):,} lines are too many for one panel (the limit is {MOST_LINES}); choose "
            f"some with --where, such as --where {selection.keys[-1]}=..."
        )
    scale = alt.Scale(domain=order, range=_COLOURS)
    if len(order) > len(_COLOURS):
        scale = alt.Scale(domain=order, scheme="tableau10" if len(order) <= 10 else "tableau20")
    legend = alt.Legend(labelLimit=0, symbolOpacity=1)
    return alt.Color(f"{field}:N", title=None, scale=scale, legend=legend)


def side_by_side(
    panel: Chart, data: Any, field: str, order: list[str], size: tuple[int, int], columns: int
) -> alt.FacetChart:
    # Each setting gets its own line of the header, so that long labels stay inside their panel.
    header = alt.Header(
        labelExpr=f"split(replace(datum.label, regexp('{_LINE_BREAKS}', 'g'), '|'), '|')",
        labelFontSize=12,
        labelLimit=size[0],
        labelPadding=4,
        labelBaseline="bottom",
    )
    facet = alt.Facet(f"{field}:N", sort=order, title=None, header=header)
    sized = panel.properties(width=size[0], height=size[1])
    chart: alt.FacetChart = sized.facet(facet, data=data, columns=columns, align="all")
    return chart


def panels(
    panel: Chart,
    rows: pl.DataFrame,
    selection: Selection,
    heading: Sequence[str],
    size: tuple[int, int] = (200, 240),
    own_scales: str = "",
    *,
    seeds: bool = True,
    trained: bool = True,
    marks: Marks = None,
) -> alt.FacetChart:
    """Repeat a chart for each design in `rows`. Panels share the axes not in `own_scales`."""
    labels = design_labels(selection, rows, marks)
    heading = [*heading, *explained((marks or {}).values())]
    count = len(labels)
    last_axis = labels[selection.keys[-1]].n_unique() if selection.keys else 1
    columns = last_axis if 1 < last_axis <= 5 and count % last_axis == 0 else min(count, 4)
    columns = min(columns, 1100 // size[0])
    data, order = inline(labels, with_periods(selection, rows)), labels["design"].to_list()
    about = described(selection, heading, columns * (size[0] + 40), seeds=seeds, trained=trained)
    independent: dict[str, Any] = dict.fromkeys(own_scales, "independent")
    facets = side_by_side(panel, data, "design", order, size, columns)
    chart: alt.FacetChart = facets.properties(**about).resolve_scale(**independent)
    return chart

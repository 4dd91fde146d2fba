"""What all charts share: one panel a design, titles that say what was run, and their data."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import altair as alt
import polars as pl

from specsweep.analysis.caveats import explained
from specsweep.analysis.selection import By, Selection, Source, Where, select
from specsweep.data.description import unit_of
from specsweep.errors import InputError
from specsweep.settings.catalogue import setting_text
from specsweep.tables.rows import completeness
from specsweep.values import as_label, as_text

Chart: TypeAlias = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart
Marks: TypeAlias = Mapping[str, str] | None
"""For a chart of training, the caveats of designs: see `Study.marks`."""

MOST_PANELS = 64
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8c8c8c"  # apart for colour-blind readers too
_LINE_BREAKS = ", (?=[a-z_0-9]+ = )| (?=[(])"
_ALWAYS_SHOWN = ("n_qubits", "n_layers", "encoding", "entanglement", "init_std", "learning_rate")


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
    return alt.X(
        "frequency:O", sort=order, title="frequency (cycles over the range of x)", axis=axis
    )


def design_labels(selection: Selection, rows: pl.DataFrame, marks: Marks = None) -> pl.DataFrame:
    """`design_id`, the keys, and a `design` label for the designs in `rows`, in display order."""
    for show in (as_label, as_text):  # in full only where rounding would merge two designs
        labels = []
        for row in selection.designs.iter_rows(named=True):
            shown = {key: setting_text(key, row[key], show) for key in selection.keys}
            labels.append(
                ", ".join(f"{key} = {text}" for key, text in shown.items() if text != "-")
            )
        if len(set(labels)) == len(labels):
            break
    for at, design_id in enumerate(selection.designs["design_id"]):
        if marks and design_id in marks:
            labels[at] = f"{labels[at]} ({marks[design_id]})".lstrip()
    labelled = selection.designs.with_columns(design=pl.Series(labels, dtype=pl.String))
    return labelled.join(rows, "design_id", "semi", maintain_order="left")


def title(
    selection: Selection, heading: Sequence[str], width: int, *, seeds: bool = True
) -> alt.Title:
    """`heading` is the title, the method and any notes. The settings in common are added."""
    text, method, *notes = heading
    changed = {key for settings in selection.settings.values() for key in settings.departures}
    shared = ", ".join(
        f"{key}={as_label(value)}".replace(" ", "\N{NO-BREAK SPACE}")
        for key, value in selection.common.items()
        if key in _ALWAYS_SHOWN or key in changed
    )
    counts = selection.runs["design_id"].value_counts()["count"].sort()
    fewest, most = counts[0], counts[-1]
    if seeds:
        many = f"{most}" if fewest == most else f"{fewest} to {most}"
        method += "; 1 seed a design" if most == 1 else f"; {many} seeds a design"
    lines = [method, *notes, shared]
    lines += selection.outdated_notes
    if selection.results.tally.to_do or selection.results.tally.failed:
        lines.append(completeness(selection))
    if absent := len(selection.designs) - len(counts):
        lines.append(f"Not drawn, for lack of a finished run: {absent} of the designs.")
    wrapped = [part for line in lines for part in textwrap.wrap(line, max(60, width // 6))]
    return alt.Title(text, subtitle=wrapped, anchor="start", subtitleColor="#555", offset=12)


def charted(results: Source, by: By, where: Where) -> Selection:
    """The chosen runs, unless they are too many designs to draw."""
    selection = select(results, by, where)
    if len(selection.designs) > MOST_PANELS:
        raise InputError(
            f"{len(selection.designs):,} designs are too many for one chart (the limit is "
            f"{MOST_PANELS}); choose some with --where, such as --where {selection.keys[0]}=..."
        )
    return selection


def panels(
    panel: Chart,
    rows: pl.DataFrame,
    selection: Selection,
    heading: Sequence[str],
    size: tuple[int, int] = (200, 240),
    own_scales: str = "",
    *,
    seeds: bool = True,
    marks: Marks = None,
) -> alt.FacetChart:
    """Repeat a chart for each design in `rows`. Panels share the axes not in `own_scales`."""
    labels = design_labels(selection, rows, marks)
    heading = [*heading, *explained((marks or {}).values())]
    count = len(labels)
    last_axis = labels[selection.keys[-1]].n_unique() if selection.keys else 1
    columns = last_axis if 1 < last_axis <= 5 and count % last_axis == 0 else min(count, 4)
    columns = min(columns, 1100 // size[0])
    # Each setting gets its own line of the header, so that long labels stay inside their panel.
    header = alt.Header(
        labelExpr=f"split(replace(datum.label, regexp('{_LINE_BREAKS}', 'g'), '|'), '|')",
        labelFontSize=12,
        labelLimit=size[0],
        labelPadding=4,
        labelBaseline="bottom",
    )
    facet = alt.Facet("design:N", sort=labels["design"].to_list(), title=None, header=header)
    independent: dict[str, Any] = dict.fromkeys(own_scales, "independent")
    chart: alt.FacetChart = (
        panel.properties(width=size[0], height=size[1])
        .facet(
            facet, data=inline(labels, with_periods(selection, rows)), columns=columns, align="all"
        )
        .properties(title=title(selection, heading, width=columns * (size[0] + 40), seeds=seeds))
        .resolve_scale(**independent)
    )
    return chart

"""What all charts share: one panel a design, titles that say what was run, and their data."""

import textwrap
from typing import Any, TypeAlias

import altair as alt
import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.analysis.views import completeness
from specsweep.errors import InputError
from specsweep.values import as_text

Chart: TypeAlias = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart

FREQUENCY = "frequency (cycles per unit x)"
MOST_PANELS = 64
_ALWAYS_SHOWN = ("n_qubits", "n_layers", "encoding", "entanglement", "init_std", "learning_rate")


def inline(frame: pl.DataFrame) -> Any:
    """Rows as Altair takes them past its limit of 5,000 for data frames."""
    return {"values": frame.to_dicts()}


def design_labels(selection: Selection) -> pl.DataFrame:
    """`design_id`, the keys, and a `design` label, in display order."""
    labels = [
        ", ".join(f"{key} = {as_text(row[key])}" for key in selection.keys if row[key] is not None)
        for row in selection.designs.iter_rows(named=True)
    ]
    return selection.designs.with_columns(design=pl.Series(labels, dtype=pl.String))


def title(selection: Selection, text: str, method: str, width: int) -> alt.Title:
    """The subtitle gives the method, then the main settings and other changed ones."""
    changed = {key for settings in selection.settings.values() for key in settings.departures}
    shared = ", ".join(
        f"{key}={as_text(value)}".replace(" ", "\N{NO-BREAK SPACE}")
        for key, value in selection.common.items()
        if key in _ALWAYS_SHOWN or key in changed
    )
    counts = selection.runs["design_id"].value_counts()["count"].sort()
    seeds = f"{counts[0]}" + f" to {counts[-1]}" * (counts[0] != counts[-1])
    lines = [f"{method}; {seeds} seed{'s' * (counts[-1] > 1)} a design", shared]
    if selection.results.tally.to_do or selection.results.tally.failed:
        lines.append(completeness(selection))
    wrapped = [part for line in lines for part in textwrap.wrap(line, max(60, width // 6))]
    return alt.Title(text, subtitle=wrapped, anchor="start", subtitleColor="#555", offset=12)


def check_panel_count(selection: Selection) -> None:
    if len(selection.designs) > MOST_PANELS:
        raise InputError(
            f"{len(selection.designs):,} designs are too many for one chart (the limit is "
            f"{MOST_PANELS}); choose some with --where, such as --where {selection.keys[0]}=..."
        )


def panels(
    panel: alt.Chart | alt.LayerChart,
    rows: pl.DataFrame,
    selection: Selection,
    heading: tuple[str, str],
    size: tuple[int, int] = (200, 240),
) -> alt.FacetChart:
    """Repeat a chart for each design in `rows`. `heading` is the title and the method."""
    labels = design_labels(selection).join(rows, "design_id", "semi", maintain_order="left")
    count = len(labels)
    last_axis = labels[selection.keys[-1]].n_unique() if selection.keys else 1
    columns = last_axis if 1 < last_axis <= 5 and count % last_axis == 0 else min(count, 4)
    # Each setting gets its own line of the header, so that long labels stay inside their panel.
    header = alt.Header(
        labelExpr="split(replace(datum.label, regexp(', (?=[a-z_]+ = )', 'g'), '|'), '|')",
        labelFontSize=12,
        labelLimit=size[0],
        labelPadding=4,
        labelBaseline="bottom",
    )
    facet = alt.Facet("design:N", sort=labels["design"].to_list(), title=None, header=header)
    data = inline(labels.join(rows, "design_id", maintain_order="left_right").drop("design_id"))
    chart: alt.FacetChart = (
        panel.properties(width=size[0], height=size[1])
        .facet(facet, data=data, columns=columns)
        .properties(title=title(selection, *heading, width=columns * (size[0] + 40)))
    )
    return chart

"""Every registered table and chart, as data for the page."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from specsweep import plot
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import UNTRAINED, Selection, Where, sort_key
from specsweep.errors import InputError
from specsweep.plot.panels import MOST_PANELS
from specsweep.reporting.findings import findings
from specsweep.settings import SEEDS
from specsweep.settings.catalogue import setting_text
from specsweep.tables.latex import with_signs
from specsweep.tables.rows import Options, View
from specsweep.tables.saving import for_spreadsheets
from specsweep.tables.views import table_names, view
from specsweep.values import as_label, as_text

_ABOUT_TRAINING = {"convergence", "bias", "comparison", "scaling", "redundancy", "scores"}
_ABOUT_TRAINING |= {"time", "dynamics", "loss", "fit"}
_OF_ONE_FIGURE = {"bias", "scores", "time"}  # in these, `by` names the axes


@dataclass
class Sections:
    """`left_out` gives each reason with the tables and charts that it kept from being made."""

    axes: dict[str, list[str]] = field(default_factory=dict)
    designs: dict[str, dict[str, str]] = field(default_factory=dict)
    charted: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    charts: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def leave_out(self, name: str, error: InputError, location: str) -> None:
        for problem in error.problems:  # a report is sent on, so it names no local path
            reason = str(problem).replace(f"{location} has", "the folder has")
            self.left_out.setdefault(reason, []).append(name)


def _table(made: View) -> dict[str, Any]:
    """`designs` ties rows to the selectors. `saved` is what the CSV has, at full precision."""
    by_design = "design_id" in made.data.columns and len(made.data) == len(made.rows)
    header, data = list(made.rows[0]) if made.rows else [], made.data
    if "settings" in data.columns:  # every run's parameters would make the page huge
        data = data.select(name for name in data.columns if name in {*header, *SEEDS, "design_id"})
    return {
        "header": header,
        "rows": [list(row.values()) for row in made.rows],
        "designs": data["design_id"].to_list() if by_design else None,
        "notes": list(map(with_signs, made.notes)),
        "saved": [data.columns, *for_spreadsheets(data).cast(pl.String).rows()],
    }


def _check_trained(name: str, selection: Selection) -> None:
    if name in _ABOUT_TRAINING and selection.is_untrained:
        raise InputError(UNTRAINED)


def _choices(key: str, cells: pl.Series) -> dict[Any, str]:
    """A selector's entries, in order, and rounded unless that would merge two."""
    ordered = sorted(cells.unique(), key=sort_key)
    rounded = {setting_text(key, cell) for cell in ordered}
    show = as_label if len(rounded) == len(ordered) else as_text
    return {cell: setting_text(key, cell, show) for cell in ordered}


def gather(selection: Selection, where: Where, rule: Rule) -> Sections:
    designs, location = selection.designs, selection.results.location
    choices = {key: _choices(key, designs[key]) for key in selection.keys}
    sections = Sections(
        axes={key: list(texts.values()) for key, texts in choices.items()},
        designs={
            row["design_id"]: {key: choices[key][row[key]] for key in selection.keys}
            for row in designs.to_dicts()
        },
        charted=designs["design_id"].to_list(),
    )
    views = {}
    for name in table_names(selection.results):
        try:
            _check_trained(name, selection)
            if name != "times":  # the convergence table sums it up
                views[name] = view(name, selection, Options(rule))
        except InputError as error:
            sections.leave_out(f"{name} table", error, location)
    sections.tables = {name: _table(made) for name, made in views.items()}
    sections.findings = findings(selection, views)

    if len(designs) > MOST_PANELS:
        finished = designs.join(selection.runs, "design_id", "semi", maintain_order="left")
        sections.charted = finished["design_id"].head(MOST_PANELS).to_list()
        where = {**(where or {}), "design_id": sections.charted}
    kinds = list(plot.KINDS)
    if selection.runs["dataset"].count():  # of real data, the first question is how good a fit is
        kinds.sort(key=lambda kind: kind not in ("search", "scores", "fit"))
    else:
        kinds.sort(key=lambda kind: kind == "scores")
    for kind in kinds:
        options = {k: value for k, value in asdict(rule).items() if k in plot.options_of(kind)}
        by = selection.first_keys[:2] if kind in _OF_ONE_FIGURE else selection.keys
        try:
            _check_trained(kind, selection)
            chart = plot.KINDS[kind](selection.results, by, where, **options)
            sections.charts[kind] = chart.to_dict(validate=False)
        except InputError as error:
            sections.leave_out(f"{kind} chart", error, location)
    return sections

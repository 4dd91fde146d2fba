"""Every registered table and chart, as data for the page."""

from dataclasses import asdict, dataclass, field
from typing import Any

from specsweep import plot
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import UNTRAINED, Selection, Where, sort_key
from specsweep.errors import InputError
from specsweep.plot.panels import MOST_PANELS
from specsweep.settings.catalogue import setting_text
from specsweep.tables.rows import Options, View
from specsweep.tables.views import table_names, view
from specsweep.values import as_text

_ABOUT_TRAINING = {
    "convergence",
    "bias",
    "comparison",
    "redundancy",
    "scores",
    "dynamics",
    "loss",
    "fit",
}


@dataclass
class Sections:
    """`left_out` gives each reason with the tables and charts that it kept from being made."""

    axes: dict[str, list[str]] = field(default_factory=dict)
    designs: dict[str, dict[str, str]] = field(default_factory=dict)
    charted: list[str] = field(default_factory=list)
    charts: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def leave_out(self, name: str, error: InputError) -> None:
        for problem in error.problems:
            self.left_out.setdefault(str(problem), []).append(name)


def _table(made: View) -> dict[str, Any]:
    """`designs` ties rows to the selectors, in tables that have a design a row."""
    by_design = "design_id" in made.data.columns and len(made.data) == len(made.rows)
    return {
        "header": list(made.rows[0]) if made.rows else [],
        "rows": [list(row.values()) for row in made.rows],
        "designs": made.data["design_id"].to_list() if by_design else None,
        "notes": made.notes,
    }


def _check_trained(name: str, selection: Selection) -> None:
    if name in _ABOUT_TRAINING and selection.is_untrained:
        raise InputError(UNTRAINED)


def gather(selection: Selection, where: Where, rule: Rule) -> Sections:
    designs = selection.designs
    finished = designs.join(selection.runs, "design_id", "semi", maintain_order="left")
    sections = Sections(
        axes={
            key: [
                setting_text(key, c, as_text) for c in sorted(designs[key].unique(), key=sort_key)
            ]
            for key in selection.keys
        },
        designs={
            row["design_id"]: {key: setting_text(key, row[key], as_text) for key in selection.keys}
            for row in designs.to_dicts()
        },
        charted=designs["design_id"].to_list(),
    )
    for name in table_names(selection.results):
        try:
            _check_trained(name, selection)
            sections.tables[name] = _table(view(name, selection, Options(rule)))
        except InputError as error:
            sections.leave_out(f"{name} table", error)

    if len(designs) > MOST_PANELS:
        sections.charted = finished["design_id"].head(MOST_PANELS).to_list()
        where = {**(where or {}), "design_id": sections.charted}
    for kind, draw in plot.KINDS.items():
        options = {k: value for k, value in asdict(rule).items() if k in plot.options_of(kind)}
        try:
            _check_trained(kind, selection)
            chart = draw(selection.results, selection.keys, where, **options)
            sections.charts[kind] = chart.to_dict()
        except InputError as error:
            sections.leave_out(f"{kind} chart", error)
    return sections

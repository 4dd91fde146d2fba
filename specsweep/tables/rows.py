"""What all tables share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from specsweep.analysis.caveats import explained
from specsweep.analysis.frequency_column import DATA_UNITS
from specsweep.analysis.gathering import Gathered
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import Selection
from specsweep.settings.catalogue import setting_text
from specsweep.tables.text import (
    Row,
    cell_text,
)
from specsweep.values import as_text


@dataclass(frozen=True)
class Options:
    rule: Rule = field(default_factory=Rule)
    best: str | None = None
    against: Mapping[str, Any] | None = None
    deltas: Sequence[float] | None = None


class View(NamedTuple):
    """`data` goes to CSV and Parquet; `rows` of text go to screens and documents."""

    data: pl.DataFrame
    rows: list[dict[str, str]]
    notes: list[str]


def exact(value: Any) -> str:
    return "-" if value is None else as_text(value)


def texts(selection: Selection, row: Row, *columns: str) -> dict[str, str]:
    """A row's keys, and some of its columns rounded."""
    keys = {key: setting_text(key, row[key]) for key in selection.keys}
    shown = {}
    for column in columns:
        shown[column] = exact(row[column]) if column == "frequency" else cell_text(row[column])
        if column == "frequency":
            shown |= {name: cell_text(row[name]) for name in DATA_UNITS if name in row}
    return keys | shown


def completeness(selection: Selection) -> str:
    done, to_do, failed = selection.results.tally
    if isinstance(selection.results, Gathered):
        return "This is one run." if done == 1 else f"These are {done:,} runs."
    text = f"{done:,} runs done in this folder, {failed:,} failed"
    return f"PARTIAL RESULTS: {text}, {to_do:,} still to do." if to_do or failed else f"{text}."


def with_caveats(view: View, caveats: list[str]) -> View:
    """A column for them if any row has one, and a note on what each means."""
    if not any(caveats):
        return view
    rows = [row | {"caveat": text or "-"} for row, text in zip(view.rows, caveats, strict=True)]
    return View(view.data, rows, view.notes + explained(caveats))

"""The tables that `specsweep table` offers, each as data and as text for people."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from specsweep.analysis.convergence import Rule, convergence_table, for_files, run_times
from specsweep.analysis.intervals import FEWEST_SEEDS
from specsweep.analysis.selection import Selection
from specsweep.settings import SEEDS
from specsweep.values import as_text


@dataclass(frozen=True)
class Options:
    rule: Rule = Rule()  # noqa: RUF009 (it is frozen)


class View(NamedTuple):
    """`data` goes to CSV and Parquet; `rows` of text go to screens and documents."""

    data: pl.DataFrame
    rows: list[dict[str, str]]
    notes: list[str]


def cell_text(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return as_text(value) if value.is_integer() and abs(value) < 1e9 else f"{value:.3g}"
    return as_text(value)


def texts(selection: Selection, row: dict[str, Any], *columns: str) -> dict[str, str]:
    """A row's keys in full, so that groups stay apart, and some columns rounded."""
    keys = {key: "-" if row[key] is None else as_text(row[key]) for key in selection.keys}
    return keys | {column: cell_text(row[column]) for column in columns}


def interval_text(low: Any, high: Any, show: Callable[[Any], str] = cell_text) -> str:
    return "-" if low is None and high is None else f"[{show(low)}, {show(high)}]"


def completeness(selection: Selection) -> str:
    done, to_do, failed = selection.results.tally
    text = f"{done:,} runs done in this folder, {failed:,} failed"
    return f"PARTIAL RESULTS: {text}, {to_do:,} still to do." if to_do or failed else f"{text}."


def rule_text(rule: Rule) -> str:
    error = "|c - c*|" if rule.criterion == "complex" else "||c| - |c*||"
    span = "to the end" if rule.hold == "end" else f"for {rule.hold} epochs"
    return f"Converged: {error} <= {rule.tolerance:g} |c*| holds {span}."


def _convergence(selection: Selection, options: Options) -> View:
    table = convergence_table(selection, run_times(selection, options.rule))

    def shown(row: dict[str, Any]) -> dict[str, str]:
        def epochs(value: float | None) -> str:
            if value is None:
                return "-"
            return f"> {row['budget']}" if math.isinf(value) else as_text(value)

        return (
            texts(selection, row, "frequency", "runs", "reached", "relapsed")
            | {"median_epochs": epochs(row["median_epochs"])}
            | {"95% interval": interval_text(row["ci_low"], row["ci_high"], epochs)}
            | texts(selection, row, "train_loss", "test_loss", "aliased", "failed")
        )

    notes = [rule_text(options.rule)]
    if table["ci_low"].has_nulls():
        notes.append(f"An interval needs at least {FEWEST_SEEDS} seeds.")
    if table["aliased"].any():
        notes.append("aliased: a run fits the training points but not the points between them.")
    return View(for_files(table), [shown(row) for row in table.iter_rows(named=True)], notes)


def _runs(selection: Selection, options: Options) -> View:
    order = selection.designs.select("design_id")
    runs = order.join(selection.runs.sort(SEEDS), "design_id", maintain_order="left_right")
    seeds = SEEDS if (runs["seed"] != runs["phase_seed"]).any() else SEEDS[:1]
    figures = ("train_loss", "test_loss", "lightning_error", "seconds")
    rows = [
        {"run_id": row["run_id"]} | texts(selection, row, *seeds, *figures)
        for row in runs.select("run_id", *selection.keys, *SEEDS, *figures).iter_rows(named=True)
    ]
    return View(runs.select(selection.runs.columns), rows, [])


VIEWS: dict[str, Callable[[Selection, Options], View]] = {
    "convergence": _convergence,
    "runs": _runs,
}


def view(name: str, selection: Selection, options: Options) -> View:
    made = VIEWS[name](selection, options)
    return made._replace(notes=[*made.notes, completeness(selection)])

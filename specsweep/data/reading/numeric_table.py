"""A sheet as one array of numbers, with what there is to say about it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from specsweep import limits
from specsweep.arrays import Floats, Integers
from specsweep.data.reading import dates
from specsweep.data.reading.cells import Parsed, decimal_mark, parsed, parsed_labels
from specsweep.data.reading.containers import file_sheet, object_sheet
from specsweep.data.reading.outliers import check_outliers
from specsweep.data.reading.recipe import Recipe
from specsweep.data.reading.sheet import Sheet
from specsweep.errors import InputError
from specsweep.values import as_text

_MOST_LISTED = 20


class NumericTable(NamedTuple):
    numbers: Floats  # a row a point, with the label last
    names: list[str]
    date_patterns: list[str | None]
    notes: list[str]
    classes: tuple[Any, ...]


def _with_compact_dates(column: Parsed, name: str, notes: list[str]) -> Parsed:
    """As plain numbers they would jump at the end of each month and year."""
    pattern = None if column.date_pattern else dates.compact_pattern(column.numbers)
    if pattern is None:
        return column
    texts = pl.Series(column.numbers, nan_to_null=True).cast(pl.Int64).cast(pl.String)
    example = as_text(float(np.nanmin(column.numbers)))
    if pattern != "%Y%m%d":
        raise InputError(
            f"column {name} has numbers such as {example}, which may be dates; set date_format: "
            f'"{pattern}" if they are, and date_format: none if not'
        )
    notes.append(f"{name} is read as dates, such as {example}; date_format: none keeps numbers")
    return Parsed(dates.by_pattern(texts, pattern), column.is_missing, pattern)


def _check_cells(sheet: Sheet, columns: list[Parsed], recipe: Recipe) -> None:
    problems, count = [], 0
    for cells, name, column in zip(sheet.columns, sheet.names, columns, strict=True):
        is_bad = ~np.isfinite(column.numbers)
        if recipe.missing == "drop":
            is_bad &= ~column.is_missing
        count += int(is_bad.sum())
        for at in np.flatnonzero(is_bad)[:_MOST_LISTED].tolist():
            got = "nothing" if cells[at] in ("", None) else repr(cells[at])[:40]
            if column.is_missing[at]:
                fault = f"needs a value, got {got}; mend the row, or set missing: drop"
            elif column.date_pattern and np.isfinite(column.numbers).any():
                fault = f"needs a date like the others, got {got}; mend or remove the row"
            else:
                fault = f"needs a finite number, got {got}; mend or remove the row, or see "
                fault += "date_format and missing_values"
            problems.append((sheet.rows[at], f"row {sheet.rows[at]}, column {name}: {fault}"))
    listed = [text for _, text in sorted(problems)[:_MOST_LISTED]]
    if count > len(listed):
        listed.append(f"and {count - len(listed):,} more cells")
    if listed:
        raise InputError(*listed)


def _unfolded(table: Floats, n_features: int, rows: Integers) -> tuple[Floats, Integers]:
    """Labels that follow each other within a row, as months do in a year, become points."""
    x, labels = table[:, 0], table[:, n_features:]
    steps = np.diff(np.sort(x[np.isfinite(x)]))
    if n_features > 1 or not len(steps) or not steps.min() > 0:
        raise InputError("needs one feature, different in each row, for a range in y_column")
    within = np.arange(labels.shape[1]) / labels.shape[1] * steps.min()
    return np.c_[(x[:, None] + within).ravel(), labels.ravel()], rows.repeat(labels.shape[1])


def _numbers(sheet: Sheet, recipe: Recipe, fewest: int) -> NumericTable:
    mark, notes, features = decimal_mark(sheet, recipe), list(sheet.notes), sheet.n_features
    columns = []
    for at, (cells, name) in enumerate(zip(sheet.columns, sheet.names, strict=True)):
        if at >= features:
            columns.append(parsed_labels(cells, name, mark, recipe))
        elif recipe.date_format == "auto":
            columns.append(_with_compact_dates(parsed(cells, name, mark, recipe), name, notes))
        else:
            columns.append(parsed(cells, name, mark, recipe))
    if "%" in recipe.date_format and not any(column.date_pattern for column in columns):
        raise InputError(f"has no feature that fits date_format {recipe.date_format}")
    _check_cells(sheet, columns, recipe)

    table, rows, names = np.column_stack([c.numbers for c in columns]), sheet.rows, sheet.names
    if len(names) > features + 1:
        table, rows = _unfolded(table, features, rows)
        names = [names[0], f"{names[1]}..{names[-1]}"]
        notes.append(f"each row gives {len(columns) - 1} points, evenly spaced along {names[0]}")
    if (lacking := np.isnan(table).any(axis=1)).any():
        notes.append(f"dropped {lacking.sum():,} with a missing value, from row {rows[lacking][0]}")
        table, rows = table[~lacking], rows[~lacking]
    if not fewest <= len(table) <= limits.POINTS:
        raise InputError(f"needs {fewest} to {limits.POINTS:,} rows of data")
    patterns = [column.date_pattern for column in columns[: len(names)]]
    if recipe.outliers == "refuse":
        for column, name, pattern in zip(table.T, names, patterns, strict=True):
            check_outliers(column, name, rows, is_date=bool(pattern))
    table += 0.0  # −0.0 and 0.0 must hash alike
    return NumericTable(table, names, patterns, notes, columns[-1].classes)


def read_table(source: Any, place: str, recipe: Recipe, fewest: int) -> NumericTable:
    """`source` is a path or an object, and `place` what errors call it."""
    try:
        if isinstance(source, str):
            return _numbers(file_sheet(Path(source), recipe), recipe, fewest)
        return _numbers(object_sheet(source, recipe), recipe, fewest)
    except InputError as error:
        problems = (replace(each, message=f"{place}: {each.message}") for each in error.problems)
        raise InputError(*problems) from None

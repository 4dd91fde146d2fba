"""The wanted cells of a text table, read a stretch of rows at a time."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl
import pyarrow as pa

from specsweep import limits
from specsweep.data.reading.recipe import Recipe
from specsweep.data.reading.sheet import Sheet, names_at
from specsweep.data.reading.text_layout import COMMENT, HEAD_LINES, Layout, layout_of, reader
from specsweep.errors import InputError

_CELLS_AT_A_TIME = 200_000
_SPREADSHEET_ERROR = r"^#(N/A|[A-Z/0]+[!?])$"
_CELLS = pl.col("cells")


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")


def _cell(at: int) -> pl.Expr:
    return _CELLS.list.get(at, null_on_oob=True).str.strip_chars().fill_null("").alias(str(at))


def _with_quotes(some: list[str], rest: Iterator[str], separator: str) -> pl.DataFrame:
    """A quoted cell may run on into the `rest`. An open quote, which swallows rows, is refused."""
    rows, numbers, cells = reader(chain(some, rest), separator, strict=True), [], []
    while rows.line_num < len(some):
        cells.append(next(rows))
        numbers.append(rows.line_num)
    return pl.DataFrame(
        {"row": numbers, "cells": pl.Series(pa.array(cells, pa.list_(pa.string())))}
    )


def _without_quotes(some: pl.Series, separator: str) -> pl.DataFrame:
    """The same, three times as fast."""
    cells = some.str.extract_all(r"\S+") if separator == " " else some.str.split(separator)
    return pl.DataFrame({"row": pl.int_range(1, len(some) + 1, eager=True), "cells": cells})


def _stretches(utf8: bytes, layout: Layout) -> Iterator[pl.DataFrame]:
    """Each row's number and cells."""
    lines, above = islice(_lines(utf8), layout.lines_above, None), layout.lines_above
    while some := list(islice(lines, 1 + _CELLS_AT_A_TIME // layout.width)):
        if (texts := pl.Series(some)).str.contains('"', literal=True).any():
            rows = _with_quotes(some, lines, layout.separator)
        else:
            rows = _without_quotes(texts, layout.separator)
        yield rows.with_columns(pl.col("row") + above)
        above += rows["row"][-1]


def _rows(utf8: bytes, layout: Layout, positions: list[int]) -> pl.DataFrame:
    """The cells at some positions in each row that is not blank, and what is odd about the row."""
    # A mark such as * after the last cell, for a provisional value, moves no other cell.
    is_long = _CELLS.list.slice(layout.width).list.join("").str.contains(r"\w")
    is_short = _CELLS.list.len() < (layout.width if layout.separator == " " else 0)
    kept, count = [], 0
    for stretch in _stretches(utf8, layout):
        rows = stretch.filter(_CELLS.list.join("").str.contains(r"\S")).select(
            "row",
            *map(_cell, positions),
            count=_CELLS.list.len(),
            is_comment=_cell(0).str.contains(COMMENT) & ~_cell(0).str.contains(_SPREADSHEET_ERROR),
            is_ragged=is_long | is_short,
        )
        kept.append(rows)
        if (count := count + len(rows) - int(rows["is_comment"].sum())) > limits.POINTS:
            break
    if not kept:
        raise InputError("has no rows below its header")
    return pl.concat(kept)


def _check_widths(rows: pl.DataFrame, layout: Layout) -> None:
    if len(ragged := rows.filter("is_ragged")):
        row, count = ragged.select("row", "count").row(0)
        other = "the header" if layout.header else "the first row"
        message = f"row {row} has {count} cells, and {other} has {layout.width}"
        if layout.separator == "," and rows["count"].n_unique() > 1:
            message += "; if numbers have decimal commas, separate the columns with semicolons"
        elif layout.header and rows["is_ragged"].all():
            message += "; give it a name for each column, or start it with # and use positions"
        raise InputError(message)


def _check_split_numbers(rows: pl.DataFrame, positions: list[int]) -> None:
    """2,9 in a column of numbers such as 3.5 may be one number, if the next cell is mostly none."""
    for at in (at for at in positions if str(at + 1) in rows.columns):
        own, following = rows[str(at)], rows[str(at + 1)]
        some = following.gather_every(1 + len(rows) // 1000).cast(pl.Float64, strict=False)
        if some.count() >= len(some) / 2 or own.str.contains(r"\.").sum() <= len(rows) / 2:
            continue
        suspects = rows.filter(own.str.contains(r"^[+-]?\d+$") & following.str.contains(r"^\d+$"))
        for row, whole, rest in suspects.select("row", str(at), str(at + 1)).head(1).rows():
            raise InputError(
                f"row {row} has {whole},{rest}, which may be two cells or a number with a "
                f"decimal comma; write {whole}.{rest}, or set decimal: point"
            )


def text_sheet(utf8: bytes, recipe: Recipe) -> Sheet:
    try:
        layout = layout_of(list(islice(_lines(utf8), HEAD_LINES)), recipe)
        features, labels = recipe.positions(layout.header, layout.width)
        wanted = features + labels
        following = {at + 1 for at in wanted if at + 1 < layout.width}
        rows = _rows(utf8, layout, sorted({*wanted, *following}))
    except csv.Error as error:
        raise InputError(f"is not CSV ({error}); check its quotes") from None
    notes = list(layout.notes)
    comments = rows.filter("is_comment")["row"]
    if 0 < len(comments) < len(rows) / 2:  # more than that are labels such as #1
        notes.append(f"skipped {len(comments):,} comment line(s), from row {comments[0]}")
        rows = rows.filter(~pl.col("is_comment"))
    _check_widths(rows, layout)
    if layout.separator == "," and recipe.decimal == "auto":
        _check_split_numbers(rows, wanted)
    columns, names = [rows[str(at)] for at in wanted], names_at(layout.header, wanted)
    may_group = layout.separator in ";\t"
    return Sheet(columns, names, len(features), rows["row"].to_numpy(), may_group, notes)

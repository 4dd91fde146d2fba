"""Named numeric columns from a CSV or Parquet file. Nothing is guessed and no row is dropped."""

import contextlib
import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from specsweep import limits
from specsweep.arrays import Floats
from specsweep.errors import InputError, suggestion

Rows: TypeAlias = list[tuple[int, list[Any]]]
"""Each row's number in the file, and its wanted cells."""

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _key(name: str) -> str:
    return name.strip().casefold()


def _positions(path: Path, header: Sequence[str], names: Sequence[str]) -> list[int]:
    keys = [_key(cell) for cell in header]
    for name in names:
        if _key(name) not in keys:
            remedy = suggestion(name, filter(None, keys[:20]))
            raise InputError(f"{path}: has no column {name!r} (see x_columns, y_column); {remedy}")
        if keys.count(_key(name)) > 1:
            raise InputError(f"{path}: has more than one column named {name!r}; rename one")
    return [keys.index(_key(name)) for name in names]


def _numbered(text: str, separator: str, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Below the header, an open quote is an error, since it would swallow rows."""
    lines = itertools.islice(io.StringIO(text), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=after > 0)
    return ((after + reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _csv_rows(path: Path, names: Sequence[str]) -> Rows:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    # The header is the first row that has the wanted names, which also settles the separator.
    wanted = set(map(_key, names))
    candidates = [
        (len(wanted & set(map(_key, row))), min(len(row), 2), -line, separator, row)
        for separator in _SEPARATORS
        for line, row in itertools.islice(_numbered(text, separator), _HEADER_SEARCH_ROWS)
    ]
    if not candidates:
        raise InputError(f"{path}: is empty")
    *_, minus_line, separator, header = max(candidates, key=lambda candidate: candidate[:3])
    positions, rows = _positions(path, header, names), []
    width = max(at for at, name in enumerate(header, 1) if name.strip())
    for line, row in itertools.islice(_numbered(text, separator, -minus_line), limits.POINTS + 1):
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{path}:{line}: has more cells than the header; if its numbers have decimal "
                "commas, separate the columns with semicolons"
            )
        cells = (row[at] if at < len(row) else "" for at in positions)
        rows.append((line, [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells]))
    _check_decimal_marks(path, rows, separator)
    return rows


def _parquet_rows(path: Path, names: Sequence[str]) -> Rows:
    import polars as pl

    try:
        table = pl.scan_parquet(path, glob=False)
        header = table.collect_schema().names()
        chosen = table.select(pl.nth(_positions(path, header, names))).head(limits.POINTS + 1)
        return [(number, list(row)) for number, row in enumerate(chosen.collect().rows(), 1)]
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path}: is not a whole Parquet file ({error})") from None


def _check_decimal_marks(path: Path, rows: Rows, separator: str) -> None:
    """1,234 is a fraction only if another number in the file shows that commas are decimal."""
    texts = [(n, c) for n, row in rows for c in row if _NUMBER.fullmatch(c)]
    commas, points = ([(n, cell) for n, cell in texts if mark in cell] for mark in ",.")
    if commas and points:
        raise InputError(
            f"{path}: row {commas[0][0]} has {commas[0][1]} and row {points[0][0]} has "
            f"{points[0][1]}; use one decimal mark, and no thousands separator"
        )
    doubtful = commas or (points if separator == ";" else [])  # semicolons go with decimal commas
    if doubtful and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in doubtful):
        raise InputError(
            f"{path}: row {doubtful[0][0]} has {doubtful[0][1]}, which may mark decimals or "
            "thousands; write numbers with no thousands separator, and any decimals with a point "
            "in a file whose columns are separated by commas"
        )


def _check_dates(path: Path, rows: Rows, names: Sequence[str]) -> None:
    """Spreadsheets turn some numbers into dates, which must not count as days."""
    for column, name in enumerate(names):
        firsts = {bool(_NUMBER.fullmatch(str(cells[column]))): row for row, cells in reversed(rows)}
        if len(firsts) > 1:
            raise InputError(
                f"{path}: column {name} has a number in row {firsts[True]} and a date in row "
                f"{firsts[False]}; it needs all of one kind"
            )


def _number(cell: Any) -> float:
    """NaN for anything that is not a number or a date. A date counts days from 1970."""
    if isinstance(cell, str):
        if _NUMBER.fullmatch(cell):
            return float(cell.replace(",", "."))
        if len(cell) == len("2020-01"):  # a month stands for its first day
            cell += "-01"
        with contextlib.suppress(ValueError):
            return _number(datetime.fromisoformat(cell))
        return math.nan
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=cell.tzinfo or UTC).timestamp() / 86400
    if isinstance(cell, date):
        return (cell - date(1970, 1, 1)).days
    return float(cell) if hasattr(cell, "__float__") and not isinstance(cell, bool) else math.nan


def as_numbers(x: ArrayLike) -> Floats:
    """Points from a caller, with dates counted as they are in a file."""
    given = np.asarray(x)
    if given.dtype.kind in "biuf":
        return given.astype(float)
    # NumPy would count a date in its own unit, which pandas makes nanoseconds.
    cells = (given.astype("datetime64[us]") if given.dtype.kind == "M" else given).ravel().tolist()
    numbers = np.array(list(map(_number, cells)), float)
    # Text such as 1,234 has no file around it to settle its decimal mark.
    doubtful = any(isinstance(cell, str) and _NUMBER.fullmatch(cell) for cell in cells)
    if given.dtype.kind == "m" or doubtful or np.isnan(numbers).any():
        raise InputError(f"x needs real numbers, dates or ISO dates, got {given.ravel()[:3]}")
    return numbers.reshape(given.shape)


def read_columns(path: Path, names: Sequence[str]) -> Floats:
    """One row a data point, one column a name."""
    try:
        if path.stat().st_size > limits.DATA_FILE_BYTES:
            limit = limits.DATA_FILE_BYTES // 2**20
            raise InputError(f"{path}: is past the limit of {limit} MiB; keep only what you need")
        rows = (_parquet_rows if path.suffix.lower() == ".parquet" else _csv_rows)(path, names)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not CSV ({error}); check its quotes") from None
    if not 4 <= len(rows) <= limits.POINTS:
        raise InputError(f"{path}: needs 4 to {limits.POINTS:,} rows of data")
    table: Floats = np.array([list(map(_number, cells)) for _, cells in rows], float) + 0.0
    if len(bad := np.argwhere(~np.isfinite(table))):
        cells = ((rows[row][0], names[column], rows[row][1][column]) for row, column in bad[:100])
        raise InputError(
            *(
                f"{path}: row {row}, column {name}: needs a finite number or an ISO date, got "
                f"{'nothing' if cell in ('', None) else repr(cell)[:40]}; mend or remove the row"
                for row, name, cell in cells
            )
        )
    _check_dates(path, rows, names)
    return table

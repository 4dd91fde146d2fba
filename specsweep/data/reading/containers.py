"""Open a file, a frame or arrays, each with one library, and take the wanted columns."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from specsweep import limits
from specsweep.data.reading.recipe import USUAL_COLUMNS, Recipe
from specsweep.data.reading.sheet import Sheet, names_at
from specsweep.data.reading.text_rows import text_sheet
from specsweep.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def _from_any_library(column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        column = column.astype("datetime64[us]")
    try:
        array = (
            column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
        )
    except pa.ArrowException, TypeError:  # of mixed kinds, so the odd cell gets named later
        return pl.Series(list(map(str, column)))
    if isinstance(array.type, pa.BaseExtensionType):  # pandas' periods, which print as dates
        return pl.Series(list(map(str, column)))
    if pa.types.is_timestamp(array.type):  # Polars knows no zone such as +05:30
        array = array.cast(pa.timestamp("us"), safe=False)
    return pl.Series(array)


def as_series(column: Any) -> pl.Series:
    """One column of NumPy, pandas, Arrow or Polars, with no spaces around its text."""
    cells = _from_any_library(column)
    is_text = cells.dtype in (pl.String, pl.Categorical, pl.Enum)
    return cells.cast(pl.String).str.strip_chars() if is_text else cells


def header_and_columns(frame: Any) -> tuple[list[str], Callable[[int], Any]]:
    """Of pandas, Polars or Arrow. A pandas index counts as a last column if it has a name."""
    if isinstance(frame, pl.DataFrame):
        return frame.columns, frame.to_series
    if isinstance(frame, pa.Table):
        return frame.column_names, frame.column
    names = list(map(str, frame.columns))
    header = names if frame.index.name is None else [*names, str(frame.index.name)]
    return header, lambda at: frame.iloc[:, at] if at < len(names) else frame.index.to_series()


def _typed(
    header: Sequence[str] | None, shape: Sequence[int], column: Callable[[int], Any], recipe: Recipe
) -> Sheet:
    count, width = shape
    if count > limits.POINTS:
        raise InputError(f"has {count:,} rows, past the limit of {limits.POINTS:,}")
    features, labels = recipe.positions(header, width)
    columns = [as_series(column(at)) for at in features + labels]
    return Sheet(columns, names_at(header, features + labels), len(features), np.arange(count) + 1)


def _array(array: Any, recipe: Recipe) -> Sheet:
    if names := array.dtype.names:
        return _typed(names, (len(array), len(names)), lambda at: array[names[at]], recipe)
    if array.ndim != 2:
        raise InputError(f"needs a row for each point, with x and y, and has shape {array.shape}")
    return _typed(None, array.shape, lambda at: array[:, at], recipe)


def _pair(x: Any, y: Any, recipe: Recipe) -> Sheet:
    if hasattr(x, "columns"):
        names = list(map(str, x.columns))
        features = list(map(header_and_columns(x)[1], range(len(names))))
    elif np.ndim(x) == 2:
        features = list(np.asarray(x).T)
        names = [f"x{number}" for number in range(len(features))]
    else:
        names, features = [str(getattr(x, "name", None) or "x")], [x]
    label, shapes = str(getattr(y, "name", None) or "y"), (np.shape(x), np.shape(y))
    if len(shapes[0]) not in (1, 2) or shapes[1] not in ((len(x),), (len(x), 1)):
        raise InputError(f"needs a row of x for each value of y, and has the shapes {shapes}")
    columns = [*features, y if np.ndim(y) == 1 else np.asarray(y)[:, 0]]
    chosen = tuple(range(len(names))) if recipe.x_columns == USUAL_COLUMNS[0] else recipe.x_columns
    recipe = recipe._replace(x_columns=chosen, y_column=-1)
    return _typed([*names, label], (len(x), len(columns)), columns.__getitem__, recipe)


def object_sheet(given: Any, recipe: Recipe) -> Sheet:
    if isinstance(given, np.ndarray):
        return _array(given, recipe)
    if isinstance(given, tuple | list):
        return _pair(given[0], given[1], recipe)
    header, column = header_and_columns(given)
    return _typed(header, (len(given), len(header)), column, recipe)


def _parquet(content: bytes, recipe: Recipe) -> Sheet:
    file = pq.ParquetFile(pa.BufferReader(content))
    header = file.schema_arrow.names
    shape = file.metadata.num_rows, len(header)

    def column(at: int) -> Any:
        field = file.schema_arrow.field(at)
        is_extension = isinstance(field.type, pa.BaseExtensionType)
        if is_extension or b"ARROW:extension:name" in (field.metadata or {}):
            raise InputError(
                f"column {field.name} has a type of pandas' own; save dates or numbers"
            )
        return file.read([field.name]).column(0)

    return _typed(header, shape, column, recipe)


def _has_uncalculated_formulas(content: bytes) -> bool:
    """As programs write them. A row of nothing else looks like no row at all."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return False
    archive = zipfile.ZipFile(io.BytesIO(content))
    sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/sheet"))
    return any(re.search(rb"</f>(<v ?/>|<v></v>|</c>)", archive.read(name)) for name in sheets)


def _workbook(content: bytes, recipe: Recipe) -> Sheet:
    """As text, so that title lines and empty rows count as they do in CSV."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    text = io.StringIO()
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python(
        skip_empty_area=False, preserve_errors=True
    )
    whole = (
        [int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in rows
    )
    csv.writer(text).writerows(whole)
    sheet, (first, *others) = text_sheet(text.getvalue().encode(), recipe), book.sheet_names
    notes = [f"only its first sheet, {first}, is read"] if others else []
    if _has_uncalculated_formulas(content):
        notes.append("has formulas with no stored value, which count as empty; open and save it")
    return sheet._replace(notes=[*notes, *sheet.notes])


def _as_utf8(content: bytes) -> bytes:
    fitting = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    decoded = min(fitting, key=lambda each: each.encoding == "cp1252", default=None)  # it fits most
    if decoded is None or "\0" in str(decoded):
        raise InputError("is not text in UTF-8, UTF-16 or Windows-1252, nor named as another kind")
    return str(decoded).encode()


def _content(path: Path) -> bytes:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        if path.stat().st_size <= limits.DATA_FILE_BYTES:
            content = file.read(limits.DATA_FILE_BYTES + 1)
            if len(content) <= limits.DATA_FILE_BYTES:
                return content
    limit = limits.DATA_FILE_BYTES // 2**20
    raise InputError(f"is past the limit of {limit} MiB; keep only what you need")


def file_sheet(path: Path, recipe: Recipe) -> Sheet:
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        match kind:
            case ".parquet":
                return _parquet(_content(path), recipe)
            case ".npy":
                return _array(np.lib.format.read_array(io.BytesIO(_content(path))), recipe)
            case ".xlsx" | ".xls" | ".ods":
                return _workbook(_content(path), recipe)
        return text_sheet(_as_utf8(_content(path)), recipe)
    except InputError:
        raise
    except (pa.ArrowException, CalamineError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"is not a whole {path.suffix} file ({error})") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None

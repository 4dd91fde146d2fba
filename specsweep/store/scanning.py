"""Read many Parquet files at once, and find out which of them is to blame when that fails.

Remote files come through PyArrow, as they were written, so that one set of credentials serves.
"""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from specsweep.errors import InputError
from specsweep.store import layout
from specsweep.store.folder import Folder

type Query = Callable[[pl.LazyFrame], pl.LazyFrame]
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_FILES_PER_QUERY = 200
_POLARS_TYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}

RUN_SCHEMA = pl.Schema(
    {key: _POLARS_TYPES.get(kind, pl.List(pl.Float64)) for key, kind in layout.RUN_COLUMNS.items()}
)


_LOSS_SCHEMA = pl.Schema(
    {"run_id": pl.String, "epoch": pl.Int64}
    | dict.fromkeys(("train_loss", "test_loss", *layout.ADDED_COLUMNS["losses"]), pl.Float64)
)


def _schema(paths: Sequence[str]) -> pl.Schema | None:
    """Of the tables that have gained columns, which come as nulls from older files."""
    return {"runs": RUN_SCHEMA, "losses": _LOSS_SCHEMA}.get(paths[0].partition("/")[0])


def _lazily(sources: Any, paths: Sequence[str]) -> pl.LazyFrame:
    schema = _schema(paths)
    missing: Any = "insert" if schema else "raise"
    return pl.scan_parquet(sources, glob=False, schema=schema, missing_columns=missing)


def scan(folder: Folder, paths: Sequence[str]) -> pl.LazyFrame:
    files = [folder.path(path) for path in paths]
    if folder.is_local:
        return _lazily(files, paths)
    from pyarrow import dataset  # slow to import

    schema = _schema(paths)
    as_arrow = schema and pl.DataFrame(schema=schema).to_arrow().schema
    return pl.scan_pyarrow_dataset(dataset.dataset(files, as_arrow, filesystem=folder.filesystem))


def _fetch(folder: Folder, paths: Sequence[str]) -> list[bytes]:
    """Apart from parsing, so that a fault of the storage is never taken for a damaged file."""
    try:
        return folder.map(folder.read, paths)
    except OSError as error:
        raise folder.unreadable(error) from None


def _singly(path: str, content: bytes, query: Query) -> pl.DataFrame | None:
    try:
        rows = _lazily(content, [path]).collect()
    except _UNREADABLE:
        return None
    return query(rows.lazy()).collect()


def read_sound(
    folder: Folder, paths: Sequence[str], query: Query
) -> tuple[list[pl.DataFrame], list[str]]:
    """A query's results over a few whole files at a time, and the paths of damaged files."""
    parts, damaged = [], []
    for start in range(0, len(paths), _FILES_PER_QUERY):
        some = paths[start : start + _FILES_PER_QUERY]
        fetched: Any = None if folder.is_local else _fetch(folder, some)
        try:
            rows = _lazily(fetched, some) if fetched else scan(folder, some)
            parts.append(query(rows).collect())
        except _UNREADABLE:
            for path, content in zip(some, fetched or _fetch(folder, some), strict=True):
                if (part := _singly(path, content, query)) is None:
                    damaged.append(path)
                else:
                    parts.append(part)
    return parts, damaged


def damage_error(folder: Folder, paths: Sequence[str]) -> InputError:
    remedy = "is damaged or missing; running its job again mends it"
    return InputError(*(f"{folder.name}/{path} {remedy}" for path in paths))

"""Read many Parquet files at once, and find out which of them is to blame when that fails."""

import io
from collections.abc import Callable, Sequence
from typing import TypeAlias

import polars as pl

from specsweep.errors import InputError
from specsweep.store.folder import Folder

Query: TypeAlias = Callable[[pl.LazyFrame], pl.LazyFrame]
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def scan(folder: Folder, paths: Sequence[str]) -> pl.LazyFrame:
    return pl.scan_parquet([folder.source(path) for path in paths], glob=False)


def read_sound(
    folder: Folder, paths: Sequence[str], query: Query
) -> tuple[list[pl.DataFrame], list[str]]:
    """The query's results over the readable files, in parts, and the paths of the others."""
    if not paths:
        return [], []
    try:
        return [query(scan(folder, paths)).collect()], []
    except _UNREADABLE:
        if len(paths) > 1:
            halves = paths[: len(paths) // 2], paths[len(paths) // 2 :]
            left, right = (read_sound(folder, half, query) for half in halves)
            return left[0] + right[0], left[1] + right[1]
    try:  # fetched apart from the parsing, so that a storage fault is not taken for damage
        content = folder.read(paths[0])
    except OSError as error:
        raise InputError(f"{folder.name}/{paths[0]}: cannot be read: {error}") from None
    try:
        rows = pl.read_parquet(io.BytesIO(content))
    except _UNREADABLE:
        return [], list(paths)
    try:
        return [query(rows.lazy()).collect()], []
    except pl.exceptions.ColumnNotFoundError:  # Parquet, but not of this table
        return [], list(paths)


def damage_error(folder: Folder, paths: Sequence[str]) -> InputError:
    remedy = "is damaged or missing; delete it if it is there, and run the job again to redo it"
    return InputError(*(f"{folder.name}/{path} {remedy}" for path in paths))

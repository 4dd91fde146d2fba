"""Read many Parquet files at once, and find out which of them is to blame when that fails.

Remote files come through PyArrow, as they were written, so that one set of credentials serves.
"""

import io
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import polars as pl

from specsweep.errors import InputError
from specsweep.store.folder import Folder

Query: TypeAlias = Callable[[pl.LazyFrame], pl.LazyFrame]
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_FILES_PER_QUERY = 200


def scan(folder: Folder, paths: Sequence[str]) -> pl.LazyFrame:
    files = [folder.path(path) for path in paths]
    if folder.is_local:
        return pl.scan_parquet(files, glob=False)
    from pyarrow import dataset  # slow to import

    return pl.scan_pyarrow_dataset(dataset.dataset(files, filesystem=folder.filesystem))


def _fetch(folder: Folder, paths: Sequence[str], last: int | None = None) -> list[bytes]:
    """Apart from parsing, so that a fault of the storage is never taken for a damaged file."""
    try:
        return folder.map(lambda path: folder.read(path, last), paths)
    except OSError as error:
        raise folder.unreadable(error) from None


def truncated(folder: Folder, paths: Sequence[str]) -> list[str]:
    endings = _fetch(folder, paths, last=4)
    return [path for path, ending in zip(paths, endings, strict=True) if ending != b"PAR1"]


def _singly(content: bytes, query: Query) -> pl.DataFrame | None:
    try:
        rows = pl.read_parquet(io.BytesIO(content))
    except _UNREADABLE:
        return None
    try:
        return query(rows.lazy()).collect()
    except pl.exceptions.ColumnNotFoundError:  # Parquet, but not of this table
        return None


def read_sound(
    folder: Folder, paths: Sequence[str], query: Query
) -> tuple[list[pl.DataFrame], list[str]]:
    """A query's results over a few whole files at a time, and the paths of damaged files."""
    parts, damaged = [], []
    for start in range(0, len(paths), _FILES_PER_QUERY):
        some = paths[start : start + _FILES_PER_QUERY]
        fetched: Any = None if folder.is_local else _fetch(folder, some)
        try:
            rows = pl.scan_parquet(fetched) if fetched else scan(folder, some)
            parts.append(query(rows).collect())
        except _UNREADABLE:
            for path, content in zip(some, fetched or _fetch(folder, some), strict=True):
                if (part := _singly(content, query)) is None:
                    damaged.append(path)
                else:
                    parts.append(part)
    return parts, damaged


def damage_error(folder: Folder, paths: Sequence[str]) -> InputError:
    remedy = "is damaged or missing; delete it if it is there, and run the job again to redo it"
    return InputError(*(f"{folder.name}/{path} {remedy}" for path in paths))

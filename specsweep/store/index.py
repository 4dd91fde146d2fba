"""Copies of the rows of `runs`, many to a file, since opening a file takes longer than its row.

A copy carries the hash of the file that it came from, and counts only while that file is whole
and has that hash. So the index changes no result, and can be lost or damaged without harm.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched

import polars as pl

from specsweep import values
from specsweep.errors import InputError
from specsweep.fixes import numerics_version
from specsweep.store import layout, parquet
from specsweep.store.folder import Folder
from specsweep.store.scanning import read_sound
from specsweep.store.seals import BrokenSeal, Seal, read_seal

_DIRECTORY, _SUFFIX, _HASH = ".index", ".rows", "file_hash"
_RUNS_IN_A_FILE = 250
_COLUMNS_ID = parquet.columns_id([*layout.RUN_COLUMNS, _HASH])


class RunIndex:
    """For the runs whose files have these seals."""

    def __init__(self, folder: Folder, seals: Mapping[str, Seal]) -> None:
        self._folder = folder
        self._useless: list[str] = []
        self._lacking = {run_id: seal.file_hash for run_id, seal in seals.items()}

    @property
    def lacking(self) -> list[str]:
        """The paths of the runs that `rows` did not give."""
        return [layout.table_file("runs", run_id) for run_id in self._lacking]

    def rows(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        try:
            stems = sorted(self._folder.sizes(_DIRECTORY, _SUFFIX))
        except InputError:
            return
        for stem in stems:
            path = f"{_DIRECTORY}/{stem}{_SUFFIX}"
            rows = self._current(path, columns)
            if rows is None:
                self._useless.append(path)
                continue
            for run_id in rows["run_id"]:
                del self._lacking[run_id]
            yield rows.drop(_HASH)

    def _current(self, path: str, columns: Sequence[str]) -> pl.DataFrame | None:
        try:
            content = self._folder.read(path)
            seal = read_seal(path, content)
        except OSError, BrokenSeal:
            return None
        if seal is None or seal.columns != _COLUMNS_ID:
            return None
        rows = pl.read_parquet(content, columns=[*columns, _HASH])
        copied = rows.select("run_id", _HASH).iter_rows()
        return rows if all(self._lacking.get(run) == held for run, held in copied) else None

    def update(self) -> None:
        """After `rows`. Runs too few to fill a file are left out, as are those without a hash."""
        hashes = {run_id: held for run_id, held in sorted(self._lacking.items()) if held}
        with contextlib.suppress(OSError):  # a finished folder may well be read-only
            while self._useless:
                self._folder.remove(self._useless.pop())
            for run_ids in batched(hashes, _RUNS_IN_A_FILE, strict=False):
                if len(run_ids) == _RUNS_IN_A_FILE:
                    self._add({run_id: hashes[run_id] for run_id in run_ids})

    def _add(self, hashes: dict[str, str]) -> None:
        paths = [layout.table_file("runs", run_id) for run_id in hashes]
        parts, damaged = read_sound(self._folder, paths, lambda runs: runs)
        if not damaged:
            rows = pl.concat(parts).with_columns(pl.col("run_id").replace(hashes).alias(_HASH))
            path = f"{_DIRECTORY}/{values.digest(hashes)}{_SUFFIX}"
            self._folder.write(path, parquet.encode(path, rows.to_arrow(), numerics_version()))

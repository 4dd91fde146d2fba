"""One Parquet file of a result folder: write it sealed, and check it."""

import json
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from specsweep import values
from specsweep.store import layout
from specsweep.store.seals import BrokenSeal, Seal, read_seal, sealed
from specsweep.version import FORMAT_VERSION

_NOISY = ("model_re", "model_im", "train_loss", "test_loss", "model", "target", "x")
_FORMAT_1_COLUMNS = {
    "runs": "f8ea4ef5",
    "spectra": "d2666a3f",
    "losses": "ca63e4db",
    "fits": "a2839665",
    "coefficients": "d45bb5cc",
    "robustness": "e3c39759",
    "forecast": "dbaafae1",
    "trainability": "a2419c92",
    "expressibility": "cd16e849",
    "entangling_capability": "f2a007c4",
    "correlation": "bf22db98",
}


def columns_id(names: Iterable[str]) -> str:
    return values.digest(list(names))[:8]


def encode(path: str, table: pa.Table, numerics_version: int, about: str = "") -> bytes:
    sink, names, several = pa.BufferOutputStream(), table.column_names, len(table) > 1
    # Floats that never repeat compress best with their bytes regrouped; the rest repeat a lot.
    noisy = [
        name for name in _NOISY if several and name in names and table[name].type == pa.float64()
    ]
    seal = Seal(FORMAT_VERSION, numerics_version, columns_id(names), about)
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        use_dictionary=several and [name for name in names if name not in noisy],
        use_byte_stream_split=noisy,
        write_statistics=several,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"specsweep": seal.blank})
    return sealed(path, bytes(sink.getvalue()))


def decode(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def checked(path: str, content: bytes) -> Seal:
    """The file's seal, or one that stands in for it in format 1. Raises `BrokenSeal`."""
    try:
        return read_seal(path, content) or _checked_without_seal(path, content)
    except pa.ArrowException, OSError, ValueError, LookupError, TypeError:
        raise BrokenSeal(path) from None


def _checked_without_seal(path: str, content: bytes) -> Seal:
    """Format 1 has no hash, so the most that can be done is to read all of the file."""
    import polars as pl  # which workers need for nothing else

    table, directory = decode(content), path.partition("/")[0]
    table.validate(full=True)
    try:
        pl.read_parquet(content, parallel="none")  # tables read with it, and it is the stricter
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        raise BrokenSeal(path) from None
    if directory == "runs":  # it has each setting twice
        (row,) = table.to_pylist()
        record = json.loads(row["settings"])
        if row["format_version"] != 1 or any(row[k] != layout.cell(k, record[k]) for k in record):
            raise BrokenSeal(path)
    key = "run_id" if "run_id" in table.column_names else "subject_id"
    is_own = set(table[key].unique().to_pylist()) <= {layout.run_id_of(path)}
    columns = columns_id(table.column_names)
    # Metadata is what is left of a seal that has lost its first word.
    if not is_own or columns != _FORMAT_1_COLUMNS.get(directory) or table.schema.metadata:
        raise BrokenSeal(path)
    return Seal(1, 1, columns)

"""Compare result folders."""

from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal


def fingerprint(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def assert_same_numbers(folder, expected):
    """Bit for bit, read as a user's script would, with nothing but Polars."""
    for table in sorted({path.parent.name for path in Path(expected).glob("*/*.parquet")}):
        found, wanted = (
            pl.read_parquet(f"{root}/{table}/*.parquet").drop("seconds", strict=False)
            for root in (folder, expected)
        )
        assert_frame_equal(found, wanted, check_exact=True)

"""The three version numbers that results carry."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.1.0"

FORMAT_VERSION = 1
"""Raised when a stored table gains or changes a column."""

NUMERICS_VERSION = 1
"""Raised when a fix changes the numbers that a run produces."""


@cache
def build_name() -> str:
    """The version with a hash of the source, since two checkouts can share a version."""
    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.py"))
    return f"{__version__}+{hashlib.sha256(''.join(sources).encode()).hexdigest()[:8]}"

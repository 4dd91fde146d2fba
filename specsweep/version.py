"""The versions of the package, of its stored format and of its source."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.2.0.dev0"

FORMAT_VERSION = 2
"""Raised when earlier releases would misread stored files. A new column does not need that."""


@cache
def source_hash(folder: Path) -> str:
    sources = sorted(path.read_text("utf-8") for path in folder.rglob("*.py"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:8]


def build_name() -> str:
    """The version with a hash of the source, since two checkouts can share a version."""
    return f"{__version__}+{source_hash(Path(__file__).parent)}"

"""A line of text inside a stored file that proves it whole, and says how it was made.

It holds a hash of the file's path and of every other byte in it, so it also shows a file that
was put in the place of another.
"""

import re
from typing import NamedTuple

import xxhash

_MARKER = b"specsweep-seal "
_BLANK_HASH = "0" * 16
_FIELDS = re.compile(rb"([0-9a-f]{16}) format=(\d+) numerics=(\d+) columns=(\w*) about=(\w*)")


class BrokenSeal(ValueError):
    """The file is not what was written."""


class Seal(NamedTuple):
    format_version: int
    numerics_version: int
    columns: str = ""  # an id of the column names
    about: str = ""  # for a measurement, an id of all that its numbers depend on
    file_hash: str = ""  # once it has been read

    @property
    def blank(self) -> str:
        """The text to put near the end of a file before `sealed` fills in its hash."""
        return (
            f"{_MARKER.decode()}{_BLANK_HASH} format={self.format_version} "
            f"numerics={self.numerics_version} columns={self.columns} about={self.about}"
        )


def _hash(path: str, content: bytes, start: int) -> bytes:
    hashed, view = xxhash.xxh3_64(path.encode()), memoryview(content)
    hashed.update(view[:start])
    hashed.update(view[start + len(_BLANK_HASH) :])
    return hashed.hexdigest().encode()


def sealed(path: str, content: bytes) -> bytes:
    start = content.rindex(_MARKER) + len(_MARKER)
    return content[:start] + _hash(path, content, start) + content[start + len(_BLANK_HASH) :]


def read_seal(path: str, content: bytes) -> Seal | None:
    """None for a file that has no seal. Raises `BrokenSeal` if the hash does not match."""
    found = content.rfind(_MARKER)
    if found < 0:
        return None
    start = found + len(_MARKER)
    fields = _FIELDS.match(content, start)
    if not (fields and content.startswith(_hash(path, content, start), start)):
        raise BrokenSeal(path)
    file_hash, format_version, numerics_version, columns, about = map(bytes.decode, fields.groups())
    return Seal(int(format_version), int(numerics_version), columns, about, file_hash)

"""Content from a user's file that a run carries with it: a traced circuit, or a data set."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Name(NamedTuple):
    """An attachment as tables write it: label@digest."""

    label: str
    digest: str

    @classmethod
    def read(cls, text: str) -> "Name":
        label, _, digest = text.rpartition("@")
        return cls(label, digest)


@dataclass(frozen=True)
class Attachment:
    """Equal contents are equal attachments, whatever their `label` says about their origin."""

    digest: str
    label: str = field(compare=False)
    content: bytes = field(compare=False, repr=False)

    @classmethod
    def of(cls, label: str, content: bytes) -> "Attachment":
        return cls(hashlib.sha256(content).hexdigest()[:16], label, content)

    @classmethod
    def named(cls, text: str, fetch: Callable[[str], bytes]) -> "Attachment":
        """The reverse of `str`, given a way to fetch content by its digest."""
        label, digest = Name.read(text)
        return cls(digest, label, fetch(digest))

    def __str__(self) -> str:
        return f"{self.label}@{self.digest}"

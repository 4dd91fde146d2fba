"""Content from a user's file that a run carries with it: a circuit, a data set or a function."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Name(NamedTuple):
    """An attachment as tables write it: label@digest."""

    label: str
    digest: str

    @classmethod
    def read(cls, text: str) -> Name:
        label, _, digest = text.rpartition("@")
        return cls(label, digest)


def names_attachment(cell: Any) -> bool:
    return isinstance(cell, str) and "@" in cell


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Attachment:
    """Equal digests are equal attachments, whatever their `label` says about their origin.

    `source` is the path or function that it was made from, if this process knows it.
    `details` are what else is known of that, such as its columns' names, as JSON values.
    """

    digest: str
    label: str = field(compare=False)
    content: bytes = field(compare=False, repr=False)
    details: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    source: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, label: str, content: bytes, details: dict[str, Any] | None = None) -> Attachment:
        return cls(content_digest(content), label, content, details or {})

    def __str__(self) -> str:
        return f"{self.label}@{self.digest}"

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the content, and never what it was made from."""
        return type(self), (self.digest, self.label, self.content, self.details)

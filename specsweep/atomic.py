"""Write a file so that it appears whole or not at all."""

import contextlib
import uuid
from pathlib import Path


def write_whole(path: Path, content: bytes, scratch: Path) -> None:
    """The content waits in the folder `scratch`, on the same disk, until it is complete."""
    partial = scratch / f".{uuid.uuid4().hex}"
    for folder in (path.parent, scratch):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise

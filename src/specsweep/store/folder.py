"""A result folder's files, on a disk or in S3. Every file appears whole or not at all."""

import contextlib
import os
import time
import uuid
from pathlib import Path

from pyarrow import fs

from specsweep.errors import InputError

_PARTIAL = ".partial"
_STALE_SECONDS = 3600


class Folder:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.name = os.fspath(location)
        self.is_local = "://" not in self.name
        if self.is_local:
            self._fs, self._root = fs.LocalFileSystem(), Path(location).expanduser().absolute()
            self.uri = str(self._root)
        else:
            raise InputError(f"{self.name}: results go to a folder")

    def _path(self, relative: str) -> str:
        return f"{self._root}/{relative}"

    def source(self, relative: str) -> str:
        """What Polars needs to open a file."""
        return f"{self.uri}/{relative}"

    def _entries(self, directory: str) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self._path(directory), allow_not_found=True)
        try:
            return list(self._fs.get_file_info(selector))
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read as a folder: {error}") from None

    def sizes(self, directory: str, suffix: str) -> dict[str, int]:
        """The size of each file by its name without the suffix. Hidden files are not ours."""
        return {
            entry.base_name.removesuffix(suffix): entry.size
            for entry in self._entries(directory)
            if entry.base_name.endswith(suffix) and not entry.base_name.startswith(".")
        }

    def read(self, relative: str) -> bytes:
        with self._fs.open_input_file(self._path(relative)) as file:
            return bytes(file.read())

    def write(self, relative: str, content: bytes) -> None:
        path, partial = self._path(relative), self._path(f"{_PARTIAL}/{uuid.uuid4().hex}")
        for directory in (path, partial):
            self._fs.create_dir(directory.rpartition("/")[0])
        try:
            with self._fs.open_output_stream(partial, compression=None) as file:
                file.write(content)
            self._fs.move(partial, path)
        except BaseException:
            with contextlib.suppress(OSError):
                self._fs.delete_file(partial)
            raise

    def remove(self, relative: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._fs.delete_file(self._path(relative))

    def probe(self) -> None:
        """Raise OSError if nothing can be written."""
        relative = f"{_PARTIAL}/{uuid.uuid4().hex}"
        self.write(relative, b"probe")
        self.remove(relative)

    def sweep_up(self) -> None:
        """Delete what killed writers left behind. Newer files may be another driver's."""
        for entry in self._entries(_PARTIAL):
            if time.time() - entry.mtime_ns / 1e9 > _STALE_SECONDS:
                self.remove(f"{_PARTIAL}/{entry.base_name}")

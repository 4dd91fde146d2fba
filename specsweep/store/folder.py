"""A result folder's files, on a disk or in S3. Every file appears whole or not at all."""

import contextlib
import io
import os
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyarrow import fs

from specsweep.atomic import write_whole
from specsweep.errors import InputError, SweepError
from specsweep.store import s3

_PARTIAL = ".partial"
_STALE_SECONDS = 3600
_PARALLEL_REQUESTS = 32


class Folder:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.name = os.fspath(location)
        self.is_local = "://" not in self.name
        if self.is_local:
            root = Path(location).expanduser().absolute().as_posix()
            self.filesystem, self.root = fs.LocalFileSystem(), root
        else:
            try:
                self.filesystem, self.root = s3.connect(self.name)
            except OSError as error:
                raise self.unreadable(error) from None

    def path(self, relative: str) -> str:
        return f"{self.root}/{relative}"

    def map[T](self, function: Callable[[str], T], paths: Sequence[str]) -> list[T]:
        """Apply a function to many files, side by side where each is a network request."""
        if self.is_local:
            return list(map(function, paths))
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            return list(pool.map(function, paths))

    def _explained(self, error: Exception, otherwise: str) -> InputError | SweepError:
        if s3.is_outage(error):
            return SweepError(
                f"{self.name}: S3 is not answering properly, even after {s3.RETRIES} retries "
                f"({error}). What is stored there is safe; try the same command later."
            )
        return InputError(f"{self.name}: {s3.denial(error) or otherwise}")

    def unreadable(self, error: Exception) -> InputError | SweepError:
        return self._explained(error, f"cannot be read as a folder: {error}")

    def unwritable(self, error: Exception) -> InputError | SweepError:
        return self._explained(error, f"cannot write results there ({error}); choose another --out")

    def _entries(self, directory: str) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.path(directory), allow_not_found=True)
        try:
            return list(self.filesystem.get_file_info(selector))
        except (OSError, ValueError) as error:
            raise self.unreadable(error) from None

    def sizes(self, directory: str, suffix: str) -> dict[str, int]:
        """The size of each file by its name without the suffix. Hidden files are not ours."""
        return {
            entry.base_name.removesuffix(suffix): entry.size
            for entry in self._entries(directory)
            if entry.base_name.endswith(suffix) and not entry.base_name.startswith(".")
        }

    def directories(self) -> list[str]:
        entries = (entry for entry in self._entries("") if not entry.is_file)
        return sorted(entry.base_name for entry in entries if not entry.base_name.startswith("."))

    def exists(self, relative: str) -> bool:
        return bool(self.filesystem.get_file_info(self.path(relative)).is_file)

    def read(self, relative: str) -> bytes:
        if self.is_local:  # which spares a copy
            with io.FileIO(self.path(relative)) as local:
                return local.readall()
        with self.filesystem.open_input_file(self.path(relative)) as file:
            return bytes(file.read())

    def write(self, relative: str, content: bytes) -> None:
        if self.is_local:
            write_whole(Path(self.path(relative)), content, Path(self.path(_PARTIAL)))
            return
        # An upload appears whole by itself.
        with self.filesystem.open_output_stream(self.path(relative), compression=None) as file:
            file.write(content)

    def remove(self, relative: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path(relative))

    def probe(self) -> None:
        """Raise OSError unless a file can be written, read and deleted, as a sweep needs."""
        relative = f"{_PARTIAL}/{uuid.uuid4().hex}"
        self.write(relative, b"probe")
        self.read(relative)
        self.remove(relative)

    def sweep_up(self) -> None:
        """Delete what killed writers left behind. Newer files may be another driver's."""
        for entry in self._entries(_PARTIAL):
            if entry.is_file and time.time() - entry.mtime_ns / 1e9 > _STALE_SECONDS:
                self.remove(f"{_PARTIAL}/{entry.base_name}")

"""Turn the paths that settings name into the content that runs carry."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from specsweep.attachments import Attachment
from specsweep.circuits import serial
from specsweep.data.datasets import attach_dataset
from specsweep.errors import InputError, Problem


@contextmanager
def _blamed_on(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(Problem(str(problem), key) for problem in error.problems)) from None


def _once(function: Callable[..., Attachment]) -> Callable[..., Attachment]:
    """Remember errors too, or a bad file would be read again for every seed."""

    @cache
    def outcome(*arguments: Any) -> Attachment | InputError:
        try:
            return function(*arguments)
        except InputError as error:
            return error

    def remembered(*arguments: Any) -> Attachment:
        if isinstance(result := outcome(*arguments), InputError):
            raise InputError(*result.problems)
        return result

    return remembered


class Files:
    """Reads or traces each file once. Paths are relative to `base`."""

    def __init__(self, base: Path = Path()) -> None:
        self._base = base
        self.dataset, self.circuit = _once(self._dataset), _once(self._circuit)

    def located(self, source: Any) -> Any:
        """A path that names the same file from any folder."""
        if not isinstance(source, str):
            return source
        return str((self._base / Path(source).expanduser()).absolute())

    def _dataset(self, path: str, x_columns: tuple[str, ...], y_column: str) -> Attachment:
        with _blamed_on("dataset"):
            if y_column in x_columns:
                raise InputError(f"{y_column} is in both x_columns and y_column")
            return attach_dataset(self._base / Path(path).expanduser(), x_columns, y_column)

    def _circuit(
        self, source: Any, shape: tuple[int | str, ...] | None, arguments: str, n_features: int
    ) -> Attachment:
        from specsweep.circuits.tracing import load_function, trace  # PennyLane is slow to import

        keywords = json.loads(arguments)
        sizes = tuple(keywords.get(size) if isinstance(size, str) else size for size in shape or ())
        valid = all(type(size) is int and size >= 0 for size in sizes)
        if not (sizes and valid and math.prod(sizes) <= 200_000):
            message = (
                "a circuit needs the shape of its weights, of up to 200,000 in all: whole "
                "numbers, or names of whole numbers in circuit_args, such as [depth, 4, 3]"
            )
            raise InputError(Problem(message, "weights_shape", related=("circuit",)))
        with _blamed_on("circuit"):
            if isinstance(source, str):
                file, _, name = source.rpartition(":")
                label = f"{Path(file).name}:{name}"
                source = load_function(self._base / Path(file).expanduser(), name)
            else:
                label = getattr(source, "__name__", "circuit")
            traced = trace(source, sizes, n_features, keywords)
        return Attachment.of(label, serial.to_json(traced).encode())

"""Keep compiled code on disk where that is possible, and never past a change to its source."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from filelock import FileLock

from specsweep.version import source_hash

# For the signatures of entry points.
VECTOR, MATRIX, MATRICES = numba.float64[::1], numba.float64[:, ::1], numba.float64[:, :, ::1]


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    # Numba watches only the file that defines a function, and not those of the routines that it
    # calls. It names its cache files after the function, so the name carries all of them.
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{source_hash(Path(__file__).parents[1])}"
    try:
        return numba.njit(named, cache=True, **options)
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return numba.njit(named, **options)


@cache
def entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    """The function for fixed types, which spares each call the typing of some twenty arrays."""
    # Processes that compile at once can pair one's cache index with the other's code.
    folder = dispatcher.stats.cache_path
    with FileLock(Path(folder, "compile.lock")) if folder else nullcontext():
        return dispatcher.compile(signature)

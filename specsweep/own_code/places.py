"""Tell a user's code from that of libraries, and point into it."""

import site
import sysconfig
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from specsweep.errors import Problem

_LIBRARIES = (
    *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
    str(Path(__file__).parents[1]),
)


@cache
def is_users(file: str) -> bool:
    return not file.startswith("<frozen") and not any(map(Path(file).is_relative_to, _LIBRARIES))


def is_users_module(module: Any) -> bool:
    if not isinstance(module, ModuleType):
        return False
    if isinstance(file := vars(module).get("__file__"), str):
        return file.endswith(".py") and is_users(file)
    spec = vars(module).get("__spec__")  # a folder without __init__.py has no file
    return any(map(is_users, getattr(spec, "submodule_search_locations", None) or ()))


def users_place(frames: Iterable[tuple[FrameType, int]]) -> str | None:
    """File and line of the first frame that is no library's."""
    places = ((frame.f_code.co_filename, line) for frame, line in frames)
    return next((f"{file}:{line}" for file, line in places if is_users(file)), None)


def problem_of(error: BaseException) -> Problem:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return Problem(f"SyntaxError: {error.msg}", place=f"{error.filename}:{error.lineno}")
    first_line = str(error).strip().partition("\n")[0]
    place = users_place(reversed(list(traceback.walk_tb(error.__traceback__))))
    return Problem(f"{type(error).__name__}: {first_line}".strip(": "), place=place)

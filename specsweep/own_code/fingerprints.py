"""Name a function by what it does: its code, and all of the user's that the code refers to.

Comments, line numbers and other functions of the same file do not count.
"""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from specsweep import values
from specsweep.attachments import content_digest
from specsweep.own_code.places import is_users


def is_users_module(module: Any) -> bool:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return isinstance(file, str) and file.endswith(".py") and is_users(file)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _function_parts(function: FunctionType) -> list[Any]:
    names = list(dict.fromkeys(_names(function.__code__)))

    def as_used(value: Any) -> Any:
        if is_users_module(value):
            return {name: vars(value)[name] for name in names if name in vars(value)}
        return value

    used = {
        name: as_used(function.__globals__[name]) for name in names if name in function.__globals__
    }
    enclosed = [as_used(cell.cell_contents) for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used, enclosed]


def _parts(value: Any) -> list[Any] | None:
    """What makes up a value that is the user's own, or a container."""
    match value:
        case FunctionType() if is_users(value.__code__.co_filename):
            return _function_parts(value)
        case CodeType():
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            return [value.co_code, value.co_names, value.co_consts, arguments]
        case ModuleType() if is_users_module(value):
            return [{key: item for key, item in vars(value).items() if not key.startswith("__")}]
        case type() if any(map(_is_users_function, vars(value).values())):
            return [value.__bases__, *inspect.getmembers_static(value, _is_users_function)]
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
    return None


def _is_users_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_users(value.__code__.co_filename)


def _described(value: Any, enclosing: tuple[int, ...]) -> Any:
    if id(value) in enclosing:  # it refers to itself
        return enclosing.index(id(value))
    if isinstance(value, str | bytes | int | float | complex | None):
        return repr(value)
    if isinstance(value, ModuleType) and not is_users_module(value):
        return value.__name__
    parts = _parts(value)
    if parts is None:
        return content_digest(cloudpickle.dumps(value))
    return [type(value).__name__, *(_described(part, (*enclosing, id(value))) for part in parts)]


def fingerprint(function: Any) -> str:
    return values.digest(_described(function, ()))

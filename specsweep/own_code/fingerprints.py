"""Name a function by what it does: its code, and all of the user's that the code refers to.

Comments, line numbers and other functions of the same file do not count. Libraries count by name.
"""

import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from specsweep import values
from specsweep.attachments import content_digest
from specsweep.own_code.places import is_users, is_users_module

_NUMPYS_GENERATOR = np.random.mtrand._rand  # seeded anew in each process; SciPy's laws hold it


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or kind.__module__ == "__main__" or is_users_module(module)


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """Without what Python notes for itself, such as the file, the line and annotations."""
    return {
        name: member
        for name, member in vars(owner).items()
        if (inspect.isfunction(member) and not name.startswith("__annotate"))
        or not name.startswith(("__", "_abc_"))
    }


def _function_parts(function: FunctionType) -> list[Any]:
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    if not is_users(function.__code__.co_filename):
        made_on_demand = "<locals>" in function.__code__.co_qualname  # as optax's steps are
        return [function.__module__, function.__qualname__, enclosed if made_on_demand else None]
    known = function.__globals__
    used = {name: known[name] for name in _names(function.__code__) if name in known}
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, used, enclosed, vars(function)]


def _parts(value: Any) -> list[Any]:
    """What a value is made of."""
    match value:
        case FunctionType():
            return _function_parts(value)
        case CodeType():
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            return [value.co_code, value.co_names, value.co_consts, arguments]
        case ModuleType():
            return [_members(value) if is_users_module(value) else value.__name__]
        case type() if _is_users_class(value):
            return [value.__bases__, _members(value)]
        case type():
            return [value.__module__, value.__qualname__]
        case property():
            return [value.fget, value.fset]
        case cached_property():
            return [value.func]
        case staticmethod() | classmethod():
            return [value.__func__]
        case _ if callable(value) and hasattr(value, "__wrapped__"):  # cached or compiled
            return [value.__wrapped__]
    if value is _NUMPYS_GENERATOR:
        return []
    if type(value) in (list, tuple):
        return list(value)
    if type(value) in (set, frozenset):
        return sorted(map(fingerprint, value))
    if type(value) in (dict, MappingProxyType):
        return list(value.items())
    # Anything else is what pickle would rebuild it from. A pickle's own bytes vary by process.
    reduce = cloudpickle.Pickler.dispatch_table.get(type(value))
    recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _described(value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    if type(value) is bytes:
        return content_digest(value)
    if type(value) in (str, int, float, complex, bool, type(None)):
        return repr(value)
    if id(value) in seen:
        return seen[id(value)][0]
    if type(value) not in (tuple, frozenset):  # Python shares equal ones as it pleases
        seen[id(value)] = len(seen), value  # kept, or another value could get its id
    return [type(value).__name__, *(_described(part, seen) for part in _parts(value))]


def fingerprint(function: Any) -> str:
    return values.digest(_described(function, {}))

"""A user's function as a value, which reaches workers that have none of the user's files."""

import inspect
import io
import marshal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType
from typing import Any

import cloudpickle

from specsweep.attachments import Attachment
from specsweep.errors import InputError, RunError
from specsweep.own_code.fingerprints import fingerprint
from specsweep.own_code.loading import function_and_label
from specsweep.own_code.places import is_users, is_users_module, problem_of

_CACHED: Any = type(lru_cache(print))


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file name, which errors need
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is _CACHED and is_users(inspect.getfile(value.__wrapped__)):
            return _cached, (value.__wrapped__, value.cache_parameters())  # else it goes by name
        return super().reducer_override(value)


def _pickled(function: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(function)
    return buffer.getvalue()


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = {module for module in list(sys.modules.values()) if is_users_module(module)}
    modules = {m for m in modules if m.__name__ in sys.modules and m.__name__ not in registered}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class OwnFunction(Attachment):
    """Result folders keep only its label and digest, so that opening one never runs code."""

    @classmethod
    def read(
        cls, source: Any, arguments: Iterable[str], keywords: Iterable[str] = ()
    ) -> OwnFunction:
        """From a function or `file.py:name`, which must take these arguments."""
        arguments, keywords = list(arguments), list(keywords)
        with function_and_label(source) as (function, label), _users_modules_by_value():
            try:
                inspect.signature(function).bind(*arguments, **dict.fromkeys(keywords))
            except (TypeError, ValueError) as error:
                call = ", ".join([*arguments, *(f"{keyword}=..." for keyword in keywords)])
                raise InputError(f"{label} cannot be called with ({call}): {error}") from None
            try:
                return cls(fingerprint(function), label, _pickled(function))
            except Exception as error:
                message = f"cannot be sent to workers ({error}); make that inside the function"
                raise InputError(f"{label} {message}") from None

    def error(self, message: str) -> RunError:
        return RunError(f"{self.label} {message}")

    def loaded(self) -> Callable[..., Any]:
        """A fresh copy of the function, whose errors are `RunError`s with a file and line."""
        if not self.content:
            raise self.error("is not kept in result folders; use the job that names its file")
        try:
            function = cloudpickle.loads(self.content)
        except Exception as error:  # such as a library that this node lacks
            raise self.error(f"cannot be loaded here: {problem_of(error).message}") from error

        def call(*arguments: Any, **keywords: Any) -> Any:
            try:
                return function(*arguments, **keywords)
            except (Exception, SystemExit) as error:
                raise RunError(str(problem_of(error))) from error

        return call

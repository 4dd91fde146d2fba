"""Symbols in an array that takes over NumPy's and Torch's functions.

On a plain array of objects, NumPy's clip, maximum or sign would compare the entries, and Torch
would refuse them. PennyLane's own arrays do not mix with this one, so it is the second choice.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from specsweep.circuits.formulas import UNARY
from specsweep.circuits.pennylane.symbols import Symbol, applied

_AS_IN_TORCH: dict[str, Callable[..., Any]] = {
    **{"mul": np.multiply, "sub": np.subtract, "div": np.divide, "clamp": np.clip},
    "cat": np.concatenate,
    "norm": lambda a, axis=None, **_: np.sqrt(np.sum(a * a, axis)),  # the check refuses any other
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    "relu": lambda a, inplace=False: np.maximum(a, 0),
    "double": lambda a: a,
}
_BY_ENTRY: dict[str, Callable[..., Any]] = {
    **{name: partial(applied, name) for name in UNARY},
    **{name: partial(applied, name) for name in ("arctan2", "hypot", "maximum", "minimum", "fmod")},
    "clip": lambda value, low, high: applied("minimum", applied("maximum", value, low), high),
    "float_power": operator.pow,
    "fabs": abs,
}


def _plain(value: Any) -> Any:
    """What hands no call back to `SymbolArray`."""
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return np.asarray(value) if hasattr(value, "__array__") else value


def symbol_array(value: Any) -> Any:
    """Plain numbers stay as they are."""
    if isinstance(value, Symbol) or (isinstance(value, np.ndarray) and value.dtype == object):
        return np.asarray(value).view(SymbolArray)
    return value


class SymbolArray(np.ndarray):
    __array_priority__ = 2000  # above a Torch tensor's

    def __getitem__(self, index: Any) -> Any:
        return symbol_array(np.asarray(self)[index])

    def __iter__(self) -> Iterator[Any]:
        return map(symbol_array, np.asarray(self))

    def __getattr__(self, name: str) -> Any:
        """A tensor has Torch's functions as methods too."""
        if name in (*_AS_IN_TORCH, *UNARY, "acos", "asin", "atan", "abs", "pow", "square"):
            return partial(_AS_IN_TORCH.get(name) or getattr(np, name), self)
        raise AttributeError(f"a traced number has no attribute {name!r}")

    def __format__(self, _: str) -> str:
        return "<symbol>"

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **kwargs: Any) -> Any:
        if ufunc.__name__ in _BY_ENTRY:
            ufunc = np.frompyfunc(_BY_ENTRY[ufunc.__name__], ufunc.nin, 1)
        options = {key: _plain(value) for key, value in kwargs.items()}
        return symbol_array(getattr(ufunc, method)(*map(_plain, inputs), **options))

    @classmethod
    def __torch_function__(
        cls, function: Any, _: Any, inputs: Any = (), options: Any = None
    ) -> Any:
        name = function.__name__.strip("_")
        options = {"axis" if key == "dim" else key: v for key, v in (options or {}).items()}
        arguments = [symbol_array(_plain(each)) for each in inputs]
        return symbol_array((_AS_IN_TORCH.get(name) or getattr(np, name))(*arguments, **options))

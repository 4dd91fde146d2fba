"""Numbers that remember how they depend on θ and x. NumPy holds them in arrays of objects."""

import math
from collections.abc import Callable
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from specsweep.circuits.gates import ABSENT

_CONSTANT = (ABSENT, ABSENT)


class ValueNeeded(Exception):
    """Code asked for the value of a symbol, which has none."""


def _binary(combine: Callable[["Symbol", "Symbol"], "Symbol"], swap: bool = False) -> Any:
    def method(self: "Symbol", other: Any) -> Any:
        if isinstance(other, Symbol | Number | np.bool_):
            first, second = (Symbol.of(other), self) if swap else (self, Symbol.of(other))
            for operand in (first, second):
                if operand.flaw:
                    return operand
            return combine(first, second)
        if hasattr(other, "__array__"):
            return np.frompyfunc(lambda each: method(self, each), 1, 1)(np.asarray(other))
        return NotImplemented

    return method


def _add(first: "Symbol", second: "Symbol") -> "Symbol":
    terms = dict(first.terms)
    for key, coefficient in second.terms.items():
        terms[key] = terms.get(key, 0.0) + coefficient
    return Symbol(terms)


def _subtract(first: "Symbol", second: "Symbol") -> "Symbol":
    return _add(first, -second)


def _multiply(first: "Symbol", second: "Symbol") -> "Symbol":
    terms: dict[tuple[int, int], complex] = {}
    for (parameter, feature), coefficient in first.terms.items():
        for (other_parameter, other_feature), other in second.terms.items():
            if ABSENT not in (parameter, other_parameter):
                return Symbol({}, "a weight times a weight")
            if ABSENT not in (feature, other_feature):
                return Symbol({}, "x times x")
            key = max(parameter, other_parameter), max(feature, other_feature)
            terms[key] = terms.get(key, 0.0) + coefficient * other
    return Symbol(terms)


def _divide(first: "Symbol", second: "Symbol") -> "Symbol":
    if second.constant is None:
        return second.through("a division")
    return Symbol({key: c / second.constant for key, c in first.terms.items()})


def _power(base: "Symbol", exponent: "Symbol") -> "Symbol":
    if base.constant is not None and exponent.constant is not None:
        return Symbol.of(base.constant**exponent.constant)
    if exponent.constant in (0, 1):
        return base if exponent.constant else Symbol.of(1)
    return (exponent if exponent.constant is None else base).through("a power")


def _unsupported(name: str) -> Any:
    return lambda self, *_: self.through(name)


def _needs_value(action: str) -> Any:
    def method(self: "Symbol", *_: Any) -> NoReturn:
        raise ValueNeeded(f"the code {action} a value that depends on {self.source}")

    return method


class Symbol:
    """Σ coefficient · θ[parameter] · x[feature], or the `flaw` that took it out of that form.

    A flaw is carried along and not raised, so that the refusal can name the gate it reaches.
    """

    __slots__ = ("flaw", "terms")
    shape, ndim = (), 0

    def __init__(self, terms: dict[tuple[int, int], complex], flaw: str = "") -> None:
        self.terms = {key: coefficient for key, coefficient in terms.items() if coefficient}
        self.flaw = flaw

    @staticmethod
    def of(value: Any) -> "Symbol":
        while not isinstance(value, Symbol | int | float | complex):
            value = np.asarray(value).reshape(1).tolist()[0] if np.size(value) == 1 else None
            if not hasattr(value, "shape") and not isinstance(value, int | float | complex):
                return Symbol({}, "something other than one number")
        if isinstance(value, Symbol):
            return value
        return Symbol({_CONSTANT: complex(value) if value.imag else float(value.real)})

    @property
    def constant(self) -> complex | None:
        fixed = not self.flaw and set(self.terms) <= {_CONSTANT}
        return self.terms.get(_CONSTANT, 0.0) if fixed else None

    @property
    def source(self) -> str:
        names = []
        if any(parameter != ABSENT for parameter, _ in self.terms):
            names.append("the weights")
        if any(feature != ABSENT for _, feature in self.terms):
            names.append("x")
        return " and ".join(names) or "the weights or x"

    def through(self, function: str) -> "Symbol":
        return self if self.flaw else Symbol({}, f"{function} involving {self.source}")

    def __neg__(self) -> "Symbol":
        return Symbol({key: -c for key, c in self.terms.items()}, self.flaw)

    def __pos__(self) -> "Symbol":
        return self

    def conjugate(self) -> "Symbol":
        return Symbol({key: c.conjugate() for key, c in self.terms.items()}, self.flaw)

    def __format__(self, _: str) -> str:
        return "<symbol>"  # so that a debugging print does no harm

    def __getattr__(self, name: str) -> Any:
        """NumPy's sin of an object calls its method `sin`."""
        if name in ("deg2rad", "radians", "rad2deg", "degrees"):
            return lambda: self * getattr(np, name)(1.0)
        if isinstance(vars(np).get(name), np.ufunc):
            return lambda *_: self.through(name)
        raise AttributeError(f"a traced number has no attribute {name!r}")

    __add__, __radd__ = _binary(_add), _binary(_add, swap=True)
    __sub__, __rsub__ = _binary(_subtract), _binary(_subtract, swap=True)
    __mul__, __rmul__ = _binary(_multiply), _binary(_multiply, swap=True)
    __truediv__, __rtruediv__ = _binary(_divide), _binary(_divide, swap=True)
    __pow__, __rpow__ = _binary(_power), _binary(_power, swap=True)
    __abs__ = _unsupported("abs")
    __mod__ = __rmod__ = _unsupported("a remainder")
    __floordiv__ = __rfloordiv__ = __round__ = __floor__ = __ceil__ = _unsupported("rounding")
    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _needs_value(
        "compares, clips or branches on"
    )
    __float__ = __complex__ = __int__ = _needs_value(
        "makes a plain number (by float, math.sin or the like) of"
    )


def symbols(shape: tuple[int, ...], key: Callable[[int], tuple[int, int]]) -> Any:
    """An array whose entry at each flat index is the bare monomial `key(index)`."""
    entries = (Symbol({key(index): 1.0}) for index in range(math.prod(shape)))
    return np.fromiter(entries, object).reshape(shape)

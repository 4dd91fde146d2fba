"""Numbers that remember how they depend on θ and x. NumPy holds them in arrays of objects."""

import math
from collections.abc import Callable
from functools import partial
from itertools import islice
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from specsweep.circuits import formulas
from specsweep.circuits.formulas import Formula
from specsweep.circuits.gates import ABSENT

Key = tuple[int, Formula]
"""A parameter or `ABSENT`, and a formula of x or None."""
_CONSTANT = (ABSENT, None)


class ValueNeeded(Exception):
    """Code asked for the value of a symbol, which has none."""


def _binary(combine: Callable[[Symbol, Symbol], Symbol], swap: bool = False) -> Any:
    def method(self: Symbol, other: Any) -> Any:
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


def applied(name: str, *arguments: Any) -> Symbol:
    """A function that `formulas` knows. Of the weights, it is a flaw."""
    operands = list(map(Symbol.of, arguments))
    for operand in operands:
        if operand.flaw or operand.has_weights:
            return operand.through(name)
    if all(operand.constant is not None for operand in operands):
        return Symbol.of(getattr(np, name)(*(operand.constant for operand in operands)))
    if any(c.imag for operand in operands for c in operand.terms.values()):
        return Symbol({}, f"{name} of a complex number")
    formula = name, *(operand.formula for operand in operands)
    if any(True for _ in islice(formulas.parts_of(formula), formulas.MOST_PARTS, None)):
        return Symbol({}, f"a function of x with over {formulas.MOST_PARTS:,} parts")
    return Symbol({(ABSENT, formula): 1.0})


def _add(first: Symbol, second: Symbol) -> Symbol:
    terms = dict(first.terms)
    for key, coefficient in second.terms.items():
        terms[key] = terms.get(key, 0.0) + coefficient
    return Symbol(terms)


def _subtract(first: Symbol, second: Symbol) -> Symbol:
    return _add(first, -second)


def _multiply(first: Symbol, second: Symbol) -> Symbol:
    if first.has_weights and second.has_weights:
        return Symbol({}, "a weight times a weight")
    if first.has_data and second.has_data and not (first.has_weights or second.has_weights):
        return applied("multiply", first, second)
    terms: dict[Key, complex] = {}
    for (parameter, factor), coefficient in first.terms.items():
        for (other_parameter, other_factor), other in second.terms.items():
            both = factor and other_factor and ("multiply", factor, other_factor)
            key = max(parameter, other_parameter), both or factor or other_factor
            terms[key] = terms.get(key, 0.0) + coefficient * other
    return Symbol(terms)


def _divide(first: Symbol, second: Symbol) -> Symbol:
    if second.has_weights:
        return second.through("a division")
    if second.constant is None:
        return first * applied("divide", 1, second)  # type: ignore[no-any-return]
    return Symbol({key: c / second.constant for key, c in first.terms.items()})


def _power(base: Symbol, exponent: Symbol) -> Symbol:
    if base.constant is not None and exponent.constant is not None:
        return Symbol.of(base.constant**exponent.constant)
    if exponent.constant in (0, 1):
        return base if exponent.constant else Symbol.of(1)
    return applied("power", base, exponent)


def _needs_value(action: str) -> Any:
    def method(self: Symbol, *_: Any) -> NoReturn:
        raise ValueNeeded(f"the code {action} a value that depends on {self.source}")

    return method


class Symbol:
    """Σ coefficient · θ[parameter] · formula(x), or the `flaw` that took it out of that form.

    A flaw is carried along and not raised, so that the refusal can name the gate it reaches.
    """

    __slots__ = ("flaw", "terms")
    shape, ndim = (), 0

    def __init__(self, terms: dict[Key, complex], flaw: str = "") -> None:
        self.terms = {key: coefficient for key, coefficient in terms.items() if coefficient}
        self.flaw = flaw

    @staticmethod
    def of(value: Any) -> Symbol:
        while not isinstance(value, Symbol | int | float | complex):
            array = np.asarray(value)
            value = array.reshape(1).tolist()[0] if array.size == 1 else None
            is_number = isinstance(value, int | float | complex)
            if not (is_number or hasattr(value, "shape")):
                return Symbol({}, "something other than one number")
        if isinstance(value, Symbol):
            return value
        return Symbol({_CONSTANT: complex(value) if value.imag else float(value.real)})

    @property
    def constant(self) -> complex | None:
        fixed = not self.flaw and set(self.terms) <= {_CONSTANT}
        return self.terms.get(_CONSTANT, 0.0) if fixed else None

    @property
    def has_weights(self) -> bool:
        return any(parameter != ABSENT for parameter, _ in self.terms)

    @property
    def has_data(self) -> bool:
        return any(factor for _, factor in self.terms)

    @property
    def formula(self) -> Formula:
        """Of a real symbol without weights."""
        summands: list[Formula] = []
        for (_, factor), coefficient in self.terms.items():
            number = float(coefficient.real)
            if factor is None:
                summands.append(number)
            else:
                summands.append(factor if number == 1 else ("multiply", number, factor))
        if len(summands) > 1:
            return "add", *summands
        return summands[0] if summands else 0.0

    @property
    def source(self) -> str:
        if self.has_weights:
            return "the weights and x" if self.has_data else "the weights"
        return "x" if self.has_data else "the weights or x"

    def through(self, function: str) -> Symbol:
        return self if self.flaw else Symbol({}, f"{function} involving {self.source}")

    def __neg__(self) -> Symbol:
        return Symbol({key: -c for key, c in self.terms.items()}, self.flaw)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        return applied("absolute", self)

    def conjugate(self) -> Symbol:
        return Symbol({key: c.conjugate() for key, c in self.terms.items()}, self.flaw)

    def __format__(self, _: str) -> str:
        return "<symbol>"  # so that a debugging print does no harm

    def __getattr__(self, name: str) -> Any:
        """NumPy's sin of an object calls its method `sin`."""
        if name in ("deg2rad", "radians", "rad2deg", "degrees"):
            return lambda: self * getattr(np, name)(1.0)
        if name in (*formulas.UNARY, "arctan2", "hypot"):
            return partial(applied, name, self)
        if isinstance(vars(np).get(name), np.ufunc):
            return lambda *_: self.through(name)
        raise AttributeError(f"a traced number has no attribute {name!r}")

    def __round__(self, digits: int = 0) -> Any:
        return applied("rint", self * 10**digits) / 10**digits

    def __floor__(self) -> Symbol:
        return applied("floor", self)

    def __ceil__(self) -> Symbol:
        return applied("ceil", self)

    __add__, __radd__ = _binary(_add), _binary(_add, swap=True)
    __sub__, __rsub__ = _binary(_subtract), _binary(_subtract, swap=True)
    __mul__, __rmul__ = _binary(_multiply), _binary(_multiply, swap=True)
    __truediv__, __rtruediv__ = _binary(_divide), _binary(_divide, swap=True)
    __pow__, __rpow__ = _binary(_power), _binary(_power, swap=True)
    __mod__ = _binary(partial(applied, "remainder"))
    __rmod__ = _binary(partial(applied, "remainder"), swap=True)
    __floordiv__ = _binary(lambda first, second: applied("floor", first / second))
    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _needs_value(
        "compares or branches on"
    )
    __float__ = __complex__ = __int__ = _needs_value(
        "makes a plain number (by float, math.sin or the like) of"
    )


def symbols(shape: tuple[int, ...], key: Callable[[int], Key]) -> Any:
    """An array whose entry at each flat index is the bare monomial `key(index)`."""
    entries = (Symbol({key(index): 1.0}) for index in range(math.prod(shape)))
    return np.fromiter(entries, object).reshape(shape)

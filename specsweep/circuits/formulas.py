"""Functions of the data that stand in angles, such as arccos(x) or x₀ · x₁.

A formula is a number, ("x", feature), or the name of a NumPy function followed by its arguments.
The data are fixed, so its values are worked out beforehand, and an engine takes it for an input.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.errors import InputError

type Formula = Any

UNARY = (
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt"),
    *("absolute", "sign", "floor", "ceil", "rint", "trunc"),
)
_SIGNS = {"add": "+", "multiply": "·", "divide": "/", "power": "^"}
BINARY = (*_SIGNS, "arctan2", "hypot", "maximum", "minimum", "remainder", "fmod")
"""These take two arguments, or more in turn."""
MOST_PARTS = 2_000


def feature(index: int) -> Formula:
    return "x", index


def parts_of(formula: Formula) -> Iterator[Formula]:
    """Inner ones first."""
    if isinstance(formula, tuple) and formula[0] != "x":
        for argument in formula[1:]:
            yield from parts_of(argument)
    yield formula


def features_of(formula: Formula) -> set[int]:
    return {part[1] for part in parts_of(formula) if isinstance(part, tuple) and part[0] == "x"}


def substituted(formula: Formula, replacement: Callable[[int], Formula]) -> Formula:
    if not isinstance(formula, tuple):
        return formula
    if formula[0] == "x":
        return replacement(formula[1])
    return formula[0], *(substituted(argument, replacement) for argument in formula[1:])


def affine(index: int, scale: float, shift: float) -> Formula:
    scaled = feature(index) if scale == 1 else ("multiply", scale, feature(index))
    return ("add", scaled, shift) if shift else scaled


def value_of(formula: Formula, columns: Any, maths: Any = np) -> Any:
    if not isinstance(formula, tuple):
        return formula
    if formula[0] == "x":
        return columns[formula[1]]
    function = getattr(maths, formula[0])
    arguments = [value_of(argument, columns, maths) for argument in formula[1:]]
    return function(*arguments) if formula[0] in UNARY else reduce(function, arguments)


def text_of(formula: Formula, n_features: int, *, bare: bool = False) -> str:
    if not isinstance(formula, tuple):
        return f"{formula:.4g}"
    name, *arguments = formula
    if name == "x":
        return f"x{arguments[0]}" if n_features > 1 else "x"
    texts = [text_of(each, n_features, bare=name not in _SIGNS) for each in arguments]
    if name not in _SIGNS:
        return f"{name}({', '.join(texts)})"
    joined = _SIGNS[name].join(texts).replace("+-", "-")
    return joined if bare or name == "multiply" else f"({joined})"


def with_values(formulas: Sequence[Formula], x: Floats) -> Floats:
    """The points, with a further column for each formula. Raises where one has no value."""
    with np.errstate(all="ignore"):
        inputs = np.column_stack([x, *(value_of(formula, x.T) for formula in formulas)])
        for row, column in np.argwhere(~np.isfinite(inputs[:, x.shape[1] :]))[:1]:
            point = x[row]
            failing = (p for p in parts_of(formulas[column]) if not np.isfinite(value_of(p, point)))
            culprit = next(failing)
            at = ", ".join(
                f"{text_of(feature(each), len(point))} = {point[each]:.6g}"
                for each in sorted(features_of(culprit))
            )
            raise InputError(f"{text_of(culprit, len(point), bare=True)} has no value at {at}")
    return inputs

"""Symbols through code written for JAX, which accepts no objects: record a jaxpr and replay it."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from specsweep.circuits.formulas import UNARY
from specsweep.circuits.pennylane.symbols import Symbol, applied

_OUT_OF_RANGE = Symbol({}, "an index out of range")


def _broadcast(a: Any, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> Any:
    added = tuple(axis for axis in range(len(shape)) if axis not in broadcast_dimensions)
    return np.broadcast_to(np.expand_dims(a, added), shape)


def _slice(a: Any, *, start_indices: Any, limit_indices: Any, strides: Any) -> Any:
    return a[tuple(map(slice, start_indices, limit_indices, strides or [1] * a.ndim, strict=True))]


def _dynamic_slice(a: Any, *starts: Any, slice_sizes: Any) -> Any:
    if any(start.dtype == object for start in starts):
        return Symbol({}, "an index that depends on the weights or x")
    part = a[tuple(slice(s, s + size) for s, size in zip(starts, slice_sizes, strict=True))]
    return part if part.shape == tuple(slice_sizes) and min(starts) >= 0 else _OUT_OF_RANGE


def _dot(a: Any, b: Any, *, dimension_numbers: Any, **_: Any) -> Any:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers
    shared = dict(zip((*summed_b, *batch_b), (*summed_a, *batch_a), strict=True))
    axes_b = [shared.get(axis, a.ndim + axis) for axis in range(b.ndim)]
    free = [axis for axis in (*range(a.ndim), *axes_b) if axis not in shared.values()]
    return np.einsum(a.astype(object), range(a.ndim), b.astype(object), axes_b, [*batch_a, *free])


def _convert(a: Any, *, new_dtype: Any, **_: Any) -> Any:
    return a if new_dtype in (np.float64, np.complex128) else _flawed(a, f"a cast to {new_dtype}")


def _flawed(a: Any, name: str) -> Any:
    """One flaw for a whole array: the first that it holds, or else `name`."""
    entries = [Symbol.of(entry) for entry in a.flat]
    return min(entries, key=lambda entry: (not entry.flaw, entry.constant is not None)).through(
        name
    )


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands, **_: function(*operands)


def _entry_by_entry(name: str) -> Callable[..., Any]:
    return lambda *operands, **_: np.frompyfunc(partial(applied, name), len(operands), 1)(*operands)


_RENAMED = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"abs": "absolute", "max": "maximum", "min": "minimum", "rem": "fmod"},
}
_RULES: dict[str, Callable[..., Any]] = {
    **{name: _elementwise(getattr(operator, name)) for name in ("add", "sub", "mul", "neg", "pow")},
    "div": _elementwise(operator.truediv),
    **{name: _entry_by_entry(name) for name in UNARY},
    **{name: _entry_by_entry(ours) for name, ours in _RENAMED.items()},
    "square": lambda a: a**2,
    "rsqrt": lambda a, **_: a**-0.5,
    "logistic": lambda a, **_: 1 / (1 + _entry_by_entry("exp")(-a)),
    "copy": lambda a: a,
    "integer_pow": lambda a, y: a**y,
    "convert_element_type": _convert,
    "dot_general": _dot,
    "reduce_sum": lambda a, axes, **_: a.sum(axis=tuple(axes)),
    "reduce_prod": lambda a, axes, **_: a.prod(axis=tuple(axes)),
    "cumsum": lambda a, axis, reverse: (
        np.flip(np.flip(a, axis).cumsum(axis), axis) if reverse else a.cumsum(axis)
    ),
    # These only move entries, but are too common to have JAX compile each use.
    "broadcast_in_dim": _broadcast,
    "slice": _slice,
    "dynamic_slice": _dynamic_slice,
    "squeeze": lambda a, dimensions: a.squeeze(tuple(dimensions)),
}
_MOVES = {
    *("concatenate", "dynamic_update_slice", "gather", "pad", "reshape", "rev"),
    *("scatter", "select_n", "split", "stack", "tile", "transpose", "unstack"),
}


def _bind(equation: Any, operands: list[Any]) -> list[Any]:
    results = equation.primitive.bind(*operands, **equation.params)
    return [np.asarray(r) for r in (results if equation.primitive.multiple_results else [results])]


def _move(equation: Any, operands: list[Any], is_data: list[bool]) -> list[Any]:
    """Let JAX rearrange the entries' positions in a pool, and look them up afterwards."""
    pool: list[Any] = [_OUT_OF_RANGE]
    positions = []
    for operand, data in zip(operands, is_data, strict=True):
        indices = len(pool) + np.arange(operand.size, dtype=float).reshape(operand.shape)
        positions.append(indices if data else operand)
        pool.extend(operand.flat if data else ())
    if equation.primitive.name == "gather":  # JAX would clamp an index that is out of range
        filling = {"mode": jax.lax.GatherScatterMode.FILL_OR_DROP, "fill_value": 0}
        equation = equation.replace(params=equation.params | filling)
    entries = np.fromiter(pool, object)
    return [entries[moved.astype(int)] for moved in _bind(equation, positions)]


def _apply(equation: Any, operands: list[Any]) -> list[Any]:
    name = equation.primitive.name
    traced = [operand.dtype == object for operand in operands]
    if name == "jit":
        return _replay(equation.params["jaxpr"], operands)
    if name == "custom_jvp_call":
        return _replay(equation.params["call_jaxpr"], operands)
    if not any(traced):
        return _bind(equation, operands)
    if name in _RULES:
        return [_RULES[name](*operands, **equation.params)]
    is_data = [variable.aval.dtype == np.float64 for variable in equation.invars]
    only_data_traced = all(map(operator.le, traced, is_data, strict=True))
    if name in _MOVES and only_data_traced:
        return _move(equation, operands, is_data)
    return [_flawed(operands[traced.index(True)], name)] * len(equation.outvars)


def _replay(closed: Any, inputs: list[Any]) -> list[Any]:
    jaxpr = closed.jaxpr
    values = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*closed.consts, *inputs), strict=True))

    def read(variable: Any) -> Any:
        value = np.asarray(variable.val if isinstance(variable, Literal) else values[variable])
        return np.broadcast_to(value, variable.aval.shape)

    for equation in jaxpr.eqns:
        results = _apply(equation, [read(variable) for variable in equation.invars])
        values.update(zip(equation.outvars, results, strict=True))
    return [read(variable) for variable in jaxpr.outvars]


def call_through_jaxpr(function: Callable[..., list[Any]], *inputs: Any) -> list[Any]:
    """What `function` would return for these arrays of symbols."""

    def with_plain_constants(*tracers: Any) -> list[Any]:
        with jax.ensure_compile_time_eval():
            return function(*tracers)

    closed = jax.make_jaxpr(with_plain_constants)(*(np.zeros(each.shape) for each in inputs))
    return _replay(closed, list(map(np.asarray, inputs)))

"""An epoch of mini-batch steps in one call, since a small step takes less time than a call does."""

from functools import cache, partial
from typing import Any

import numba
import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.numba.caching import compiled, entry_point
from specsweep.engines.numba.compiling import MATRIX, VECTOR


def _steps(
    evaluate: Any,
    update: Any,
    program: Any,
    state: Any,
    options: Any,
    by_point: Any,
    size: int,
    first_step: int,
    rates: Floats,
) -> Any:
    points, slope, offset = by_point
    outputs = np.empty(size)
    for step in range(len(rates)):
        parameters, gradient, start = state[0], np.zeros(len(state[0])), step * size
        some = slice(start, start + size)
        batch = parameters, points[some], slope[some], offset[some], outputs, gradient
        evaluate(*(program + batch))
        moments_and_step = state[1:] + (first_step + step, rates[step])  # noqa: RUF005
        state = update(*((parameters, gradient) + moments_and_step + options))  # noqa: RUF005
    return state


_compiled_steps = compiled(_steps)


@cache
def steps_for(evaluate: Any, update: Any, program: Any, state: Any, options: Any) -> Any:
    """`_steps` with two compiled functions, for these types of its next three arguments.

    It calls them by their addresses, so that it compiles quickly and can be cached.
    """
    whole, number = numba.int64, numba.float64
    functions = (
        _by_address(evaluate, (*program, VECTOR, MATRIX, *[VECTOR] * 4)),
        _by_address(update, (VECTOR, *state, whole, number, *options)),
    )
    by_point = numba.types.Tuple((MATRIX, VECTOR, VECTOR))
    types = *map(numba.typeof, functions), program, state, options, by_point, whole, whole, VECTOR
    return partial(entry_point(_compiled_steps, types), *functions)


def _by_address(function: Any, types: tuple[Any, ...]) -> Any:
    entry_point(function, types)
    return numba.types.CompileResultWAP(function.overloads[types])

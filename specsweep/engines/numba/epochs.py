"""Many epochs in one call, since a small step takes less time than a call does."""

from functools import cache, partial
from typing import Any

import numba
import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.numba.caching import MATRICES, MATRIX, VECTOR, compiled, entry_point


def _epochs(
    evaluate: Any,
    update: Any,
    program: Any,
    state: Any,
    options: Any,
    by_point: Any,
    size: int,
    step: int,
    rates: Floats,
) -> Any:
    points, slope, offset = by_point
    starts, gradient = np.empty((len(rates), len(state[0]))), np.empty(len(state[0]))
    outputs = np.empty((len(rates), points.shape[1]))
    for epoch in range(len(rates)):
        for j, parameter in enumerate(state[0]):
            starts[epoch, j] = parameter
        order = epoch % len(points)
        for batch, rate in enumerate(rates[epoch]):
            some = slice(batch * size, (batch + 1) * size)
            inputs = state[0], points[order][some], slope[order][some], offset[order][some]
            gradient.fill(0.0)
            evaluate(*(program + inputs + (outputs[epoch][some], gradient)))
            state = update(*((state[0], gradient) + state[1:] + (step, rate) + options))  # noqa: RUF005
            step += 1
    return state, starts, outputs


_compiled_epochs = compiled(_epochs)


@cache
def epochs_for(evaluate: Any, update: Any, program: Any, state: Any, options: Any) -> Any:
    """`_epochs` with two compiled functions, for these types of its next three arguments.

    It calls them by their addresses, so that it compiles quickly and can be cached.
    """
    whole, number = numba.int64, numba.float64
    functions = (
        _by_address(evaluate, (*program, VECTOR, MATRIX, *[VECTOR] * 4)),
        _by_address(update, (VECTOR, *state, whole, number, *options)),
    )
    by_point = numba.types.Tuple((MATRICES, MATRIX, MATRIX))
    types = *map(numba.typeof, functions), program, state, options, by_point, whole, whole, MATRIX
    return partial(entry_point(_compiled_epochs, types), *functions)


def _by_address(function: Any, types: tuple[Any, ...]) -> Any:
    entry_point(function, types)
    return numba.types.CompileResultWAP(function.overloads[types])

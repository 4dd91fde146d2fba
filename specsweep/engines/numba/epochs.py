"""Many epochs in one call, since a small step takes less time than a call does."""

from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from specsweep.arrays import Floats
from specsweep.engines.numba.caching import MATRICES, MATRIX, VECTOR, compiled, entry_point
from specsweep.engines.numba.simd import routine
from specsweep.engines.rescaled import inner_weights, outer_results

register_jitable(inner_weights)
register_jitable(outer_results)


@routine
def _copy(source: Floats, target: Floats) -> None:
    """Assigning to a slice would take seconds to compile."""
    for j, number in enumerate(source):
        target[j] = number


def _epochs(
    evaluate: Any,
    update: Any,
    program: Any,
    state: Any,
    options: Any,
    by_point: Any,
    rescaled: bool,
    size: int,
    step: int,
    rates: Floats,
) -> Any:
    points, slope, offset = by_point
    starts, gradient = np.empty((len(rates), len(state[0]))), np.empty(len(state[0]))
    outputs = np.empty((len(rates), points.shape[1]))
    for epoch in range(len(rates)):
        _copy(state[0], starts[epoch])
        order = epoch % len(points)
        for batch, rate in enumerate(rates[epoch]):
            some = slice(batch * size, (batch + 1) * size)
            parameters, x, seen = state[0], points[order][some], outputs[epoch][some]
            own = weights = slope[order][some], offset[order][some]
            if rescaled:
                weights = inner_weights(parameters, *own)
            gradient.fill(0.0)
            # The kernel reads no further than its own parameters, which come first.
            evaluate(*(program + (parameters, x) + weights + (seen, gradient)))  # noqa: RUF005
            if rescaled:
                scaled, gradient[-2], gradient[-1] = outer_results(parameters, seen, *own)
                _copy(scaled, seen)
            state = update(*((parameters, gradient) + state[1:] + (step, rate) + options))  # noqa: RUF005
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
    types = (
        *map(numba.typeof, functions),
        program,
        state,
        options,
        by_point,
        numba.bool,
        whole,
        whole,
        MATRIX,
    )
    return partial(entry_point(_compiled_epochs, types), *functions)


def _by_address(function: Any, types: tuple[Any, ...]) -> Any:
    entry_point(function, types)
    return numba.types.CompileResultWAP(function.overloads[types])

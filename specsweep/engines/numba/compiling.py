"""What both of the engine's simulators need in order to call compiled code."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from numba.extending import overload

from specsweep.arrays import Floats, maths_of
from specsweep.engines.numba.caching import VECTOR, compiled
from specsweep.engines.numba.epochs import epochs_for
from specsweep.engines.protocol import Epochs, Simulator

_DOUBLE = np.dtype(np.float64)  # which NumPy takes sooner than the type
NOTHING = np.empty(0)


@overload(maths_of, inline="always", strict=False)  # type: ignore[untyped-decorator]
def _maths_when_compiled(array: Any) -> Any:
    return lambda array: np


@cache
def _compiled(function: Any) -> Any:
    return compiled(function, error_model="numpy")


def dense(array: Floats, *shape: int) -> Floats:
    """A kernel trusts its arguments: it would misread other strides, types or lengths."""
    packed = np.ascontiguousarray(array, _DOUBLE)
    if packed.shape != shape:
        raise ValueError(f"the simulator needs an array of shape {shape}, got {packed.shape}")
    return packed


class Compiling(Simulator):
    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        return cast(Function, _compiled(function))


class OnKernel(Compiling):
    _n_parameters: int
    _n_features: int

    def _gradient_kernel(self) -> tuple[Any, tuple[Any, ...]]:
        """A kernel, and the arguments that come before those which `kernel.evaluate` ends with."""
        raise NotImplementedError

    def epochs(
        self, update: Any, n_moments: int, options: tuple[float, ...], *, rescaled: bool
    ) -> Epochs:
        kernel, program = self._gradient_kernel()
        state_type = numba.types.UniTuple(VECTOR, 1 + n_moments)
        types = numba.typeof(program), state_type, numba.typeof(options)
        epochs = epochs_for(kernel, self.compile(update), *types)
        count = self._n_parameters + (2 if rescaled else 0)

        def take(state: Any, by_point: Any, size: int, first_step: int, rates: Floats) -> Any:
            (points, *weights), shape = by_point, by_point[0].shape[:2]
            by_point = dense(points, *shape, self._n_features), *(dense(w, *shape) for w in weights)
            state = tuple(dense(each, count) for each in state)
            rates = dense(rates, len(rates), -(-shape[1] // size))
            return epochs(program, state, options, by_point, rescaled, size, first_step, rates)

        return take

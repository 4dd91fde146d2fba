"""What both of the engine's simulators need in order to call compiled code."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from numba.extending import overload

from specsweep.arrays import Floats, maths_of
from specsweep.engines.numba.caching import compiled
from specsweep.engines.protocol import Simulator

_DOUBLE = np.dtype(np.float64)  # which NumPy takes sooner than the type
NOTHING = np.empty(0)
VECTOR, MATRIX = numba.float64[::1], numba.float64[:, ::1]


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

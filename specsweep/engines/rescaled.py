"""A trainable scale and bias on any simulator's output: f = a · g + b."""

from collections.abc import Callable
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.protocol import Simulator


class Rescaled(Simulator):
    """a and b are the last two parameters."""

    def __init__(self, inner: Simulator) -> None:
        self._inner = inner

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        a, b = parameters[-2], parameters[-1]
        outputs: Floats = a * self._inner.outputs(parameters[:-2], points) + b
        return outputs

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        a, b = parameters[-2], parameters[-1]
        inner, gradient = self._inner.gradient(
            parameters[:-2], points, slope * (a * a), (slope * b + offset) * a
        )
        outputs = a * inner + b
        weights = slope * outputs + offset
        arrays = outputs.__array_namespace__()  # NumPy, or JAX inside a batch
        return outputs, arrays.concat([gradient, arrays.asarray([weights @ inner, weights.sum()])])

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        a, b = parameters[-2], parameters[-1]
        inner, rows = self._inner.jacobian(parameters[:-2], points)
        return a * inner + b, np.column_stack([a * rows, inner, np.ones(len(points))])

    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        return self._inner.compile(function)

"""A trainable scale and bias on any simulator's output: f = a · g + b."""

from collections.abc import Callable
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.protocol import Simulator


def inner_weights(parameters: Floats, slope: Floats, offset: Floats) -> tuple[Floats, Floats]:
    """The slope and offset that g has where f has these."""
    a, b = parameters[-2], parameters[-1]
    return slope * (a * a), (slope * b + offset) * a


def outer_results(
    parameters: Floats, inner: Floats, slope: Floats, offset: Floats
) -> tuple[Floats, Any, Any]:
    """f, and the derivatives by a and by b."""
    outputs = parameters[-2] * inner + parameters[-1]
    weights = slope * outputs + offset
    return outputs, (weights * inner).sum(), weights.sum()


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
        weights = inner_weights(parameters, slope, offset)
        inner, gradient = self._inner.gradient(parameters[:-2], points, *weights)
        outputs, by_a, by_b = outer_results(parameters, inner, slope, offset)
        arrays = outputs.__array_namespace__()  # NumPy, or JAX inside a batch
        return outputs, arrays.concat([gradient, arrays.asarray([by_a, by_b])])

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        a, b = parameters[-2], parameters[-1]
        inner, rows = self._inner.jacobian(parameters[:-2], points)
        return a * inner + b, np.column_stack([a * rows, inner, np.ones(len(points))])

    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        return self._inner.compile(function)

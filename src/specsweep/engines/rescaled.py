"""A trainable scale and bias on any simulator's output: f = a · g + b."""

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines import Function, Simulator


class Rescaled:
    """a and b are the last two parameters."""

    def __init__(self, inner: Simulator) -> None:
        self._inner = inner

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        a, b = parameters[-2:].tolist()
        outputs: Floats = a * self._inner.outputs(parameters[:-2], points) + b
        return outputs

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        a, b = parameters[-2:].tolist()
        inner, gradient = self._inner.gradient(
            parameters[:-2], points, slope * (a * a), (slope * b + offset) * a
        )
        outputs = a * inner + b
        weights = slope * outputs + offset
        return outputs, np.append(gradient, [weights @ inner, weights.sum()])

    def compile(self, function: Function) -> Function:
        return self._inner.compile(function)

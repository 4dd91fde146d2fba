"""One circuit, packed for the kernel."""

from functools import cached_property
from typing import Any

import numba
import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.lowering import lower
from specsweep.engines.numba.caching import MATRIX, VECTOR, entry_point
from specsweep.engines.numba.compiling import NOTHING, OnKernel, dense
from specsweep.engines.numba.kernel import Scratch, differentiate, evaluate
from specsweep.engines.numba.packing import pack


class NumbaSimulator(OnKernel):
    def __init__(self, circuit: Circuit, precision: str) -> None:
        self._n_parameters, self._n_features = circuit.n_parameters, circuit.n_features
        packed = pack(lower(circuit.light_cone))
        self._program = packed, Scratch.allocate(packed, circuit.n_features, precision)
        self._evaluate = self._bound(evaluate, VECTOR, MATRIX, *[VECTOR] * 4)

    def _bound(self, kernel: Any, *types: Any) -> Any:
        return entry_point(kernel, (*map(numba.typeof, self._program), *types))

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        parameters = dense(parameters, self._n_parameters)
        points, outputs = dense(points, len(points), self._n_features), np.empty(len(points))
        self._evaluate(*self._program, parameters, points, NOTHING, NOTHING, outputs, NOTHING)
        return outputs

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        count, parameters = len(points), dense(parameters, self._n_parameters)
        points = dense(points, count, self._n_features)
        slope, offset = dense(slope, count), dense(offset, count)
        outputs, gradient = np.empty(count), np.zeros(len(parameters))
        self._evaluate(*self._program, parameters, points, slope, offset, outputs, gradient)
        return outputs, gradient

    def _gradient_kernel(self) -> tuple[Any, tuple[Any, ...]]:
        return evaluate, self._program

    @cached_property
    def _differentiate(self) -> Any:
        return self._bound(differentiate, VECTOR, MATRIX, VECTOR, MATRIX)

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        count, parameters = len(points), dense(parameters, self._n_parameters)
        points = dense(points, count, self._n_features)
        outputs, columns = np.empty(count), np.zeros((len(parameters), count))
        self._differentiate(*self._program, parameters, points, outputs, columns)
        return outputs, columns.T

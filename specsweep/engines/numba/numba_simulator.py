"""One circuit, packed for the kernel."""

from functools import cache, cached_property
from typing import Any, cast

import numba
import numpy as np
from numba.extending import overload

from specsweep.arrays import Complexes, Floats, maths_of
from specsweep.circuits.gates import Circuit
from specsweep.circuits.lowering import lower
from specsweep.engines.numba.caching import compiled, entry_point
from specsweep.engines.numba.kernel import Scratch, differentiate, evaluate, final_states
from specsweep.engines.numba.packing import pack
from specsweep.engines.protocol import Function, Simulator

_NOTHING = np.empty(0)
_VECTOR, _MATRIX = numba.float64[::1], numba.float64[:, ::1]


@overload(maths_of, inline="always", strict=False)  # type: ignore[untyped-decorator]
def _maths_when_compiled(array: Any) -> Any:
    return lambda array: np


@cache
def _compiled(function: Any) -> Any:
    return compiled(function, error_model="numpy")


def _dense(array: Floats, *shape: int) -> Floats:
    """The kernel trusts its arguments: it would misread other strides, types or lengths."""
    dense = np.ascontiguousarray(array, np.float64)
    if dense.shape != shape:
        raise ValueError(f"the simulator needs an array of shape {shape}, got {dense.shape}")
    return dense


class NumbaSimulator(Simulator):
    def __init__(self, circuit: Circuit, precision: str) -> None:
        self._n_parameters, self._n_features = circuit.n_parameters, circuit.n_features
        packed = pack(lower(circuit.light_cone), circuit.n_features)
        self._program = packed, Scratch.allocate(packed, circuit.n_features, precision)
        self._evaluate = self._bound(evaluate, _VECTOR, _MATRIX, *[_VECTOR] * 4)

    def _bound(self, kernel: Any, *types: Any) -> Any:
        return entry_point(kernel, (*map(numba.typeof, self._program), *types))

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        parameters = _dense(parameters, self._n_parameters)
        points, outputs = _dense(points, len(points), self._n_features), np.empty(len(points))
        self._evaluate(*self._program, parameters, points, _NOTHING, _NOTHING, outputs, _NOTHING)
        return outputs

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        count, parameters = len(points), _dense(parameters, self._n_parameters)
        points = _dense(points, count, self._n_features)
        slope, offset = _dense(slope, count), _dense(offset, count)
        outputs, gradient = np.empty(count), np.zeros(len(parameters))
        self._evaluate(*self._program, parameters, points, slope, offset, outputs, gradient)
        return outputs, gradient

    @cached_property
    def _differentiate(self) -> Any:
        return self._bound(differentiate, _VECTOR, _MATRIX, _VECTOR, _MATRIX)

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        count, parameters = len(points), _dense(parameters, self._n_parameters)
        points = _dense(points, count, self._n_features)
        outputs, columns = np.empty(count), np.zeros((len(parameters), count))
        self._differentiate(*self._program, parameters, points, outputs, columns)
        return outputs, columns.T

    @cached_property
    def _final_states(self) -> Any:
        return self._bound(final_states, _MATRIX, _MATRIX, _MATRIX)

    def states(self, parameter_sets: Floats, point: Floats) -> Complexes:
        """The lowered program's final state at one point, for each row of parameters."""
        parameter_sets = _dense(parameter_sets, len(parameter_sets), self._n_parameters)
        point = _dense(point, 1, self._n_features)
        states = np.empty((len(parameter_sets), 2 * self._program[0].permutations.shape[1]))
        self._final_states(*self._program, parameter_sets, point, states)
        return states.view(complex)

    def compile(self, function: Function) -> Function:
        return cast(Function, _compiled(function))

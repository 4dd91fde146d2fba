"""The vectorised CPU engine: a Numba kernel with data points in the SIMD lanes."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from filelock import FileLock

from specsweep.arrays import Complexes, Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.lowering import lower
from specsweep.engines import Function
from specsweep.engines.numba.kernel import Scratch, evaluate, final_states
from specsweep.engines.numba.packing import pack

_NOTHING = np.empty(0)
_VECTOR, _MATRIX = numba.float64[::1], numba.float64[:, ::1]


@cache
def _entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    """The kernel for fixed types, which spares each call the typing of some twenty arrays."""
    # Processes that compile at once can pair one's cache index with the other's code.
    with FileLock(Path(dispatcher.stats.cache_path, "compile.lock")):
        return dispatcher.compile(signature)


@cache
def _compiled(function: Any) -> Any:
    return numba.njit(function, cache=True, error_model="numpy")


class Simulator:
    def __init__(self, circuit: Circuit, precision: str) -> None:
        packed = pack(lower(circuit.light_cone), circuit.n_features)
        self._program = packed, Scratch.allocate(packed, circuit.n_features, precision)
        self._evaluate = self._bound(evaluate, _VECTOR, _MATRIX, *[_VECTOR] * 4)

    def _bound(self, kernel: Any, *types: Any) -> Any:
        return _entry_point(kernel, (*map(numba.typeof, self._program), *types))

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        outputs = np.empty(len(points))
        self._evaluate(*self._program, parameters, points, _NOTHING, _NOTHING, outputs, _NOTHING)
        return outputs

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        outputs, gradient = np.empty(len(points)), np.zeros(len(parameters))
        self._evaluate(*self._program, parameters, points, slope, offset, outputs, gradient)
        return outputs, gradient

    @cached_property
    def _final_states(self) -> Any:
        return self._bound(final_states, _MATRIX, _MATRIX, _MATRIX)

    def states(self, parameter_sets: Floats, point: Floats) -> Complexes:
        """The lowered program's final state at one point, for each row of parameters."""
        states = np.empty((len(parameter_sets), 2 * self._program[0].permutations.shape[1]))
        self._final_states(*self._program, parameter_sets, point, states)
        return states.view(complex)

    def compile(self, function: Function) -> Function:
        return cast(Function, _compiled(function))

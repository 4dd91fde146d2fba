"""One circuit in the Pauli basis, where noise is exact and every shifted circuit comes at once."""

from typing import Any

import numba
import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.pauli_lowering import lower_to_paulis
from specsweep.engines.numba.caching import MATRICES, MATRIX, VECTOR, entry_point
from specsweep.engines.numba.compiling import NOTHING, OnKernel, dense
from specsweep.engines.numba.pauli_kernel import PauliScratch, evaluate
from specsweep.engines.numba.pauli_plan import Itinerary

_NO_POINTS = np.empty((2, 0, 0))


class PauliSimulator(OnKernel):
    def __init__(self, circuit: Circuit, precision: str) -> None:
        self._n_parameters, self._n_features = circuit.n_parameters, circuit.n_features
        self._plan = Itinerary.of(lower_to_paulis(circuit.light_cone))
        self._program = (
            self._plan.tables,
            PauliScratch.allocate(self._plan, self._n_features, precision),
        )
        own = map(numba.typeof, (*self._program, self._plan.forwards))
        types = MATRICES, VECTOR, MATRIX, *[VECTOR] * 4
        self._kernel = entry_point(evaluate, (*own, *types))

    def _evaluate(
        self,
        parameters: Floats,
        points: Floats,
        weights: tuple[Floats, Floats] = (NOTHING, NOTHING),
        gradient: Floats = NOTHING,
        by_point: Floats = _NO_POINTS,
    ) -> Floats:
        goes_back = gradient.size or by_point.size
        instructions = self._plan.there_and_back if goes_back else self._plan.forwards
        parameters = dense(parameters, self._n_parameters)
        points, outputs = dense(points, len(points), self._n_features), np.empty(len(points))
        self._kernel(
            *self._program, instructions, by_point, parameters, points, *weights, outputs, gradient
        )
        return outputs

    def _gradient_kernel(self) -> tuple[Any, tuple[Any, ...]]:
        return evaluate, (*self._program, self._plan.there_and_back, _NO_POINTS)

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        return self._evaluate(parameters, points)

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        weights = dense(slope, len(points)), dense(offset, len(points))
        gradient = np.zeros(self._n_parameters)
        return self._evaluate(parameters, points, weights, gradient), gradient

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        by_point = np.zeros((2, self._n_parameters, len(points)))
        return self._evaluate(parameters, points, by_point=by_point), by_point[0].T

    def shifted_outputs(self, parameters: Floats, points: Floats, count: int) -> Floats:
        """f is a + b cos θ + c sin θ, so f(θ ± π/2) = f + f″ ± f′."""
        by_point = np.zeros((2, self._n_parameters, len(points)))
        outputs = self._evaluate(parameters, points, by_point=by_point)
        slopes, curvatures = by_point[:, self._n_parameters - count :]
        middles = outputs + curvatures
        return np.vstack([outputs, middles + slopes, middles - slopes])

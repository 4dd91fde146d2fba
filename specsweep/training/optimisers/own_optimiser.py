"""A user's own optimiser, which is one function:

    def step(parameters, gradient, state, step, learning_rate) -> (parameters, state)

`state` is a dict of numbers and arrays that starts empty, and `step` counts from 1.
"""

from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.protocol import Simulator
from specsweep.errors import blamed_on
from specsweep.own_code.functions import OwnFunction
from specsweep.training.losses import Slope
from specsweep.training.optimisers.stepping import OptimiserState, Step, WithLearningRate

_ARGUMENTS = ("parameters", "gradient", "state", "step", "learning_rate")


def attach_optimiser(source: Any) -> OwnFunction:
    with blamed_on("optimizer"):
        return OwnFunction.read(source, _ARGUMENTS)


def _as_floats(value: Any) -> Floats:
    return np.array(value).astype(np.float64, casting="same_kind")


def _as_stored(value: Any) -> Any:
    """Just as it would be after being stored, so that a resumed run takes the same steps."""
    array = np.array(value)
    return array.astype(np.int64) if array.dtype.kind in "iu" else _as_floats(array)


class OwnOptimiser(WithLearningRate):
    function: OwnFunction

    def _checked(self, result: Any, shape: tuple[int, ...]) -> tuple[Floats, OptimiserState]:
        try:
            parameters, state = result
            if np.shape(parameters) == shape and all(isinstance(name, str) for name in state):
                return _as_floats(parameters), {name: _as_stored(state[name]) for name in state}
        except TypeError, ValueError:
            pass
        raise self.function.error(
            f"must return the parameters, of shape {shape}, and a dict of real numbers or arrays"
        )

    def stepper(self, simulator: Simulator) -> Step:
        call = self.function.loaded()

        def step(
            objective: Slope,
            parameters: Floats,
            state: OptimiserState,
            count: int,
            factor: float,
        ) -> tuple[Floats, Floats, OptimiserState]:
            outputs, gradient = objective.gradient(simulator, parameters)
            rate = self.learning_rate * factor
            result = call(parameters.copy(), gradient, state, count, rate)  # it may work in place
            return outputs, *self._checked(result, parameters.shape)

        return step

"""What an optimiser is: a starting state, and a function that takes one step."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.engines.protocol import Simulator
from specsweep.errors import Problem
from specsweep.parts import Part, Setting
from specsweep.training.losses import Loss, Slope

type OptimiserState = dict[str, Floats]
"""Named arrays that only their optimiser reads. They are stored, so that a run can go on."""

type Step = Callable[
    [Slope, Floats, OptimiserState, int, float], tuple[Floats, Floats, OptimiserState]
]
"""(objective, parameters, state, step from 1, the schedule's factor) → (outputs, parameters, state)

The outputs are those at the objective's nodes, before the step.
"""


class Optimiser(Part):
    moves_by_sign: ClassVar[bool] = False
    """Whether it moves each parameter at about one rate, which the forecast can predict."""
    needs_exact_derivatives: ClassVar[bool] = False
    gradients_per_step: ClassVar[int] = 1
    """What a step takes of the simulator, in gradients over the same points, rounded up."""

    def init(self, parameters: Floats) -> OptimiserState:
        return {}

    def stepper(self, simulator: Simulator) -> Step:
        raise NotImplementedError

    def conflicts_with(self, loss: Loss, n_batches: int) -> Iterable[Problem]:
        return ()

    def extra_cost(self, points: int, parameters: float) -> tuple[float, float]:
        """Seconds a step and bytes, beside those of the simulator."""
        return 0, 0


class WithLearningRate(Optimiser):
    """Only these take a schedule."""

    learning_rate: Annotated[float, Setting(values.positive, "The size of a step.")] = 5e-4


class FirstOrder(WithLearningRate):
    """Its step is one pure array function, which an engine may compile or run in batches:

        update(parameters, gradient, *moments, step, rate, *options) -> parameters, *moments

    The `moments` are arrays like the parameters, and start at zero. For more than arithmetic,
    use `arrays.maths_of(parameters)` in place of NumPy, since the arrays may be JAX's.
    """

    moments: ClassVar[tuple[str, ...]] = ()
    update: ClassVar[Any]

    @property
    def options(self) -> tuple[float, ...]:
        return ()

    def init(self, parameters: Floats) -> OptimiserState:
        return {name: np.zeros_like(parameters) for name in self.moments}

    def stepper(self, simulator: Simulator) -> Step:
        update, names, options = simulator.compile(self.update), self.moments, self.options
        rate = self.learning_rate

        def step(
            objective: Slope,
            parameters: Floats,
            state: OptimiserState,
            count: int,
            factor: float,
        ) -> tuple[Floats, Floats, OptimiserState]:
            outputs, gradient = objective.gradient(simulator, parameters)
            moments = map(state.get, names)
            moved = update(parameters, gradient, *moments, count, rate * factor, *options)
            return outputs, moved[0], dict(zip(names, moved[1:]))  # noqa: B905

        return step

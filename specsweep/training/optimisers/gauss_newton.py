"""Gauss–Newton with the damping of Levenberg and Marquardt.

With residuals r, scaled so that |r|² is the loss, and their Jacobian J, an epoch tries

    θ − Jᵀ (J Jᵀ + λ)⁻¹ r.

If the loss falls, the step is accepted and λ divided by 3. Otherwise λ is multiplied by 4 for
another try with the same Jacobian, and after eight tries the step is abandoned.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.engines.protocol import Simulator
from specsweep.errors import Problem
from specsweep.parts import Setting
from specsweep.training.losses import LeastSquares, Loss, Slope
from specsweep.training.optimisers.stepping import Optimiser, OptimiserState, Step

_TRIES = 8
_LEAST_DAMPING = 1e-12  # below it the system is singular
_MOST_DAMPING = 1e12  # above it no step moves


def _damped_steps(jacobian: Floats, residuals: Floats) -> Callable[[float], Floats]:
    """The step for any λ, solved among the points or the parameters, whichever are fewer."""
    among_points = jacobian.shape[0] <= jacobian.shape[1]
    square = jacobian @ jacobian.T if among_points else jacobian.T @ jacobian
    right = residuals if among_points else residuals @ jacobian

    def step(damping: float) -> Floats:
        solved: Any = np.linalg.solve(square + damping * np.eye(len(square)), right)
        return np.asarray(solved @ jacobian if among_points else solved)

    return step


def _step(
    simulator: Simulator,
    objective: Slope,
    parameters: Floats,
    state: OptimiserState,
    count: int,
    factor: float,
) -> tuple[Floats, Floats, OptimiserState]:
    assert isinstance(objective, LeastSquares)
    outputs, jacobian = simulator.jacobian(parameters, objective.nodes)
    jacobian *= np.reshape(objective.weights, (-1, 1))
    step, loss = _damped_steps(jacobian, objective.residuals(outputs)), objective.value(outputs)
    damping = max(float(state["damping"]), _LEAST_DAMPING)
    for _ in range(_TRIES):
        tried = parameters - step(damping)
        if objective.value(simulator.outputs(tried, objective.nodes)) < loss:
            return outputs, tried, {"damping": np.array(damping / 3)}
        if damping > _MOST_DAMPING:
            break
        damping *= 4
    return outputs, parameters, {"damping": np.array(damping)}


class GaussNewton(Optimiser):
    name = "gauss_newton"
    needs_exact_derivatives = True
    gradients_per_step = 2  # the Jacobian, and on average two tries at a third of that each

    damping: Annotated[float, Setting(values.positive, "The damping λ of the first step.")] = 0.01

    def init(self, parameters: Floats) -> OptimiserState:
        return {"damping": np.array(self.damping)}

    def stepper(self, simulator: Simulator) -> Step:
        return partial(_step, simulator)

    def conflicts_with(self, loss: Loss, n_batches: int) -> Iterator[Problem]:
        if not loss.is_quadratic:
            message = "gauss_newton minimises a sum of squares; use mse, or another optimizer"
            yield Problem(message, "loss", related=("optimizer",))
        if n_batches > 1:
            message = "gauss_newton judges each step by the loss over all points; use full"
            yield Problem(message, "batch_size", related=("optimizer",))

    def extra_cost(self, points: int, parameters: float) -> tuple[float, float]:
        fewer = min(points, parameters)
        algebra = 6e-11 * fewer * (points * parameters + fewer**2)
        seconds = 5e-5 + 2e-9 * points * parameters + algebra
        return seconds, 16 * points * parameters + 32 * fewer**2

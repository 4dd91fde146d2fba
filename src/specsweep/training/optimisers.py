"""Each optimiser is one pure array function, which NumPy runs and an engine may compile.

    update(parameters, first, second, gradient, step, rate, momentum) -> the first three

`first` and `second` are running moments that start at zero, and `step` counts from 1.
"""

from typing import TypeAlias

from specsweep.arrays import Floats

Update: TypeAlias = tuple[Floats, Floats, Floats]


def adam(
    parameters: Floats,
    first: Floats,
    second: Floats,
    gradient: Floats,
    step: int,
    rate: float,
    momentum: float,
) -> Update:
    """Kingma and Ba (2015), with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8. It ignores `momentum`."""
    first = 0.9 * first + 0.1 * gradient
    second = 0.999 * second + 0.001 * gradient * gradient
    unbias_first, unbias_second = 1 / (1 - 0.9**step), 1 / (1 - 0.999**step)
    direction = first * unbias_first / ((second * unbias_second) ** 0.5 + 1e-8)
    return parameters - rate * direction, first, second


def sgd(
    parameters: Floats,
    first: Floats,
    second: Floats,
    gradient: Floats,
    step: int,
    rate: float,
    momentum: float,
) -> Update:
    first = momentum * first + gradient
    return parameters - rate * first, first, second


OPTIMISERS = {"adam": adam, "sgd": sgd}

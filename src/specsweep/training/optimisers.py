"""Each optimiser is one pure array function, which NumPy runs and an engine may compile.

    update(parameters, first, second, gradient, step, rate, *options) -> the first three

`first` and `second` are running moments that start at zero, and `step` counts from 1.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import TypeAlias

from specsweep.arrays import Floats
from specsweep.settings import Settings

Update: TypeAlias = tuple[Floats, Floats, Floats]


def adam(
    parameters: Floats,
    first: Floats,
    second: Floats,
    gradient: Floats,
    step: int,
    rate: float,
    beta1: float,
    beta2: float,
    gain1: float,
    gain2: float,
) -> Update:
    """Kingma and Ba (2015), with ε = 1e-8. Each gain is 1 − β."""
    first = beta1 * first + gain1 * gradient
    second = beta2 * second + gain2 * gradient * gradient
    unbias_first, unbias_second = 1 / (1 - beta1**step), 1 / (1 - beta2**step)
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


OPTIMISERS: dict[str, Callable[..., Update]] = {"adam": adam, "sgd": sgd}


def options(settings: Settings) -> tuple[float, ...]:
    if settings.optimizer == "sgd":
        return settings.learning_rate, settings.momentum
    betas = settings.beta1, settings.beta2
    # In decimal, since 1 − 0.9 is not the float 0.1 that stored runs were trained with.
    gains = (float(1 - Decimal(repr(beta))) for beta in betas)
    return settings.learning_rate, *betas, *gains

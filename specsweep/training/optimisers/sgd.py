"""Gradient descent, with momentum."""

from typing import Annotated

from specsweep import values
from specsweep.arrays import Floats
from specsweep.parts import Setting
from specsweep.training.optimisers.stepping import FirstOrder


class Sgd(FirstOrder):
    name = "sgd"
    moments = ("first_moment",)

    momentum: Annotated[float, Setting(values.share, "v ← `momentum` · v + gradient.")] = 0.0

    @property
    def options(self) -> tuple[float, ...]:
        return (self.momentum,)

    @staticmethod
    def update(
        parameters: Floats,
        gradient: Floats,
        velocity: Floats,
        step: int,
        rate: float,
        momentum: float,
    ) -> tuple[Floats, Floats]:
        velocity = momentum * velocity + gradient
        return parameters - rate * velocity, velocity

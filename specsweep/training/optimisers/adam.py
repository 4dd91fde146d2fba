"""Adam (Kingma and Ba, 2015), with ε = 1e-8."""

from decimal import Decimal
from typing import Annotated

from specsweep import values
from specsweep.arrays import Floats
from specsweep.parts import Setting
from specsweep.training.optimisers.stepping import FirstOrder


class Adam(FirstOrder):
    name = "adam"
    moments = ("first_moment", "second_moment")
    moves_by_sign = True

    beta1: Annotated[
        float, Setting(values.share, "The decay rate of the gradient's running mean.")
    ] = 0.9
    beta2: Annotated[
        float,
        Setting(
            values.share,
            "The decay rate of the gradient's running mean square. PennyLane's Adam has 0.99.",
        ),
    ] = 0.999

    @property
    def options(self) -> tuple[float, ...]:
        # In decimal, since 1 − 0.9 is not the float 0.1 that stored runs were trained with.
        gains = (float(1 - Decimal(repr(beta))) for beta in (self.beta1, self.beta2))
        return self.beta1, self.beta2, *gains

    @staticmethod
    def update(
        parameters: Floats,
        gradient: Floats,
        first: Floats,
        second: Floats,
        step: int,
        rate: float,
        beta1: float,
        beta2: float,
        gain1: float,
        gain2: float,
    ) -> tuple[Floats, Floats, Floats]:
        first = beta1 * first + gain1 * gradient
        second = beta2 * second + gain2 * gradient * gradient
        unbias_first, unbias_second = 1 / (1 - beta1**step), 1 / (1 - beta2**step)
        direction = first * unbias_first / ((second * unbias_second) ** 0.5 + 1e-8)
        return parameters - rate * direction, first, second

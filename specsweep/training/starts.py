"""How the initial angles are drawn."""

from typing import Annotated

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.parts import Part, Setting, by_name


class Start(Part):
    @property
    def is_random(self) -> bool:
        return True

    def draw(self, generator: np.random.Generator, count: int) -> Floats:
        raise NotImplementedError


class Normal(Start):
    name = "normal"

    init_std: Annotated[
        float,
        Setting(lambda value: values.non_negative(values.angle(value)), "The angles' spread, σ."),
    ] = 1.0

    @property
    def is_random(self) -> bool:
        return self.init_std > 0

    def draw(self, generator: np.random.Generator, count: int) -> Floats:
        return generator.normal(0, self.init_std, count)


class Uniform(Start):
    name = "uniform"

    def draw(self, generator: np.random.Generator, count: int) -> Floats:
        return generator.uniform(0, 2 * np.pi, count)


STARTS: dict[str, type[Start]] = by_name(Normal, Uniform)

"""What training needs of a model, whether it is a circuit or a classical one."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from specsweep.arrays import Floats
from specsweep.circuits.sizes import Size
from specsweep.circuits.spectrum import Band
from specsweep.parts import Part


class Learner(Part):
    size_settings: ClassVar[tuple[str, ...]]
    """Those to change if it is too large."""
    reads_start: ClassVar[bool] = True
    """Whether `init` says how its parameters are drawn."""

    n_features: int

    @property
    def size(self) -> Size:
        raise NotImplementedError

    @property
    def n_drawn(self) -> int:
        """The parameters that start at random. They come first."""
        raise NotImplementedError

    @property
    def other_parameters(self) -> list[float]:
        """The starting values of the rest."""
        return []

    @property
    def n_two_qubit_gates(self) -> int:
        return 0

    @property
    def n_inputs(self) -> int:
        return self.n_features

    def inputs(self, x: Floats) -> Floats:
        """What its simulator takes for some points."""
        return x

    @property
    def band(self) -> Band:
        """If it is finite, few nodes can stand for all points."""
        return Band()

    def can_reach(self, frequency: Sequence[float]) -> bool:
        """Whether it can express a frequency, in cycles along each feature."""
        return True

    @property
    def output_range(self) -> tuple[float, float]:
        """The least and the most that it can give without noise."""
        return -math.inf, math.inf

    @property
    def notes(self) -> list[str]:
        """What a user must know about how it was made."""
        return []

    def weights(self, parameters: Floats) -> Any:
        """Flat parameters in the form that the user knows."""
        return parameters

    @property
    def has_random_layout(self) -> bool:
        return False

    def with_layout(self, seed: int) -> Self:
        return self

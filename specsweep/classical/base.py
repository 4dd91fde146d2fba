"""What the classical models share."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.circuits.learner import Learner
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.sizes import Size
from specsweep.engines.protocol import Engine, Simulator
from specsweep.parts import Follows, Part, Setting


def _width(value: Any) -> int | None:
    return None if values.is_word(value, "auto") else values.whole(1, 100_000)(value)


Width = Annotated[
    int | None,
    Setting(
        _width,
        "The units in each hidden layer of a network, by default as many as give it about the "
        "circuit's parameters. For `fourier`, how many frequencies to draw, by default all.",
        Follows("`auto`", lambda known: None),
    ),
]


class Quantum(Part):
    """The choice of no classical model."""

    name = "circuit"


class Classical(Learner):
    size_settings: ClassVar[tuple[str, ...]] = ("width",)
    read_of_circuit: ClassVar[frozenset[str]] = frozenset()
    """The circuit's settings that have an effect on it."""
    takes_precision: ClassVar[bool] = False

    beside: CircuitModel
    """The circuit that the run's settings describe."""
    is_squashed: bool
    """For classes: its output z becomes tanh z, so that the second has the chance 1/(1 + e^−2z)."""

    def simulator(self, precision: str) -> Simulator:
        raise NotImplementedError

    def draw(self, generator: np.random.Generator) -> Floats:
        """Starting parameters, unless it `reads_start`."""
        raise NotImplementedError

    @property
    def size(self) -> Size:
        no_circuit = Size._make([0] * len(Size._fields))
        return no_circuit._replace(parameters=self.n_drawn, reach=math.inf)

    @property
    def output_range(self) -> tuple[float, float]:
        return (-1, 1) if self.is_squashed else super().output_range


class MatrixEngine(Engine):
    """The costs of a classical model, which brings its own simulator."""

    name = "classical"
    takes_shortcuts = False

    def exact(self) -> Engine:
        return MatrixEngine()

    def gradient_seconds(self, size: Size, points: int, *, evenly_spaced: bool = False) -> float:
        return 3e-5 + size.parameters * (5e-9 + 2e-10 * points)

    def memory_bytes(self, size: Size, points: int) -> float:
        return 200 * size.parameters + 100 * points * math.sqrt(size.parameters)

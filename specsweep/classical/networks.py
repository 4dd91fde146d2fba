"""Fully connected networks. Parameters are each layer's matrix [inputs, units], then its bias."""

import itertools
import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.circuits.weights import by_name
from specsweep.classical.base import Classical, Width
from specsweep.engines.protocol import Simulator
from specsweep.parts import Setting

SIREN_FACTOR = 30
_NARROWEST = 4


class Network(Classical):
    size_settings = ("width", "depth")
    reads_start = False
    takes_precision = True
    activation: ClassVar[str]

    width: Width
    depth: Annotated[int, Setting(values.whole(1, 100), "The hidden layers of a network.")] = 3

    def _layers(self, width: int) -> list[tuple[int, int]]:
        return list(itertools.pairwise([self.n_features, *[width] * self.depth, 1]))

    def _count(self, width: int) -> int:
        return sum((inputs + 1) * units for inputs, units in self._layers(width))

    def canonical(self) -> Self:
        if self.width:
            return self
        wanted = self.beside.size.parameters
        wider = next(width for width in itertools.count(2) if self._count(width) >= wanted)
        return replace(
            self, width=min(wider - 1, wider, key=lambda w: abs(self._count(w) - wanted))
        )

    @property
    def notes(self) -> list[str]:
        if self.width is None or self.width >= _NARROWEST:
            return []
        return [
            f"a network of width {self.width} can learn little, so beating it says little; "
            "set a larger width"
        ]

    @property
    def layers(self) -> list[tuple[int, int]]:
        assert self.width is not None
        return self._layers(self.width)

    @property
    def n_drawn(self) -> int:
        return sum((inputs + 1) * units for inputs, units in self.layers)

    def weights(self, parameters: Any) -> Any:
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, (inputs, units) in enumerate(self.layers):
            shapes |= {f"matrix_{layer}": (inputs, units), f"bias_{layer}": (units,)}
        return by_name(parameters, shapes)

    def matrix_bound(self, layer: int, inputs: int) -> float:
        return 1 / math.sqrt(inputs)

    def draw(self, generator: np.random.Generator) -> Floats:
        """Uniformly, as PyTorch's linear layers start."""
        bounds = []
        for layer, (inputs, units) in enumerate(self.layers):
            bounds.append(np.full(inputs * units, self.matrix_bound(layer, inputs)))
            bounds.append(np.full(units, 1 / math.sqrt(inputs)))
        return np.asarray(generator.uniform(-1, 1, self.n_drawn) * np.concatenate(bounds))

    def simulator(self, precision: str) -> Simulator:
        from specsweep.classical.jax_network import NetworkForm, NetworkSimulator

        form = NetworkForm(tuple(self.layers), self.activation, self.is_squashed, precision)
        return NetworkSimulator(form)


class Mlp(Network):
    name = "mlp"
    activation = "relu"


class Siren(Network):
    """Sitzmann, Martel, Bergman, Lindell and Wetzstein (2020): each unit is sin(30 z)."""

    name = "siren"
    activation = "sine"

    def matrix_bound(self, layer: int, inputs: int) -> float:
        return math.sqrt(6 / inputs) / SIREN_FACTOR if layer else 1 / inputs

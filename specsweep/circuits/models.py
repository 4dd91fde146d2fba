"""The part that says which circuit a run trains."""

from functools import lru_cache
from typing import Annotated, ClassVar, Self

from specsweep import values
from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size
from specsweep.parts import Part, Setting

InputScale = Annotated[
    float,
    Setting(
        values.angle,
        "The circuit gets `input_scale` · x. At `2pi` the built-in one is periodic on [0, 1).",
    ),
]


class CircuitModel(Part):
    """Parameters are the angles, then any trainable scales, then any output scale and bias."""

    size_settings: ClassVar[tuple[str, ...]]
    """Those to change if the circuit is too large."""

    n_features: int
    input_scale: InputScale = 1.0
    trainable_output: Annotated[
        bool, Setting(values.switch, "Trains a and b in a·f + b, from 1 and 0.")
    ] = False

    def build(self) -> Circuit:
        raise NotImplementedError

    def estimate_size(self) -> Size:
        return Size.of(self.gates)

    @property
    def initial_scales(self) -> tuple[float, ...]:
        return ()

    @property
    def has_random_layout(self) -> bool:
        return False

    def with_layout(self, seed: int) -> Self:
        return self

    @property
    def gates(self) -> Circuit:
        return _built(self)

    @property
    def size(self) -> Size:
        return _sized(self)


@lru_cache(maxsize=16)
def _built(model: CircuitModel) -> Circuit:
    return model.build()


@lru_cache(maxsize=4096)
def _sized(model: CircuitModel) -> Size:
    return model.estimate_size()

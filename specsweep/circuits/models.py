"""The part that says which circuit a run trains."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

from specsweep import values
from specsweep.arrays import Floats
from specsweep.circuits.formulas import Formula, affine
from specsweep.circuits.gates import Angle, Channel, Circuit, Monomial, PauliTerm
from specsweep.circuits.learner import Learner
from specsweep.circuits.noise import WithNoise
from specsweep.circuits.observables import value_range
from specsweep.circuits.sizes import Size
from specsweep.circuits.spectrum import Band, band_of, can_reach
from specsweep.parts import Setting

InputScale = Annotated[
    float,
    Setting(
        values.angle,
        "The circuit gets u = `input_scale` · x + `input_shift`. At `2pi` the built-in one is "
        "periodic on [0, 1).",
    ),
]
InputShift = Annotated[
    float, Setting(values.angle, "The constant that is added to `input_scale` · x.")
]


class CircuitModel(WithNoise, Learner):
    """Parameters are the angles, then any trainable scales, then any output scale and bias."""

    input_scale: InputScale = 1.0
    input_shift: InputShift = 0.0
    trainable_output: Annotated[
        bool, Setting(values.switch, "Makes the output a·f + b, and trains a and b from 1 and 0.")
    ] = False

    def build(self) -> Circuit:
        """As a function of x, and so with `input_scale` and `input_shift` in it."""
        raise NotImplementedError

    def linear_term(self, coefficient: float, parameter: int, feature: int) -> Angle:
        """coefficient · θ[parameter] · u[feature]"""
        term = Monomial(coefficient * self.input_scale, parameter, feature)
        if not self.input_shift:
            return (term,)
        return Monomial(coefficient * self.input_shift, parameter), term

    def u(self, feature: int) -> Formula:
        return affine(feature, self.input_scale, self.input_shift)

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return self.written.formulas

    @property
    def measured(self) -> tuple[PauliTerm, ...]:
        return self.written.observable

    @property
    def output_range(self) -> tuple[float, float]:
        return (-math.inf, math.inf) if self.trainable_output else value_range(self.measured)

    @property
    def n_drawn(self) -> int:
        return self.written.n_parameters - len(self.initial_scales)

    @property
    def other_parameters(self) -> list[float]:
        return [*self.initial_scales, *([1.0, 0.0] if self.trainable_output else [])]

    @property
    def n_two_qubit_gates(self) -> int:
        """As `show` draws them. A gate on more qubits counts once."""
        gates = (gate for gate in self.written.gates if not isinstance(gate, Channel))
        return sum(len(gate.qubits) > 1 for gate in gates)

    @property
    def n_inputs(self) -> int:
        return self.n_features + len(self.formulas)

    def inputs(self, x: Floats) -> Floats:
        return self.written.inputs(x)

    @property
    def band(self) -> Band:
        return band_of(self.gates)

    def can_reach(self, frequency: Sequence[float]) -> bool:
        return can_reach(self.gates, frequency)

    def estimate_size(self) -> Size:
        return Size.of(self.gates)

    @property
    def initial_scales(self) -> tuple[float, ...]:
        return ()

    @property
    def written(self) -> Circuit:
        """Without the noise that the settings add."""
        return _built(self)

    @property
    def gates(self) -> Circuit:
        return _with_noise(self) if self.rates else self.written

    @property
    def size(self) -> Size:
        return _sized(self)


@lru_cache(maxsize=16)
def _built(model: CircuitModel) -> Circuit:
    return model.build()


@lru_cache(maxsize=16)
def _with_noise(model: CircuitModel) -> Circuit:
    return model.with_noise(model.written)


@lru_cache(maxsize=4096)
def _sized(model: CircuitModel) -> Size:
    return model.estimate_size()

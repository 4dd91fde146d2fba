"""The built-in family: U = W_L S(x) W_{L−1} … S(x) W_0, with trainable blocks W and encodings S."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from specsweep import limits, values
from specsweep.circuits.family.ansatzes import ANSATZES, OWN_ENTANGLERS, block_gates
from specsweep.circuits.family.encodings import ENCODINGS, SCALES, Generator, generators
from specsweep.circuits.family.entanglement import (
    ENTANGLERS,
    LAYOUTS,
    entangled_pairs,
    random_pairs,
)
from specsweep.circuits.formulas import Formula
from specsweep.circuits.gates import (
    ABSENT,
    Angle,
    Circuit,
    Clifford,
    Gate,
    Monomial,
    PauliTerm,
    Rotation,
    scaled,
)
from specsweep.circuits.models import CircuitModel, InputScale, InputShift
from specsweep.circuits.observables import parse_observable, read_observable
from specsweep.circuits.sizes import Size
from specsweep.errors import Problem
from specsweep.parts import Follows, Setting
from specsweep.values import length_conflicts, name, name_or_list, whole

_SAMPLED_LAYERS = 30
_FEW_QUBITS = 10


def _scale_or_row(value: Any) -> Any:
    if values.is_list(value):
        return values.list_of(values.angle, "[1, 3]")(value)
    return values.angle(value)


def _pair(value: Any) -> tuple[int, int]:
    if not values.is_list(value) or len(value) != 2 or value[0] == value[1]:
        raise values.needs("[control, target] pairs of two different qubits", value)
    control, target = map(whole(0, limits.QUBITS - 1), value)
    return control, target


class Reuploading(CircuitModel):
    size_settings = ("n_qubits", "n_layers")

    layout_seed: int = 0
    n_qubits: Annotated[int, Setting(whole(1, limits.QUBITS), "The number of qubits.")] = 5
    n_layers: Annotated[int, Setting(whole(0, limits.LAYERS), "The number of encoding layers.")] = (
        20
    )
    ansatz: Annotated[str, Setting(name(ANSATZES), "The name of the trainable block.")] = "ry_rx"
    encoding: Annotated[
        Any,
        Setting(
            name_or_list(ENCODINGS, _scale_or_row, "[1, 3, 9]"),
            "The scale of qubit q: `constant` (1), `linear` (q + 1), `binary` (2^q) or "
            "`exponential` (3^q); a list of scales, or one such list a layer; or `golomb`.",
        ),
    ] = "constant"
    encoding_axis: Annotated[
        str, Setting(name("xyz"), "The axis of the encoding gates: `x`, `y` or `z`.")
    ] = "x"
    layer_scales: Annotated[
        str | tuple[float, ...],
        Setting(
            name_or_list(SCALES, values.angle, "[1, 2]"),
            "A factor on the scales of each layer, by the four names of `encoding` or as a list.",
        ),
    ] = "constant"
    input_scale: InputScale = 1.0
    input_shift: InputShift = 0.0
    input_map: Annotated[
        str,
        Setting(
            name(["none", "arccos", "arcsin"]),
            "`arccos` or `arcsin` is applied to u, which must then lie in [−1, 1].",
        ),
    ] = "none"
    trainable_scales: Annotated[
        bool, Setting(values.switch, "Trains the scale of each encoding gate.")
    ] = False
    entanglement: Annotated[
        str | tuple[tuple[int, int], ...],
        Setting(
            name_or_list([*LAYOUTS, "random"], _pair, "[[0, 1], [1, 2]]"),
            "The name of a layout, or a list of [control, target] pairs.",
        ),
    ] = "ladder"
    n_entanglers: Annotated[
        int,
        Setting(
            whole(0, 1000),
            "The gates in a block under `entanglement: random`.",
            Follows("`n_qubits` − 1", lambda known: known.n_qubits - 1),
        ),
    ]
    entangler: Annotated[str, Setting(name(ENTANGLERS), "The entangling gate: `cnot` or `cz`.")] = (
        "cnot"
    )
    observable: Annotated[
        str,
        Setting(
            read_observable,
            "A Pauli word such as `Z0 Z1`, or a weighted sum such as `0.5 Z0 - 0.5 X1`.",
        ),
    ] = "Z0"

    def conflicts(self) -> Iterator[Problem]:
        rows = self._encoding_rows
        if rows:
            layers = "n_layers (one list a layer)"
            yield from length_conflicts("encoding", rows, self.n_layers, layers)
        for row in rows or [self.encoding]:
            yield from length_conflicts("encoding", row, self.n_qubits, "n_qubits")
        if rows and len(rows) < len(self.encoding):
            yield Problem("needs all numbers, or one list for each layer", "encoding")
        named = self.layer_scales
        yield from length_conflicts("layer_scales", named, self.n_layers, "n_layers")
        if isinstance(named, str) and SCALES[named](min(self.n_layers, 99)) > 1e15:
            message = "makes scales past 1e15, whose angles are all rounding; lower n_layers"
            yield Problem(message, "layer_scales")

        pairs = () if isinstance(self.entanglement, str) else self.entanglement
        measured = (term.qubits for term in parse_observable(self.observable))
        for key, groups in (("entanglement", pairs), ("observable", measured)):
            highest = max((qubit for group in groups for qubit in group), default=0)
            if highest >= self.n_qubits:
                message = f"qubit {highest} does not exist with n_qubits {self.n_qubits}"
                remedy = f"use qubits 0 to {self.n_qubits - 1}, or raise n_qubits"
                yield Problem(f"{message}; {remedy}", key)

    def idle(self) -> Iterator[str]:
        yield from super().idle()
        if self.n_layers == 0:
            yield from ("encoding", "encoding_axis", "layer_scales")
            yield from ("trainable_scales", "input_scale", "input_shift", "input_map")
        if self.n_layers == 1 and isinstance(self.layer_scales, str):
            yield "layer_scales"
        if not self._has_layout:
            yield from ("entanglement", "entangler")
        if self.entanglement == "none" or (self.has_random_layout and self.n_entanglers == 0):
            yield "entangler"
        if not self.has_random_layout:
            yield "n_entanglers"

    @property
    def _encoding_rows(self) -> list[tuple[float, ...]]:
        return [row for row in self.encoding if isinstance(row, tuple)]

    @property
    def _has_layout(self) -> bool:
        return self.n_qubits > 1 and self.ansatz not in OWN_ENTANGLERS

    @property
    def has_random_layout(self) -> bool:
        return self._has_layout and self.entanglement == "random"

    def with_layout(self, seed: int) -> Self:
        return replace(self, layout_seed=seed) if self.has_random_layout else self

    @property
    def initial_scales(self) -> tuple[float, ...]:
        """By layer and qubit."""
        if not self.trainable_scales:
            return ()
        return tuple(g.scale for layer in range(self.n_layers) for g in self._generators(layer))

    @property
    def formulas(self) -> tuple[Formula, ...]:
        if self.input_map == "none":
            return ()
        return tuple((self.input_map, self.u(feature)) for feature in range(self.n_features))

    @property
    def measured(self) -> tuple[PauliTerm, ...]:
        return parse_observable(self.observable)

    def _generators(self, layer: int) -> list[Generator]:
        named = self.layer_scales
        factor = SCALES[named](layer) if isinstance(named, str) else named[layer]
        made = generators(self.encoding, self.n_qubits, self.n_features, layer)
        return [generator._replace(scale=generator.scale * factor) for generator in made]

    def _encoding(self, layer: int, first_scale: int) -> Iterator[Gate]:
        made = self._generators(layer)
        # With fewer generators than features, the next layer goes on where this one ends.
        start = layer * len(made) if len(made) < self.n_features else 0
        for index, (scale, terms) in enumerate(made):
            feature, parameter = (start + index) % self.n_features, ABSENT
            if self.trainable_scales:
                scale, parameter = 1.0, first_scale + layer * len(made) + index
            for weight, qubits in terms:
                if self.formulas:
                    angle: Angle = (Monomial(scale * weight, parameter, self.n_features + feature),)
                else:
                    angle = scaled(self.linear_term(scale, parameter, feature), weight)
                yield Rotation(self.encoding_axis.upper() * len(qubits), qubits, angle)

    def _entanglers(self, block: int) -> list[Gate]:
        if not self._has_layout:
            return []
        if self.has_random_layout:
            pairs = random_pairs(self.n_qubits, block, self.n_entanglers, self.layout_seed)
        else:
            pairs = entangled_pairs(self.entanglement, self.n_qubits, block)
        return [Clifford(ENTANGLERS[self.entangler], pair) for pair in pairs]

    def build(self) -> Circuit:
        blocks, n_parameters = [], 0
        for block in range(self.n_layers + 1):
            gates, count = block_gates(self.ansatz, self.n_qubits, block, n_parameters)
            blocks.append(gates + self._entanglers(block))
            n_parameters += count
        gates = blocks[0]
        for layer, following in enumerate(blocks[1:]):
            gates += [*self._encoding(layer, n_parameters), *following]
        n_parameters += len(self.initial_scales)
        return Circuit(
            self.n_qubits, n_parameters, tuple(gates), self.measured, self.n_features, self.formulas
        )

    def estimate_size(self) -> Size:
        """Equal layers add equal amounts, once the light cone has stopped widening."""
        if self.layout_seed and self.n_qubits <= _FEW_QUBITS:  # one layout speaks for the others
            return self.with_layout(0).size
        depth, has_equal_layers = _SAMPLED_LAYERS, not self._encoding_rows
        while has_equal_layers and self.layer_scales == "constant" and 3 * depth < self.n_layers:
            near = replace(self, n_layers=depth).size
            # The slowest layout, the cascade, takes in a qubit in fewer than n layers.
            if near.felt_qubits == near.qubits or depth >= near.qubits**2:
                far, steps = replace(self, n_layers=2 * depth).size, self.n_layers / depth - 1
                grown = zip(near, far, strict=True)
                return Size._make(a if a == b else a + steps * (b - a) for a, b in grown)
            depth *= 2
        return Size.of(self.gates)

"""The built-in family: U = W_L S(x) W_{L−1} … S(x) W_0, with trainable blocks W and encodings S."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from specsweep.attachments import Attachment
from specsweep.circuits import serial
from specsweep.circuits.ansatzes import OWN_ENTANGLERS, block_gates
from specsweep.circuits.encodings import SCALES, Generator, generators
from specsweep.circuits.entanglement import ENTANGLERS, entangled_pairs, random_pairs
from specsweep.circuits.gates import ABSENT, Circuit, Clifford, Gate, Monomial, Rotation
from specsweep.circuits.observables import parse_observable


class Blueprint(NamedTuple):
    """The settings that decide the gates, under the same names. A `circuit` replaces most."""

    circuit: Attachment | None
    n_qubits: int
    n_layers: int
    n_features: int
    ansatz: str
    encoding: Any
    encoding_axis: str
    layer_scales: str | tuple[float, ...]
    input_scale: float
    trainable_scales: bool
    entanglement: str | tuple[tuple[int, int], ...]
    n_entanglers: int
    entangler: str
    observable: str
    layout_seed: int


def _layer(blueprint: Blueprint, layer: int) -> list[Generator]:
    named = blueprint.layer_scales
    factor = SCALES[named](layer) if isinstance(named, str) else named[layer]
    made = generators(blueprint.encoding, blueprint.n_qubits, blueprint.n_features, layer)
    return [generator._replace(scale=generator.scale * factor) for generator in made]


def initial_scales(blueprint: Blueprint) -> list[float]:
    """Where trainable scales start. They follow the blocks' parameters, by layer and qubit."""
    if blueprint.circuit or not blueprint.trainable_scales:
        return []
    return [g.scale for layer in range(blueprint.n_layers) for g in _layer(blueprint, layer)]


def _encoding(blueprint: Blueprint, layer: int, first_scale: int) -> list[Gate]:
    made, gates = _layer(blueprint, layer), list[Gate]()
    # With fewer generators than features, the next layer goes on where this one ends.
    start = layer * len(made) if len(made) < blueprint.n_features else 0
    for index, (scale, terms) in enumerate(made):
        feature, parameter = (start + index) % blueprint.n_features, ABSENT
        if blueprint.trainable_scales:
            scale, parameter = 1.0, first_scale + layer * len(made) + index
        for weight, qubits in terms:
            angle = (Monomial(blueprint.input_scale * scale * weight, parameter, feature),)
            gates.append(Rotation(blueprint.encoding_axis.upper() * len(qubits), qubits, angle))
    return gates


def _entanglers(blueprint: Blueprint, block: int) -> list[Gate]:
    if blueprint.ansatz in OWN_ENTANGLERS or blueprint.n_qubits == 1:
        return []
    if blueprint.entanglement == "random":
        count, seed = blueprint.n_entanglers, blueprint.layout_seed
        pairs = random_pairs(blueprint.n_qubits, block, count, seed)
    else:
        pairs = entangled_pairs(blueprint.entanglement, blueprint.n_qubits, block)
    return [Clifford(ENTANGLERS[blueprint.entangler], pair) for pair in pairs]


def _with_input_scale(circuit: Circuit, factor: float) -> Circuit:
    def rescaled(term: Monomial) -> Monomial:
        return term if term.feature == ABSENT else term._replace(coefficient=term[0] * factor)

    gates = (
        gate._replace(angle=tuple(map(rescaled, gate.angle)))
        if isinstance(gate, Rotation)
        else gate
        for gate in circuit.gates
    )
    return replace(circuit, gates=tuple(gates))


@lru_cache(maxsize=16)
def build_circuit(blueprint: Blueprint) -> Circuit:
    if blueprint.circuit:
        traced = serial.from_json(blueprint.circuit.content.decode())
        return _with_input_scale(traced, blueprint.input_scale)
    blocks, n_parameters = [], 0
    for block in range(blueprint.n_layers + 1):
        gates, count = block_gates(blueprint.ansatz, blueprint.n_qubits, block, n_parameters)
        blocks.append(gates + _entanglers(blueprint, block))
        n_parameters += count
    gates = blocks[0]
    for layer, following in enumerate(blocks[1:]):
        gates += _encoding(blueprint, layer, n_parameters) + following
    n_parameters += len(initial_scales(blueprint))
    observable = parse_observable(blueprint.observable)
    return Circuit(blueprint.n_qubits, n_parameters, tuple(gates), observable, blueprint.n_features)


def gates_of(blueprint: Blueprint) -> tuple[Circuit, tuple[float, ...]]:
    """All that a blueprint amounts to: blueprints that agree in this make one model."""
    return build_circuit(blueprint), tuple(initial_scales(blueprint))

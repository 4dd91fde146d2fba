"""What the cost of simulating a circuit depends on."""

from typing import NamedTuple

from specsweep.circuits.gates import Circuit, reads_input
from specsweep.circuits.lowering import lower
from specsweep.circuits.spectrum import highest_frequency


class Size(NamedTuple):
    """Of the circuit as written, and of its light cone once lowered."""

    qubits: int
    gates: float
    parameters: float
    encodings: float
    felt_qubits: int
    rotations: float
    mixes: float
    reach: float  # the highest frequency

    @classmethod
    def of(cls, circuit: Circuit) -> "Size":
        program = lower(circuit.light_cone)
        return cls(
            qubits=circuit.n_qubits,
            gates=len(circuit.gates),
            parameters=circuit.n_parameters,
            encodings=sum(reads_input(gate.angle) for gate in circuit.rotations),
            felt_qubits=program.n_qubits,
            rotations=sum(len(stage.rotations) for stage in program.stages),
            mixes=len(program.stages),
            reach=highest_frequency(circuit),
        )

"""What the cost of simulating a circuit depends on."""

from typing import NamedTuple

from specsweep.circuits.gates import Circuit, reads_input
from specsweep.circuits.lowering import lower
from specsweep.circuits.pauli_lowering import lower_to_paulis
from specsweep.circuits.spectrum import Band, band_of


class Size(NamedTuple):
    """Of the circuit as written, and of its light cone once lowered."""

    qubits: int
    gates: float
    parameters: float
    encodings: float
    felt_qubits: int
    channels: float  # if any are felt, the next three are those of the Pauli basis
    rotations: float  # the passes over the state for one qubit
    mixes: float  # the passes for all others
    different_mixes: float  # the tables that those need
    reach: float  # the highest frequency
    spacing: float  # between frequencies, or 0 if they share no period

    @property
    def band(self) -> Band:
        return Band(self.reach, self.spacing)

    @property
    def seconds_a_point(self) -> float:
        """Roughly, for a gradient. It is the same on every machine, since numbers hang on it."""
        numbers = (4.0 if self.channels else 2.0) ** self.felt_qubits
        return 4e-10 * (numbers + 4) * (self.rotations + 3 * self.mixes + 3)

    @classmethod
    def of(cls, circuit: Circuit) -> Size:
        felt, band = circuit.light_cone, band_of(circuit)
        mixes: float
        if felt.n_channels:
            stages = lower_to_paulis(felt).stages
            rotations = sum(len(stage.blocks) for stage in stages)
            mixes = sum(stage.thickness for stage in stages)
            different_mixes = sum({stage.mix: stage.thickness for stage in stages}.values())
        else:
            program = lower(felt)
            rotations = sum(len(stage.rotations) for stage in program.stages)
            mixes = len(program.stages)
            different_mixes = len({stage.input_phases for stage in program.stages})
        return cls(
            qubits=circuit.n_qubits,
            gates=len(circuit.gates),
            parameters=circuit.n_parameters,
            encodings=sum(reads_input(gate.angle) for gate in circuit.rotations),
            felt_qubits=felt.n_qubits,
            channels=felt.n_channels,
            rotations=rotations,
            mixes=mixes,
            different_mixes=different_mixes,
            reach=band.highest,
            spacing=band.spacing,
        )

"""PennyLane's lightning.qubit, which is also the reference that every run is checked on."""

from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size
from specsweep.engines.protocol import Engine, Simulator

# Index qubits save Python's cost for each gate. Past this size the extra gates cost more.
_SHARED_QUBITS = 13


def index_qubits(n_qubits: int, points: int) -> int:
    """How many are added, so that evenly spaced points share a state vector."""
    return max(0, min((points - 1).bit_length(), _SHARED_QUBITS - n_qubits))


class LightningEngine(Engine):
    name = "lightning"
    takes_shortcuts = False
    takes_noise = False

    def simulator(self, circuit: Circuit) -> Simulator:
        from specsweep.engines.lightning.lightning_simulator import LightningSimulator

        return LightningSimulator(circuit.without_channels, self.precision)

    def gradient_seconds(self, size: Size, points: int, *, evenly_spaced: bool = False) -> float:
        bits = index_qubits(size.qubits, points) if evenly_spaced else 0
        gates, executions = size.gates + bits * size.encodings, -(-points >> bits)
        return executions * (1e-3 + gates * (1e-5 + 1.6e-9 * 2.0 ** (size.qubits + bits)))

    def memory_bytes(self, size: Size, points: int) -> float:
        return (200 << size.qubits) + 3000 * size.gates


REFERENCE = LightningEngine()

"""The JAX engine, for GPUs. It needs only NumPy and JAX, and leaves JAX's settings alone."""

from collections.abc import Hashable, Sequence

from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size
from specsweep.engines.numba import EXACT
from specsweep.engines.protocol import BatchedRun, Engine, RunBatch, Simulator


def device_bytes(stages: float, amplitudes: int, points: int) -> float:
    """Both states, their temporaries and input phases at each point, and each stage's tables."""
    return (320 * points + 1024 * stages) * amplitudes


def _noisy_point_bytes(stages: float, qubits: int) -> float:
    """A state for each stage, and the temporaries of one stage, in the Pauli basis."""
    return 8 * (stages + 8 * qubits + 16) * 4.0**qubits + 4000 * stages * qubits


def noisy_points_at_once(stages: float, qubits: int) -> int:
    return max(1, int(2**27 // _noisy_point_bytes(stages, qubits)))


def noisy_bytes(stages: float, qubits: int, points: int) -> float:
    return min(points, noisy_points_at_once(stages, qubits)) * _noisy_point_bytes(stages, qubits)


class JaxEngine(Engine):
    name = "jax"
    trains_batches = True
    start_seconds = 2.0  # compiling
    library_bytes = 600 * 2**20

    def simulator(self, circuit: Circuit) -> Simulator:
        from specsweep.engines.jax.jax_simulator import JaxSimulator

        return JaxSimulator(circuit, self.precision)

    def gradient_seconds(self, size: Size, points: int, *, evenly_spaced: bool = False) -> float:
        """On a CPU."""
        return 10 * EXACT.gradient_seconds(size, points)

    def memory_bytes(self, size: Size, points: int) -> float:
        if size.channels:
            tables = 200 * size.different_mixes * 4.0**size.felt_qubits
            return noisy_bytes(size.mixes, size.felt_qubits, points) + tables
        return device_bytes(size.mixes, 1 << size.felt_qubits, points)

    def batch_key(self, run: BatchedRun) -> tuple[int, Hashable]:
        from specsweep.engines.jax.batch import batch_key

        return batch_key(run)

    def batch(self, runs: Sequence[BatchedRun]) -> RunBatch:
        from specsweep.engines.jax.batch import DeviceBatch

        return DeviceBatch(runs)

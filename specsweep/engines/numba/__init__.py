"""The vectorised CPU engine: a Numba kernel with data points in the SIMD lanes."""

import math
from functools import partial

import numpy as np

from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size
from specsweep.engines.numba.halves import InHalves
from specsweep.engines.protocol import Engine, Simulator

# Asking Numba for its register width would take longer than a plan does.
_EXTENSIONS = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
_REGISTER_BYTES = 64 if {"AVX512F", "X86_V4"} & set(_EXTENSIONS) else 32


KEPT_BYTES = 2**22
"""Of states in the Pauli basis. Past it, working them out again is as quick as fetching them."""
_MOST_QUBITS_TO_SHIFT_AT_ONCE = 7
_FEWEST_QUBITS_FOR_TWO_CORES, _MOST_BYTES_TO_DOUBLE = 13, 2**31


class NumbaEngine(Engine):
    """State vectors where there is no noise, and otherwise the Pauli basis."""

    name = "numba"

    def simulator(self, circuit: Circuit) -> Simulator:
        if circuit.light_cone.n_channels:
            return self._pauli_simulator(circuit)
        is_wide = circuit.light_cone.n_qubits >= _FEWEST_QUBITS_FOR_TWO_CORES
        if is_wide and self._takes_two_cores(Size.of(circuit)):
            return InHalves(partial(self._state_vector_simulator, circuit))
        return self._state_vector_simulator(circuit)

    def _takes_two_cores(self, size: Size) -> bool:
        is_wide = not size.channels and size.felt_qubits >= _FEWEST_QUBITS_FOR_TWO_CORES
        return is_wide and self._state_vector_bytes(size) <= _MOST_BYTES_TO_DOUBLE

    def _state_vector_simulator(self, circuit: Circuit) -> Simulator:
        from specsweep.engines.numba.numba_simulator import NumbaSimulator

        return NumbaSimulator(circuit, self.precision)

    def _pauli_simulator(self, circuit: Circuit) -> Simulator:
        from specsweep.engines.numba.pauli_simulator import PauliSimulator

        return PauliSimulator(circuit, self.precision)

    def shifting_simulator(self, circuit: Circuit) -> Simulator:
        if circuit.light_cone.n_qubits <= _MOST_QUBITS_TO_SHIFT_AT_ONCE:
            return self._pauli_simulator(circuit)
        return self.simulator(circuit)

    def shifting_seconds(self, size: Size, points: int) -> float:
        if size.channels or size.felt_qubits <= _MOST_QUBITS_TO_SHIFT_AT_ONCE:
            return self._pauli_seconds(size, points) + 1e-8 * size.parameters * points
        return super().shifting_seconds(size, points)

    def shifting_bytes(self, size: Size, points: int) -> float:
        if size.felt_qubits <= _MOST_QUBITS_TO_SHIFT_AT_ONCE:
            return self._pauli_bytes(size)
        return self.memory_bytes(size, points)

    def _registers(self, points: int) -> int:
        return -(-points * np.dtype(self.precision).itemsize // _REGISTER_BYTES)

    def _pauli_seconds(self, size: Size, points: int) -> float:
        out_of_cache = 1 + 0.4 * max(0, size.felt_qubits - 5)
        passes = (
            4.0**size.felt_qubits * out_of_cache * (1.5e-9 * size.rotations + 1e-9 * size.mixes)
        )
        return 5e-6 + self._registers(points) * (passes + 4e-8 * (size.gates - size.channels))

    def gradient_seconds(self, size: Size, points: int, *, evenly_spaced: bool = False) -> float:
        """Preparing the angles, then each register of points."""
        if size.channels:
            return self._pauli_seconds(size, points)
        out_of_cache = 1 + 0.2 * max(0, size.felt_qubits - 10)
        amplitudes = 2.0**size.felt_qubits * out_of_cache
        passes = amplitudes * (1.3e-9 * size.rotations + 4e-9 * (size.mixes + 1))
        prepare = 8e-9 * amplitudes * size.mixes + 1e-8 * size.gates
        each = passes + 3e-8 * size.mixes
        return 4e-6 + prepare + 4e-9 * points + self._registers(points) * each

    def memory_bytes(self, size: Size, points: int) -> float:
        if size.channels:
            return self._pauli_bytes(size)
        return self._state_vector_bytes(size) * (2 if self._takes_two_cores(size) else 1)

    def _state_vector_bytes(self, size: Size) -> float:
        """For each amplitude, a mix keeps three registers, and its own table two more."""
        registers = 10 + 3 * size.mixes + 2 * size.different_mixes
        return (_REGISTER_BYTES * registers + 28 * size.mixes) * (1 << size.felt_qubits)

    def _pauli_bytes(self, size: Size) -> float:
        numbers = 4.0**size.felt_qubits
        state = _REGISTER_BYTES * numbers
        stretch = max(min(KEPT_BYTES / state, size.rotations), math.sqrt(size.rotations), 1)
        states = 3 + stretch + size.rotations / stretch
        return states * state + (100 + 80 * size.different_mixes) * numbers + 2000 * size.gates


EXACT = NumbaEngine()

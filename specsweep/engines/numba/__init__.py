"""The vectorised CPU engine: a Numba kernel with data points in the SIMD lanes."""

from typing import TYPE_CHECKING

import numpy as np

from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size
from specsweep.engines.protocol import Engine

if TYPE_CHECKING:
    from specsweep.engines.numba.numba_simulator import NumbaSimulator

# Asking Numba for its register width would take longer than a plan does.
_EXTENSIONS = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
_REGISTER_BYTES = 64 if {"AVX512F", "X86_V4"} & set(_EXTENSIONS) else 32


class NumbaEngine(Engine):
    name = "numba"

    def simulator(self, circuit: Circuit) -> "NumbaSimulator":
        from specsweep.engines.numba.numba_simulator import NumbaSimulator

        return NumbaSimulator(circuit, self.precision)

    def gradient_seconds(self, size: Size, points: int, *, evenly_spaced: bool = False) -> float:
        """Preparing the angles, then each register of points."""
        registers = -(-points * np.dtype(self.precision).itemsize // _REGISTER_BYTES)
        out_of_cache = 1 + 0.2 * max(0, size.felt_qubits - 10)
        amplitudes = 2.0**size.felt_qubits * out_of_cache
        passes = amplitudes * (1.3e-9 * size.rotations + 4e-9 * (size.mixes + 1))
        prepare = 8e-9 * amplitudes * size.mixes + 1e-8 * size.gates
        return 4e-6 + prepare + 4e-9 * points + registers * (passes + 3e-8 * size.mixes)

    def memory_bytes(self, size: Size, points: int) -> float:
        """Eleven 64-byte registers an amplitude, and one more with its tables for each mix."""
        return (704 + 92 * size.mixes) * (1 << size.felt_qubits)


EXACT = NumbaEngine()
"""For what belongs to the parameters, and need not be as slow or coarse as training was."""

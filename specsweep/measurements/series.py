"""A circuit's own Fourier series, in the units of ω."""

import numpy as np

from specsweep.arrays import Complexes, Floats, Integers
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.spectrum import lattice, log10_redundancy


class Series:
    """`points` cover one period, and `transform` turns values there into c at j = 0 … extent."""

    def __init__(self, model: CircuitModel) -> None:
        circuit = model.gates
        self.lattice = lattice(circuit)
        count = 2 * self.lattice.extent + 1
        period = np.copysign(2 * np.pi / self.lattice.spacing, model.input_scale)
        self.points = (np.arange(count) * period / count).reshape(-1, 1)
        # Rounding grows with the number of gates and with the size of the encoding angles.
        size = len(circuit.gates) + self.lattice.extent
        self.floor = float(np.finfo(float).eps * size * circuit.output_bound)

    def transform(self, values: Floats) -> Complexes:
        return np.fft.rfft(values, axis=0, norm="forward")


def redundancy_columns(model: CircuitModel) -> tuple[Integers, dict[str, Floats]]:
    """The lattice places j of the accessible spectrum, both signs, and columns about them."""
    circuit = model.gates
    on = lattice(circuit)
    counts, effective = log10_redundancy(circuit, on), log10_redundancy(circuit.light_cone, on)
    index = np.arange(-on.extent, on.extent + 1)
    index = index[np.isfinite(counts[np.abs(index)])]
    spacing = float(f"{on.spacing / abs(model.input_scale or 1):.14g}")  # 3 · 2π / 2π is not 3
    return index, {
        "omega": (index * spacing).astype(float),
        "log10_redundancy": counts[np.abs(index)],
        "log10_effective_redundancy": effective[np.abs(index)],
    }

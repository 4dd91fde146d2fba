"""The variance of each Fourier coefficient, and of the gradient, over initialisations.

Beside each is its value if the trainable blocks were 2-designs, for O = Σ w·P on d amplitudes:

    Var c_ω = Σw² · (q₁ * … * q_L)(ω) / (d + 1)       q_l = (R of layer l − [ω = 0]) / (d² − 1)
    Var ∂f/∂θ = Σw² · d² / (2 (d + 1)(d² − 1))        for one Pauli rotation between two of them
"""

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.spectrum import Lattice, encoding_layers
from specsweep.measurements.measuring import (
    Columns,
    Cost,
    DesignFigure,
    Subject,
)
from specsweep.measurements.sampling import (
    Samples,
    jackknife,
    random_initialisations,
    random_series,
    series_cost,
)
from specsweep.measurements.series import Series, redundancy_columns
from specsweep.training import cost as costs
from specsweep.training.run_parts import Parts

_GRADIENT_POINTS = 4


def _two_design(circuit: Circuit, on: Lattice) -> Floats:
    """(q₁ * … * q_L) at j = 0 … extent."""
    squared_dim, shares = 4.0**circuit.n_qubits, np.zeros(2 * on.extent + 1)
    shares[on.extent] = 1
    for layer in encoding_layers(circuit) or ():
        spread = shares
        for differences in layer:
            shifted = (pairs * np.roll(spread, round(nu / on.spacing)) for nu, pairs in differences)
            spread = sum(shifted, np.zeros_like(spread)) / sum(pairs for _, pairs in differences)
        shares = (squared_dim * spread - shares) / (squared_dim - 1)
    return np.maximum(shares[on.extent :], 0)


class Trainability(DesignFigure):
    name = "trainability"
    meaning = "The variance of df/dtheta over initialisations, as a mean over parameters."
    beside = ("haar_value",)
    depends_on = ("model", "start", "data")
    first_options = ("samples",)

    samples: Samples = 1000

    def cost(self, parts: Parts) -> Cost:
        memory, seconds = series_cost(parts, self.samples)
        gradients = self.samples * _GRADIENT_POINTS
        memory += 24 * gradients * int(parts.circuit.size.parameters)
        return Cost(
            memory, seconds + self.samples * costs.gradient_seconds(parts, _GRADIENT_POINTS)
        )

    def measure(self, subject: Subject) -> Columns:
        model, samples = subject.model, self.samples
        x = model.parts.data.samples(0)[
            0
        ].x  # one value a design, whichever of its seeds is at hand
        circuit, series = model.circuit, Series(model.parts.circuit)
        variance, error = jackknife(
            lambda c: c.var(axis=0, ddof=1), random_series(model, series, samples)
        )
        points = x[(2 * np.arange(_GRADIENT_POINTS) + 1) * len(x) // (2 * _GRADIENT_POINTS)]
        gradients = np.array(
            [
                model.simulator.jacobian(each, points)[1][:, : model.n_angles]
                for each in random_initialisations(model, samples)
            ]
        )
        overall = jackknife(lambda g: g.var(axis=0, ddof=1).sum() / max(g[0].size, 1), gradients)

        dim = 2.0**circuit.n_qubits
        scale = sum(term.weight**2 for term in model.parts.circuit.measured if term.word) / (
            dim + 1
        )
        index, counts = redundancy_columns(model.parts.circuit)
        at = index[index >= 0]
        return {
            "omega": counts["omega"][index >= 0],
            "variance": variance[at],
            "variance_error": error[at],
            "two_design_variance": scale * _two_design(circuit, series.lattice)[at],
            "below_floor": variance[at] < series.floor**2,
            "trainability": np.full(len(at), overall[0]),
            "standard_error": np.full(len(at), overall[1]),
            "haar_value": np.full(len(at), scale * dim**2 / (2 * (dim**2 - 1))),
        }

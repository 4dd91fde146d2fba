"""Entangling capability: the mean over random parameters of the Meyer-Wallach measure.

    Q = 2 (1 − mean_q Tr ρ_q²) = 4 mean_q det ρ_q

It is 0 for product states, and has the mean (d − 2) / (d + 1) over Haar-random ones.
"""

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.measurements.measuring import (
    Columns,
    Cost,
    DesignFigure,
    Subject,
)
from specsweep.measurements.sampling import Input, Samples, random_states, states_cost
from specsweep.training.run_parts import Parts


def meyer_wallach(states: Complexes) -> Floats:
    count, qubits = len(states), states.shape[1].bit_length() - 1
    total = np.zeros(count)
    for qubit in range(qubits):
        zero, one = (
            states.reshape(count, -1, 2, 1 << qubit).transpose(2, 0, 1, 3).reshape(2, count, -1)
        )
        total += (np.vecdot(zero, zero) * np.vecdot(one, one)).real - np.abs(
            np.vecdot(zero, one)
        ) ** 2
    return np.clip(4 * total / qubits, 0, 1, out=total)


class EntanglingCapability(DesignFigure):
    name = "entangling_capability"
    meaning = "The mean Meyer-Wallach measure Q; mean_root is that of sqrt(Q)."
    beside = ("haar_value", "mean_root")
    depends_on = ("model",)
    first_options = ("samples", "x")

    samples: Samples = 5000
    x: Input = 0.0

    def cost(self, parts: Parts) -> Cost:
        return states_cost(parts, self.samples)

    def measure(self, subject: Subject) -> Columns:
        states = random_states(subject.model, self.samples, self.x, "entanglement")
        q = np.concatenate(list(map(meyer_wallach, states)))
        dim = 2**subject.model.circuit.n_qubits
        return {
            "entangling_capability": np.array([q.mean()]),
            "standard_error": np.array([q.std(ddof=1) / np.sqrt(self.samples)]),
            "haar_value": np.array([(dim - 2) / (dim + 1)]),
            "mean_root": np.array([np.sqrt(q).mean()]),
        }

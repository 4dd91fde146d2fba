"""Entangling capability: the mean over random parameters of the Meyer-Wallach measure.

    Q = 2 (1 − mean_q Tr ρ_q²) = 4 mean_q det ρ_q

It is 0 for product states, and has the mean (d − 2) / (d + 1) over Haar-random ones.
"""

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.measurements import Columns, Cost
from specsweep.measurements.sampling import random_states, read_samples, states_cost
from specsweep.settings import Settings
from specsweep.settings.rules import LABEL_KEYS, POINT_KEYS, TRAINING_KEYS
from specsweep.training.model import Model

IGNORES = (*TRAINING_KEYS, *LABEL_KEYS, *POINT_KEYS, "init", "init_std", "trainable_output")
OPTIONS = {"samples": (5000, read_samples), "x": (0, values.angle)}


def cost(settings: Settings, samples: int, x: float) -> Cost:
    return states_cost(settings, samples)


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


def measure(model: Model, samples: int, x: float) -> Columns:
    q = np.concatenate(list(map(meyer_wallach, random_states(model, samples, x, "entanglement"))))
    dim = 2**model.circuit.n_qubits
    return {
        "entangling_capability": np.array([q.mean()]),
        "standard_error": np.array([q.std(ddof=1) / np.sqrt(samples)]),
        "haar_value": np.array([(dim - 2) / (dim + 1)]),
        "mean_root": np.array([np.sqrt(q).mean()]),
    }

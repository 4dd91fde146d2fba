"""A run in terms that need no specsweep to read; harness.py describes them."""

from specsweep import Settings
from specsweep.training.model import Model


def problem(keywords: dict) -> dict:
    model = Model(Settings(**keywords).parts)
    return {
        "settings": keywords,
        "precision": model.parts.engine.precision,
        "n_qubits": model.circuit.n_qubits,
        "gates": [gate._asdict() for gate in model.circuit.gates],
        "observable": model.circuit.observable,
        "parameters": model.initial_parameters().tolist(),
        "points": model.train.x.tolist(),
        "targets": model.train.y.tolist(),
    }

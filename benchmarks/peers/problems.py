"""A run in terms that need no specsweep to read; harness.py describes them."""

from specsweep import Settings
from specsweep.circuits.channels import kraus
from specsweep.circuits.gates import Channel, Gate
from specsweep.training.model import Model


def _plain(gate: Gate) -> dict:
    if not isinstance(gate, Channel):
        return gate._asdict()
    operators = kraus(gate)
    return {"qubits": gate.qubits, "kraus": [operators.real.tolist(), operators.imag.tolist()]}


def problem(keywords: dict) -> dict:
    model = Model(Settings(**keywords).parts)
    return {
        "settings": keywords,
        "precision": model.parts.engine.precision,
        "n_qubits": model.circuit.n_qubits,
        "gates": list(map(_plain, model.circuit.gates)),
        "observable": model.circuit.observable,
        "parameters": model.initial_parameters().tolist(),
        "points": model.train.x.tolist(),
        "targets": model.train.y.tolist(),
    }

"""A problem as a stock PennyLane QNode, broadcast over the points."""

import pennylane as qml
from harness import angle


def _rotate(gate, value):
    word, targets, controls = gate["word"], gate["targets"], gate["controls"]
    if len(word) == 1 and len(controls) <= 1:
        getattr(qml, "C" * len(controls) + "R" + word)(value, wires=controls + targets)
    elif controls:
        qml.ctrl(qml.PauliRot(value, word, wires=targets), control=controls)
    else:
        qml.PauliRot(value, word, wires=targets)


def qnode(problem, device, **options):
    """A function of the parameters, one by one, and of one vector of points for each feature."""
    observable = qml.pauli.PauliSentence()
    for weight, word, qubits in problem["observable"]:
        observable[qml.pauli.PauliWord(dict(zip(qubits, word, strict=True)))] += weight
    measured = observable.operation()

    @qml.qnode(device, **options)
    def outputs(parameters, features):
        for gate in problem["gates"]:
            if "angle" in gate:
                _rotate(gate, angle(gate["angle"], parameters, features))
            else:
                getattr(qml, gate["name"])(wires=gate["qubits"])
        return qml.expval(measured)

    return outputs

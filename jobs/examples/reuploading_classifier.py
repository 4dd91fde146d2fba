"""The data re-uploading classifier, as Bowles, Ahmed and Schuld benchmark it (arXiv 2403.07059)."""

import pennylane as qml


def classifier(omega, theta, x):
    """Each qubit takes three features. Both arrays have the shape (layers + 1, qubits, 3)."""
    qubits = range(omega.shape[1])
    padded = [*x, 0, 0]
    triples = [padded[3 * qubit : 3 * qubit + 3] for qubit in qubits]
    for layer in range(len(omega) - 1):
        for qubit in qubits:
            pairs = zip(omega[layer, qubit], triples[qubit], strict=True)
            qml.Rot(*(w * u for w, u in pairs), qubit)
            qml.Rot(*theta[layer, qubit], qubit)
        for qubit in qubits[layer % 2 : -1 : 2]:
            qml.CZ([qubit, qubit + 1])
    for qubit in qubits:
        last = zip(omega[-1, qubit], triples[qubit], theta[-1, qubit], strict=True)
        qml.Rot(*(w * u + offset for w, u, offset in last), qubit)
    return qml.expval(qml.Z(0))

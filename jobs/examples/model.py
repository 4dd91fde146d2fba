"""A circuit of your own: any PennyLane function of (weights, x) with one expectation value."""

import pennylane as qml


def circuit(weights, x, depth):
    wires = range(3)
    for layer in range(depth):
        qml.StronglyEntanglingLayers(weights[layer, :1], wires)
        for wire in wires:
            qml.RY(2 * x + weights[layer, 1, wire, 0], wire)
    qml.StronglyEntanglingLayers(weights[-1, 1:], wires)
    return qml.expval(qml.Z(0))

"""The stock QNode on lightning.qubit: adjoint gradients, with one execution for each point."""

import numpy as np
import pennylane as qml
from harness import ABSENT, measure, read_problem
from qnode import qnode

problem = read_problem()
dtype = np.complex128 if problem["precision"] == "float64" else np.complex64

device = qml.device("lightning.qubit", wires=problem["n_qubits"], c_dtype=dtype)
outputs = qnode(problem, device, diff_method="adjoint")
parameters = qml.numpy.array(problem["parameters"], requires_grad=True)
features = list(problem["points"].T)

# With the adjoint method, lightning 0.45 answers a broadcast rotation of several targets with
# an array of the wrong shape. Such a circuit is called point by point.
broadcasts = not any(
    len(gate["targets"]) > 1 and feature != ABSENT
    for gate in problem["gates"]
    for _, _, feature in gate.get("angle", ())
)


def loss(parameters):
    if broadcasts:
        values = outputs(parameters, features)
    else:
        values = qml.numpy.stack([outputs(parameters, point) for point in problem["points"]])
    return qml.numpy.mean((values - problem["targets"]) ** 2)


def step():
    derivative = qml.grad(loss)
    gradient = derivative(parameters)
    return derivative.forward, gradient


measure(step, ["pennylane", "pennylane-lightning"])

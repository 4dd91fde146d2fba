"""The stock QNode on lightning.qubit: adjoint gradients, with one execution for each point."""

import numpy as np
import pennylane as qml
from harness import measure, read_problem
from qnode import qnode

problem = read_problem()
dtype = np.complex128 if problem["precision"] == "float64" else np.complex64

device = qml.device("lightning.qubit", wires=problem["n_qubits"], c_dtype=dtype)
outputs = qnode(problem, device, diff_method="adjoint")
parameters = qml.numpy.array(problem["parameters"], requires_grad=True)
features = list(problem["points"].T)


def loss(parameters):
    return qml.numpy.mean((outputs(parameters, features) - problem["targets"]) ** 2)


def step():
    derivative = qml.grad(loss)
    gradient = derivative(parameters)
    return derivative.forward, gradient


measure(step, ["pennylane", "pennylane-lightning"])

"""PennyLane's default.qubit with backpropagation, under `jax.vmap` over points and `jax.jit`."""

import jax
import pennylane as qml
from harness import measure_jax, read_problem
from qnode import qnode

from specsweep.circuits.pennylane.jax_names import restore_jax_names

restore_jax_names()
jax.config.update("jax_enable_x64", True)
problem = read_problem()
device = qml.device("default.qubit", wires=problem["n_qubits"])
outputs = jax.vmap(qnode(problem, device, interface="jax", diff_method="backprop"), (None, 0))


def loss(parameters, points, targets):
    return ((outputs(parameters, points) - targets) ** 2).mean()


measure_jax(loss, problem, ["pennylane", "jax"])

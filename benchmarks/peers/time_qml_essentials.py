"""qml-essentials: a `Script` of its simulator jaqsi, batched by `in_axes`, under `jax.jit`.

Its `Model` class runs such a script too, but does not take an arbitrary list of gates.
"""

import jaqsi
import jax
import jax.numpy as jnp
from harness import angle, kraus_operators, measure_jax, pauli_matrix, read_problem
from jaqsi import gateset, noise

problem = read_problem()
jax.config.update("jax_enable_x64", problem["precision"] == "float64")

RENAMED = {"Hadamard": "H", "CNOT": "CX"}


def rotate(gate, value):
    word, controls = gate["word"], gate["controls"]
    wires = controls + gate["targets"]
    if len(word) == 1 and len(controls) <= 1:
        getattr(gateset, "C" * len(controls) + "R" + word)(value, wires=wires)
    elif controls:
        gateset.ControlledPauliRot(value, word, wires=wires, n_controls=len(controls))
    else:
        gateset.PauliRot(value, word, wires=wires)


def circuit(parameters, point):
    # The gradient of one unstack is one concatenation; that of each index is a padded vector.
    parameters, features = jnp.unstack(parameters), jnp.unstack(point)
    for gate in problem["gates"]:
        if "angle" in gate:
            rotate(gate, angle(gate["angle"], parameters, features))
        elif "kraus" in gate:
            noise.QubitChannel(list(map(jnp.asarray, kraus_operators(gate))), gate["qubits"])
        elif gate["name"] == "SX":  # jaqsi lacks it; this differs by a global phase
            gateset.RX(jnp.pi / 2, wires=gate["qubits"])
        else:
            getattr(gateset, RENAMED.get(gate["name"], gate["name"]))(wires=gate["qubits"])


def observable(word, qubits):
    if word in ("X", "Y", "Z"):  # the named class has a fast path
        return getattr(gateset, "Pauli" + word)(wires=qubits, record=False)
    return jaqsi.Hermitian(pauli_matrix(word or "I"), wires=qubits or [0], record=False)


script = jaqsi.Script(circuit, n_qubits=problem["n_qubits"])
terms = [observable(word, qubits) for _, word, qubits in problem["observable"]]
weights = jnp.array([weight for weight, _, _ in problem["observable"]])


def loss(parameters, points, targets):
    values = script.execute("expval", terms, args=(parameters, points), in_axes=(None, 0))
    return jnp.mean((values @ weights - targets) ** 2)


measure_jax(loss, problem, ["qml-essentials", "jaqsi", "jax"])

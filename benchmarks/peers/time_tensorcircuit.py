"""TensorCircuit-NG on JAX: `scan` over the gates that repeat, `vmap` over points, `jit`."""

import jax
import jax.numpy as jnp
import numpy as np
import tensorcircuit as tc
from harness import ABSENT, angle, kraus_operators, measure_jax, pauli_matrix, read_problem

problem = read_problem()
n_qubits, gates = problem["n_qubits"], problem["gates"]
K = tc.set_backend("jax")
tc.set_dtype("complex128" if problem["precision"] == "float64" else "complex64")

IS_NOISY = any("kraus" in gate for gate in gates)
RENAMED = {"Hadamard": "h", "PauliX": "x", "PauliY": "y", "PauliZ": "z"}


def form(gate):
    """A gate less its numbers: gates of one form can share a place in a scanned layer."""
    factors = [(p == ABSENT, f == ABSENT) for _, p, f in gate.get("angle", ())]
    return repr({**gate, "angle": factors})


def repetition():
    """The start, length and count of the repeated stretch that spares the most tracing."""
    forms = np.unique([form(gate) for gate in gates], return_inverse=True)[1]
    best, most_spared = (0, 0, 0), 0
    for length in range(1, len(forms) // 2 + 1):
        breaks = np.flatnonzero(np.r_[True, forms[length:] != forms[:-length], True])
        matches = np.diff(breaks) - 1
        further = int(matches.max()) // length
        if further * length > most_spared:
            best = int(breaks[matches.argmax()]), length, further + 1
            most_spared = further * length
    return best


def rotate(circuit, gate, value):
    word, controls = gate["word"], gate["controls"]
    qubits = controls + gate["targets"]
    if len(word) == 1 and len(controls) <= 1:
        getattr(circuit, "c" * len(controls) + "r" + word.lower())(*qubits, theta=value)
        return
    size, pauli = 2 ** len(word), jnp.asarray(pauli_matrix(word))
    block = jnp.cos(value / 2) * jnp.eye(size) - 1j * jnp.sin(value / 2) * pauli
    whole = jnp.eye(2 ** len(qubits), dtype=block.dtype).at[-size:, -size:].set(block)
    circuit.any(*qubits, unitary=whole)


def applied(some_gates, angles, state):
    if IS_NOISY:
        circuit = tc.DMCircuit(n_qubits, dminputs=state)
    else:
        circuit = tc.Circuit(n_qubits, inputs=state)
    for gate, value in zip(some_gates, angles, strict=True):
        if "angle" in gate:
            rotate(circuit, gate, value)
        elif "kraus" in gate:
            circuit.general_kraus(list(map(jnp.asarray, kraus_operators(gate))), *gate["qubits"])
        elif gate["name"] == "SX":  # the same up to a global phase
            circuit.rx(*gate["qubits"], theta=np.pi / 2)
        else:
            getattr(circuit, RENAMED.get(gate["name"], gate["name"].lower()))(*gate["qubits"])
    return circuit


def down_the_layers(column, parameters, point):
    """The angles of one place in every layer. Those that read no input stay outside the vmap."""
    total = jnp.zeros(len(column))
    for monomials in zip(*(gate.get("angle", ()) for gate in column), strict=True):
        term, parameter, feature = map(np.array, zip(*monomials, strict=True))
        term = term if parameter[0] == ABSENT else term * parameters[parameter]
        total += term if feature[0] == ABSENT else term * point[feature]
    return total


start, length, count = repetition()
stop = start + length * count


def output(parameters, point):
    def unrolled(some_gates, state):
        angles = [angle(gate.get("angle", ()), parameters, point) for gate in some_gates]
        return applied(some_gates, angles, state)

    def layer(state, angles):
        return applied(gates[start : start + length], angles, state).state(), None

    state = unrolled(gates[:start], None).state()
    if count:
        columns = (gates[place:stop:length] for place in range(start, start + length))
        angles = [down_the_layers(column, parameters, point) for column in columns]
        state, _ = jax.lax.scan(layer, state, angles)
    circuit, total = unrolled(gates[stop:], state), 0
    for weight, word, qubits in problem["observable"]:
        letters = list(zip(word.lower(), qubits, strict=True))
        axes = {axis: [qubit for letter, qubit in letters if letter == axis] for axis in "xyz"}
        total += weight * K.real(circuit.expectation_ps(**axes))
    return total


def loss(parameters, points, targets):
    return K.mean((K.vmap(output, vectorized_argnums=1)(parameters, points) - targets) ** 2)


measure_jax(loss, problem, ["tensorcircuit-ng", "jax"])

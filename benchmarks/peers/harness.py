"""What the timed scripts share: a problem in one JSON file, a measurement out to another.

A problem holds `n_qubits`, `precision`, `parameters`, `points` (one row a point), `targets`,
`observable` as [weight, Pauli word, qubits] terms, and `gates`. A gate is a Clifford
{name, qubits}, a channel {kraus, qubits} or a rotation {word, targets, controls, angle}, and an
angle is a sum of [coefficient, parameter index, feature index] monomials.
"""

import json
import resource
import statistics
import sys
import time
from functools import reduce
from importlib.metadata import version
from pathlib import Path

import numpy as np

ABSENT = -1
"""The index of a factor that a monomial lacks."""

_PAULIS = {"I": np.eye(2), "X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": np.diag([1, -1])}


def read_problem():
    problem = json.loads(Path(sys.argv[1]).read_text())
    for key in ("parameters", "points", "targets"):
        problem[key] = np.array(problem[key], problem["precision"])
    return problem


def pauli_matrix(word):
    return reduce(np.kron, (np.array(_PAULIS[letter], complex) for letter in word))


def kraus_operators(channel):
    real, imaginary = np.array(channel["kraus"])
    return list(real + 1j * imaginary)


def angle(monomials, parameters, features):
    """The angle as one would write it by hand, so that no peer pays for a 1 · or a 0 +."""
    summands = []
    for coefficient, parameter, feature in monomials:
        factors = [] if parameter == ABSENT else [parameters[parameter]]
        factors += [] if feature == ABSENT else [features[feature]]
        if coefficient != 1 or not factors:
            factors.insert(0, coefficient)
        summands.append(reduce(lambda a, b: a * b, factors))
    return reduce(lambda a, b: a + b, summands) if summands else 0.0


def timed(call):
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def peak_bytes():
    # On Linux ru_maxrss starts from the parent's peak, which would hide a smaller child's.
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report(*, seconds, first_seconds, peak, loss, gradient, packages):
    measurement = {
        "seconds": seconds,
        "first_seconds": first_seconds,
        "peak_bytes": peak,
        "loss": float(loss),
        "gradient": np.asarray(gradient, float).tolist(),
        "versions": {package: version(package) for package in packages},
    }
    Path(sys.argv[2]).write_text(json.dumps(measurement))


def measure_jax(loss, problem, packages):
    """Time the jitted gradient of loss(parameters, points, targets), mapped over any `runs`."""
    import jax

    step, runs = jax.value_and_grad(loss), problem.get("runs")
    arguments = [jax.numpy.asarray(problem[key]) for key in ("parameters", "points", "targets")]
    if runs:
        step, arguments[0] = (
            jax.vmap(step, (0, None, None)),
            jax.numpy.tile(arguments[0], (runs, 1)),
        )
    compiled = jax.jit(step)

    def once():
        result = jax.block_until_ready(compiled(*arguments))
        return [np.asarray(part)[0] for part in result] if runs else result

    measure(once, packages)


def measure(step, packages):
    """Time `step`, which returns the loss and its gradient once both are computed."""
    first, (loss, gradient) = timed(step)
    warm, until = [], time.perf_counter() + 1
    while len(warm) < 3 or time.perf_counter() < until:
        warm.append(timed(step)[0])
    report(
        seconds=statistics.median(warm),
        first_seconds=first,
        peak=peak_bytes(),
        loss=loss,
        gradient=gradient,
        packages=packages,
    )

"""A user's PennyLane function as a `Circuit`, exactly or not at all.

The function is called with symbols for its weights and x, so each angle arrives as a formula. If
it needs JAX arrays, it is called with tracers and the symbols go through the jaxpr. One more call,
with plain numbers, must then give the same gates.
"""

import cmath
import copy
import inspect
import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import autoray  # type: ignore[import-untyped]
import jax
import numpy as np
from jax._src.xla_bridge import backends_are_initialized
from jax.extend.backend import clear_backends

from specsweep.circuits.gates import (
    ABSENT,
    Angle,
    Circuit,
    Clifford,
    Gate,
    Monomial,
    PauliTerm,
    Rotation,
)
from specsweep.circuits.pennylane.from_pennylane import MOST_GATES, Refusal, check_size
from specsweep.circuits.pennylane.jaxprs import call_through_jaxpr
from specsweep.circuits.pennylane.recording import Origin, Recording, record
from specsweep.circuits.pennylane.symbols import Symbol, ValueNeeded, symbols
from specsweep.errors import InputError, Problem
from specsweep.own_code.places import problem_of

_CHECK_ARGUMENTS = "check weights_shape, the features of x, and that the order is (weights, x)"
_FORM = "an angle must have the form a + b·w + c·x + d·w·x, or be a sum of these"

autoray.register_backend(Symbol, "numpy")  # so that qml.math treats a symbol as NumPy would

Recorder = Callable[[Any, Any], Recording]


@contextmanager
def precise_jax() -> Iterator[None]:
    """Keep JAX from rounding constants to float32, and off any GPU, of which it would take 75%."""
    platforms, is_running = jax.config.values["jax_platforms"], backends_are_initialized()
    configure: Callable[[str, Any], None] = jax.config.update
    if not is_running:  # else it runs where the caller chose
        configure("jax_platforms", "cpu")
    try:
        with jax.enable_x64(True):
            yield
    finally:
        configure("jax_platforms", platforms)
        if backends_are_initialized() and not is_running:  # so that it can still train on a GPU
            clear_backends()  # type: ignore[no-untyped-call]


def _through_jax(recorder: Recorder, weights: Any, x: Any) -> Recording:
    recordings = []

    def angles(*tracers: Any) -> list[Any]:
        recordings.append(recorder(*tracers))
        return [step.angle for step in recordings[0].steps if isinstance(step.angle, jax.Array)]

    formulas = iter(call_through_jaxpr(angles, weights, x))
    steps = [
        step._replace(angle=next(formulas)) if isinstance(step.angle, jax.Array) else step
        for step in recordings[0].steps
    ]
    return recordings[0]._replace(steps=steps)


def _raised_by_jax(error: BaseException) -> bool:
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_tb(error.__traceback__))
    return any(module.startswith("jax.") for module in modules)


def _symbolic(recorder: Recorder, weights: Any, x: Any) -> tuple[Recording, Callable[..., Any]]:
    """The recording, and the maker of the kind of array that the function accepted."""
    try:
        return recorder(weights.copy(), x.copy()[()]), np.asarray
    except Exception as first:
        if type(first) in (Refusal, IndexError):
            raise
        try:
            return _through_jax(recorder, weights, x), jax.numpy.asarray
        except Exception as second:
            if type(second) is Refusal or _raised_by_jax(first):
                raise
            raise first from None


def _angle(value: Any, origin: Origin) -> Angle:
    symbol = Symbol.of(value)
    if symbol.flaw:
        raise origin.refusal(f"its angle has {symbol.flaw}; {_FORM}")
    if any(c.imag or not cmath.isfinite(c) for c in symbol.terms.values()):
        raise origin.refusal("its angle is not a finite real number")
    return tuple(Monomial(float(symbol.terms[key].real), *key) for key in sorted(symbol.terms))


def _circuit(recording: Recording, n_parameters: int, n_features: int) -> Circuit:
    wires: list[Any] = recording.wires
    numbered = all(isinstance(wire, Integral) for wire in wires)
    qubit = {wire: index for index, wire in enumerate(sorted(wires) if numbered else wires)}
    gates: list[Gate] = []
    for step, origin in zip(recording.steps, recording.origins, strict=True):
        targets, controls = (tuple(qubit[w] for w in each) for each in (step.wires, step.controls))
        if step.angle is None:
            gates.append(Clifford(step.name, targets))
        else:
            gates.append(Rotation(step.name, targets, _angle(step.angle, origin), controls))
    terms = []
    for word, weight in recording.observable.items():
        ordered = sorted(word, key=qubit.__getitem__)
        letters = "".join(word[wire] for wire in ordered)
        terms.append(PauliTerm(weight, letters, tuple(qubit[wire] for wire in ordered)))
    terms.sort(key=lambda term: (term.qubits, term.word))
    return Circuit(max(len(qubit), 1), n_parameters, tuple(gates), tuple(terms), n_features)


def _agree(traced: Circuit, plain: Circuit, weights: Any, x: Any) -> bool:
    """Whether `plain`, whose angles are numbers, is `traced` at these weights and x."""
    parameters, point = np.append(weights, 1.0).tolist(), np.append(x, 1.0).tolist()

    def same(gate: Gate, other: Gate) -> bool:
        if isinstance(gate, Clifford) or isinstance(other, Clifford):
            return gate == other
        terms = [c * parameters[p] * point[f] for c, p, f in gate.angle]
        error = sum(terms) - sum(term.coefficient for term in other.angle)
        close = abs(error) <= 1e-11 * (1 + sum(map(abs, terms)))
        return close and gate._replace(angle=other.angle) == other

    same_frame = (traced.observable, len(traced.gates)) == (plain.observable, len(plain.gates))
    return same_frame and all(map(same, traced.gates, plain.gates))


def _trace(recorder: Recorder, weights_shape: tuple[int, ...], n_features: int) -> Circuit:
    n_parameters = math.prod(weights_shape)
    check_size(n_parameters, MOST_GATES, "weights")
    x_shape = (n_features,) if n_features > 1 else ()
    recording, array = _symbolic(
        recorder,
        symbols(weights_shape, lambda index: (index, ABSENT)),
        symbols(x_shape, lambda index: (ABSENT, index)),
    )
    circuit = _circuit(recording, n_parameters, n_features)
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=weights_shape), rng.normal(size=x_shape)
    plain = recorder(array(weights.copy()), array(x)[()].copy())
    if not _agree(circuit, _circuit(plain, n_parameters, n_features), weights, x):
        raise Refusal(
            "two calls of the function gave different circuits; seed any random numbers inside it, "
            "keep no state between calls, and do not branch on the type of the weights or x"
        )
    return circuit


def _problem(error: BaseException, function: Any) -> Problem:
    problem = problem_of(error)
    message, place = problem.message, problem.place
    if isinstance(error, Refusal):
        message, place = str(error), error.place or place
    elif isinstance(error, ValueNeeded):
        message = f"{error}; {_FORM}"
    elif isinstance(error, jax.errors.ConcretizationTypeError):
        message = f"the code branches on, or needs the value of, the weights or x; {_FORM}"
    elif isinstance(error, jax.errors.TracerArrayConversionError):
        message = "the weights or x pass through both NumPy and jax.numpy; use one, or qml.math"
    elif "'Symbol' object" in message:
        message = f"a single number is used as an array; {_CHECK_ARGUMENTS}"
    elif "ExpectationMP" in message:
        message = "arithmetic on the result of qml.expval is not supported; do it on the observable"
    elif isinstance(error, IndexError):
        message += f"; {_CHECK_ARGUMENTS}"
    code = getattr(inspect.unwrap(function), "__code__", None)
    return Problem(message, place=place or (code and f"{code.co_filename}:{code.co_firstlineno}"))


def trace(
    function: Callable[..., Any],
    weights_shape: tuple[int, ...],
    n_features: int,
    arguments: dict[str, Any],
) -> Circuit:
    """The circuit of a quantum function or QNode `(weights, x, **arguments)`.

    Parameters are the flattened weights, and x is a scalar if there is one feature. Qubits are the
    wires in use: in order if all are whole numbers, and otherwise as they first appear.
    """

    def recorder(weights: Any, x: Any) -> Recording:
        return record(lambda: function(weights, x, **copy.deepcopy(arguments)))

    try:
        # Without jit, JAX's loops run in Python, where each pass queues its gates.
        with precise_jax(), jax.disable_jit():
            return _trace(recorder, weights_shape, n_features)
    except (Exception, SystemExit) as error:
        raise InputError(_problem(error, function)) from None

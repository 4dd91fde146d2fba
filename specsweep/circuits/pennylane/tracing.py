"""A user's PennyLane function as a `Circuit`, exactly or not at all.

The function is called with symbols for its weights and x, so each angle arrives as a formula. If
it needs JAX arrays, it is called with tracers and the symbols go through the jaxpr. Calls with
plain numbers must then give the same gates, and on the function's own device the same value.
"""

import cmath
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import autoray  # type: ignore[import-untyped]
import jax
import numpy as np
from jax._src.xla_bridge import backends_are_initialized
from jax.extend.backend import clear_backends

from specsweep.arrays import Floats
from specsweep.circuits.formulas import Formula, feature
from specsweep.circuits.gates import (
    ABSENT,
    Angle,
    Channel,
    Circuit,
    Clifford,
    Gate,
    Monomial,
    PauliTerm,
    Rotation,
)
from specsweep.circuits.pennylane.calling import Caller
from specsweep.circuits.pennylane.devices import check_value, replaced_devices
from specsweep.circuits.pennylane.from_pennylane import Refusal, check_size
from specsweep.circuits.pennylane.jax_names import restore_jax_names
from specsweep.circuits.pennylane.jaxprs import call_through_jaxpr
from specsweep.circuits.pennylane.recording import Origin, Recording, record
from specsweep.circuits.pennylane.symbol_arrays import SymbolArray, symbol_array
from specsweep.circuits.pennylane.symbols import Symbol, ValueNeeded, symbols
from specsweep.circuits.weights import Shapes
from specsweep.errors import InputError, Problem
from specsweep.own_code.places import problem_of

_CHECK_ARGUMENTS = "check weights_shape and the features of x"
_FORM = (
    "an angle must be a sum of terms, each a weight, a function of x, or the product of the two. "
    "Use NumPy's functions and arrays, such as np.arccos, np.pad, np.clip or np.sign"
)

for _kind in (Symbol, SymbolArray):
    autoray.register_backend(_kind, "numpy")  # so that qml.math treats them as NumPy would

_MOST_FORMULAS = 2_100  # the products of all pairs of 64 features

Recorder = Callable[[Any, Any], Recording]


@contextmanager
def precise_jax() -> Iterator[None]:
    """Keep JAX from rounding constants to float32, and off any GPU, of which it would take 75%."""
    restore_jax_names()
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


def _raised_in(error: BaseException, *packages: str) -> bool:
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_tb(error.__traceback__))
    return any(module.partition(".")[0] in packages for module in modules)


def _numpy_or_torch(recorder: Recorder, *shapes: tuple[int, ...]) -> Callable[..., Any]:
    try:
        with np.errstate(all="ignore"):
            recorder(*(np.full(shape, 0.5)[()] for shape in shapes))
    except TypeError, AttributeError:
        return sys.modules["torch"].tensor  # type: ignore[no-any-return]
    return np.array


def _symbolic(recorder: Recorder, weights: Any, x: Any) -> tuple[Recording, Callable[..., Any]]:
    """The recording, and the maker of the kind of array that the function accepted."""
    try:
        return recorder(weights.copy(), x.copy()[()]), np.array
    except Exception as first:
        if type(first) in (Refusal, IndexError):
            raise
        with suppress(Exception):
            recording = recorder(symbol_array(weights.copy()), symbol_array(x.copy()))
            return recording, _numpy_or_torch(recorder, weights.shape, x.shape)
        try:
            return _through_jax(recorder, weights, x), jax.numpy.asarray
        except Exception as second:
            if type(second) is Refusal or _raised_in(first, "jax"):
                raise
            raise first from None


def _angle(value: Any, origin: Origin, inputs: dict[Formula, int]) -> Angle:
    """`inputs` numbers the features and then the formulas, and gains those that are new."""
    symbol = Symbol.of(value)
    if symbol.flaw:
        raise origin.refusal(f"its angle has {symbol.flaw}; {_FORM}")
    if any(c.imag or not cmath.isfinite(c) for c in symbol.terms.values()):
        raise origin.refusal("its angle is not a finite real number")
    terms = {
        (parameter, inputs.setdefault(factor, len(inputs)) if factor else ABSENT): float(c.real)
        for (parameter, factor), c in symbol.terms.items()
    }
    return tuple(Monomial(terms[key], *key) for key in sorted(terms))


def _circuit(recording: Recording, n_parameters: int, n_features: int) -> Circuit:
    wires: list[Any] = recording.wires
    numbered = all(isinstance(wire, Integral) for wire in wires)
    qubit = {wire: index for index, wire in enumerate(sorted(wires) if numbered else wires)}
    gates: list[Gate] = []
    inputs = {feature(index): index for index in range(n_features)}
    for step, origin in zip(recording.steps, recording.origins, strict=True):
        targets, controls = (tuple(qubit[w] for w in each) for each in (step.wires, step.controls))
        if step.numbers:
            gates.append(Channel(step.name, targets, step.numbers))
        elif step.angle is None:
            gates.append(Clifford(step.name, targets))
        else:
            gates.append(Rotation(step.name, targets, _angle(step.angle, origin, inputs), controls))
    terms = []
    for word, weight in recording.observable.items():
        ordered = sorted(word, key=qubit.__getitem__)
        letters = "".join(word[wire] for wire in ordered)
        terms.append(PauliTerm(weight, letters, tuple(qubit[wire] for wire in ordered)))
    terms.sort(key=lambda term: (term.qubits, term.word))
    formulas, n_qubits = tuple(inputs)[n_features:], max(len(qubit), 1)
    check_size(len(formulas), _MOST_FORMULAS, "different functions of x")
    return Circuit(n_qubits, n_parameters, tuple(gates), tuple(terms), n_features, formulas)


def _agree(traced: Circuit, plain: Circuit, weights: Floats, inputs: Floats) -> bool:
    """Whether `plain`, whose angles are numbers, is `traced` at these weights and inputs."""
    parameters, point = np.append(weights, 1.0).tolist(), np.append(inputs, 1.0).tolist()

    def same(gate: Gate, other: Gate) -> bool:
        if not (isinstance(gate, Rotation) and isinstance(other, Rotation)):
            return gate == other
        terms = [c * parameters[p] * point[f] for c, p, f in gate.angle]
        error = sum(terms) - sum(term.coefficient for term in other.angle)
        close = abs(error) <= 1e-11 * (1 + sum(map(abs, terms)))
        return close and gate._replace(angle=other.angle) == other

    same_frame = (traced.observable, len(traced.gates)) == (plain.observable, len(plain.gates))
    return same_frame and all(map(same, traced.gates, plain.gates, strict=False))


def _traced(caller: Caller, x_shape: tuple[int, ...]) -> tuple[Circuit, Callable[..., Any]]:
    """The circuit, and the maker of the kind of array that the function takes."""
    recording, array = _symbolic(
        lambda weights, x: record(lambda: caller(weights, x)),
        symbols((caller.n_parameters,), lambda index: (index, None)),
        symbols(x_shape, lambda index: (ABSENT, feature(index))),
    )
    return _circuit(recording, caller.n_parameters, math.prod(x_shape)), array


def _checked(caller: Caller, points: Floats, x_shape: tuple[int, ...]) -> tuple[Circuit, list[str]]:
    circuit, array = _traced(caller, x_shape)
    random, notes = np.random.default_rng(0), []
    for point in points:
        try:
            inputs = circuit.inputs(point[None])
        except InputError:  # the run's own check names the point and the remedy
            continue
        weights = random.normal(size=circuit.n_parameters)

        def call(weights: Floats = weights, point: Floats = point) -> Any:
            return caller(array(weights), array(point.reshape(x_shape))[()])

        plain = record(call)
        numeric = _circuit(plain, circuit.n_parameters, circuit.n_features)
        if not _agree(circuit, numeric, weights, inputs):
            raise Refusal(
                "two calls of the function gave different circuits; seed any random numbers "
                "inside it, keep no state between calls, and do not branch on the type of the "
                "weights or x"
            )
        check_value(circuit, call, plain.qnodes, weights, point)
        notes = replaced_devices(plain.qnodes)
        if plain.has_noise_model and not circuit.n_channels:
            notes.append("its noise model adds no channel; check which gates and wires it names")
    return circuit, notes


def _is_a_number_for_an_array(error: BaseException) -> bool:
    return any(words in str(error) for words in ("'Symbol' object", "type 'Symbol' has no len"))


def _with_x_as_it_is_taken(caller: Caller, points: Floats) -> tuple[Circuit, list[str]]:
    """One feature goes as a number, or failing that as a vector."""
    if points.shape[1] > 1:
        return _checked(caller, points, points.shape[1:])
    try:
        return _checked(caller, points, ())
    except Refusal:
        raise
    except Exception as first:
        try:
            return _checked(caller, points, (1,))
        except Exception:
            if _is_a_number_for_an_array(first) or isinstance(first, IndexError):
                raise
            raise first from None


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
    elif _is_a_number_for_an_array(error):
        message = f"a single number is used as an array; {_CHECK_ARGUMENTS}"
    elif "ExpectationMP" in message:
        message = "the result of qml.expval takes no arithmetic; do it on the observable, "
        message += "or set trainable_output"
    elif isinstance(error, IndexError):
        message += f"; {_CHECK_ARGUMENTS}"
    elif hasattr(function, "qnode"):
        message = "this is a layer of a network; name its QNode, with its weight_shapes"
    elif _raised_in(error, "pennylane_qiskit", "qiskit"):
        message += "; call what qml.from_qiskit gives inside your own function of (weights, x), "
        message += "and take any function of x there"
    elif any(name in message for name in ("Symbol", "numpy.ndarray", "traced number", "ufunc")):
        message += f"; specsweep cannot follow this function of x or the weights; {_FORM}"
    code = getattr(inspect.unwrap(function), "__code__", None)
    return Problem(message, place=place or (code and f"{code.co_filename}:{code.co_firstlineno}"))


def trace(
    function: Callable[..., Any], shapes: Shapes, points: Floats, arguments: dict[str, Any]
) -> tuple[Circuit, list[str]]:
    """The circuit of a quantum function or QNode, checked at `points`, and any notes on it.

    Parameters are the flattened weights. Qubits are the wires in use: in order if all are whole
    numbers, and otherwise as they first appear.
    """
    caller = Caller(function, shapes, arguments)
    try:
        # Without jit, JAX's loops run in Python, where each pass queues its gates.
        with precise_jax(), jax.disable_jit():
            circuit, notes = _with_x_as_it_is_taken(caller, points)
    except (Exception, SystemExit) as error:
        problem = _problem(error, function)
        message = "; ".join([problem.message, *caller.notes])
        raise InputError(replace(problem, message=message)) from None
    return circuit, notes + caller.notes

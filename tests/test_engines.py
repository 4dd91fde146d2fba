from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import ENGINES, outputs_and_gradient, random_circuit, simulator

from specsweep import Settings
from specsweep.circuits.gates import Circuit, Clifford, Monomial, PauliTerm, Rotation
from specsweep.circuits.lowering import lower
from specsweep.engines.protocol import Simulator
from specsweep.engines.rescaled import Rescaled


def squared_error(circuit, engine, parameters, points, targets, precision="float64"):
    slope = np.full(len(points), 2.0)
    return simulator(circuit, engine, precision).gradient(parameters, points, slope, -2 * targets)


def assert_all_match(circuit, parameters, points, engines=ENGINES, precision="float64", atol=1e-10):
    targets = np.cos(np.arange(len(points)))
    expected = outputs_and_gradient(circuit, parameters, points, targets)
    for engine in engines:
        found = squared_error(circuit, engine, parameters, points, targets, precision)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=atol, err_msg=engine)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 2), st.booleans())
def test_random_circuits_match_default_qubit(seed, n_qubits, n_features, evenly_spaced):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(rng, n_qubits, n_features=n_features)
    steps = np.arange(5.0) if evenly_spaced else rng.normal(size=5)
    points = np.outer(steps, rng.random(n_features)) - 0.3
    assert_all_match(circuit, rng.normal(size=circuit.n_parameters), points)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 2), st.integers(1, 19))
def test_a_register_of_points_gives_the_jacobian_of_each(seed, n_qubits, n_features, count):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(rng, n_qubits, n_features=n_features)
    arguments = rng.normal(size=circuit.n_parameters + 2), rng.normal(size=(count, n_features))
    ours, reference = (Rescaled(simulator(circuit, engine)) for engine in ("numba", "lightning"))
    one_by_one = Simulator.jacobian(reference, *arguments)
    for found, expected in zip(ours.jacobian(*arguments), one_by_one, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("value", [0.0, np.pi, -np.pi, np.pi / 2, np.pi + 1e-9, 2 * np.pi, 1e3])
@pytest.mark.parametrize(("precision", "atol"), [("float64", 1e-10), ("float32", 1e-4)])
def test_angles_whose_cosine_or_sine_vanishes(value, precision, atol):
    circuit = Settings(n_qubits=6, n_layers=3, entanglement="ring").parts.model.gates
    parameters = np.full(circuit.n_parameters, value)
    parameters[-7:] = np.arange(7) / 3
    assert_all_match(
        circuit, parameters, np.array([[0.0], [0.4]]), ["numba", "jax"], precision, atol
    )


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("qubits", [9, 16])
def test_states_larger_than_the_cache(precision, qubits):
    circuit = Settings(
        n_qubits=qubits, n_layers=1, observable=f"X3 Z{qubits - 1}"
    ).parts.model.gates
    parameters = np.random.default_rng(0).normal(0, 0.4, circuit.n_parameters)
    atol = 1e-10 if precision == "float64" else 1e-4
    assert_all_match(circuit, parameters, np.array([[0.3]]), ENGINES, precision, atol)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("count", [1, 3, 8, 17, 100])
def test_any_point_count_gives_the_closed_form(engine, count):
    # RY(θ) then RX(x) three times, read in Z: f = cos θ · cos 3x.
    gates = (
        Rotation("Y", (0,), (Monomial(1.0, 0),)),
        *[Rotation("X", (0,), (Monomial(1.0, -1, 0),))] * 3,
    )
    circuit = Circuit(1, 1, gates, (PauliTerm(1.0, "Z", (0,)),))
    x = np.arange(count) / count
    outputs, gradient = simulator(circuit, engine).gradient(
        np.array([0.7]), x[:, None], np.zeros(count), np.ones(count)
    )
    np.testing.assert_allclose(outputs, np.cos(0.7) * np.cos(3 * x), atol=1e-13)
    np.testing.assert_allclose(gradient, [-np.sin(0.7) * np.cos(3 * x).sum()], atol=1e-11)


@pytest.mark.parametrize("engine", ENGINES)
def test_circuits_with_nothing_to_rotate(engine):
    bell = (Clifford("Hadamard", (0,)), Clifford("CNOT", (0, 1)))
    circuit = Circuit(2, 1, bell, (PauliTerm(1.0, "YY", (0, 1)),))
    arguments = np.zeros(1), np.zeros((1, 1)), np.ones(1), np.ones(1)
    outputs, gradient = simulator(circuit, engine).gradient(*arguments)
    assert (outputs[0], gradient[0]) == pytest.approx((-1, 0))
    assert simulator(replace(circuit, gates=()), engine).outputs(*arguments[:2]) == pytest.approx(0)


@pytest.mark.parametrize("engine", ENGINES)
def test_strided_and_integer_arrays_give_the_same_numbers(engine):
    circuit = Settings(n_qubits=2, n_layers=2).parts.model.gates
    made = simulator(circuit, engine)
    given = np.arange(24)[::2], np.arange(16).reshape(-1, 1)[::2], *np.arange(16).reshape(8, 2).T
    dense = [np.array(array, float, order="C") for array in given]
    for arrays in (given, [array.repeat(2, axis=0)[::2] for array in dense]):
        np.testing.assert_allclose(made.outputs(*arrays[:2]), made.outputs(*dense[:2]))
        np.testing.assert_allclose(made.gradient(*arrays)[1], made.gradient(*dense)[1])


def test_the_kernel_never_reads_past_an_array():
    made = simulator(Settings(n_qubits=2, n_layers=2).parts.model.gates)
    with pytest.raises(ValueError, match=r"shape \(12,\), got \(5,\)"):
        made.outputs(np.zeros(5), np.zeros((1, 1)))


def test_the_papers_circuit_lowers_to_one_stage_a_block():
    program = lower(Settings(entanglement="all_to_all").parts.model.gates)
    assert [len(stage.rotations) for stage in program.stages] == [5] * 21
    assert len({stage.input_phases for stage in program.stages[:-1]}) == 1

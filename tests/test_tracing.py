import functools
import math
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml
import pytest
import scipy.special
from pennylane import numpy as pnp
from reference import ENGINES, random_circuit, simulator
from scipy.stats import unitary_group

from specsweep import InputError, Settings
from specsweep.circuits import spectrum
from specsweep.circuits.gates import Monomial, PauliTerm
from specsweep.circuits.pennylane import recording, tracing
from specsweep.circuits.serial import from_json, to_json
from specsweep.own_code.loading import function_and_label

WIRES = ["a", 7, "b", 0]
U1, U2 = (unitary_group.rvs(size, random_state=size) for size in (2, 4))

# Each takes a maker of angles and four shuffled wires.
OPERATIONS = [
    lambda a, q: qml.Rot(a(), a(), a(), q[0]),
    lambda a, q: qml.U3(a(), a(), a(), q[0]),
    lambda a, q: qml.CRot(a(), a(), a(), q[:2]),
    lambda a, q: qml.PhaseShift(a(), q[0]),
    lambda a, q: qml.ControlledPhaseShift(a(), q[:2]),
    lambda a, q: qml.GlobalPhase(a()),
    lambda a, q: (qml.IsingXX(a(), q[:2]), qml.IsingXY(a(), q[1:3]), qml.IsingZZ(a(), q[:2])),
    lambda a, q: (qml.PauliRot(a(), "XIY", q[:3]), qml.PauliRot(a(), "I", q[0])),
    lambda a, q: (qml.T(q[0]), qml.S(q[1]), qml.SX(q[2]), qml.H(q[0]), qml.Y(q[1])),
    lambda a, q: (qml.Toffoli(q[:3]), qml.SWAP(q[:2]), qml.CY(q[1:3]), qml.ISWAP(q[:2])),
    lambda a, q: qml.SingleExcitation(a(), q[:2]),
    lambda a, q: (qml.QubitUnitary(U1, q[0]), qml.QubitUnitary(U2, q[1:3])),
    lambda a, q: (qml.pow(qml.RY(0.7, q[0]), -2), qml.pow(qml.X(q[1]), 0.5)),
    lambda a, q: qml.evolve(0.3 * qml.X(q[0]) @ qml.Y(q[1]), a()),
    lambda a, q: qml.AngleEmbedding(pnp.stack([a(), a()]), q[:2], rotation="Y"),
]
WRAPPERS = [
    lambda apply, wire: apply,
    lambda apply, wire: qml.adjoint(apply),
    lambda apply, wire: qml.ctrl(apply, [wire]),
    lambda apply, wire: qml.adjoint(qml.ctrl(apply, [wire], control_values=[0])),
]
OBSERVABLES = [
    lambda: qml.Hamiltonian([0.5, -2.0, 0.7], [qml.X("a") @ qml.Y(0), qml.Z(7), qml.I(0)]),
    lambda: qml.Hermitian(U2 + U2.conj().T, [0, "a"]),
    lambda: qml.Projector([1, 0], [7, "a"]) @ qml.X(0),
    lambda: qml.Projector(U1[0], [7]) - 3 * qml.H(0),
]


def trace(function, shapes, n_features, arguments):
    points = np.random.default_rng(0).uniform(0.1, 0.9, (1, n_features))
    return tracing.trace(function, shapes, points, arguments)[0]


def traced_from(file):
    with function_and_label(f"{file}:model") as (function, _):
        return trace(function, (1,), 1, {})


def random_function(seed):
    """Over four seeds, every operation meets every wrapper."""

    def function(w, x):
        rng = np.random.default_rng(seed)

        def angle():
            (i, j), f, c = rng.integers(6, size=2), rng.integers(2), rng.normal()
            return [w[i], c * x[f] + w[i], w[i] * x[f] - w[j] / 3, c + w[i]][rng.integers(4)]

        qml.StatePrep(U2[seed], WIRES[:2])
        qml.BasisState(np.array([1, 0]), WIRES[2:])
        for wire in WIRES:
            qml.RY(angle(), wire)
        for index in rng.permutation(len(OPERATIONS)):
            q = [WIRES[i] for i in rng.permutation(4)]
            WRAPPERS[(index + seed) % 4](OPERATIONS[index], q[3])(angle, q)
        return qml.expval(OBSERVABLES[seed]())

    return function


def assert_matches_default_qubit(function, shape, n_features):
    circuit = trace(function, shape, n_features, {})
    assert from_json(to_json(circuit)) == circuit
    rng = np.random.default_rng(1)
    weights, points = rng.normal(size=shape), rng.normal(size=(1, n_features))
    qnode = qml.QNode(function, qml.device("default.qubit"))
    output = qnode(weights, points[0])
    expected = qml.grad(lambda w: qnode(w, points[0]))(pnp.array(weights))
    for engine in ENGINES:
        outputs, gradient = simulator(circuit, engine).gradient(
            weights.ravel(), points, np.zeros(1), np.ones(1)
        )
        np.testing.assert_allclose(outputs, [output], rtol=0, atol=1e-10, err_msg=engine)
        np.testing.assert_allclose(gradient, expected.ravel(), rtol=0, atol=1e-10, err_msg=engine)


@pytest.mark.filterwarnings("ignore:Casting complex")  # from default.qubit's gradient
@pytest.mark.parametrize("seed", range(4))
def test_random_circuits_match_default_qubit(seed):
    assert_matches_default_qubit(random_function(seed), (6,), 2)


def test_templates_match_default_qubit():
    def function(w, x):
        qml.AngleEmbedding(np.pi * x, range(3))
        qml.StronglyEntanglingLayers(w, range(3))
        qml.BasicEntanglerLayers(w[0] * x, range(3))
        qml.RandomLayers(w[1], range(3), seed=3)
        qml.SimplifiedTwoDesign(w[0, 0], w[:, :2, :2], range(3))
        qml.QAOAEmbedding(x[:2], w.reshape(3, 6), range(3))
        qml.ApproxTimeEvolution(qml.X(0) + 0.5 * qml.Z(0) @ qml.Z(1), x[0], 2)
        qml.TrotterProduct(qml.Y(2) + 0.5 * qml.X(2) @ qml.Z(1), w[0, 0, 1], n=2, order=2)
        qml.QFT(range(3))
        return qml.expval(qml.Z(0) @ qml.X(2))

    assert_matches_default_qubit(function, (2, 3, 3), 3)


@pytest.mark.parametrize("seed", range(3))
def test_spectra_match_pennylane_fourier(seed):
    rng = np.random.default_rng(seed)
    scales, weights = rng.integers(1, 4, size=2), rng.normal(size=(2, 1, 2, 3))

    @qml.qnode(qml.device("default.qubit"))
    def model(w, x):
        qml.StronglyEntanglingLayers(w[0], range(2))
        qml.RX(scales[0] * x, 0)
        qml.CRY(2 * scales[1] * x + w[0, 0, 0, 0], [0, 1])
        qml.StronglyEntanglingLayers(w[1], range(2))
        return qml.expval(qml.Z(0) + qml.X(1))

    circuit = trace(model, weights.shape, 1, {})
    lattice = spectrum.lattice(circuit)
    ours = np.flatnonzero(spectrum.log10_redundancy(circuit, lattice) > -np.inf) * lattice.spacing
    theirs = qml.fourier.qnode_spectrum(model, argnum=[1])(pnp.array(weights), pnp.array(0.3))["x"][
        ()
    ]
    np.testing.assert_allclose(ours, [frequency for frequency in theirs if frequency >= 0])
    degree = round(ours[-1])
    points = np.linspace(0, 2 * np.pi, 2 * degree + 1, endpoint=False)[:, None]
    coefficients = np.fft.fft(simulator(circuit).outputs(weights.ravel(), points)) / len(points)
    expected = qml.fourier.coefficients(lambda x: model(weights, x[0]), 1, degree)
    np.testing.assert_allclose(coefficients, expected, rtol=0, atol=1e-10)


def paper(weights, x, n_qubits):
    for block, angles in enumerate(weights):
        if block:
            qml.AngleEmbedding(np.ones(n_qubits) * x, range(n_qubits))
        for qubit in range(n_qubits):
            qml.RY(angles[qubit, 0], qubit)
            qml.RX(angles[qubit, 1], qubit)
        for qubit in range(n_qubits - 1):
            qml.CNOT([qubit, qubit + 1])
    return qml.expval(qml.Z(0))


QNODE = qml.QNode(paper, qml.device("default.qubit"))


@pytest.mark.parametrize(
    "function", [paper, QNODE, functools.partial(QNODE), jax.jit(QNODE, static_argnames="n_qubits")]
)
def test_the_papers_circuit_is_the_built_in_one(function):
    settings = Settings()
    shape = (settings.n_layers + 1, settings.n_qubits, 2)
    assert trace(function, shape, 1, {"n_qubits": settings.n_qubits}) == settings.parts.model.gates


def rotated_by(angle):
    def function(w, x):
        qml.RX(angle(w, x), 0)
        return qml.expval(qml.Z(0))

    return function


@pytest.mark.parametrize(
    "angle",
    [
        lambda w, x: x[1] * w[1] + 0.1 + w[0] * x[0],
        lambda w, x: w @ x + 0.1,
        lambda w, x: (2 * np.dot(w, x) + 0.2) / 2 + x[0] - x[0] ** 1,
        lambda w, x: qml.math.dot(w, x) + qml.math.sum(qml.math.stack([0.1, 0 * w[0]])),
        lambda w, x: pnp.sum(pnp.array([w[0], w[1]]) * x) + pnp.array(0.1),
        lambda w, x: jnp.dot(w, x) + jnp.array(0.1),
        lambda w, x: jnp.sum(jnp.concatenate([(w * x)[::-1], jnp.array([0.1])])),
        lambda w, x: jnp.stack([w, x]).T.prod(axis=1)[jnp.array([1, 0])].cumsum()[1] + 0.1,
        lambda w, x: jnp.einsum("i,ij,j", jnp.zeros(2).at[:].set(w), np.eye(2), x) + 0.1,
    ],
)
def test_an_angle_is_exact_however_it_is_written(angle):
    (gate,) = trace(rotated_by(angle), (2,), 2, {}).gates
    assert gate.angle == (Monomial(0.1), Monomial(1.0, 0, 0), Monomial(1.0, 1, 1))


def test_small_terms_and_the_identity_stay_in_the_observable():
    observable = qml.Hermitian(np.array([[2, 1e-12], [1e-12, 2]]), 5)
    circuit = trace(lambda w, x: qml.expval(observable), (1,), 1, {})
    assert circuit.observable == (PauliTerm(2.0, "", ()), PauliTerm(1e-12, "X", (0,)))


def after(operations):
    return lambda w, x: (operations(w, x), qml.expval(qml.Z(0)))[1]


DEVICE = qml.device("default.qubit")
PLAIN = rotated_by(lambda w, x: x)
REFUSED = [
    (rotated_by(lambda w, x: x + 1e-30 * pnp.tanh(w[0])), "RX.*tanh involving the weights"),
    (
        rotated_by(lambda w, x: np.sin(w[0] * x)),
        "RX on wires .0.: .*sin involving the weights and x",
    ),
    (rotated_by(lambda w, x: x[1]), "IndexError.*features"),
    (rotated_by(lambda w, x: w @ w), "RX.*a weight times a weight"),
    (rotated_by(lambda w, x: x / w[0]), "RX.*a division involving the weights"),
    (rotated_by(lambda w, x: jnp.where(x > 1e9, w[0], x)), "RX.*gt involving x"),
    (rotated_by(lambda w, x: jnp.float32(x)), "RX.*float32"),
    (rotated_by(lambda w, x: x if x < 1e9 else 0), "branches"),
    (rotated_by(lambda w, x: 0 if jnp.sum(w) == 1 else x), "branches"),
    (rotated_by(lambda w, x: math.sin(x)), "plain number"),
    (rotated_by(lambda w, x: math.nan * x), "RX.*finite"),
    (rotated_by(lambda w, x: w), "RX.*shape"),
    (rotated_by(lambda w, x: jnp.sum(w) + w[2]), "out of range"),
    (rotated_by(lambda w, x: jnp.sum(jnp.asarray(w)[jnp.array([0, 2])])), "out of range"),
    (rotated_by(lambda w, x: jnp.sum(w) * np.sin(x)), "both NumPy and jax.numpy"),
    (rotated_by(lambda w, x: w[2]), "IndexError.*weights_shape"),
    (rotated_by(lambda w, x: np.random.default_rng().normal()), "different circuits"),
    (rotated_by(lambda w, x: x * x if isinstance(x, float) else x), "different circuits"),
    (rotated_by(lambda w, x: sys.exit(3)), "SystemExit"),
    (after(lambda w, x: qml.BitFlip(w[0], 0)), "BitFlip.*noise depends|compares"),
    (after(lambda w, x: qml.adjoint(qml.BitFlip(0.1, 0))), "no inverse"),
    (after(lambda w, x: qml.QubitChannel([np.eye(8)], range(3))), "one or two wires"),
    (rotated_by(lambda w, x: scipy.special.expit(x)), "cannot follow this function"),
    (after(lambda w, x: qml.measure(0)), "mid-circuit"),
    (after(lambda w, x: qml.Squeezing(x, 0, 0)), "Squeezing.*cannot decompose"),
    (after(lambda w, x: qml.QubitUnitary(np.eye(2) * x, 0)), "QubitUnitary.*matrix depends"),
    (after(lambda w, x: qml.QubitUnitary(U1.round(3), 0)), "QubitUnitary.*unitary"),
    (after(lambda w, x: qml.AmplitudeEmbedding(w, 0, normalize=True)), "Amplitude.*depends"),
    (after(lambda w, x: qml.evolve(qml.X(0) + qml.Z(0), x)), "do not commute"),
    (after(lambda w, x: qml.QFT(range(25))), "QFT.*24 qubits"),
    (after(lambda w, x: qml.pow(qml.RX(x, 0), 10**9)), "200,000 gates"),
    (lambda w, x: 2 * PLAIN(w, x), "arithmetic"),
    (lambda w, x: qml.QNode(PLAIN, DEVICE)(w, x) + w[0], "arithmetic"),
    (lambda w, x: qml.expval(w[0] * qml.Z(0)), "observable depends"),
    (lambda w, x: qml.expval(qml.X(0) @ qml.Y(0)), "Hermitian"),
    (lambda w, x: [qml.expval(qml.Z(0)), qml.expval(qml.Z(1))], "2 measurements"),
    (lambda w, x: qml.var(qml.Z(0)), "not var"),
    (lambda w, x: None, "NoneType"),
    (lambda w: None, "one argument for its weights"),
    (qml.set_shots(qml.QNode(PLAIN, DEVICE), 100), "shots"),
]


@pytest.mark.parametrize(("function", "cause"), REFUSED)
def test_refusals_give_the_cause_and_the_line(function, cause):
    with pytest.raises(InputError, match=rf"test_tracing.py:\d+: .*{cause}"):
        trace(function, (2,), 1, {})


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(recording, "MOST_GATES", 50)
    with pytest.raises(InputError, match="more than 50 gates"):
        trace(after(lambda w, x: [qml.RX(x, 0) for _ in range(10**12)]), (1,), 1, {})


MODEL = """\
import pennylane as qml
from sibling import SCALE
print("loading")
def model(w, x):
    from parts.late import SHIFT
    print(f"{x:.2f}")
    qml.RX(SCALE * x + SHIFT, 0)
    return qml.expval(qml.Z(0))
"""


def test_a_file_and_its_siblings_are_read_anew_and_leave_no_mark(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (tmp_path / "parts").mkdir()
    for n in (2, 3):
        (tmp_path / "model.py").write_text(MODEL.replace("SCALE *", f"{n} * SCALE *"))
        (tmp_path / "sibling.py").write_text(f"SCALE = {n}")
        (tmp_path / "parts" / "late.py").write_text(f"SHIFT = {n}")
        (gate,) = traced_from(tmp_path / "model.py").gates
        assert gate.angle == (Monomial(n), Monomial(n * n, feature=0))
    assert not capsys.readouterr().out
    assert not list(tmp_path.rglob("__pycache__"))
    assert not {"sibling", "parts", "parts.late"} & set(sys.modules)


@pytest.mark.parametrize(
    ("text", "file", "message"),
    [
        ("def modal(w, x): ...", "model.py", "did you mean modal?"),
        ("", "modl.py", "no such file; did you mean model.py?"),
        ("\ndef model(:", "model.py", "model.py:2: SyntaxError"),
        ("\n\nimport nowhere", "model.py", "model.py:3: ModuleNotFoundError"),
        ("def model(w, x):\n    return oops", "model.py", "model.py:2: NameError"),
    ],
)
def test_mistakes_in_a_file(tmp_path, text, file, message):
    (tmp_path / "model.py").write_text(text)
    with pytest.raises(InputError, match=message):
        traced_from(tmp_path / file)


def test_jax_keeps_its_precision():
    with jax.enable_x64(False):
        trace(rotated_by(lambda w, x: jnp.sum(w)), (2,), 1, {})
        assert jnp.zeros(1).dtype == jnp.float32


def test_json_is_exact_and_needs_no_pennylane():
    circuit = random_circuit(np.random.default_rng(0), 4, n_features=2)
    assert from_json(to_json(circuit)) == circuit
    code = "import sys, specsweep.circuits.serial; sys.exit('pennylane' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


STORED = (
    '{"n_qubits":2,"n_parameters":1,"n_features":1,'
    '"gates":[["CZ",[0,1]],["X",[1],[[0.5,0,-1]],[0]]],"observable":[[1.0,"Z",[0]]]}'
)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        *[("CZ", "T"), ("[0,1]", "[0,2]"), ("[0,1]", "[0]"), ('"X",[1]', '"X",[0]')],
        *[("0.5", "NaN"), ("0,-1", "1,-1"), ("0,-1", "0,1"), ('"Z"', '"ZZ"'), ('"X"', '"I"')],
        *[("n_features", "features"), (":2", ":2.5"), ("}", "")],
    ],
)
def test_damaged_json_is_refused(good, bad):
    assert to_json(from_json(STORED)) == STORED
    with pytest.raises(InputError, match="cannot be read"):
        from_json(STORED.replace(good, bad))

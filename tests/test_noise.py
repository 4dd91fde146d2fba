"""Noise, against PennyLane's default.mixed and closed forms."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from pennylane import numpy as pnp
from reference import random_circuit, simulator
from scipy.optimize import minimize
from scipy.stats import unitary_group

import specsweep
from specsweep import InputError, Job, RunError, Settings
from specsweep.circuits import channels
from specsweep.circuits.attenuation import noisy_range
from specsweep.circuits.gates import Channel, Clifford
from specsweep.engines.numba import pauli_plan
from specsweep.engines.numba.pauli_simulator import PauliSimulator
from specsweep.training import cost
from specsweep.training.model import Model

X = np.array([0.1, 0.45, 0.8])
SMALL = {"n_qubits": 3, "n_layers": 2, "frequencies": [1], "epochs": 2, "learning_rate": 0.1}
FIVE = {
    "depolarizing": qml.DepolarizingChannel,
    "bit_flip": qml.BitFlip,
    "phase_flip": qml.PhaseFlip,
    "amplitude_damping": qml.AmplitudeDamping,
    "phase_damping": qml.PhaseDamping,
}
MIXED = qml.device("default.mixed")


def random_kraus(rng, qubits):
    dim = 2**qubits
    return unitary_group.rvs(2 * dim, random_state=rng)[:, :dim].reshape(2, dim, dim)


def random_channel(rng, n_qubits):
    wires, rate = rng.permutation(n_qubits).tolist(), rng.choice([0, 1, *rng.random(6) / 4])
    kind = rng.integers(8)
    if kind < 5:
        return list(FIVE.values())[kind](rate, wires[0])
    if kind == 5:
        return qml.PauliError("".join(rng.choice(list("XYZ"), len(wires[:3]))), rate, wires[:3])
    wires = wires[: kind - 5]
    return qml.QubitChannel(list(random_kraus(rng, len(wires))), wires)


def random_function(seed):
    n_qubits = 1 + seed % 4
    circuit = random_circuit(np.random.default_rng(seed), n_qubits, n_gates=14)

    def function(weights, x):
        rng = np.random.default_rng(seed)
        for wire in range(n_qubits):
            qml.RY(weights[wire] + x, wire)
        for gate in circuit.gates:
            if isinstance(gate, Clifford):
                getattr(qml, gate.name)(gate.qubits)
            else:
                angle = sum(
                    c * (weights[p] if p >= 0 else 1) * x ** (f + 1) for c, p, f in gate.angle
                )
                rotate = qml.ctrl(qml.PauliRot, gate.controls) if gate.controls else qml.PauliRot
                rotate(angle, gate.word, gate.targets)
            if rng.random() < 0.4:
                random_channel(rng, n_qubits)
        qml.AmplitudeDamping(0.1, 0)
        return qml.expval(qml.X(0) + 0.5 * qml.Z(n_qubits - 1))

    return function


def assert_agrees(run, qnode, atol=1e-10):
    weights = pnp.array(run.weights)
    np.testing.assert_allclose(run.predict(X), [qnode(weights, x) for x in X], rtol=0, atol=atol)
    slope = qml.grad(qnode, 0)(weights, X[1])
    np.testing.assert_allclose(run.jacobian(X[1]), np.ravel(slope), rtol=0, atol=atol)


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("seed", range(12))
def test_random_noisy_circuits_match_default_mixed(seed):
    function = random_function(seed)
    settings = Settings(circuit=function, weights_shape=6, epochs=2, learning_rate=0.1)
    run = specsweep.train(settings, verify=True)
    assert_agrees(run, qml.QNode(function, MIXED))
    assert run.lightning_error < 1e-10
    if seed < 4:
        on_jax = specsweep.train(settings.replace(engine="jax"), verify=True)
        np.testing.assert_allclose(
            on_jax.losses["train_loss"], run.losses["train_loss"], atol=1e-10
        )
        assert on_jax.lightning_error < 1e-10


def written_out(rates, noise_on):
    words = [
        qml.matrix(a(0) @ b(1))
        for a, b in itertools.product([qml.I, qml.X, qml.Y, qml.Z], repeat=2)
    ]
    pair = rates["depolarizing_2q"]
    two = [np.sqrt(pair / 15 if k else 1 - pair) * word for k, word in enumerate(words)]

    def noise(kind, *wires):
        if noise_on == kind or (noise_on == "all" and kind != "end"):
            for wire, (key, channel) in itertools.product(wires, FIVE.items()):
                channel(rates[key], wire)

    @qml.qnode(MIXED)
    def model(weights, x):
        for block, angles in enumerate(weights.reshape(3, 3, 2)):
            for wire in range(3):
                if block:
                    qml.RX(x, wire), noise("encoding", wire)
                qml.RY(angles[wire, 0], wire), noise("trainable", wire)
                qml.RX(angles[wire, 1], wire), noise("trainable", wire)
            for wires in ([0, 1], [1, 2]):
                qml.CNOT(wires), qml.QubitChannel(two, wires), noise("entanglers", *wires)
        noise("end", 0, 1, 2)
        return qml.expval(qml.Z(0) + qml.Y(2))

    return model


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("noise_on", ["all", "encoding", "trainable", "entanglers", "end"])
def test_the_settings_put_channels_where_the_manual_says(noise_on):
    rates = dict(zip([*FIVE, "depolarizing_2q"], [0.01, 0.02, 0.03, 0.04, 0.05, 0.06], strict=True))
    run = specsweep.train(Settings(**SMALL, **rates, noise_on=noise_on, observable="Z0 + Y2"))
    assert_agrees(run, written_out(rates, noise_on))
    qnode, weights = run.to_pennylane()
    assert qnode(weights, 0.3) == pytest.approx(run.predict(0.3), abs=1e-10)


@pytest.mark.parametrize("key", [*FIVE, "depolarizing_2q", "readout_error"])
def test_a_rate_of_0_is_no_noise_and_one_of_1_passes_its_check(key):
    assert Settings(**{key: 0}, noise_on="end").run_id == Settings().run_id
    assert not Settings(**{key: 0}).parts.model.gates.n_channels
    run = specsweep.train(Settings(**SMALL, **{key: 1}, observable="X0 + Z1"), verify=True)
    assert run.lightning_error < 1e-10


def test_closed_forms_at_the_end_and_on_one_qubit():
    def outputs(**stated):
        return specsweep.train(Settings(**SMALL | {"epochs": 0} | stated)).predict(X)

    clean, end = outputs(), {"noise_on": "end"}
    np.testing.assert_allclose(outputs(amplitude_damping=0.2, **end), 0.8 * clean + 0.2)
    np.testing.assert_allclose(outputs(bit_flip=0.2, **end), 0.6 * clean)
    np.testing.assert_allclose(outputs(phase_damping=0.7, **end), clean)
    np.testing.assert_allclose(outputs(readout_error=[0, 0.2]), 0.8 * clean + 0.2)
    both = {"observable": "Z0 Z1 - 0.5 Z2"}
    np.testing.assert_allclose(
        outputs(readout_error=[0, 0.2], **both), outputs(amplitude_damping=0.2, **end, **both)
    )
    np.testing.assert_allclose(
        outputs(readout_error=0.1, **both), outputs(bit_flip=0.1, **end, **both)
    )
    np.testing.assert_allclose(outputs(readout_error=0.5), 0)
    np.testing.assert_allclose(
        outputs(n_qubits=1, depolarizing=0.03), 0.96**8 * outputs(n_qubits=1)
    )


def test_bit_flips_damp_a_frequency_by_its_ternary_digits_and_not_by_its_size(tmp_path):
    fixed = {"n_qubits": 1, "n_layers": 3, "layer_scales": "exponential", "input_scale": "2pi"}
    fixed |= {"frequencies": [1, 4, 5, 9, 13], "epochs": 0}
    asked = {"noise_response": {"bit_flip": [0.1], "noise_on": "encoding"}}
    results = specsweep.run(Job(fixed=fixed, measure=asked), tmp_path, serial=True, quiet=True)
    table = specsweep.noise_response(results)
    assert table["frequency"].to_list() == [1, 4, 5, 9, 13]
    np.testing.assert_allclose(table["aligned"], 0.8 ** np.array([1, 2, 3, 1, 3]))


@pytest.mark.parametrize("gate", [qml.RX, qml.IsingZZ, qml.CRY])
def test_jitter_is_the_mean_over_a_normal_error(gate):
    def function(weights, x):
        qml.Hadamard(0), qml.QubitChannel([unitary_group.rvs(4, random_state=0)], [0, 1])
        gate(weights[0] + x, range(gate.num_wires))
        return qml.expval(qml.X(0) @ qml.Z(1) + qml.Y(0) + qml.X(0) + qml.Z(0) + qml.X(1))

    run = specsweep.train(Settings(circuit=function, weights_shape=1, angle_jitter=0.7, epochs=0))
    errors, shares = np.polynomial.hermite_e.hermegauss(30)
    clean = qml.QNode(function, MIXED)
    mean = [clean(run.weights, 0.3 + 0.7 * error) for error in errors] @ shares / shares.sum()
    assert run.predict(0.3) == pytest.approx(mean, abs=1e-10)
    assert abs(mean - clean(run.weights, 0.3)) > 0.01


def test_noise_within_a_joint_encoding_widens_its_spectrum_and_the_nodes_follow():
    clean = Settings(n_qubits=3, n_layers=1, encoding="golomb", n_points=2000, epochs=1)
    noisy = clean.replace(bit_flip=0.1, entanglement="ring")
    assert noisy.parts.model.size.reach > clean.replace(entanglement="ring").parts.model.size.reach
    run = specsweep.train(noisy)
    fit = run.fits.filter(split="train")
    assert cost.nodes(noisy.parts) < 200
    assert run.train_loss == pytest.approx(((fit["model"] - fit["target"]) ** 2).mean(), abs=1e-12)


def test_states_that_are_worked_out_again_give_the_same_gradient(monkeypatch):
    stated = {"n_qubits": 3, "n_layers": 12, "ansatz": "sim19", "amplitude_damping": 0.01}
    circuit = Settings(**stated).parts.model.gates
    at = np.random.default_rng(0).normal(size=circuit.n_parameters), X[:, None]
    roomy = simulator(circuit)
    monkeypatch.setattr(pauli_plan, "KEPT_BYTES", 0)
    tight = simulator(circuit)
    assert tight._plan.n_rows < roomy._plan.n_rows / 4
    np.testing.assert_array_equal(tight.jacobian(*at)[1], roomy.jacobian(*at)[1])
    np.testing.assert_allclose(
        simulator(circuit, precision="float32").jacobian(*at)[1], roomy.jacobian(*at)[1], atol=1e-5
    )


@pytest.mark.thorough
def test_nine_qubits_fit_in_bounded_memory_and_thirteen_are_refused():
    stated = {"n_qubits": 9, "entanglement": "ring", "depolarizing": 0.01}
    assert cost.memory_bytes(Settings(**stated, n_layers=200).parts) < 2 * 2**30
    clean = Settings(n_qubits=9, n_layers=1, entanglement="ring").parts.model.gates
    flipped = replace(clean, gates=(*clean.gates, Channel("X", (0,), (0.1,))))
    at = np.random.default_rng(0).normal(size=clean.n_parameters), X[:, None]
    assert flipped.light_cone.n_qubits == 9
    expected = 0.8 * simulator(clean).jacobian(*at)[1]
    np.testing.assert_allclose(simulator(flipped).jacobian(*at)[1], expected, atol=1e-12)
    with pytest.raises(InputError, match=r"GiB.*depolarizing"):
        Job(fixed=stated | {"n_qubits": 13})


def test_a_wrong_channel_or_gradient_fails_the_check(monkeypatch):
    right = PauliSimulator.gradient
    with monkeypatch.context() as patch:
        patch.setattr(PauliSimulator, "gradient", lambda *a: (right(*a)[0], 1.0001 * right(*a)[1]))
        with pytest.raises(RunError, match=r"differs from default\.mixed"):
            specsweep.train(Settings(**SMALL, bit_flip=0.011), verify=True)
    kraus = channels.kraus
    monkeypatch.setattr(channels, "kraus", lambda each: kraus(each._replace(name="Y")))
    with pytest.raises(RunError, match=r"differs from default\.mixed"):
        specsweep.train(Settings(**SMALL, bit_flip=0.0123), verify=True)


def base(weights, x):
    qml.StronglyEntanglingLayers(weights[:1], [0, 1])
    qml.RX(x, 0)
    qml.RY(np.arccos(x / 2), 1)
    qml.StronglyEntanglingLayers(weights[1:], [0, 1])
    return qml.expval(qml.Z(0))


MODEL = qml.NoiseModel(
    {
        qml.noise.op_eq(qml.RX): lambda op, **_: qml.RX(0.05 * op.parameters[0], op.wires),
        qml.noise.op_in([qml.Rot, qml.RY]): lambda op, t, **_: qml.ThermalRelaxationError(
            0.1, 3, 4, t, op.wires
        ),
        qml.noise.op_eq(qml.CNOT) & qml.noise.wires_in([0, 1]): lambda op, **_: qml.ResetError(
            0.02, 0.01, op.wires[1]
        ),
    },
    {qml.noise.meas_eq(qml.expval): qml.noise.partial_wires(qml.BitFlip, 0.03)},
    t=0.1,
)
TWO = qml.device("default.mixed", wires=2)
NOISY = {
    "a model on the QNode": qml.add_noise(qml.QNode(base, TWO), MODEL),
    "a model on the device": qml.QNode(base, qml.add_noise(TWO, MODEL)),
    "a model on the function": qml.QNode(qml.add_noise(base, MODEL), TWO),
    "inserted by the QNode": qml.noise.insert(qml.QNode(base, TWO), qml.PhaseDamping, 0.1),
    "inserted by the device": qml.QNode(
        base, qml.noise.insert(TWO, qml.AmplitudeDamping, 0.2, position="end")
    ),
}


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("name", NOISY)
def test_a_noise_model_is_simulated_wherever_it_stands(name, tmp_path):
    job = Job(fixed={"circuit": NOISY[name], "weights_shape": [2, 2, 3], "epochs": 2})
    specsweep.run(job, tmp_path, serial=True, quiet=True)
    run = specsweep.load(tmp_path).run(job.runs[0].run_id)
    np.testing.assert_allclose(run.predict(X), [NOISY[name](run.weights, x) for x in X], atol=1e-10)
    assert abs(run.predict(X) - qml.QNode(base, TWO)(run.weights, X)).max() > 1e-3


def test_a_noise_model_that_matches_nothing_is_pointed_out():
    model = qml.NoiseModel({qml.noise.op_eq(qml.SX): qml.noise.partial_wires(qml.BitFlip, 0.1)})
    settings = Settings(circuit=qml.add_noise(qml.QNode(base, TWO), model), weights_shape=[2, 2, 3])
    assert "adds no channel" in settings.parts.model.notes[0]


def test_a_qiskit_device_model():
    pytest.importorskip("pennylane_qiskit")
    from qiskit_aer import noise

    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.thermal_relaxation_error(50, 70, 1), ["rx", "ry"])
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.05, 2), ["cx"])
    qnode = qml.add_noise(qml.QNode(base, TWO), qml.from_qiskit_noise(model))
    run = specsweep.train(Settings(circuit=qnode, weights_shape=[2, 2, 3], epochs=2), verify=True)
    np.testing.assert_allclose(run.predict(X), [qnode(run.weights, x) for x in X], atol=1e-10)
    assert abs(run.predict(X) - qml.QNode(base, TWO)(run.weights, X)).max() > 1e-3


@pytest.mark.parametrize(
    "stated",
    [
        {"n_qubits": 1, "depolarizing": 0.05},
        {"n_qubits": 2, "depolarizing": 0.02, "depolarizing_2q": 0.05},
        {"n_qubits": 2, "amplitude_damping": 0.3, "noise_on": "end"},
        {"n_qubits": 2, "readout_error": [0.05, 0.3]},
    ],
)
def test_the_range_under_noise_is_near_that_of_the_best_angles(stated, tmp_path):
    settings = Settings(n_layers=3, frequencies=[1], **stated)
    model = Model(settings.parts)

    def extreme(sign):
        def signed(parameters):
            outputs, rows = model.simulator.jacobian(parameters, np.zeros((1, 1)))
            return sign * outputs[0], sign * rows[0]

        return sign * minimize(signed, model.initial_parameters(), jac=True).fun

    assert noisy_range(model.circuit) == pytest.approx((extreme(1), extreme(-1)), abs=0.05)
    loud, faint = (Job(fixed=settings.departures | {"amplitudes": [a]}) for a in (0.95, 0.3))
    assert "noise keeps the output" in " ".join(specsweep.plan(loud, tmp_path).warnings)
    assert "noise keeps" not in " ".join(specsweep.plan(faint, tmp_path).warnings)


def three_qubit_gate(weights, x):
    qml.MultiRZ(weights[0] * x, range(3))
    qml.ctrl(qml.RX, [1, 2])(weights[0], 0)
    return qml.expval(qml.Z(0))


WIDE = {"circuit": three_qubit_gate, "weights_shape": 1}


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"depolarizing": 1.5}, "depolarizing: needs a rate from 0 to 1"),
        ({"bit_flip": -0.1}, "bit_flip: needs a rate from 0 to 1"),
        ({"readout_error": [0.1, 2]}, "readout_error: needs a rate from 0 to 1"),
        ({"readout_error": [0.1]}, "read 1 given 0"),
        ({"angle_jitter": -1}, "angle_jitter"),
        ({"bit_flip": 0.1, "engine": "lightning"}, "lightning has no channels"),
        (WIDE | {"depolarizing_2q": 0.1}, "depolarizing_2q: .*gate on 3 qubits"),
        (WIDE | {"angle_jitter": 0.1}, "angle_jitter: .*controlled rotation"),
    ],
)
def test_what_cannot_work_is_refused_by_name(stated, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**stated)
    with pytest.raises(InputError, match=cause):
        Job(fixed=stated)


def test_show_draws_a_users_channels(cli):
    Path("own.py").write_text(
        "import pennylane as qml\n"
        "def model(w, x):\n"
        "    qml.RX(x + w[0], 0), qml.BitFlip(0.25, 0)\n"
        "    return qml.expval(qml.Z(0))\n"
    )
    job = Job(fixed={"circuit": "own.py:model", "weights_shape": 1, "epochs": 1})
    specsweep.run(job, "out", serial=True, quiet=True)
    assert "X-error(0.25)" in cli("show", "out", job.runs[0].run_id).stdout

"""Circuits as researchers write them: any function of x, any signature, any device."""

import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml
import pytest
from pennylane import numpy as pnp
from reference import ENGINES

import specsweep
from specsweep import InputError, Job, Settings

SHORT = {"epochs": 2, "learning_rate": 0.1, "n_points": 8, "frequencies": [1]}
MAPS = [
    lambda m, x: m.arccos(x[0]),
    lambda m, x: m.arcsin(x[1] ** 2),
    lambda m, x: x[0] * x[1],
    lambda m, x: (np.pi - x[0]) * (np.pi - x[1]),
    lambda m, x: m.exp(-(x**2).sum()) + 3 * x[1],
    lambda m, x: m.tanh(x)[1] / (2 + x[0]),
    lambda m, x: m.sqrt(abs(x[0] - 0.4)),
    lambda m, x: m.arctan2(x[0], 1 + x[1]),
    lambda m, x: m.log(1 + x[0]) ** 3 * m.cos(5 * x[1]),
    lambda m, x: 2 ** x[1],
    lambda m, x: x[0],
]
BRANCHLESS = [lambda m, x: m.clip(3 * x, 0.5, 2)[1], lambda m, x: m.maximum(x[0], x[1])]
SIGNATURES = [
    (lambda body: lambda w, x: body(w[:4], w[4], x), [5]),
    (lambda body: lambda inputs, weights: body(weights[:4], weights[4], inputs), [5]),
    (lambda body: lambda t, params: body(params[:4], params[4], t), [5]),
    (lambda body: lambda b, data, a: body(a.ravel(), b, data), {"a": [2, 2], "b": []}),
    (lambda body: lambda a, b, z: body(a, b[0], z), {"a": 4, "b": 1}),
    (lambda body: lambda w, x: body(w["a"], w["b"], x), {"a": [4], "b": []}),
]


def random_body(seed, maths, maps):
    def body(angles, other, x):
        random = np.random.default_rng(seed)
        for at in random.permutation(len(maps)):
            value, weight = maps[at](maths, x), angles[random.integers(4)]
            angle = [value, weight * value, value - 2 * weight, (other + 1) * value * x[0]]
            gate = [qml.RX, qml.RY, qml.RZ][at % 3]
            gate(angle[random.integers(4)], int(random.integers(2)))
            qml.CRY(other + weight, random.permutation(2).tolist())
        return qml.expval(qml.Z(0) + 0.5 * qml.X(1))

    return body


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(len(SIGNATURES)))
def test_random_functions_match_default_qubit_on_every_engine(seed):
    maths = [np, qml.math, jnp][seed % 3]
    body = random_body(seed, maths, MAPS + BRANCHLESS)
    wrap, shape = SIGNATURES[seed]
    function = wrap(body)
    if seed % 2:
        function = qml.QNode(function, qml.device("default.qubit"))
    x = np.random.default_rng(seed).uniform(0, 0.9, (6, 2))
    stated = {"dataset": (x, x[:, 0]), "scaling": "none", "test_share": 0, "epochs": 1}
    stated |= {"optimizer": "sgd", "learning_rate": 1, "circuit": function, "weights_shape": shape}
    settings, reference = Settings(**stated), qml.QNode(body, qml.device("default.qubit"))

    def outputs(flat):
        return np.array([float(reference(flat[:4], flat[4], point)) for point in x])

    def loss(flat):
        points = (reference(flat[:4], flat[4], point) - point[0] for point in x)
        return sum(error**2 for error in points) / len(x)

    runs = [specsweep.train(settings.replace(engine=name), verify=True) for name in ENGINES]
    start, end = runs[0].initial_parameters, runs[0].final_parameters
    with jax.enable_x64(True):
        slope = (
            jax.grad(loss)(jnp.array(start)) if maths is jnp else qml.grad(loss)(pnp.array(start))
        )
        expected = outputs(end)
    for run in runs:
        np.testing.assert_allclose(start - run.final_parameters, slope, rtol=0, atol=1e-10)
        np.testing.assert_allclose(run.fits["model"], expected, rtol=0, atol=1e-10)
    qnode, weights = runs[0].to_pennylane()
    np.testing.assert_allclose([runs[0].predict(x), qnode(weights, x)], [expected] * 2, atol=1e-10)


def test_iqp_embedding_runs_unchanged_and_predicts_from_the_folder_alone(cli):
    Path("iqp.py").write_text(
        "import pennylane as qml\n"
        "def model(inputs, weights):\n"
        "    qml.IQPEmbedding(inputs, range(3), n_repeats=2)\n"
        "    qml.StronglyEntanglingLayers(weights, range(3))\n"
        "    return qml.expval(qml.Z(0))\n"
    )
    x = np.random.default_rng(0).random((20, 3))
    fixed = {"circuit": "iqp.py:model", "weights_shape": {"weights": [1, 3, 3]}, "epochs": 4}
    fixed |= {"dataset": (x, x[:, 0]), "input_scale": 2, "input_shift": -1, "batch_size": 5}
    job = Job(fixed=fixed, measure={"expressibility": {"pairs": 20}})
    specsweep.run(job, "out", serial=True, quiet=True)
    exec(Path("iqp.py").read_text(), namespace := {})
    Path("iqp.py").unlink()
    run = specsweep.load("out").run(job.runs[0].run_id)
    own = qml.QNode(namespace["model"], qml.device("default.qubit"))(2 * x - 1, **run.weights)
    np.testing.assert_allclose(run.predict(x), own, atol=1e-10)
    assert "x0-1)·(2·x1" in cli("show", "out", run.run_id).stdout.replace(" ", "")
    assert (specsweep.load("out").tally, cli("report", "out").returncode) == ((1, 0, 0), 0)


def test_the_arccos_map_gives_chebyshev_polynomials():
    settings = Settings(n_qubits=1, n_layers=3, init_std=0, epochs=0, input_map="arccos")
    run, x = specsweep.train(settings.replace(input_scale=2, input_shift=-1)), np.linspace(0, 1, 9)
    np.testing.assert_allclose(run.predict(x), 4 * (2 * x - 1) ** 3 - 3 * (2 * x - 1), atol=1e-12)
    shifted = specsweep.train(settings.replace(input_map="none", input_shift=0.5))
    np.testing.assert_allclose(shifted.predict(x), np.cos(3 * (x + 0.5)), atol=1e-12)
    with pytest.raises(InputError, match=r"arccos\(2·x-1\) has no value at x = 1.5"):
        run.predict(1.5)
    with pytest.raises(InputError, match=r"input_scale: arccos\(2·x\) has no value at x = 0.505"):
        settings.replace(input_scale=2)


def test_what_needs_linear_angles_says_so(tmp_path):
    fixed = SHORT | {"n_qubits": 1, "n_layers": 1, "input_map": "arcsin", "n_points": 400}
    assert "not linear in x" in " ".join(specsweep.plan(Job(fixed=fixed), tmp_path).warnings)
    with pytest.raises(InputError, match="not linear in x"):
        Job(fixed=fixed, measure={"coefficients": {}})
    job = Job(fixed=fixed, measure={"robustness": {"directions": 2}, "forecast": {}})
    results = specsweep.run(job, tmp_path, serial=True, quiet=True)
    assert (results.tally, specsweep.convergence(results)["out_of_reach"].sum()) == ((1, 0, 0), 0)


def layered(w, x):
    qml.RY(w[0], 0)
    qml.RX(x, 0)
    return qml.expval(qml.Z(0))


def with_circuit(function, shape=1):
    return Settings(circuit=function, weights_shape=shape, **SHORT)


def test_whatever_a_device_adds_is_refused_and_what_changes_nothing_is_not():
    mixed = qml.device("default.mixed", wires=1)

    @qml.transform
    def nudged(tape):
        return [tape.copy(operations=[*tape.operations, qml.RX(1e-3, 0)])], lambda each: each[0]

    class Hardware(qml.devices.Device):
        execute = None

    changed = (qml.QNode(layered, nudged(mixed)), nudged(qml.QNode(layered, Hardware(wires=1))))
    for qnode in changed:
        with pytest.raises(InputError, match=r"gives .* where its gates alone give .* adds"):
            with_circuit(qnode)
    harmless = qml.QNode(layered, mixed), qml.compile(qml.QNode(layered, mixed))
    assert {with_circuit(qnode) for qnode in harmless} == {with_circuit(layered)}


def test_an_unknown_device_is_never_called_and_the_plan_says_so(tmp_path):
    class Hardware(qml.devices.Device):
        name = "costly.qpu"

        def execute(self, circuits, execution_config=None):
            pytest.fail("a job was submitted")

    qnode = qml.set_shots(qml.QNode(layered, Hardware(wires=1)), 100)
    job = Job(fixed=SHORT | {"circuit": qnode, "weights_shape": 1})
    assert job.runs[0] == with_circuit(layered)
    assert "costly.qpu is not known as a local" in " ".join(specsweep.plan(job, tmp_path).warnings)


def test_one_feature_may_be_a_vector():
    def embedded(w, x):
        qml.RY(w[0], 0)
        qml.AngleEmbedding(x, [0])
        return qml.expval(qml.Z(0))

    assert with_circuit(embedded) == with_circuit(lambda w, x: layered(w, x[0]))
    assert with_circuit(embedded) == with_circuit(layered)


def test_names_decide_which_argument_is_the_data_and_a_guess_is_said():
    assert with_circuit(lambda x_in, var: layered(var, x_in)) == with_circuit(layered)
    assert with_circuit(lambda sample, angles: layered(angles, sample)) == with_circuit(layered)
    guessed = with_circuit(lambda a, b: layered(a, b))
    assert "argument a gets the weights and b the data" in guessed.parts.model.notes[0]
    with pytest.raises(InputError, match="argument a gets the weights and b the data"):
        with_circuit(lambda a, b: layered(b[3:], a))


@pytest.mark.thorough
def test_an_exported_qnode_compiles_under_jax():
    run = specsweep.train(specsweep.Settings(n_qubits=2, n_layers=2, epochs=1))
    program = f"""
import jax, specsweep
jax.config.update("jax_enable_x64", True)
qnode, weights = specsweep.train(specsweep.{run.settings!r}).to_pennylane(interface="jax")
print(jax.jit(qnode)(jax.numpy.array(weights), 0.25))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert float(printed) == pytest.approx(run.predict([0.25])[0], abs=1e-12)


def test_jaxs_activations_are_functions_of_x_like_any_other():
    run = specsweep.train(with_circuit(lambda w, x: layered(w, jax.nn.relu(x - 0.5))))
    assert run.predict([0.2, 0.9]) == pytest.approx(np.cos(run.weights) * np.cos([0, 0.4]))


def test_several_arrays_need_their_names():
    with pytest.raises(InputError, match="nothing gives the function its after; name several"):
        with_circuit(lambda before, after, x: layered(before, x))


def test_a_file_reads_its_own_options(cli):
    Path("own.py").write_text(
        "import argparse, pennylane as qml\n"
        "parser = argparse.ArgumentParser()\n"
        "parser.add_argument('--turns', default=2)\n"
        "turns = parser.parse_args().turns\n"
        "def model(w, x):\n"
        "    qml.RX(turns * x + w[0], 0)\n"
        "    return qml.expval(qml.Z(0))\n"
    )
    Path("job.yaml").write_text("fixed: {circuit: own.py:model, weights_shape: 1}")
    assert cli("plan", "job.yaml").returncode == 0
    assert sys.argv == ["specsweep", "plan", "job.yaml"]


def test_a_torch_layers_function():
    torch = pytest.importorskip("torch")

    @qml.qnode(qml.device("default.qubit"), interface="torch")
    def model(inputs, weights):
        qml.RY(torch.arccos(torch.clamp(inputs[0], -1, 1)) * torch.tensor(2.0), 0)
        qml.RX(weights[0] * torch.sin(inputs[0]), 0)
        qml.RY(torch.sigmoid(torch.cat([inputs, inputs]))[1] + inputs.acos().clamp(0, 1)[0], 0)
        qml.RX(torch.norm(torch.relu(inputs)), 0)
        return qml.expval(qml.Z(0))

    run = specsweep.train(with_circuit(model, {"weights": [1]}))
    expected = model(torch.tensor(np.array([0.3])), torch.tensor(run.weights["weights"]))
    assert run.predict(0.3) == pytest.approx(expected.item(), abs=1e-10)


def test_a_qiskit_circuit():
    pytest.importorskip("pennylane_qiskit")
    from qiskit.circuit.library import real_amplitudes, zz_feature_map

    encoding, ansatz = zz_feature_map(2), real_amplitudes(2, reps=1)
    converted = qml.from_qiskit(encoding.compose(ansatz))

    def model(weights, x):
        converted(x, weights)
        return qml.expval(qml.Z(0) @ qml.Z(1))

    stated = SHORT | {"frequencies": [[1, 0]], "circuit": model, "weights_shape": 4}
    run = specsweep.train(Settings(**stated))
    expected = qml.QNode(model, qml.device("default.qubit"))(run.weights, [0.3, 0.6])
    assert run.predict([0.3, 0.6]) == pytest.approx(expected, abs=1e-10)

import itertools
import pickle
from pathlib import Path

import numpy as np
import pennylane as qml
import polars as pl
import pytest
from reference import ENGINES

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.circuits.family.encodings import GOLOMB_RULERS
from specsweep.circuits.pennylane.to_pennylane import operations

SHORT = {"frequencies": [1, 2], "n_points": 12, "epochs": 4, "learning_rate": 0.05}
MODEL = """
import pennylane as qml

def paper(weights, x, Depth):
    for block in range(Depth + 1):
        for q in range(2 * (block > 0)):
            qml.RX(x, q)
        for q in range(2):
            qml.RY(weights[4 * block + 2 * q], q)
            qml.RX(weights[4 * block + 2 * q + 1], q)
        qml.CNOT([0, 1])
    return qml.expval(qml.Z(0))
"""
JOB = """
fixed: {circuit: model.py:paper, weights_shape: 16, circuit_args: {Depth: 3}, frequencies: [1],
        epochs: 30}
seeds: 2
"""


@pytest.fixture
def project(cli):
    Path("mine").mkdir()
    Path("mine/model.py").write_text(MODEL)
    Path("mine/job.yaml").write_text(JOB)


def test_the_papers_circuit_from_a_file_gives_the_built_in_numbers(project):
    own = Job.load("mine/job.yaml").runs[1]
    built_in = Settings(n_qubits=2, n_layers=3, frequencies=[1], epochs=30, seed=1)
    assert own.record["n_qubits"] is None
    ours, theirs = (specsweep.train(each).spectra.drop("run_id") for each in (own, built_in))
    assert ours.equals(theirs)


def test_ids_follow_the_gates_and_an_edited_file_never_pools(project, cli):
    assert cli("run", "mine/job.yaml", "--serial").returncode == 0
    Path("moved.py").write_text("# tidied\n" + MODEL)
    assert "2 done, 0 to do" in cli("plan", "mine/job.yaml", "circuit=moved.py:paper").stdout
    cli("run", "mine/job.yaml", "circuit=moved.py:paper", "seeds=3", "--serial", "--out", "moved")
    cli("run", "mine/job.yaml", "seeds=4", "--serial", "--out", "moved")
    assert specsweep.convergence("moved", where={"circuit": "model.py:paper"})["runs"].item() == 4
    Path("mine/model.py").write_text(MODEL.replace("RX(x,", "RX(2 * x,"))
    cli("run", "mine/job.yaml", "--serial")
    table = specsweep.convergence("results/job", where={"circuit": "model.py:paper"})
    assert (table["circuit"].n_unique(), table["runs"].to_list()) == (2, [2, 2])
    cli("run", "mine/job.yaml", "circuit_args={Depth: 1},{Depth: 2}", "--serial", "--out", "depths")
    assert specsweep.convergence("depths").columns[:2] == ["circuit_args", "frequency"]


def test_a_stored_run_outlives_its_file(project, cli):
    cli("run", "mine/job.yaml", "--serial")
    Path("mine/model.py").unlink()
    assert (
        cli(
            "measure", "results/job", "coefficients", "robustness={directions: 3}", "--serial"
        ).returncode
        == 0
    )
    results = specsweep.load("results/job")
    assert results.tally == (2, 0, 0)
    assert results.coefficients.collect()["omega"].max() == 6
    run = results.run(results.runs["run_id"][0])
    np.testing.assert_allclose(run.predict(run.fits["x"]), run.fits["model"], atol=1e-13)
    assert "RY(θ12)" in cli("show", "results/job", run.run_id).stdout
    with pytest.raises(InputError, match="name it again"):
        run.settings.replace(circuit_args={"Depth": 2})


def test_workers_get_gates_and_no_code():
    def local(weights, x):
        qml.RX(weights[0] * x, 0)
        return qml.expval(qml.Z(0))

    settings = Settings(circuit=local, weights_shape=1, input_scale=2, **SHORT)
    run = specsweep.train(pickle.loads(pickle.dumps(settings)))
    assert run.predict(0.3) == pytest.approx(np.cos(run.final_parameters[0] * 0.6))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("RX(x,", "RX(x * weights[0] ** 2,", ["job.yaml:2: circuit:", "model.py:7"]),
        ("def paper", "def papers", ["did you mean papers?"]),
        ("weights_shape: 16", "weights_shape: [depth]", ["weights_shape", "circuit_args"]),
        ("seeds: 2", "grid: {n_layers: [1, 2]}", ["no effect"]),
    ],
)
def test_bad_circuits_are_refused_by_name(project, cli, old, new, words):
    for path in Path("mine").iterdir():
        path.write_text(path.read_text().replace(old, new))
    result = cli("run", "mine/job.yaml", "--serial")
    assert result.returncode == 2
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize(
    "design",
    [
        {"ansatz": "sim14", "encoding_axis": "y", "layer_scales": "binary"},
        {"encoding": "golomb", "encoding_axis": "z", "trainable_scales": True},
        {"entanglement": "random", "observable": "2 Z0 Z1 - 0.5 Y2", "trainable_output": True},
        {"frequencies": [[1, 0], [1, -1]], "n_points": 3, "trainable_scales": True},
        {
            "batch_size": 5,
            "optimizer": "sgd",
            "momentum": 0.5,
            "noise_std": 0.1,
            "target": "square",
        },
    ],
    ids=lambda design: "-".join(design),
)
def test_each_setting_works_on_every_engine_and_as_a_qnode(design):
    settings = Settings(n_qubits=3, n_layers=2, **SHORT | design)
    first, *others = (specsweep.train(settings.replace(engine=e), verify=True) for e in ENGINES)
    for other in others:
        np.testing.assert_allclose(other.fits["model"], first.fits["model"], atol=1e-9)
    qnode, weights = first.to_pennylane()
    x = (
        np.array([[0.1, 0.7], [0.4, 0.2]])
        if settings.parts.data.n_features == 2
        else np.array([0.1, 0.4])
    )
    np.testing.assert_allclose(qnode(weights, x), first.predict(x), atol=1e-12)


@pytest.mark.parametrize("batch_size", [12, 5])
def test_descent_matches_pennylanes_gradient_of_each_batch(batch_size):
    options = {
        "trainable_scales": True,
        "trainable_output": True,
        "optimizer": "sgd",
        "momentum": 0.5,
    }
    settings = Settings(n_qubits=2, n_layers=1, batch_size=batch_size, **SHORT, **options).replace(
        epochs=2
    )
    run = specsweep.train(settings)
    assert list(run.initial_parameters[-4:]) == [1, 1, 1, 0]
    (qnode, _), weights, velocity = run.to_pennylane(), run.initial_parameters, 0
    x, y = run.fits.filter(split="train")["x", "target"].to_numpy().T
    for epoch in range(2):
        order = settings.parts.seeds.stream("batches", epoch).permutation(12)
        for rows in np.split(order, range(batch_size, 12, batch_size)):
            gradient = qml.grad(
                lambda w, rows=rows: qml.numpy.mean((qnode(w, x[rows]) - y[rows]) ** 2)
            )
            velocity = 0.5 * velocity + gradient(qml.numpy.array(weights))
            weights = weights - 0.05 * velocity
    np.testing.assert_allclose(run.final_parameters, weights, atol=1e-12)


@pytest.mark.parametrize(("qubits", "length"), [(1, 1), (2, 6), (3, 34), (4, 177)])
def test_golomb_encodings_give_every_frequency_once(qubits, length):
    ruler = GOLOMB_RULERS[qubits]
    gaps = sorted(b - a for a, b in itertools.combinations(ruler, 2))
    assert (len(ruler), len(set(gaps)), gaps[-1]) == (2**qubits, len(gaps), length)
    settings = Settings(n_qubits=qubits, n_layers=1, encoding="golomb", encoding_axis="z")
    counts = specsweep.redundancy(settings).filter(pl.col("omega") >= 0)
    assert counts["omega"].to_list() == [0, *gaps]
    assert (10 ** counts["log10_redundancy"]).to_list() == pytest.approx(
        [2**qubits] + [1] * len(gaps)
    )

    circuit = settings.parts.model.gates
    angles = [0.01 * g.angle[0].coefficient * (g.angle[0].feature == 0) for g in circuit.rotations]
    encoding = [op for op in operations(circuit, angles) if op.name != "CNOT"]
    diagonal = np.diag(qml.matrix(qml.tape.QuantumScript(encoding), wire_order=range(qubits)))
    np.testing.assert_allclose(diagonal / diagonal[0], np.exp(-0.01j * np.array(ruler)))


def test_layer_scales_multiply_and_random_layouts_follow_the_seed():
    rows = Settings(n_qubits=2, n_layers=2, encoding=[[1, 2], [3, 6]]).parts.model.gates
    assert (
        rows
        == Settings(
            n_qubits=2, n_layers=2, encoding="linear", layer_scales="exponential"
        ).parts.model.gates
    )

    def pairs(**changes):
        circuit = Settings(entanglement="random", n_entanglers=3, **changes).parts.model.gates
        return [gate.qubits for gate in circuit.gates if len(gate.qubits) == 2]

    assert len(pairs()) == 3 * 21
    assert all(a != b for a, b in pairs())
    assert pairs(seed=1) == pairs(seed=1, encoding="linear") != pairs(seed=2)


def test_observables_have_one_spelling():
    assert Settings(observable="-.5*z2@Z1 + x0 + 1e0 X0").observable == "2 X0 - 0.5 Z1 Z2"
    for text in ("Z0 +", "1 2 Z0", "Z0 - Z0", "Z0 Z0", "Z0 2"):
        with pytest.raises(InputError, match="observable"):
            Settings(observable=text)

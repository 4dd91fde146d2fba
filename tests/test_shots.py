"""Sampled gradients, against PennyLane's own and closed forms."""

import numpy as np
import pennylane as qml
import polars as pl
import pytest
from pennylane import numpy as pnp
from reference import random_circuit, simulator
from scipy import stats

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.data.points import Sample
from specsweep.engines.numba import EXACT
from specsweep.training import sampled
from specsweep.training.model import Model

SMALL = {"n_qubits": 2, "n_layers": 2, "frequencies": [1, 2], "n_points": 40, "learning_rate": 0.05}


def draws(settings, parameters, sample, count, rule=None):
    estimate = sampled.ESTIMATES[settings.gradient](Model(settings.parts))
    batch = sampled.StepPoints(sample, rule, np.random.default_rng(0))
    return np.array([estimate(parameters, batch) for _ in range(count)])


def assert_same_law(ours, theirs):
    """Means and variances agree to four of their standard errors."""
    for a, b in ((ours, theirs), ((ours - ours.mean(0)) ** 2, (theirs - theirs.mean(0)) ** 2)):
        error = a.std(0) * np.sqrt(1 / len(a) + 1 / len(b))  # ours are many, and so know the tails
        assert (np.abs(a.mean(0) - b.mean(0)) <= 4 * error).all()


def shared(weights, x):
    qml.RY(weights[0], 0)
    qml.RX(weights[1] * x, 1)
    qml.CNOT([0, 1])
    qml.AmplitudeDamping(0.2, 1)
    qml.RY(2 * weights[0] + x, 1)
    return qml.expval(qml.Z(1) + 0.5 * qml.Z(0))


@pytest.mark.thorough
def test_parameter_shift_has_the_mean_variance_and_price_of_pennylanes():
    settings = Settings(circuit=shared, weights_shape=2, shots=5)
    at, x, y = np.array([0.4, 1.1]), 0.7, 0.3
    device = qml.device("default.mixed", wires=2, seed=0)
    qnode = qml.QNode(shared, device, diff_method="parameter-shift", shots=5)
    with qml.Tracker(device) as tracker:
        theirs = [qml.grad(lambda w: (qnode(w, x) - y) ** 2)(pnp.array(at)) for _ in range(250)]
    ours = draws(settings, at, Sample(np.array([[x]]), np.array([y])), 4000)
    assert_same_law(ours, np.array(theirs))
    price = settings.parts.estimator.shots_per_point(settings.parts.model)
    assert 250 * price == tracker.totals["shots"]


def test_one_shot_gives_three_values_and_no_bell_curve():
    def model(weights, x):
        qml.RY(weights[0], 0)
        return qml.expval(qml.Z(0))

    settings, sample = (
        Settings(circuit=model, weights_shape=1, shots=1),
        Sample(np.zeros((1, 1)), np.zeros(1)),
    )
    found, counts = np.unique(draws(settings, np.array([1.0]), sample, 4000), return_counts=True)
    own, plus = (1 + np.cos(1)) / 2, (1 - np.sin(1)) / 2  # the chances of reading +1
    up, down = plus**2, (1 - plus) ** 2  # of f₊ − f₋ = ±2
    chances = [own * down + (1 - own) * up, 1 - up - down, own * up + (1 - own) * down]
    assert found.tolist() == [-2, 0, 2]
    assert stats.chisquare(counts, 4000 * np.array(chances)).pvalue > 1e-3


def test_words_of_one_basis_share_their_shots():
    def bell(weights, x):
        qml.RY(weights[0], 0)
        qml.CNOT([0, 1])
        return qml.expval(qml.Z(0) - qml.Z(1))  # always 0, though each word is random

    settings, sample = (
        Settings(circuit=bell, weights_shape=1, shots=3),
        Sample(np.zeros((1, 1)), np.ones(1)),
    )
    assert not draws(settings, np.array([1.0]), sample, 50).any()
    assert draws(settings.replace(readout_error=0.1), np.array([1.0]), sample, 50).any()


@pytest.mark.parametrize(
    "stated",
    [
        {"ansatz": "sim19", "trainable_output": True, "trainable_scales": True},
        {"observable": "Z0 + 0.5 X0 Y1 - Z0 Z1", "readout_error": [0.05, 0.1], "n_points": 200},
        {"amplitude_damping": 0.05, "angle_jitter": 0.1, "ansatz": "sim3", "n_points": 200},
        {"n_qubits": 8, "entanglement": "ring", "n_layers": 1, "n_points": 8},
        {"engine": "lightning", "n_layers": 1, "n_points": 6},
        {"engine": "jax", "bit_flip": 0.1, "n_layers": 1},
    ],
)
def test_very_many_shots_give_the_exact_gradient(stated):
    exact = Settings(**SMALL | stated | {"optimizer": "sgd", "learning_rate": 1, "epochs": 1})
    ends = [specsweep.train(each).final_parameters for each in (exact, exact.replace(shots=10**9))]
    assert 0 < np.abs(ends[0] - ends[1]).max() < 3e-4


def test_few_shots_leave_no_bias_even_in_a_trained_output():
    settings = Settings(**SMALL | {"n_points": 6, "shots": 2, "trainable_output": True})
    model = Model(settings.parts)
    at = model.initial_parameters()
    found = draws(settings, at, model.train, 4000)
    exact = model.objective.gradient(model.simulator, at)[1]
    assert (np.abs(found.mean(0) - exact) <= 4.5 * stats.sem(found) + 1e-12).all()


@pytest.mark.parametrize("seed", range(4))
def test_all_shifted_circuits_from_one_pass_are_those_simulated_one_by_one(seed):
    rng = np.random.default_rng(seed)
    circuit, angles = sampled._with_shifts(random_circuit(rng, 1 + seed))
    at = np.append(rng.normal(size=6), np.zeros(len(angles))), rng.random((5, 1)), len(angles)
    at_once = EXACT.shifting_simulator(circuit).shifted_outputs(*at)
    np.testing.assert_allclose(at_once, simulator(circuit).shifted_outputs(*at), atol=1e-12)


@pytest.mark.thorough
def test_spsa_has_the_law_of_pennylanes_optimiser():
    settings = Settings(circuit=shared, weights_shape=2, gradient="spsa", shots=5)
    at, sample = np.array([0.4, 1.1]), Sample(np.array([[0.7]]), np.array([0.3]))
    qnode = qml.QNode(
        shared, qml.device("default.mixed", wires=2, seed=0), diff_method=None, shots=5
    )
    np.random.seed(0)  # noqa: NPY002
    optimiser = qml.SPSAOptimizer(maxiter=1, c=0.2)

    def loss(weights):
        return (qnode(weights, 0.7) - 0.3) ** 2

    theirs = [optimiser.compute_grad(loss, (pnp.array(at),), {})[0] for _ in range(500)]
    assert_same_law(draws(settings, at, sample, 4000), np.array(theirs))

    gentle = settings.replace(shots="exact", spsa_step=1e-4)
    model, found = Model(gentle.parts), draws(gentle, at, sample, 40)
    slope = model.parts.loss.over(sample).gradient(model.simulator, at)[1]
    np.testing.assert_allclose(
        np.unique(np.abs(found).round(6)),
        np.sort(np.abs([sum(slope), np.diff(slope)[0]])),
        atol=2e-6,
    )


@pytest.mark.parametrize("stated", [{}, {"gradient": "spsa", "batch_size": 16, "bit_flip": 0.01}])
def test_extending_is_exact_and_records_are_not_samples(tmp_path, stated):
    job = Job(fixed=SMALL | stated | {"shots": 10, "epochs": 7, "init_std": 0}, seeds=2)
    specsweep.run(job, tmp_path, serial=True, quiet=True)
    longer = job.override(epochs=20)
    results = specsweep.run(longer, tmp_path, serial=True, quiet=True)
    first, second = (results.run(run.run_id) for run in longer.runs)
    unbroken = specsweep.train(longer.runs[0])
    np.testing.assert_array_equal(first.final_parameters, unbroken.final_parameters)
    assert first.losses.equals(unbroken.losses)
    assert (first.final_parameters != second.final_parameters).any()
    exact = Settings(**SMALL | {"epochs": 0, "bit_flip": stated.get("bit_flip", 0)})
    assert specsweep.train(exact, first.final_parameters).train_loss == pytest.approx(
        first.train_loss, abs=1e-12
    )


def test_tables_count_convergence_in_shots(cli):
    fixed = SMALL | {"n_qubits": 1, "input_scale": "2pi", "epochs": 300, "eval_every": 1}
    fixed |= {"amplitudes": [0.3, 0.3], "learning_rate": 0.02}
    job = Job(fixed=fixed, grid={"shots": ["exact", 500]}, seeds=3)
    results = specsweep.run(job, "out", serial=True, quiet=True)
    price = 500 * 40 * (1 + 2 * 6)
    table, losses = specsweep.convergence(results), pl.read_parquet("out/losses/*.parquet")
    with_shots = table.filter(shots=500)
    assert with_shots["median_shots"].count() == 2
    assert (with_shots["median_shots"] == price * with_shots["median_epochs"]).all()
    assert table.filter(pl.col("shots").is_null())["median_shots"].count() == 0
    assert losses["shots_used"].count() == len(losses) / 2
    assert (losses["shots_used"] == price * losses["epoch"]).all()
    printed = cli("table", "out").stdout
    assert ("median_shots" in printed, "exact" in printed) == (True, True)


@pytest.mark.parametrize(
    ("key", "word", "other"), [("shots", "exact", 9), ("batch_size", "full", 8)]
)
def test_a_value_that_is_stored_as_null_is_compared_like_any_other(tmp_path, key, word, other):
    job = Job(fixed=SMALL | {"epochs": 2}, grid={key: [word, other], "init_std": [1, 2]})
    results = specsweep.run(job, tmp_path, serial=True, quiet=True)
    ids = {(run.record[key], run.init_std): run.design_id for run in job.runs}

    def pairs(**against):
        table = specsweep.compare(results, against=against)
        return set(table.select("design_id", "reference_id").drop_nulls().rows())

    assert pairs(**{key: word}) == {(ids[other, s], ids[None, s]) for s in (1, 2)}
    assert pairs(init_std=1) == {(ids[value, 2], ids[value, 1]) for value in (None, other)}


def test_parameter_shift_without_shots_is_the_exact_run():
    assert Settings(gradient="parameter_shift", spsa_step=1).run_id == Settings().run_id
    assert Settings(shots=10, gradient="parameter_shift") == Settings(shots=10)
    assert Settings(shots=10, epochs=0) == Settings(epochs=0)


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"shots": 0}, "shots: needs a whole number from 1"),
        ({"shots": 2.5}, "shots: needs a whole number from 1"),
        ({"shots": 10, "gradient": "exact"}, "cannot be exact with shots"),
        ({"shots": 10, "optimizer": "gauss_newton"}, "needs exact derivatives"),
        ({"shots": 9, "n_qubits": 7, "observable": "Z0+Z1+Z2+Z3+Z4+Z5+Z6"}, "up to 6 independent"),
    ],
)
def test_what_cannot_work_is_refused_by_name(stated, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**stated)


def test_the_forecast_refuses_sampled_gradients():
    with pytest.raises(InputError, match="cannot predict training with shots"):
        specsweep.forecast(Settings(shots=10))

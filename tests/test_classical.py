"""The Fourier surrogate and the networks, against closed forms and plain NumPy."""

from math import comb

import numpy as np
import polars as pl
import pytest

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.classical import ridge
from specsweep.classical.fourier_series import axes_of, terms_at
from specsweep.data.points import Sample

PERIODIC = {
    "n_qubits": 2,
    "n_layers": 3,
    "input_scale": "2pi",
    "frequencies": [1, 4],
    "n_points": 32,
}
X = np.random.default_rng(0).random((120, 2))


def residuals(run):
    rows = run.spectra.filter(pl.col("frequency").is_in([1.0, 4.0]))
    error = rows.select(
        pl.col("model_re") - pl.col("target_re"), pl.col("model_im") - pl.col("target_im")
    )
    return (error.to_numpy() @ [1, 1j]).reshape(-1, 2)


@pytest.mark.parametrize(
    ("weighting", "shares"),
    [("flat", [1 / 13] * 2), ("redundancy", [comb(12, 6 - k) / 4**6 for k in (1, 4)])],
)
def test_descent_shrinks_each_residual_by_a_factor_linear_in_its_weight(weighting, shares):
    stated = {"optimizer": "sgd", "learning_rate": 0.5, "epochs": 6, "eval_every": 1}
    run = specsweep.train(
        Settings(model="fourier", fourier_weights=weighting, **PERIODIC, **stated)
    )
    left = residuals(run)
    np.testing.assert_allclose(left[1:] / left[:-1], np.tile(1 - np.array(shares), (6, 1)))
    assert run.row["n_parameters"] == 13


def test_its_least_squares_fit_is_the_dft_and_what_it_lacks_is_out_of_reach(tmp_path):
    fixed = PERIODIC | {"frequencies": [1, 4, 9], "model": "fourier", "optimizer": "gauss_newton"}
    results = specsweep.run(Job(fixed=fixed | {"epochs": 20}), tmp_path, serial=True, quiet=True)
    assert results.runs["train_loss"].item() == pytest.approx(1 / 18)
    assert specsweep.convergence(results, hold=5)["out_of_reach"].to_list() == [0, 0, 1]


def test_random_features_tend_to_the_kernel_of_the_whole_series():
    stated = {"model": "fourier", "fourier_weights": "redundancy", "frequencies": [[1, 0]]}
    stated |= {"n_qubits": 2, "n_layers": 3, "n_points": 4, "input_scale": 3}
    whole, drawn = (
        Settings(**stated, width=width).parts.model.inputs(X[:6]) for width in (None, 50_000)
    )
    kernel = np.prod(np.cos(3 * (X[:6, None] - X[:6]) / 2) ** 6, axis=-1)
    np.testing.assert_allclose(whole @ whole.T, kernel, atol=1e-12)
    np.testing.assert_allclose(drawn @ drawn.T, kernel, atol=0.02)


@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
@pytest.mark.parametrize("model", ["mlp", "siren", "fourier"])
def test_outputs_and_gradients_match_plain_numpy(model, loss):
    stated = {
        "dataset": (X, X[:, 0] > X[:, 1]),
        "model": model,
        "width": 5,
        "depth": 2,
        "loss": loss,
    }
    settings = Settings(**stated, optimizer="sgd", learning_rate=1e-3, epochs=1)
    run, learner = specsweep.train(settings), settings.parts.model
    fit = run.fits.filter(split="train")
    x, y = fit.select("x", "x_2").to_numpy(), fit["target"].to_numpy()

    def outputs(flat):
        if model == "fourier":
            z = learner.inputs(x) @ flat
        else:
            w, unit = (
                learner.weights(flat),
                {"mlp": lambda z: z.clip(0), "siren": lambda z: np.sin(30 * z)}[model],
            )
            z = unit(unit(x @ w["matrix_0"] + w["bias_0"]) @ w["matrix_1"] + w["bias_1"])
            z = (z @ w["matrix_2"] + w["bias_2"])[:, 0]
        return np.tanh(z) if loss == "cross_entropy" else z

    def differences(function, at):
        steps = 1e-7 * np.eye(len(at))
        return np.array([function(at + step) - function(at - step) for step in steps]).T / 2e-7

    start, end = run.initial_parameters, run.final_parameters
    np.testing.assert_allclose(fit["model"], outputs(end), atol=1e-12)
    np.testing.assert_allclose(run.jacobian(), differences(outputs, end), atol=1e-6)
    slope = differences(lambda flat: settings.parts.loss.at_points(outputs(flat), y).mean(), start)
    np.testing.assert_allclose((start - end) / 1e-3, slope, atol=1e-6)


def test_a_network_has_about_the_circuits_parameters():
    counts = [Settings(model="mlp", width=width).parts.model.n_drawn for width in (8, "auto", 10)]
    assert counts == [169, 208, 251]  # the circuit has 210
    assert Settings(model="mlp") == Settings(model="mlp", width=9)


def test_model_is_an_axis_and_settings_that_it_does_not_read_make_no_designs(cli):
    grid = {"model": ["circuit", "fourier", "mlp"], "entanglement": ["ladder", "none"]}
    grid |= {"encoding": ["constant", "linear"], "shots": ["exact", 10]}
    job = Job(fixed=PERIODIC | {"epochs": 5}, grid=grid, measure={"robustness": {"directions": 2}})
    assert [sum(run.model == name for run in job.runs) for name in grid["model"]] == [8, 2, 1]
    results = specsweep.run(job, "out", serial=True, quiet=True)
    longer = specsweep.run(job.override(epochs=8), "out", serial=True, quiet=True)
    assert (results.tally, longer.tally) == ((11, 0, 0), (22, 0, 0))
    for settings in job.override(epochs=8).runs[-3:]:
        stored = longer.run(settings.run_id)
        assert stored.settings == settings
        np.testing.assert_array_equal(
            stored.predict(X[:, 0]), specsweep.train(settings).predict(X[:, 0])
        )
    assert "depth" in cli("show", "out", stored.run_id).stdout
    assert cli("report", "out").returncode == 0
    with pytest.raises(InputError, match="needs a circuit, and this run has model: mlp"):
        stored.to_pennylane()


@pytest.mark.parametrize("rows", [20, 100])
def test_the_ridge_fit_is_the_one_that_leaving_out_each_row_would_choose(rows, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", penalties := np.array([1e-6, 1e-4, 1e-2]))
    stated = {"n_qubits": 2, "n_layers": 3, "frequencies": [[1, 0]], "input_scale": 3}
    circuit, x = Settings(**stated).parts.circuit, X[:rows]
    y = np.sin(5 * x[:, 0]) * x[:, 1] + np.random.default_rng(1).normal(0, 0.1, rows)

    def fit(weighting, penalty, kept, at):
        terms, others = (terms_at(axes_of(circuit, weighting), each) for each in (x[kept], at))
        square = terms.T @ terms + rows * penalty * np.eye(terms.shape[1])
        return y.mean() + others @ np.linalg.solve(square, (y[kept] - y.mean()) @ terms)

    def left_out(choice):
        return sum((fit(*choice, np.arange(rows) != j, x[[j]]) - y[j]) ** 2 for j in range(rows))

    best = min(((w, p) for w in ("flat", "redundancy") for p in penalties), key=left_out)
    expected = fit(*best, slice(None), X[100:])
    for train in (Sample(x, y), Sample(np.tile(x, (2, 1)), np.tile(y, 2))):
        np.testing.assert_allclose(ridge.ridge_fit([circuit], train, X[100:]), expected, atol=1e-8)


def test_scores_set_the_ridge_fit_beside_the_circuit(tmp_path):
    fixed = {"dataset": (X[:, 0], np.sin(9 * X[:, 0])), "n_qubits": 2, "n_layers": 8, "epochs": 5}
    job = Job(fixed=fixed, grid={"model": ["circuit", "mlp"]})
    table = specsweep.scores(specsweep.run(job, tmp_path, serial=True, quiet=True)).sort("model")
    circuit, network = table.to_dicts()
    assert (circuit["ridge_rmse"] < 1e-3, network["ridge_rmse"]) == (True, None)
    assert circuit["ratio"] == pytest.approx(circuit["test_rmse"] / circuit["ridge_rmse"])


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"fixed": {"model": "fourier", "input_map": "arccos"}}, "needs the circuit's spectrum"),
        (
            {"fixed": {"model": "fourier", "frequencies": [[1, 0, 0, 0]], "n_points": 4}},
            "how many to draw",
        ),
        ({"fixed": {"model": "mlp"}, "measure": {"coefficients": {}}}, "needs a circuit"),
        ({"fixed": {"model": "mlp"}, "measure": {"noise_response": {}}}, "needs a circuit"),
        ({"fixed": {"model": "siren"}, "measure": {"forecast": {}}}, "only under sgd"),
        ({"fixed": {"model": "mlp"}, "grid": {"init_std": [1, 2]}}, "axis has no effect"),
        ({"fixed": {"model": "mlp", "width": 100_000}}, r"GiB.*width"),
    ],
)
def test_what_cannot_work_is_refused(sections, cause):
    with pytest.raises(InputError, match=cause):
        Job(**sections)

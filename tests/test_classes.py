"""Labels with two values."""

import numpy as np
import pennylane as qml
import polars as pl
import pytest
import vl_convert
from scipy.special import expit

import specsweep
from specsweep import InputError, Job, Settings, plot
from specsweep.data.scoring import logistic_scores

X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
IS_OUTSIDE = np.hypot(*X.T) > 0.75
WORDS = np.where(IS_OUTSIDE, "outside", "inside")
CIRCUIT = {"n_qubits": 2, "n_layers": 3, "input_scale": 2, "learning_rate": 0.05, "epochs": 200}


@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
def test_a_circle_is_learnt_where_a_line_cannot_be(tmp_path, cli, loss):
    pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "side": WORDS}).write_csv("circle.csv")
    fixed = {"dataset": "circle.csv", "x_columns": "a..b", "y_column": "side", "loss": loss}
    results = specsweep.run(Job(fixed=CIRCUIT | fixed), "out", serial=True, quiet=True)
    run, (row,) = results.run(results.runs["run_id"][0]), specsweep.scores(results).to_dicts()
    test = run.fits.filter(split="test")
    x = run.row["x_offset"] + run.row["x_scale"] * test.select("x", "x_2").to_numpy()
    said, truth = run.predict(x, data_units=True), np.where(test["target"] > 0, "outside", "inside")
    assert row["test_accuracy"] == run.row["test_accuracy"] == np.mean(said == truth) > 0.8
    assert row["majority_accuracy"] == np.mean(truth == "outside")
    assert row["logistic_accuracy"] < 0.75
    chances = run.predict(x, data_units=True, give="probability")
    assert (run.classes, list(chances > 0.5)) == (("inside", "outside"), list(said == "outside"))
    if loss == "cross_entropy":
        own = np.where(truth == "outside", chances, 1 - chances)
        assert run.test_loss == pytest.approx(-np.log(own).mean(), rel=2e-3)
    printed = cli("table", "out", "scores").stdout
    assert ("logistic_accuracy" in printed, "test_rmse" in printed) == (True, False)
    assert "probability of outside" in vl_convert.vegalite_to_svg(plot.fit(results).to_dict())


def test_cross_entropy_descends_along_its_finite_differences():
    stated = {"dataset": (X, WORDS), "loss": "cross_entropy", "optimizer": "sgd"}
    settings = Settings(**CIRCUIT | stated | {"epochs": 1, "learning_rate": 1})
    run = specsweep.train(settings)
    start, step = run.initial_parameters, 1e-6 * np.eye(len(run.initial_parameters))[:4]

    def loss(parameters):
        return specsweep.train(settings.replace(epochs=0), parameters).train_loss

    slopes = [(loss(start + each) - loss(start - each)) / 2e-6 for each in step]
    np.testing.assert_allclose((start - run.final_parameters)[:4], slopes, atol=1e-7)


def test_labels_of_any_type_train_alike():
    kinds = WORDS, IS_OUTSIDE, 1 * IS_OUTSIDE, np.where(IS_OUTSIDE, 5, 3)
    runs = [specsweep.train(Settings(**CIRCUIT | {"dataset": (X, y), "epochs": 5})) for y in kinds]
    assert [run.classes for run in runs] == [("inside", "outside"), (False, True), (0, 1), (3, 5)]
    np.testing.assert_allclose([run.train_loss for run in runs], runs[0].train_loss)
    assert set(runs[3].predict(X, data_units=True, give="class")) == {3, 5}


@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
def test_labels_fit_a_projectors_range(loss):
    def model(weights, x):
        qml.RY(weights[0] * x[0] + weights[1], 0)
        return qml.expval(qml.Projector([1], 0))

    stated = {"circuit": model, "weights_shape": 2, "dataset": (X, 1 * (X[:, 0] > 0)), "loss": loss}
    run = specsweep.train(Settings(**stated, learning_rate=0.1, epochs=200))
    ends = [0.1, 0.9] if loss == "mse" else [0, 1]
    assert run.fits["target"].unique().sort().to_list() == pytest.approx(ends)
    assert run.row["test_accuracy"] > 0.9


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (1234567890123, 1234567890124)])
def test_unscaled_classes_are_still_put_within_the_observables_range(labels):
    def model(weights, x):
        qml.RY(weights[0] * x[0] + weights[1], 0)
        return qml.expval(qml.Projector([1], 0))

    y = np.array(labels)[1 * (X[:, 0] > 0)]
    stated = {"circuit": model, "weights_shape": 2, "dataset": (X, y), "learning_rate": 0.1}
    for scaling in ("none", "range"):
        run = specsweep.train(Settings(**stated, epochs=200, scaling=scaling))
        assert (run.classes, run.row["test_accuracy"] > 0.9) == (labels, True)
        assert np.mean(run.predict(X, give="class") == y) > 0.9


def test_the_range_of_a_wide_observable_is_exact():
    def range_of(observable):
        settings = Settings(circuit=lambda w, x: qml.expval(observable), weights_shape=1, epochs=0)
        return settings.parts.model.output_range

    assert range_of(qml.prod(*(qml.Projector([0], q) for q in range(9)))) == (0, 1)
    spins = qml.sum(*(qml.X(q) + qml.Z(q) for q in range(12)))
    assert range_of(spins) == pytest.approx((-12 * 2**0.5, 12 * 2**0.5))


def test_a_test_file_keeps_the_training_files_classes():
    stated = CIRCUIT | {"dataset": (X[:150], WORDS[:150]), "epochs": 1}
    outside = X[150:][IS_OUTSIDE[150:]]
    run = specsweep.train(Settings(**stated, test_dataset=(outside, ["outside"] * len(outside))))
    assert run.fits.filter(split="test")["target"].unique().to_list() == pytest.approx([0.8])
    with pytest.raises(InputError, match="has the label 'Outside', which dataset lacks"):
        Settings(**stated, test_dataset=(outside, ["Outside"] * len(outside)))


def test_a_periodic_pattern_of_classes_has_its_trajectory(tmp_path):
    x = np.arange(120)
    fixed = {"dataset": (x, np.where(x % 60 < 30, "day", "night")), "track_frequencies": [2]}
    fixed |= {"loss": "cross_entropy", "n_layers": 8, "epochs": 400}
    results = specsweep.run(Job(fixed=CIRCUIT | fixed), tmp_path, serial=True, quiet=True)
    assert specsweep.convergence(results)["reached"].to_list() == [1]


def test_logistic_regression_is_at_the_optimum_of_its_penalised_likelihood():
    is_second = X @ [2, -1] + np.random.default_rng(1).logistic(size=200) > 0
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    odds = logistic_scores(X, is_second, X)
    slopes = np.linalg.lstsq(np.c_[standard, np.ones(200)], odds)[0][:2]
    np.testing.assert_allclose((is_second - expit(odds)) @ standard, slopes, atol=2e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"dataset": (X, np.resize(["a", "b", "c"], 200))}, r"3 label\(s\) \('a', 'b', 'c'\)"),
        ({"dataset": (X, X[:, 0]), "loss": "cross_entropy"}, "needs a data set with two labels"),
        (
            {"dataset": (X[:9], 1 * IS_OUTSIDE[:9]), "test_dataset": (X[9:11], [-1, 1])},
            "two, 0 and 1",
        ),
        ({"dataset": (X, np.resize(["NA", "EU"], 200))}, "'NA' counts as missing"),
        ({"loss": "cross_entropy", "trainable_output": True}, "trainable_output leaves; use mse"),
        ({"loss": "cross_entropy", "optimizer": "gauss_newton"}, "sum of squares"),
    ],
)
def test_what_cannot_work_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**{"dataset": (X, WORDS)} | changes)

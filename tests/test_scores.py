"""Splits that test honestly, scores in the data's units, and functions as targets."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import vl_convert
from scipy.stats import linregress

import specsweep
from specsweep import InputError, Job, Settings, plot

TINY = {"n_qubits": 2, "n_layers": 3, "epochs": 20, "learning_rate": 0.05}
X = 1900.0 + np.arange(60)
Y = 300 + X / 5 + 4 * np.sin(2 * np.pi * X / 6)


def swept(out, fixed, **sections):
    return specsweep.run(Job(fixed=TINY | fixed, **sections), out, serial=True, quiet=True)


@pytest.mark.parametrize("scaling", ["range", "none"])
def test_scores_and_baselines_beyond_the_end(tmp_path, scaling):
    fixed = {"dataset": (X[::-1], Y[::-1]), "split": "end", "scaling": scaling}
    results = swept(tmp_path, fixed)
    run, (row,) = results.run(results.runs["run_id"][0]), specsweep.scores(results).to_dicts()

    def rmse(predicted):
        return np.sqrt(np.mean((predicted - Y[48:]) ** 2))

    line, own = linregress(X[:48], Y[:48]), rmse(run.predict(X[48:], data_units=True))
    expected = {
        "test_rmse": own,
        "test_r2": 1 - own**2 / np.var(Y[48:]),
        "mean_rmse": rmse(Y[:48].mean()),
        "linear_rmse": rmse(line.intercept + line.slope * X[48:]),
        "last_value_rmse": rmse(Y[47]),
        "n_parameters": len(run.final_parameters),
        "two_qubit_gates": 4,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert (run.row["test_rmse"], row["tested"]) == (pytest.approx(own), "beyond")
    assert row["ratio"] == pytest.approx(own / expected["linear_rmse"])


def test_scores_come_best_first_and_run_prints_them_with_their_question(cli):
    pl.DataFrame({"x": X, "y": Y}).write_csv("data.csv")
    Path("job.yaml").write_text(f"fixed: {TINY | {'dataset': 'data.csv'}}\nseeds: 2")
    printed = cli("run", "job.yaml", "epochs=1,100,10", "--serial", "--out", "out").stdout
    assert all(words in printed for words in ("linear_rmse", "between the training points"))
    table = specsweep.scores("out")
    assert table["epochs"].to_list() == [100, 10, 1]
    assert (table["mean_rmse"].n_unique(), table["last_value_rmse"].count()) == (1, 0)


@pytest.mark.parametrize("how", ["end", "file"])
def test_no_test_label_reaches_training(how):
    def trained(test_labels):
        if how == "end":
            data = {"dataset": (X, np.r_[Y[:48], test_labels]), "split": "end"}
        else:
            data = {"dataset": (X[:48], Y[:48]), "test_dataset": (X[48:], test_labels)}
        return specsweep.train(Settings(**TINY, **data))

    one, other = trained(Y[48:]), trained(Y[48:] + 20 * (-1) ** np.arange(12))
    assert one.spectra.drop("run_id").equals(other.spectra.drop("run_id"))
    assert np.array_equal(one.final_parameters, other.final_parameters)
    assert (one.run_id, one.test_loss) != (other.run_id, other.test_loss)
    assert len(one.settings.parts.tracking.targets) == 1


@pytest.mark.parametrize(
    "changes", [{}, {"split": "end"}, {"batch_size": 7, "schedule": "cosine"}, {"engine": "jax"}]
)
def test_no_x_is_on_both_sides(tmp_path, changes):
    random = np.random.default_rng(0)
    x = random.integers(0, 25, 90)
    results = swept(tmp_path, {"dataset": (x, random.normal(size=25)[x]), **changes}, seeds=3)
    sides = results.fits.group_by("run_id", "x").agg(pl.n_unique("split")).collect()
    assert (results.tally, sides["split"].max()) == ((3, 0, 0), 1)


def test_a_test_file_that_shares_points_is_refused_and_another_is_kept_with_the_results(tmp_path):
    with pytest.raises(InputError, match="test_dataset: 3 of its rows have an x that dataset has"):
        Settings(dataset=(X[:48], Y[:48]), test_dataset=(X[45:], Y[45:]))
    swept(tmp_path, {"dataset": (X[::2], Y[::2]), "test_dataset": (X[1::2], Y[1::2])})
    specsweep.measure(tmp_path, {"robustness": {"directions": 2}}, serial=True, quiet=True)
    assert specsweep.scores(tmp_path).select("runs", "tested").row(0) == (1, "another file")


def test_columns_in_another_order_are_never_taken_by_position():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=["a", "b", "y"])
    train, test = (frame[["a", "b"]][:20], frame.y[:20]), (frame[["b", "a"]][20:], frame.y[20:])
    with pytest.raises(InputError, match="in another order"):
        Settings(dataset=train, test_dataset=test)
    run = specsweep.train(Settings(dataset=train, **TINY))
    assert run.predict(frame[["b", "a"]].iloc[0]) == run.predict(frame)[0]


def test_axes_of_the_data(tmp_path):
    grid = {"split": ["random", "end"], "scaling": ["range", "none"]}
    fixed = {"dataset": (X / 10 - 190, (Y - 685) / 1e4), "input_scale": "2pi", "epochs": 100}
    results = swept(tmp_path, fixed, grid=grid, seeds=2)
    assert "replays the start" in " ".join(
        specsweep.plan(Job(fixed=fixed, grid=grid), "a").warnings
    )
    assert set(specsweep.scores(results, best="scaling")["scaling"]) == {"range"}
    with pytest.raises(InputError, match="the easiest test would win"):
        specsweep.scores(results, best="split")
    for draw in (plot.fit, plot.loss):
        rows = next(iter(draw(results).to_dict()["datasets"].values()))
        assert {row["split"] for row in rows} == {"train", "test"}


def test_unscaled_data_reach_the_circuit_as_they_are():
    x = np.linspace(-6, 6, 300)
    run = specsweep.train(Settings(dataset=(x, np.sin(2 * x) / 2), scaling="none", **TINY))
    assert run.settings.parts.tracking.targets == pytest.approx([1 / np.pi], rel=2e-3)
    assert np.array_equal(run.fits["x"].sort(), x)
    qnode, weights = run.to_pennylane()
    assert (
        run.predict(5.0) == run.predict(5.0, data_units=True) == pytest.approx(qnode(weights, 5.0))
    )


def test_predict_takes_frames_by_name(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((40, 3)), columns=["A", "b", "y"])
    frame["b"] = pd.date_range("2020-01-01", periods=40)
    results = swept(tmp_path, {"dataset": frame, "x_columns": [0, 1], "test_share": 0})
    run = results.run(results.runs["run_id"][0])
    expected = run.row["y_offset"] + run.row["y_scale"] * run.fits["model"]
    for other in (
        frame[["y", "b", "A"]],
        pl.DataFrame({"B": frame["b"].to_numpy(), "a": frame["A"]}),
    ):
        np.testing.assert_allclose(run.predict(other, data_units=True), expected, atol=1e-10)
    with pytest.raises(InputError, match="one column each named A"):
        run.predict(frame[["b", "y"]], data_units=True)
    assert "2020-01-01" in vl_convert.vegalite_to_svg(plot.fit(results).to_dict())


def test_charts_have_the_columns_names_dates_and_periods(tmp_path):
    frame = pl.DataFrame({"Day": (7 * np.arange(60)).astype("datetime64[D]"), "ppm": Y})
    results = swept(tmp_path, {"dataset": frame, "x_columns": "day", "y_column": "ppm"})
    fit = plot.fit(results).to_dict()
    points = pl.DataFrame(next(iter(fit["datasets"].values())))
    np.testing.assert_allclose(points["target"], Y, rtol=1e-6)
    assert all(text in vl_convert.vegalite_to_svg(fit) for text in (">Day<", ">ppm<", ">1970<"))
    for draw in (plot.dynamics, plot.convergence):
        drawn = vl_convert.vegalite_to_svg(draw(results).to_dict())
        assert all(text in drawn for text in (">period (days)<", ">42<"))


def test_a_function_as_the_target_trains_like_the_same_built_in_one(cli):
    Path("f.py").write_text(
        "import numpy as np\nf = lambda x: (np.sin(2 * np.pi * x) + np.sin(6 * np.pi * x)) / 2"
    )
    results = swept("out", {"target": "f.py:f", "n_points": 32})
    Path("f.py").unlink()
    own = specsweep.load("out").run(results.runs["run_id"][0])
    built_in = specsweep.train(Settings(**TINY, frequencies=[1, 3], phases=[0, 0], n_points=32))
    expected = built_in.spectra.filter(pl.col("frequency").is_in([0.0, 1.0, 3.0]))
    np.testing.assert_allclose(own.spectra[:, -4:], expected[:, -4:], atol=1e-10)
    assert own.test_loss == pytest.approx(built_in.test_loss)
    assert cli("report", "out").returncode == 0


def test_a_function_of_two_features_and_one_that_fails():
    settings = Settings(
        target=lambda x: np.cos(2 * np.pi * x @ [1, 2]), frequencies=[[1, 2]], n_points=8
    )
    last = specsweep.train(settings.replace(**TINY)).spectra.row(-1, named=True)
    assert (last["frequency_vector"], last["target_re"]) == ("[1, 2]", pytest.approx(0.5))
    with pytest.raises(InputError, match=r"test_scores.py:\d+: TypeError.*all points at once"):
        Settings(target=lambda x: float(x))
    with pytest.raises(InputError, match="a finite real number for each x"):
        Settings(target=lambda x: x[:3])

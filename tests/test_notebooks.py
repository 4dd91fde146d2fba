"""Loose runs in place of a folder, and how things show themselves."""

import gc
import re
import sys
import tempfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from test_plots import drawn

import specsweep
from specsweep import Job, Settings, plot
from specsweep.tables.views import VIEWS

FIXED = {"n_qubits": 2, "frequencies": [1, 2], "n_points": 24, "epochs": 150}
FIXED |= {"learning_rate": 0.02, "input_scale": 4}
MEASURE = {"robustness": {}, "coefficients": {}, "noise_response": {}, "forecast": {}}


@pytest.fixture(scope="module")
def job():
    return Job(fixed=FIXED, grid={"n_layers": [4, 6]}, seeds=2, measure=MEASURE)


@pytest.fixture(scope="module")
def stored(job, tmp_path_factory):
    return specsweep.run(job, tmp_path_factory.mktemp("stored"), serial=True, quiet=True)


@pytest.fixture(scope="module")
def runs(job):
    return [specsweep.train(settings) for settings in job.runs]


@pytest.mark.parametrize("name", sorted(VIEWS.keys() - {"search", "runs"}))
def test_a_list_of_runs_gives_the_table_of_their_folder(name, runs, stored):
    assert_frame_equal(specsweep.table(runs, name), specsweep.table(stored, name))


def test_every_chart_takes_one_run(runs):
    for kind in plot.KINDS.keys() - {"search"}:
        assert len(drawn(plot.KINDS[kind](runs[0]))) > 0, kind


def test_stored_runs_bring_their_measurements_and_mix_with_fresh_ones(runs, tmp_path):
    job = Job(fixed=FIXED | {"n_layers": 5}, measure={"robustness": {"deltas": [0, 0.3]}})
    results = specsweep.run(job, tmp_path, serial=True, quiet=True)
    run = results.run(results.runs["run_id"][0])
    assert_frame_equal(
        specsweep.robustness(run, deltas=[0.3]), specsweep.robustness(results, deltas=[0.3])
    )
    assert specsweep.spectral_bias([run, *runs])["n_layers"].to_list() == [4, 5, 6]


def test_a_run_on_a_frame_is_drawn_in_its_units_and_reported(tmp_path):
    frame = pl.DataFrame({"year": range(1900, 1960)}).with_columns(level=pl.col("year").sin() + 50)
    columns = {"x_columns": "year", "y_column": "level"}
    run = specsweep.train(Settings(dataset=frame, **columns, n_qubits=2, n_layers=2, epochs=5))
    assert drawn(plot.fit(run))["x"].min() == pytest.approx(1900)
    assert specsweep.scores(run)["test_rmse"].item() == pytest.approx(run.row["test_rmse"])
    assert "The test RMSE is" in specsweep.report(run, tmp_path / "a.html").read_text("utf-8")


def test_the_summary_states_fixed_noise_and_judges_a_baseline_by_the_paired_ratio(tmp_path):
    frame = pl.DataFrame({"x": range(60)}).with_columns(y=pl.col("x") + pl.col("x").sin())
    fixed = {"dataset": frame, "n_qubits": 1, "n_layers": 1, "epochs": 1, "bit_flip": 0.01}
    runs = [specsweep.train(Settings(**fixed, seed=seed)) for seed in range(6)]
    assert specsweep.scores(runs)["ratio_low"].item() > 1
    page = specsweep.report(runs, tmp_path / "a.html").read_text("utf-8")
    assert "They share these conditions: bit flip 0.01." in page
    assert "Seed by seed, the baseline is better." in page


def test_runs_from_other_starts_are_drawn_but_never_pooled(runs):
    tuned = specsweep.train(runs[0].settings, initial_parameters=runs[0].final_parameters)
    assert drawn(plot.loss(tuned), epoch=0, split="train")["loss"].item() == pytest.approx(
        runs[0].train_loss, rel=1e-3
    )
    with pytest.raises(specsweep.InputError, match="differ in their initial_parameters"):
        specsweep.convergence([tuned, runs[1]])


@pytest.mark.parametrize(("given", "message"), [([], "is empty"), ([Settings()], "got Settings")])
def test_what_is_no_run_is_named(given, message):
    with pytest.raises(specsweep.InputError, match=message):
        plot.fit(given)


def test_no_temporary_folder_is_left(runs, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = specsweep.convergence(runs)
    gc.collect()
    assert (len(table), list(tmp_path.iterdir())) == (4, [])


def test_a_table_shows_its_answer_until_it_is_changed(stored):
    table = specsweep.convergence(stored)
    for shown in (repr(table), table._repr_html_()):
        assert "median_epochs" in shown
        assert "Converged:" in shown
    assert "Converged:" not in repr(table.filter(frequency=1))
    table[0, "runs"] = 77
    assert "77" in table._repr_html_()


def test_plans_results_and_runs_show_what_matters(job, stored, runs):
    assert "4 runs: 4 done" in repr(specsweep.plan(job, stored.location))
    assert "<td>n_layers</td><td>4, 6</td>" in stored._repr_html_()
    assert f"train_loss {runs[0].train_loss:.3g}" in runs[0]._repr_html_()
    frame = pl.DataFrame({"x": range(20), "<img src=x>": range(20)})
    run = specsweep.train(Settings(dataset=frame, y_column=1, n_qubits=1, n_layers=1, epochs=1))
    assert "<img" not in run._repr_html_() + specsweep.scores(run)._repr_html_()


@pytest.mark.parametrize("width", [40, 80])
def test_a_table_fits_the_terminal_and_loses_no_cell(stored, monkeypatch, width):
    table = specsweep.robustness(stored)
    whole = str(table)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    fitted = str(table)
    assert max(map(len, fitted.splitlines())) <= width < len(whole.splitlines()[0])
    assert set(re.findall(r"[\w.]*\w", whole)) <= set(re.findall(r"[\w.]*\w", fitted))


def test_long_lists_on_an_axis_are_shortened_and_kept_apart():
    lists = [[1, 2, middle, *range(5, 40)] for middle in (3, 4)]
    runs = [specsweep.train(Settings(frequencies=each, n_qubits=1, epochs=0)) for each in lists]
    lines = str(specsweep.spectral_bias(runs)).splitlines()[1:3]
    labels = [re.search(r"\[1, 2, \.\.\., 39\]@\w{4}", line)[0] for line in lines]
    assert labels[0] != labels[1]

"""Measurements, tables and charts of runs under noise."""

import numpy as np
import polars as pl
import pytest
import vl_convert

import specsweep
from specsweep import InputError, Job

SMALL = {"n_qubits": 3, "n_layers": 2, "frequencies": [1], "epochs": 2, "learning_rate": 0.1}


def test_measurements_use_the_noisy_circuit_or_refuse(tmp_path):
    fixed = {"n_qubits": 1, "n_layers": 2, "input_scale": "2pi", "frequencies": [1, 2], "epochs": 0}
    asked = {"coefficients": {}, "forecast": {}, "trainability": {"samples": 20}}
    job = Job(fixed=fixed, grid={"depolarizing": [0, 0.03]}, measure=asked)
    specsweep.run(job, tmp_path, serial=True, quiet=True)

    def stored(table, column, key="run_id"):
        rows = pl.read_parquet(tmp_path / table / "*.parquet")
        return [rows.filter(pl.col(key) == getattr(run, key))[column] for run in job.runs]

    for factor, (clean, noisy) in (
        (0.96**8, stored("coefficients", "re")),
        (0.96**8, stored("forecast", "speed")),
        (0.96**16, stored("trainability", "trainability", "subject_id")),
    ):
        np.testing.assert_allclose(noisy, factor * clean, atol=1e-14)
    assert [column.count() > 0 for column in stored("coefficients", "log10_bound")] == [True, False]
    for name in ("expressibility", "entangling_capability"):
        with pytest.raises(InputError, match="pure states"):
            job.override(measure={name: {}})


def test_the_redundancy_table_keeps_noise_rates_apart(tmp_path):
    grid = {"depolarizing": [0, 0.01], "encoding": ["constant", "linear"]}
    job = Job(fixed=SMALL | {"n_layers": 4}, grid=grid)
    table = specsweep.redundancy_correlation(specsweep.run(job, tmp_path, serial=True, quiet=True))
    assert set(table.select("depolarizing", "designs").rows()) == {(0, 2), (0.01, 2)}


def test_noise_response_never_moves_a_runs_own_noise(tmp_path):
    fixed = SMALL | {"noise_on": "encoding", "epochs": 0}
    sections = {"fixed": fixed, "grid": {"depolarizing": [0, 1e-9]}}
    with pytest.raises(InputError, match="give it noise_on: encoding"):
        Job(**sections, measure={"noise_response": {"depolarizing": 0.02}})
    asked = {"noise_response": {"depolarizing": 0.02, "noise_on": "encoding"}}
    results = specsweep.run(Job(**sections, measure=asked), tmp_path, serial=True, quiet=True)
    clean, faint = specsweep.noise_response(results)["retained"]
    assert clean == pytest.approx(faint)


def test_noise_response_has_its_table_and_chart_and_needs_no_peak(cli):
    fixed = SMALL | {"epochs": 30, "frequencies": [1, 2]}
    asked = {"noise_response": {"depolarizing": [0, 0.01], "readout_error": 0.1}}
    results = specsweep.run(
        Job(fixed=fixed, seeds=2, measure=asked), "out", serial=True, quiet=True
    )
    table = specsweep.noise_response(results)
    np.testing.assert_allclose(
        table.filter(rate=0)["train_loss"], results.runs["train_loss"].median()
    )
    np.testing.assert_allclose(table.filter(noise="readout_error")["retained"], 0.8)
    assert "readout_error" in cli("table", "out", "noise_response").stdout
    chart = specsweep.plot.noise_response(results).to_dict()
    assert "depolarizing = 0.01" in vl_convert.vegalite_to_svg(chart)

    x = np.random.default_rng(0).random(60)
    fixed = {"dataset": (x, x > 0.5), "n_qubits": 1, "n_layers": 2, "learning_rate": 0.1}
    job = Job(fixed=fixed | {"epochs": 60}, measure={"noise_response": {"readout_error": [0, 1]}})
    results = specsweep.run(job, "classes", serial=True, quiet=True)
    right = results.runs["test_accuracy"].item()
    accuracies = specsweep.noise_response(results)["test_accuracy"].unique(maintain_order=True)
    assert accuracies.to_list() == pytest.approx([right, 1 - right])
    assert cli("report", "classes").returncode == 0

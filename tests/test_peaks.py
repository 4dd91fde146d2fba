"""Periods that the data have are found, and no others."""

import runpy
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import multivariate_normal

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.data.peaks.background import Background

ROOT = Path(__file__).parents[1]
TINY = {"n_qubits": 2, "n_layers": 3, "epochs": 5}
T = np.arange(240.0)
NOISE = np.random.default_rng(0).normal(size=240)
SPARSE = np.sort(np.random.default_rng(1).uniform(0, 400, 40))
WEEKDAYS = T[T % 7 < 5]


def wave(period, t=T):
    return np.sin(2 * np.pi * t / period + 1)


def periods(x, y, **settings):
    parts = Settings(dataset=(x, y), **TINY, **settings).parts
    return [parts.data.scale.x_scale[0] / cycles for cycles in parts.tracking.targets]


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        (T, T, []),
        (T, NOISE, []),
        (T, NOISE.cumsum(), []),
        (T, np.exp(-(((T - 100) / 20) ** 2)), []),
        (T, 1 / (1 + (T / 24 - 5) ** 2), []),
        (T, 1.0 * (T > 90), []),
        (WEEKDAYS, np.exp(WEEKDAYS / 42).round(2), []),
        (T[:30].repeat(5), NOISE[:30].repeat(5), []),
        (T, T / 4 + wave(12), [12]),
        (T, np.exp(T / 60) + wave(12) + 0.4 * wave(6) + 0.2 * NOISE, [12, 6]),
        (T, NOISE.cumsum() + 2 * wave(5), [5]),
        (T, wave(240) + wave(80) + wave(48), [240, 80, 48]),
        (WEEKDAYS, wave(30, WEEKDAYS) + WEEKDAYS / 9, [30]),
        (SPARSE, wave(0.6, SPARSE) + 0.1 * NOISE[:40], [0.6]),
        (T, np.exp(-(((T - 120) / 9.6) ** 2)) + 0.02 * NOISE, []),
        (T, sum(np.sin(2 * np.pi * k * T / 240) for k in (5, 6, 8, 7)), [48, 40, 34.3, 30]),
        (T, wave(240) + wave(120), [240, 120]),
    ],
    ids=range(17),
)
def test_known_series(x, y, expected):
    assert periods(x, y) == pytest.approx(expected, rel=0.01)


def test_the_sunspots_have_their_cycle_and_nothing_else():
    plan = specsweep.plan(ROOT / "jobs/examples/sunspots.yaml", "unused")
    assert [line for line in plan.data if "peak" in line] == [
        "  peak: period 11 units of YEAR, amplitude 30 in SUNACTIVITY, frequency 28.08",
        "  peak: period 11.14 units of YEAR, amplitude 27.5 in SUNACTIVITY, frequency 22.17",
    ]


@pytest.mark.thorough
def test_on_seeded_series_few_targets_are_false_and_clear_peaks_are_found():
    counted, total = runpy.run_path(ROOT / "benchmarks/peaks.py")["counted"], Counter()
    for seed in range(20_000, 20_100):
        total.update(counted(seed)[1])
    assert total["false"] < 0.05 * total["targets"]
    assert total["found"] >= 0.95 * total["clear"] > 40


def test_the_background_has_the_likelihood_of_its_dense_covariance():
    x, y = SPARSE / 400, NOISE[:40]
    covariance = np.exp(-np.abs(x[:, None] - x) / 0.1) + 0.3 * np.eye(40)
    variance = y @ np.linalg.solve(covariance, y) / 40
    expected = -2 * multivariate_normal.logpdf(y, cov=variance * covariance)
    found = Background(x, 0 * x, 0.1, 0.3).deviance(y) + 40 * (np.log(2 * np.pi / 40) + 1)
    assert found == pytest.approx(expected)


def test_the_trend_is_taken_from_labels_and_predictions_alike():
    settings = Settings(dataset=(T, T / 4 + np.cos(2 * np.pi * T / 12)), **TINY)
    run = specsweep.train(settings)
    last, train = run.spectra.filter(epoch=5, frequency=20), run.fits.filter(split="train")
    assert (settings.trend, last["target_re"].item() * run.row["y_scale"]) == pytest.approx(
        (1, 0.5)
    )
    x = train["x"].to_numpy()
    basis = np.c_[np.cos(40 * np.pi * x), -np.sin(40 * np.pi * x), np.vander(x, 2)]
    fitted = np.linalg.lstsq(basis, train["model"].to_numpy())[0][:2] / 2
    np.testing.assert_allclose(last["model_re", "model_im"].row(0), fitted, atol=1e-12)
    plain = specsweep.train(settings.replace(trend="none", test_share=0))
    transform = np.fft.fft(plain.fits["target"], norm="forward")[20]
    assert plain.spectra.filter(epoch=5, frequency=20)["target_im"].item() == pytest.approx(
        transform.imag
    )


def test_data_with_no_peak_trains_and_has_scores_and_no_bias(cli):
    np.savetxt("line.csv", np.c_[T, T], delimiter=",")
    np.savetxt("waves.csv", np.c_[T, wave(80) + wave(40)], delimiter=",")
    Path("job.yaml").write_text(f"fixed: {TINY | {'dataset': 'line.csv'}}")
    assert "no clear peak" in cli("plan", "job.yaml").stdout
    assert "test_rmse" in cli("run", "job.yaml", "--serial", "--out", "out").stdout
    assert cli("report", "out").returncode == 0
    assert "no clear peak" in cli("plot", "out", "dynamics", "-o", "a.svg").stderr
    with pytest.raises(InputError, match="no clear peak"):
        specsweep.measure("out", {"robustness": {}})
    for dataset in ("line.csv", "waves.csv"):
        assert (
            cli("run", "job.yaml", f"dataset={dataset}", "--serial", "--out", "out").returncode == 0
        )
        assert specsweep.spectral_bias("out").select("runs", "bias").row(0) == (1, None)
        assert "no peak" in cli("table", "out", "bias").stdout
        assert cli("report", "out").returncode == 0


def test_a_period_of_two_steps_is_named_though_it_cannot_be_tracked(tmp_path):
    plan = specsweep.plan(Job(fixed={"dataset": (T, (-1) ** T + 0.1 * NOISE)}), tmp_path)
    assert "cannot show its phase: period 2 units" in plan.data[1]


def test_features_that_never_reach_the_observable_are_named(tmp_path):
    x = np.random.default_rng(0).random((40, 8))
    plan = specsweep.plan(Job(fixed=TINY | {"dataset": (x, x[:, 7])}), tmp_path)
    assert "never reach the observable (x6, x7)" in " ".join(plan.warnings)


def test_64_features():
    x = np.random.default_rng(0).random((400, 64))
    y = np.cos(2 * np.pi * (x[:, 3] - x[:, 50]))
    run = specsweep.train(Settings(dataset=(x, y), n_qubits=4, n_layers=16, epochs=2), verify=True)
    (peak,) = run.settings.parts.tracking.targets
    assert {at: k for at, k in enumerate(peak) if k} == pytest.approx({3: 1, 50: -1}, abs=0.03)
    assert run.predict(x, data_units=True).shape == (400,)


def test_runs_with_the_old_peaks_open_and_are_redone_with_the_reason(cli):
    out = shutil.copytree(ROOT / "tests/stored/format_1_old_peaks", "out")
    job, old = Job.load(ROOT / "tests/stored/old_peaks.yaml"), specsweep.load(out)
    found, listed, level, repeated = (run.run_id for run in job.runs)
    stored = old.run(found)
    assert (stored.run_id, stored.settings.run_id) == (found, found)
    assert list(stored.settings.parts.tracking.targets) == stored.row["target_frequencies"] != [6]
    with pytest.warns(UserWarning, match="OUT OF DATE"):
        before = specsweep.scores(old)["test_rmse"].sort()
    rmse = (old.runs["test_loss"].sqrt() * old.runs["y_scale"]).sort()
    np.testing.assert_allclose(before, rmse)
    plan = specsweep.plan(job, out)
    assert {work.settings.run_id for work in plan.work} == {found, listed, repeated}
    assert all(words in " ".join(plan.warnings) for words in ("taken for peaks", "both sides"))
    new = specsweep.run(job, out, serial=True, quiet=True)
    assert (new.tally, new.run(found).row["target_frequencies"]) == ((4, 0, 0), [6])
    fresh = specsweep.train(job.runs[2])
    assert_frame_equal(new.run(level).spectra, fresh.spectra, rel_tol=0, abs_tol=1e-13)

import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import specsweep
from specsweep import InputError, Settings
from specsweep.training.model import Model

TINY = {"n_qubits": 2, "n_layers": 3, "epochs": 5}
CLEAN = "x,y,note\n" + "".join(
    f"{1990 + t / 2},{round(3 + np.sin(np.pi * t / 4), 4)},a\n" for t in range(32)
)


def saved(text, name="data.csv", **settings):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Settings(dataset=name, **TINY, **settings)


def test_scaling_is_stored_and_undone(cli):
    run = specsweep.train(saved(CLEAN, test_share=0.25))
    assert run.fits["split"].value_counts().sort("split")["count"].to_list() == [8, 24]
    fits = run.fits.sort("x")
    np.testing.assert_allclose(fits["x"], np.arange(32) / 32)
    assert (run.row["y_offset"], run.row["y_scale"], fits["target"].max()) == pytest.approx(
        (3, 1.25, 0.8)
    )
    assert run.predict(1991, data_units=True) == pytest.approx(3 + 1.25 * fits["model"][2])
    with pytest.raises(InputError, match="data_units"):
        run.predict(1991)


def test_predict_counts_every_kind_of_date_as_the_file_does(cli):
    text = "x,y\n" + "".join(f"2020-01-{day:02},{np.sin(day)}\n" for day in range(1, 31))
    run = specsweep.train(saved(text, test_share=0))
    expected = run.row["y_offset"] + run.row["y_scale"] * run.fits.sort("x")["model"][15]
    day = datetime.date(2020, 1, 16)
    stamps = [np.array([day], f"datetime64[{unit}]") for unit in ("D", "s", "ns")]
    for x in ([day], ["2020-01-16"], [18277], pl.Series([day]).cast(pl.Datetime), *stamps):
        assert run.predict(x, data_units=True) == pytest.approx([expected], abs=1e-10)
    for x in (["soon"], ["18,277"], [1j], [None], np.array([5], "timedelta64[ns]")):
        with pytest.raises(InputError, match="real numbers, dates"):
            run.predict(x, data_units=True)
    with pytest.raises(InputError, match="check its units"):
        run.predict(stamps[-1].astype(float), data_units=True)


def test_a_table_never_replaces_the_data_set(cli):
    saved(CLEAN)
    Path("job.yaml").write_text(f"fixed: {TINY | {'dataset': 'data.csv'}}")
    cli("run", "job.yaml", "--serial")
    for words in (("table", "results/job"), ("forecast", "job.yaml")):
        refused = cli(*words, "-o", "data.csv")
        assert (refused.returncode, "data set" in refused.stderr) == (2, True)
    assert Path("data.csv").read_text() == CLEAN


def test_nothing_held_out_means_no_test_loss(cli):
    Path("job.yaml").write_text(
        "fixed: {dataset: data.csv, test_share: 0, n_qubits: 2, epochs: 10}"
    )
    saved(CLEAN)
    for words in (
        ["run", "job.yaml", "--serial"],
        ["run", "job.yaml", "epochs=20", "--serial"],
        ["report", "results/job", "-o", "r.html"],
    ):
        assert cli(*words).returncode == 0
    table = specsweep.convergence("results/job")
    assert table.select("frequency", "data_period", "test_loss").unique().rows() == [(4, 4, None)]
    saved(CLEAN.replace(",4.0", ",4.01"))
    cli("run", "job.yaml", "--serial")
    assert specsweep.convergence("results/job", where={"epochs": 10})["runs"].to_list() == [1, 1]


def test_irregular_points_give_the_true_coefficients_and_the_strongest_frequencies(cli):
    x = np.append(np.random.default_rng(0).uniform(0, 0.995, 198), [0, 0.995])
    y = 2 * np.cos(2 * np.pi * 3 * x) + np.sin(2 * np.pi * 17.5 * x)
    settings = saved(pl.DataFrame({"x": x, "y": y}).write_csv())
    assert settings.track_frequencies == (0, 3, 17.5)
    run = specsweep.train(settings)
    last, scale = run.spectra.filter(epoch=5), run.row["y_scale"]
    np.testing.assert_allclose(
        last["target_re", "target_im"][1:] * scale, [[1, 0], [0, -0.5]], atol=1e-12
    )
    train = run.fits.filter(split="train")
    waves = np.exp(2j * np.pi * np.outer(train["x"], [0, 3, 17.5, -3, -17.5]))
    fitted = np.linalg.lstsq(waves, train["model"].to_numpy())[0][:3]
    np.testing.assert_allclose(
        last["model_re", "model_im"], np.c_[fitted.real, fitted.imag], atol=1e-12
    )


@pytest.mark.parametrize(
    ("x", "period"),
    [(np.arange(200), 200 / 3.4), (np.append(np.arange(30), 365 + np.arange(30)), 7)],
)
def test_one_tone_is_one_frequency_between_whole_cycles_and_across_gaps(cli, x, period):
    settings = saved(pl.DataFrame({"x": x, "y": np.sin(2 * np.pi * x / period)}).write_csv())
    (found,) = settings.parts.tracking.targets
    assert settings.parts.data.scale.x_scale[0] / found == pytest.approx(period, rel=1e-3)


@pytest.mark.parametrize("tracked", [[4, 4.01], [3, 29], [16], [32], list(range(1, 15))])
def test_frequencies_that_the_points_cannot_separate_are_refused(cli, tracked):
    with pytest.raises(InputError, match="cannot separate"):
        saved(CLEAN, track_frequencies=tracked)


def test_three_features_from_a_file_beside_one(cli):
    x = np.random.default_rng(0).random((600, 3))
    table = pl.DataFrame(x, ["a", "b", "c"]).with_columns(y=np.cos(2 * np.pi * x @ [1, 0, -2]))
    settings = saved(table.write_csv(), x_columns=["A", "b", "c"])
    assert settings.parts.tracking.targets == ((1, 0, -2),)
    cases = [{"dataset": "data.csv", "x_columns": ["a", "b", "c"]}, {"frequencies": [2]}]
    job = specsweep.Job(fixed=TINY, cases=cases, measure={"robustness": {"directions": 2}})
    results = specsweep.run(job, "out", serial=True)
    for summary in (specsweep.convergence, specsweep.robustness):
        assert summary(results)["frequency"].unique().sort().to_list() == ["[2]", "[1, 0, -2]"]
    assert pl.read_parquet("out/fits/*.parquet")["x_vector"].list.len().sum() == 1800
    assert cli("report", "out", "-o", "r.html").returncode == 0


@pytest.mark.parametrize(
    ("target", "series"),
    [
        ("square", lambda k: 2 / (np.pi * k) * (k % 2)),
        ("sawtooth", lambda k: -((-1) ** k) / (np.pi * k)),
    ],
)
def test_waves_have_their_textbook_series(target, series):
    settings = Settings(target=target, phases=[0], n_points=4000)
    model, k = Model(settings.parts), np.arange(1, 10)
    np.testing.assert_allclose(model.target_spectrum[1:10], series(k) / 2j, atol=1e-5)
    assert settings.parts.tracking.targets == tuple(k[series(k) != 0])


def test_random_series_and_noise_follow_the_phase_seed():
    settings = Settings(target="random", noise_std=0.3, n_points=4000, phase_seed=2)
    changes = {}, {"seed": 9}, {"phase_seed": 3}, {"noise_std": 0}
    noisy, same, other, clean = (Model(settings.replace(**each).parts) for each in changes)
    assert np.array_equal(noisy.train.y, same.train.y)
    assert not np.allclose(abs(noisy.target_spectrum), abs(other.target_spectrum), atol=0.02)
    assert 2 * abs(clean.target_spectrum).sum() == pytest.approx(1)
    assert np.std(noisy.train.y - clean.train.y) == pytest.approx(0.3, rel=0.05)
    assert np.array_equal(noisy.test.y, clean.test.y)


def test_two_features_have_the_two_dimensional_transform():
    model = Model(Settings(frequencies=[[1, -2], [0, 3]], phases=["pi/2", 0], n_points=8).parts)
    assert model.parts.tracking.vectors.tolist() == [[0, 0], [0, 3], [1, -2]]
    np.testing.assert_allclose(model.target_spectrum, [0, -0.25j, 0.25], atol=1e-15)
    with pytest.raises(InputError, match="distinct"):
        Settings(frequencies=[[1, -2], [-1, 2]])

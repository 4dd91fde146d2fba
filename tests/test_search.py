"""The search: what it may see, what it repeats, and what it says."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import vl_convert

import specsweep
from specsweep import InputError, Job, Settings, Space
from specsweep.analysis import finalists
from specsweep.training import loop
from specsweep.training.model import Model

X = np.random.default_rng(0).random(80)
Y = np.sin(11 * X) + np.random.default_rng(1).normal(0, 0.05, 80)
JOB = """
fixed: {dataset: wave.csv, epochs: 45, n_qubits: 2, schedule: cosine}
grid:
  n_layers: {from: 1, to: 9}
  learning_rate: {from: 1e-3, to: 0.3, log: true}
  observable: [Z0, Z1, Z2]
search: {budget: 6}
"""


def searched(out, budget=6, y=Y, **fixed):
    grid = {"n_layers": {"from": 1, "to": 9}, "learning_rate": [0.2, 1e-4, 0.02]}
    fixed = {"dataset": (X, y), "epochs": 18, "n_qubits": 2} | fixed
    space = Space(fixed=fixed, grid=grid, search={"budget": budget}, seeds=2)
    return specsweep.search(space, out, serial=True, quiet=True)


@pytest.fixture
def job(cli):
    pl.DataFrame({"x": X, "y": Y}).write_csv("wave.csv")
    Path("find.yaml").write_text(JOB)
    return "find.yaml"


@pytest.fixture
def epochs_trained(monkeypatch):
    trained, accept = [], loop.Training.accept

    def counting(training, stretch, watched):
        trained.append(stretch.state.epoch - training.state.epoch)
        accept(training, stretch, watched)

    monkeypatch.setattr(loop.Training, "accept", counting)
    return trained


def test_one_command_goes_from_a_file_to_a_ranking_a_job_a_chart_and_a_model(cli, job):
    printed = cli("search", job, "--serial").stdout
    assert ("baseline: ridge" in printed, "qubit 2 does not exist" in printed) == (True, True)
    results = specsweep.load("results/find")
    table, best = specsweep.table(results, "search"), Job.load("results/find/best.yaml")
    assert (len(best), best.runs[0].run_id) == (6, results.winner.run_id)
    own = results.runs.filter(design_id=best.runs[0].design_id)
    assert table["test_rmse"][0] == pytest.approx(own["test_rmse"].median())
    assert results.winner.predict(X[:3], data_units=True).shape == (3,)
    assert (
        specsweep.scores(results)["runs"].to_list() == [6] * table["rank"].max()
    )  # none that the search chose
    assert "Pareto" in vl_convert.vegalite_to_svg(specsweep.plot.search(results).to_dict())
    assert cli("report", "results/find").returncode == 0
    assert "a range is for `specsweep search`" in cli("run", job).stderr

    promoted = results.runs.filter(validating=True, epochs=45)["run_id"][0]
    unbroken = specsweep.train(results.run(promoted).settings)
    np.testing.assert_array_equal(results.run(promoted).final_parameters, unbroken.final_parameters)


@pytest.mark.thorough
def test_it_keeps_to_its_budget_and_repeats_no_training(tmp_path, epochs_trained):
    record = searched(tmp_path).search_record
    finalists_epochs = len(record.finalists) * 2 * 18
    assert sum(epochs_trained) - finalists_epochs == pytest.approx(18 * record.spent, abs=0.01)
    assert 5 <= record.spent <= 6
    epochs_trained.clear()
    assert (searched(tmp_path).search_record, epochs_trained) == (record, [])
    longer = searched(tmp_path, budget=9).search_record
    assert sum(epochs_trained) <= 18 * (longer.spent - record.spent + 1) + 4 * 2 * 18
    assert searched(tmp_path / "fresh", budget=9).search_record == longer


@pytest.mark.parametrize("split", ["random", "end"])
def test_nothing_in_the_search_sees_the_test_rows(tmp_path, split):
    honest = searched(tmp_path / "honest", split=split)
    test = honest.winner.fits.filter(split="test")["x"]
    trials = honest.runs.filter(validating=True).select("run_id")
    assert not honest.fits.collect().join(trials, "run_id")["x"].is_in(test.implode()).any()
    assert honest.runs["seed"].filter(honest.runs["validating"]).min() > 2
    model = Model(Settings(dataset=(X, Y), split=split, validating=True).parts)
    assert (len(model.train.y), len(model.test.y)) == (51, 13)
    assert (model.test.x.min() > model.train.x.max()) == (split == "end")


@pytest.mark.parametrize(
    ("objective", "fixed", "column"),
    [
        ("convergence", {"frequencies": [1], "amplitudes": [0.5], "n_points": 16}, "epochs"),
        (
            "accuracy",
            {"dataset": (X, np.where(np.abs(X - 0.5) < 0.2, "in", "out"))},
            "test_accuracy",
        ),
    ],
)
def test_the_plainly_best_design_wins(tmp_path, objective, fixed, column):
    fixed = fixed | {"n_qubits": 1, "n_layers": 2, "input_scale": "2pi", "epochs": 270}
    cases = [
        {"learning_rate": 0.05},
        {"learning_rate": 1e-5},
        {"learning_rate": 0.05, "bit_flip": 0.5},
    ]
    space = Space(fixed=fixed, cases=cases, search={"objective": objective})
    table = specsweep.table(specsweep.search(space, tmp_path, serial=True, quiet=True), "search")
    assert table["design"][0] == "learning_rate=0.05"
    assert table["against_winner"][1:3].to_list() == ["worse", "worse"]
    assert table[column][0] < 100 if objective == "convergence" else table[column][0] > 0.9


def test_verdicts_need_seeds_and_the_ridge_fit_outlives_a_networks_win(tmp_path):
    fixed = {"dataset": (X, Y), "n_qubits": 2, "n_layers": 8, "epochs": 45, "shots": "exact"}
    cases = [
        {"model": "siren", "learning_rate": 0.003},
        {"model": "fourier", "learning_rate": 1e-6},
    ]
    cases.append(
        {"model": "fourier", "optimizer": "sgd", "learning_rate": 1e20}
    )  # it diverges late
    for seeds, verdict in ((2, "too few seeds"), (6, "worse")):
        space = Space(fixed=fixed, cases=cases, search={"budget": 4}, seeds=seeds)
        table = specsweep.table(
            specsweep.search(space, tmp_path, serial=True, quiet=True), "search"
        )
        assert table["design"][0] == "model=siren, learning_rate=0.003, width=3"
        assert (table["against_winner"][1], table["design"][-1]) == (verdict, "baseline: ridge")
    with pytest.raises(InputError, match="holds the search search; choose another"):
        specsweep.search(Space("other", fixed=fixed, cases=cases), tmp_path, serial=True)


@pytest.mark.thorough
def test_luck_in_a_small_test_set_does_not_tell_two_designs_apart():
    generator, told_apart = np.random.default_rng(0), 0
    for _ in range(20):  # equally good, each with its own errors, which all its seeds share
        first, second = (np.tile(generator.normal(size=40) ** 2, (6, 1)) for _ in range(2))
        _, gap = finalists._estimates(first, second, "loss", over_rows=True)
        told_apart += finalists._verdict(gap, "loss") != "cannot be told apart"
    assert told_apart <= 3


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"grid": {"n_layers": {"from": 5, "to": 2}}}, "`from` below `to`"),
        ({"grid": {"encoding": {"from": "linear", "to": "binary"}}}, "takes no range"),
        ({"grid": {"n_layers": {"from": 1, "until": 2}}}, "a range such as"),
        ({"grid": {"test_share": [0.1, 0.2]}}, "easiest test would win"),
        ({"grid": {"epochs": [5, 9]}}, "epochs: must be fixed"),
        ({"fixed": {"epochs": 5}}, "needs axes or ranges"),
        ({"grid": {"n_layers": [1, 2]}, "search": {"budget": 0}}, "budget: needs"),
        ({"grid": {"n_layers": [1, 2]}, "search": {"objective": "accuracy"}}, "two labels"),
        ({"grid": {"observable": ["Z7", "Z8"]}}, "no design is valid"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, sections, cause):
    with pytest.raises(InputError, match=cause):
        specsweep.search(Space(**sections), tmp_path, serial=True)


@pytest.mark.slow
def test_after_a_kill_ray_goes_on_to_the_answer_of_one_process(cli, job):
    command = [sys.executable, "-m", "specsweep", "search", job, "--serial"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(list(Path("results/find/runs").glob("*.parquet"))) < 10:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    before = {path: path.stat().st_mtime_ns for path in Path("results/find/runs").iterdir()}
    subprocess.run([*command[:-1], "--workers", "2"], check=True)
    assert before == {path: path.stat().st_mtime_ns for path in before}
    alone = specsweep.search(job, "alone", serial=True, quiet=True)
    assert specsweep.load("results/find").search_record == alone.search_record

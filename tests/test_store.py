"""Sweeps in this process: what reaches the folder, and what a second command does with it."""

import shutil

import numpy as np
import polars as pl
import pytest
from folders import assert_same_numbers, fingerprint

import specsweep
from specsweep.sweep import ledger, tasks
from specsweep.training import loop


def sweep(job, out, **options):
    return specsweep.run(job, out, serial=True, quiet=True, **options)


@pytest.fixture
def starts(monkeypatch):
    """The epoch from which each training began."""
    epochs = []

    def training(model, start):
        epochs.append(start.state.epoch if start else 0)
        return loop.Training(model, start)

    monkeypatch.setattr(tasks, "Training", training)
    return epochs


def test_running_again_trains_nothing_and_changes_no_file(small_job, small_results, starts):
    before = fingerprint(small_results.location)
    assert len(sweep(small_job, small_results.location).runs) == 4
    assert (starts, fingerprint(small_results.location)) == ([], before)
    assert len(sweep(small_job.override(seeds=3), small_results.location).runs) == 6
    assert starts == [0, 0]
    assert before.items() <= fingerprint(small_results.location).items()


@pytest.mark.parametrize("shorter", [1, 100, 123])
def test_more_epochs_continue_with_the_numbers_of_starting_over(
    small_job, tmp_path, starts, shorter
):
    job = small_job.override(seeds=1, encoding="linear", n_points=100)
    (short,) = sweep(job.override(epochs=shorter), tmp_path / "a").runs["run_id"]
    sweep(job, tmp_path / "a")
    sweep(job, tmp_path / "b")
    assert starts == [0, shorter, 0]
    for path in (tmp_path / "a").glob(f"*/{short}.parquet"):
        path.unlink()
    assert_same_numbers(tmp_path / "a", tmp_path / "b")


def test_a_stopped_run_goes_on_from_its_checkpoint(small_job, tmp_path, starts, monkeypatch):
    job, enter = small_job.override(seeds=1, encoding="linear"), ledger.Ledger.enter

    def stop_once_saved(self, event):
        enter(self, event)
        if isinstance(event, tasks.Saved):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "CHECKPOINT_SECONDS", 0)
        patch.setattr(ledger.Ledger, "enter", stop_once_saved)
        with pytest.raises(KeyboardInterrupt):
            sweep(job, tmp_path / "a")
    sweep(job, tmp_path / "a")
    sweep(job, tmp_path / "b")
    assert starts == [0, 1, 0]
    assert not list((tmp_path / "a" / "checkpoints").iterdir())
    assert_same_numbers(tmp_path / "a", tmp_path / "b")


def test_all_files_share_a_schema_and_folders_merge_by_copying(small_job, small_results, tmp_path):
    odd = {"encoding": [1, 2.5], "entanglement": [[1, 0]], "init": "uniform", "phases": [0, 1]}
    sweep(small_job.override(**odd, seeds=1, epochs=0), tmp_path / "odd")
    shutil.copytree(tmp_path / "odd", small_results.location, dirs_exist_ok=True)
    runs = pl.read_parquet(f"{small_results.location}/runs/*.parquet").sort("epochs")
    assert runs.select("encoding", "init_std", "phase_seed").row(0) == ("[1, 2.5]", None, None)
    assert runs["lightning_error"].max() < 1e-12
    spectra = pl.read_parquet(f"{small_results.location}/spectra/*.parquet")
    assert len(spectra) == (4 * 61 + 1) * 5
    assert spectra.schema["frequency"] == pl.Float64
    assert specsweep.load(small_results.location).tally == (5, 0, 0)


def test_a_failure_stops_no_other_run_and_waits_for_retry(small_job, tmp_path, monkeypatch):
    def refuse_seed_one(run):
        if run.model.parts.seeds.seed == 1:
            raise MemoryError("no room")
        return run

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "verified", refuse_seed_one)
        results = sweep(small_job, tmp_path)
    assert results.failures["reason"].to_list() == ["MemoryError: no room"] * 2
    assert specsweep.convergence(results).select("runs", "failed").unique().rows() == [(1, 1)]
    assert sweep(small_job, tmp_path).tally == (2, 0, 2)
    assert sweep(small_job, tmp_path, retry_failed=True).tally == (4, 0, 0)
    assert not list((tmp_path / "failures").iterdir())


def test_a_design_measurement_is_taken_once_for_all_that_share_it(small_job, tmp_path, monkeypatch):
    taken = []

    def noted(task, parameters):
        taken.extend(each.table for each in task.measurements)
        return measure(task, parameters)

    measure = tasks._measure
    monkeypatch.setattr(tasks, "_measure", noted)
    asked = {"expressibility": {"pairs": 20}, "forecast": {}}
    job = small_job.override(measure=asked, seeds=1, encoding="linear")
    results = sweep(job.override(grid={"learning_rate": [0.1, 0.2, 0.3]}), tmp_path)
    assert sorted(taken) == ["expressibility", *["forecast"] * 3]
    rows = pl.read_parquet(tmp_path / "expressibility" / "*.parquet")
    assert rows.join(results.runs, ["design_id", "subject_id"])["expressibility"].len() == 3
    assert rows["expressibility"].n_unique() == 1
    assert sweep(job.override(learning_rate=0.1, epochs=20), tmp_path).tally == (4, 0, 0)
    assert len(taken) == 4


def test_a_failed_seed_does_not_keep_its_design_from_being_measured(
    small_job, tmp_path, monkeypatch
):
    def refuse_seed_zero(run):
        if run.model.parts.seeds.seed == 0:
            raise MemoryError("no room")
        return run

    monkeypatch.setattr(tasks, "verified", refuse_seed_zero)
    results = sweep(small_job.override(measure={"expressibility": {"pairs": 20}}), tmp_path)
    assert results.tally == (2, 0, 2)
    assert specsweep.expressibility(results)["expressibility"].count() == 2


def test_a_shared_measurement_that_fails_has_failed_for_all(small_job, tmp_path, monkeypatch):
    job = small_job.override(
        measure={"expressibility": {"pairs": 20}}, seeds=1, grid={"learning_rate": [0.1, 0.2]}
    )
    with monkeypatch.context() as patch:
        patch.setattr(np, "histogram", None)
        assert sweep(job, tmp_path).tally == (0, 0, 4)
    assert sweep(job, tmp_path, retry_failed=True).tally == (4, 0, 0)
    assert not list((tmp_path / "failures").iterdir())

"""Batches on the JAX engine, run on whatever device is here."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import specsweep
from specsweep import Job, Settings
from specsweep.store import records
from specsweep.store.folder import Folder
from specsweep.store.records import Failure
from specsweep.sweep import tasks
from specsweep.sweep.batching import batches
from specsweep.sweep.planning import Work
from specsweep.training.loop import Training, advance, cohorts
from specsweep.training.model import Model

BASE = Settings(
    n_qubits=3, n_layers=3, frequencies=[1], n_points=10, epochs=103, eval_every=2, engine="jax"
)


def test_runs_of_one_shape_share_a_batch_and_keep_their_own_numbers():
    alike = [
        {},
        {"seed": 1, "learning_rate": 0.01},
        {"encoding": "linear"},
        {"amplitudes": [1e200]},
    ]
    every = [BASE.replace(**each) for each in (*alike, {"n_layers": 4})]
    runs = {Training(Model(settings.parts)): settings for settings in every}
    together, apart = cohorts(list(runs))
    assert (len(together), len(apart)) == (4, 1)
    list(advance(together))
    assert "not finite" in str(together.pop().error)
    for training in together:
        alone = specsweep.train(runs[training].replace(engine="numba"))
        history = training.finish().end.history
        assert list(history.epochs) == alone.losses["epoch"].to_list()
        np.testing.assert_allclose(
            history.spectra.real.ravel(), alone.spectra["model_re"], atol=1e-9
        )
        np.testing.assert_allclose(history.test_loss, alone.losses["test_loss"], atol=1e-9)


def test_a_longer_run_continues_a_shorter_one(tmp_path):
    for epochs in (51, 103):
        job = Job(fixed=BASE.replace(epochs=epochs).departures)
        results = specsweep.run(job, tmp_path, serial=True)
    continued, whole = results.run(BASE.run_id), specsweep.train(BASE)
    assert continued.spectra.equals(whole.spectra)
    assert continued.row["engine_used"] == "jax"


def test_with_a_gpu_auto_means_jax_in_large_batches():
    work = [Work(BASE.replace(engine="auto", seed=seed), True, ()) for seed in range(2500)]
    work += [Work(BASE.replace(engine="numba"), True, ()), Work(BASE, False, ())]
    made = batches(work, workers=4, gpus=2)
    assert [len(batch.run_ids) for batch in made if batch.gpu] == [1024, 1024, 452]
    assert sum(len(batch.run_ids) for batch in made if not batch.gpu) == 2
    assert not any(batch.gpu for batch in batches(work, workers=4))

    events = list(tasks.perform([tasks.Task(work[0].settings, ())], has_gpu=True))
    assert not any(isinstance(event, Failure) for event in events)
    (produced,) = (event for event in events if isinstance(event, tasks.Produced))
    assert pl.read_parquet(list(produced.files.values())[-1])["engine_used"].item() == "jax"


def handed_over(settings):
    """What a GPU's worker sends of a run, as the worker that takes it over reads it."""
    events = tasks.perform([tasks.Task(settings, ())], has_gpu=True, hands_over=True)
    (saved,) = (event for event in events if not isinstance(event, tasks.Heartbeat))
    assert saved.handed_over
    return records._decode_checkpoint(saved.content)[0]


@pytest.mark.parametrize("changes", [{}, {"depolarizing": 0.01, "trainable_output": True}])
def test_a_core_finishes_what_a_gpu_trained_and_checks_the_gpus_numbers(changes):
    settings = BASE.replace(**changes)
    end = handed_over(settings)
    produced, _ = tasks.perform([tasks.Task(settings, (), end)])
    taken_over, whole = specsweep.Run.of(settings, produced.files), specsweep.train(settings)
    assert taken_over.spectra.equals(whole.spectra)
    assert taken_over.losses.equals(whole.losses)
    np.testing.assert_allclose(taken_over.fits["model"], whole.fits["model"], atol=1e-12)
    assert taken_over.row["engine_used"] == "jax"

    wrong_gradient = end.witness._replace(gradient=end.witness.gradient * (1 + 1e-6))
    wrong_loss = end.history._replace(train_loss=end.history.train_loss + 1e-6)
    for spoilt, reason in (
        (end._replace(witness=wrong_gradient), "the jax engine differs"),
        (end._replace(history=wrong_loss), "the recorded train loss differs"),
    ):
        failure, _ = tasks.perform([tasks.Task(settings, (), spoilt)])
        assert reason in failure.reason


def test_a_run_that_was_handed_over_before_a_kill_is_not_trained_again(tmp_path, monkeypatch):
    content = records.encode_checkpoint(handed_over(BASE))
    Folder(tmp_path).write(records.checkpoint_path(BASE.run_id), content)
    monkeypatch.setattr(tasks, "advance", None)
    results = specsweep.run(Job(fixed=BASE.departures), tmp_path, serial=True)
    assert results.run(BASE.run_id).losses.equals(specsweep.train(BASE).losses)


def test_a_batch_that_runs_out_of_memory_is_halved(monkeypatch):
    def cramped(cohort):
        if len(cohort) > 1:
            raise MemoryError
        return advance(cohort)

    monkeypatch.setattr(tasks, "advance", cramped)
    events = list(tasks.perform(tasks.Task(BASE.replace(seed=seed), ()) for seed in range(3)))
    assert sum(isinstance(event, tasks.Produced) for event in events) == 3


def test_float32():
    single = specsweep.train(BASE.replace(precision="float32"), verify=True)
    assert single.train_loss == pytest.approx(specsweep.train(BASE).train_loss, abs=1e-5)
    assert single.lightning_error > 1e-10


def test_it_trains_with_only_numpy_and_jax_and_leaves_jax_in_float32():
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["ray", "polars", "pennylane", "numba", "pyarrow"]))
from specsweep import Settings
from specsweep.training.loop import Training, advance
from specsweep.training.model import Model
training = Training(Model({BASE!r}.parts))
list(advance([training]))
print(training.latest.train_loss[-1])
import jax
assert jax.numpy.zeros(1).dtype == "float32"
"""
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert float(printed.stdout) == pytest.approx(specsweep.train(BASE).train_loss, abs=1e-12)

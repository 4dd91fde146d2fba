"""Gauss-Newton, schedules, and the ways into `train`."""

import jax
import numpy as np
import optax
import pytest
from conftest import SMALL
from folders import assert_same_numbers

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.store import records
from specsweep.sweep import tasks
from specsweep.training import loop
from specsweep.training.model import Model


def sweep(settings, out):
    return specsweep.run(Job(fixed=settings.departures), out, serial=True, quiet=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"n_points": 9},  # fewer points than parameters
        {"n_points": 60, "n_layers": 2, "trainable_output": True},  # more, and so a quadrature
        {"n_points": 9, "engine": "lightning", "damping": 1e-6},
    ],
)
def test_gauss_newton_is_levenberg_marquardt_by_finite_differences(changes):
    settings = Settings(**SMALL | changes | {"optimizer": "gauss_newton", "epochs": 3})
    run = specsweep.train(settings)
    qnode, _ = run.to_pennylane()
    x, y = run.fits.filter(split="train")["x", "target"].to_numpy().T
    parameters, damping = run.initial_parameters, settings.damping

    def residuals(at):
        return (np.array(qnode(at, x)) - y) / len(x) ** 0.5

    for _ in range(3):
        now, shifts = np.array(residuals(parameters)), 1e-5 * np.eye(len(parameters))
        jacobian = (
            np.array([residuals(parameters + s) - residuals(parameters - s) for s in shifts]).T
            / 2e-5
        )
        for _ in range(8):
            curvature = jacobian.T @ jacobian + damping * np.eye(len(parameters))
            tried = parameters - np.linalg.solve(curvature, jacobian.T @ now)
            if np.sum(residuals(tried) ** 2) < now @ now:
                parameters, damping = tried, damping / 3
                break
            damping *= 4
    np.testing.assert_allclose(run.final_parameters, parameters, atol=1e-5)


def test_gauss_newton_never_raises_the_loss_and_rests_at_the_minimum():
    fixed = {"n_qubits": 1, "n_layers": 1, "input_scale": "2pi", "frequencies": [1, 2]}
    run = specsweep.train(Settings(**fixed, optimizer="gauss_newton", epochs=700, eval_every=1))
    assert (run.losses["train_loss"].diff().drop_nulls() <= 0).all()
    assert run.train_loss == pytest.approx(0.5**2 / 2)  # the power that one layer cannot reach


def test_what_gauss_newton_cannot_do_is_refused_with_the_reason():
    newton = {"optimizer": "gauss_newton"}
    with pytest.raises(InputError, match="batch_size: gauss_newton judges each step"):
        Settings(**newton, batch_size=10)
    with pytest.raises(InputError, match="forecast: cannot predict this optimizer"):
        Job(fixed=newton, measure={"forecast": {}})
    with pytest.raises(InputError, match="cannot predict sgd under a schedule"):
        specsweep.forecast(Settings(optimizer="sgd", schedule="cosine"))
    assert Settings(**newton, learning_rate=1, schedule="cosine") == Settings(**newton)


def test_tables_count_gradients_where_optimisers_differ(small_job, tmp_path):
    job = small_job.override(
        encoding="linear", seeds=1, grid={"optimizer": ["adam", "gauss_newton"]}
    )
    table = specsweep.convergence(specsweep.run(job, tmp_path, serial=True, quiet=True))
    assert (table["median_gradients"] / table["median_epochs"]).to_list() == [1, 1, 2, 2]


SCHEDULES = [
    ({"schedule": "cosine"}, lambda steps: optax.cosine_decay_schedule(0.03, 12 * steps)),
    ({"schedule": "cosine", "decay_epochs": 5}, lambda n: optax.cosine_decay_schedule(0.03, 5 * n)),
    ({"schedule": "exponential"}, lambda steps: optax.exponential_decay(0.03, 12 * steps, 0.1)),
    (
        {"schedule": "exponential", "decay_epochs": 4, "decay_rate": 0.5},
        lambda steps: optax.exponential_decay(0.03, 4 * steps, 0.5),
    ),
]


@pytest.mark.parametrize(("changes", "theirs"), SCHEDULES)
@pytest.mark.parametrize("batch_size", [24, 10])
def test_schedules_match_optax(changes, theirs, batch_size):
    training = {"epochs": 12, "learning_rate": 0.03, "batch_size": batch_size}
    settings = Settings(**SMALL | changes | training)
    model = Model(settings.parts)
    (x, y), parameters = model.train, model.initial_parameters()
    with jax.enable_x64():
        optimiser = optax.adam(theirs(settings.parts.batches.count))
        state = optimiser.init(parameters)
        for epoch in range(12):
            order = settings.parts.seeds.stream("batches", epoch).permutation(24)
            for rows in np.split(order, range(batch_size, 24, batch_size)):
                slope = np.full(len(rows), 2 / len(rows))
                gradient = model.simulator.gradient(parameters, x[rows], slope, -slope * y[rows])[1]
                updates, state = optimiser.update(gradient, state)
                parameters = np.array(optax.apply_updates(parameters, updates))
    np.testing.assert_allclose(specsweep.train(settings).final_parameters, parameters, atol=1e-6)


def test_a_batch_on_jax_follows_its_schedule():
    settings = Settings(**SMALL | {"schedule": "cosine", "epochs": 20, "learning_rate": 0.03})
    batched, stepwise = (specsweep.train(settings.replace(engine=e)) for e in ("jax", "numba"))
    np.testing.assert_allclose(batched.final_parameters, stepwise.final_parameters, atol=1e-7)


def with_memory(parameters, gradient, state, step, learning_rate):
    recent = [*state.get("recent", []), gradient][-3:]  # its shape changes
    return parameters - learning_rate * np.mean(recent, axis=0), {"recent": recent, "step": step}


@pytest.mark.parametrize(
    ("shorter", "longer", "start"),
    [
        ({"optimizer": "gauss_newton"}, {}, 7),
        ({"optimizer": with_memory, "learning_rate": 0.1}, {}, 7),
        ({"schedule": "cosine"}, {}, 0),  # its rate fell over 7 epochs, and now falls over 20
        ({"schedule": "cosine"}, {"decay_epochs": 7}, 7),
        ({"schedule": "exponential", "decay_epochs": 20, "batch_size": 5}, {}, 7),
    ],
)
def test_a_longer_run_continues_only_where_that_is_exact(
    tmp_path, monkeypatch, shorter, longer, start
):
    starts = []

    def training(model, checkpoint):
        starts.append(checkpoint.state.epoch if checkpoint else 0)
        return loop.Training(model, checkpoint)

    monkeypatch.setattr(tasks, "Training", training)
    short = Settings(**SMALL | shorter | {"epochs": 7})
    sweep(short, tmp_path / "continued")
    for folder in ("continued", "whole"):
        assert sweep(short.replace(epochs=20, **longer), tmp_path / folder).tally[1:] == (0, 0)
    for path in (tmp_path / "continued").glob(f"*/{short.run_id}.parquet"):
        path.unlink()
    assert starts == [0, start, 0]
    assert_same_numbers(tmp_path / "continued", tmp_path / "whole")


@pytest.mark.parametrize(
    "changes", [{"optimizer": "gauss_newton"}, {"optimizer": with_memory, "schedule": "cosine"}]
)
def test_a_checkpoint_holds_any_optimisers_state(changes):
    settings = Settings(**SMALL | changes | {"epochs": 20})
    stopped = specsweep.train(settings, callback=lambda snapshot: snapshot.epoch == 10)
    saved, _ = records._decode_checkpoint(records.encode_checkpoint(stopped.checkpoint()))
    resumed = loop.Training(Model(settings.parts), saved)
    list(loop.advance([resumed]))
    assert list(resumed.state.parameters) == list(specsweep.train(settings).final_parameters)


@pytest.mark.parametrize("changes", [{}, {"schedule": "cosine"}, {"batch_size": 7}])
def test_a_callback_sees_each_record_and_stops_at_a_run_of_that_length(changes):
    settings, seen = Settings(**SMALL | changes | {"epochs": 23, "learning_rate": 0.02}), []
    plain, watched = specsweep.train(settings), specsweep.train(settings, callback=seen.append)
    assert watched.spectra.equals(plain.spectra)
    assert [(each.epoch, each.train_loss, each.test_loss) for each in seen] == plain.losses[
        :, 1:4
    ].rows()
    assert (
        seen[-1].spectrum[2].real == plain.spectra.filter(epoch=23, frequency=2)["model_re"].item()
    )
    stopped = specsweep.train(settings, callback=lambda snapshot: snapshot.epoch >= 8)
    assert (stopped.settings.epochs, list(stopped.final_parameters)) == (
        10,
        list(seen[2].parameters),
    )
    again = specsweep.train(stopped.settings)
    assert (again.run_id, again.spectra.equals(stopped.spectra)) == (stopped.run_id, True)


def test_a_callback_that_only_logs_stops_nothing():
    settings = Settings(**SMALL)
    assert specsweep.train(settings, callback=lambda seen: seen.train_loss).settings == settings


def test_training_past_the_end_of_a_cosine_is_warned_of(tmp_path):
    job = specsweep.Job(fixed=SMALL | {"schedule": "cosine", "decay_epochs": 100, "epochs": 400})
    assert any(
        "rate is 0 from epoch 100" in text for text in specsweep.plan(job, tmp_path).warnings
    )


def test_initial_parameters_start_the_run_and_change_its_id():
    settings = Settings(**SMALL | {"optimizer": "sgd", "learning_rate": 0.1, "epochs": 10})
    first = specsweep.train(settings)
    second = specsweep.train(settings, first.final_parameters.reshape(7, 2, 2))
    assert list(second.initial_parameters) == list(first.final_parameters)
    assert second.train_loss == specsweep.train(settings.replace(epochs=20)).train_loss
    assert second.spectra["run_id"][0] == second.run_id != first.run_id
    assert specsweep.train(settings, first.initial_parameters).run_id == first.run_id
    for bad in ([0.0] * 27, [np.nan] * 28, ["a"] * 28, [1j] * 28):
        with pytest.raises(InputError, match="need 28 finite numbers"):
            specsweep.train(settings, bad)

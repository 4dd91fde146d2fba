from pathlib import Path

import jax
import numpy as np
import optax
import pennylane as qml
import polars as pl
import pytest
from conftest import SMALL
from polars.testing import assert_frame_equal

import specsweep
from specsweep import RunError, Settings
from specsweep.data.points import Sample
from specsweep.engines.numba.halves import with_cores
from specsweep.engines.numba.numba_simulator import NumbaSimulator
from specsweep.training import cost, descent
from specsweep.training.model import Model
from specsweep.training.quadrature import Quadrature
from specsweep.training.rule_kinds import RuleKind
from specsweep.training.run_parts import Parts

PAIRS = {  # of block b, on four qubits
    "none": lambda b: [],
    "ladder": lambda b: [(0, 1), (1, 2), (2, 3)],
    "ring": lambda b: [(0, 1), (1, 2), (2, 3), (3, 0)],
    "cascade": lambda b: [[(0, 1)], [(1, 2)], [(2, 3)]][b % 3],
    "cascade_looped": lambda b: [[(0, 1)], [(1, 2)], [(2, 3)], [(3, 0)]][b % 4],
    "all_to_all": lambda b: [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)],
}
SCALES = {
    "constant": [1, 1, 1, 1],
    "linear": [1, 2, 3, 4],
    "binary": [1, 2, 4, 8],
    "exponential": [1, 3, 9, 27],
}


def by_hand(entanglement, encoding, entangler):
    @qml.qnode(qml.device("default.qubit"))
    def model(parameters, x):
        for block, angles in enumerate(parameters.reshape(-1, 4, 2)):
            for q in range(4):
                if block:
                    qml.RX(0.5 * SCALES[encoding][q] * x, q)
                qml.RY(angles[q, 0], q)
                qml.RX(angles[q, 1], q)
            for pair in PAIRS[entanglement](block):
                {"cnot": qml.CNOT, "cz": qml.CZ}[entangler](pair)
        return qml.expval(qml.Y(1) @ qml.Z(3))

    return model


@pytest.mark.parametrize(
    ("entanglement", "encoding", "entangler"),
    list(zip(PAIRS, [*SCALES, "linear", "constant"], ["cnot", "cnot", "cz"] * 2, strict=True)),
)
def test_stored_numbers_match_a_circuit_written_by_hand(entanglement, encoding, entangler):
    design = {"entanglement": entanglement, "encoding": encoding, "entangler": entangler}
    shape = {"n_qubits": 4, "n_layers": 4, "observable": "z3 y1", "input_scale": 0.5, "epochs": 7}
    target = {"frequencies": [1, 4], "amplitudes": [0.5, 0.2], "phases": ["pi/2", 0]}
    run = specsweep.train(Settings(**design, **shape, **target))
    model, x = by_hand(**design), run.fits["x"].to_numpy()
    np.testing.assert_allclose(run.fits["model"], model(run.final_parameters, x), atol=1e-12)
    expected = 0.5 * np.cos(2 * np.pi * x) + 0.2 * np.sin(8 * np.pi * x)
    np.testing.assert_allclose(run.fits["target"], expected, atol=1e-14)
    errors = ((run.fits["model"] - run.fits["target"]) ** 2).to_numpy()
    assert (run.train_loss, run.test_loss) == pytest.approx(
        (errors[:200].mean(), errors[200:].mean()), abs=1e-12
    )
    assert run.losses["epoch"].to_list() == [0, 5, 7]
    for epoch, parameters in ((0, run.initial_parameters), (7, run.final_parameters)):
        rows = run.spectra.filter(pl.col("epoch") == epoch)
        dft = np.exp(-2j * np.pi * np.outer(range(9), x[:200])) @ model(parameters, x[:200]) / 200
        np.testing.assert_allclose(rows["model_re"], dft.real, atol=1e-12)
        np.testing.assert_allclose(rows["model_im"], dft.imag, atol=1e-12)
        assert (rows["target_re"][1], rows["target_im"][4]) == pytest.approx((0.25, -0.1))


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_engines_give_the_same_trajectory(optimizer):
    settings = Settings(**SMALL).replace(epochs=12, learning_rate=0.01, optimizer=optimizer)
    first, *others = (
        specsweep.train(settings.replace(engine=e), verify=True)
        for e in ("numba", "jax", "lightning")
    )
    assert first.train_loss < first.losses["train_loss"][0]
    for other in others:
        np.testing.assert_allclose(other.final_parameters, first.final_parameters, atol=1e-8)
        np.testing.assert_allclose(other.spectra["model_re"], first.spectra["model_re"], atol=1e-10)
        assert other.lightning_error < 1e-12


@pytest.mark.parametrize(
    ("changes", "theirs"),
    [
        ({}, optax.adam(0.03)),
        ({"beta1": 0.5, "beta2": 0.99}, optax.adam(0.03, 0.5, 0.99)),
        ({"beta1": 0, "beta2": 0}, optax.adam(0.03, 0.0, 0.0)),
        ({"optimizer": "sgd", "momentum": 0.7}, optax.sgd(0.03, 0.7)),
    ],
)
def test_training_matches_optax(changes, theirs):
    settings = Settings(**SMALL | changes | {"epochs": 20, "learning_rate": 0.03})
    model = Model(settings.parts)
    (x, y), parameters = model.train, model.initial_parameters()
    slope = np.full(len(y), 2 / len(y))
    with jax.enable_x64():
        state = theirs.init(parameters)
        for _ in range(20):
            gradient = model.simulator.gradient(parameters, x, slope, -slope * y)[1]
            updates, state = theirs.update(gradient, state)
            parameters = np.array(optax.apply_updates(parameters, updates))
    np.testing.assert_allclose(specsweep.train(settings).final_parameters, parameters, atol=1e-7)


def test_x_values_closer_than_rounding_give_the_loss_of_all_points():
    dataset = Path(__file__).parent / "stored" / "decades.csv"
    run = specsweep.train(
        Settings(dataset=dataset, n_qubits=2, n_layers=4, track_frequencies=[1], epochs=20)
    )
    fits = run.fits.filter(split="train")
    assert run.train_loss == pytest.approx(((fits["model"] - fits["target"]) ** 2).mean())


@pytest.mark.parametrize("name", ["loss", "spectrum"])
def test_a_shortcut_that_is_wrong_fails_the_run(monkeypatch, name):
    if name == "loss":
        monkeypatch.setattr(Parts, "rule_kinds", lambda *_, **__: [RuleKind(16)])
    else:
        on_nodes = Quadrature.on_nodes
        monkeypatch.setattr(
            Quadrature, "on_nodes", lambda rule, linear: on_nodes(rule, lambda f: linear(f) + 1e-7)
        )
    with pytest.raises(RunError, match=f"{name} differs from that over all points"):
        specsweep.train(Settings(epochs=2))


@pytest.mark.parametrize("count", [300, 60_000])  # the second goes segment by segment
@pytest.mark.parametrize("spacing", ["even", "random", "clustered", "repeated"])
@pytest.mark.parametrize(
    ("layers", "scale", "most"),
    [(60, 1, 72), (15, 2 * np.pi, 31), (9, -40.1, 19), (40, 200.1, 81), (2, 1, 5)],
)
def test_few_nodes_give_the_loss_of_all_points_at_the_edge_of_the_band(
    spacing, count, layers, scale, most
):
    # At zero angles one qubit gives a cosine, which puts all its power at the highest frequency.
    rng = np.random.default_rng(0)
    x = {
        "even": np.arange(count) / count,
        "random": rng.random(count),
        "clustered": np.append(rng.random(count - 10) / 100, 1 - rng.random(10) / 1e3),
        "repeated": rng.integers(0, 200, count) / 200,
    }[spacing]
    sample = Sample(x[:, None], rng.normal(size=count))
    model = Model(Settings(n_qubits=1, n_layers=layers, input_scale=scale).parts)
    rule, wave = model.quadrature(sample), np.cos(layers * scale * x)
    assert len(rule.nodes) <= most
    outputs, expected = np.cos(layers * scale * rule.nodes[:, 0]), np.mean((wave - sample.y) ** 2)
    assert model.parts.loss.over(sample, rule).value(outputs) == pytest.approx(expected, abs=1e-12)
    np.testing.assert_allclose(rule.on_nodes(lambda f: f)(outputs), wave, atol=1e-11)


@pytest.mark.parametrize(
    ("changes", "nodes"),
    [
        ({"encoding": [1, 2]}, 19),
        ({"encoding": [1, 1.5], "input_shift": 0.3, "depolarizing": 0.01}, 31),
        ({"encoding": [1, 1 + 1e-13]}, 48),  # so nearly periodic that only rounding tells
        ({"encoding": [1, 2**0.5]}, 52),
        ({"input_scale": "200pi"}, 3),  # two phases, one of them at both ends of the period
    ],
)
def test_a_periodic_circuit_takes_one_node_for_each_frequency(changes, nodes):
    shape = {"n_qubits": 2, "n_layers": 3, "observable": "Z0 Z1 + X1", "input_scale": "2pi"}
    settings = Settings(**shape | changes, optimizer="sgd", learning_rate=1, epochs=1, init_std=1)
    run, model = specsweep.train(settings), Model(settings.parts)
    assert len(model.objective.nodes) == nodes
    x, y = model.train
    _, gradient = model.simulator.gradient(run.initial_parameters, x, np.full(200, 0.01), -y / 100)
    np.testing.assert_allclose(run.initial_parameters - run.final_parameters, gradient, atol=1e-11)


@pytest.mark.parametrize("batch_size", ["full", 5])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"optimizer": "sgd", "schedule": "cosine"},
        {"depolarizing": 0.01},
        {"trainable_output": True},
        {"trainable_output": True, "depolarizing": 0.01},
    ],
)
def test_many_epochs_in_one_call_equal_one_call_a_step(changes, batch_size, monkeypatch):
    settings = Settings(**SMALL | changes | {"n_points": 61, "epochs": 37}, batch_size=batch_size)
    assert isinstance(descent.descent_for([Model(settings.parts)]), descent.ManyEpochsACall)
    monkeypatch.setattr(descent, "_NUMBERS_IN_A_CALL", 300)
    at_once = specsweep.train(settings)
    monkeypatch.setattr(descent.ManyEpochsACall, "of", lambda model: None)
    stepwise = specsweep.train(settings)
    assert_frame_equal(at_once.spectra, stepwise.spectra, rel_tol=0, abs_tol=1e-12)
    assert_frame_equal(at_once.losses, stepwise.losses, rel_tol=0, abs_tol=1e-12)
    np.testing.assert_allclose(at_once.final_parameters, stepwise.final_parameters, atol=1e-8)


@pytest.mark.parametrize(
    ("x", "scale", "nodes"),
    [
        (np.arange(20_000) % 50 / 50, 1, 50),
        (1900 + np.arange(1500) / 12, "2pi", 12),  # months, which repeat only up to rounding
    ],
)
def test_points_that_repeat_are_simulated_once(x, scale, nodes):
    model = Model(Settings(input_scale=scale).parts)
    sample = Sample(x[:, None], np.random.default_rng(0).normal(size=len(x)))
    few, every = (model.parts.loss.over(sample, rule) for rule in (model.quadrature(sample), None))
    assert len(few.nodes) == nodes
    found = (each.gradient(model.simulator, model.initial_parameters()) for each in (few, every))
    (at_nodes, gradient), (at_points, expected) = found
    assert few.value(at_nodes) == pytest.approx(every.value(at_points), abs=1e-10)
    np.testing.assert_allclose(gradient, expected, atol=1e-10)


def test_a_rule_is_built_where_it_saves_more_than_it_takes():
    wide = Settings(encoding="linear", input_scale="2pi")
    found = [cost.nodes(wide.replace(n_points=n).parts) for n in (600, 2200, 6000, 1_000_000)]
    assert found == [600, 549, 549, 549]


def test_a_million_points_still_train_on_few_nodes():
    assert cost.nodes(Settings(n_points=1_000_000).parts) == cost.nodes(Settings().parts) == 84


def test_two_cores_give_a_wide_circuit_the_numbers_of_one():
    wide = Settings(n_qubits=14, n_layers=2, n_points=21, entanglement="ring", input_scale="2pi")
    model, reference = Model(wide.parts), Model(wide.replace(engine="lightning").parts)
    arguments = model.initial_parameters(), model.train.x, np.arange(21.0), model.train.y
    alone = model.simulator.gradient(*arguments)
    with with_cores(2):
        together = model.simulator.gradient(*arguments)
    assert "_second" in vars(model.simulator)
    np.testing.assert_array_equal(np.concatenate(alone), np.concatenate(together))
    expected = np.concatenate(reference.simulator.gradient(*arguments))
    np.testing.assert_allclose(np.concatenate(together), expected, atol=1e-10)


def test_a_step_on_few_nodes_follows_the_gradient_over_all_points():
    settings = Settings(optimizer="sgd", learning_rate=1.0, epochs=1, init_std=10)
    run, model = specsweep.train(settings), Model(settings.parts)
    assert len(model.objective.nodes) < 100
    x, y = model.train
    _, gradient = model.simulator.gradient(run.initial_parameters, x, np.full(200, 0.01), -y / 100)
    np.testing.assert_allclose(run.initial_parameters - run.final_parameters, gradient, atol=1e-12)


def test_aliases_of_the_grid_show_at_the_test_points():
    data = Settings(n_points=50, frequencies=[3]).parts.data
    (x, y), (phase,) = data.samples(0)[1], data.amplitudes_and_phases(0)[1]
    for multiple in range(-40, 41):
        alias = np.sin(2 * np.pi * (3 + 50 * multiple) * x[:, 0] + phase)
        assert (np.mean((alias - y) ** 2) > 0.1) == (multiple != 0)


def test_a_seed_means_the_same_start_and_target_under_every_design():
    base = Settings(**SMALL, seed=3).replace(epochs=0)
    first, other = (specsweep.train(s) for s in (base, base.replace(encoding="binary", init_std=2)))
    np.testing.assert_allclose(other.initial_parameters, 2 * first.initial_parameters)
    assert list(first.row["target_phases"]) == list(other.row["target_phases"])
    moved = specsweep.train(base.replace(phase_seed=4))
    assert list(moved.initial_parameters) == list(first.initial_parameters)
    assert list(moved.row["target_phases"]) != list(first.row["target_phases"])


def test_float32_follows_float64():
    single, double = (
        specsweep.train(Settings(epochs=20, precision=precision), verify=True)
        for precision in ("float32", "float64")
    )
    assert single.train_loss == pytest.approx(double.train_loss, abs=1e-5)
    assert 1e-10 < single.lightning_error < 1e-4


@pytest.mark.parametrize("method", ["outputs", "gradient"])
def test_an_engine_that_is_slightly_wrong_fails_the_run(monkeypatch, method):
    right = getattr(NumbaSimulator, method)

    def wrong(*arguments):
        result = right(*arguments)
        return result + 1e-8 if method == "outputs" else (result[0], result[1] + 1e-8)

    monkeypatch.setattr(NumbaSimulator, method, wrong)
    with pytest.raises(RunError, match=r"differs from lightning\.qubit"):
        specsweep.train(Settings(**SMALL), verify=True)

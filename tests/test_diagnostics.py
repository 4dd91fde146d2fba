import math
from pathlib import Path

import numpy as np
import pennylane as qml
import polars as pl
import pytest
from conftest import DIAGNOSTICS

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import select
from specsweep.measurements import forecast
from specsweep.measurements.entangling_capability import meyer_wallach
from specsweep.measurements.measuring import Subject
from specsweep.measurements.sampling import random_states
from specsweep.randomness import stream
from specsweep.reporting.sections import gather
from specsweep.training.model import Model


def scrambled(weights, x):
    """Two qubits and one encoding layer between blocks deep enough to be nearly Haar-random."""
    qml.StronglyEntanglingLayers(weights[0], [0, 1])
    qml.RX(x, 0)
    qml.RX(x, 1)
    qml.StronglyEntanglingLayers(weights[1], [0, 1])
    return qml.expval(qml.Z(0))


HAAR = {"circuit": scrambled, "weights_shape": [2, 8, 2, 3], "init": "uniform"}


def test_haar_random_blocks_reach_the_closed_forms():
    settings = Settings(**HAAR)
    rows = specsweep.trainability(settings, samples=3000)
    assert rows["two_design_variance"].to_list() == pytest.approx([1 / 15, 4 / 75, 1 / 75])
    assert (
        (rows["variance"] - rows["two_design_variance"]).abs() < 4 * rows["variance_error"]
    ).all()
    assert (rows["variance_error"] < 0.05 * rows["variance"]).all()
    assert rows["trainability"][0] == pytest.approx(rows["haar_value"][0], rel=0.12)
    (row,) = specsweep.entangling_capability(settings).to_dicts()
    assert row["haar_value"] == 2 / 5
    assert abs(row["entangling_capability"] - 2 / 5) < 4 * row["standard_error"] < 0.02
    (row,) = specsweep.expressibility(settings).to_dicts()
    assert abs(row["expressibility"] - row["haar_value"]) < 3 * row["standard_error"] < 0.01


def test_one_rotation_has_the_variance_of_a_cosine():
    def single(weights, x):
        qml.RX(weights[0] + x, 0)  # f = cos(θ + x), so c₁ = e^{iθ} / 2
        return qml.expval(qml.Z(0))

    rows = specsweep.trainability(
        Settings(circuit=single, weights_shape=1, init_std=0.5), samples=4000
    )
    assert rows["below_floor"].to_list() == [True, False]
    assert rows["variance"][1] == pytest.approx((1 - math.exp(-0.25)) / 4, rel=0.08)


def test_an_idle_qubit_has_the_log_of_the_bins():
    def idle(weights, x):
        qml.RZ(weights[0], 0)
        return qml.expval(qml.Z(0))

    rows = specsweep.expressibility(Settings(circuit=idle, weights_shape=1), pairs=50)
    assert rows["expressibility"].item() == pytest.approx(math.log(75))


@pytest.mark.parametrize(("number", "divergence"), [(1, 0.30), (9, 0.68), (15, 0.19), (19, 0.08)])
def test_sim_circuits_have_the_published_expressibility(number, divergence):
    settings = Settings(n_qubits=4, n_layers=0, ansatz=f"sim{number}")
    assert specsweep.expressibility(settings)["expressibility"].item() == pytest.approx(
        divergence, abs=0.05
    )


@pytest.mark.parametrize(("number", "capability"), [(1, 0), (9, 1)])
def test_product_and_graph_states_have_the_least_and_most_entanglement(number, capability):
    settings = Settings(n_qubits=4, n_layers=0, ansatz=f"sim{number}", trainable_output=True)
    found = specsweep.entangling_capability(settings, samples=50)["entangling_capability"]
    assert found.item() == pytest.approx(capability, abs=1e-12)


@pytest.mark.parametrize(
    "design",
    [
        {"ansatz": "sim14"},
        {"ansatz": "sim9", "encoding": "golomb"},
        {"ansatz": "rot", "entanglement": "ring", "input_map": "arccos"},
        {"entanglement": "random", "input_shift": 0.3, "trainable_scales": True},
    ],
)
def test_states_and_meyer_wallach_match_pennylane(design):
    settings = Settings(n_qubits=3, n_layers=2, epochs=0, **design)
    qnode, _ = specsweep.train(settings).to_pennylane()
    model, count = Model(settings.parts), 11  # which leaves some lanes empty
    (ours,) = random_states(model, count, 0.4, "test")
    angles = stream(0, "test").uniform(0, 2 * np.pi, (count, model.n_angles))
    tapes = (qml.workflow.construct_tape(qnode)(each, 0.4) for each in model.with_angles(angles))
    theirs = np.array([qml.matrix(tape, wire_order=range(3))[:, 0] for tape in tapes])
    np.testing.assert_allclose(abs(ours @ ours.conj().T), abs(theirs @ theirs.conj().T), atol=1e-12)
    matrices = qml.math.dm_from_state_vector(theirs)
    purity = np.mean([qml.math.purity(matrices, [qubit]) for qubit in range(3)], axis=0)
    np.testing.assert_allclose(meyer_wallach(ours), 2 * (1 - purity), atol=1e-12)


def test_correlation_finds_shared_and_separate_weights_and_leaves_out_zeros():
    def model(weights, x):
        for wire, (weight, scale) in enumerate([(0, 1), (0, 3), (1, 9)]):
            qml.RX(weights[weight] + scale * x, wire)
        return qml.expval(qml.Z(0) + qml.Z(1) + qml.Z(2))

    rows = specsweep.correlation(Settings(circuit=model, weights_shape=2, init="uniform"))
    assert rows["omega", "other_omega"].rows() == [(1, 3), (1, 9), (3, 9)]
    assert rows["pair_correlation"].to_list() == pytest.approx([1, 0, 0], abs=0.08)
    assert rows["noise_floor"][0] == pytest.approx(math.sqrt(math.pi / 4000), rel=0.6)


@pytest.mark.parametrize("changes", [{}, {"input_scale": "2pi", "momentum": 0.5, "n_points": 40}])
def test_the_whole_kernel_predicts_early_gradient_descent(changes):
    settings = Settings(
        n_qubits=3,
        n_layers=8,
        frequencies=[1, 2],
        optimizer="sgd",
        learning_rate=2e-4,
        epochs=100,
        **changes,
    )
    columns = forecast.Forecast().measure(Subject(settings.parts))
    at = columns["at_epochs"][0].as_py().index(100)
    predicted = np.array(columns["predicted_error"].to_pylist())[:, [0, at]]
    spectra = specsweep.train(settings).spectra.filter(
        pl.col("frequency").is_in([1.0, 2.0]), pl.col("epoch") % 100 == 0
    )
    model, target = (
        spectra[f"{of}_re"].to_numpy() + 1j * spectra[f"{of}_im"].to_numpy()
        for of in ("model", "target")
    )
    measured = np.abs(model / target - 1).reshape(2, 2).T
    np.testing.assert_allclose(predicted[:, 0], measured[:, 0], atol=1e-10)
    np.testing.assert_allclose(np.diff(predicted), np.diff(measured), rtol=0.05)
    assert np.abs(np.diff(measured)).min() > 1e-3


def test_momentum_follows_its_recurrence_where_the_equivalent_rate_would_diverge():
    pulls = np.array([1e-3, 0.5, 2.5])
    residuals, velocity = [np.ones(3)], 0
    for _ in range(9):
        velocity = 0.9 * velocity + pulls * residuals[-1]
        residuals.append(residuals[-1] - velocity)
    np.testing.assert_allclose(forecast._decay(pulls, 0.9, 1)[:10], residuals, atol=1e-12)


def test_ranks_never_compare_optimisers():
    job = Job(fixed={"n_qubits": 2, "frequencies": [1, 2]}, grid={"optimizer": ["adam", "sgd"]})
    assert specsweep.forecast(job)["rank"].to_list() == [1, 2, 1, 2]


def test_the_projected_kernel_is_the_squared_gradient_of_the_coefficient():
    settings = Settings(n_qubits=2, n_layers=2, input_scale="2pi", frequencies=[1, 3, 5], epochs=0)
    table = specsweep.forecast(settings).sort("frequency")
    model = Model(settings.parts)
    parameters, x = model.initial_parameters(), model.train.x
    steps = 1e-5 * np.eye(len(parameters))
    slopes = [
        (model.simulator.outputs(parameters + s, x) - model.simulator.outputs(parameters - s, x))
        / 2e-5
        for s in steps
    ]
    expected = np.sum(np.abs(np.fft.fft(slopes)[:, [1, 3, 5]] / 200) ** 2, axis=0)
    np.testing.assert_allclose(table["kernel"], expected, atol=1e-9)
    assert table["beyond_reach"].to_list() == [False, False, True]
    assert table["rank"][2] == 3


def test_a_forecast_trains_nothing_and_meets_the_runs_later(cli):
    Path("job.yaml").write_text(
        "fixed: {n_qubits: 3, n_layers: 8, frequencies: [1, 3], "
        "epochs: 400, learning_rate: 0.01}"
        "\ngrid: {encoding: [constant, linear]}"
    )
    first, *_, last = cli("forecast", "job.yaml").stdout.split("\n\n")[0].splitlines()[1:]
    assert (first.split()[:3], last.split()[:3]) == (["1", "constant", "1"], ["4", "constant", "3"])
    assert not Path("results/job/runs").exists()
    cli("run", "job.yaml", "--serial")
    (rows,) = specsweep.plot.forecast("results/job").to_dict()["datasets"].values()
    times = specsweep.convergence("results/job")["median_epochs"].fill_null(400)
    assert sorted(row["epochs"] for row in rows) == sorted(times)
    # The constant encoding has the fastest frequency, but the linear one finishes first.
    places = dict(specsweep.forecast("job.yaml").select("encoding", "design_rank").iter_rows())
    assert places == {"linear": 1, "constant": 2}
    assert times[2:].max() < times[:2].max()


def test_a_job_that_trains_nothing_prints_its_measurements(cli):
    Path("job.yaml").write_text(
        "fixed: {n_qubits: 2, n_layers: 2, epochs: 0}\nmeasure: {expressibility: {pairs: 20}}"
    )
    printed = cli("run", "job.yaml", "--serial").stdout
    assert "KL divergence" in printed
    assert "median_epochs" not in printed
    sections = gather(select("results/job"), None, Rule())
    assert (list(sections.tables), list(sections.charts)) == (
        ["expressibility", "runs"],
        ["expressibility"],
    )
    cli("measure", "results/job", "forecast", "--serial")
    with pytest.raises(InputError, match="epochs: 0"):
        specsweep.plot.forecast("results/job")


def test_python_arguments_of_the_wrong_kind_are_named(small_results):
    for call, cause in [
        (lambda: specsweep.convergence(small_results, where="encoding=linear"), "where needs"),
        (lambda: specsweep.compare(small_results, against="encoding=linear"), "against needs"),
        (lambda: specsweep.redundancy(small_results), "needs specsweep.Settings"),
        (lambda: specsweep.run(Settings(), serial=True), "needs a Job"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_a_design_is_measured_once_and_a_random_layout_once_each(small_job, tmp_path, cli):
    job = small_job.override(
        encoding="linear",
        grid={"entanglement": ["ladder", "random"]},
        n_qubits=3,
        measure=DIAGNOSTICS,
    )
    results = specsweep.run(job, tmp_path / "out", serial=True)
    assert results.tally == (4, 0, 0)
    assert [len(list(tmp_path.glob(f"out/{name}/*"))) for name in DIAGNOSTICS] == [4, 3, 3, 3, 3]
    assert specsweep.entangling_capability(results)["layouts"].to_list() == [1, 2]
    more = specsweep.plan(job.override(seeds=3), tmp_path / "out").work
    assert [len(work.measurements) for work in more] == [1, 5]
    for name in list(DIAGNOSTICS)[1:]:
        assert getattr(specsweep, name)(results)[name].count() == 2
    for kind in (*DIAGNOSTICS, "entanglement"):
        assert cli("plot", "out", kind, "-o", "chart.svg").returncode == 0
    assert cli("report", "out").returncode == 0
    assert all(
        f"{name} table" not in Path("report.html").read_text() for name in DIAGNOSTICS
    )  # not left out


def test_what_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"trainability: a run would need about [\d,]+ GiB"):
        Job(fixed={"encoding": "exponential"}, measure={"trainability": {"samples": 1e6}})
    with pytest.raises(InputError, match="GiB"):
        specsweep.expressibility(Settings(n_qubits=24, entanglement="none"))

import math
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from folders import fingerprint
from reference import default_qubit

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.analysis.perturbations import half_deltas
from specsweep.analysis.redundancy import log10_share
from specsweep.measurements.coefficients import Coefficients
from specsweep.measurements.measuring import Subject
from specsweep.measurements.robustness import Robustness
from specsweep.training.model import Model


def counts(settings, column="log10_redundancy"):
    return {omega: 10**log for omega, log in specsweep.redundancy(settings)["omega", column].rows()}


def test_constant_redundancy_is_binomial_far_past_int64():
    found = counts(Settings())
    assert found == pytest.approx({w: math.comb(200, 100 - w) for w in range(-100, 101)}, rel=1e-11)
    deep = specsweep.redundancy(Settings(n_layers=200))["log10_redundancy"]  # ΣR overflows a float
    assert (deep[0], deep[1000]) == pytest.approx((0, math.log10(math.comb(2000, 1000))))


@pytest.mark.parametrize("scales", [[1, 3], [2, 7], [0.5, 1.25], [-1, 0], [1 / 3, 0.5]])
@pytest.mark.parametrize("input_scale", [1, "2pi", -0.7])
def test_redundancy_matches_counting_paths(scales, input_scale):
    sums = [0.0]
    for scale in scales * 2:
        sums = [total + sign * scale / 2 for total in sums for sign in (-1, 1)]
    expected = Counter(round(a - b, 9) for a in sums for b in sums)
    found = counts(Settings(n_qubits=2, n_layers=2, encoding=scales, input_scale=input_scale))
    assert {round(omega, 9): count for omega, count in found.items()} == pytest.approx(expected)


def test_effective_redundancy_counts_only_the_light_cone():
    found = counts(Settings(n_layers=2, entanglement="none"), "log10_effective_redundancy")
    assert [found[omega] for omega in range(4)] == pytest.approx([6, 4, 1, 0])
    # With input_scale 4π, frequency 1 lies halfway between ω = 0 and 1, and 9 beyond reach.
    shares = log10_share(Settings(n_qubits=1, n_layers=2, input_scale="4pi"), np.array([1.0, 9.0]))
    assert 10**shares == pytest.approx([5 / 16, 0])


def test_scales_without_a_common_period_are_refused_before_running():
    with pytest.raises(InputError, match="coefficients: the encoding's scales share no period"):
        Job(fixed={"n_qubits": 2, "encoding": [1, 2**0.5]}, measure={"coefficients": {}})
    with pytest.raises(InputError, match="too large"):
        specsweep.redundancy(Settings(n_qubits=20, encoding="exponential"))


def measured(kind, settings, parameters=None, **options):
    parameters = Model(settings.parts).initial_parameters() if parameters is None else parameters
    return pl.DataFrame(pa.table(kind(**options).measure(Subject(settings.parts, parameters))))


def test_zero_angles_give_a_cosine_and_noise_is_marked():
    rows = measured(Coefficients, Settings(n_qubits=1, n_layers=4, init_std=0, epochs=0))
    assert rows["re"].to_list() == pytest.approx([0.5, 0, 0, 0, 0, 0, 0, 0, 0.5], abs=1e-15)
    assert rows["below_floor"].to_list() == [False, *[True] * 7, False]
    assert rows["log10_bound"].null_count() == 9  # the target lacks the circuit's period


@pytest.mark.parametrize("input_scale", [1, -2.5, 2 * np.pi])
def test_coefficients_rebuild_the_function_where_the_grid_would_alias(input_scale):
    settings = Settings(
        n_qubits=2, n_layers=3, encoding=[0.5, 9], input_scale=input_scale, epochs=0
    )
    rows, x = measured(Coefficients, settings.replace(n_points=16)), np.array([0.13, 0.77, 5.0])
    series = np.exp(1j * np.outer(input_scale * x, rows["omega"])) @ (
        rows["re"].to_numpy() + 1j * rows["im"].to_numpy()
    )
    expected = default_qubit(settings.parts.model.gates)(
        Model(settings.parts).initial_parameters(), x[:, None]
    )
    np.testing.assert_allclose(series, expected, atol=1e-12)


def test_gradients_match_finite_differences_and_the_losses_add_up():
    settings = Settings(n_qubits=2, n_layers=2, input_scale="2pi", frequencies=[1, 3], epochs=1)
    parameters = Model(settings.parts).initial_parameters()

    def at(moved):
        return measured(Coefficients, settings, moved).filter(epoch=1)

    rows, steps = at(parameters), 1e-5 * np.eye(len(parameters))
    slopes = np.array(
        [
            (at(parameters + s)["re", "im", "loss"] - at(parameters - s)["re", "im", "loss"]) / 2e-5
            for s in steps
        ]
    )
    np.testing.assert_allclose(
        rows["gradient_norm"], np.linalg.norm(slopes[..., :2], axis=(0, 2)), atol=1e-8
    )
    np.testing.assert_allclose(rows["loss_gradient"], np.abs(slopes[..., 2]).max(axis=0), atol=1e-8)
    assert rows["loss"].sum() == pytest.approx(specsweep.train(settings).losses["train_loss"][0])
    bound = 4 * np.array([math.comb(8, k) for k in range(9)]) * 4 * rows["loss"].sqrt().to_numpy()
    np.testing.assert_allclose(10 ** rows["log10_bound"].to_numpy(), bound)


def test_robustness_matches_default_qubit():
    settings = Settings(n_qubits=2, n_layers=3, frequencies=[2, 1], n_points=6, epochs=0)
    parameters, model = (
        Model(settings.parts).initial_parameters(),
        default_qubit(settings.parts.model.gates),
    )
    rows = measured(Robustness, settings, deltas=[0.0, 1.5], directions=3)
    units = settings.parts.seeds.stream("robustness").normal(size=(3, 16))
    moved = [parameters, *(parameters + 1.5 * u / np.linalg.norm(u) for u in units)]
    spectra = np.fft.fft([model(p, np.arange(6)[:, None] / 6) for p in moved])[:, 1:3]
    ratios = spectra[1:] / spectra[0]
    assert rows["retained"].to_list() == pytest.approx([1, 1, *np.abs(ratios).mean(axis=0)])
    assert rows["aligned"].to_list() == pytest.approx([1, 1, *ratios.real.mean(axis=0)])


def test_far_from_the_trained_point_retained_is_its_floor_and_aligned_is_zero():
    settings = Settings(n_qubits=2, n_layers=3, frequencies=[1, 9], input_scale="2pi", epochs=0)
    reachable, beyond = measured(Robustness, settings, deltas=[1e3], directions=3000).to_dicts()
    assert reachable["retained"] == pytest.approx(reachable["retained_floor"], rel=0.06)
    assert abs(reachable["aligned"]) < 0.06 * reachable["retained"]
    assert beyond["retained"] is None


def test_half_delta_is_the_first_crossing():
    curves = {1: [0.9, 0.7, 0.3, 0.6], 2: [0.9, 0.8, 0.7, 0.6], 3: [0.0] * 4, 4: [None] * 4}
    rows = pl.DataFrame(
        {"frequency": k, "delta": float(delta), "aligned": aligned}
        for k, curve in curves.items()
        for delta, aligned in enumerate(curve, 1)
    ).with_columns(design_id=0, seed=0, phase_seed=0, relative_error=0, retained_floor=0)
    found = half_deltas(rows.lazy()).collect().sort("frequency")["half_delta"]
    assert found.to_list() == pytest.approx([2.5, math.inf, 0.5, None])


def test_measuring_later_retrains_nothing_and_options_never_mix(small_job, small_results, cli):
    out = small_results.location
    assert "specsweep measure DIR robustness" in cli("table", out, "robustness").stderr
    before = fingerprint(out)
    first = {"robustness": {"deltas": [1, 3], "directions": 5}, "coefficients": None}
    specsweep.run(small_job.override(measure=first), out, serial=True)
    assert before.items() <= fingerprint(out).items()
    table = specsweep.robustness(out, deltas=[3])
    reached = specsweep.convergence(out, hold="end")["reached"]
    assert table["learnt"].to_list() == reached.to_list()
    assert specsweep.robustness(out, tolerance=1e-9)["never_learnt"].all()
    assert specsweep.coefficient_summary(out)["epoch"].to_list() == [0, 300] * 2

    other = small_job.override(seeds=1, measure={"robustness": {"deltas": [3], "directions": 2}})
    specsweep.run(other, out, serial=True)
    with pytest.warns(UserWarning, match="Choose another with --where options="):
        assert specsweep.robustness(out, deltas=[3]).equals(table)
    assert "was not measured" in cli("table", out, "robustness", "--delta", 2).stderr

    victim = next(Path(out, "coefficients").iterdir())
    victim.write_bytes(victim.read_bytes()[:-9])
    assert victim.name in cli("table", out, "coefficients").stderr
    assert specsweep.run(small_job.override(measure=first), out, serial=True).tally == (4, 0, 0)

"""Scaling exponents and the charts of one figure a design, on times that are known."""

import math

import numpy as np
import polars as pl
import pytest
from synthetic import jump_at, write_failure, write_run
from test_plots import drawn, marks, subtitle

import specsweep
from specsweep import plot

DEPTHS = [8, 16, 32]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Frequency 1 takes 2 · depth epochs. Frequency 4 takes depth², which at 32 is too long.

    Under the linear encoding both take 40.
    """
    made = tmp_path_factory.mktemp("answers")
    for seed in range(6):
        for depth in DEPTHS:
            fixed = {"seed": seed, "n_layers": depth, "eval_every": 1, "epochs": 512}
            write_run(made, jump_at(2 * depth, depth**2), **fixed)
            write_run(made, jump_at(40, 40), encoding="linear", **fixed)
    return specsweep.load(made)


def test_each_runs_times(folder):
    times = specsweep.convergence_times(folder, where={"encoding": "constant", "seed": 2})
    assert times.select("n_layers", "frequency", "at_least", "converged").rows() == [
        (8, 1, 16, 16),
        (8, 4, 64, 64),
        (16, 1, 32, 32),
        (16, 4, 256, 256),
        (32, 1, 64, 64),
        (32, 4, 513, None),
    ]


def test_a_censored_time_makes_the_exponent_a_bound(folder):
    table = specsweep.scaling(folder, by="n_layers")
    low, high = table.filter(encoding="constant").to_dicts()
    assert (low["exponent"], low["ci_low"], low["ci_high"]) == pytest.approx((1, 1, 1))
    assert (high["exponent"], high["ci_high"], high["censored"]) == (None, math.inf, 6)
    assert high["exponent_min"] == pytest.approx(math.log(513 / 64, 4))
    assert table.filter(encoding="linear")["exponent"].to_list() == pytest.approx([0, 0])
    shallow = specsweep.scaling(folder, where={"encoding": "constant", "n_layers": [8, 16]})
    assert shallow["exponent"].to_list() == pytest.approx([1, 2])


def test_the_bounds_hold_the_exponent_of_the_true_times(tmp_path):
    generator, depths = np.random.default_rng(3), [8, 9, 14, 40]
    true = np.ceil(np.exp(generator.normal(5.6, 1, (7, 4, 2))))  # by seed, depth and frequency
    for seed, at in np.ndindex(7, 4):
        write_run(tmp_path, jump_at(*true[seed, at]), seed=seed, n_layers=depths[at], eval_every=50)
    table = specsweep.scaling(tmp_path)
    assert table["censored"].sum() > 0
    for row, times in zip(table.to_dicts(), true.T, strict=True):
        slopes = np.polyfit(np.log(depths), np.log(times), 1)[0]
        assert row["exponent_min"] <= np.median(slopes) <= row["exponent_max"]
        assert row["ci_low"] <= slopes.min() <= slopes.max() <= row["ci_high"]


@pytest.mark.parametrize("frequencies", [[1, 4], [4, 1], [[1, 0], [1, -2]]], ids=str)
def test_the_stored_summary_gives_the_times_of_the_spectra(tmp_path, frequencies):
    generator = np.random.default_rng(5)

    def wandering(epochs):
        """In and out of the band, and often on its very edge."""
        steps = generator.choice([0.5, 0.8, 1, 1.2, 1 + 0.2j], (len(epochs), 2))
        return steps[np.arange(len(epochs)) // generator.integers(1, 15)]

    for seed in range(20):
        write_run(tmp_path, wandering, seed=seed, frequencies=frequencies)
    stored, plain = specsweep.load(tmp_path), specsweep.load(tmp_path)
    plain.runs = plain.runs.with_columns(band_stays=pl.when(pl.col("seed") == 0).then("band_stays"))
    for hold in (0, 100, "end"):
        times = specsweep.convergence_times(stored, hold=hold)
        assert times["converged"].n_unique() > 3
        assert times.equals(specsweep.convergence_times(plain, hold=hold))


def test_the_order_in_which_targets_are_listed_changes_no_time(tmp_path):
    write_run(tmp_path, jump_at(20, 80), frequencies=[4, 1], eval_every=1)  # in ascending order
    assert specsweep.convergence(tmp_path)["frequency", "median_epochs"].rows() == [
        (1, 20),
        (4, 80),
    ]
    assert specsweep.spectral_bias(tmp_path)["bias"].item() == pytest.approx(1)


def test_a_setting_that_cannot_scale_is_named(folder):
    with pytest.raises(specsweep.InputError, match="encoding does not"):
        specsweep.scaling(folder, by="encoding")


def test_lines_draw_a_censored_bias_as_a_bound(folder):
    chart = plot.bias(folder, by="n_layers")
    rows = drawn(chart, encoding="constant")
    assert rows["outcome"].to_list() == ["known", "known", "at least"]
    assert rows["drawn"].to_list() == pytest.approx([1, 1.5, math.log(513 / 64, 4)], abs=1e-5)
    shapes = [each["shape"] for each in marks(chart, "symbol")]
    assert (len(shapes), shapes.count("triangle-up")) == (6, 1)


def test_a_map_has_every_cell_and_states_its_bounds(folder):
    chart = plot.time(folder, by=["n_layers", "encoding"])
    cells = sorted(each["text"] for each in marks(chart, "text"))
    assert cells == ["256", "40", "40", "40", "64", "> 512"]


def test_the_time_chart_states_the_exponent_at_its_frequency(folder):
    chart = plot.time(folder, by="n_layers", frequency=1)
    assert drawn(chart, encoding="constant")["drawn"].to_list() == [16, 32, 64]
    assert "Exponent of time in layers: 1 [1, 1] from 8 to 32 for constant encoding" in subtitle(
        chart
    )
    with pytest.raises(specsweep.InputError, match="the targets are 1, 4"):
        plot.time(folder, frequency=2)


def test_designs_that_have_no_figure_are_not_left_out(tmp_path):
    write_run(tmp_path, jump_at(20, 80))
    write_run(tmp_path, jump_at(None, None), n_layers=9)
    write_run(tmp_path, jump_at(20, None), n_layers=1)
    write_failure(tmp_path, n_layers=10)
    chart = plot.bias(tmp_path)
    outcomes = dict(drawn(chart).select("n_layers", "outcome").rows())
    assert outcomes == {1: "out of reach", 8: "between", 9: "unknown", 10: "unknown"}
    assert sorted(each["text"] for each in marks(chart, "text")) == ["?", "?", "×"]


def test_designs_share_a_panel(folder):
    chart = plot.convergence(folder, where={"n_layers": 32}, together=True)
    rows = drawn(chart).select("encoding", "place", "drawn", "outcome").rows()
    assert rows == [
        ("constant", 1, 64, "known"),
        ("constant", 4, 512, "at least"),
        ("linear", 1, 40, "known"),
        ("linear", 4, 40, "known"),
    ]
    losses = plot.loss(folder, where={"n_layers": 32}, together=True)
    assert len({each["stroke"] for each in marks(losses, "line")}) == 2


def test_scores_are_the_tables_with_its_best_baseline(small_results):
    table, rows = specsweep.scores(small_results), drawn(plot.scores(small_results))
    both = table.join(rows, "design_id")
    np.testing.assert_allclose(both["drawn"], both["test_rmse"], rtol=1e-5)
    best = both.select(pl.min_horizontal("mean_rmse", "linear_rmse", "ridge_rmse")).to_series()
    np.testing.assert_allclose(both["baseline"], best, rtol=1e-5)


def test_the_epoch_axis_is_logarithmic_where_times_span_decades(folder):
    early, late = (plot.dynamics(folder, where={"n_layers": n}) for n in (8, 32))
    assert early.to_dict()["spec"]["encoding"]["y"]["scale"]["type"] == "symlog"
    assert "type" not in late.to_dict()["spec"]["encoding"]["y"]["scale"]
    rows = drawn(early, encoding="constant", frequency=1).filter(pl.col("epoch").is_between(14, 17))
    assert rows.select("epoch", "ratio").rows() == [(14, 0), (15, 0), (16, 1), (17, 1)]

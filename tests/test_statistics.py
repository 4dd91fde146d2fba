import itertools
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from synthetic import BASE, jump_at, write_failure, write_run

import specsweep
from specsweep import InputError
from specsweep.analysis import intervals


def one(table, *columns, **where):
    (row,) = table.filter(True, **where).select(columns).rows()
    return row


def test_censored_runs_count_as_the_latest(tmp_path):
    for seed, time in enumerate([100, 200, 300, 400, 500, None, None]):
        write_run(tmp_path, jump_at(time, 50 if seed < 3 else None), seed=seed)
    table = specsweep.convergence(tmp_path)
    columns = "runs", "reached", "median_epochs", "ci_low", "ci_high"
    assert one(table, *columns, frequency=1) == (7, 5, 400, 91, None)
    assert one(table, *columns, frequency=4) == (7, 3, None, 41, None)


def test_all_censored(tmp_path, cli):
    for seed in range(6):
        write_run(tmp_path, jump_at(None, None), seed=seed)
    table = specsweep.convergence(tmp_path)
    assert one(table, "runs", "reached", "median_epochs", frequency=1) == (6, 0, None)
    assert "> 1000  [> 1000, > 1000]" in cli("table", tmp_path).stdout
    assert one(specsweep.spectral_bias(tmp_path), "bias", "bias_min") == (None, -math.inf)
    assert "unknown" in cli("table", tmp_path, "bias").stdout
    assert specsweep.redundancy_correlation(tmp_path)["rho"].to_list() == [None, None]


def test_one_seed_has_a_median_but_no_interval(tmp_path):
    write_run(tmp_path, jump_at(0, 900))
    table = specsweep.convergence(tmp_path)
    assert table.select("median_epochs", "ci_low", "ci_high").rows() == [
        (0, None, None),
        (900, None, None),
    ]
    assert specsweep.convergence(tmp_path, hold=101)["reached"].to_list() == [1, 0]


def test_a_brief_visit_is_not_convergence_and_a_late_relapse_is_counted(tmp_path):
    def ratios(epochs):
        inside = ((epochs >= 50) & (epochs <= 140)) | ((epochs >= 200) & (epochs != 950))
        return np.column_stack([inside, epochs >= 300])

    write_run(tmp_path, ratios)
    for hold, expected in ((100, (200, 1)), (90, (50, 1)), ("end", (960, 0))):
        table = specsweep.convergence(tmp_path, hold=hold)
        assert one(table, "median_epochs", "relapsed", frequency=1) == expected
        assert one(table, "median_epochs", "relapsed", frequency=4) == (300, 0)


def test_tolerance_and_criterion(tmp_path):
    # Frequency 1 rises as t / 1000, and 4 has the right size in the wrong phase.
    write_run(tmp_path, lambda t: np.column_stack([t / 1000, np.full(len(t), 1j)]))
    assert specsweep.convergence(tmp_path, tolerance=0.355)["median_epochs"].to_list() == [
        650,
        None,
    ]
    assert specsweep.convergence(tmp_path, criterion="amplitude")["median_epochs"][1] == 0
    write_run(tmp_path, lambda t: np.full((len(t), 2), 1.5), n_layers=3)
    overshoot = specsweep.convergence(tmp_path, where={"n_layers": 3}, criterion="amplitude")
    assert overshoot["reached"].sum() == 0


def test_failed_runs_are_counted_even_where_no_run_finished(tmp_path, cli):
    write_run(tmp_path, jump_at(10, 20), losses=(0.001, 0.2))
    write_failure(tmp_path, seed=1)
    write_failure(tmp_path, encoding="linear")
    table = specsweep.convergence(tmp_path)
    columns = "runs", "failed", "aliased"
    assert one(table, *columns, frequency=1) == (1, 1, True)
    assert one(table, *columns, encoding="linear") == (0, 1, None)
    for name in ("convergence", "bias", "comparison", "redundancy", "runs"):
        assert "2 failed" in cli("table", tmp_path, name).stdout


def test_only_seeds_are_pooled_and_groups_sort_as_numbers(tmp_path):
    for layers, second in itertools.product((10, 9), (10, 4)):
        write_run(tmp_path, jump_at(10, 10), n_layers=layers, frequencies=[1, second], n_points=30)
    table = specsweep.convergence(tmp_path, by="frequencies").filter(frequency=1)
    assert table.columns[:3] == ["frequencies", "n_layers", "frequency"]
    assert table.select("frequencies", "n_layers").rows() == list(
        itertools.product(["[1, 4]", "[1, 10]"], [9, 10])
    )


@pytest.mark.parametrize("count", [5, 6, 9, 10, 20, 101])
def test_intervals_are_the_tightest_order_statistics_with_95_percent_coverage(count):
    _, low, high = intervals.median(np.arange(1.0, count + 1), np.arange(count)[:, None] * [1, 1])
    rank = 0 if math.isnan(low) else low
    assert 2 * stats.binom.cdf(rank - 1, count, 0.5) <= 0.05 < 2 * stats.binom.cdf(rank, count, 0.5)
    assert math.isnan(high) if count < 6 else high == count + 1 - low


def test_crossed_seeds_are_not_independent_runs():
    seeds = np.array(list(itertools.product(range(6), range(20))))
    by_seed_alone = seeds[:, 0].astype(float)
    _, low, high = intervals.median(by_seed_alone, seeds)
    assert low <= 1  # 120 independent runs would give [2, 3]
    assert high >= 4
    assert math.isnan(intervals.median(by_seed_alone[:100], seeds[:100]).low)


def test_rank_correlation_matches_scipy_with_ties():
    a, b = np.random.default_rng(0).integers(0, 5, (2, 40)).astype(float)
    b[b == 4] = np.inf
    assert intervals.rank_correlation(a, b) == pytest.approx(stats.spearmanr(a, b).statistic)


def test_bias_is_the_exponent_and_only_a_bound_under_censoring(tmp_path, cli):
    for seed in range(6):
        write_run(tmp_path, jump_at(10 * (seed + 1), 160 * (seed + 1)), seed=seed, epochs=2000)
        write_run(tmp_path, jump_at(250, None), seed=seed)
    table = specsweep.spectral_bias(tmp_path)
    # The widest bounds are those of the first seed: from 1 to 10 epochs, and from 151 to 160.
    widest = math.log(151 / 10, 4), math.log(160 / 1, 4)
    assert one(table, "bias", "ci_low", "ci_high", epochs=2000) == pytest.approx((2, *widest))
    bounds = one(table, "bias", "bias_min", "bias_max", "censored", epochs=1000)
    assert bounds == (None, pytest.approx(math.log(1001 / 250, 4)), math.inf, 6)
    assert ">= 1" in cli("table", tmp_path, "bias").stdout


def test_pairing_by_seed_sees_an_effect_that_the_spread_would_hide(tmp_path):
    for seed, base in enumerate([10, 400, 30, 200, 80, 120, 300]):
        for std in (1, 2):
            write_run(tmp_path, jump_at(base, base), seed=seed, init_std=std)
            if seed:
                slow = jump_at(2 * base, None if std == 2 else base)
                write_run(tmp_path, slow, seed=seed, init_std=std, encoding="linear")
    table = specsweep.compare(tmp_path, against={"encoding": "constant"})
    assert set(table["encoding"]) == {"linear"}
    columns = "pairs", "effect", "ci_low", "ci_high"
    assert one(table, *columns, init_std=1, frequency=1) == pytest.approx((6, 2, 51 / 30, 60 / 21))
    assert one(table, "effect", init_std=1, quantity="bias difference") == pytest.approx((-0.5,))
    censored = one(table, "effect", "ci_low", "ci_high", init_std=2, frequency=4)
    assert censored == (None, pytest.approx(1001 / 400), math.inf)
    assert specsweep.compare(tmp_path)["reference_id"].n_unique() == 1


def test_best_chooses_on_some_seeds_and_reports_the_others(tmp_path):
    # Rate 0.1 only looks best for the constant encoding on the seeds that choose.
    times = {("constant", 0.1): (10, 700), ("constant", 0.2): (50, 50), ("linear", 0.2): (80, 90)}
    for seed, encoding, rate in itertools.product(range(4), ("constant", "linear"), (0.1, 0.2)):
        time = times.get((encoding, rate), (None, None))[seed % 2]
        write_run(tmp_path, jump_at(10, time), seed=seed, encoding=encoding, learning_rate=rate)
    table = specsweep.convergence(tmp_path, best="learning_rate").filter(frequency=4)
    assert table.select("encoding", "learning_rate", "runs", "median_epochs").rows() == [
        ("constant", 0.1, 2, 700),
        ("linear", 0.2, 2, 90),
    ]
    ratios = specsweep.compare(tmp_path, best="learning_rate", against={"encoding": "constant"})
    assert one(ratios, "effect", frequency=4) == pytest.approx((90 / 700,))
    with pytest.raises(InputError, match="two or more seeds"):
        specsweep.convergence(tmp_path, where={"seed": 0}, best="learning_rate")


def test_times_that_follow_redundancy_correlate_with_it_and_less_with_frequency(tmp_path):
    points = []
    for layers in (4, 8, 30):
        # One qubit, periodic: R / ΣR = C(2L, L − k) / 4^L.
        shares = [math.comb(2 * layers, layers - k) / 4**layers for k in (1, 4)]
        times = [10 * round(-12 * math.log(share)) for share in shares]
        points += zip((1, 4), times, strict=True)
        for seed in range(6):
            write_run(
                tmp_path, jump_at(*times), n_qubits=1, n_layers=layers, input_scale="2pi", seed=seed
            )
    table = specsweep.redundancy_correlation(tmp_path)
    assert one(table, "rho", "ci_high", "points", predictor="redundancy") == pytest.approx(
        (-1, -1, 6)
    )
    expected = stats.spearmanr(*zip(*points, strict=True)).statistic
    assert one(table, "rho", predictor="frequency") == pytest.approx((expected,))


def test_coarse_records_give_bounds_and_no_figure(tmp_path, cli):
    for seed, every in itertools.product(range(6), (500, 1000)):
        write_run(tmp_path, jump_at(25, 40), seed=seed, eval_every=every)
    table = specsweep.convergence(tmp_path).filter(frequency=1)
    columns = "median_min", "median_epochs", "ci_low", "in_band_since"
    assert table.select(columns).rows() == [(1, 500, 1, None), (1, None, 1, 1000)]
    printed = cli("table", tmp_path).stdout
    for expected in ("1 to 500", ">= 1 ", "in the band since 1000", "lower eval_every"):
        assert expected in printed
    assert specsweep.spectral_bias(tmp_path)["bias"].to_list() == [None, None]


def test_a_run_shorter_than_the_hold_says_since_when_it_is_in_the_band(tmp_path, cli):
    write_run(tmp_path, jump_at(25, None), epochs=95, eval_every=5)
    learnt, unlearnt = cli("table", tmp_path).stdout.splitlines()[1:3]
    assert (">= 21" in learnt, learnt.endswith("in the band since 25")) == (True, True)
    assert ("> 95" in unlearnt, unlearnt.endswith("censored")) == (True, True)


def test_a_stay_that_may_have_lasted_lowers_the_bound(tmp_path):
    def ratios(epochs):  # the records show 90 epochs, and allow 108
        return np.column_stack([((epochs >= 50) & (epochs <= 140)) | (epochs >= 200)] * 2)

    write_run(tmp_path, ratios)
    for hold, earliest in ((108, 41), (109, 191)):
        table = specsweep.convergence(tmp_path, hold=hold)
        assert one(table, "median_min", "median_epochs", frequency=1) == (earliest, 200)


@pytest.mark.parametrize("case", range(6))
def test_eval_every_alone_never_makes_a_difference(tmp_path, case):
    rng = np.random.default_rng(case)
    spacings = rng.choice([1, 4, 5, 10, 25, 125, 500], 2, replace=False)
    for seed in range(6):
        # Learnt early, but with relapses that coarse records miss.
        inside = np.arange(1001)[:, None] >= rng.integers(0, 300, 2)
        inside &= rng.random((1001, 2)) > rng.choice([0, 0.003, 0.03])
        for every in spacings:
            write_run(tmp_path, inside.__getitem__, seed=seed, eval_every=every)
    for row in specsweep.compare(tmp_path).iter_rows(named=True):
        nothing = 1 if row["quantity"] == "time ratio" else 0
        assert row["ci_low"] <= row["effect_min"] <= nothing <= row["effect_max"] <= row["ci_high"]
        assert row["effect"] in (None, nothing)
    with pytest.raises(InputError, match="changes the records"):
        specsweep.convergence(tmp_path, best="eval_every")


def test_a_correlation_under_coarse_records_covers_that_under_fine_ones(tmp_path):
    fixed = {"n_qubits": 2, "frequencies": [1, 2, 3], "learning_rate": 0.01, "epochs": 600}
    grid = {"encoding": ["constant", "linear"], "n_layers": [4, 8], "eval_every": [1, 60]}
    job = specsweep.Job(fixed=fixed | {"n_points": 32}, grid=grid, seeds=6)
    results = specsweep.run(job, tmp_path, serial=True, quiet=True)
    table = specsweep.redundancy_correlation(results).filter(predictor="redundancy")
    fine, coarse = table.sort("eval_every").to_dicts()
    assert coarse["ci_low"] <= fine["rho"] <= coarse["ci_high"]
    assert coarse["ci_high"] - coarse["ci_low"] > fine["ci_high"] - fine["ci_low"]
    lost = specsweep.compare(results, against={"n_layers": 4}).filter(
        encoding="linear", frequency=3
    )
    assert set(lost["caveat_of"]) == {"the reference"}


def test_bounds_on_a_correlation_enclose_every_order_that_the_records_allow():
    random = np.random.default_rng(0)
    for _ in range(50):
        predictor, times = random.normal(size=12), random.uniform(0, 100, 12)
        least, most = intervals.correlation_bounds(
            predictor, times // 25 * 25 + 1e-9, times // 25 * 25 + 25
        )
        assert least - 1e-12 <= stats.spearmanr(predictor, times)[0] <= most + 1e-12


def test_a_frequency_that_one_run_imitates_is_not_out_of_reach(tmp_path):
    fixed = {"n_qubits": 2, "n_layers": 3, "frequencies": [1], "amplitudes": [0.5], "epochs": 3000}
    job = specsweep.Job(fixed=fixed | {"learning_rate": 0.001, "n_points": 32}, seeds=6)
    (row,) = specsweep.convergence(specsweep.run(job, tmp_path, serial=True, quiet=True)).to_dicts()
    assert 0 < row["reached"] < 6
    assert (row["censored"], row["out_of_reach"]) == (6 - row["reached"], 0)


@pytest.mark.parametrize("name", ["paper.tex", "notes.md"])
def test_a_table_replaces_only_a_table(cli, small_results, name):
    for _ in range(2):
        assert cli("table", small_results.location, "-o", name).returncode == 0
    Path(name).write_text(mine := "My paper\n" + Path(name).read_text())
    assert cli("table", small_results.location, "-o", name).returncode == 2
    assert Path(name).read_text() == mine


def test_out_of_reach_aliased_and_censored_are_told_apart(tmp_path, cli):
    for seed in range(6):
        write_run(tmp_path, jump_at(50, 100), seed=seed)
        write_run(tmp_path, jump_at(50, None), seed=seed, n_layers=2)  # it ends at 2.5 cycles
        write_run(tmp_path, jump_at(50, 100), seed=seed, n_layers=3)  # past 3.8, but learnt
        write_run(tmp_path, jump_at(50, None), seed=seed, n_layers=9)
        write_run(tmp_path, jump_at(50, 100), (0.001, 0.2), seed=seed, n_layers=10)
    columns = "n_layers", "out_of_reach", "censored", "aliased"
    expected = [
        (2, 6, 0, False),
        (3, 0, 0, False),
        (8, 0, 0, False),
        (9, 0, 6, False),
        (10, 0, 0, True),
    ]
    against = specsweep.compare(tmp_path, against={"n_layers": 8}).filter(frequency=4)
    assert against.select(columns).rows() == expected[:2] + expected[3:]
    for table in (
        specsweep.convergence(tmp_path).filter(frequency=4),
        specsweep.spectral_bias(tmp_path),
    ):
        assert table.select(columns).rows() == expected
    lost = one(specsweep.spectral_bias(tmp_path), "bias", "bias_min", n_layers=2)
    assert lost == (None, -math.inf)  # not slow, so no bound either
    for words in (["convergence"], ["bias"], ["comparison", "--against", "n_layers=8"]):
        rows = cli("table", tmp_path, *words).stdout.partition("\n\n")[0]
        assert all(word in rows for word in ("out of reach", "censored", "aliased"))
    counts = "points", "censored", "out_of_reach", "aliased"
    assert specsweep.redundancy_correlation(tmp_path).select(counts).row(0) == (7, 1, 1, 2)
    for kind in ("dynamics", "convergence", "loss", "fit"):
        labels = {row["design"] for row in specsweep.plot.KINDS[kind](tmp_path).data["values"]}
        assert {
            "n_layers = 2 (out of reach: 4)",
            "n_layers = 3",
            "n_layers = 10 (aliased)",
        } < labels


@pytest.mark.parametrize("other", [{"learning_rate": 1e-5}, {"epochs": 2000}, {"init_std": 3}])
def test_redundancy_never_pools_unlike_training(tmp_path, other):
    write_run(tmp_path, jump_at(10, 50))
    write_run(tmp_path, jump_at(900, 600), **other)
    table = specsweep.redundancy_correlation(tmp_path).filter(predictor="frequency")
    ((key, value),) = other.items()
    assert dict(table[key, "rho"].rows()) == pytest.approx({getattr(BASE, key): 1, value: -1})


def test_on_a_data_set_best_means_the_held_out_loss(tmp_path, cli):
    data = {"dataset": Path(__file__).parent / "stored" / "decades.csv", "track_frequencies": [1]}
    for seed, (layers, time, loss) in itertools.product((0, 1), [(8, 500, 0.1), (9, 10, 0.3)]):
        write_run(tmp_path, jump_at(time), (0.01, loss), seed=seed, n_layers=layers, **data)
    assert (
        specsweep.convergence(tmp_path, best="n_layers").drop_nulls("frequency")["n_layers"].item()
        == 8
    )
    assert "least held-out loss" in cli("table", tmp_path, "--best", "n_layers").stdout


def test_tables_save_in_every_format(tmp_path, cli):
    write_run(tmp_path / "r", jump_at(10, None), entanglement="all_to_all")
    write_run(tmp_path / "r", jump_at(20, None), entanglement=[[1, 0]])
    for suffix in ("csv", "parquet", "md", "tex"):
        assert cli("table", "r", "-o", f"t.{suffix}").returncode == 0
    for table in (pl.read_csv("t.csv"), pl.read_parquet("t.parquet")):
        assert table["median_epochs"].to_list() == [10, None, 20, None]
    assert (tmp_path / "t.md").read_text().splitlines()[2].count("|") == 12
    latex = (tmp_path / "t.tex").read_text()
    assert "all-to-all" in latex
    assert "$>$ 1000" in latex

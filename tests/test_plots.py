"""Charts hold the stored numbers, and draw at the edges of what a folder can hold."""

import io
import math
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import vl_convert
from conftest import OF_ALL_CHARTS

import specsweep
from specsweep import plot
from specsweep.plot.reduction import means, partial_sums
from specsweep.store.folder import Folder
from specsweep.store.records import Failure, write_record

SCRIPTS = Path(__file__).parents[1] / "analysis"
MEASURE = {"coefficients": {}, "robustness": {"deltas": [0, 1, 2], "directions": 4}}
TINY = {"n_qubits": 1, "n_layers": 2, "frequencies": [1, 2], "n_points": 12, "epochs": 0}
WIDE = {"input_scale": 7}  # so that both frequencies are within reach


def sweep(folder, fixed, grid=None, seeds=1, measure=MEASURE):
    job = specsweep.Job("job", fixed=fixed, grid=grid or {}, seeds=seeds, measure=measure)
    return specsweep.run(job, folder, serial=True, quiet=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Frequency 1 is learnt. Frequency 9 is beyond the reach of both circuits."""
    fixed = {"n_qubits": 2, "n_layers": 2, "frequencies": [1, 9], "amplitudes": [0.3, 0.1]}
    fixed |= {"n_points": 32, "input_scale": "2pi", "epochs": 300, "learning_rate": 0.02}
    return sweep(tmp_path_factory.mktemp("plots"), fixed, {"encoding": ["constant", "linear"]}, 6)


def drawn(chart, **match):
    rows = pl.DataFrame(chart.data["values"], infer_schema_length=None)
    return rows.filter(**match) if match else rows


def stored(results, table, **match):
    rows = results.scan(table).collect()
    return rows.join(results.runs.select("run_id", "encoding", "seed"), "run_id").filter(**match)


def subtitle(chart):
    return " ".join(chart.title.subtitle)


def marks(chart, kind):
    """The visible items of one type of data mark, as Vega lays them out."""

    def walk(node):
        if node.get("marktype") == kind and node.get("role") == "mark":
            yield from node["items"]
        for item in node.get("items", ()):
            yield from walk(item)

    return list(walk(vl_convert.vegalite_to_scenegraph(chart.to_dict())["scenegraph"]))


def test_means_weigh_each_batch_of_files_by_its_runs():
    batches = [pl.LazyFrame({"key": "a", "x": xs}) for xs in ([1.0, 2.0, 3.0], [10.0])]
    sums = pl.concat(partial_sums(batch, ["key"], x=pl.col("x")) for batch in batches)
    assert means(sums.collect(), ["key"]).rows() == [("a", 4)]


def test_dynamics_is_the_mean_ratio(results):
    at = {"encoding": "linear", "frequency": 1, "epoch": 10}
    rows = stored(results, "spectra", **at)
    expected = np.hypot(rows["model_re"], rows["model_im"]).mean() / 0.15
    assert drawn(plot.dynamics(results), **at)["ratio"].item() == pytest.approx(expected, abs=1e-4)


def test_convergence_draws_the_table_and_marks_what_was_not_reached(results):
    chart = plot.convergence(results, tolerance=0.3, hold=20)
    table = specsweep.convergence(results, tolerance=0.3, hold=20).filter(frequency=1)
    assert drawn(chart, frequency=1).select("epochs", "low", "high").rows() == (
        table.select("median_epochs", "ci_low", "ci_high").rows()
    )
    never = drawn(chart, frequency=9).select("epochs", "outcome", "median")
    assert never.rows() == [(None, "out of reach", "-")] * 2
    assert [item["shape"] for item in marks(chart, "symbol")] == ["circle"] * 2
    assert [item["text"] for item in marks(chart, "text")] == ["×", "×"]
    short = plot.convergence(results, tolerance=1e-30)
    assert drawn(short, frequency=1)["outcome", "median"].rows() == [("censored", "> 300")] * 2
    assert [item["shape"] for item in marks(short, "symbol")] == ["triangle-up"] * 2


def test_each_panel_shades_from_its_own_last_epoch(tmp_path):
    fixed = {key: value for key, value in (TINY | WIDE).items() if key != "epochs"}
    chart = plot.convergence(sweep(tmp_path, fixed, {"epochs": [5, 200]}, measure={}))
    edges = [item["y"] + item["height"] for item in marks(chart, "rect")]
    triangles = [item["y"] for item in marks(chart, "symbol") if item["shape"] == "triangle-up"]
    assert edges[0] > edges[1]
    assert triangles[0] == pytest.approx(edges[0])
    assert triangles[-1] == pytest.approx(edges[1])


def test_loss_is_the_median_and_range(results):
    at = {"encoding": "linear", "epoch": 300}
    losses = stored(results, "losses", **at)["test_loss"]
    row = drawn(plot.loss(results), split="test", **at).select("low", "loss", "high").row(0)
    assert row == pytest.approx((losses.min(), losses.median(), losses.max()), rel=1e-3)


@pytest.mark.parametrize(("where", "seed"), [({}, 0), ({"seed": [4, 2]}, 2)])
def test_fit_draws_one_seed_at_and_between_the_training_points(results, where, seed):
    chart = plot.fit(results, where=where)
    rows = drawn(chart, encoding="linear")
    expected = stored(results, "fits", encoding="linear", seed=seed).sort("x")
    assert rows["x", "split"].equals(expected["x", "split"])
    np.testing.assert_allclose(rows["model", "target"], expected["model", "target"], rtol=1e-3)
    assert f"seed {seed}" in subtitle(chart)


def test_a_dense_fit_is_thinned_but_keeps_its_peaks(tmp_path):
    results = sweep(tmp_path, TINY | {"n_points": 5000, "frequencies": [901]}, measure={})
    rows = drawn(plot.fit(results))
    assert len(rows) <= 2000
    assert (rows["target"].abs() > 0.8).sum() >= 1000


def test_spectrum_and_power_are_means_before_training(results):
    at = {"encoding": "constant", "omega": 2}
    rows = stored(results, "coefficients", epoch=0, **at)
    sizes = np.hypot(rows["re"], rows["im"])
    spectrum = drawn(plot.spectrum(results), encoding="constant")
    assert spectrum["omega"].to_list() == [0, 1, 2, 3, 4]
    counts = [math.comb(8, 4 - omega) for omega in range(5)]
    np.testing.assert_allclose(spectrum["log10_redundancy"], np.log10(counts), atol=1e-3)
    assert spectrum.select("coefficient", "gradient").row(2) == pytest.approx(
        (sizes.mean(), rows["gradient_norm"].mean()), rel=1e-3
    )
    power = drawn(plot.power(results), **at)["power"].item()
    assert power == pytest.approx((sizes**2).mean(), rel=1e-3)


def test_coefficients_that_vanish_are_marked_and_kept_on_the_axis(tmp_path):
    """Without entanglement Z0 sees one of two qubits, so ω = 3 and 4 carry nothing."""
    results = sweep(tmp_path, TINY | {"n_qubits": 2, "entanglement": "none"})
    for chart, field in ((plot.spectrum(results), "coefficient"), (plot.power(results), "power")):
        rows = drawn(chart)
        assert rows[f"{field}_below_floor"].to_list() == [False] * 3 + [True] * 2
        assert 0 < rows[field].min() < 1e-13
        assert "numerical floor" in subtitle(chart)


def test_a_dense_spectrum_is_averaged_and_keeps_its_total_power(tmp_path):
    results = sweep(tmp_path, TINY | {"n_qubits": 4, "n_layers": 16, "encoding": "exponential"})
    chart, rows = plot.power(results), results.coefficients.filter(pl.col("omega") >= 0).collect()
    assert (len(rows), len(drawn(chart))) == (641, 320)
    total = (rows["re"] ** 2 + rows["im"] ** 2).sum()
    assert 2 * drawn(chart)["power"].sum() == pytest.approx(total, rel=0.05)
    assert "averaged" in subtitle(chart)


@pytest.mark.parametrize("measure", ["retained", "aligned"])
def test_robustness_is_the_median_and_marks_frequencies_never_learnt(results, measure):
    chart = plot.robustness(results, measure=measure)
    at = {"encoding": "linear", "frequency": 1, "delta": 2}
    expected = stored(results, "robustness", **at)[measure].median()
    assert drawn(chart, **at)["ratio"].item() == pytest.approx(expected, abs=1e-4)
    assert set(drawn(chart, never_learnt=True)["frequency"]) == {9}
    assert [item["text"] for item in marks(chart, "text")] == ["×", "×"]


def untrained_charts(*without):
    """An untrained run has no times to set against a forecast or entanglement."""
    without = ("bias", "time", "forecast", "entanglement", "search", *without)
    return {kind: draw for kind, draw in plot.KINDS.items() if kind not in without}


def test_the_forecast_chart_draws_slow_runs_and_names_each_way_of_training(tmp_path):
    # At zero angles, no parameter moves the output at first, so every speed is zero.
    fixed = TINY | WIDE | {"epochs": 5, "init_std": 0, "optimizer": "sgd"}
    results = sweep(tmp_path, fixed, {"batch_size": ["full", 2]}, measure={"forecast": {}})
    chart = plot.forecast(results)
    assert "at batch_size=2" in subtitle(chart)
    assert "Speeds below 1e-30 are drawn at that value" in subtitle(chart)
    assert not re.search("NaN|undefined|Infinity", vl_convert.vegalite_to_svg(chart.to_dict()))


def test_subtitles_tell_of_failed_designs_and_other_options(tmp_path):
    specsweep.measure(sweep(tmp_path, TINY, seeds=2), OF_ALL_CHARTS, serial=True)
    sweep(tmp_path, TINY, measure={"robustness": {"deltas": [0, 3], "directions": 2}})
    failed = specsweep.Settings(**TINY | {"n_layers": 3})
    write_record(Folder(tmp_path), Failure.of(failed, None, "it broke"))
    for draw in untrained_charts().values():
        text = subtitle(draw(tmp_path))
        assert "PARTIAL" in text
        assert "finished run: 1 of the designs" in text
    assert "Only options=" in subtitle(plot.robustness(tmp_path))


@pytest.mark.parametrize("layers", [0, 2])
def test_every_chart_draws_one_untrained_run(tmp_path, layers):
    results = specsweep.measure(
        sweep(tmp_path, TINY | {"n_layers": layers}), OF_ALL_CHARTS, serial=True
    )
    without_frequencies = [] if layers else ["correlation", "noise_response"]
    for kind, draw in untrained_charts(*without_frequencies).items():
        picture = vl_convert.vegalite_to_svg(draw(results).to_dict())
        assert not re.search("NaN|undefined|Infinity", picture), kind
        assert re.search(r"role-mark[^>]*><(path|line|text)", picture), kind


def test_64_designs_draw_and_65_are_refused(tmp_path):
    scales = [1 + step / 1e6 for step in range(65)]  # the same when rounded
    results = specsweep.measure(
        sweep(tmp_path, TINY | WIDE, {"init_std": scales}), OF_ALL_CHARTS, serial=True
    )
    for draw in untrained_charts("scores").values():  # which has an axis
        chart = draw(results, where={"init_std": scales[:64]})
        assert drawn(chart)["design"].n_unique() == 64
        with pytest.raises(specsweep.InputError, match="65 designs are too many"):
            draw(results)
    assert len(marks(plot.convergence(results, where={"init_std": scales[:64]}), "symbol")) == 128


def test_the_command_passes_options_to_the_charts_that_take_them(cli, results):
    cli("plot", results.location, "convergence", "--hold", "end", "-o", "a.svg")
    assert "holds to the end" in Path("a.svg").read_text("utf-8")
    for words, message in [
        (
            ["loss", "--hold", "end"],
            "no effect on the loss chart; it is for bias, convergence, time",
        ),
        (["robustness", "--measure", "kept"], "retained"),
    ]:
        refused = cli("plot", results.location, *words, "-o", "b.svg")
        assert refused.returncode == 2
        assert message in refused.stderr


def run_script(name, results, monkeypatch, capsys, folder):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", [name, results.location])
    monkeypatch.setitem(sys.modules, "specsweep", None)  # so that importing it fails
    runpy.run_path(SCRIPTS / f"{name}.py")
    assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    return pl.read_csv(io.StringIO(capsys.readouterr().out))


def test_the_error_script(results, monkeypatch, capsys, tmp_path):
    rows = run_script("error_by_frequency", results, monkeypatch, capsys, tmp_path)
    assert rows["design"].to_list() == ["encoding=constant"] * 2 + ["encoding=linear"] * 2
    assert rows["error"].to_list() == pytest.approx([0, 1, 0, 1], abs=0.05)


def test_the_distance_script(results, monkeypatch, capsys, tmp_path):
    run = results.runs.row(0, named=True)
    expected = math.dist(run["initial_parameters"], run["final_parameters"])
    rows = run_script("distance_travelled", results, monkeypatch, capsys, tmp_path)
    assert rows.filter(run_id=run["run_id"])["distance"].item() == pytest.approx(expected)

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

JOB = """
description: "Tiny \\e[31m"
fixed: {n_qubits: 2, n_layers: 6, frequencies: [1], n_points: 24, epochs: 300}
grid: {learning_rate: [0.02, 1e-9]}
"""


@pytest.fixture
def job(cli):
    Path("tiny.yaml").write_text(JOB)
    return "tiny.yaml"


def test_plan_writes_nothing(cli, job):
    result = cli("plan", job, "seeds=3")
    assert "6 runs: 0 done, 6 to do, 0 failed" in result.stdout
    assert "\x1b" not in result.stdout
    assert [path.name for path in Path().iterdir()] == [job]


def test_run_status_show_table_and_plot(cli, job):
    result = cli("run", job, "--serial")
    assert result.returncode == 0
    assert "> 300" in result.stdout
    assert "2/2 runs done" in result.stderr
    assert json.loads(cli("status", "results/tiny", "--json").stdout)["done"] == 2

    cli("table", "results/tiny", "runs", "--where", "learning_rate=2e-2", "-o", "runs.csv")
    (run_id,) = pl.read_csv("runs.csv")["run_id"]
    shown = cli("show", "results/tiny", run_id[:6]).stdout
    for expected in (run_id, "lightning_error", "numba_version", "RY(θ0)", "RX(x)"):
        assert expected in shown

    cli("table", "results/tiny", "-o", "times.parquet")
    assert pl.read_parquet("times.parquet")["median_epochs"].is_null().to_list() == [True, False]
    for name, start in {
        "png": b"\x89PNG",
        "svg": b"<svg",
        "pdf": b"%PDF",
        "html": b"<!DOC",
    }.items():
        assert cli("plot", "results/tiny", "dynamics", "-o", f"a.{name}").returncode == 0
        assert Path(f"a.{name}").read_bytes().startswith(start)


def test_a_failed_run_gives_exit_code_one_and_its_reason(cli, job):
    assert cli("run", job, "amplitudes=[0.5],[1e200]", "--serial").returncode == 1
    status = json.loads(cli("status", "results/tiny", "--json").stdout)
    assert (status["done"], status["failed"]) == (2, 2)
    assert "not finite" in cli("status", "results/tiny").stdout
    assert "not finite" in cli("show", "results/tiny", status["failures"][0]["run_id"]).stdout
    assert "2 failed" in cli("table", "results/tiny").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "absent.yaml"], "No such file"),
        (["run", "tiny.yaml", "--out", "tiny.yaml/inside"], "tiny.yaml/inside"),
        (["run", "tiny.yaml", "--workers", "0"], "1 or more"),
        (["status", "absent"], "holds no results"),
        (["table", "."], "holds no results"),
        (["table", "small", "convergense"], "did you mean convergence?"),
        (["table", "small", "--where", "encoding=binary"], "values here are constant, linear"),
        (["table", "small", "--where", "encodin=linear"], "did you mean encoding?"),
        (["table", "small", "--by", "colour"], "unknown setting"),
        (["table", "small", "--hold", "soon"], "epochs, or end"),
        (["table", "small", "--tolerance", "nan"], "finite"),
        (["table", "small", "-o", "tiny.yaml/a.csv"], "cannot be written"),
        (["plot", "small", "dynamics", "-o", "a.jpg"], ".png"),
        (["show", "small", "zz"], "no run's id"),
    ],
)
def test_bad_commands_name_the_cause(cli, job, small_results, words, cause):
    result = cli(*words)
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize("words", [["--help"], ["status", "small"], ["plan", "tiny.yaml"]])
def test_light_commands_load_no_heavy_library(job, small_results, words):
    command = [sys.executable, "-X", "importtime", "-m", "specsweep", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"ray", "jax", "numba", "pennylane", "altair", "scipy"})

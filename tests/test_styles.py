"""Figures and tables for a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import altair as alt
import polars as pl
import pytest
from conftest import OF_ALL_CHARTS

import specsweep
from specsweep import plot
from specsweep.tables.latex import as_latex


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    job = specsweep.Job(
        fixed={"n_qubits": 2, "frequencies": [1, 2], "n_points": 24, "epochs": 150}
        | {"learning_rate": 0.02, "input_scale": 2.5, "beta2": 0.99},
        grid={"init_std": [0.1, 10**0.5], "n_layers": [6, 8]},
        measure={"coefficients": {}, "robustness": {"directions": 2}} | OF_ALL_CHARTS,
    )
    return specsweep.run(job, tmp_path_factory.mktemp("styles"), serial=True, quiet=True)


def printed(path):
    """The width in points, and each text with its size in points."""
    svg = path.read_text("utf-8")
    points, pixels = re.search(r'width="([\d.]+)pt".*?viewBox="0 0 ([\d.]+)', svg).groups()
    texts = re.findall(r'<text[^>]*font-size="([\d.]+)px"[^>]*>(.*?)</text>', svg)
    shrink = float(points) / float(pixels)
    return float(points), {re.sub("<.*?>", " ", text): float(size) * shrink for size, text in texts}


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=() if kind in ("bias", "dynamics") else pytest.mark.thorough)
        for kind in plot.KINDS
        if kind != "search"
    ],
)
def test_a_chart_fits_a_column_in_words_that_can_be_read(results, kind, tmp_path):
    plot.save(plot.KINDS[kind](results, style="paper"), tmp_path / "a.svg")
    width, texts = printed(tmp_path / "a.svg")
    assert width == 246
    assert 6.4 < min(texts.values()) <= max(texts.values()) < 11
    assert "σ = 3.16" in " ".join(texts) or "initialisation scale σ" in texts
    assert not re.search("n_layers|init_std|n_qubits|…", " ".join(texts))
    assert plot.KINDS[kind](results).title.text not in texts


def test_the_command_writes_a_pdf_of_that_width_and_its_caption(results, cli):
    outcome = cli("plot", results.location, "time", "--style", "paper-wide", "-o", "a.pdf")
    assert re.search(rb"/MediaBox \[0 0 510 ", Path("a.pdf").read_bytes())
    for stated in ("input scale 2.5", "2 qubits", "beta2 0.99", "150 epochs", "frequencies [1, 2]"):
        assert stated in outcome.stdout
    assert Path("a.caption.tex").read_text("utf-8").startswith("\\caption{When frequency 2")


def test_a_table_for_a_paper_keeps_chosen_columns_under_readable_headings(results, cli):
    specsweep.save_table(specsweep.spectral_bias(results), "a.tex", ["n_layers", "bias"])
    cli("table", results.location, "bias", "--columns", "n_layers,bias", "-o", "b.tex")
    assert Path("a.tex").read_text() == Path("b.tex").read_text()
    assert re.search(r"^layers & +bias \\\\$", Path("a.tex").read_text(), re.MULTILINE)
    assert "choose from" in cli("table", results.location, "--columns", "zzz").stderr


def test_a_users_own_chart_takes_the_style(tmp_path):
    rows = pl.DataFrame({"a": [1, 2], "b": [3, 4]})
    chart = alt.Chart(rows, title="Mine").mark_line().encode(x="a", y="b")
    plot.save(chart, tmp_path / "a.svg", style="paper")
    width, texts = printed(tmp_path / "a.svg")
    assert (width, "Mine" in texts) == (246, False)
    assert (tmp_path / "a.caption.tex").read_text() == "\\caption{Mine.}\n"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (">= 2.1 [-0.3, inf]", r"$\geq$ 2.1 {[}$-$0.3, $\infty$]"),
        ("[-inf, 2.5e-05]", r"{[}$- \infty$, $2.5{\times}10^{-5}$]"),
        ("inf.csv all-3 a1e-05", "inf.csv all-3 a1e-05"),
        ("$<5 σ", r"\$$<$5 $\sigma$"),
    ],
)
def test_latex_has_real_signs_and_leaves_names_alone(text, latex):
    assert as_latex(text) == latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_figures_and_captions_compile(results, cli):
    names = ["convergence", "bias", "comparison", "scores", "robustness", "expressibility"]
    for name in names:
        assert cli("table", results.location, name, "-o", f"{name}.tex").returncode == 0
    cli("plot", results.location, "spectrum", "--style", "paper", "-o", "a.pdf")
    every_character = as_latex("".join(map(chr, range(0x500))) + "≥≤∞−∂∝温")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{graphicx}\begin{document}"
        + "".join(f"\\input{{{name}}}\n\n" for name in names)
        + r"\begin{figure}\includegraphics{a.pdf}\input{a.caption.tex}\end{figure}"
        + rf"{every_character}\end{{document}}",
        "utf-8",
    )
    made = subprocess.run(["pdflatex", "-halt-on-error", "paper"], input=b"", capture_output=True)
    assert made.returncode == 0, made.stdout[-600:]

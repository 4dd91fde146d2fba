"""The manual's examples run as written."""

import os
import re
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest
from jupyter_client import AsyncKernelManager

import specsweep

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A folder like a reader's after the quickstart."""
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "jobs", folder / "jobs")
    months = (f"2001{month:02}15,{370 + month % 5}\n" for month in range(1, 13))
    (folder / "jobs/co2.csv").write_text("date,co2\n" + "".join(months))  # in the real one's form
    specsweep.run(folder / "jobs/quickstart.yaml", folder / "results/quickstart", serial=True)
    return folder


def test_the_quickstart_shows_spectral_bias(clone):
    times = specsweep.convergence(clone / "results/quickstart", where={"encoding": "constant"})
    low, middle, high = times["median_epochs"].fill_null(float("inf"))
    assert 2 * low < middle < high / 2


def test_the_readme_shows_what_the_quickstart_prints(clone):
    (shown,) = blocks(ROOT / "README.md", "text")
    assert str(specsweep.spectral_bias(clone / "results/quickstart")).startswith(shown)


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    names = {*specsweep.__all__, *(f"plot.{name}" for name in specsweep.plot.__all__)}
    missing = names - set(re.findall(r"^### (\S+)", page, re.MULTILINE))
    assert missing == {"Settings", "__version__", "plot", "plot.KINDS"}


@pytest.mark.thorough
def test_the_notebook_runs_and_gives_what_the_tutorial_shows(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    nbformat.validate(notebook)
    # Over sockets in a folder, so that the kernel opens no port.
    manager = AsyncKernelManager(transport="ipc", ip=str(tmp_path / "k"))
    client = nbclient.NotebookClient(notebook, manager, resources={"metadata": {"path": tmp_path}})
    client.execute(cleanup_kc=True)
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    assert [each for each in outputs if each.get("name") == "stderr"] == []
    shown = [each["data"] for each in outputs if "data" in each]
    for table in blocks(ROOT / "docs/tutorial.md", "text"):
        (data,) = (each for each in shown if each["text/plain"].startswith(table))
        assert "<table>" in data["text/html"]
    assert any('<progress value="1.000">' in each.get("text/html", "") for each in shown)
    assert {"bias.pdf", "bias.caption.tex", "depth.html"} <= {p.name for p in tmp_path.iterdir()}


WITH_PYTHON = [
    pytest.param(page, marks=pytest.mark.thorough if page.name == "reference.md" else ())
    for page in PAGES
    if blocks(page, "python") and page.name != "tutorial.md"
]


@pytest.mark.parametrize("page", WITH_PYTHON, ids=os.path.basename)
def test_python_examples(page, clone, monkeypatch):
    monkeypatch.chdir(clone)
    exec("\n".join(blocks(page, "python")), {"specsweep": specsweep})


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "yaml")], ids=os.path.basename)
def test_job_examples(page, clone):
    for text in blocks(page, "yaml"):
        (clone / "jobs/example.yaml").write_text(text, "utf-8")
        if "search:" in text:
            assert specsweep.Space.load(clone / "jobs/example.yaml").dimensions
        else:
            assert len(specsweep.Job.load(clone / "jobs/example.yaml")) > 0

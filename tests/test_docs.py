"""The manual's examples run as written."""

import os
import re
import shutil
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=os.path.basename)
def test_python_examples(page, clone, monkeypatch):
    monkeypatch.chdir(clone)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "yaml")], ids=os.path.basename)
def test_job_examples(page, clone):
    for text in blocks(page, "yaml"):
        (clone / "jobs/example.yaml").write_text(text, "utf-8")
        if "search:" in text:
            assert specsweep.Space.load(clone / "jobs/example.yaml").dimensions
        else:
            assert len(specsweep.Job.load(clone / "jobs/example.yaml")) > 0

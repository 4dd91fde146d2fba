"""The shape of the package, as docs/design.md describes it."""

import ast
import inspect
import pydoc
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import specsweep
from specsweep.settings import SETTINGS

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "specsweep"
TREES = {path: ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_each_layer_imports_only_those_before_it():
    page = (ROOT / "docs/design.md").read_text("utf-8")
    cells = re.findall(r"^\| ((?:`\w+(?:/|\.py)`(?:, )?)+) \|", page, re.MULTILINE)
    order = re.findall(r"`(\w+)", " ".join(cells))
    for path, tree in TREES.items():
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            used = {name.split(".")[1] for name in imports(tree) if name.startswith("specsweep.")}
            assert used <= set(order[: order.index(layer) + 1]), path


def test_only_one_folder_imports_ray():
    users = {
        path.parent
        for path, tree in TREES.items()
        for name in imports(tree)
        if name.split(".")[0] == "ray"
    }
    assert users == {PACKAGE / "sweep" / "ray"}


def test_each_file_and_class_has_a_name_of_its_own():
    files = Counter(path.name for path in TREES if path.name != "__init__.py")
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    classes = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in (files + classes).items() if count > 1] == []


def test_what_is_generated_from_the_parts_is_current():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["generated"]().items():
        assert path.read_text("utf-8") == text, "run: python docs/generate.py"


def test_settings_have_a_signature_and_help_and_never_change():
    parameters = inspect.signature(specsweep.Settings).parameters
    assert (list(parameters), parameters["beta2"].default) == (list(SETTINGS), 0.999)
    assert "beta1 (default: 0.9): The decay" in pydoc.plain(pydoc.render_doc(specsweep.Settings))
    with pytest.raises(AttributeError, match="replace"):
        specsweep.Settings().epochs = 3


def test_a_part_that_was_not_chosen_leaves_no_field():
    settings = specsweep.Settings(optimizer="sgd", beta1=0.5)
    assert not hasattr(settings.parts.optimiser, "beta1")
    assert (settings.beta1, settings.record["beta1"]) == (0.9, None)


def follow_recipes(copy):
    """A `py` block of the page is a new file, and a `diff` block edits one."""
    page = (ROOT / "docs/design.md").read_text("utf-8")
    for language, name, text in re.findall(r"^```(py|diff)\n# (\S+)\n(.*?)^```", page, re.S | re.M):
        if language == "diff":
            hunks, text = text.split("@@\n"), (copy / name).read_text("utf-8")
            for lines in map(str.splitlines, hunks):
                old, new = ("\n".join(x[1:] for x in lines if x[0] != other) for other in "+-")
                assert text.count(old) == 1, old
                text = text.replace(old, new)
        (copy / name).write_text(text, "utf-8")


@pytest.mark.thorough
def test_the_recipes_work_as_written_on_an_older_folder(tmp_path, small_results):
    shutil.copytree(PACKAGE, tmp_path / "specsweep")
    follow_recipes(tmp_path)
    (tmp_path / "job.yaml").write_text(
        "fixed: {n_qubits: 2, n_layers: 6, frequencies: [1], n_points: 24, epochs: 300,"
        " learning_rate: 0.005, init_mean: 2, loss: log_cosh, optimizer: rmsprop, memory: 0.8}\n"
        "measure: {distance: {order: 1}}"
    )

    def command(*words):  # `-m` prefers the copy in the current folder
        words = [sys.executable, "-m", "specsweep", *words]
        return subprocess.run(
            words, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    command("run", "job.yaml", "--serial", "--out", "small")
    runs = pl.read_parquet(tmp_path / "small/runs/*.parquet")
    assert sorted(runs["init_mean"]) == [0, 0, 0, 0, 2]
    (run,) = runs.filter(loss="log_cosh").to_dicts()
    fits = pl.read_parquet(tmp_path / f"small/fits/{run['run_id']}.parquet").filter(split="train")
    assert run["train_loss"] == pytest.approx((fits["model"] - fits["target"]).cosh().log().mean())
    assert run["train_loss"] < 0.1 * run["target_power"]
    moved = np.abs(np.subtract(run["final_parameters"], run["initial_parameters"])).sum()
    assert f"{moved:.3g}" in command("table", "small", "distance")
    command("run", "job.yaml", "engine=jax", "--serial", "--out", "jax")
    on_jax = pl.read_parquet(tmp_path / "jax/runs/*.parquet")["train_loss"].item()
    assert on_jax == pytest.approx(run["train_loss"], rel=1e-3)
    command("report", "small")
    assert 'id="table-distance"' in (tmp_path / "report.html").read_text("utf-8")

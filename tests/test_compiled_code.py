"""The cache of compiled code, in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import specsweep

pytestmark = pytest.mark.thorough

COSINE = """
import numpy as np
from specsweep import Settings
parts = Settings(n_qubits=1, n_layers=1).parts
print(parts.engine.simulator(parts.model.gates).outputs(np.zeros(4), np.array([[0.5]]))[0])
"""
COS_HALF = 0.8775825618903728


@pytest.fixture
def package(tmp_path):
    source = Path(specsweep.__file__).parent
    return shutil.copytree(source, tmp_path / "specsweep", ignore=shutil.ignore_patterns("__py*"))


def cosine(package, **variables):
    environment = os.environ | {"PYTHONPATH": str(package.parent)} | variables
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-P", "-B", "-c", COSINE]
    return float(
        subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    )


def test_a_change_to_a_routine_in_another_file_is_compiled(package):
    assert cosine(package) == pytest.approx(COS_HALF)
    assert list(package.rglob("*.nbi"))
    scalars = package / "engines" / "numba" / "scalars.py"
    scalars.write_text(scalars.read_text("utf-8").replace("s *= rest", "s *= 0.0"), "utf-8")
    assert cosine(package) != pytest.approx(COS_HALF)


def test_it_runs_where_nothing_can_be_cached(package, tmp_path):
    # Files in the place of the folders stop even root from making them.
    (package / "engines" / "numba" / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    assert cosine(package, HOME=str(home), XDG_CACHE_HOME=str(home)) == pytest.approx(COS_HALF)

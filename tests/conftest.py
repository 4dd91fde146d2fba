import subprocess
import sys

import pytest
from hypothesis import settings

import specsweep
from specsweep.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SMALL = {"n_qubits": 2, "n_layers": 6, "frequencies": [1, 2], "n_points": 24, "epochs": 300}


@pytest.fixture(autouse=True)
def _no_cluster(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["specsweep", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return subprocess.CompletedProcess(words, ending.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def small_job():
    return specsweep.Job(
        "small",
        fixed=SMALL | {"learning_rate": 0.02},
        grid={"encoding": ["constant", "linear"]},
        seeds=2,
    )


@pytest.fixture
def small_results(small_job, tmp_path):
    return specsweep.run(small_job, tmp_path / "small", serial=True, quiet=True)

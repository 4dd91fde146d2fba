import subprocess
import sys

import pytest
from hypothesis import settings

import specsweep
from specsweep.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_FEW = {"samples": 20}
DIAGNOSTICS = {"forecast": {}, "expressibility": {"pairs": 20}} | dict.fromkeys(
    ["trainability", "entangling_capability", "correlation"], _FEW
)
OF_ALL_CHARTS = DIAGNOSTICS | {"noise_response": {"bit_flip": 0.1}}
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


LONGER_JOB = """
fixed: {n_qubits: 3, n_layers: 10, frequencies: [1, 3], epochs: 10000, eval_every: 100}
grid: {encoding: [constant, linear]}
seeds: 12
"""


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """A folder with job.yaml, long enough to be interrupted, and its results in out/."""
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "job.yaml").write_text(LONGER_JOB)
    specsweep.run(folder / "job.yaml", folder / "out", serial=True, quiet=True)
    return folder

"""The peers' virtual environments, and one timed script run on one core."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


PEERS = {
    "qml_essentials": "qml-essentials",
    "tensorcircuit": "TensorCircuit-NG",
    "pennylane_torch": "PennyLane, PyTorch",
    "pennylane_lightning": "PennyLane, lightning.qubit",
}
"""Their titles. Each has a script time_NAME.py and its pins in NAME.txt."""

FAILED = "failed"

# XLA ignores the usual variables and reads PJRT_NPROC.
_THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "PJRT_NPROC",
)
# These would hold a peer's matrix products to the kernels of some other processor.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def interpreter(name: str, envs: Path) -> Path:
    """The peer's own Python. Its environment is made on first use, and when its pins change."""
    folder, pins = envs / name, HERE / f"{name}.txt"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not (installed.exists() and installed.read_text() == pins.read_text()):
        print(f"installing {PEERS[name]} in {folder}", file=sys.stderr)
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True, stdout=sys.stderr)
        install = [python, "-m", "pip", "install", "--quiet", "--requirement", pins]
        subprocess.run(install, check=True, stdout=sys.stderr)
        installed.write_text(pins.read_text())
    return python


def hold_to_one_core() -> None:
    """Children inherit the affinity, where the system has one."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def measure(name: str, python: Path, problem: Path, limit: float | None) -> dict[str, Any] | str:
    """The script's measurement, or a few words on why there is none."""
    environment = {key: value for key, value in os.environ.items() if key not in _UNSET}
    environment |= dict.fromkeys(_THREADS, "1")
    environment["JAX_PLATFORMS"] = "cpu"
    # Every benchmark starts without compiled code, so that compile times are true.
    environment["NUMBA_CACHE_DIR"] = str(problem.with_name("numba"))
    environment["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    answer = problem.with_name("measurement.json")
    command = [python, HERE / f"time_{name}.py", problem, answer]
    try:
        subprocess.run(command, env=environment, timeout=limit, check=True, stdout=sys.stderr)
    except subprocess.TimeoutExpired:
        return f"over {limit:g} s"
    except subprocess.CalledProcessError:
        return FAILED
    return json.loads(answer.read_text())

"""What specsweep makes of a machine's limits and GPUs."""

import os
import subprocess
import sys

import pytest
from pretended_gpus import failing_gpu

from specsweep.sweep import machine

V1 = "4:memory:/other\n3:cpu,cpuacct:/job/step\n0::/"


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        (V1, {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}, 2.5),
        (V1, {"cpu/job/cpu.cfs_quota_us": "50000", "cpu/job/cpu.cfs_period_us": "50000"}, 1),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("0::/", {"cpu.max": "300000 100000"}, 3),
        ("0::/job/step", {"job/cpu.max": "200000 100000", "job/step/cpu.max": "400000 100000"}, 2),
        ("0::/job", {"job/cpu.max": "max 100000", "other/cpu.max": "100000 100000"}, None),
    ],
)
def test_the_quota_of_control_groups(tmp_path, groups, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine.cpu_quota(tmp_path) == quota


@pytest.mark.parametrize(("quota", "cores"), [(None, 8), (0.5, 1), (2.5, 2), (64, 8)])
def test_workers_keep_within_the_quota(monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(machine, "cpu_quota", lambda: quota)
    assert machine.usable_cores() == cores


def test_tracing_starts_no_gpu_and_leaves_it_to_be_started_later(tmp_path):
    (tmp_path / "model.py").write_text(
        "import jax.numpy as jnp\nimport pennylane as qml\nSCALES = jnp.arange(1.0, 3.0)\n"
        "def model(weights, x):\n"
        "    qml.RX(jnp.dot(SCALES, weights) + x, 0)\n"
        "    return qml.expval(qml.Z(0))\n"
    )
    program = """
from specsweep import Settings
from specsweep.sweep.machine import gpu_problem
(gate,) = Settings(circuit="model.py:model", weights_shape=2).parts.model.gates.gates
print(sorted(term.coefficient for term in gate.angle), gpu_problem())
"""
    environment = os.environ | failing_gpu(tmp_path) | {"JAX_PLATFORMS": ""}
    result = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    # This GPU raises whenever it is started, so only `gpu_problem` can have tried.
    assert result.stdout.startswith("[1.0, 1.0, 2.0] RuntimeError"), result.stderr
    assert "the driver is too old" in result.stdout

"""`plan`'s time and memory against real runs of random designs."""

import json
import subprocess
import sys

import numpy as np
import pytest

from specsweep import Settings
from specsweep.circuits.sizes import Size
from specsweep.training import cost

LAYOUTS = ["ladder", "ring", "cascade", "cascade_looped", "all_to_all", "random", "none"]

# Each run gets a fork of a warm process, so that none finds memory that another has freed.
MEASURING = """
import json, os, re, sys, time
from pathlib import Path
from specsweep import Settings
from specsweep.sweep.tasks import Task, perform

def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

for changes in ({}, {"optimizer": "gauss_newton"}, {"n_qubits": 2}):  # to compile the kernels
    list(perform([Task(Settings(epochs=1, **changes), ())]))
for line in sys.stdin.readlines():
    if os.fork():
        os.wait()
        continue
    Path("/proc/self/clear_refs").write_text("5")
    resident, started = status("VmRSS"), time.process_time()
    events = list(perform([Task(Settings.from_json(line), ())]))
    assert not any(hasattr(event, "reason") for event in events)
    print(json.dumps([time.process_time() - started, status("VmHWM") - resident]), flush=True)
    os._exit(0)
"""


def random_design(rng, layers):
    return Settings(
        n_qubits=rng.integers(1, 17),
        n_layers=layers,
        entanglement=str(rng.choice(LAYOUTS)),
        ansatz=str(rng.choice(["ry_rx", "ry_rx", "rot", "sim19"])),
        encoding=str(rng.choice(["constant", "linear"])),
        n_points=int(np.exp(rng.uniform(3, 10))),
        eval_every=rng.choice([1, 5, 50]),
        batch_size=16 if rng.random() < 0.25 else "full",
        seed=rng.integers(100),
        epochs=1,
    )


def short_runs(rng, depths):
    """Random designs of these depths, each with the epochs of about half a second."""
    for layers in depths:
        run = random_design(rng, layers)
        while cost.training_seconds(run.parts) > 1.5:
            run = random_design(rng, layers)
        epoch = (
            cost.training_seconds(run.replace(epochs=101).parts) - cost.training_seconds(run.parts)
        ) / 100
        yield run.replace(epochs=max(1, int(0.4 / epoch)))


@pytest.mark.ci
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_time_and_memory_are_near_those_of_real_runs():
    runs = [
        Settings(),  # it sets the speed of this machine, which the estimates do not know
        Settings(n_qubits=14, n_layers=250, entanglement="cascade", n_points=15, epochs=0),
        Settings(optimizer="gauss_newton", epochs=300, encoding="linear"),
        Settings(depolarizing=0.01, n_qubits=4, epochs=100),
        Settings(shots=100, epochs=30),
        Settings(model="fourier", encoding="exponential", epochs=1000),
        *short_runs(np.random.default_rng(0), [1, 2, 5, 12, 30, 70, 150, 300, 600]),
    ]
    lines = "\n".join(run.to_json() for run in runs)
    command = [sys.executable, "-c", MEASURING]
    printed = subprocess.run(command, input=lines, text=True, stdout=subprocess.PIPE, check=True)
    measured = [json.loads(line) for line in printed.stdout.splitlines()]
    slowness = measured[0][0] / cost.training_seconds(runs[0].parts)
    for run, (seconds, memory) in zip(runs, measured, strict=True):
        assert 1 / 4 < seconds / cost.training_seconds(run.parts) / slowness < 4, run
        libraries = 50e6  # whose pages a run is the first to touch
        assert (
            cost.memory_bytes(run.parts) / 3
            < memory
            < 1.5 * cost.memory_bytes(run.parts) + libraries
        ), run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_size_of_a_deep_circuit_is_that_of_building_it_whole(layout):
    run = Settings(n_qubits=11, n_layers=450, entanglement=layout, n_entanglers=1, seed=3)
    exact = Size.of(run.parts.model.gates)
    assert run.parts.model.size.felt_qubits == exact.felt_qubits
    assert run.parts.model.size == pytest.approx(exact, rel=0.1)

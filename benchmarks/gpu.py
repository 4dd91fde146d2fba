"""Check the JAX engine on this machine's GPU, and time a batch of the paper's runs on it.

    python benchmarks/gpu.py [--runs N] [--peer qml_essentials=PYTHON] [--peer tensorcircuit=...]

It needs only NumPy, threadpoolctl, cloudpickle and JAX, so `PYTHONPATH=.` will do for an install.
A peer's Python needs benchmarks/peers/NAME.txt and JAX for the GPU. Without a GPU it uses the CPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the peers need the GPU too

import jax
import numpy as np
from peers.problems import problem

from specsweep import Settings
from specsweep.training.loop import Training, advance, cohorts
from specsweep.training.model import Model


def trained(runs: int, epochs: int, **changes: object) -> tuple[list[Training], float]:
    settings = (Settings(engine="jax", seed=seed, epochs=epochs, **changes) for seed in range(runs))
    trainings = [Training(Model(each.parts)) for each in settings]
    groups, started = list(cohorts(trainings)), time.perf_counter()
    for cohort in groups:
        list(advance(cohort))
    return trainings, time.perf_counter() - started


def check() -> None:
    """Against the same engine on the CPU, which the tests hold to default.qubit."""
    for changes, bound in (({}, 1e-10), ({"n_qubits": 8}, 1e-10), ({"precision": "float32"}, 1e-4)):
        here = trained(3, 10, **changes)[0][-1].finish()
        with jax.default_device(jax.devices("cpu")[0]):
            there = trained(3, 10, **changes)[0][-1].finish()
        difference = np.abs(here.train_outputs - there.train_outputs).max()
        print(f"{changes or 'the baseline'}: differs from the CPU by {difference:.1e}")
        if not difference <= bound:
            sys.exit(f"that is more than {bound:g}")


def peer_seconds(name: str, python: str, runs: int, loss: float) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        question, answer = Path(scratch, "problem.json"), Path(scratch, "answer.json")
        question.write_text(json.dumps(problem({}) | {"runs": runs}))
        script = Path(__file__).parent / "peers" / f"time_{name}.py"
        subprocess.run([python, script, question, answer], check=True)
        measured = json.loads(answer.read_text())
    if not np.isclose(measured["loss"], loss, rtol=1e-9):
        sys.exit(f"{name} has the loss {measured['loss']}, and specsweep {loss}")
    return measured["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1024)
    parser.add_argument("--epochs", type=int, default=300)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    options = parser.parse_args()
    device = jax.devices()[0]
    print(
        f"device: {device.device_kind}"
        + (" (JAX found no GPU)" if device.platform == "cpu" else "")
    )
    check()
    first = trained(options.runs, 1)[1]
    trainings, seconds = trained(options.runs, options.epochs)
    epoch = seconds / options.epochs
    print(
        f"specsweep: {1e3 * epoch:.3g} ms an epoch of {options.runs} runs; first call {first:.1f} s"
    )
    for name, _, python in (word.partition("=") for word in options.peer):
        theirs = peer_seconds(
            name, python, options.runs, trainings[0].checkpoint().history.train_loss[0]
        )
        print(f"{name}: {1e3 * theirs:.3g} ms a gradient, {theirs / epoch:.1f} times as long")


if __name__ == "__main__":
    main()

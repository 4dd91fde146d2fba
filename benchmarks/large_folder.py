"""Time and memory of the reading commands on a folder of 10,000 runs of the paper's length.

    python benchmarks/large_folder.py FOLDER

The folder (2.6 GB) is filled on first use. One run is really trained, and its trajectory and
measurements are stored under every run's settings: the files have the true size and layout.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import specsweep
from specsweep.measurements.measuring import Subject
from specsweep.store import contents
from specsweep.store.folder import Folder
from specsweep.training.loop import Training, advance
from specsweep.training.model import Model
from specsweep.training.state import State

JOB = f"""
grid:
  encoding: [constant, linear, binary, exponential]
  entanglement: [ladder, ring, cascade, cascade_looped, all_to_all]
  init_std: [0.01, 0.1, 1, 3, 10]
  learning_rate: {[step * 1e-4 for step in range(1, 11)]}
seeds: 10
measure:
  robustness: {{}}
"""


def fill(folder: Path) -> None:
    job = specsweep.Job.load(folder / "job.yaml")
    training, (robustness,) = Training(Model(specsweep.Settings().parts)), job.measurements
    list(advance([training]))
    run = training.finish()
    columns = robustness.measure(Subject(run.model.parts, run.end.state.parameters))
    generator, moments = np.random.default_rng(0), list(run.end.state.optimiser)
    for work in specsweep.plan(job, folder).work:
        # Equal parameters would make the index smaller than a real one.
        start, end, *rest = generator.random((2 + len(moments), len(run.initial_parameters)))
        state = State(run.end.state.epoch, end, dict(zip(moments, rest, strict=True)))
        own = run._replace(initial_parameters=start, end=run.end._replace(state=state))
        files = contents.run_files(work.settings, own)
        files |= contents.measurement_files(robustness, work.settings, columns)
        for path, content in files.items():
            Folder(folder).write(path, content)
    specsweep.run(job, folder, quiet=True)  # which finds all done, and makes the index


def measure(*words: object) -> str:
    started = time.perf_counter()
    command = [sys.executable, "-m", "specsweep", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return f"{time.perf_counter() - started:.1f} s | {usage.ru_maxrss / 2**20:.2f} GiB"


def main(folder: Path) -> None:
    job = folder / "job.yaml"
    if not job.exists():
        folder.mkdir(parents=True, exist_ok=True)
        job.write_text(JOB)
        subprocess.run([sys.executable, __file__, folder, "fill"], check=True)
    commands = {
        "`plan`": ["plan", job, "--out", folder],
        "`run`, with nothing to do": ["run", job, "--out", folder],
        "`status`": ["status", folder],
    }
    for name in ("convergence", "bias", "comparison", "redundancy", "robustness", "runs"):
        commands[f"`table … {name}`"] = ["table", folder, name]
    commands["`report`"] = ["report", folder, "-o", folder / "report.html"]
    print("| command | time | peak memory |\n| --- | --- | --- |")
    for name, words in commands.items():
        print(f"| {name} | {measure(*words)} |", flush=True)


if __name__ == "__main__":
    (fill if sys.argv[2:] == ["fill"] else main)(Path(sys.argv[1]))

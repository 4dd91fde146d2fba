"""A published classifier on its four data sets: our accuracy beside theirs, and the time of a step.

python benchmarks/classifier.py DATA_FOLDER [PEER=PYTHON ...]

The folder holds NAME_train.csv and NAME_test.csv, as XanaduAI/qml-benchmarks makes them. PEER is
qml_essentials or tensorcircuit, and PYTHON an interpreter that has it.
"""

import json
import math
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from peers import launch
from peers.problems import problem

import specsweep
from specsweep.training.model import Model

CIRCUIT = Path(__file__).parents[1] / "jobs/examples/reuploading_classifier.py"
STEPS, BATCH, SEEDS = 10_000, 32, 5
PUBLISHED = {  # features, layers, learning rate, and their accuracy with its standard deviation
    "mnist_3-5_2d": (2, 5, 0.01, "0.731 ± 0.004"),
    "mnist_3-5_10d": (10, 15, 0.01, "0.957 ± 0.005"),
    "two_curves-10d-10degree": (10, 15, 0.01, "0.850 ± 0.017"),
    "linearly_separable_3d": (3, 5, 0.001, "0.980 ± 0.014"),
}


def stated(folder: Path, name: str) -> dict:
    features, layers, rate, _ = PUBLISHED[name]
    shape, train = [layers + 1, math.ceil(features / 3), 3], folder / f"{name}_train.csv"
    epochs = STEPS // math.ceil(len(train.read_text().splitlines()) / BATCH)
    return {
        "dataset": str(train),
        "test_dataset": str(folder / f"{name}_test.csv"),
        "x_columns": "0..-2",
        "y_column": -1,
        "circuit": f"{CIRCUIT}:classifier",
        "weights_shape": {"omega": shape, "theta": shape},
        "input_scale": "pi",
        "input_shift": "-pi/2",
        "init_std": 0.3,
        "learning_rate": rate,
        "batch_size": BATCH,
        "epochs": epochs,
        "eval_every": epochs,
    }


def accuracies(keywords: dict, scratch: Path) -> list[str]:
    job = specsweep.Job(fixed=keywords, seeds=SEEDS)
    results = specsweep.run(job, scratch / "results", serial=True, quiet=True)
    ours, (row,) = results.runs["test_accuracy"], specsweep.scores(results).to_dicts()
    return [f"{ours.mean():.3f} ± {ours.std():.3f}", f"{row['logistic_accuracy']:.3f}"]


def step_times(keywords: dict, pythons: dict[str, Path], scratch: Path) -> list[str]:
    """A whole call of `train` over its steps, against one loss and gradient of each peer."""
    settings = specsweep.Settings(**keywords)
    specsweep.train(settings.replace(epochs=1))
    started = time.perf_counter()
    specsweep.train(settings)
    ours = (time.perf_counter() - started) / settings.epochs / settings.parts.batches.count

    batch, model = problem(keywords), Model(settings.parts)
    batch |= {key: batch[key][:BATCH] for key in ("points", "targets")}
    (path := scratch / "problem.json").write_text(json.dumps(batch))
    outputs = model.simulator.outputs(model.initial_parameters(), model.train.x[:BATCH])
    cells = [f"{1e3 * ours:.3f} ms"]
    for name, python in pythons.items():
        theirs = launch.measure(name, python, path, 600)
        if isinstance(theirs, str):
            cells.append(theirs)
            continue
        np.testing.assert_allclose(theirs["loss"], np.mean((outputs - batch["targets"]) ** 2))
        cells.append(f"{1e3 * theirs['seconds']:.3g} ms ({theirs['seconds'] / ours:.1f}×)")
    return cells


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*has no header")
    launch.hold_to_one_core()
    peers = (word.split("=") for word in sys.argv[2:])
    pythons = {"pennylane_jax": Path(sys.executable)} | {name: Path(path) for name, path in peers}
    header = ["data", "published", "specsweep", "logistic regression", "a step", *pythons]
    print(f"| {' | '.join(header)} |\n{'| --- ' * len(header)}|")
    for name, (*_, published) in PUBLISHED.items():
        with tempfile.TemporaryDirectory() as scratch:
            keywords = stated(Path(sys.argv[1]), name)
            cells = accuracies(keywords, Path(scratch)) + step_times(
                keywords, pythons, Path(scratch)
            )
        print(f"| {name} | {published} | {' | '.join(cells)} |", flush=True)

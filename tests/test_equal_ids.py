"""Equal ids mean equal numbers, whatever settings there are.

Each setting is tried with every value of one pool that it accepts, so a new one is covered too.
"""

import random
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest
from conftest import DIAGNOSTICS

from specsweep import InputError, Settings
from specsweep.measurements import read_measurement
from specsweep.settings import READERS, SETTINGS
from specsweep.sweep import tasks

EXAMPLES = Path(__file__).parents[1] / "jobs" / "examples"
SMALL = {"n_qubits": 2, "n_layers": 2, "frequencies": [1, 2], "n_points": 8, "epochs": 3}
CIRCUIT = {"circuit": f"{EXAMPLES}/model.py:circuit", "weights_shape": [1, 2, 3, 3]}
CIRCUIT["circuit_args"] = {"depth": 1}
DATA = {"dataset": EXAMPLES / "sunspots.csv", "x_columns": "year", "y_column": "sunactivity"}
DATA["track_frequencies"] = [1]
WORDS = "linear y random none cz rot sim2 X0 uniform square sgd float32 numba cosine exponential"
WORDS += " end drop keep point arccos spsa mlp redundancy"
POOL = [0, 1, 3, 9, 0.5, True, [1, 3], [0.25, 0.5], {"a": 1}, *WORDS.split()]
# Each of these makes other settings idle.
SWITCHES = [
    CIRCUIT,
    DATA,
    DATA | {"test_share": 0},
    DATA | {"split": "end"},
    {"target": lambda x: x * (1 - x)},
    {"epochs": 0},
    {"n_layers": 0},
    {"n_layers": 1},
    {"n_qubits": 1},
    {"ansatz": "sim3"},
    {"entanglement": "none"},
    {"entanglement": "random"},
    {"entanglement": "random", "n_entanglers": 0},
    {"init": "uniform"},
    {"init_std": 0},
    {"phases": [0, 1]},
    {"optimizer": "sgd"},
    {"optimizer": "gauss_newton"},
    {"schedule": "exponential"},
    {"batch_size": 4},
    {"depolarizing": 0.1, "readout_error": [0, 0.1]},
    {"shots": 5},
    {"model": "fourier"},
    {"model": "mlp"},
]
ASKED = DIAGNOSTICS | {"coefficients": {}, "robustness": {"deltas": [1], "directions": 2}}
REQUESTS = [read_measurement(name, options) for name, options in ASKED.items()]


def variants(base, rng):
    """The base, and for each setting the base with one other value of it."""
    yield None, base
    for key in READERS:
        for value in rng.sample(POOL, len(POOL)):
            try:
                changed = base.replace(**{key: value})
            except InputError:
                continue
            if READERS[key](value) != getattr(base, key):
                yield key, changed
                break


def measurable(request, run):
    try:
        request.check(run.parts)
    except InputError:
        return False
    return True


def tables(run, requests, train):
    """What a worker would store, less what names or times the run."""
    task = tasks.Task(run, tuple(requests), stored=None if train else {})
    events = list(tasks.perform([task]))
    assert [event.reason for event in events if hasattr(event, "reason")] == []
    files = (file for event in events for file in getattr(event, "files", {}).items())
    ids = ["run_id", "design_id", "subject_id", "seconds", "settings"]
    ids += [key for key, setting in SETTINGS.items() if not setting.in_id]
    return {
        path.partition("/")[0]: pl.read_parquet(content).drop(ids, strict=False)
        for path, content in files
    }


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(len(SWITCHES)))
def test_runs_and_measurements_with_equal_ids_have_equal_numbers(seed):
    rng = random.Random(seed)
    base = Settings(**SMALL | rng.choice(SWITCHES) | SWITCHES[seed] | {"seed": seed})
    requests = [request for request in REQUESTS if measurable(request, base)]
    expected, compared = tables(base, requests, train=True), 0
    for key, run in variants(base, rng):
        if same_run := run.run_id == base.run_id:
            shared = requests
        else:
            untrained = (request for request in requests if not request.needs_training)
            shared = [request for request in untrained if request.about(run) == request.about(base)]
            shared = rng.sample(shared, min(2, len(shared)))
        for name, rows in tables(run, shared, train=same_run).items():
            assert rows.equals(expected[name]), f"{key} changes {name} of {base}"
            compared += 1
    assert compared > 40


def test_the_pool_has_another_value_for_every_setting():
    tried = {key for key, _ in variants(Settings(**SMALL), random.Random(0))}
    assert set(READERS) - tried <= {"circuit", "dataset", "loss"}


def test_trainability_on_a_data_set_is_that_of_the_design():
    values = defaultdict(list)
    for seed in (0, 1):
        run = Settings(**SMALL | DATA | {"seed": seed})
        values[run.subject_id] += [
            tables(run, [read_measurement("trainability", {"samples": 20})], False)
        ]
    ((first, second),) = values.values()
    assert first["trainability"].equals(second["trainability"])

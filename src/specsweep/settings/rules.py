"""How settings bear on each other: derived defaults, those without effect, and conflicts."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from specsweep import limits
from specsweep.circuits.ansatzes import OWN_ENTANGLERS
from specsweep.circuits.encodings import SCALES
from specsweep.circuits.observables import parse_observable
from specsweep.data.datasets import open_dataset
from specsweep.data.fourier import inseparable
from specsweep.data.targets import WAVES
from specsweep.errors import Problem
from specsweep.settings.readers import Frequency, frequency
from specsweep.values import as_text

if TYPE_CHECKING:
    from specsweep.settings.fields import Settings

TRAINING_KEYS = (
    *("optimizer", "learning_rate", "momentum", "beta1", "beta2", "batch_size"),
    *("epochs", "eval_every", "engine", "precision"),
)
LABEL_KEYS = ("target", "frequencies", "amplitudes", "phases", "noise_std", "track_frequencies")
POINT_KEYS = ("dataset", "test_share", "n_points")

_HARMONICS = 9
_MOST_FITTED = 200
_CIRCUIT_KEYS = ("n_qubits", "n_layers", "ansatz", "observable")
_ENCODING_KEYS = ("encoding", "encoding_axis", "layer_scales", "trainable_scales")


def components(k: Frequency) -> tuple[float, ...]:
    return k if isinstance(k, tuple) else (k,)


def _size(k: Frequency) -> float:
    return max(map(abs, components(k)))


def _highest_resolved(s: "Settings") -> int:
    return (s.n_points - 1) // 2


def target_frequencies(s: "Settings") -> tuple[Frequency, ...]:
    """Those whose learning is analysed: a data set's tracked ones, or a wave's with harmonics."""
    if s.dataset:
        return tuple(k for k in s.track_frequencies if _size(k))
    if not (step := WAVES[s.target].harmonic_step):
        return s.frequencies
    multiples = (
        np.multiply(k, m).tolist() for k in s.frequencies for m in range(1, _HARMONICS + 1, step)
    )
    return tuple(sorted({frequency(k) for k in multiples if np.abs(k).max() < s.n_points / 2}))


def _tracked(s: "Settings") -> tuple[Frequency, ...]:
    zero = (0,) * s.n_features if s.n_features > 1 else 0
    if s.dataset:
        found = open_dataset(s.dataset).strongest.tolist()
        return tuple(sorted([zero, *(frequency(k if k[1:] else k[0]) for k in found)]))
    if s.n_features > 1:
        return tuple(sorted([zero, *target_frequencies(s)]))
    return tuple(range(min(2 * max(target_frequencies(s)), _highest_resolved(s)) + 1))


DERIVED: dict[str, Callable[["Settings"], Any]] = {
    "frequencies": lambda s: WAVES[s.target].frequencies,
    "amplitudes": lambda s: (
        (WAVES[s.target].total_amplitude / len(s.frequencies),) * len(s.frequencies)
    ),
    "track_frequencies": _tracked,
    "n_entanglers": lambda s: s.n_qubits - 1,
    "phase_seed": lambda s: s.seed,
}
"""Defaults that follow other settings."""


def has_random_layout(s: "Settings") -> bool:
    builds_pairs = not s.circuit and s.n_qubits > 1 and s.ansatz not in OWN_ENTANGLERS
    return builds_pairs and s.entanglement == "random"


def without_effect(s: "Settings") -> Iterator[str]:
    yield from _CIRCUIT_KEYS if s.circuit else ("weights_shape", "circuit_args")
    if s.circuit or s.n_layers == 0:
        yield from _ENCODING_KEYS
    if not s.circuit and s.n_layers == 0:
        yield "input_scale"
    if s.circuit or s.n_qubits == 1 or s.ansatz in OWN_ENTANGLERS:
        yield from ("entanglement", "entangler")
    if s.n_layers == 1 and isinstance(s.layer_scales, str):
        yield "layer_scales"
    if s.entanglement == "none" or (s.entanglement == "random" and s.n_entanglers == 0):
        yield "entangler"
    if not has_random_layout(s):
        yield "n_entanglers"

    if s.dataset:
        yield from ("target", "frequencies", "amplitudes", "phases", "n_points")
        random_data = s.test_share > 0
    else:
        yield from ("x_columns", "y_column", "test_share")
        random_data = s.phases == "random" or s.target == "random"
    if not (random_data or s.noise_std):
        yield "phase_seed"

    if s.epochs == 0:
        yield from ("optimizer", "learning_rate", "eval_every")
    if s.epochs == 0 or s.optimizer != "sgd":
        yield "momentum"
    if s.epochs == 0 or s.optimizer != "adam":
        yield from ("beta1", "beta2")
    if s.n_batches == 1:
        yield "batch_size"
    if s.init == "uniform":
        yield "init_std"
    elif s.init_std == 0 and s.n_batches == 1 and not has_random_layout(s):
        yield "seed"


def _unequal(key: str, value: Any, count: int, counted: str) -> Iterator[Problem]:
    if not isinstance(value, str) and len(value) != count:
        message = f"needs {count} values to match {counted}, got {len(value)}"
        yield Problem(f"{message}; lists that vary together belong in cases", key)


def circuit_conflicts(s: "Settings") -> Iterator[Problem]:
    if s.circuit:
        return
    rows = [row for row in s.encoding if isinstance(row, tuple)]
    if rows:
        yield from _unequal("encoding", rows, s.n_layers, "n_layers (one list a layer)")
    for row in rows or [s.encoding]:
        yield from _unequal("encoding", row, s.n_qubits, "n_qubits")
    if rows and len(rows) < len(s.encoding):
        yield Problem("needs all numbers, or one list for each layer", "encoding")
    yield from _unequal("layer_scales", s.layer_scales, s.n_layers, "n_layers")
    if isinstance(s.layer_scales, str) and SCALES[s.layer_scales](min(s.n_layers, 99)) > 1e15:
        message = "makes scales past 1e15, whose angles are all rounding; lower n_layers"
        yield Problem(message, "layer_scales")

    pairs = () if isinstance(s.entanglement, str) else s.entanglement
    measured = (term.qubits for term in parse_observable(s.observable))
    for key, groups in (("entanglement", pairs), ("observable", measured)):
        highest = max((qubit for group in groups for qubit in group), default=0)
        if highest >= s.n_qubits:
            message = f"qubit {highest} does not exist with n_qubits {s.n_qubits}"
            yield Problem(f"{message}; use qubits 0 to {s.n_qubits - 1}, or raise n_qubits", key)


def _list_conflicts(s: "Settings", key: str) -> Iterator[Problem]:
    listed = [components(k) for k in getattr(s, key)]
    if any(len(k) != s.n_features for k in listed):
        message = f"needs {s.n_features} number(s) for each frequency, one an input feature"
        yield Problem(f"{message}, got {as_text(getattr(s, key))}", key)
    elif s.dataset:
        return
    elif any(isinstance(part, float) for k in listed for part in k):
        message = "a grid resolves only whole numbers of cycles; to stretch x, set input_scale"
        yield Problem(message, key)
    elif (highest := max(map(_size, listed))) > _highest_resolved(s):
        message = f"{s.n_points} points cannot resolve frequency {highest}"
        remedy = f"stay below {s.n_points / 2:g}, or raise n_points to {2 * highest + 1}"
        yield Problem(f"{message}; {remedy}", key, related=("n_points",))


def target_conflicts(s: "Settings") -> Iterator[Problem]:
    if s.dataset:
        if s.n_train < 3:
            yield Problem("leaves fewer than three points to train on; lower it", "test_share")
        return
    for key in ("amplitudes", "phases"):
        if getattr(s, key) is not None:
            yield from _unequal(key, getattr(s, key), len(s.frequencies), "frequencies")
    both_signs = {tuple(sign * c for c in components(k)) for k in s.frequencies for sign in (1, -1)}
    if len(both_signs) < 2 * len(s.frequencies):
        message = f"needs distinct values other than 0, got {as_text(s.frequencies)}"
        yield Problem(message, "frequencies")
    yield from _list_conflicts(s, "frequencies")
    if s.n_train > limits.POINTS:
        message = f"counts along each feature, which makes more than {limits.POINTS:,} points"
        yield Problem(f"{message}; lower it", "n_points", related=("frequencies",))


def tracking_conflicts(s: "Settings") -> Iterator[Problem]:
    key, related = "track_frequencies", ("test_share", "dataset")
    if (problems := list(_list_conflicts(s, key))) or not s.dataset:
        yield from problems
    elif not 1 <= len(target_frequencies(s)) <= _MOST_FITTED:
        message = f"a data set needs 1 to {_MOST_FITTED} frequencies other than 0; list them"
        yield Problem(message, key, related=related)
    else:
        train, _ = open_dataset(s.dataset).split(s.test_share, s.phase_seed)
        if len(
            confused := inseparable(
                train.x, np.array(list(map(components, s.track_frequencies)), float)
            )
        ):
            named = as_text([k if k[1:] else k[0] for k in confused.tolist()])
            message = (
                f"the {len(train.y)} training points cannot separate {named} from each other, "
                "from their aliases or from a constant; track fewer, about a cycle or more apart"
            )
            yield Problem(message, key, related=related)

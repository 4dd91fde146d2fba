"""What a run will need, estimated without building anything large."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from specsweep import limits
from specsweep.circuits.gates import reads_input
from specsweep.circuits.lowering import lower
from specsweep.circuits.reuploading import Blueprint, build_circuit
from specsweep.circuits.spectrum import highest_frequency
from specsweep.errors import InputError, Problem
from specsweep.settings import Settings
from specsweep.training.quadrature import rule_size

_SAMPLED_LAYERS = 30
_FEW_QUBITS = 10
# Asking the engine for its register width would import Numba, which takes longer than a plan.
_EXTENSIONS = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
_LANES = 8 if {"AVX512F", "X86_V4"} & set(_EXTENSIONS) else 4


class Size(NamedTuple):
    """Of the circuit as written, and of its light cone once lowered."""

    qubits: int
    gates: float
    parameters: float
    felt_qubits: int
    rotations: float
    mixes: float
    encodings: float
    reach: float  # the highest frequency


def _exact_size(blueprint: Blueprint) -> Size:
    circuit = build_circuit(blueprint)
    program = lower(circuit.light_cone)
    return Size(
        qubits=circuit.n_qubits,
        gates=len(circuit.gates),
        parameters=circuit.n_parameters,
        felt_qubits=program.n_qubits,
        rotations=sum(len(stage.rotations) for stage in program.stages),
        mixes=len(program.stages),
        encodings=sum(reads_input(gate.angle) for gate in circuit.rotations),
        reach=highest_frequency(circuit),
    )


@lru_cache(maxsize=4096)
def _size(blueprint: Blueprint) -> Size:
    """A deep circuit of equal layers grows linearly, once its light cone has stopped widening."""
    has_rows = not isinstance(blueprint.encoding, str) and isinstance(blueprint.encoding[0], tuple)
    if blueprint.circuit or has_rows or blueprint.layer_scales != "constant":
        return _exact_size(blueprint)
    depth = _SAMPLED_LAYERS
    while 3 * depth < blueprint.n_layers:
        near = _exact_size(blueprint._replace(n_layers=depth))
        # The slowest layout, the cascade, takes in a qubit in fewer than n layers.
        if near.felt_qubits == near.qubits or depth >= near.qubits**2:
            far = _exact_size(blueprint._replace(n_layers=2 * depth))
            steps = blueprint.n_layers / depth - 1
            return Size._make(
                a if a == b else a + steps * (b - a) for a, b in zip(near, far, strict=True)
            )
        depth *= 2
    return _exact_size(blueprint)


def size(settings: Settings) -> Size:
    blueprint = settings.blueprint
    if blueprint.n_qubits <= _FEW_QUBITS:  # so cheap that one random layout speaks for the others
        blueprint = blueprint._replace(layout_seed=0)
    return _size(blueprint)


def record_count(settings: Settings) -> int:
    return -(-settings.epochs // settings.eval_every) + 1


def _rule_nodes(s: Settings) -> int | None:
    if s.n_features > 1 or s.engine == "lightning":
        return None
    return rule_size(size(s).reach, s.n_train, s.precision)


def nodes(s: Settings) -> int:
    """How many points a loss over the whole data set evaluates."""
    return _rule_nodes(s) or s.n_train


def host_bytes(s: Settings) -> int:
    """What a run keeps while it trains in a batch."""
    return 100_000 + 100 * s.n_train + 32 * record_count(s) * (len(s.track_frequencies) + 2)


def _memory_parts(s: Settings) -> dict[tuple[str, ...], float]:
    """Bytes, under the settings that decide them."""
    circuit = size(s)
    # The kernel keeps eleven 64-byte registers an amplitude, and one more with tables a mix.
    kernel = (
        0 if s.engine == "lightning" else (704 + 92 * circuit.mixes) * (1 << circuit.felt_qubits)
    )
    if s.engine == "jax":
        kernel = (320 * nodes(s) + 1024 * circuit.mixes) * (1 << circuit.felt_qubits)
    states = kernel + (200 << circuit.qubits) + 3000 * circuit.gates
    tracked = len(s.track_frequencies)
    # A stretch of records is a few million outputs, and a rule's basis has a row for each node.
    outputs = 64 * min(record_count(s) * nodes(s), 2**20)
    points = outputs + s.n_train * (600 + 64 * (_rule_nodes(s) or 0))
    if s.dataset:
        points += 64 * s.n_train * tracked
    return {
        ("circuit",) if s.circuit else ("n_qubits", "n_layers"): states,
        ("epochs", "eval_every", "track_frequencies"): 200 * record_count(s) * (tracked + 1),
        ("dataset", "track_frequencies") if s.dataset else ("n_points",): points,
    }


def memory_bytes(settings: Settings) -> int:
    """Peak memory beyond that of the libraries."""
    return int(sum(_memory_parts(settings).values()))


def too_much_memory(needed: float) -> str | None:
    if needed <= limits.RUN_MEMORY_BYTES:
        return None
    limit = limits.RUN_MEMORY_BYTES // 2**30
    return f"a run would need about {needed / 2**30:,.0f} GiB, past the limit of {limit} GiB"


def check_memory(settings: Settings) -> None:
    parts = _memory_parts(settings)
    if excess := too_much_memory(sum(parts.values())):
        key, *others = keys = max(parts, key=parts.__getitem__)
        message = f"{excess}; change {' or '.join(keys)}"
        raise InputError(Problem(message, key, related=tuple(others)))


def disk_bytes(s: Settings) -> int:
    spectra_and_losses = record_count(s) * (14 * len(s.track_frequencies) + 18)
    return int(18_000 + spectra_and_losses + 44 * s.n_train + 32 * size(s).parameters)


# The constants below are seconds on the machine of docs/performance.md.


def gradient_seconds(s: Settings, points: int, lanes: int = _LANES) -> float:
    """On the numba engine: preparing the angles, then each register of points."""
    circuit = size(s)
    amplitudes = 2.0**circuit.felt_qubits
    out_of_cache = 1 + 0.2 * max(0, circuit.felt_qubits - 10)
    passes = amplitudes * (1.3e-9 * circuit.rotations + 4e-9 * (circuit.mixes + 1)) * out_of_cache
    prepare = 8e-9 * amplitudes * circuit.mixes * out_of_cache + 1e-8 * circuit.gates
    return 4e-6 + prepare + 4e-9 * points + -(-points // lanes) * (passes + 3e-8 * circuit.mixes)


def output_seconds(s: Settings) -> float:
    return 1e-5 + gradient_seconds(s, nodes(s)) / 3


def _lightning_seconds(s: Settings, points: int) -> float:
    """One gradient, with up to 13 qubits' worth of evenly spaced points side by side."""
    circuit = size(s)
    even = s.n_features == s.n_batches == 1 and not s.dataset
    bits = max(0, min((points - 1).bit_length(), 13 - circuit.qubits)) * even
    gates = circuit.gates + bits * circuit.encodings
    return float(
        -(-points >> bits) * (1e-3 + gates * (1e-5 + 1.6e-9 * 2 ** (circuit.qubits + bits)))
    )


def _pass_seconds(s: Settings, points: int) -> float:
    """One gradient on the run's engine."""
    if s.engine == "lightning":
        return _lightning_seconds(s, points)
    if s.engine == "jax":
        return 2e-4 * (s.n_batches > 1) + 10 * gradient_seconds(s, points)
    return gradient_seconds(s, points, _LANES if s.precision == "float64" else 2 * _LANES)


def training_seconds(s: Settings) -> float:
    """With the checks on all points and on lightning.qubit, and writing the tables."""
    whole = _pass_seconds(s, nodes(s))
    epoch = whole if s.n_batches == 1 else s.n_batches * _pass_seconds(s, s.batch_size or 1)
    record = whole / 3 + 3e-7 * len(s.track_frequencies)
    start = 0.008 + 4e-5 * size(s).gates + 4e-10 * s.n_train * (_rule_nodes(s) or 0) ** 2
    if s.engine == "jax":
        start += 2  # compiling
    checks = _pass_seconds(s, s.n_train) * 2 / 3 + 3 * _lightning_seconds(s, 1)
    return start + (s.epochs + 1) * epoch + record_count(s) * record + checks

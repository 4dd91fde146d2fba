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


@lru_cache(maxsize=4096)
def _size(blueprint: Blueprint) -> Size:
    layers = blueprint.n_layers if blueprint.circuit else min(blueprint.n_layers, _SAMPLED_LAYERS)
    circuit = build_circuit(blueprint._replace(n_layers=layers))
    program, growth = lower(circuit.light_cone), (blueprint.n_layers + 1) / (layers + 1)
    return Size(
        qubits=circuit.n_qubits,
        gates=growth * len(circuit.gates),
        parameters=growth * circuit.n_parameters,
        felt_qubits=program.n_qubits,
        rotations=growth * sum(len(stage.rotations) for stage in program.stages),
        mixes=growth * len(program.stages),
        encodings=growth * sum(reads_input(gate.angle) for gate in circuit.rotations),
        reach=growth * highest_frequency(circuit),
    )


def size(settings: Settings) -> Size:
    return _size(settings.blueprint._replace(layout_seed=0))


def record_count(settings: Settings) -> int:
    return -(-settings.epochs // settings.eval_every) + 1


def nodes(s: Settings) -> int:
    """How many points an epoch evaluates."""
    reducible = s.n_features == 1 and s.n_batches == 1 and s.engine != "lightning"
    return (reducible and rule_size(size(s).reach, s.n_train, s.precision)) or s.n_train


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
    points = min(8000 * s.n_train, 10**9) + 64 * s.n_train * tracked * bool(s.dataset)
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
    return 3e-6 + prepare + -(-points // lanes) * (passes + 3e-8 * circuit.mixes)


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


def training_seconds(s: Settings) -> float:
    """With the check on lightning.qubit, and writing the tables."""
    if s.engine == "lightning":
        epoch, start = _lightning_seconds(s, s.n_train), 0.0
    elif s.engine == "jax":
        epoch, start = 10 * gradient_seconds(s, nodes(s)), 2.0
    else:
        lanes, start = _LANES * (1 if s.precision == "float64" else 2), 0.0
        epoch = s.n_batches * gradient_seconds(s, -(-nodes(s) // s.n_batches), lanes)
    recording = record_count(s) * (epoch / 3 + 3e-7 * len(s.track_frequencies))
    return start + 0.008 + 3 * _lightning_seconds(s, 1) + (s.epochs + 1) * epoch + recording

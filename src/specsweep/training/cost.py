"""What a run will need, estimated without building anything large."""

from functools import lru_cache
from typing import NamedTuple

from specsweep import limits
from specsweep.circuits.lowering import lower
from specsweep.circuits.reuploading import Blueprint, build_circuit
from specsweep.errors import InputError, Problem
from specsweep.settings import Settings

_SAMPLED_LAYERS = 30


class Size(NamedTuple):
    """Of the circuit as written, and of its light cone once lowered."""

    qubits: int
    gates: float
    parameters: float
    felt_qubits: int
    rotations: float
    mixes: float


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
    )


def size(settings: Settings) -> Size:
    return _size(settings.blueprint._replace(layout_seed=0))


def record_count(settings: Settings) -> int:
    return -(-settings.epochs // settings.eval_every) + 1


def _memory_parts(s: Settings) -> dict[tuple[str, ...], float]:
    """Bytes, under the settings that decide them."""
    circuit = size(s)
    # The kernel keeps eleven 64-byte registers an amplitude, and one more with tables a mix.
    kernel = (
        0 if s.engine == "lightning" else (704 + 92 * circuit.mixes) * (1 << circuit.felt_qubits)
    )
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


def gradient_seconds(s: Settings, points: int) -> float:
    """On the numba engine."""
    circuit = size(s)
    amplitudes: int = 8 * -(-points // 8) << circuit.felt_qubits
    return 6e-6 + 4e-10 * amplitudes * (circuit.rotations + 2 * circuit.mixes)


def output_seconds(s: Settings) -> float:
    return gradient_seconds(s, s.n_train) / 3


def training_seconds(s: Settings) -> float:
    """Good enough to tell short runs from long ones."""
    circuit = size(s)
    if s.engine == "lightning":
        epoch = circuit.gates * (1e-4 + 5e-9 * (s.n_train << circuit.qubits))
    else:
        epoch = gradient_seconds(s, s.n_train)
    return 0.02 + 1e-4 * circuit.gates + (s.epochs + 2) * epoch

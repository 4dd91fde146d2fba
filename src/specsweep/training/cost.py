"""What a run will need, estimated from its settings without building anything large."""

from specsweep import limits
from specsweep.errors import InputError, Problem
from specsweep.settings import Settings


def record_count(settings: Settings) -> int:
    return -(-settings.epochs // settings.eval_every) + 1


def _gate_count(s: Settings) -> int:
    pairs = s.n_qubits**2 // 2 if s.entanglement == "all_to_all" else s.n_qubits
    listed = 0 if isinstance(s.entanglement, str) else len(s.entanglement)
    return (s.n_layers + 1) * (3 * s.n_qubits + (listed or pairs))


def _stage_count(s: Settings) -> int:
    return (s.n_layers + 1) * (3 if s.entangler == "cz" else 1)


def _memory_parts(s: Settings) -> dict[tuple[str, ...], int]:
    """Bytes, under the settings that decide them."""
    # The kernel keeps eleven 64-byte registers an amplitude, and one more with tables a stage.
    amplitude = 200 if s.engine == "lightning" else 704 + 92 * _stage_count(s)
    rows = record_count(s) * (len(s.track_frequencies) + 1)
    return {
        ("n_qubits", "n_layers"): amplitude * 2**s.n_qubits + 3000 * _gate_count(s),
        ("epochs", "eval_every", "track_frequencies"): 200 * rows,
        ("n_points",): min(8000 * s.n_points, 10**9),
    }


def memory_bytes(settings: Settings) -> int:
    """Peak memory beyond that of the libraries."""
    return sum(_memory_parts(settings).values())


def too_much_memory(needed: int) -> str | None:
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
    spectra_and_losses = record_count(s) * (16 * len(s.track_frequencies) + 18)
    return 15_000 + spectra_and_losses + 44 * s.n_points + 64 * s.n_qubits * (s.n_layers + 1)


def gradient_seconds(s: Settings, points: int) -> float:
    """On the numba engine."""
    amplitudes: int = 8 * -(-points // 8) << s.n_qubits
    return 6e-6 + 5e-10 * float(amplitudes * _stage_count(s) * (s.n_qubits + 2))


def output_seconds(s: Settings) -> float:
    return gradient_seconds(s, s.n_points) / 3


def training_seconds(s: Settings) -> float:
    """Good enough to tell short runs from long ones."""
    if s.engine == "lightning":
        epoch = _gate_count(s) * (1e-4 + 5e-9 * (s.n_points << s.n_qubits))
    else:
        epoch = gradient_seconds(s, s.n_points)
    return 0.02 + 1e-4 * _gate_count(s) + (s.epochs + 2) * epoch

"""Named encodings: the scale by which qubit q multiplies the input."""

from collections.abc import Callable

ENCODINGS: dict[str, Callable[[int], float]] = {
    "constant": lambda qubit: 1.0,
    "linear": lambda qubit: qubit + 1.0,
    "binary": lambda qubit: 2.0**qubit,
    "exponential": lambda qubit: 3.0**qubit,
}


def encoding_scales(encoding: str | tuple[float, ...], n_qubits: int) -> tuple[float, ...]:
    if isinstance(encoding, str):
        return tuple(ENCODINGS[encoding](qubit) for qubit in range(n_qubits))
    return encoding

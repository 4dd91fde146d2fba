"""Observables as text, such as `Z0 Z1` or `0.5 Z0 - 0.5 X1 X2`."""

import re
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from specsweep import values
from specsweep.circuits.gates import PauliTerm

_MOST_DENSE_QUBITS = 8
_PAULIS = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}
_NEEDED = "a Pauli word such as Z0 or Z0 Z1, or a weighted sum such as 0.5 Z0 - 0.5 X1"
_TERM = re.compile(r"([+-])(\d+\.?\d*(?:E[+-]?\d+)?|\.\d+)?((?:[*@]?[XYZ]\d{1,4})+)", re.ASCII)


@lru_cache(maxsize=256)
def parse_observable(text: str) -> tuple[PauliTerm, ...]:
    packed = re.sub(r"\s*([+\-*@XYZ])\s*", r"\1", text.strip().upper())
    packed = packed if packed.startswith(("+", "-")) else f"+{packed}"
    if _TERM.sub("", packed):
        raise values.needs(_NEEDED, text)
    weights: dict[tuple[tuple[int, ...], str], float] = {}
    for sign, size, word in _TERM.findall(packed):
        factors = sorted((int(q), letter) for letter, q in re.findall(r"([XYZ])(\d+)", word))
        key = tuple(q for q, _ in factors), "".join(letter for _, letter in factors)
        if len(set(key[0])) < len(factors):
            raise values.needs("Pauli words that name each qubit once", text)
        weights[key] = values.number(weights.get(key, 0) + float(sign + (size or "1")))
    terms = (PauliTerm(weight, word, qubits) for (qubits, word), weight in sorted(weights.items()))
    if kept := tuple(term for term in terms if term.weight):
        return kept
    raise values.needs("an observable that is not zero", text)


def read_observable(value: Any) -> str:
    """The canonical spelling of an observable."""
    if not isinstance(value, str):
        raise values.needs(_NEEDED, value)
    parts = []
    for weight, word, qubits in parse_observable(value):
        parts.append("-" if weight < 0 else "+")
        if abs(weight) != 1:
            parts.append(values.as_text(abs(weight)))
        parts += [f"{pauli}{qubit}" for pauli, qubit in zip(word, qubits, strict=True)]
    return " ".join(parts).removeprefix("+ ")


@lru_cache(maxsize=64)
def value_range(observable: tuple[PauliTerm, ...]) -> tuple[float, float]:
    """Its extreme eigenvalues, or for a sum on many qubits, bounds on them."""
    qubits = sorted({qubit for term in observable for qubit in term.qubits})
    if len(observable) == 1 or len(qubits) > _MOST_DENSE_QUBITS:
        middle = sum(term.weight for term in observable if not term.word)
        reach = sum(abs(term.weight) for term in observable if term.word)
        return middle - reach, middle + reach
    matrix = np.zeros((2 ** len(qubits),) * 2, complex)
    for weight, word, own in observable:
        letters = dict(zip(own, word, strict=True))
        matrix += weight * reduce(np.kron, (_PAULIS[letters.get(q, "I")] for q in qubits))
    eigenvalues = np.linalg.eigvalsh(matrix).round(12)
    return float(eigenvalues[0]), float(eigenvalues[-1])

"""Observables as text, such as `Z0 Z1` or `0.5 Z0 - 0.5 X1 X2`."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.circuits.channels import word_matrix
from specsweep.circuits.gates import PauliTerm

_MOST_DENSE_QUBITS = 8
_MOST_WORK = 3e8  # terms · outcomes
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


def _apart(observable: tuple[PauliTerm, ...]) -> list[tuple[set[int], list[PauliTerm]]]:
    """Groups of terms that share no qubit with another group."""
    groups: list[tuple[set[int], list[PauliTerm]]] = []
    for term in observable:
        tied = [group for group in groups if not group[0].isdisjoint(term.qubits)]
        groups = [group for group in groups if group[0].isdisjoint(term.qubits)]
        qubits = set(term.qubits).union(*(group[0] for group in tied))
        groups.append((qubits, [term, *(each for group in tied for each in group[1])]))
    return groups


def _extremes(qubits: list[int], terms: list[PauliTerm]) -> Floats:
    middle = sum(term.weight for term in terms if not term.word)
    reach = sum(abs(term.weight) for term in terms if term.word)
    eigenvalues = np.array([middle - reach, middle + reach])
    letters = {pair for term in terms for pair in zip(term.qubits, term.word, strict=True)}
    if len(terms) > 1 and len(letters) == len(qubits) and len(terms) << len(qubits) <= _MOST_WORK:
        outcomes, eigenvalues = np.arange(2 ** len(qubits)), np.zeros(2 ** len(qubits))
        for weight, _, own in terms:  # they all commute
            mask = sum(1 << qubits.index(qubit) for qubit in own)
            eigenvalues += np.where(np.bitwise_count(outcomes & mask) % 2, -weight, weight)
    elif len(terms) > 1 and len(qubits) <= _MOST_DENSE_QUBITS:
        matrix = np.zeros((2 ** len(qubits),) * 2, complex)
        for weight, word, own in terms:
            on = dict(zip(own, word, strict=True))
            matrix += weight * word_matrix("".join(on.get(qubit, "I") for qubit in qubits))
        eigenvalues = np.linalg.eigvalsh(matrix)
    return np.array([eigenvalues.min(), eigenvalues.max()])


@lru_cache(maxsize=64)
def value_range(observable: tuple[PauliTerm, ...]) -> tuple[float, float]:
    """Its extreme eigenvalues, or bounds if terms that do not commute tie many qubits together."""
    ends = sum(
        (_extremes(sorted(qubits), terms) for qubits, terms in _apart(observable)), np.zeros(2)
    )
    low, high = ends.round(12).tolist()
    return low, high

"""Observables as text, such as `Z0 Z1` or `0.5 Z0 - 0.5 X1 X2`."""

import re
from functools import lru_cache
from typing import Any

from specsweep import values
from specsweep.circuits.gates import PauliTerm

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

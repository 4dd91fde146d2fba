"""Observables as text, such as `Z0 Z1`."""

import re
from functools import lru_cache
from typing import Any

from specsweep import values
from specsweep.circuits.gates import PauliTerm

_NEEDED = "a Pauli word such as Z0, X2 or Z0 Z1"


@lru_cache(maxsize=256)
def parse_observable(text: str) -> tuple[PauliTerm, ...]:
    if not re.fullmatch(r"(\s*[XYZ][0-9]{1,4})+\s*", text.upper()):
        raise values.needs(_NEEDED, text)
    factors = sorted((int(q), letter) for letter, q in re.findall(r"([XYZ])(\d+)", text.upper()))
    qubits = tuple(qubit for qubit, _ in factors)
    if len(set(qubits)) < len(qubits):
        raise values.needs("a Pauli word that names each qubit once", text)
    return (PauliTerm(1.0, "".join(letter for _, letter in factors), qubits),)


def read_observable(value: Any) -> str:
    """The canonical spelling of an observable."""
    if not isinstance(value, str):
        raise values.needs(_NEEDED, value)
    (term,) = parse_observable(value)
    return " ".join(f"{letter}{q}" for letter, q in zip(term.word, term.qubits, strict=True))

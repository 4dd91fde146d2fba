"""How an observable is read from shots: in which bases, and with what outcomes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.gates import PauliTerm
from specsweep.errors import InputError, Problem

_MOST_INDEPENDENT = 6
_MOST_WORDS = 100


class Basis(NamedTuple):
    """Words that agree on each qubit, and so come from the same shots.

    r independent ones have 2^r outcomes, whose chances follow from the means of all their products.
    """

    products: list[PauliTerm]
    signs: Floats  # (outcomes, products)
    values: Floats  # of the words' weighted sum, for each outcome

    def estimate(self, means: Floats, shots: int, generator: np.random.Generator) -> Floats:
        """`means` has the products' exact means along its first axis."""
        if len(means) == 1:  # the same law, drawn sooner
            share = generator.binomial(shots, np.clip((1 + means[0]) / 2, 0, 1)) / shots
            return np.asarray(self.values[0] * (2 * share - 1))
        weights = np.maximum(1 + np.moveaxis(means, 0, -1) @ self.signs.T, 0)
        counts = generator.multinomial(shots, weights / weights.sum(axis=-1, keepdims=True))
        return np.asarray(counts @ self.values / shots)


def _too_many() -> InputError:
    message = (
        f"can be drawn for up to {_MOST_INDEPENDENT} independent Pauli words in one basis, and "
        f"{_MOST_WORDS} products of them in all; choose a simpler observable"
    )
    return InputError(Problem(message, "shots", related=("observable", "circuit")))


def _basis(letters: dict[int, str], terms: list[PauliTerm]) -> Basis:
    supports: list[frozenset[int]] = [frozenset()]
    for term in terms:
        if frozenset(term.qubits) not in supports:
            supports += [support.symmetric_difference(term.qubits) for support in supports]
        if len(supports) > 2**_MOST_INDEPENDENT:
            raise _too_many()
    index = np.arange(len(supports))
    signs = (-1.0) ** np.bitwise_count(index[:, None] & index)
    values = sum(term.weight * signs[:, supports.index(frozenset(term.qubits))] for term in terms)
    products = [
        PauliTerm(1.0, "".join(letters[qubit] for qubit in qubits), tuple(qubits))
        for qubits in map(sorted, supports[1:])
    ]
    return Basis(products, signs[:, 1:], np.asarray(values))


@lru_cache(maxsize=64)
def bases_of(observable: tuple[PauliTerm, ...]) -> list[Basis]:
    """Each word joins the first basis that it fits. A constant needs none."""
    groups: list[tuple[dict[int, str], list[PauliTerm]]] = []
    for term in (term for term in observable if term.word):
        own = dict(zip(term.qubits, term.word, strict=True))
        for letters, terms in groups:
            if all(letters.get(qubit, letter) == letter for qubit, letter in own.items()):
                letters.update(own)
                terms.append(term)
                break
        else:
            groups.append((own, [term]))
        if len(groups) > _MOST_WORDS:
            raise _too_many()
    bases = [_basis(*group) for group in groups]
    if sum(len(basis.products) for basis in bases) > _MOST_WORDS:
        raise _too_many()
    return bases

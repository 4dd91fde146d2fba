"""Named entanglement layouts: the (control, target) pairs of one block on n qubits."""

from collections.abc import Callable, Sequence
from itertools import combinations

from specsweep.randomness import stream

type Pairs = Sequence[tuple[int, int]]


def _ladder(n: int, block: int) -> list[tuple[int, int]]:
    return [(qubit, qubit + 1) for qubit in range(n - 1)]


def _ring(n: int, block: int) -> Pairs:
    if n <= 2:  # closing the ring would join the same two qubits again
        return _ladder(n, block)
    return [*_ladder(n, block), (n - 1, 0)]


LAYOUTS: dict[str, Callable[[int, int], Pairs]] = {
    "none": lambda n, block: [],
    "ladder": _ladder,
    "ring": _ring,
    "cascade": lambda n, block: [(block % (n - 1), block % (n - 1) + 1)],
    "cascade_looped": lambda n, block: [(block % n, (block + 1) % n)],
    "all_to_all": lambda n, block: list(combinations(range(n), 2)),
}

ENTANGLERS = {"cnot": "CNOT", "cz": "CZ"}


def entangled_pairs(layout: str | Pairs, n_qubits: int, block: int) -> Pairs:
    return LAYOUTS[layout](n_qubits, block) if isinstance(layout, str) else layout


def random_pairs(n_qubits: int, block: int, count: int, seed: int) -> Pairs:
    """Each block draws its own. A larger count keeps the pairs of a smaller one."""
    draws = stream(seed, "layout", block).integers(n_qubits * (n_qubits - 1), size=count).tolist()
    return [
        (draw % n_qubits, (draw % n_qubits + 1 + draw // n_qubits) % n_qubits) for draw in draws
    ]

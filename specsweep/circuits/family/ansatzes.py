"""Named ansatzes: the gates of one trainable block on n qubits.

sim1 … sim19 are the circuits of Sim, Johnson and Aspuru-Guzik (2019), who draw them on 4 qubits.
Other widths keep their counts of gates and parameters, except where a comment below says why not.
"""

from collections.abc import Callable, Sequence
from itertools import permutations
from math import gcd

from specsweep.circuits.family.entanglement import LAYOUTS
from specsweep.circuits.gates import Clifford, Gate, Monomial, Rotation

# Steps are separated by commas. Each applies its gates at one place after another, and names the
# places after an @ unless they are all the qubits. Every rotation takes a new parameter.
ANSATZES: dict[str, str] = {
    "ry_rx": "RY RX",
    "rot": "RZ RY RZ",
    "strongly_entangling": "RZ RY RZ, CNOT @ widening_ring",
    "basic_entangler": "RX, CNOT @ ring",
    "sim1": "RX, RZ",
    "sim2": "RX, RZ, CNOT @ chain",
    "sim3": "RX, RZ, CRZ @ chain",
    "sim4": "RX, RZ, CRX @ chain",
    "sim5": "RX, RZ, CRZ @ all_pairs, RX, RZ",
    "sim6": "RX, RZ, CRX @ all_pairs, RX, RZ",
    "sim7": "RX, RZ, CRZ @ even_pairs, RX, RZ, CRZ @ odd_pairs",
    "sim8": "RX, RZ, CRX @ even_pairs, RX, RZ, CRX @ odd_pairs",
    "sim9": "Hadamard, CZ @ chain, RX",
    "sim10": "RY @ first_block, CZ @ ring, RY",
    "sim11": "RY, RZ, CNOT @ even_pairs, RY @ inner, RZ @ inner, CNOT @ odd_pairs",
    "sim12": "RY, RZ, CZ @ even_pairs, RY @ inner, RZ @ inner, CZ @ odd_pairs",
    "sim13": "RY, CRZ @ cycle_1, RY, CRZ @ cycle_3",
    "sim14": "RY, CRX @ cycle_1, RY, CRX @ cycle_3",
    "sim15": "RY, CNOT @ cycle_1, RY, CNOT @ cycle_3",
    "sim16": "RX, RZ, CRZ @ even_pairs, CRZ @ odd_pairs",
    "sim17": "RX, RZ, CRX @ even_pairs, CRX @ odd_pairs",
    "sim18": "RX, RZ, CRZ @ cycle_1",
    "sim19": "RX, RZ, CRX @ cycle_1",
}

OWN_ENTANGLERS = frozenset(ANSATZES) - {"ry_rx", "rot"}


def _chain(n: int, block: int) -> list[tuple[int, int]]:
    return [(qubit + 1, qubit) for qubit in reversed(range(n - 1))]


def _cycle(n: int, reach: int) -> list[tuple[int, int]]:
    """From the last qubit, each control is the next gate's target, until the cycle closes."""
    if reach % n == 0:  # a qubit cannot control itself
        return []
    controls = ((n - 1 - step * reach) % n for step in range(n // gcd(n, reach)))
    return [(control, (control + reach) % n) for control in controls]


def _widening_ring(n: int, block: int) -> list[tuple[int, int]]:
    return [(qubit, (qubit + 1 + block % (n - 1)) % n) for qubit in range(n) if n > 1]


_PLACES: dict[str, Callable[[int, int], Sequence[tuple[int, ...]]]] = {
    "": lambda n, block: [(qubit,) for qubit in range(n)],
    "inner": lambda n, block: [(qubit,) for qubit in range(1, n - 1)],
    "first_block": lambda n, block: [(qubit,) for qubit in range(n) if block == 0],
    "chain": _chain,
    "even_pairs": lambda n, block: [pair for pair in _chain(n, block) if pair[1] % 2 == 0],
    "odd_pairs": lambda n, block: [pair for pair in _chain(n, block) if pair[1] % 2 == 1],
    "all_pairs": lambda n, block: list(permutations(reversed(range(n)), 2)),
    "ring": LAYOUTS["ring"],  # one gate on two qubits, where a second CZ would undo the first
    "widening_ring": _widening_ring,
    "cycle_1": lambda n, block: _cycle(n, 1),
    "cycle_3": lambda n, block: _cycle(n, 3),
}


def block_gates(
    name: str, n_qubits: int, block: int, first_parameter: int
) -> tuple[list[Gate], int]:
    """One block's gates, and how many parameters they take from `first_parameter` on."""
    gates: list[Gate] = []
    count = 0
    for step in ANSATZES[name].split(", "):
        kinds, _, places = step.partition(" @ ")
        for qubits in _PLACES[places](n_qubits, block):
            for kind in kinds.split():
                if kind.startswith(("R", "CR")):
                    angle = (Monomial(1.0, first_parameter + count),)
                    gates.append(Rotation(kind[-1], qubits[-1:], angle, qubits[:-1]))
                    count += 1
                else:
                    gates.append(Clifford(kind, qubits))
    return gates, count

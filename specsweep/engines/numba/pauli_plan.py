"""A program in the Pauli basis as flat arrays, with the order of its work and where its states go.

The circuit is a chain of linear maps from the number 1 to the number f. Its gradient needs the
state before each trained block, and channels cannot be undone, so those states are kept. If they
outgrow `KEPT_BYTES`, only some are, and the others are worked out again on the way back.
"""

import math
from collections.abc import Container, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from specsweep.arrays import Floats, Integers
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.pauli_lowering import (
    Block,
    Local,
    PauliProgram,
    initial_indices,
    mix_matrix,
)
from specsweep.engines.numba import KEPT_BYTES
from specsweep.engines.numba.simd import REGISTER_BYTES

MIX, BLOCK, BLOCK_BACK, BLOCK_GRADIENT, READ = range(5)
ONE = 0
"""The row that holds the number 1."""
_PADDING = 10  # rows between states, which would otherwise compete for the same lines of cache


class ChainTables(NamedTuple):
    terms: AngleTable  # one row a turn
    fixed: Floats  # (matrices, 3, 4): for each block, one more than it has turns
    first_turns: Integers  # (blocks + 1,)
    is_unital: Any  # (blocks,)
    # The entries of all mixes. A mix has one for each row in order, and then its further ones.
    rows: Any
    columns: Any
    factors: Floats


class Link(NamedTuple):
    """A mix has the range of its entries, and a block its number and its qubit's stride."""

    kind: int
    first: int
    second: int
    size: int


class _Chain:
    def __init__(self, program: PauliProgram) -> None:
        self.blocks: list[Block] = []
        self.entries: list[tuple[Any, Any, Floats]] = []
        self.links: list[tuple[Link, Link]] = []  # forwards and backwards
        self._n_entries = 0

        @cache
        def mix(maps: tuple[Local, ...], before: int, after: int) -> tuple[Link, Link]:
            return self._both_ways(mix_matrix(maps, before)[: 4**after])

        widths = [*(stage.n_qubits for stage in program.stages), program.n_read]
        start = dict.fromkeys(initial_indices(widths[0]), 1.0)
        self.links.append(self._both_ways(_row(start, widths[0]).T))
        for stage, after in zip(program.stages, widths[1:], strict=True):
            for qubit, block in stage.blocks.items():
                link = Link(BLOCK, len(self.blocks), 4**qubit, 4**stage.n_qubits)
                back = BLOCK_GRADIENT if block.is_trained else BLOCK_BACK
                self.links.append((link, link._replace(kind=back)))
                self.blocks.append(block)
            if stage.mix or after < stage.n_qubits:
                self.links.append(mix(stage.mix, stage.n_qubits, after))
        self.links.append(self._both_ways(_row(program.readout, program.n_read)))

    def _both_ways(self, matrix: Any) -> tuple[Link, Link]:
        return self._mix(matrix), self._mix(matrix.T)

    def _mix(self, matrix: Any) -> Link:
        entries, size = matrix.tocsr().tocoo(), matrix.shape[0]
        leads = np.diff(entries.row, prepend=-1) > 0
        columns, factors = np.zeros(size, int), np.zeros(size)
        columns[entries.row[leads]] = entries.col[leads]
        factors[entries.row[leads]] = entries.data[leads]
        self.entries.append((np.arange(size), columns, factors))
        self.entries.append((entries.row[~leads], entries.col[~leads], entries.data[~leads]))
        first = self._n_entries
        self._n_entries += size + int(np.sum(~leads))
        return Link(MIX, first, self._n_entries, size)

    def tables(self) -> ChainTables:
        angles = (angle for block in self.blocks for angle in block.angles)
        fixed = [matrix[1:] for block in self.blocks for matrix in block.fixed]
        rows, columns, factors = map(np.concatenate, zip(*self.entries, strict=True))
        return ChainTables(
            terms=AngleTable.of(enumerate(angles)),
            fixed=np.array(fixed).reshape(-1, 3, 4),
            first_turns=np.cumsum([0, *(len(block.angles) for block in self.blocks)]),
            is_unital=np.array([block.is_unital for block in self.blocks], bool),
            rows=rows.astype(np.uint32),
            columns=columns.astype(np.uint32),
            factors=factors,
        )


def _row(weights: dict[int, float], n_qubits: int) -> Any:
    places = np.zeros(len(weights), int), np.array(list(weights), int)
    return sparse.csr_array((list(weights.values()), places), (1, 4**n_qubits))


class _Schedule:
    """Instructions are a link, the first row of its source, and that of its target."""

    def __init__(self, links: list[tuple[Link, Link]], state_rows: int) -> None:
        self.instructions: list[tuple[int, ...]] = []
        self.n_rows = ONE + 1
        self._links, self._state_rows = links, state_rows + _PADDING
        self._free: list[int] = []
        self._inputs: dict[int, int] = {}  # the states that are kept, by the link that takes them

    def _take(self) -> int:
        if self._free:
            return self._free.pop()
        self.n_rows += self._state_rows
        return self.n_rows - self._state_rows

    def _release(self, state: int) -> None:
        if state != ONE:
            self._free.append(state)

    def _step(self, link: Link, state: int, *, keep: bool) -> int:
        target = self._take() if keep or link.kind == MIX else state
        self.instructions.append((*link, state, target))
        if target != state and not keep:
            self._release(state)
        return target

    def _forwards(self, places: Iterable[int], state: int, kept: Container[int]) -> int:
        for place in places:
            if place in kept:
                self._inputs[place] = state
            state = self._step(self._links[place][0], state, keep=place in kept)
        return state

    def outputs(self, kept: Container[int] = ()) -> None:
        end = self._forwards(range(len(self._links)), ONE, kept)
        self.instructions.append((READ, 0, 0, 1, end, end))
        self._release(end)

    def gradient(self, room: int) -> None:
        """`room` is the number of states that may be kept without a second thought."""
        trained = [at for at, (_, back) in enumerate(self._links) if back.kind == BLOCK_GRADIENT]
        length = max(room, math.isqrt(len(trained)) + 1)
        self.outputs({*trained[::length], *trained[(len(trained) - 1) // length * length :]})
        adjoint, are_trained = ONE, set(trained)
        for place in reversed(range(min(trained, default=len(self._links)), len(self._links))):
            back = self._links[place][1]
            if place not in are_trained:
                adjoint = self._step(back, adjoint, keep=False)
                continue
            if place not in self._inputs:
                start = max(self._inputs)
                again = self._forwards(range(start, place), self._inputs[start], are_trained)
                self._inputs[place] = again
            self.instructions.append((*back, self._inputs[place], adjoint))
            self._release(self._inputs.pop(place))


class Itinerary(NamedTuple):
    tables: ChainTables
    forwards: Integers
    there_and_back: Integers
    n_rows: int

    @classmethod
    def of(cls, program: PauliProgram) -> Itinerary:
        chain, size = _Chain(program), 4**program.n_qubits
        short, long = _Schedule(chain.links, size), _Schedule(chain.links, size)
        short.outputs()
        long.gradient(room=KEPT_BYTES // (size * REGISTER_BYTES))
        instructions = np.array(short.instructions), np.array(long.instructions)
        return cls(chain.tables(), *instructions, max(short.n_rows, long.n_rows))

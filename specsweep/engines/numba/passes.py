"""Single passes over the states of one tile of points.

A state is a run of rows in `work`, named by its first row: amplitude i has its real part in row
2i and its imaginary part in the next. ψ is the circuit's state and λ the adjoint state. A qubit
is named by its step, which is the number of rows between the amplitudes that it tells apart.

A rotation is applied with its cosine left out, as [[1, −t], [t, 1]]: one multiply-add a
component. Rounding errors are relative, so that is as accurate as the full form at any angle.
"""

from typing import Any

from specsweep.engines.numba.simd import Rows, Vector, load, parity, routine, splat, store

type Four = tuple[Vector, Vector, Vector, Vector]
type Three = tuple[Any, Any, Any]


@routine
def get(work: Rows, state: int, i: int) -> tuple[Vector, Vector]:
    return load(work, state + 2 * i), load(work, state + 2 * i + 1)


@routine
def put(work: Rows, state: int, i: int, value: tuple[Vector, Vector]) -> None:
    store(work, state + 2 * i, value[0])
    store(work, state + 2 * i + 1, value[1])


@routine
def times(a: tuple[Vector, Vector], b: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@routine
def over(a: tuple[Vector, Vector], b: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
    """a times the conjugate of b."""
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]


@routine
def fill(work: Rows, first: int, count: int, value: float) -> None:
    for row in range(first, first + count):
        store(work, row, splat(work, value))


@routine
def rescale(work: Rows, state: int, dim: int, factor: Vector) -> None:
    for row in range(state, state + 2 * dim):
        store(work, row, load(work, row) * factor)


@routine
def _turned(u: Vector, v: Vector, t: Vector) -> tuple[Vector, Vector]:
    return u - t * v, v + t * u


@routine
def _four(work: Rows, row: int, low: int, high: int) -> Four:
    return (
        load(work, row),
        load(work, row + low),
        load(work, row + high),
        load(work, row + high + low),
    )


@routine
def _put_four(work: Rows, row: int, low: int, high: int, four: Four) -> None:
    store(work, row, four[0])
    store(work, row + low, four[1])
    store(work, row + high, four[2])
    store(work, row + high + low, four[3])


@routine
def _turned_four(four: Four, t_low: Vector, t_high: Vector) -> Four:
    (a, b), (c, d) = _turned(four[0], four[1], t_low), _turned(four[2], four[3], t_low)
    (a, c), (b, d) = _turned(a, c, t_high), _turned(b, d, t_high)
    return a, b, c, d


@routine
def _with_zero_at(k: int, bit: int) -> int:
    """The k-th index in which `bit` is clear."""
    return k + (k & -bit)


@routine
def rotate_one(work: Rows, first: int, rows: int, step: int, t: Vector) -> None:
    for k in range(0, rows >> 1, 2):
        start = first + _with_zero_at(k, step)
        for row in range(start, start + 2):
            u, v = _turned(load(work, row), load(work, row + step), t)
            store(work, row, u)
            store(work, row + step, v)


@routine
def rotate_in_full(work: Rows, first: int, rows: int, step: int, cos: Vector, sin: Vector) -> None:
    """With its cosine, for where that differs from lane to lane."""
    for k in range(0, rows >> 1, 2):
        start = first + _with_zero_at(k, step)
        for row in range(start, start + 2):
            u, v = times((load(work, row), load(work, row + step)), (cos, sin))
            store(work, row, u)
            store(work, row + step, v)


@routine
def rotate_two(
    work: Rows, first: int, rows: int, low: int, high: int, t_low: Vector, t_high: Vector
) -> None:
    for k in range(0, rows >> 2, 2):
        start = first + _with_zero_at(_with_zero_at(k, low), high)
        for part in range(2):
            four = _turned_four(_four(work, start + part, low, high), t_low, t_high)
            _put_four(work, start + part, low, high, four)


@routine
def rotate_three(work: Rows, first: int, rows: int, steps: Three, t: Three) -> None:
    low, middle, high = steps
    for k in range(0, rows >> 3, 2):
        start = first + _with_zero_at(_with_zero_at(_with_zero_at(k, low), middle), high)
        for part in range(2):
            row = start + part
            a, b, c, d = _turned_four(_four(work, row, low, middle), t[0], t[1])
            e, f, g, h = _turned_four(_four(work, row + high, low, middle), t[0], t[1])
            (a, e), (b, f) = _turned(a, e, t[2]), _turned(b, f, t[2])
            (c, g), (d, h) = _turned(c, g, t[2]), _turned(d, h, t[2])
            _put_four(work, row, low, middle, (a, b, c, d))
            _put_four(work, row + high, low, middle, (e, f, g, h))


@routine
def _overlaps(dual: Four, own: Four) -> tuple[Vector, Vector]:
    (p, q, r, s), (a, b, c, d) = dual, own
    return q * a - p * b + s * c - r * d, r * a - p * c + s * b - q * d


@routine
def _dot(a: Four, b: Four) -> Vector:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@routine
def overlap_one(work: Rows, psi: int, adjoint: int, rows: int, step: int) -> Vector:
    """Re⟨λ|−iY|ψ⟩ for one qubit, which is the derivative by its rotation."""
    total = splat(work, 0.0)
    for k in range(0, rows >> 1, 2):
        row = _with_zero_at(k, step)
        dual, own = _four(work, adjoint + row, step, 1), _four(work, psi + row, step, 1)
        total = total + _overlaps(dual, own)[0]
    return total


@routine
def overlap_two(
    work: Rows, psi: int, adjoint: int, rows: int, low: int, high: int
) -> tuple[Vector, Vector]:
    by_low = by_high = splat(work, 0.0)
    for k in range(0, rows >> 2, 2):
        start = _with_zero_at(_with_zero_at(k, low), high)
        for part in range(2):
            row = start + part
            both = _overlaps(
                _four(work, adjoint + row, low, high), _four(work, psi + row, low, high)
            )
            by_low, by_high = by_low + both[0], by_high + both[1]
    return by_low, by_high


@routine
def overlap_three(work: Rows, psi: int, adjoint: int, rows: int, steps: Three) -> Three:
    low, middle, high = steps
    by_low = by_middle = by_high = splat(work, 0.0)
    for k in range(rows >> 3):
        row = _with_zero_at(_with_zero_at(_with_zero_at(k, low), middle), high)
        lower, upper = (
            _four(work, psi + row, low, middle),
            _four(work, psi + row + high, low, middle),
        )
        dual = _four(work, adjoint + row, low, middle)
        first, across = _overlaps(dual, lower), _dot(dual, upper)
        dual = _four(work, adjoint + row + high, low, middle)
        second = _overlaps(dual, upper)
        by_low, by_middle = by_low + (first[0] + second[0]), by_middle + (first[1] + second[1])
        by_high = by_high + (_dot(dual, lower) - across)
    return by_low, by_middle, by_high


@routine
def extend_phases(work: Rows, table: int, size: int, mask: int, cos: Vector, sin: Vector) -> int:
    """Multiply a table of phases by e^{±iφ}, the sign being the parity under `mask`.

    The table repeats after `size` entries and grows only as far as the mask needs, so a phase
    on each of n qubits costs two passes in all. Returns the new size.
    """
    grown = size
    while grown <= mask:
        grown <<= 1
    for i in range(grown - 1, -1, -1):
        value = get(work, table, i & (size - 1))
        turned = over(value, (cos, sin)) if parity(i & mask) else times(value, (cos, sin))
        put(work, table, i, turned)
    return grown


@routine
def walsh_transform_rows(rows: Rows, first: int, last: int, dim: int) -> None:
    """`scalars.walsh_transform` in every lane at once."""
    bit = 1
    while bit < dim:
        for k in range((last - first) >> 1):
            low = first + _with_zero_at(k, bit)
            u, v = load(rows, low), load(rows, low + bit)
            store(rows, low, u + v)
            store(rows, low + bit, u - v)
        bit <<= 1


@routine
def signed_sum(work: Rows, first: int, dim: int, mask: int) -> Vector:
    """Σ_i (−1)^|i & mask| · row i"""
    total, top = splat(work, 0.0), 1
    while 2 * top <= mask:
        top <<= 1
    for k in range(dim >> 1):
        i = _with_zero_at(k, top)
        odd = top if parity(i & mask) else 0
        total = total + (load(work, first + i + odd) - load(work, first + i + top - odd))
    return total

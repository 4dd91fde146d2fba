"""Single passes over the states of one tile of points, forwards and backwards.

A state is a run of rows in `work`, named by its first row: amplitude i has its real part in row
2i and its imaginary part in the next. ψ is the circuit's state and λ the adjoint state.

A rotation is applied with its cosine left out, as [[1, −t], [t, 1]]: one multiply-add a
component. Rounding errors are relative, so that is as accurate as the full form at any angle.
"""

from specsweep.engines.numba.simd import Rows, Vector, load, parity, routine, splat, store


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
def _turn_two(work: Rows, row: int, step: int, t: Vector) -> tuple[Vector, Vector]:
    u, v = load(work, row), load(work, row + step)
    u, v = u - t * v, v + t * u
    store(work, row, u)
    store(work, row + step, v)
    return u, v


@routine
def _turn_four(
    work: Rows, row: int, low: int, high: int, t_low: Vector, t_high: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    a, b = load(work, row), load(work, row + low)
    c, d = load(work, row + high), load(work, row + high + low)
    a, b, c, d = a - t_low * b, b + t_low * a, c - t_low * d, d + t_low * c
    a, b, c, d = a - t_high * c, b - t_high * d, c + t_high * a, d + t_high * b
    store(work, row, a)
    store(work, row + low, b)
    store(work, row + high, c)
    store(work, row + high + low, d)
    return a, b, c, d


@routine
def _with_zero_at(k: int, bit: int) -> int:
    """The k-th index in which `bit` is clear."""
    return k + (k & -bit)


@routine
def rotate_one(work: Rows, psi: int, dim: int, bit: int, t: Vector) -> None:
    for k in range(dim >> 1):
        row = psi + 2 * _with_zero_at(k, bit)
        _turn_two(work, row, 2 * bit, t)
        _turn_two(work, row + 1, 2 * bit, t)


@routine
def rotate_two(
    work: Rows, psi: int, dim: int, low: int, high: int, t_low: Vector, t_high: Vector
) -> None:
    for k in range(dim >> 2):
        row = psi + 2 * _with_zero_at(_with_zero_at(k, low), high)
        _turn_four(work, row, 2 * low, 2 * high, t_low, t_high)
        _turn_four(work, row + 1, 2 * low, 2 * high, t_low, t_high)


@routine
def undo_one(work: Rows, psi: int, adjoint: int, dim: int, bit: int, t: Vector) -> Vector:
    """Rotate ψ and λ by the given (negated) tangent, and return Re⟨λ|−iY|ψ⟩."""
    total = splat(work, 0.0)
    for k in range(dim >> 1):
        row = 2 * _with_zero_at(k, bit)
        a, b = _turn_two(work, psi + row, 2 * bit, t)
        p, q = _turn_two(work, adjoint + row, 2 * bit, t)
        c, d = _turn_two(work, psi + row + 1, 2 * bit, t)
        r, s = _turn_two(work, adjoint + row + 1, 2 * bit, t)
        total = total + (q * a - p * b + s * c - r * d)
    return total


@routine
def undo_two(
    work: Rows, psi: int, adjoint: int, dim: int, low: int, high: int, t_low: Vector, t_high: Vector
) -> tuple[Vector, Vector]:
    """As `undo_one` for two qubits, whose generators commute with both rotations."""
    by_low = by_high = splat(work, 0.0)
    for k in range(dim >> 1):
        row = _with_zero_at(_with_zero_at(k, 2 * low), 2 * high)
        a, b, c, d = _turn_four(work, psi + row, 2 * low, 2 * high, t_low, t_high)
        p, q, r, s = _turn_four(work, adjoint + row, 2 * low, 2 * high, t_low, t_high)
        by_low = by_low + (q * a - p * b + s * c - r * d)
        by_high = by_high + (r * a - p * c + s * b - q * d)
    return by_low, by_high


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

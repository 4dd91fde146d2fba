"""Scalar routines that prepare an evaluation's angles."""

import math

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.numba.simd import Rows, fused_multiply_add, routine

_HALF_PI_REMAINDER = 6.123233995736766e-17  # π/2 − float(π/2)
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))


@routine
def cos_sin(angles: Floats, cos: Rows, sin: Rows, count: int) -> None:
    """Cosines and sines to rounding for |angle| < 1e14, in a loop that vectorises, unlike libm."""
    for i in range(count):
        quarters = np.rint(angles[i] * (2 / math.pi))
        rest = fused_multiply_add(-quarters, math.pi / 2, angles[i])
        rest = fused_multiply_add(-quarters, _HALF_PI_REMAINDER, rest)
        c = s = 0.0
        for k in range(len(_COSINE)):
            c = c * (rest * rest) + _COSINE[k]
            s = s * (rest * rest) + _SINE[k]
        s *= rest
        quadrant = quarters - 4 * np.rint(quarters / 4)  # −2 … 2
        quadrant_cos, quadrant_sin = 1 - abs(quadrant), quadrant * (2 - abs(quadrant))
        cos[i] = c * quadrant_cos - s * quadrant_sin
        sin[i] = s * quadrant_cos + c * quadrant_sin


@routine
def walsh_transform(values: Floats, first: int, last: int, dim: int) -> None:
    """In each run of `dim` values from `first` to `last`: v[i] ← Σ_mask (−1)^|i & mask| v[mask].

    This turns angles on products of Zs into a phase for each basis state, and being its own
    transpose, turns derivatives back.
    """
    bit = 1
    while bit < dim:
        if bit < 16:  # too short a stretch to vectorise, so one flat loop is quicker
            for k in range((last - first) >> 1):
                at = np.uintp(first + k + (k & -bit))  # unsigned indices skip the wraparound test
                to = at + np.uintp(bit)
                values[at], values[to] = values[at] + values[to], values[at] - values[to]
        else:
            for start in range(first, last, 2 * bit):
                low, high = values[start : start + bit], values[start + bit : start + 2 * bit]
                for i in range(bit):
                    low[i], high[i] = low[i] + high[i], low[i] - high[i]
        bit <<= 1

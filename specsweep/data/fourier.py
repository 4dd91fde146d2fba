"""Spectra over irregular points: the least-squares fit of a trend and of each sinusoid.

With v ≈ c₀ + trend + Σ_k (c_k e^{2πik·x} + conjugate) and no trend, this is the DFT wherever the
points are a full grid. Frequencies are arrays of shape (count, features).
"""

import numpy as np

from specsweep.arrays import Complexes, Floats

_LEAST_SINGULAR_VALUE = 0.1  # so the fit amplifies noise at most ten times more than a grid does


def waves(x: Floats, frequencies: Floats) -> Floats:
    """The cosines, then the sines."""
    angles = 2 * np.pi * x @ frequencies.T
    return np.hstack([np.cos(angles), np.sin(angles)])


def polynomials(x: Floats, degree: int) -> Floats:
    """Each feature's Legendre polynomials from the first degree, less their means over x."""
    across = 2 * (x - x.min(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-300) - 1
    columns = np.polynomial.legendre.legvander(across, degree)[..., 1:].reshape(len(x), -1)
    centred: Floats = columns - columns.mean(axis=0)
    return centred


def _basis(x: Floats, frequencies: Floats, trend: int) -> Floats:
    """A constant and what the trend leaves of the waves. On a full grid columns have length 1."""
    moving = waves(x, frequencies)
    if trend and len(frequencies):
        slow = polynomials(x, trend)
        moving -= slow @ np.linalg.lstsq(slow.T @ slow, slow.T @ moving)[0]
    basis: Floats = np.hstack([np.full((len(x), 1), 0.5**0.5), moving]) * np.sqrt(2 / len(x))
    return basis


def fitting_operator(x: Floats, frequencies: Floats, trend: int) -> Complexes:
    """values @ operator gives c at each frequency. `trend` is the degree of the polynomial."""
    moving = frequencies.any(axis=1)
    inverse = np.linalg.pinv(_basis(x, frequencies[moving], trend)) / np.sqrt(len(x))
    cos, sin = np.split(inverse[1:], 2)
    operator = np.tile(inverse[0].astype(complex), (len(frequencies), 1))
    operator[moving] = (cos - 1j * sin) / np.sqrt(2)
    return operator.T


def inseparable(
    x: Floats, frequencies: Floats, trend: int, least: float = _LEAST_SINGULAR_VALUE
) -> Floats:
    """Frequencies that these points confuse with each other or with the trend, if any."""
    moving = frequencies[frequencies.any(axis=1)]
    if 2 * len(moving) + 1 > len(x):
        return moving
    basis = _basis(x, moving, trend)
    values, vectors = np.linalg.eigh(basis.T @ basis)
    if values[0] >= least**2:
        return moving[:0]
    blame = np.hypot(*np.split(vectors[1:, 0], 2))
    confused: Floats = moving[blame > 0.3 * blame.max()]
    return confused

"""Spectra over irregular points: the least-squares fit of a constant and of each sinusoid.

With v ≈ c₀ + Σ_k (c_k e^{2πik·x} + conjugate), this is the DFT wherever the points are a full grid.
Frequencies are arrays of shape (count, features).
"""

import numpy as np

from specsweep.arrays import Complexes, Floats

_LEAST_SINGULAR_VALUE = 0.1  # so the fit amplifies noise at most ten times more than a grid does
_MOST_STRONG = 8
_WEAKEST_SHARE = 0.1


def _basis(x: Floats, frequencies: Floats) -> Floats:
    """A constant, the cosines and the sines, with columns of length 1 on a full grid."""
    angles = 2 * np.pi * x @ frequencies.T
    columns = [np.full((len(x), 1), 0.5**0.5), np.cos(angles), np.sin(angles)]
    basis: Floats = np.hstack(columns) * np.sqrt(2 / len(x))
    return basis


def fitting_operator(x: Floats, frequencies: Floats) -> Complexes:
    """values @ operator gives c at each frequency."""
    moving = frequencies.any(axis=1)
    inverse = np.linalg.pinv(_basis(x, frequencies[moving])) / np.sqrt(len(x))
    cos, sin = np.split(inverse[1:], 2)
    operator = np.tile(inverse[0].astype(complex), (len(frequencies), 1))
    operator[moving] = (cos - 1j * sin) / np.sqrt(2)
    return operator.T


def inseparable(x: Floats, frequencies: Floats) -> Floats:
    """Frequencies that these points confuse with each other or with a constant, if any."""
    moving = frequencies[frequencies.any(axis=1)]
    if 2 * len(moving) + 1 > len(x):
        return moving
    basis = _basis(x, moving)
    values, vectors = np.linalg.eigh(basis.T @ basis)
    if values[0] >= _LEAST_SINGULAR_VALUE**2:
        return moving[:0]
    blame = np.hypot(*np.split(vectors[1:, 0], 2))
    confused: Floats = moving[blame > 0.3 * blame.max()]
    return confused


def strongest_frequencies(x: Floats, y: Floats) -> Floats:
    """Up to eight peaks, each found in what the earlier ones leave, and a cycle or more apart."""
    count, features = x.shape
    per_axis = [min(len(np.unique(column)), round(count ** (1 / features))) for column in x.T]
    # Points are binned finely, and padding a single feature gives quarters of a cycle.
    bins, padding = min(16 * max(per_axis), int(2 ** (20 / features))), 4 if features == 1 else 1
    cells = tuple(np.rint(x.T * bins).astype(int) % (padding * bins))
    axes = [np.fft.fftfreq(padding * bins, 1 / bins).round(6)] * features
    candidates = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, features)
    leading = candidates[np.arange(len(candidates)), np.argmax(candidates != 0, axis=1)]
    usable = (leading >= 1) & (np.abs(candidates) < np.minimum(per_axis, bins) / 2).all(axis=1)
    found, strongest = np.zeros((0, features)), 0.0
    while len(found) < min(_MOST_STRONG, max(1, count // 8)) and usable.any():
        basis, grid = _basis(x, found), np.zeros((padding * bins,) * features)
        np.add.at(grid, cells, y - basis @ np.linalg.lstsq(basis, y)[0])
        heights = np.where(usable, np.abs(np.fft.fftn(grid)).ravel(), -1)
        peak, strongest = candidates[heights.argmax()], max(strongest, heights.max())
        if heights.max() < _WEAKEST_SHARE * strongest:
            break
        usable &= np.abs(candidates - peak).max(axis=1) >= 1
        if not len(inseparable(x, np.vstack([found, peak]))):
            found = np.vstack([found, peak])
    return found

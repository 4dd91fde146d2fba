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


def _residual(x: Floats, y: Floats, frequencies: Floats) -> tuple[Floats, Floats, Floats]:
    """What the best fit leaves, with that fit's basis and weights."""
    basis = _basis(x, frequencies)
    weights = np.linalg.lstsq(basis, y)[0].astype(float)
    return y - basis @ weights, basis, weights


def _refined(x: Floats, y: Floats, frequencies: Floats) -> Floats:
    """Gauss-Newton steps on all peaks together. A peak slightly off would leave false ones."""
    for _ in range(6):
        residual, basis, weights = _residual(x, y, frequencies)
        (cos, sin), (a, b) = np.split(basis[:, 1:], 2, axis=1), np.split(weights[1:], 2)
        slopes = (2 * np.pi * (b * cos - a * sin))[:, :, None] * x[:, None, :]
        step = np.linalg.lstsq(np.hstack([basis, slopes.reshape(len(x), -1)]), residual)[0]
        moved = frequencies + step[basis.shape[1] :].reshape(frequencies.shape).clip(-0.2, 0.2)
        if len(inseparable(x, moved)) or np.abs(moved).max(axis=1).min() < 0.5:
            break
        frequencies = moved
    return frequencies


def _leading(vectors: Floats) -> Floats:
    first: Floats = vectors[np.arange(len(vectors)), np.argmax(vectors != 0, axis=1)]
    return first


def strongest_frequencies(x: Floats, y: Floats) -> Floats:
    """Up to eight peaks, each found in what the earlier ones leave, and about a cycle apart."""
    count, features = x.shape
    # The usual spacing limits what can be seen, however wide the gaps are.
    densities = [1 / np.median(np.diff(np.unique(column))) for column in x.T]
    per_axis = np.minimum(densities, count ** (1 / features) if features > 1 else 2**18)
    # Points are binned finely, and padding a single feature gives quarters of a cycle.
    bins = int(min(16 * max(per_axis), 2 ** (20 / features)))
    padding = 4 if features == 1 else 1
    cells = tuple(np.rint(x.T * bins).astype(int) % (padding * bins))
    axes = [np.fft.fftfreq(padding * bins, 1 / bins).round(6)] * features
    candidates = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, features)
    resolved = (np.abs(candidates) < np.minimum(per_axis, bins) / 2 - 1e-6).all(axis=1)
    usable, some = resolved & (_leading(candidates) >= 1), slice(None, None, -(-count // 50_000))
    found, strongest = np.zeros((0, features)), 0.0
    while len(found) < min(_MOST_STRONG, max(1, count // 8)) and usable.any():
        residual, grid = _residual(x, y, found)[0], np.zeros((padding * bins,) * features)
        np.add.at(grid, cells, residual)
        heights = np.where(usable, np.abs(np.fft.fftn(grid)).ravel(), -1)
        peak, strongest = candidates[heights.argmax()], max(strongest, heights.max())
        noise = np.sqrt(
            residual @ residual * (np.log(count) + 3)
        )  # white noise rarely peaks higher
        if len(found) and heights.max() < max(_WEAKEST_SHARE * strongest, noise):
            break
        usable &= np.abs(candidates - peak).max(axis=1) >= 1
        if not len(inseparable(x, np.vstack([found, peak]))):
            found = _refined(x[some], y[some], np.vstack([found, peak]))
    rounded: Floats = np.where(np.abs(found - found.round()) < 0.03, found.round(), found.round(2))
    return rounded * np.sign(_leading(rounded))[:, None] + 0.0

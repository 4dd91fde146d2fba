"""The ridge fit of a circuit's Fourier surrogate, tuned by leaving out each training point."""

import contextlib
import itertools
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.models import CircuitModel
from specsweep.classical.fourier_series import WEIGHTINGS, Axis, axes_of, count_of_terms, terms_at
from specsweep.data.points import Sample
from specsweep.errors import InputError

_PENALTIES = np.geomspace(1e-10, 10, 45)  # for each row, against a kernel that is 1 at distance 0
_MOST_WORK = 3e10  # about a second
_MOST_NUMBERS = 3e7
_Modes = tuple[Floats, Floats, Floats]


def _kernel(axes: Sequence[Axis], x: Floats, count: int) -> Floats:
    """Against the first `count` points. It is a product, so the spectrum is never listed."""
    kernel = np.ones((len(x), count))
    for feature, axis in enumerate(axes):
        terms = terms_at([axis], x[:, [feature]])
        kernel *= terms @ terms[:count].T
    return kernel


def _modes(axes: Sequence[Axis], train: Floats, x: Floats) -> _Modes | None:
    """The kernel's eigenvectors U and eigenvalues at the training points, and K(x, train) U."""
    rows, terms = len(train), count_of_terms(axes)
    listed = sum(len(axis.weights) for axis in axes) if terms > rows else terms
    work = rows * min(rows, terms) * (listed + 10 * min(rows, terms))
    if work > _MOST_WORK or (rows + len(x)) * max(listed, min(rows, terms)) > _MOST_NUMBERS:
        return None
    if terms > rows:
        kernel = _kernel(axes, np.concatenate([train, x]), rows)
        sizes, vectors = np.linalg.eigh(kernel[:rows])
        return vectors, sizes.clip(0), kernel[rows:] @ vectors
    vectors, roots, directions = np.linalg.svd(terms_at(axes, train), full_matrices=False)
    return vectors, roots**2, terms_at(axes, x) @ directions.T * roots


@lru_cache(maxsize=len(WEIGHTINGS))
def _shared_modes(circuit: CircuitModel, weighting: str, train: bytes, x: bytes) -> _Modes | None:
    """They do not depend on the labels, so the seeds of a made-up target share them."""
    points = (np.frombuffer(each).reshape(-1, circuit.n_features) for each in (train, x))
    return _modes(axes_of(circuit, weighting), *points)


def _tuned(
    circuit: CircuitModel, weighting: str, train: Sample, x: Floats
) -> tuple[float, Floats] | None:
    """The least error over the points left out, and that penalty's predictions at x."""
    points = (np.asarray(each, np.float64).tobytes() for each in (train.x, x))
    if (modes := _shared_modes(circuit, weighting, *points)) is None:
        return None
    (vectors, sizes, at_x), labels = modes, train.y - train.y.mean()
    divisors, along = sizes[:, None] + len(labels) * _PENALTIES, (labels @ vectors)[:, None]
    kept = sizes[:, None] / divisors
    left_out = (labels[:, None] - vectors @ (kept * along)) / (1 - vectors**2 @ kept)
    errors = np.mean(left_out**2, axis=0)
    return errors.min(), train.y.mean() + at_x @ (along / divisors)[:, errors.argmin()]


def ridge_fit(circuits: Sequence[CircuitModel], train: Sample, x: Floats) -> Floats | None:
    """Predictions at x, or None if no circuit has a spectrum that is quick enough to fit."""
    # Rows with one x become their mean, or leaving one out would leave its twins in.
    points, inverse, counts = np.unique(train.x, return_inverse=True, return_counts=True, axis=0)
    distinct, fits = Sample(points, np.bincount(inverse.ravel(), train.y) / counts), []
    for circuit, weighting in itertools.product(circuits, WEIGHTINGS):
        with contextlib.suppress(InputError):
            if fit := _tuned(circuit, weighting, distinct, x):
                fits.append(fit)
    return min(fits, key=lambda fit: fit[0])[1] if fits else None

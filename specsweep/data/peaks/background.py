"""The noise that a peak must stand above: white noise plus noise that wanders along x.

The wandering part is an Ornstein–Uhlenbeck process, with correlation exp(−|Δx| / memory). Taking
from each value what the one before predicts leaves a tridiagonal covariance, so whitening is exact
and takes linear time, whatever the gaps between the points.
"""

import math
from functools import cache
from itertools import product

import numpy as np
from scipy.linalg import lapack

from specsweep.arrays import Floats

_PRICE_OF_MEMORY = 4  # in deviance, for its two parameters


class Background:
    """Over sorted x. `white` is the white noise's variance over that of the wandering noise.

    Every residual is taken to hold the errors `rounding`, so that nothing smaller gains anything.
    """

    def __init__(self, x: Floats, rounding: Floats, memory: float = 0, white: float = 0) -> None:
        self.memory = memory  # at 0, the wandering noise is itself white
        self._kept = np.exp(-np.diff(x) / memory) if memory else np.zeros(len(x) - 1)
        squares = np.append(0, self._kept**2)
        bands = np.array([1 - squares + white * (1 + squares), np.append(-white * self._kept, 0)])
        self._factor = lapack.dpbtrf(bands, lower=1)[0]
        self.floor = float(np.sum(self.whitened(rounding) ** 2))

    def whitened(self, columns: Floats) -> Floats:
        """Columns of this noise become independent values of equal variance."""
        if not (self.memory and columns.size):  # LAPACK crashes on no columns
            return columns
        steps = np.array(columns, order="F").reshape(len(columns), -1)
        steps[1:] -= self._kept[:, None] * steps[:-1]
        solved: Floats = lapack.dtbtrs(self._factor, steps, uplo="L", overwrite_b=1)[0]
        return solved.reshape(columns.shape)

    def deviance(self, residual: Floats) -> float:
        """−2 ln(likelihood) at the best variance, up to a constant."""
        squares = self.floor + float(np.sum(self.whitened(residual) ** 2))
        return len(residual) * math.log(squares) + 2 * float(np.log(self._factor[0]).sum())


class Backgrounds:
    """White noise, and memories from under a step to the whole range, each at a few strengths."""

    def __init__(self, x: Floats, rounding: Floats) -> None:
        self.white, self._grid = Background(x, rounding), {}
        step = max(float(np.median(np.diff(np.unique(np.append(x, 1))))), 1e-7)
        for row, memory in enumerate(np.geomspace(step / 2, 2, 8)):
            drift = -math.expm1(-2 * step / memory)  # the variance that one step adds
            for column, ratio in enumerate((1e-3, 0.3, 2, 10, 100, 2000)):
                self._grid[row, column] = Background(x, rounding, memory, drift * ratio)

    def likeliest(self, residual: Floats) -> Background:
        """Found by walking downhill on the grid."""

        @cache
        def deviance(row: int, column: int) -> float:
            background = self._grid.get((row, column))
            return background.deviance(residual) if background else math.inf

        here, best = None, min([(2, 0), (5, 2), (6, 4)], key=lambda place: deviance(*place))
        while best != here:
            here = row, column = best
            around = product(range(row - 1, row + 2), range(column - 1, column + 2))
            best = min([here, *around], key=lambda place: deviance(*place))
        wanders = deviance(*best) < self.white.deviance(residual) - _PRICE_OF_MEMORY
        return self._grid[best] if wanders else self.white

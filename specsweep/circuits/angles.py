"""Many angles as one sparse map, for engines to evaluate and differentiate at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats, Integers
from specsweep.circuits.gates import Angle


class AngleTable(NamedTuple):
    """angle[row] = Σ coefficient · θ[parameter] · x[feature], with one entry a monomial."""

    row: Integers
    coefficient: Floats
    parameter: Integers
    feature: Integers

    @classmethod
    def of(cls, angles: Iterable[tuple[int, Angle]]) -> AngleTable:
        entries = [(row, *term) for row, angle in angles for term in angle]
        row, coefficient, parameter, feature = np.array(entries, float).reshape(-1, 4).T
        return cls(row.astype(int), coefficient.copy(), parameter.astype(int), feature.astype(int))

    def weights(self, point: Floats) -> Floats:
        """Each monomial at one point, without its parameter."""
        factors: Floats = np.append(point, 1.0)[self.feature]
        return self.coefficient * factors

    def evaluate(self, parameters: Floats, point: Floats, rows: int) -> Floats:
        terms = self.weights(point) * np.append(parameters, 1.0)[self.parameter]
        return np.bincount(self.row, terms, rows).astype(float)

    def pull_back_over(self, by_angle: Floats, points: Floats, n_parameters: int) -> Floats:
        """As `pull_back`, summed over points. `by_angle` has a column for each."""
        by_feature = by_angle @ np.column_stack([points, np.ones(len(points))])
        terms = self.coefficient * by_feature[self.row, self.feature]
        return np.bincount(self.parameter + 1, terms, n_parameters + 1)[1:].astype(float)

    def pull_back(self, by_angle: Floats, point: Floats, n_parameters: int) -> Floats:
        """Turn derivatives by each angle into derivatives by each parameter."""
        terms = self.weights(point) * by_angle[self.row]
        return np.bincount(self.parameter + 1, terms, n_parameters + 1)[1:].astype(float)

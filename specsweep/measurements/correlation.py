"""How Fourier coefficients move together over initialisations: |Cov(c_a, c_b)| / (σ_a σ_b).

Finite samples show some correlation even where there is none. That floor is measured, by
shuffling each coefficient's samples separately.
"""

from typing import Annotated

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.measurements.measuring import (
    Columns,
    Cost,
    DesignFigure,
    Subject,
)
from specsweep.measurements.sampling import Samples, jackknife, random_series, series_cost
from specsweep.measurements.series import Series, redundancy_columns
from specsweep.parts import Setting
from specsweep.randomness import stream
from specsweep.training.run_parts import Parts


class Correlation(DesignFigure):
    name = "correlation"
    meaning = "The mean correlation of two coefficients; unrelated ones give noise_floor."
    beside = ("noise_floor",)
    depends_on = ("model", "start")
    first_options = ("samples", "lowest")

    samples: Samples = 1000
    lowest: Annotated[int, Setting(values.whole(2, 1000), "How many coefficients to pair.")] = 48

    def cost(self, parts: Parts) -> Cost:
        memory, seconds = series_cost(parts, self.samples)
        return Cost(memory + 400 * self.lowest**2, seconds + 1e-8 * self.samples * self.lowest**2)

    def measure(self, subject: Subject) -> Columns:
        model = subject.model
        series = Series(model.parts.circuit)
        index, counts = redundancy_columns(model.parts.circuit)
        drawn = random_series(model, series, self.samples)[:, index[index >= 0]]
        varying = np.flatnonzero(drawn.std(axis=0) > 10 * series.floor)[: self.lowest]
        drawn, omega = drawn[:, varying], counts["omega"][index >= 0][varying]
        a, b = np.triu_indices(len(varying), 1)

        def pairwise(rows: Complexes) -> Floats:
            """Each pair's correlation, then their mean."""
            units = (rows - rows.mean(axis=0)) / rows.std(axis=0)
            pairs = np.abs(units.conj().T @ units)[a, b] / len(rows)
            return np.append(pairs, pairs.sum() / max(len(pairs), 1))

        found, error = jackknife(pairwise, drawn)
        floor = pairwise(stream(0, "shuffle").permuted(drawn, axis=0))[-1]
        return {
            "omega": omega[a],
            "other_omega": omega[b],
            "pair_correlation": found[:-1],
            "pair_error": error[:-1],
            "correlation": np.full(len(a), found[-1]),
            "standard_error": np.full(len(a), error[-1]),
            "noise_floor": np.full(len(a), floor),
        }

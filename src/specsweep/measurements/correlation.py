"""How Fourier coefficients move together over initialisations: |Cov(c_a, c_b)| / (σ_a σ_b).

Finite samples show some correlation even where there is none. That floor is measured, by
shuffling each coefficient's samples separately.
"""

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.measurements import Columns, Cost
from specsweep.measurements.sampling import jackknife, random_series, read_samples, series_cost
from specsweep.measurements.series import Series, redundancy_columns
from specsweep.randomness import stream
from specsweep.settings import Settings
from specsweep.settings.rules import LABEL_KEYS, POINT_KEYS, TRAINING_KEYS
from specsweep.training.model import Model

IGNORES = (*TRAINING_KEYS, *LABEL_KEYS, *POINT_KEYS)
OPTIONS = {"samples": (1000, read_samples), "lowest": (48, values.whole(2, 1000))}


def cost(settings: Settings, samples: int, lowest: int) -> Cost:
    memory, seconds = series_cost(settings, samples)
    return Cost(memory + 400 * lowest**2, seconds + 1e-8 * samples * lowest**2)


def measure(model: Model, samples: int, lowest: int) -> Columns:
    series = Series(model.settings)
    index, counts = redundancy_columns(model.settings)
    drawn = random_series(model, series, samples)[:, index[index >= 0]]
    varying = np.flatnonzero(drawn.std(axis=0) > 10 * series.floor)[:lowest]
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

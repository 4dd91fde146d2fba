"""How much of each target frequency survives a step θ + δu, for random unit vectors u.

    retained = mean |c_δ / c|        aligned = mean Re(c_δ / c)

`retained` is the paper's measure. At large δ it tends to what a model that has learnt nothing
gives, which is stored beside it; `aligned` tends to zero.
"""

from typing import Any

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.measurements import Columns, Cost, frequency_columns
from specsweep.settings import Settings
from specsweep.training import cost as costs
from specsweep.training.model import Model

_VANISHING = 1e-12


def _deltas(value: Any) -> list[float]:
    return sorted(set(values.list_of(values.non_negative, "[0, 0.5, 1]")(value)))


IGNORES = ()
OPTIONS = {
    "deltas": ([step / 4 for step in range(21)], _deltas),
    "directions": (100, values.whole(2, 1_000_000)),
}


def cost(settings: Settings, deltas: list[float], directions: int) -> Cost:
    rows = len(deltas) * len(settings.target_frequencies)
    each = 32 * int(costs.size(settings).parameters) + 64 * rows
    return Cost(directions * each, directions * (len(deltas) + 1) * costs.output_seconds(settings))


def measure(
    model: Model, final_parameters: Floats, deltas: list[float], directions: int
) -> Columns:
    data, nodes = model.data, model.train_rule.nodes
    targeted = data.targeted
    frequencies = data.tracked[targeted]

    def spectra(parameter_sets: Floats) -> Complexes:
        outputs = (model.simulator.outputs(parameters, nodes) for parameters in parameter_sets)
        return np.array([model.spectrum(each)[targeted] for each in outputs])

    shape = directions, len(final_parameters)
    units = model.settings.stream("robustness").normal(size=shape)  # the same at every δ
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    unlearnt = np.tile(final_parameters, (directions, 1))  # scales are kept, as they are no angles
    angles = unlearnt[:, : model.n_angles]
    angles[:] = model.settings.stream("unlearnt").uniform(0, 2 * np.pi, angles.shape)
    (trained,), wanted = spectra(final_parameters[None]), data.spectrum(data.train.y)[targeted]
    absent = np.abs(trained) < _VANISHING
    divisor = np.where(absent, 1, trained)
    ratios = np.array([spectra(final_parameters + delta * units) / divisor for delta in deltas])
    figures = {
        "retained": np.abs(ratios).mean(axis=1),
        "aligned": ratios.real.mean(axis=1),
        "retained_std": np.abs(ratios).std(axis=1, ddof=1),
        "aligned_std": ratios.real.std(axis=1, ddof=1),
        "retained_floor": np.tile(np.abs(spectra(unlearnt) / divisor).mean(axis=0), len(deltas)),
    }
    return {
        "delta": np.repeat(deltas, len(frequencies)),
        **frequency_columns(frequencies, len(deltas)),
        **{
            k: np.ma.array(v.ravel(), mask=np.tile(absent, len(deltas))) for k, v in figures.items()
        },
        "relative_error": np.tile(
            np.abs(trained - wanted) / np.abs(wanted).clip(1e-300), len(deltas)
        ),
    }

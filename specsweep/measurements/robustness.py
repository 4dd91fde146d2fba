"""How much of each target frequency survives a step θ + δu, for random unit vectors u.

    retained = mean |c_δ / c|        aligned = mean Re(c_δ / c)

`retained` is the paper's measure. At large δ it tends to what a model that has learnt nothing
gives, which is stored beside it; `aligned` tends to zero.
"""

from typing import Annotated, Any

import numpy as np

from specsweep import values
from specsweep.arrays import Complexes, Floats
from specsweep.measurements.measuring import (
    Columns,
    Cost,
    Measurement,
    Subject,
    frequency_columns,
)
from specsweep.parts import Setting
from specsweep.training import cost as costs
from specsweep.training.model import Model
from specsweep.training.run_parts import Parts

VANISHING = 1e-12


def _deltas(value: Any) -> tuple[float, ...]:
    return tuple(sorted(set(values.list_of(values.non_negative, "[0, 0.5, 1]")(value))))


def _unlearnt(model: Model, trained: Floats, count: int) -> Floats:
    """A circuit gets uniform angles and keeps its scales. A classical model starts anew."""
    generator = model.parts.seeds.stream("unlearnt")
    if not model.parts.is_circuit:
        return np.array([model.draw_parameters(generator) for _ in range(count)])
    rows = np.tile(trained, (count, 1))
    rows[:, : model.n_angles] = generator.uniform(0, 2 * np.pi, (count, model.n_angles))
    return rows


class Robustness(Measurement):
    name = "robustness"
    needs_targets = True
    first_options = ("deltas", "directions")

    deltas: Annotated[tuple[float, ...], Setting(_deltas, "The lengths of the steps.")] = tuple(
        step / 4 for step in range(21)
    )
    directions: Annotated[int, Setting(values.whole(2, 1_000_000), "How many to try.")] = 100

    def cost(self, parts: Parts) -> Cost:
        rows = len(self.deltas) * len(parts.tracking.targets)
        each = 32 * int(parts.model.size.parameters) + 64 * rows
        steps = self.directions * (len(self.deltas) + 1)
        return Cost(self.directions * each, steps * costs.output_seconds(parts))

    def measure(self, subject: Subject) -> Columns:
        model, final_parameters, deltas = subject.model, subject.trained, self.deltas
        nodes, targeted = model.objective.nodes, model.parts.tracking.target_places
        frequencies = model.parts.tracking.vectors[targeted]

        def spectra(parameter_sets: Floats) -> Complexes:
            outputs = (model.simulator.outputs(parameters, nodes) for parameters in parameter_sets)
            return np.array([model.spectrum(each)[targeted] for each in outputs])

        shape = self.directions, len(final_parameters)
        units = model.parts.seeds.stream("robustness").normal(size=shape)  # the same at every δ
        units /= np.linalg.norm(units, axis=1, keepdims=True)
        unlearnt = _unlearnt(model, final_parameters, self.directions)
        (trained,), wanted = spectra(final_parameters[None]), model.target_spectrum[targeted]
        absent = np.abs(trained) < VANISHING
        divisor = np.where(absent, 1, trained)
        ratios = np.array([spectra(final_parameters + delta * units) / divisor for delta in deltas])
        figures = {
            "retained": np.abs(ratios).mean(axis=1),
            "aligned": ratios.real.mean(axis=1),
            "retained_std": np.abs(ratios).std(axis=1, ddof=1),
            "aligned_std": ratios.real.std(axis=1, ddof=1),
            "retained_floor": np.tile(
                np.abs(spectra(unlearnt) / divisor).mean(axis=0), len(deltas)
            ),
        }
        return {
            "delta": np.repeat(deltas, len(frequencies)),
            **frequency_columns(frequencies, len(deltas)),
            **{
                k: np.ma.array(v.ravel(), mask=np.tile(absent, len(deltas)))
                for k, v in figures.items()
            },
            "relative_error": np.tile(
                np.abs(trained - wanted) / np.abs(wanted).clip(1e-300), len(deltas)
            ),
        }

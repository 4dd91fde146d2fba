"""What is left of a trained model under other noise than it was trained with.

    retained = |c′ / c|        aligned = Re(c′ / c)

Here c is a target frequency's trained coefficient, and c′ the same under one changed setting.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from specsweep import values
from specsweep.circuits.noise import WithNoise, probability
from specsweep.data.scoring import scores_of
from specsweep.errors import InputError
from specsweep.measurements.measuring import Columns, Cost, Measurement, Subject, frequency_columns
from specsweep.measurements.robustness import VANISHING
from specsweep.parts import Setting
from specsweep.training import cost as costs
from specsweep.training.model import Model
from specsweep.training.run_parts import Parts

_USUAL = {"depolarizing": (0.001, 0.003, 0.01, 0.03)}


def _several(read: values.Reader[float]) -> Setting:
    def rates(value: Any) -> tuple[float, ...]:
        listed = values.list_of(read, "[0.001, 0.01]")(value if values.is_list(value) else [value])
        return tuple(sorted(set(listed)))

    return Setting(rates, "The values to try.")


Rates = Annotated[tuple[float, ...], _several(probability)]


class NoiseResponse(Measurement):
    name = "noise_response"

    depolarizing_2q: Rates = ()
    depolarizing: Rates = ()
    bit_flip: Rates = ()
    phase_flip: Rates = ()
    amplitude_damping: Rates = ()
    phase_damping: Rates = ()
    angle_jitter: Annotated[tuple[float, ...], _several(values.non_negative)] = ()
    readout_error: Rates = ()
    noise_on: Annotated[str, WithNoise.settings["noise_on"]] = "all"

    def _changed(self, parts: Parts) -> Iterator[tuple[str, float, Parts]]:
        asked = {key: getattr(self, key) for key in self.settings if key != "noise_on"}
        model = replace(parts.circuit, noise_on=self.noise_on)
        for key, rates in (asked if any(asked.values()) else _USUAL).items():
            for rate in rates:
                change: dict[str, Any] = {key: rate}
                yield key, rate, replace(parts, model=replace(model, **change))

    def cost(self, parts: Parts) -> Cost:
        own = parts.circuit.noise_on
        if own != self.noise_on and "noise_on" not in parts.circuit.idle():
            raise InputError(f"would move the noise that the run has; give it noise_on: {own}")
        memory, seconds = 0, 0.0
        for key, _, noisy in self._changed(parts):
            try:
                memory = max(memory, costs.simulation_bytes(noisy))
            except InputError as error:
                raise InputError(f"{key} {error.problems[0].message}") from None
            points = 2 * costs.nodes(noisy)
            seconds += costs.gradient_seconds(noisy, points) + 2e-5 * noisy.model.size.gates
        return Cost(memory, seconds)

    def measure(self, subject: Subject) -> Columns:
        own, tracking = subject.model, subject.parts.tracking
        outputs = own.simulator.outputs(subject.trained, own.objective.nodes)
        trained = own.spectrum(outputs)[tracking.target_places]
        wanted = own.target_spectrum[tracking.target_places]
        rows, spectra = [], []
        for key, rate, parts in self._changed(own.parts):
            model = Model(parts)
            outputs = model.simulator.outputs(subject.trained, model.objective.nodes)
            spectra.append(model.spectrum(outputs)[tracking.target_places])
            figures = {"train_loss": float(model.objective.value(outputs))}
            rows.append({"noise": key, "rate": rate} | figures | _tested(model, subject))
        by_noise = {name: [row[name] for row in rows] for name in rows[0]}
        absent = np.tile(np.abs(trained) < VANISHING, len(rows))
        ratios = (np.array(spectra) / np.where(np.abs(trained) < VANISHING, 1, trained)).ravel()
        by_frequency = {
            **frequency_columns(tracking.vectors[tracking.target_places], len(rows)),
            "retained": np.ma.array(np.abs(ratios), mask=absent),
            "aligned": np.ma.array(ratios.real, mask=absent),
            "relative_error": np.tile(
                np.abs(trained - wanted) / np.abs(wanted).clip(1e-300), len(rows)
            ),
        }
        return _joined(by_noise, by_frequency, len(trained))


def _tested(model: Model, subject: Subject) -> dict[str, Any]:
    held_out, classes = model.test_objective, model.parts.data.classes
    if held_out is None:
        return {"test_loss": np.nan, "test_accuracy": np.nan}
    loss = held_out.value(model.simulator.outputs(subject.trained, held_out.nodes))
    accuracy: float | None = np.nan
    if classes:
        outputs = model.simulator.outputs(subject.trained, model.test_inputs.x)
        accuracy = scores_of(outputs, model.test.y, 1, classes)["test_accuracy"]
    return {"test_loss": float(loss), "test_accuracy": accuracy}


def _joined(by_noise: Columns, by_frequency: Columns, n_frequencies: int) -> Columns:
    """Data with no peak still have their losses, in rows with no frequency."""
    if not n_frequencies:
        count = len(by_noise["rate"])
        by_frequency = {name: pa.nulls(count, pa.array(c).type) for name, c in by_frequency.items()}
    repeated = {
        name: pa.array(np.repeat(column, max(n_frequencies, 1)), from_pandas=True)
        for name, column in by_noise.items()
    }
    return repeated | by_frequency

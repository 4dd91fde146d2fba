"""The exact Fourier coefficients in f = Σ c_ω e^{iωu}, with u = input_scale · x.

One period of the circuit is sampled at more points than it has frequencies, so nothing aliases.
Where the target is a series of the same period, the loss splits as Σ L(ω), L(ω) = |c_ω − h_ω|²,
and Theorem 1 of the paper bounds |∂L(ω)/∂θ| by 4 R(ω) dim(O) λ_max √L(ω).
"""

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.circuits.spectrum import Lattice, lattice
from specsweep.data.made_up import MadeUp
from specsweep.measurements.measuring import Columns, Cost, Measurement, Subject
from specsweep.measurements.series import Series, redundancy_columns
from specsweep.training import cost as costs
from specsweep.training.model import Model
from specsweep.training.run_parts import Parts


def _target_series(model: Model, on: Lattice) -> Complexes | None:
    """h at j = 0 … extent, or None unless it is a sum of sines that the theorem speaks of."""
    target, circuit = model.parts.data, model.parts.circuit
    if not isinstance(target, MadeUp) or target.wave.harmonic_step or circuit.trainable_output:
        return None
    if circuit.rates or model.circuit.n_channels:  # it is about noiseless circuits
        return None
    places = 2 * np.pi * np.array(target.frequencies, float) / on.spacing
    if not np.allclose(places, np.rint(places), rtol=1e-12, atol=0):
        return None
    within = np.rint(places) <= on.extent
    series = np.zeros(on.extent + 1, complex)
    amplitudes, phases = target.amplitudes_and_phases(model.parts.seeds.phase_seed)
    values = amplitudes * np.exp(1j * phases) / 2j
    series[np.rint(places[within]).astype(int)] = values[within]
    return series if circuit.input_scale > 0 else series.conj()


def _stage(model: Model, series: Series, epoch: int, parameters: Floats) -> Columns:
    outputs, jacobian = model.simulator.jacobian(parameters, series.points)
    values, gradients = series.transform(outputs), series.transform(jacobian)
    norms = np.linalg.norm(gradients, axis=1)
    target = _target_series(model, series.lattice)
    errors = values - (0 if target is None else target)
    loss_gradients = np.abs(2 * (errors.conj()[:, None] * gradients).real).max(axis=1, initial=0)

    index, counts = redundancy_columns(model.parts.circuit)
    at = np.abs(index)  # f is real, so c at −ω is the conjugate
    circuit = model.circuit
    with np.errstate(divide="ignore"):
        factor = np.log10(4 * 2**circuit.n_qubits * circuit.output_bound * np.abs(errors[at]))
    theorem = {
        "loss": np.abs(errors[at]) ** 2,
        "loss_gradient": loss_gradients[at],
        "log10_bound": factor + counts["log10_redundancy"],
    }
    return {
        "epoch": np.full(len(at), epoch),
        "omega": counts.pop("omega"),
        "re": values.real[at],
        "im": values.imag[at] * np.sign(index),
        **counts,
        "gradient_norm": norms[at],
        "floor": np.full(len(at), series.floor),
        "below_floor": np.abs(values[at]) < series.floor,
        "gradient_below_floor": norms[at] < series.floor,
        **{key: np.ma.array(column, mask=target is None) for key, column in theorem.items()},
    }


class Coefficients(Measurement):
    name = "coefficients"

    def cost(self, parts: Parts) -> Cost:
        samples = 2 * lattice(parts.circuit.gates).extent + 1
        memory = samples * (40 * parts.circuit.gates.n_parameters + 600)
        return Cost(memory, 2 * costs.gradient_seconds(parts, samples))

    def measure(self, subject: Subject) -> Columns:
        model = subject.model
        series = Series(model.parts.circuit)
        stages = {0: model.initial_parameters(), model.parts.duration.epochs: subject.trained}
        tables = [_stage(model, series, *stage) for stage in stages.items()]
        return {key: np.ma.concatenate([table[key] for table in tables]) for key in tables[0]}

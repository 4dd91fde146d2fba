"""Gradients as hardware finds them, by parameter shift or by SPSA.

The exact output of every circuit is simulated, and its shots are then drawn from their true law.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.angles import AngleTable
from specsweep.circuits.bases import bases_of
from specsweep.circuits.gates import (
    Angle,
    Circuit,
    Gate,
    Monomial,
    Rotation,
    is_trainable,
    without_controls,
)
from specsweep.data.points import Sample
from specsweep.engines.protocol import Simulator
from specsweep.training.model import Model
from specsweep.training.quadrature import Quadrature

_NUMBERS_AT_ONCE = 2**19


class StepPoints(NamedTuple):
    """The points of one step, any few nodes that can stand for them, and the step's own draws."""

    sample: Sample
    quadrature: Quadrature | None
    generator: np.random.Generator


class _Readout:
    """A simulator for each Pauli word whose mean the law of the shots depends on."""

    def __init__(
        self, model: Model, circuit: Circuit, simulator: Callable[[Circuit], Simulator]
    ) -> None:
        self._shots, self._bases = model.parts.estimator.shots or 0, bases_of(circuit.observable)
        self._constant = sum(term.weight for term in circuit.observable if not term.word)
        self._simulators = [
            simulator(replace(circuit, observable=model.parts.circuit.as_read((word,))))
            for basis in self._bases
            for word in basis.products
        ]

    def means(
        self, evaluate: Callable[[Simulator, Floats], Floats], circuits: int, batch: StepPoints
    ) -> Iterator[tuple[Sample, Floats]]:
        """Some of the points at a time, with an array of (words, circuits, points)."""
        (x, y), rule = batch.sample, batch.quadrature

        def at(points: Floats) -> Floats:
            return np.array([evaluate(simulator, points) for simulator in self._simulators])

        at_nodes = at(rule.nodes) if rule else np.empty(0)
        length = max(8, _NUMBERS_AT_ONCE // (circuits * len(self._simulators)))
        for start in range(0, len(y), length):
            some = slice(start, start + length)
            yield Sample(x[some], y[some]), rule.at_points(at_nodes, some) if rule else at(x[some])

    def drawn(self, means: Floats, generator: np.random.Generator) -> Floats:
        total, remaining = np.full(means.shape[1:], float(self._constant)), iter(means)
        for basis in self._bases:
            own = np.array(list(islice(remaining, len(basis.products))))
            total += basis.estimate(own, self._shots, generator)
        return total


def _as_measured(model: Model) -> Circuit:
    """What the observable can feel, with the observable before any error of reading."""
    return replace(model.circuit.linear, observable=model.parts.circuit.measured).light_cone


def _with_shifts(circuit: Circuit) -> tuple[Circuit, list[Angle]]:
    """Each trained rotation gets a further parameter of its own. Their angles come second."""
    gates: list[Gate] = []
    angles: list[Angle] = []
    for gate in circuit.gates:
        if not (isinstance(gate, Rotation) and is_trainable(gate.angle)):
            gates.append(gate)
            continue
        for part in without_controls(gate):
            shift = Monomial(1.0, circuit.n_parameters + len(angles))
            gates.append(part._replace(angle=(*part.angle, shift)))
            angles.append(part.angle)
    n_parameters = circuit.n_parameters + len(angles)
    return replace(circuit, gates=tuple(gates), n_parameters=n_parameters), angles


def _split(model: Model, parameters: Floats) -> tuple[Floats, float, float]:
    """The circuit's own parameters, and a and b of a·f + b."""
    if model.parts.circuit.trainable_output:
        return parameters[:-2], parameters[-2], parameters[-1]
    return parameters, 1.0, 0.0


class ParameterShift:
    """∂f/∂φ = (f(φ + π/2) − f(φ − π/2)) / 2 for each rotation's angle φ.

    The residual has shots of its own, so that the gradient of a squared error has no bias.
    """

    def __init__(self, model: Model) -> None:
        circuit, angles = _with_shifts(_as_measured(model))
        self._model, self._count = model, len(angles)
        self._angles = AngleTable.of(enumerate(angles))
        self._readout = _Readout(model, circuit, model.parts.engine.shifting_simulator)

    def __call__(self, parameters: Floats, batch: StepPoints) -> Floats:
        inner, scale, bias = _split(self._model, parameters)
        unshifted, gradient = np.append(inner, np.zeros(self._count)), np.zeros(len(parameters))

        def shifted(simulator: Simulator, points: Floats) -> Floats:
            return simulator.shifted_outputs(unshifted, points, self._count)

        for (x, y), means in self._readout.means(shifted, 1 + 2 * self._count, batch):
            drawn = self._readout.drawn(means, batch.generator)
            plus, minus = np.split(drawn[1:], 2)
            pulls = self._model.parts.loss.derivative(scale * drawn[0] + bias, y)
            by_angle = (plus - minus) * (pulls * scale / 2)
            gradient[: len(inner)] += self._angles.pull_back_over(by_angle, x, len(inner))
            if len(inner) < len(parameters):
                again = self._readout.drawn(means[:, 0], batch.generator)
                gradient[-2:] += pulls @ again, pulls.sum()
        return gradient / len(batch.sample.y)


class Spsa:
    """g = Δ · (L(θ + cΔ) − L(θ − cΔ)) / 2c, for random signs Δ (Spall, 1992)."""

    def __init__(self, model: Model) -> None:
        self._model, self._readout = model, None
        if model.parts.estimator.shots:
            self._readout = _Readout(model, _as_measured(model), model.parts.engine.simulator)

    def _loss(self, parameters: Floats, batch: StepPoints) -> float:
        model, loss = self._model, self._model.parts.loss
        if self._readout is None:
            exact = model.objective if batch.quadrature else loss.over(batch.sample)
            return float(exact.value(model.simulator.outputs(parameters, exact.nodes)))
        (inner, scale, bias), total = _split(model, parameters), 0.0
        for (_, y), means in self._readout.means(lambda s, x: s.outputs(inner, x), 1, batch):
            outputs = scale * self._readout.drawn(means, batch.generator) + bias
            total += float(loss.at_points(outputs, y).sum())
        return total / len(batch.sample.y)

    def __call__(self, parameters: Floats, batch: StepPoints) -> Floats:
        step = self._model.parts.estimator.spsa_step
        signs = batch.generator.choice([-1.0, 1.0], len(parameters))
        ahead, behind = (self._loss(parameters + way * signs, batch) for way in (step, -step))
        return np.asarray(signs * (ahead - behind) / (2 * step))


ESTIMATES: dict[str, Callable[[Model], Callable[[Floats, StepPoints], Floats]]] = {
    "parameter_shift": ParameterShift,
    "spsa": Spsa,
}


class Estimated(NamedTuple):
    """The `Slope` of one step. It has no exact outputs to give."""

    estimate: Callable[[Floats, StepPoints], Floats]
    batch: StepPoints

    def gradient(self, simulator: Simulator, parameters: Floats) -> tuple[Floats, Floats]:
        return np.empty(0), self.estimate(parameters, self.batch)

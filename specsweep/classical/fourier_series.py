"""The circuit's classical surrogate: f = Σ √w (a cos ωu + b sin ωu) over its spectrum, Σ w = 1."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from typing import Annotated, NamedTuple, Self

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.circuits.gates import ABSENT, Circuit, PauliTerm
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.spectrum import can_reach, lattice, log10_redundancy
from specsweep.classical.base import Classical, Width
from specsweep.engines.protocol import Simulator
from specsweep.errors import InputError, Problem
from specsweep.parts import Setting
from specsweep.randomness import stream

WEIGHTINGS = ("flat", "redundancy")
_MOST_LISTED = 200_000


class Axis(NamedTuple):
    """One feature's frequencies of either sign, in radians a unit of x, with weights of sum 1."""

    frequencies: Floats
    weights: Floats


def _all_felt(model: CircuitModel) -> Circuit:
    """Every encoding gate counts, as in the paper's redundancy, whatever the entanglement."""
    circuit = model.written
    everything = PauliTerm(1.0, "Z" * circuit.n_qubits, tuple(range(circuit.n_qubits)))
    return replace(circuit, observable=(everything,))


@lru_cache(maxsize=64)
def axes_of(model: CircuitModel, weighting: str) -> tuple[Axis, ...]:
    """The spectrum is their product. Raises `InputError` if the circuit has none."""
    circuit, axes = model.written, []
    for gate in circuit.rotations:
        if len({term.feature for term in gate.angle} - {ABSENT}) > 1:
            raise InputError("a gate that reads several features gives no spectrum for each")
    for feature in range(circuit.n_features):
        on = lattice(circuit, feature)
        index = np.arange(-on.extent, on.extent + 1)
        logs = log10_redundancy(circuit, on, feature)[np.abs(index)]
        index, logs = index[np.isfinite(logs)], logs[np.isfinite(logs)]
        weights = 10 ** (logs - logs.max()) if weighting == "redundancy" else np.ones(len(logs))
        axes.append(Axis(index.astype(float) * on.spacing, weights / weights.sum()))
    return tuple(axes)


def count_of_terms(axes: Sequence[Axis]) -> int:
    """The cosines and sines of the whole series."""
    return math.prod(len(axis.weights) for axis in axes)


def terms_at(axes: Sequence[Axis], x: Floats) -> Floats:
    """√w cos ωx for ω ≥ 0, and then √w sin ωx for ω > 0. Each ω carries the weight of −ω too."""
    grids = np.meshgrid(*(axis.frequencies for axis in axes), indexing="ij")
    half = count_of_terms(axes) // 2
    frequencies = np.column_stack([grid.ravel() for grid in grids])[half:]
    weights = 2 * reduce(np.multiply.outer, (axis.weights for axis in axes)).ravel()[half:]
    weights[0] /= 2
    angles, sizes = x @ frequencies.T, np.sqrt(weights)
    return np.hstack([sizes * np.cos(angles), (sizes * np.sin(angles))[:, 1:]])


class LinearSimulator(Simulator):
    """Its points are the terms of the series."""

    def __init__(self, *, is_squashed: bool) -> None:
        self._is_squashed = is_squashed

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        return np.tanh(points @ parameters) if self._is_squashed else points @ parameters

    def _slopes(self, outputs: Floats) -> Floats:
        return 1 - outputs**2 if self._is_squashed else np.ones(len(outputs))

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        outputs = self.outputs(parameters, points)
        return outputs, ((slope * outputs + offset) * self._slopes(outputs)) @ points

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        outputs = self.outputs(parameters, points)
        return outputs, self._slopes(outputs)[:, None] * points


class FourierSeries(Classical):
    name = "fourier"
    size_settings = ("width", "n_layers", "encoding")
    read_of_circuit = frozenset(
        ("n_qubits", "n_layers", "encoding", "layer_scales", "input_scale", "input_map")
    ) | {"circuit", "weights_shape", "circuit_args"}

    layout_seed: int = 0
    fourier_weights: Annotated[
        str,
        Setting(
            values.name(WEIGHTINGS),
            "`flat` weights all frequencies alike, and `redundancy` by theirs.",
        ),
    ] = "flat"
    width: Width

    @cached_property
    def _axes(self) -> tuple[Axis, ...]:
        return axes_of(self.beside, self.fourier_weights)

    def conflicts(self) -> Iterator[Problem]:
        try:
            count = count_of_terms(self._axes)
        except InputError as error:
            yield Problem(f"fourier needs the circuit's spectrum, but {error}", "model")
            return
        if count > _MOST_LISTED and not self.width:
            message = f"the spectrum has over {_MOST_LISTED:,} frequencies; set how many to draw"
            yield Problem(message, "width", related=("model",))

    @property
    def has_random_layout(self) -> bool:
        return self.width is not None

    def with_layout(self, seed: int) -> Self:
        return replace(self, layout_seed=seed) if self.width else self

    @property
    def n_drawn(self) -> int:
        return 2 * self.width if self.width else count_of_terms(self._axes)

    @property
    def n_inputs(self) -> int:
        return self.n_drawn

    def inputs(self, x: Floats) -> Floats:
        if not self.width:
            return terms_at(self._axes, x)
        generator = stream(self.layout_seed, "features")
        drawn = [generator.choice(each, self.width, p=weights) for each, weights in self._axes]
        angles = x @ np.array(drawn)
        return np.asarray(np.hstack([np.cos(angles), np.sin(angles)]) / math.sqrt(self.width))

    def can_reach(self, frequency: Sequence[float]) -> bool:
        return can_reach(_all_felt(self.beside), frequency)

    def simulator(self, precision: str) -> Simulator:
        return LinearSimulator(is_squashed=self.is_squashed)

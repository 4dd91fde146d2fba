"""Losses, and the objectives that they make of some points."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Sample
from specsweep.engines.protocol import Simulator
from specsweep.parts import Part, by_name
from specsweep.training.quadrature import Quadrature

_LEAST_CHANCE = 1e-4  # keeps the loss and its slope finite where the model is sure and wrong


class Slope(Protocol):
    """All that a first-order optimiser needs of a loss."""

    def gradient(self, simulator: Simulator, parameters: Floats) -> tuple[Floats, Floats]:
        """The outputs, and the gradient by the parameters."""


class Objective(Slope, Protocol):
    """A loss over some points, as a function of the model's outputs at `nodes`."""

    @property
    def nodes(self) -> Floats: ...

    def value(self, outputs: Floats) -> Floats:
        """For each row of outputs."""


class Loss(Part):
    """The mean over the points of a function of the output and the label."""

    description: ClassVar[str]
    is_quadratic: ClassVar[bool] = False
    """If so, its objectives are `LeastSquares`, which need only a few nodes."""
    is_for_classes: ClassVar[bool] = False
    """If so, the two labels stand at the ends of the model's range."""

    def at_points(self, outputs: Floats, labels: Floats) -> Floats:
        raise NotImplementedError

    def derivative(self, outputs: Floats, labels: Floats) -> Floats:
        """Of `at_points`, by the outputs."""
        raise NotImplementedError

    def over(self, sample: Sample, quadrature: Quadrature | None = None) -> Objective:
        return Pointwise(self, *sample)

    def in_batches(self, sample: Sample, size: int) -> Iterator[Slope]:
        return map(self.over, sample.in_pieces(size))


class Pointwise(NamedTuple):
    loss: Loss
    nodes: Floats
    labels: Floats

    def value(self, outputs: Floats) -> Floats:
        means: Floats = np.mean(self.loss.at_points(outputs, self.labels), axis=-1)
        return means

    def gradient(self, simulator: Simulator, parameters: Floats) -> tuple[Floats, Floats]:
        outputs = simulator.outputs(parameters, self.nodes)
        pulls = self.loss.derivative(outputs, self.labels) / len(outputs)
        return simulator.gradient(parameters, self.nodes, np.zeros(len(outputs)), pulls)


class LeastSquares(NamedTuple):
    """Σ (weight · f − target)² + remainder over the nodes, with derivative slope · f + offset."""

    nodes: Floats
    weights: Floats | float
    targets: Floats
    remainder: float
    slope: Floats
    offset: Floats

    def residuals(self, outputs: Floats) -> Floats:
        return self.weights * outputs - self.targets

    def value(self, outputs: Floats) -> Floats:
        squares: Floats = np.sum(self.residuals(outputs) ** 2, axis=-1)
        return squares + self.remainder

    def gradient(self, simulator: Simulator, parameters: Floats) -> tuple[Floats, Floats]:
        return simulator.gradient(parameters, self.nodes, self.slope, self.offset)


@dataclass(slots=True)
class _LinearSlope:
    nodes: Floats
    slope: Floats
    offset: Floats

    def gradient(self, simulator: Simulator, parameters: Floats) -> tuple[Floats, Floats]:
        return simulator.gradient(parameters, self.nodes, self.slope, self.offset)


class MeanSquaredError(Loss):
    name = "mse"
    description = "mean squared error"
    is_quadratic = True

    def at_points(self, outputs: Floats, labels: Floats) -> Floats:
        return (outputs - labels) ** 2

    def derivative(self, outputs: Floats, labels: Floats) -> Floats:
        return 2 * (outputs - labels)

    def over(self, sample: Sample, quadrature: Quadrature | None = None) -> LeastSquares:
        root = len(sample.y) ** -0.5
        if quadrature:
            nodes, weights = quadrature.nodes, quadrature.weights
            targets = quadrature.projected(sample.y) * root
            remainder = float(np.sum((sample.y * root - quadrature.expanded(targets)) ** 2))
        else:
            nodes, weights = sample.x, np.full(len(sample.y), root)
            targets, remainder = sample.y * root, 0.0
        slope, offset = 2 * weights**2, -2 * weights * targets
        return LeastSquares(nodes, weights, targets, remainder, slope, offset)

    def slopes_in_batches(self, labels: Floats, size: int) -> tuple[Floats, Floats]:
        """The slope and offset that each point has in its batch, along the last axis."""
        slope = np.full(labels.shape, 2 / size)
        if rest := labels.shape[-1] % size:
            slope[..., -rest:] = 2 / rest
        return slope, -slope * labels

    def in_batches(self, sample: Sample, size: int) -> Iterator[Slope]:
        x, (slope, offset) = sample.x, self.slopes_in_batches(sample.y, size)
        for start in range(0, len(x), size):
            some = slice(start, start + size)
            yield _LinearSlope(x[some], slope[some], offset[some])


class CrossEntropy(Loss):
    """−ln p of the true class. p rises from 0 to 1 over the model's range, as by Born's rule."""

    name = "cross_entropy"
    description = "cross-entropy"
    is_for_classes = True

    output_range: tuple[float, float]

    def _chance_and_slope(self, outputs: Floats, labels: Floats) -> tuple[Floats, Floats]:
        low, high = self.output_range
        middle = (low + high) / 2
        slope = np.copysign((1 - 2 * _LEAST_CHANCE) / (high - low), labels - middle)
        return np.maximum(0.5 + slope * (outputs - middle), _LEAST_CHANCE / 2), slope

    def at_points(self, outputs: Floats, labels: Floats) -> Floats:
        return -np.log(self._chance_and_slope(outputs, labels)[0])

    def derivative(self, outputs: Floats, labels: Floats) -> Floats:
        chance, slope = self._chance_and_slope(outputs, labels)
        return -slope / chance


LOSSES: dict[str, type[Loss]] = by_name(MeanSquaredError, CrossEntropy)

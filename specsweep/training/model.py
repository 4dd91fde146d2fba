"""A run's parts at work: its model on its engine, over its points.

A simulator takes `inputs(x)`, which is x itself for a circuit whose angles are linear in it.
"""

import contextlib
import reprlib
from functools import cached_property
from typing import Any

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.circuits.gates import Circuit
from specsweep.classical.base import Classical
from specsweep.data.points import Sample, Transform
from specsweep.engines.protocol import Simulator
from specsweep.engines.rescaled import Rescaled
from specsweep.errors import InputError
from specsweep.training.losses import Objective
from specsweep.training.quadrature import Quadrature, rule_for
from specsweep.training.run_parts import Parts


class Model:
    def __init__(self, parts: Parts, *, has_gpu: bool = False) -> None:
        self.parts = parts.on_worker(has_gpu=has_gpu)
        self.train, self.test = parts.data.samples(parts.seeds.phase_seed)
        self.n_angles, self.inputs = parts.model.n_drawn, parts.model.inputs

    @cached_property
    def circuit(self) -> Circuit:
        return self.parts.circuit.gates

    @cached_property
    def n_batches(self) -> int:
        """In an epoch. Where points repeat, each seed's split has a size of its own."""
        batches = self.parts.batches
        return 1 if batches.count == 1 else -(-len(self.train.y) // batches.size)

    @property
    def shots_per_epoch(self) -> float | None:
        if not self.parts.estimator.shots:
            return None
        return float(self.parts.estimator.shots_per_point(self.parts.circuit) * len(self.train.y))

    @cached_property
    def plain_simulator(self) -> Simulator:
        if isinstance(self.parts.model, Classical):
            return self.parts.model.simulator(self.parts.engine.precision)
        return self.parts.engine.simulator(self.circuit.linear)

    @property
    def is_rescaled(self) -> bool:
        return self.parts.is_circuit and self.parts.circuit.trainable_output

    def with_output(self, simulator: Simulator) -> Simulator:
        return Rescaled(simulator) if self.is_rescaled else simulator

    @cached_property
    def simulator(self) -> Simulator:
        return self.with_output(self.plain_simulator)

    def quadrature(self, sample: Sample, *, for_test: bool = False) -> Quadrature | None:
        band, length = self.parts.model.band, float(np.ptp(sample.x))
        kinds = self.parts.rule_kinds(band, length, len(sample.x), for_test=for_test)
        return next(filter(None, (rule_for(sample.x.tobytes(), kind) for kind in kinds)), None)

    @cached_property
    def train_quadrature(self) -> Quadrature | None:
        return self.quadrature(self.train)

    @cached_property
    def train_inputs(self) -> Sample:
        return Sample(self.inputs(self.train.x), self.train.y)

    @cached_property
    def test_inputs(self) -> Sample:
        return Sample(self.inputs(self.test.x), self.test.y)

    @cached_property
    def objective(self) -> Objective:
        return self.parts.loss.over(self.train_inputs, self.train_quadrature)

    @cached_property
    def test_objective(self) -> Objective | None:
        if not len(self.test.y):
            return None
        return self.parts.loss.over(self.test_inputs, self.quadrature(self.test, for_test=True))

    @cached_property
    def test_nodes(self) -> Floats:
        return self.test_objective.nodes if self.test_objective else self.test_inputs.x

    @cached_property
    def spectrum_at_points(self) -> Transform:
        """The tracked spectrum, from values at the training points."""
        tracking = self.parts.tracking
        return self.parts.data.spectrum_over(self.train.x, tracking.vectors, tracking.trend)

    @cached_property
    def spectrum(self) -> Transform:
        """The tracked spectrum, from outputs at the nodes of `objective`."""
        rule = self.train_quadrature
        return rule.on_nodes(self.spectrum_at_points) if rule else self.spectrum_at_points

    @cached_property
    def target_spectrum(self) -> Complexes:
        return self.spectrum_at_points(self.train.y)

    def prepare(self) -> None:
        """Build now what training needs, so that an error in it belongs to this run alone."""
        _ = self.simulator, self.objective, self.test_nodes, self.spectrum

    @cached_property
    def _other_parameters(self) -> list[float]:
        return self.parts.model.other_parameters

    def with_angles(self, angles: Floats) -> Floats:
        """Rows of angles completed by the fixed starting values of the other parameters."""
        return np.concatenate(
            [angles, np.tile(self._other_parameters, (*angles.shape[:-1], 1))], -1
        )

    def draw_parameters(self, generator: np.random.Generator) -> Floats:
        if isinstance(self.parts.model, Classical) and not self.parts.model.reads_start:
            return self.parts.model.draw(generator)
        return self.with_angles(self.parts.start.draw(generator, self.n_angles))

    def read_parameters(self, given: Any) -> Floats:
        """A user's array of any shape, as flat parameters."""
        count = self.n_angles + len(self._other_parameters)
        with contextlib.suppress(TypeError, ValueError):
            flat = np.asarray(given).astype(np.float64, casting="same_kind").ravel()
            if len(flat) == count and np.isfinite(flat).all():
                return flat
        raise InputError(f"the parameters need {count} finite numbers, got {reprlib.repr(given)}")

    def initial_parameters(self) -> Floats:
        return self.draw_parameters(self.parts.seeds.stream("parameters"))

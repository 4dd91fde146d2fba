"""The parts of one run, and what follows from them together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from specsweep.circuits.bases import bases_of
from specsweep.circuits.formulas import Formula, with_values
from specsweep.circuits.learner import Learner
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.spectrum import Band
from specsweep.data.sources import DataSource, Tracking
from specsweep.engines.numba import NumbaEngine
from specsweep.engines.protocol import Engine
from specsweep.errors import InputError, Problem
from specsweep.training.course import Batches, Duration, Seeds
from specsweep.training.estimator import Estimator
from specsweep.training.losses import Loss
from specsweep.training.optimisers.stepping import FirstOrder, Optimiser
from specsweep.training.rule_kinds import RuleKind, kinds_that_pay
from specsweep.training.schedules import Schedule
from specsweep.training.starts import Start

# What a run of the default length spends on each point. Its own epochs cannot decide on a rule,
# or a run that was continued would differ from one that started over.
_USUAL_GRADIENTS, _USUAL_TEST_GRADIENTS = 5000, 300


@lru_cache(maxsize=64)
def _outside_domain(formulas: tuple[Formula, ...], data: DataSource) -> str | None:
    x = data.all_points
    try:
        for formula in formulas:
            with_values([formula], x)
    except InputError as error:
        return str(error)
    return None


@dataclass(frozen=True)
class Parts:
    model: Learner
    start: Start
    data: DataSource
    loss: Loss
    estimator: Estimator
    optimiser: Optimiser
    schedule: Schedule
    batches: Batches
    duration: Duration
    tracking: Tracking
    engine: Engine
    seeds: Seeds

    @property
    def is_circuit(self) -> bool:
        return isinstance(self.model, CircuitModel)

    @property
    def circuit(self) -> CircuitModel:
        """The model, for what only a circuit can do."""
        if not isinstance(self.model, CircuitModel):
            raise InputError(f"needs a circuit, and this run has model: {self.model.name}")
        return self.model

    def conflicts(self) -> Iterator[Problem]:
        """Combinations that cannot work, each with the reason."""
        yield from self.optimiser.conflicts_with(self.loss, self.batches.count)
        if self.optimiser.needs_exact_derivatives and not self.estimator.is_exact:
            message = f"{self.optimiser.name} needs exact derivatives; with shots or spsa, use adam"
            yield Problem(message, "optimizer", related=("shots", "gradient"))
        if self.is_circuit:
            try:
                yield from self._conflicts_of(self.circuit)
            except InputError as error:
                yield from error.problems
        if self.loss.is_for_classes:
            low, high = self.model.output_range
            if not self.data.classes or self.data.noise_std:
                message = f"{self.loss.name} needs a data set with two labels, and no noise_std"
                yield Problem(message, "loss")
            elif not 0 < high - low < math.inf:
                message = f"{self.loss.name} takes its probability from the observable's range, "
                yield Problem(f"{message}which trainable_output leaves; use mse", "loss")

    def _conflicts_of(self, circuit: CircuitModel) -> Iterator[Problem]:
        """Building the noisy circuit raises if some noise has no meaning in it."""
        if circuit.formulas and (fault := _outside_domain(circuit.formulas, self.data)):
            remedy = "where x is scaled as in fits; set input_scale and input_shift to fit"
            yield Problem(f"{fault}, {remedy}", "input_scale", related=("input_map", "circuit"))
        if circuit.rates or not self.engine.takes_noise:
            has_channels = circuit.size.channels > 0
            if has_channels and not self.engine.takes_noise:
                yield Problem(f"{self.engine.name} has no channels; use numba or jax", "engine")
        if self.estimator.shots and not bases_of(circuit.measured):
            yield Problem("have nothing to measure in a constant observable", "shots")

    def rule_kinds(
        self, band: Band, length: float, points: int, *, for_test: bool = False
    ) -> tuple[RuleKind, ...]:
        """The ways to take the loss over some points exactly at fewer nodes, the best first."""
        is_exact = self.loss.is_quadratic and self.data.n_features == 1
        if not (is_exact and self.engine.takes_shortcuts):
            return ()
        gradients = _USUAL_TEST_GRADIENTS if for_test else _USUAL_GRADIENTS
        seconds = gradients * self.model.size.seconds_a_point
        return kinds_that_pay(band, length, points, self.engine.precision, seconds)

    @property
    def can_share_a_batch(self) -> bool:
        """Whether each epoch is one pure step, which an engine can take for many runs at once."""
        is_pure = isinstance(self.optimiser, FirstOrder) and self.loss.is_quadratic
        return is_pure and self.estimator.is_exact and self.batches.count == 1

    @property
    def suits_a_gpu(self) -> bool:
        if self.engine.trains_batches:
            return True
        makes_large_batches = self.can_share_a_batch and not self.model.has_random_layout
        return makes_large_batches and self.engine.chosen(has_gpu=True).trains_batches

    def on_worker(self, *, has_gpu: bool) -> Parts:
        return replace(self, engine=self.engine.chosen(has_gpu=has_gpu))

    def on_a_core(self) -> Parts:
        """For finishing a run that a GPU has trained."""
        return replace(self, engine=NumbaEngine(precision=self.engine.precision))

    def exact(self) -> Parts:
        return replace(self, engine=self.engine.exact())

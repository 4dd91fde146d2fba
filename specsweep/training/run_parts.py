"""The parts of one run, and what follows from them together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from specsweep.circuits.models import CircuitModel
from specsweep.data.sources import DataSource, Tracking
from specsweep.engines.numba import EXACT
from specsweep.engines.protocol import Engine
from specsweep.errors import Problem
from specsweep.training.course import Batches, Duration, Seeds
from specsweep.training.losses import Loss
from specsweep.training.optimisers.stepping import FirstOrder, Optimiser
from specsweep.training.quadrature import nodes_for
from specsweep.training.schedules import Schedule
from specsweep.training.starts import Start


@dataclass(frozen=True)
class Parts:
    model: CircuitModel
    start: Start
    data: DataSource
    loss: Loss
    optimiser: Optimiser
    schedule: Schedule
    batches: Batches
    duration: Duration
    tracking: Tracking
    engine: Engine
    seeds: Seeds

    def conflicts(self) -> Iterable[Problem]:
        """Combinations that cannot work, each with the reason."""
        return self.optimiser.conflicts_with(self.loss, self.batches.count)

    def node_count(self, width: float, points: int) -> int | None:
        """At how few nodes the loss over these points can be taken exactly, if that pays.

        `width` is the circuit's highest frequency times the length that the points span.
        """
        if self.loss.is_quadratic and self.engine.takes_shortcuts and self.data.n_features == 1:
            return nodes_for(width, points, self.engine.precision)
        return None

    @property
    def can_share_a_batch(self) -> bool:
        """Whether each epoch is one pure step, which an engine can take for many runs at once."""
        is_pure = isinstance(self.optimiser, FirstOrder) and self.loss.is_quadratic
        return is_pure and self.batches.count == 1

    @property
    def suits_a_gpu(self) -> bool:
        if self.engine.trains_batches:
            return True
        makes_large_batches = self.can_share_a_batch and not self.model.has_random_layout
        return makes_large_batches and self.engine.chosen(has_gpu=True).trains_batches

    def on_worker(self, *, has_gpu: bool) -> "Parts":
        return replace(self, engine=self.engine.chosen(has_gpu=has_gpu))

    def exact(self) -> "Parts":
        return replace(self, engine=EXACT)

"""What an engine offers. Costs are in seconds on one core of an AMD Zen 5."""

from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit
from specsweep.circuits.sizes import Size
from specsweep.parts import Part, Setting


class Epochs(Protocol):
    def __call__(
        self,
        state: tuple[Floats, ...],
        by_point: tuple[Floats, Floats, Floats],
        size: int,
        first_step: int,
        rates: Floats,
    ) -> tuple[tuple[Floats, ...], Floats, Floats]:
        """Take steps on `size` points each, with a row of `rates` an epoch.

        `state` is the parameters and moments. `by_point` is the points, slope and offset, each
        with one row for all epochs or with one an epoch. Returns the new state, and for each
        epoch the parameters at its start and the outputs that its steps saw.
        """


class Simulator(Protocol):
    """One circuit on one engine. `points` has shape (points, features); all arrays are float64."""

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        """f(θ, x) at each point."""

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        """The outputs f, and Σ_j (slope_j · f_j + offset_j) ∇f_j.

        That is the gradient of any loss that is quadratic in each output, found without waiting
        for all outputs first. A zero slope gives a plain vector-Jacobian product.
        """

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The outputs, and ∂f/∂θ with one row a point."""
        outputs, rows = np.empty(len(points)), np.empty((len(points), len(parameters)))
        for j, point in enumerate(points[:, None]):
            (outputs[j],), rows[j] = self.gradient(parameters, point, np.zeros(1), np.ones(1))
        return outputs, rows

    def shifted_outputs(self, parameters: Floats, points: Floats, count: int) -> Floats:
        """A row of outputs, then one for each of the last `count` parameters plus π/2, then minus.

        Each of those parameters must be a plain summand in the angle of just one rotation.
        """
        rows = [self.outputs(parameters, points)]
        for shift in (np.pi / 2, -np.pi / 2):
            for at in range(len(parameters) - count, len(parameters)):
                moved = parameters.copy()
                moved[at] += shift
                rows.append(self.outputs(moved, points))
        return np.array(rows)

    def epochs(
        self, update: Any, n_moments: int, options: tuple[float, ...], *, rescaled: bool
    ) -> Epochs | None:
        """A way to take many epochs in one call, if there is one. `BatchedRun` has the terms."""
        return None

    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        """A pure array function, such as an optimiser's update, as this engine runs it best."""
        return function


class BatchedRun(NamedTuple):
    """Descend along Σ (slope · f + offset) ∇f at `nodes`, and report f at `watched`.

    `update(parameters, gradient, *moments, step, rate, *options)` gives the new parameters and
    moments, and `schedule.factor(steps done, array namespace)` the factor on the learning rate.
    """

    simulator: Simulator  # without any trainable output, which `rescaled` asks for
    rescaled: bool
    nodes: Floats
    slope: Floats
    offset: Floats
    watched: Floats
    update: Callable[..., Any]
    schedule: Any
    learning_rate: float
    options: tuple[float, ...]


class RunBatch(Protocol):
    def descend(self, states: tuple[Floats, ...], edges: Sequence[int]) -> tuple[Any, Floats]:
        """Train from epoch `edges[0]` to `edges[-1]`.

        `states` are the parameters and the moments, each with one row a run. Returns them, and
        the watched outputs at each edge but the last, as (runs, edges, points).
        """


class Engine(Part):
    takes_shortcuts: ClassVar[bool] = True
    takes_noise: ClassVar[bool] = True
    trains_batches: ClassVar[bool] = False
    """If so, it has `batch_key` and `batch`, and is the engine for a GPU."""
    start_seconds: ClassVar[float] = 0.0
    library_bytes: ClassVar[int] = 0

    precision: Annotated[
        str,
        Setting(
            values.name(["float64", "float32"]),
            "`float64` or `float32` in the simulation. Parameters and stored numbers stay float64.",
        ),
    ] = "float64"

    def chosen(self, *, has_gpu: bool) -> Engine:
        """The engine that does the work."""
        return self

    def exact(self) -> Engine:
        """For what belongs to the parameters, and need not be as slow or coarse as training was."""
        from specsweep.engines.numba import EXACT

        return EXACT

    def simulator(self, circuit: Circuit) -> Simulator:
        raise NotImplementedError

    def gradient_seconds(self, size: Size, points: int, *, evenly_spaced: bool = False) -> float:
        raise NotImplementedError

    def memory_bytes(self, size: Size, points: int) -> float:
        raise NotImplementedError

    def shifting_simulator(self, circuit: Circuit) -> Simulator:
        """The one that is quickest at `shifted_outputs`."""
        return self.simulator(circuit)

    def shifting_seconds(self, size: Size, points: int) -> float:
        return 2 * size.parameters * self.gradient_seconds(size, points) / 3

    def shifting_bytes(self, size: Size, points: int) -> float:
        return self.memory_bytes(size, points)

    def batch_key(self, run: BatchedRun) -> tuple[int, Hashable]:
        """How many such runs fit in a batch, and what they must have in common."""
        raise NotImplementedError

    def batch(self, runs: Sequence[BatchedRun]) -> RunBatch:
        raise NotImplementedError

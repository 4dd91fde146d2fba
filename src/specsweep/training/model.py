"""A run's circuit, engine and data, put together."""

from functools import cached_property

import numpy as np

from specsweep import engines
from specsweep.arrays import Complexes, Floats
from specsweep.circuits.reuploading import initial_scales
from specsweep.data.datasets import Sample
from specsweep.engines.rescaled import Rescaled
from specsweep.settings import Settings
from specsweep.training.data import Data
from specsweep.training.quadrature import Quadrature, Transform, node_count


def with_output(simulator: engines.Simulator, settings: Settings) -> engines.Simulator:
    return Rescaled(simulator) if settings.trainable_output else simulator


class Model:
    """Parameters are the angles, then any trainable scales, then any output scale and bias."""

    def __init__(self, settings: Settings, auto: str = "numba") -> None:
        self.settings = settings
        self.circuit = settings.build_circuit()
        self.data = Data.of(settings)
        self.engine = auto if settings.engine == "auto" else settings.engine
        self._scales = initial_scales(settings.blueprint)
        self.n_angles = self.circuit.n_parameters - len(self._scales)

    @classmethod
    def exact(cls, settings: Settings) -> "Model":
        """For what belongs to the parameters, and need not be as slow or coarse as training was."""
        return cls(settings.replace(engine="numba", precision="float64"))

    @cached_property
    def plain_simulator(self) -> engines.Simulator:
        return engines.simulator(self.circuit, self.engine, self.settings.precision)

    @cached_property
    def simulator(self) -> engines.Simulator:
        return with_output(self.plain_simulator, self.settings)

    def _rule(self, sample: Sample) -> Quadrature:
        if self.engine == "lightning":  # the reference takes no shortcuts
            return Quadrature.of(sample, None)
        return Quadrature.of(sample, node_count(self.circuit, sample.x, self.settings.precision))

    @cached_property
    def train_rule(self) -> Quadrature:
        return self._rule(self.data.train)

    @cached_property
    def test_rule(self) -> Quadrature | None:
        return self._rule(self.data.test) if len(self.data.test.y) else None

    @cached_property
    def test_nodes(self) -> Floats:
        return self.test_rule.nodes if self.test_rule else self.data.test.x

    def prepare(self) -> None:
        """Build now what training needs, so that an error in it belongs to this run alone."""
        _ = self.simulator, self.test_nodes, self._spectrum

    def with_angles(self, angles: Floats) -> Floats:
        """Rows of angles completed by the fixed starting values of the other parameters."""
        rest = [*self._scales, *[1.0, 0.0] * self.settings.trainable_output]
        return np.concatenate([angles, np.tile(rest, (*angles.shape[:-1], 1))], -1)

    def draw_parameters(self, generator: np.random.Generator, *count: int) -> Floats:
        shape = (*count, self.n_angles)
        if self.settings.init == "uniform":
            return self.with_angles(generator.uniform(0, 2 * np.pi, shape))
        return self.with_angles(generator.normal(0, self.settings.init_std, shape))

    def initial_parameters(self) -> Floats:
        return self.draw_parameters(self.settings.stream("parameters"))

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The outputs, and ∂f/∂θ with one row a point."""
        outputs, rows = np.empty(len(points)), np.empty((len(points), len(parameters)))
        slope, offset = np.zeros(1), np.ones(1)
        for j, point in enumerate(points[:, None]):
            (outputs[j],), rows[j] = self.simulator.gradient(parameters, point, slope, offset)
        return outputs, rows

    def spectrum(self, outputs: Floats) -> Complexes:
        """The tracked spectrum, from outputs at the nodes of `train_rule`."""
        return self._spectrum(outputs)

    @cached_property
    def _spectrum(self) -> Transform:
        return self.train_rule.on_nodes(self.data.spectrum)

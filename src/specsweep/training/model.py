"""A run's circuit, engine and data, put together."""

from functools import cached_property

import numpy as np

from specsweep import engines
from specsweep.arrays import Complexes, Floats
from specsweep.settings import Settings
from specsweep.training.data import Data, Sample
from specsweep.training.quadrature import Quadrature, node_count


class Model:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.circuit = settings.build_circuit()
        self.data = Data.of(settings)
        self.engine = engines.resolve_engine(settings.engine)
        self.simulator = engines.simulator(self.circuit, self.engine, settings.precision)
        self.train_rule = self._rule(self.data.train)
        self._spectrum = self.train_rule.on_nodes(self.data.spectrum)

    def _rule(self, sample: Sample) -> Quadrature:
        if self.engine == "lightning":  # the reference takes no shortcuts
            return Quadrature.of(sample, None)
        return Quadrature.of(sample, node_count(self.circuit, sample.x, self.settings.precision))

    @cached_property
    def test_rule(self) -> Quadrature:
        return self._rule(self.data.test)

    def initial_parameters(self) -> Floats:
        generator = self.settings.stream("parameters")
        if self.settings.init == "uniform":
            return generator.uniform(0, 2 * np.pi, self.circuit.n_parameters)
        return generator.normal(0, self.settings.init_std, self.circuit.n_parameters)

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The outputs, and ∂f/∂θ with one row a point."""
        outputs, rows = np.empty(len(points)), np.empty((len(points), len(parameters)))
        slope, offset = np.zeros(1), np.ones(1)
        for j, point in enumerate(points[:, None]):
            (outputs[j],), rows[j] = self.simulator.gradient(parameters, point, slope, offset)
        return outputs, rows

    def spectrum(self, outputs: Floats) -> Complexes:
        """The tracked spectrum, from outputs at the nodes of `train_rule`."""
        spectrum: Complexes = self._spectrum(outputs)
        return spectrum

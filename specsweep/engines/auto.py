"""The default choice of engine."""

from specsweep.engines.jax import JaxEngine
from specsweep.engines.numba import NumbaEngine
from specsweep.engines.protocol import Engine


class AutoEngine(NumbaEngine):
    name = "auto"

    def chosen(self, *, has_gpu: bool) -> Engine:
        kind = JaxEngine if has_gpu else NumbaEngine
        return kind(precision=self.precision)

"""One circuit in JAX, called from NumPy."""

from functools import partial
from typing import Any

import jax
import numpy as np

from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit
from specsweep.engines.jax.kernels import AnyForm, kernel_of, prepared, tabulated
from specsweep.engines.jax.scans import Points
from specsweep.engines.protocol import Simulator


@partial(jax.jit, static_argnums=0)
def _evaluate(form: AnyForm, tables: Any, parameters: Any, points: Points, *weights: Any) -> Any:
    kernel = kernel_of(form, tables, points.x.shape[1])
    method = kernel.gradient if weights else kernel.outputs
    return method(parameters, points, *weights)


def _padded(rows: Floats) -> Floats:
    """To one of a few lengths, since each length is compiled anew."""
    grain = max(8, (1 << len(rows).bit_length()) // 8)
    return np.pad(rows, [(0, -len(rows) % grain if len(rows) else grain), (0, 0)][: rows.ndim])


class JaxSimulator(Simulator):
    def __init__(self, circuit: Circuit, precision: str) -> None:
        self.tables, self.form = tabulated(circuit, precision)

    def _call(self, parameters: Floats, *by_point: Floats) -> Any:
        with jax.enable_x64():
            parameters = np.asarray(parameters, np.float64)
            x, *weights = (_padded(np.asarray(rows, np.float64)) for rows in by_point)
            points = prepared(self.form, self.tables, x)
            return _evaluate(self.form, self.tables, parameters, points, *weights)

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        return np.array(self._call(parameters, points))[: len(points)]

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        outputs, gradient = map(np.array, self._call(parameters, points, slope, offset))
        return outputs[: len(points)], gradient

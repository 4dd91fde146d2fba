"""A network in JAX, called from NumPy."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from specsweep.arrays import Floats
from specsweep.classical.networks import SIREN_FACTOR
from specsweep.engines.numba.compiling import Compiling

_ACTIVATIONS: dict[str, Any] = {"relu": jax.nn.relu, "sine": lambda z: jnp.sin(SIREN_FACTOR * z)}


class NetworkForm(NamedTuple):
    layers: tuple[tuple[int, int], ...]
    activation: str
    is_squashed: bool
    precision: str


@partial(jax.jit, static_argnums=0)
def _outputs(form: NetworkForm, parameters: Any, x: Any) -> Any:
    sizes = [size for inputs, units in form.layers for size in (inputs * units, units)]
    pieces = jnp.split(parameters.astype(form.precision), np.cumsum(sizes)[:-1])
    z = x.astype(form.precision)
    for layer, shape in enumerate(form.layers):
        z = _ACTIVATIONS[form.activation](z) if layer else z
        z = z @ pieces[2 * layer].reshape(shape) + pieces[2 * layer + 1]
    return (jnp.tanh(z) if form.is_squashed else z)[:, 0].astype(float)


@partial(jax.jit, static_argnums=0)
def _gradient(form: NetworkForm, parameters: Any, x: Any, slope: Any, offset: Any) -> Any:
    outputs, pull_back = jax.vjp(lambda each: _outputs(form, each, x), parameters)
    return outputs, pull_back(slope * outputs + offset)[0]


@partial(jax.jit, static_argnums=0)
def _jacobian(form: NetworkForm, parameters: Any, x: Any) -> Any:
    at_point = jax.value_and_grad(lambda each, point: _outputs(form, each, point[None])[0])
    return jax.vmap(at_point, (None, 0))(parameters, x)


class NetworkSimulator(Compiling):
    def __init__(self, form: NetworkForm) -> None:
        self._form = form

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        with jax.enable_x64():
            return np.array(_outputs(self._form, parameters, points))

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        with jax.enable_x64():
            outputs, gradient = _gradient(self._form, parameters, points, slope, offset)
        return np.array(outputs), np.array(gradient)

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        with jax.enable_x64():
            outputs, rows = _jacobian(self._form, parameters, points)
        return np.array(outputs), np.array(rows)

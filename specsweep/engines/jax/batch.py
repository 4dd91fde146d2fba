"""Many runs and many epochs in one call: a loop over epochs on the device, mapped over runs."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from specsweep.arrays import Floats
from specsweep.engines.jax.jax_simulator import JaxSimulator
from specsweep.engines.jax.kernels import AnyForm, kernel_of, prepared
from specsweep.engines.protocol import BatchedRun, Simulator
from specsweep.engines.rescaled import Rescaled

_SEGMENTS_PER_CALL = 32
_CPU_BYTES = 2**25  # more than fits in cache gains nothing


class _Arrays(NamedTuple):
    """What may differ between the runs of a batch."""

    tables: Any
    nodes: Any
    slope: Floats
    offset: Floats
    watched: Any
    learning_rate: float
    options: tuple[float, ...]


class _Method(NamedTuple):
    """What they share, and the code is compiled for."""

    form: AnyForm
    update: Callable[..., Any]
    schedule: Any
    rescaled: bool


def _split(run: BatchedRun) -> tuple[_Method, _Arrays]:
    assert isinstance(run.simulator, JaxSimulator)
    method = _Method(run.simulator.form, run.update, run.schedule, run.rescaled)
    by_point = run.nodes, run.slope, run.offset, run.watched
    return method, _Arrays(run.simulator.tables, *by_point, run.learning_rate, run.options)


def batch_key(run: BatchedRun) -> tuple[int, Hashable]:
    """A batch takes at most half of the device's memory."""
    method, arrays = _split(run)
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 2 * _CPU_BYTES) // 2
    kernel = kernel_of(method.form, arrays.tables, run.nodes.shape[1])
    most = int(max(1, limit // kernel.device_bytes(len(run.watched) // 2)))
    return most, (method, *(np.shape(leaf) for leaf in jax.tree.leaves(arrays)))


@partial(jax.jit, static_argnums=0)
def _descend(method: _Method, runs: _Arrays, states: Any, edges: Any, count: Any) -> Any:
    def one_run(run: _Arrays, state: Any) -> Any:
        kernel = kernel_of(method.form, run.tables, run.nodes.x.shape[1])
        simulator: Simulator = Rescaled(kernel) if method.rescaled else kernel

        def step(epoch: Any, state: Any) -> Any:
            parameters, *moments = state
            _, gradient = simulator.gradient(parameters, run.nodes, run.slope, run.offset)
            rate = run.learning_rate * method.schedule.factor(epoch, jnp)
            return method.update(parameters, gradient, *moments, epoch + 1.0, rate, *run.options)

        def segment(index: Any, carried: Any) -> Any:
            state, seen = carried
            seen = seen.at[index].set(simulator.outputs(state[0], run.watched))
            return lax.fori_loop(edges[index], edges[index + 1], step, state), seen

        seen = jnp.zeros((_SEGMENTS_PER_CALL, len(run.watched.x)))
        return lax.fori_loop(0, count, segment, (state, seen))

    if len(states[0]) > 1:
        return jax.vmap(one_run)(runs, states)
    alone = one_run(*jax.tree.map(lambda leaf: leaf[0], (runs, states)))  # XLA does this faster
    return jax.tree.map(lambda leaf: leaf[None], alone)


class DeviceBatch:
    """Runs of one `batch_key`, held on the device."""

    def __init__(self, runs: Sequence[BatchedRun]) -> None:
        methods, arrays = zip(*map(_split, runs), strict=True)
        self._method = methods[0]
        with jax.enable_x64():
            stacked = jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *arrays)
            prepare = partial(jax.vmap(partial(prepared, self._method.form)), stacked.tables)
            self._runs = stacked._replace(
                nodes=prepare(stacked.nodes), watched=prepare(stacked.watched)
            )

    def descend(self, states: tuple[Floats, ...], edges: Sequence[int]) -> tuple[Any, Floats]:
        seen = []
        with jax.enable_x64():
            for start in range(0, len(edges) - 1, _SEGMENTS_PER_CALL):
                part = np.array(edges[start : start + _SEGMENTS_PER_CALL + 1])
                padded, count = np.resize(part, _SEGMENTS_PER_CALL + 1), len(part) - 1
                states, outputs = _descend(self._method, self._runs, states, padded, count)
                states = tuple(map(np.array, states))
                seen.append(np.asarray(outputs)[:, :count])
        return states, np.concatenate(seen, axis=1)

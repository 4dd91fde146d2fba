"""Many runs and many epochs in one call: a loop over epochs on the device, mapped over runs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from specsweep.arrays import Floats
from specsweep.engines import Simulator
from specsweep.engines.jax.kernel import Kernel, prepared
from specsweep.engines.jax.tables import Form, Tables
from specsweep.engines.rescaled import Rescaled

SEGMENTS_PER_CALL = 32
BYTES_PER_AMPLITUDE = 320  # at one point: both states, their temporaries and the input phases
_CPU_BYTES = 2**25  # more than fits in cache gains nothing


class Problem(NamedTuple):
    """One run: descend along Σ (slope · f + offset) ∇f at `nodes`, and report f at `watched`."""

    tables: Tables
    nodes: Any
    slope: Floats
    offset: Floats
    watched: Any
    options: tuple[float, ...]  # the optimiser's


class Method(NamedTuple):
    form: Form
    update: Callable[..., Any]
    rescaled: bool


def shape_of(problem: Problem) -> tuple[Any, ...]:
    return tuple(np.shape(leaf) for leaf in jax.tree.leaves(problem))


def runs_that_fit(problem: Problem) -> int:
    """In half of the device's memory."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 2 * _CPU_BYTES) // 2
    stages, amplitudes = problem.tables.sources.shape
    states = BYTES_PER_AMPLITUDE * amplitudes * len(problem.watched) // 2
    return int(max(1, limit // (states + stages * amplitudes * 1024)))


@partial(jax.jit, static_argnums=0)
def _descend(method: Method, problems: Problem, states: Any, edges: Any, count: Any) -> Any:
    def one_run(problem: Problem, state: Any) -> Any:
        kernel = Kernel(problem.tables, method.form, problem.nodes.x.shape[1])
        simulator: Simulator = Rescaled(kernel) if method.rescaled else kernel
        nodes, watched = problem.nodes, problem.watched

        def step(epoch: Any, state: Any) -> Any:
            _, gradient = simulator.gradient(state[0], nodes, problem.slope, problem.offset)
            return method.update(*state, gradient, epoch + 1.0, *problem.options)

        def segment(index: Any, carried: Any) -> Any:
            state, seen = carried
            seen = seen.at[index].set(simulator.outputs(state[0], watched))
            return lax.fori_loop(edges[index], edges[index + 1], step, state), seen

        seen = jnp.zeros((SEGMENTS_PER_CALL, len(watched.x)))
        return lax.fori_loop(0, count, segment, (state, seen))

    if len(states[0]) > 1:
        return jax.vmap(one_run)(problems, states)
    alone = one_run(*jax.tree.map(lambda leaf: leaf[0], (problems, states)))  # XLA does this faster
    return jax.tree.map(lambda leaf: leaf[None], alone)


class Batch:
    """Problems of one `shape_of`, held on the device."""

    def __init__(self, method: Method, problems: Sequence[Problem]) -> None:
        self._method = method
        with jax.enable_x64():
            stacked = jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *problems)
            prepare = partial(jax.vmap(partial(prepared, method.form)), stacked.tables)
            self._problems = stacked._replace(
                nodes=prepare(stacked.nodes), watched=prepare(stacked.watched)
            )

    def descend(self, states: tuple[Floats, ...], edges: Sequence[int]) -> tuple[Any, Floats]:
        """Train from epoch `edges[0]` to `edges[-1]`; `states` have one row a run.

        Also returns the watched outputs at each edge but the last, as (runs, edges, points).
        """
        seen = []
        with jax.enable_x64():
            for start in range(0, len(edges) - 1, SEGMENTS_PER_CALL):
                part = np.array(edges[start : start + SEGMENTS_PER_CALL + 1])
                padded, count = np.resize(part, SEGMENTS_PER_CALL + 1), len(part) - 1
                states, outputs = _descend(self._method, self._problems, states, padded, count)
                states = tuple(map(np.array, states))
                seen.append(np.asarray(outputs)[:, :count])
        return states, np.concatenate(seen, axis=1)
